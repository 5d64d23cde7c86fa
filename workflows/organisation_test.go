package workflows_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestRunEndsAfterEachRoleHasReflectedOnce(t *testing.T) {
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, replyWith(singleStepScript))
	record := edictRun.loadRecord(t)
	record.State, record.Accepted = edict.Inspecting, true
	record.Request.Org = edict.OrgBinding{ID: "studio", Purpose: edict.PurposeRun}
	for id, role := range map[edict.StepID]edict.AgentID{"s1": "studio.writer", "s2": "studio.writer", "s3": "studio.editor"} {
		record.Steps = append(record.Steps, edict.Step{ID: id, Ministry: role, State: edict.StepDone, Thread: record.NewThread(edict.StageExecute)})
	}
	edictRun.OnActivity(edict.ActivityReflect, mock.Anything, mock.Anything).Return(func(_ context.Context, turn edict.Turn) (edict.Outcome, error) {
		if turn.Agent == "studio.editor" {
			return edict.Outcome{Block: &edict.Block{Cause: edict.CauseProvider, Reason: "overloaded"}}, nil
		}
		return edict.Outcome{}, nil
	})

	entry, events := edictRun.execute(t, edict.Input{ContinuedRecord: &record})

	require.Equal(t, edict.Done, entry.State)
	require.ElementsMatch(t, []edict.AgentID{"studio.writer", "studio.editor"}, entry.ReflectedAgents)
	require.Contains(t, events[0].Text, "overloaded")
}
