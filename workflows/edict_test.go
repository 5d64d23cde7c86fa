package workflows_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

var chainScript = fake.ApproveAll(fake.NewTask("a", "hubu", "a.md"), fake.NewTask("b", "libu", "b.md", "a"), fake.NewTask("c", "gongbu", "c.md"))

func TestInvalidPlanUsesNoRound(t *testing.T) {
	script := chainScript.WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
		return fake.ReplyInSequence(fake.DraftSteps(fake.NewTask("a", "nobody", "a.md")), fake.DraftSteps(fake.NewTask("a", "hubu", "../a.md")), fake.ReplyText("no idea"), chainScript(call))(call)
	})
	entry, _ := newTestEnv(t).issue(t, edict.Budget{}, func(_ *workflowRun, call fake.Call) fake.Reply { return script(call) }).execute(t, edict.Input{})
	require.Equal(t, edict.Done, entry.State)
	require.Equal(t, 1, entry.CountReviews())
}

func TestStepWaitsOnlyForDependencies(t *testing.T) {
	bStarted := make(chan struct{})
	entry, _ := newTestEnv(t).issue(t, edict.Budget{}, func(_ *workflowRun, call fake.Call) fake.Reply {
		switch call.Step {
		case "b":
			close(bStarted)
			if !strings.Contains(call.Text(), "made by a") || !strings.Contains(call.Text(), "report of a") {
				return fake.ReplyText("I was not given what a made")
			}
		case "c":
			<-bStarted
		}
		return chainScript(call)
	}).execute(t, edict.Input{})
	require.Equal(t, edict.Done, entry.State)
}

func TestReworkRerunsNamedStepsAndDependents(t *testing.T) {
	var mu sync.Mutex
	callCounts := map[edict.StepID]int{}
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, func(_ *workflowRun, call fake.Call) fake.Reply {
		mu.Lock()
		defer mu.Unlock()
		callCounts[call.Step]++
		if call.Stage == edict.StageInspect && callCounts["a"] < 4 {
			return fake.RequestRework("a", "the totals are wrong")
		}
		return chainScript(call)
	})
	entry, _ := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.Incomplete, entry.State)
	require.Equal(t, []int{3, 3, 1}, []int{callCounts["a"], callCounts["b"], callCounts["c"]})

	edictRun.prepare()
	entry, _ = edictRun.execute(t, edict.Input{Attempt: 2})
	require.Equal(t, edict.Done, entry.State)
	require.Equal(t, []int{4, 4, 1}, []int{callCounts["a"], callCounts["b"], callCounts["c"]})
}

func TestSignalsApplyInOrder(t *testing.T) {
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, func(_ *workflowRun, call fake.Call) fake.Reply {
		return chainScript.WithStage(edict.StageReview, fake.RepeatReply(fake.Veto("no")))(call)
	})
	edictRun.RegisterDelayedCallback(func() {
		edictRun.SignalWorkflowSkippingWorkflowTask("pause", nil)
		edictRun.SignalWorkflowSkippingWorkflowTask("rule", "approve")
		edictRun.SignalWorkflowSkippingWorkflowTask("resume", 42)
		edictRun.SignalWorkflowSkippingWorkflowTask("abdicate", nil)
		edictRun.SignalWorkflowSkippingWorkflowTask("pause", map[string]string{"reason": "tea"})
		edictRun.SignalWorkflow("cancel", []string{"?"})
	}, time.Hour)
	_, events := edictRun.execute(t, edict.Input{})
	states := listStates(events)
	require.Equal(t, []edict.State{edict.AwaitingRuling, edict.Paused, edict.AwaitingRuling, edict.Paused, edict.Cancelled}, states[len(states)-5:])
	require.Len(t, slices.DeleteFunc(events, func(e edict.Event) bool { return e.Kind != edict.EventRejection }), 2)
}

func TestContinueAsNewRepeatsNoCall(t *testing.T) {
	var calls atomic.Int64
	edictRun := newTestEnv(t).issue(t, edict.Budget{}, func(edictRun *workflowRun, call fake.Call) fake.Reply {
		calls.Add(1)
		if call.Step == "a" && call.Turn == 0 {
			edictRun.SetContinueAsNewSuggested(true)
			return fake.CallTools(fake.WriteFile("a.md", "first half"))
		}
		if call.Step == "a" {
			return fake.ReplyText("finished")
		}
		return chainScript(call)
	})
	entry, _ := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.Executing, entry.State)
	continued, ok := errors.AsType[*workflow.ContinueAsNewError](edictRun.GetWorkflowError())
	require.True(t, ok)
	var input edict.Input
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &input))

	edictRun.prepare()
	entry, _ = edictRun.execute(t, input)
	require.Equal(t, edict.Done, entry.State)
	require.EqualValues(t, 7, calls.Load())
}
