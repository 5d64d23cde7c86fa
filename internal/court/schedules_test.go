package court_test

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

const dailyScheduleName = "daily"

var scheduledReportJob = court.Job{Kind: court.EdictJob, Edict: court.Request{Text: "Report the sales"}}

func addDailySchedule(t *testing.T, c *courttest.Court, job court.Job) {
	_, err := c.Schedules.Add(t.Context(), court.Schedule{Name: dailyScheduleName, When: "daily 09:00", Zone: "Asia/Tokyo", Job: job})
	require.NoError(t, err)
}

// fireScheduleOnDay fires a schedule for a date in the future, so that each day is a distinct run whatever the clock says.
// It returns the schedule's runs, newest first.
func fireScheduleOnDay(t *testing.T, c *courttest.Court, name string, day int) []court.ScheduleRun {
	due := time.Date(2100, time.January, day, 0, 0, 0, 0, time.UTC)
	require.NoError(t, c.Schedules.Fire(t.Context(), name, due, true))
	view, err := c.Schedules.Get(t.Context(), name)
	require.NoError(t, err)
	return view.Runs
}

func TestAddScheduleRejectsInvalidSpec(t *testing.T) {
	c := courttest.New(t, nil)
	addDailySchedule(t, c, scheduledReportJob)
	for _, test := range []struct {
		edit        func(*court.Schedule)
		expectedErr i18n.Code
	}{
		{func(s *court.Schedule) { s.Name = dailyScheduleName }, i18n.ScheduleExists},
		{func(s *court.Schedule) { s.Name = "a/b" }, i18n.BadScheduleName},
		{func(s *court.Schedule) { s.When = "someday" }, i18n.BadScheduleSpec},
		{func(s *court.Schedule) { s.Job.Kind = "unknown" }, i18n.UnknownJob},
		{func(s *court.Schedule) { s.Job.Edict.Template = "unknown" }, i18n.UnknownTemplate},
		{func(s *court.Schedule) { s.Job.Edict.Values = map[string]string{"month": "May"} }, i18n.ValuesWithoutTemplate},
		{func(s *court.Schedule) { s.Job.Edict.Files = []string{filepath.Join(t.TempDir(), "missing")} }, i18n.ScheduleInputMissing},
	} {
		spec := court.Schedule{Name: "other", When: "09:00", Zone: "UTC", Job: scheduledReportJob}
		test.edit(&spec)
		_, err := c.Schedules.Add(t.Context(), spec)
		requireErrorCode(t, test.expectedErr, err)
	}
	require.Len(t, c.Temporal.ListSchedules(), 1)
}

func TestAddScheduleStoresNothingIfTemporalFails(t *testing.T) {
	c := courttest.New(t, nil)
	c.Temporal.SetRequestError(errors.New("unavailable"))

	_, err := c.Schedules.Add(t.Context(), court.Schedule{Name: "sales", When: "09:00", Zone: "UTC", Job: scheduledReportJob})

	requireErrorCode(t, i18n.CourtUnreachable, err)
	views, err := c.Schedules.List(t.Context())
	require.NoError(t, err)
	require.Empty(t, views)
}

func TestPausedScheduleRunsOnlyManually(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	addDailySchedule(t, c, court.Job{Kind: court.BriefingJob})
	view, err := c.Schedules.SetPaused(ctx, dailyScheduleName, true)
	require.NoError(t, err)
	require.Empty(t, view.NextRunTimes)
	require.True(t, c.Temporal.ListSchedules()["sansheng-daily"].Paused)
	require.Empty(t, fireScheduleOnDay(t, c, dailyScheduleName, 1))

	run, err := c.Schedules.Run(ctx, dailyScheduleName, false)
	require.NoError(t, err)
	require.NotEmpty(t, run.Text)

	view, err = c.Schedules.SetPaused(ctx, dailyScheduleName, false)
	require.NoError(t, err)
	require.NotEmpty(t, view.NextRunTimes)
	require.Len(t, view.Runs, 1)
	require.False(t, c.Temporal.ListSchedules()["sansheng-daily"].Paused)
}

func TestReconcileRestoresOnlyUndeletedSchedules(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	addDailySchedule(t, c, scheduledReportJob)
	require.NoError(t, c.Temporal.ScheduleClient().GetHandle(ctx, "sansheng-daily").Delete(ctx))
	require.NoError(t, c.Schedules.Reconcile(ctx))
	require.Len(t, c.Temporal.ListSchedules(), 1)

	require.NoError(t, c.Schedules.Delete(ctx, dailyScheduleName))
	require.NoError(t, c.Schedules.Reconcile(ctx))
	require.Empty(t, c.Temporal.ListSchedules())
	requireErrorCode(t, i18n.UnknownSchedule, c.Schedules.Delete(ctx, dailyScheduleName))
}

func TestFireReusesApprovedPlan(t *testing.T) {
	c := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md")))
	addDailySchedule(t, c, scheduledReportJob)
	c.WaitForState(fireScheduleOnDay(t, c, dailyScheduleName, 1)[0].Edict, edict.Done)
	require.Len(t, fireScheduleOnDay(t, c, dailyScheduleName, 1), 1, "an occurrence runs once")

	second := c.WaitForState(fireScheduleOnDay(t, c, dailyScheduleName, 2)[0].Edict, edict.Done)

	require.Equal(t, edict.Reused, second.Approval)
	require.Equal(t, "Asia/Tokyo", second.Record.Request.Zone)
	require.Len(t, c.Model.Calls(edict.StageDraft), 1)
}

func TestFireSkipsRunWhilePreviousIsWorking(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	addDailySchedule(t, c, scheduledReportJob)
	first := fireScheduleOnDay(t, c, dailyScheduleName, 1)[0]

	second := fireScheduleOnDay(t, c, dailyScheduleName, 2)[0]

	require.Empty(t, second.Edict)
	require.Contains(t, second.Problem, string(first.Edict))
}

func TestFireRecordsInvalidJobAsProblem(t *testing.T) {
	c := courttest.New(t, nil)
	c.WriteHomeFile("templates/sales.md", "Report the sales")
	addDailySchedule(t, c, court.Job{Kind: court.EdictJob, Edict: court.Request{Template: "sales"}})
	c.WriteHomeFile("templates/sales.md", "Report the sales of {{month}}")

	require.Contains(t, fireScheduleOnDay(t, c, dailyScheduleName, 1)[0].Problem, "month")
}
