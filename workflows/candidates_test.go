package workflows_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
)

// newCandidateRecord returns the record of an edict that is about to execute one step with two candidates.
func newCandidateRecord(t *testing.T, edictRun *workflowRun) edict.Record {
	record := edictRun.loadRecord(t)
	record.State, record.Request.CandidateCount, record.PlanApproval = edict.Executing, 2, edict.FastTrack // the edict ends with its step
	record.Steps = edict.Steps{{ID: "s1", Ministry: "hubu", State: edict.StepPending, CheckCount: 1}}
	record.PermissionMatrix = edict.PermissionMatrix{edict.Shangshu: {"hubu"}, "hubu": {edict.Shangshu}}
	return record
}

func (r *workflowRun) mockStepTurns(runTurn func(edict.Turn) edict.Outcome) {
	r.OnActivity(edict.ActivityExecute, mock.Anything, mock.Anything).Return(func(_ context.Context, turn edict.Turn) (edict.Outcome, error) {
		return runTurn(turn), nil
	})
}

func TestBlockOfOneCandidateBlocksStepUnlessAnotherIsClean(t *testing.T) {
	for name, test := range map[string]struct {
		cause         edict.Cause
		score         edict.Score
		expectedState edict.State
	}{
		"provider, other has no finding": {edict.CauseProvider, edict.Score{}, edict.Done},
		"provider, other has a finding":  {edict.CauseProvider, edict.Score{FindingCount: 1, CausedFindingCount: 1}, edict.Blocked},
		"budget, other has no finding":   {edict.CauseBudget, edict.Score{}, edict.Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			edictRun := newTestEnv(t).issue(t, edict.Budget{}, replyWith(singleStepScript))
			record := newCandidateRecord(t, edictRun)
			edictRun.mockStepTurns(func(turn edict.Turn) edict.Outcome {
				if turn.Candidate == 1 {
					return edict.Outcome{Block: &edict.Block{Cause: test.cause, Reason: "unavailable"}}
				}
				return edict.Outcome{Conclusion: &edict.Conclusion{Score: &test.score}}
			})
			edictRun.sendOrderAtHour(1, edict.Cancel, nil)

			entry, events := edictRun.execute(t, edict.Input{ContinuedRecord: &record})

			require.Equal(t, test.expectedState, listStates(events)[0])
			require.Equal(t, test.expectedState == edict.Done, entry.Steps[0].Candidates[0].State == edict.CandidateUnavailable)
		})
	}
}

func TestContinueAsNewKeepsEveryCandidatesTurn(t *testing.T) {
	const lastTurn = 3
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, replyWith(singleStepScript))
	var mu sync.Mutex
	turnsByCandidate := map[int][]int{}
	runTurn := func(turn edict.Turn) (outcome edict.Outcome) {
		mu.Lock()
		defer mu.Unlock()
		turnsByCandidate[turn.Candidate] = append(turnsByCandidate[turn.Candidate], turn.Thread.Turn)
		if turn.Thread.Turn == lastTurn {
			outcome.Conclusion = &edict.Conclusion{Score: &edict.Score{}}
		}
		return outcome
	}
	edictRun.mockStepTurns(runTurn)
	edictRun.SetOnActivityCompletedListener(func(*activity.Info, converter.EncodedValue, error) { edictRun.SetContinueAsNewSuggested(true) })
	edictRun.execute(t, edict.Input{ContinuedRecord: new(newCandidateRecord(t, edictRun))})
	continuation, isContinued := errors.AsType[*workflow.ContinueAsNewError](edictRun.GetWorkflowError())
	require.True(t, isContinued)
	var input edict.Input
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continuation.Input, &input))

	edictRun.prepare()
	edictRun.mockStepTurns(runTurn)
	entry, _ := edictRun.execute(t, input)

	require.Equal(t, edict.Done, entry.State)
	require.Equal(t, map[int][]int{1: {0, 1, 2, lastTurn}, 2: {0, 1, 2, lastTurn}}, turnsByCandidate)
}
