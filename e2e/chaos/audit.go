package chaos

import (
	"cmp"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/store"
)

// auditEdict checks an edict's final state, budget, timeline and files.
func (r *Run) auditEdict(e *testEdict) {
	t := r.t
	ctx := r.t.Context()
	var entry store.Entry
	// Wait, because a workflow task that was interrupted after saving is run again, and may save an earlier state first.
	r.Court.WaitUntil("the edict has stopped", func() bool {
		entry, _ = r.db.GetEdict(ctx, e.id)
		return entry.State != "" && !entry.State.IsWorking()
	})
	events, err := r.db.ListEvents(ctx, e.id, 0)
	require.NoError(t, err)
	description := fmt.Sprintf("%s, %s: %s", e.id, e.action, entry.Reason)
	for _, event := range events {
		description += fmt.Sprintf("\n%s %d %s %s %s>%s %.200s", event.Time.Format("15:04:05.000"), event.Number, event.Kind,
			event.Step, event.From, event.To, event.Text)
	}

	assert.GreaterOrEqual(t, entry.Usage.Calls, int(e.requestCount.Load()), "every request is recorded: %s", description)
	eventCounts := r.auditTimeline(entry.Record, events, description)
	if budget, hasBudget := budgetsByAction[e.action]; hasBudget {
		exceeded, _ := budget.FindExceededCap(edict.Spend{
			Calls:  entry.Usage.Calls - entry.Usage.UnservedCalls,
			Tokens: entry.Usage.Tokens(),
		})
		assert.Empty(t, exceeded, description)
		assert.Equal(t, []any{edict.Blocked, edict.CauseBudget}, []any{entry.State, entry.Cause}, description)
		return
	}
	if e.action == actionCancel {
		assert.Equal(t, edict.Cancelled, entry.State, description)
		return
	}
	if !assert.Equal(t, edict.Done, entry.State, description) {
		return
	}
	assert.GreaterOrEqual(t, eventCounts[edict.EventCall], modelCallCount, description)
	assert.Equal(t, toolCallCount, eventCounts[edict.EventTool], description)
	files, err := snapshot.NewReader(r.db).Open(ctx, entry.Record).OpenWorkspace()
	require.NoError(t, err)
	actual := map[string]string{}
	for _, name := range entry.Files {
		content, err := files.Read(ctx, name)
		require.NoError(t, err)
		actual[name] = string(content)
	}
	assert.Equal(t, r.getExpectedFiles(e), actual, description)
}

// auditTimeline checks that event numbers are consecutive, and that each transition starts from the previous state. It
// returns the event count for each kind.
func (r *Run) auditTimeline(record edict.Record, events []edict.Event, description string) (eventCounts map[edict.EventKind]int) {
	eventCounts = map[edict.EventKind]int{}
	numberedCount := 0
	state := edict.State("")
	stepStates := map[edict.StepID]string{}
	isConsistent := true
	for _, event := range events {
		eventCounts[event.Kind]++
		if event.Number > 0 {
			numberedCount++
			isConsistent = isConsistent && event.Number == numberedCount
		}
		switch event.Kind {
		case edict.EventStateChange:
			isConsistent = isConsistent && edict.State(event.From) == state && (state == "" || state.CanTransition(edict.State(event.To)))
			state = edict.State(event.To)
		case edict.EventStepChange:
			isConsistent = isConsistent && event.From == cmp.Or(stepStates[event.Step], string(edict.StepPending))
			stepStates[event.Step] = event.To
		}
	}
	assert.True(r.t, isConsistent && numberedCount == record.EventCount && state == record.State,
		"the timeline is inconsistent: %s", description)
	return eventCounts
}
