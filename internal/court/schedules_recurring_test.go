package court_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

// weeklyReport is a schedule over a directory of sales files. It is due on Mondays, such as 2100-01-04.
type weeklyReport struct {
	*courttest.Court
	t              *testing.T
	inputDirectory string
}

func newWeeklyReport(t *testing.T, script fake.Script) weeklyReport {
	r := weeklyReport{courttest.New(t, script), t, filepath.Join(t.TempDir(), "sales")}
	r.replaceInputs("sales-1.csv", "region,revenue\nnorth,1210\n")
	r.addSchedule()
	return r
}

func (r weeklyReport) addSchedule() {
	request := court.Request{Text: "Report the revenue, and compare it with the week before", Files: []string{r.inputDirectory}}
	_, err := r.Schedules.Add(r.t.Context(), court.Schedule{Name: "weekly", When: "mon 09:00", Zone: "Asia/Tokyo", Job: court.Job{Kind: court.EdictJob, Edict: request}})
	require.NoError(r.t, err)
}

func (r weeklyReport) replaceInputs(name, content string) {
	require.NoError(r.t, os.RemoveAll(r.inputDirectory))
	require.NoError(r.t, os.Mkdir(r.inputDirectory, 0o700))
	require.NoError(r.t, os.WriteFile(filepath.Join(r.inputDirectory, name), []byte(content), 0o600))
}

// runOnDay fires the schedule on a day of January 2100, and waits until the run is done.
func (r weeklyReport) runOnDay(day int) (court.ScheduleRun, court.View) {
	run := fireScheduleOnDay(r.t, r.Court, "weekly", day)[0]
	require.Empty(r.t, run.Problem)
	return run, r.WaitForState(run.Edict, edict.Done)
}

func (r weeklyReport) openSnapshot(view court.View) *snapshot.Snapshot {
	return snapshot.NewReader(r.Store).Open(r.t.Context(), view.Record)
}

func (r weeklyReport) readFile(view court.View, path string) string {
	snap := r.openSnapshot(view)
	workspace, err := snap.OpenWorkspace()
	require.NoError(r.t, err)
	return snap.LoadText(workspace.Tree()[path].Hash)
}

func (r weeklyReport) getLastPrompt(stage edict.Stage) string {
	calls := r.Model.Calls(stage)
	return calls[len(calls)-1].Text()
}

var (
	periodPattern          = regexp.MustCompile(`its period is from Monday (\S+) 09:00 UTC\+09:00 until Monday (\S+) 09:00`)
	revenuePattern         = regexp.MustCompile(`north,(\d+)`)
	previousRevenuePattern = regexp.MustCompile(`name="inputs/previous/report.md">\n.*Revenue is (\d+)`)
)

// writeReportFromPrompt writes a report from nothing but the step's prompt.
func writeReportFromPrompt(call fake.Call) fake.Reply {
	period, revenue := periodPattern.FindStringSubmatch(call.Text()), revenuePattern.FindStringSubmatch(call.Text())
	if period == nil || revenue == nil {
		return fake.ReplyText("The prompt has no period or no revenue.")
	}
	report := fmt.Sprintf("From %s to %s. Revenue is %s.", period[1], period[2], revenue[1])
	if previous := previousRevenuePattern.FindStringSubmatch(call.Text()); previous != nil {
		report += " The week before it was " + previous[1] + "."
	}
	return fake.CallTools(fake.WriteFile("report.md", report), fake.Finish("Wrote the report."))
}

