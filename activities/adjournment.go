package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
)

const (
	// stopTimeout is how long an adjournment waits for the next edict to stop before it continues without the rest.
	stopTimeout      = 10 * time.Second
	stopPollInterval = 25 * time.Millisecond
	// maxConcurrentQueries bounds the histories that a worker may have to replay at once.
	maxConcurrentQueries = 16
)

// RegisterAdjournment adds the local activities of an adjournment to a worker.
func (a *Activities) RegisterAdjournment(w worker.ActivityRegistry) {
	registerAll(w, map[string]any{
		edict.ActivityListAssignments:     a.ListAssignments,
		edict.ActivityRecordPauses:        a.Store.Sessions.RecordAdjournmentPauses,
		edict.ActivityWaitForEdictsToStop: a.waitForEdictsToStop,
		edict.ActivityPublishReport:       a.PublishReport,
	})
}

// waitForEdictsToStop polls the assigned edicts until they stop, and queries each stopped one for its running commands.
func (a *Activities) waitForEdictsToStop(ctx context.Context, assignments []edict.EdictAssignment) ([]edict.StopAcknowledgement, error) {
	acknowledgements := make([]edict.StopAcknowledgement, len(assignments))
	var queries errgroup.Group
	queries.SetLimit(maxConcurrentQueries)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	remainingCount, lastStopTime := len(assignments), time.Now()
	for ; remainingCount > 0 && time.Since(lastStopTime) < stopTimeout; time.Sleep(stopPollInterval) {
		for i, assignment := range assignments {
			if acknowledgements[i].Stopped {
				continue
			}
			record, err := a.Store.GetRecord(ctx, assignment.Edict)
			if err != nil {
				return nil, err
			}
			if record.IsActive() {
				continue
			}
			acknowledgements[i].Stopped = true
			if !record.State.IsEnded() && len(record.Steps) > 0 {
				queries.Go(func() error {
					acknowledgements[i].Commands = listRunningCommands(ctx, assignment.Edict)
					return nil
				})
			}
			remainingCount--
			lastStopTime = time.Now()
		}
	}
	return acknowledgements, errors.Join(queries.Wait(), ctx.Err())
}

// listRunningCommands returns nil if the query fails, since the edict's record shows that it has stopped.
func listRunningCommands(ctx context.Context, id edict.ID) (commands []edict.Command) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	temporalClient := activity.GetClient(ctx)
	// A query may replay the history, so it is skipped unless an activity has started.
	description, _ := temporalClient.DescribeWorkflowExecution(ctx, string(id), "")
	if !slices.ContainsFunc(description.GetPendingActivities(), func(pending *workflowpb.PendingActivityInfo) bool {
		return pending.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED
	}) {
		return nil
	}
	if response, err := temporalClient.QueryWorkflow(ctx, string(id), "", edict.CommandsQuery); err == nil {
		_ = response.Get(&commands)
	}
	return commands
}
