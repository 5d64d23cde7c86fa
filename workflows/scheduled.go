package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
)

// Scheduled is the workflow that a Temporal Schedule starts. It starts the schedule's job, and does not wait for an edict to
// end.
func Scheduled(ctx workflow.Context, name string) error {
	scheduledTime, ok := workflow.GetTypedSearchAttributes(ctx).GetTime(temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime"))
	if !ok {
		scheduledTime = workflow.GetInfo(ctx).WorkflowStartTime
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             name,
		StartToCloseTimeout: time.Hour,
		HeartbeatTimeout:    30 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: time.Minute},
	}), edict.ActivityFireSchedule, name, scheduledTime).Get(ctx, nil)
}