func TestWeeklyReportRunsForThreeWeeks(t *testing.T) {
	r := newWeeklyReport(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md")).WithStage(edict.StageExecute, writeReportFromPrompt))
	for week, expected := range []string{
		"From 2099-12-28 to 2100-01-04. Revenue is 1210.",
		"From 2100-01-04 to 2100-01-11. Revenue is 1345. The week before it was 1210.",
		"From 2100-01-11 to 2100-01-18. Revenue is 1480. The week before it was 1345.",
	} {
		r.replaceInputs(fmt.Sprintf("sales-%d.csv", week+1), "region,revenue\nnorth,"+strconv.Itoa(1210+135*week)+"\n")

		_, view := r.runOnDay(4 + 7*week)

		require.Equal(t, expected, r.readFile(view, "report.md"))
		snap := r.openSnapshot(view)
		require.Empty(t, snap.LoadVerification().Findings, "the previous report is a source")
		require.Len(t, snap.LoadBaseTree(), min(week+1, 2), "only the week's file and the previous report")
		require.Contains(t, expected, periodPattern.FindStringSubmatch(r.getLastPrompt(edict.StageInspect))[2])
	}
	for _, stage := range []edict.Stage{edict.StageDraft, edict.StageReview} {
		require.Len(t, r.Model.Calls(stage), 1)
		require.Regexp(t, periodPattern, r.getLastPrompt(stage))
		require.Contains(t, r.getLastPrompt(stage), "# The plan recurs")
	}
}

func TestRunAfterSkippedWeekKnowsLastDoneRun(t *testing.T) {
	r := newWeeklyReport(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md")))
	r.runOnDay(4)

	r.runOnDay(18)

	require.Equal(t, []string{"2100-01-11", "2100-01-18"}, periodPattern.FindStringSubmatch(r.getLastPrompt(edict.StageExecute))[1:])
	require.Contains(t, r.getLastPrompt(edict.StageExecute), "done is dated Monday 2100-01-04 09:00 UTC+09:00.\nThe runs since then were skipped")
}

func TestPlanThatNoLongerFitsIsRedrafted(t *testing.T) {
	for _, test := range []struct{ task, nextInput, expectedReason string }{
		{"Summarise sales-1.csv", "sales-2.csv", "inputs/sales/sales-1.csv"},
		{"Summarise the week to 2100-01-04", "sales-1.csv", `"2100-01-04"`},
		{"Report the revenue of 1,210", "sales-1.csv", `"1210"`},
		{"Summarise the period's file", "sales-2.json", "types of the input files"},
	} {
		task := fake.NewTask("s1", "hubu", "report.md")
		task.Task = test.task
		r := newWeeklyReport(t, fake.ApproveAll(task))
		r.runOnDay(4)
		r.replaceInputs(test.nextInput, "[1345]")

		run, view := r.runOnDay(11)

		require.Contains(t, run.RedraftReason, test.expectedReason)
		require.Equal(t, edict.ByReview, view.Approval, test.task)
	}
}

func TestEditKeepsRunsAndDropsPlanOnlyForNewInputs(t *testing.T) {
	r, ctx := newWeeklyReport(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md"))), t.Context()
	r.runOnDay(4)
	_, err := r.Schedules.Edit(ctx, "weekly", court.ScheduleEdit{When: new("上午12点")})
	requireErrorCode(t, i18n.AmbiguousScheduleHour, err)

	_, err = r.Schedules.Edit(ctx, "weekly", court.ScheduleEdit{When: new("tue 09:00")})
	require.NoError(t, err)
	require.Equal(t, 2, r.Temporal.ListSchedules()["sansheng-weekly"].Spec.Calendars[0].DayOfWeek[0].Start)
	_, second := r.runOnDay(12)
	require.Equal(t, edict.Reused, second.Approval)

	view, err := r.Schedules.Edit(ctx, "weekly", court.ScheduleEdit{Request: court.RequestEdit{Files: &[]string{filepath.Join(r.inputDirectory, "sales-1.csv")}}})
	require.NoError(t, err)
	require.Len(t, view.Runs, 2)
	_, third := r.runOnDay(19)
	require.Equal(t, edict.ByReview, third.Approval)
	require.Equal(t, second.ID, third.Record.Request.Occurrence.PreviousRun)
}

func TestRecreatedScheduleHasNoPreviousRun(t *testing.T) {
	r := newWeeklyReport(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md")))
	r.runOnDay(4)
	require.NoError(t, r.Schedules.Delete(t.Context(), "weekly"))
	r.addSchedule()

	_, view := r.runOnDay(11)

	require.Empty(t, view.Record.Request.Occurrence.PreviousRun)
}

func TestFireSkipsDaysThatStepExcludes(t *testing.T) {
	c := courttest.New(t, nil)
	_, err := c.Schedules.Add(t.Context(), court.Schedule{Name: "news", When: "every 2 days", Zone: "UTC", Job: court.Job{Kind: court.BriefingJob}})
	require.NoError(t, err)
	fireScheduleOnDay(t, c, "news", 1)

	runs := fireScheduleOnDay(t, c, "news", 2)

	require.Len(t, runs, 1)
	require.Equal(t, 48*time.Hour, runs[0].DueAt.Sub(runs[0].PeriodStart))
}

func TestReconcileCorrectsStoredNightSchedule(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	_, err := c.Schedules.Add(ctx, court.Schedule{Name: "night", When: "13:00", Zone: "UTC", Job: court.Job{Kind: court.BriefingJob}})
	require.NoError(t, err)
	storedByOldVersion := map[string]any{"name": "night", "when": "每天晚上1点", "zone": "UTC", "job": map[string]any{"kind": "brief"}}
	require.NoError(t, c.Store.Schedules.Update(ctx, "night", storedByOldVersion))

	require.NoError(t, c.Schedules.Reconcile(ctx))

	require.Equal(t, 1, c.Temporal.ListSchedules()["sansheng-night"].Spec.Calendars[0].Hour[0].Start)
}

func TestInvalidStoredScheduleDoesNotAffectOthers(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	addDailySchedule(t, c, court.Job{Kind: court.BriefingJob})
	_, err := c.Schedules.Add(ctx, court.Schedule{Name: "bad", When: "11:00", Zone: "UTC", Job: court.Job{Kind: court.BriefingJob}})
	require.NoError(t, err)
	storedByOldVersion := map[string]any{"name": "bad", "when": "上午23am", "zone": "UTC", "job": map[string]any{"kind": "brief"}}
	require.NoError(t, c.Store.Schedules.Update(ctx, "bad", storedByOldVersion))
	require.NoError(t, c.Temporal.ScheduleClient().GetHandle(ctx, "sansheng-daily").Delete(ctx))

	require.NoError(t, c.Schedules.Reconcile(ctx))
	require.Contains(t, c.Temporal.ListSchedules(), "sansheng-daily")
	views, err := c.Schedules.List(ctx)
	require.NoError(t, err)
	require.Len(t, views, 2)
	require.Contains(t, views[0].Problem, "上午23am")
	require.Empty(t, views[0].NextRunTimes)
	require.Empty(t, views[1].Problem)
	require.NotEmpty(t, views[1].NextRunTimes)

	fireScheduleOnDay(t, c, "bad", 1)
	runs := fireScheduleOnDay(t, c, "bad", 1)
	require.Len(t, runs, 1)
	require.Contains(t, runs[0].Problem, "上午23am")
	_, err = c.Schedules.SetPaused(ctx, "bad", false)
	requireErrorCode(t, i18n.BadScheduleSpec, err)

	view, err := c.Schedules.Edit(ctx, "bad", court.ScheduleEdit{When: new("daily 11:00")})
	require.NoError(t, err)
	require.Empty(t, view.Problem)
	require.NotEmpty(t, view.NextRunTimes)
}
