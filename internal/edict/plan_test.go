package edict

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var ministries = []AgentID{"hubu", "libu"}

func newTask(id StepID, output string, after ...StepID) Task {
	return Task{ID: id, Ministry: "hubu", Task: "write", Outputs: []string{output}, After: after}
}

func TestPlanValidate(t *testing.T) {
	for expected, steps := range map[string][]Task{
		"needs 1 to":           nil,
		"unknown ministry":     {{ID: "a", Ministry: "menxia", Task: "x"}},
		"its task is empty":    {{ID: "a", Ministry: "hubu", Task: " "}},
		"unique":               {newTask("a", "x"), newTask("a", "y")},
		"not a step":           {newTask("a", "x", "b")},
		"cycle":                {newTask("a", "x", "b"), newTask("b", "y", "a")},
		"leaves the workspace": {newTask("a", `sub\..\..\x`)},
		"read-only":            {newTask("a", "./inputs/x")},
		"not delivered":        {newTask("a", "./.sansheng-build/report.docx")},
		"inside .git":          {newTask("a", ".GIT/hooks/x")},
		"both claim":           {newTask("a", "docs"), newTask("b", "Docs/x.md")},
	} {
		require.ErrorContains(t, (&Plan{Steps: steps}).Validate(ministries), expected)
	}
	require.NoError(t, (&Plan{Steps: []Task{newTask("一", "x"), newTask("二", "x", "一")}}).Validate(ministries))
}

// drawPlan generates a valid plan whose steps are in random order.
func drawPlan(t *rapid.T) Plan {
	var steps []Task
	for i := range rapid.IntRange(1, 8).Draw(t, "steps") {
		step := newTask(StepID(fmt.Sprint("s", i)), fmt.Sprint("f", i))
		for _, earlier := range steps {
			if rapid.IntRange(0, 2).Draw(t, "edge") == 0 {
				step.After = append(step.After, earlier.ID)
			}
		}
		steps = append(steps, step)
	}
	return Plan{Steps: rapid.Permutation(steps).Draw(t, "order")}
}

func TestSortTopologically(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := drawPlan(t)
		require.NoError(t, plan.Validate(ministries))
		steps, seen := plan.BuildSteps(), StepSet{}
		for _, step := range steps.SortTopologically() {
			for id := range steps.FindDependencies(step.ID) {
				require.True(t, seen[id])
				require.True(t, steps.FindDependents(id)[step.ID])
			}
			seen[step.ID] = true
		}
		require.Len(t, seen, len(steps))
	})
}

func TestReuseResultsKeepsUnaffectedSteps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := drawPlan(t)
		old := plan.BuildSteps()
		for i := range old {
			old[i].State = StepDone
		}
		changed := &plan.Steps[rapid.IntRange(0, len(old)-1).Draw(t, "changed")]
		changed.Task = "write otherwise"
		for _, step := range plan.BuildSteps().ReuseResults(old) {
			isAffected := step.ID == changed.ID || old.FindDependents(changed.ID)[step.ID]
			require.Equal(t, !isAffected, step.State == StepDone)
		}
	})
}

func TestStateTransitions(t *testing.T) {
	for _, state := range States {
		require.Equal(t, !state.IsEnded(), state.CanTransition(Cancelled), state)
		require.False(t, Done.CanTransition(state))
		require.NotEmpty(t, state.Name().Zh)
		if state.IsWorking() {
			record := Record{State: state}
			for _, to := range []State{Blocked, Paused, Cancelled} {
				_, err := record.Transition(to, Emperor, "", time.Now())
				require.NoError(t, err)
				require.Equal(t, state, record.ResumeState)
			}
		}
	}
}

func TestValidateOrderRejectsStaleRuling(t *testing.T) {
	record := Record{State: Reviewing}
	transition := func(states ...State) {
		for _, state := range states {
			_, err := record.Transition(state, Menxia, "", time.Now())
			require.NoError(t, err)
		}
	}
	transition(AwaitingRuling)
	ruling := Order{Verb: SubmitRuling, Ruling: RulingApprove, RulingRequestNumber: record.RulingRequestCount}
	transition(Paused, AwaitingRuling)
	require.NoError(t, record.ValidateOrder(ruling))
	transition(Drafting, Reviewing, AwaitingRuling)
	require.ErrorContains(t, record.ValidateOrder(ruling), "has changed since")
}

func FuzzCleanPath(f *testing.F) {
	for _, seed := range []string{"a/b", `..\x`, "a/../../b", "/etc", "C:x", "~/x", "a//./b/", " 报告.md ", "./ a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if clean, err := CleanPath(name); err == nil {
			require.True(t, filepath.IsLocal(clean), clean)
			require.False(t, slices.Contains(strings.Split(clean, "/"), ".."))
			require.NotContains(t, clean, `\`)
		}
	})
}
