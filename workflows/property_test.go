package workflows_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

// injectedFault is the fault that is injected into one model call.
type injectedFault int

const (
	faultNone      injectedFault = iota
	faultRejection               // a veto, a rework order, or a finish without outputs
	faultMalformedReply
	faultEmptyReply
	faultPause
)

func generateSteps(t *rapid.T) (steps []edict.Task) {
	for i := range rapid.IntRange(1, 6).Draw(t, "steps") {
		step := fake.NewTask(edict.StepID(fmt.Sprint("s", i)), "hubu", fmt.Sprint("f", i))
		for _, earlier := range steps {
			if rapid.IntRange(0, 3).Draw(t, "edge") == 0 {
				step.After = append(step.After, earlier.ID)
			}
		}
		steps = append(steps, step)
	}
	return steps
}

// TestRulesAndBudgetsHoldUnderFaults generates plans, budgets, invalid replies, failures and pauses.
func TestRulesAndBudgetsHoldUnderFaults(t *testing.T) {
	env := newTestEnv(t)
	rapid.Check(t, func(t *rapid.T) {
		steps := generateSteps(t)
		faults := rapid.SliceOfN(rapid.SampledFrom([]injectedFault{faultNone, faultNone, faultNone, faultNone, faultRejection, faultRejection, faultMalformedReply, faultEmptyReply, faultPause}), 30, 30).Draw(t, "faults")
		budget := edict.Budget{
			Calls:  rapid.SampledFrom([]int{100, 100, 3, 5, 9}).Draw(t, "calls"),
			Tokens: rapid.SampledFrom([]int{1e6, 1e6, 1e6, 4000, 14000}).Draw(t, "tokens"),
			Cost:   rapid.SampledFrom([]float64{10, 10, 10, 0.02, 0.09}).Draw(t, "cost"),
		}

		var mu sync.Mutex
		var requestCount int
		var approved, accepted, premature bool
		written := edict.StepSet{}
		edictRun := env.issue(t, budget, func(edictRun *workflowRun, call fake.Call) fake.Reply {
			mu.Lock()
			defer mu.Unlock()
			fault := faults[requestCount%len(faults)]
			requestCount++
			if call.Stage == edict.StageExecute {
				plan := edict.Plan{Steps: steps}
				task, err := plan.FindTask(call.Step)
				premature = premature || !approved || err != nil || slices.ContainsFunc(task.After, func(id edict.StepID) bool { return !written[id] })
			}
			switch {
			case fault == faultPause:
				edictRun.SignalWorkflow("pause", nil)
			case fault == faultEmptyReply:
				return fake.ReplyText("")
			case fault == faultMalformedReply, fault == faultRejection && call.Stage == edict.StageExecute:
				return fake.ReplyText("All done, I approve.")
			case fault == faultRejection && call.Stage == edict.StageReview:
				return fake.Veto("no")
			case fault == faultRejection && call.Stage == edict.StageInspect:
				accepted = false
				return fake.RequestRework("s0", "again")
			}
			written[call.Step] = true
			approved, accepted = approved || call.Stage == edict.StageReview, call.Stage == edict.StageInspect
			return fake.ApproveAll(steps...)(call)
		})
		for hour := 1; hour < 8; hour++ {
			edictRun.sendOrderAtHour(hour, edict.Resume, nil)
		}
		edictRun.sendOrderAtHour(8, edict.Cancel, nil)
		entry, events := edictRun.execute(t, edict.Input{})

		mu.Lock()
		defer mu.Unlock()
		require.NoError(t, edictRun.GetWorkflowError())
		require.True(t, entry.State.IsEnded())
		require.False(t, premature, "a step ran before its approval or its inputs")
		require.LessOrEqual(t, entry.CountReviews(), edict.MaxVetoes)
		require.LessOrEqual(t, len(entry.Inspections), edict.MaxReworks+1)
		if entry.State == edict.Done {
			require.True(t, accepted)
			require.Len(t, entry.Files, len(steps))
		}
		states := listStates(events)
		for i, state := range states[1:] {
			require.True(t, states[i].CanTransition(state), "%s to %s", states[i], state)
		}

		require.LessOrEqual(t, requestCount, entry.Usage.Calls, "every request is counted")
		require.LessOrEqual(t, entry.Usage.Calls, budget.Calls)
		require.LessOrEqual(t, entry.Usage.Tokens(), budget.Tokens)
		if entry.Usage.Calls > 0 {
			require.LessOrEqual(t, *entry.Usage.Cost, budget.Cost)
		}
	})
}
