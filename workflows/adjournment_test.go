package workflows_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"

	"sansheng/internal/edict"
	"sansheng/workflows"
)

func TestAdjournmentFollowsPermissionMatrix(t *testing.T) {
	env := new(testsuite.WorkflowTestSuite).NewTestWorkflowEnvironment()
	var closures []edict.Closure
	for name, run := range map[string]any{
		edict.ActivityListAssignments: func(context.Context) ([]edict.EdictAssignment, error) {
			return []edict.EdictAssignment{{Edict: "e1", Assignees: []edict.AgentID{"hubu"}, Working: true}}, nil
		},
		edict.ActivityPublishReport: func(_ context.Context, _ edict.AdjournmentInput, closed []edict.Closure) error {
			closures = closed
			return nil
		},
	} {
		env.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: name})
	}
	env.ExecuteWorkflow(workflows.Adjournment, edict.AdjournmentInput{
		Ministries:       []edict.AgentID{"hubu"},
		Names:            map[edict.AgentID]string{"hubu": "", edict.Shangshu: "", edict.Menxia: "", edict.Zhongshu: ""},
		PermissionMatrix: edict.PermissionMatrix{edict.Taizi: {"hubu", edict.Menxia, edict.Zhongshu}, edict.Shangshu: {"hubu"}},
	})
	require.NoError(t, env.GetWorkflowError())
	require.Equal(t, []edict.Closure{
		{Agent: "hubu", RequestedBy: edict.Shangshu, Unreachable: true}, {Agent: edict.Shangshu, RequestedBy: edict.Taizi, Unreachable: true},
		{Agent: edict.Menxia, RequestedBy: edict.Taizi}, {Agent: edict.Zhongshu, RequestedBy: edict.Taizi},
	}, closures)
}
