package courttest_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

var approveAll = fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"))

func TestRunCompletesEdict(t *testing.T) {
	c := courttest.New(t, approveAll, courttest.WithConfig("prices: {scripted: {input: 2, output: 8}}"))
	view := c.Run(court.Request{Text: "write a TODO tool"})
	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Contains(t, view.Files, "todo.py")
	require.NotNil(t, view.Usage.Cost)
}

func TestAdjournmentPausesAndSessionResumes(t *testing.T) {
	var isReplying atomic.Bool
	c := courttest.New(t, approveAll.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if isReplying.Load() {
			return approveAll(call)
		}
		return courttest.WaitForDisconnect(call)
	}))
	id := c.Issue(court.Request{Text: "write a TODO tool"}).ID
	c.WaitForCalls(edict.StageExecute, 1)

	_, err := c.Sessions.Adjourn(t.Context(), i18n.English)
	require.NoError(t, err)
	c.WaitForState(id, edict.Paused)

	isReplying.Store(true)
	opened, err := c.Sessions.Open(t.Context(), i18n.English)
	require.NoError(t, err)
	require.Equal(t, []edict.ID{id}, opened.Resumed)
	c.WaitForState(id, edict.Done)
}

func TestCleanupClosesCallsOfOpenEdicts(t *testing.T) {
	var c *courttest.Court
	t.Run("leave a paused and a working edict", func(t *testing.T) {
		c = courttest.New(t, courttest.WaitForDisconnect)
		id := c.Issue(court.Request{Text: "first"}).ID
		c.Issue(court.Request{Text: "second"})
		c.WaitForCalls(edict.StageDraft, 2)
		view, err := c.Edicts.SendOrder(t.Context(), id, edict.Order{Verb: edict.Pause}, false)
		require.NoError(t, err)
		require.Equal(t, edict.Paused, view.State)
	})
	require.Zero(t, c.Model.InFlightCount())
}

func TestTriggerScheduleIssuesEdict(t *testing.T) {
	c := courttest.New(t, approveAll)
	job := court.Job{Kind: court.EdictJob, Edict: court.Request{Text: "write a TODO tool"}}
	_, err := c.Schedules.Add(t.Context(), court.Schedule{Name: "daily", When: "* * * * *", Zone: "UTC", Job: job})
	require.NoError(t, err)
	require.Len(t, c.Temporal.ListSchedules(), 1)

	c.TriggerSchedule("daily")
	view, err := c.Schedules.Get(t.Context(), "daily")
	require.NoError(t, err)
	require.Len(t, view.Runs, 1)
	c.WaitForState(view.Runs[0].Edict, edict.Done)
}
