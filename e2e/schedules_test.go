package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"google.golang.org/protobuf/types/known/timestamppb"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

// waitForScheduleRuns waits for the schedule to issue an edict due after dueAfter, and returns all such runs, newest first.
func waitForScheduleRuns(c *harness.Court, name string, dueAfter time.Time) (runs []court.ScheduleRun) {
	db := c.OpenStore()
	c.WaitUntil(name+" has fired", func() bool {
		allRuns, err := db.Schedules.ListRuns[court.ScheduleRun](c.T.Context(), name, 1000)
		require.NoError(c.T, err)
		for _, run := range allRuns {
			if run.Edict != "" && run.DueAt.After(dueAfter) {
				runs = append(runs, run)
			}
		}
		return runs != nil
	})
	return runs
}

func TestSchedulePlanReuseAndCatchUp(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	added := c.Run(exitOK, "schedule", "add", "tool", "--at", "every 2s", "--zone", "Asia/Shanghai", "Write a tool")
	require.Contains(t, added.Stderr(), "only while a worker")
	worker := c.StartWorker()
	first := waitForScheduleRuns(c, "tool", time.Time{})[0]
	second := waitForScheduleRuns(c, "tool", first.DueAt)[0]
	require.Equal(t, edict.Reused, c.WaitForState(second.Edict, edict.Done).PlanApproval)
	require.Equal(t, 4, c.RunForEdict(exitOK, "show", string(first.Edict)).Usage.Calls)
	require.Equal(t, 2, c.RunForEdict(exitOK, "show", string(second.Edict)).Usage.Calls)
	require.Equal(t, "made by s1\n", c.ReadFile(filepath.Join("edicts", string(second.Edict), "todo.py")))

	worker.Kill()
	stopTime := time.Now()
	c.WaitUntil("three scheduled times have passed", func() bool { return time.Since(stopTime) > 6*time.Second })
	c.WriteFile(filepath.Join(c.Home, "agents", "bingbu", "SOUL.md"), "You write terse code.")
	restartTime := time.Now()
	c.StartWorker()
	waitForScheduleRuns(c, "tool", restartTime)
	catchUpCount := 0
	runs := waitForScheduleRuns(c, "tool", stopTime)
	for _, run := range runs {
		if run.DueAt.Before(restartTime) {
			catchUpCount++
		}
	}
	require.LessOrEqual(t, catchUpCount, 1)
	require.Equal(t, edict.ByReview, c.WaitForState(runs[len(runs)-1].Edict, edict.Done).PlanApproval, "a changed roster gets a new plan")

	c.Run(exitOK, "adjourn")
	c.WaitForState(waitForScheduleRuns(c, "tool", time.Now())[0].Edict, edict.Done)
	session, err := c.OpenStore().Sessions.GetLatest(t.Context())
	require.NoError(t, err)
	require.Equal(t, store.SessionClosed, session.State, "a schedule opens no session")

	var view court.ScheduleView
	c.RunJSON(exitOK, &view, "schedule", "pause", "tool")
	require.Empty(t, view.NextRunTimes)
	c.RunJSON(exitOK, &view, "schedule", "resume", "tool")
	waitForScheduleRuns(c, "tool", view.ActiveSince)
	c.Run(exitOK, "schedule", "delete", "tool")
	require.Contains(t, c.Run(exitOK, "schedule").Stdout(), "No schedules")
}

func TestScheduleSkipsOverlappingRun(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage(edict.StageDraft, fake.RepeatReply(fake.AskQuestion("Which tool?"))))
	c.StartWorker()
	c.Run(exitOK, "schedule", "add", "tool", "--at", "every 1s", "--zone", "UTC", "Write a tool")
	first := waitForScheduleRuns(c, "tool", time.Time{})[0]
	db := c.OpenStore()
	c.WaitUntil("a run is skipped", func() bool {
		runs, _ := db.Schedules.ListRuns[court.ScheduleRun](t.Context(), "tool", 1)
		return strings.Contains(runs[0].Problem, string(first.Edict))
	})
	c.WaitForState(first.Edict, edict.AwaitingRuling)
	require.Equal(t, 1, c.Model.RequestCount())
}

// connectionEnv adapts the output of `starter env` to Temporal's envconfig.
type connectionEnv map[string]string

func (connectionEnv) Environ() []string { return nil }

func (e connectionEnv) LookupEnv(name string) (string, bool) {
	value, isSet := e[name]
	return value, isSet
}

func TestScheduleFiresInDSTGap(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.StartWorker()
	c.Run(exitOK, "schedule", "add", "night", "--at", "daily 02:30", "--zone", "America/New_York", "--brief")
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{
		DisableFile: true,
		EnvLookup:   connectionEnv(c.GetConnectionEnv()),
	})
	require.NoError(t, err)
	temporal, err := client.DialContext(t.Context(), options)
	require.NoError(t, err)
	defer temporal.Close()

	zone, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	_, transition := time.Date(time.Now().Year()+1, time.January, 1, 0, 0, 0, 0, zone).ZoneBounds()
	matching, err := temporal.WorkflowService().ListScheduleMatchingTimes(t.Context(), &workflowservice.ListScheduleMatchingTimesRequest{
		Namespace: options.Namespace, ScheduleId: "sansheng-night",
		StartTime: timestamppb.New(transition.Add(-36 * time.Hour)), EndTime: timestamppb.New(transition.Add(36 * time.Hour)),
	})
	require.NoError(t, err)
	var times []string
	for _, startTime := range matching.GetStartTime() {
		times = append(times, startTime.AsTime().In(zone).Format("15:04 MST"))
	}
	require.Equal(t, []string{"02:30 EST", "03:00 EDT", "02:30 EDT"}, times)
}

func TestTemplateLifecycle(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	require.Contains(t, c.Run(exitUsage, "issue", "--template", "data-report").Stderr(), "data_source")
	c.WriteFile("sales.csv", "month,total\n1,30\n")
	c.Run(exitOK, "issue", "--template", "data-report", "--set", "data_source=sales.csv", "--set", "questions=哪个月的销量最高？", "--id", "e1")
	draft := c.Model.Calls()[0].Text()
	require.Contains(t, draft, "问题：哪个月的销量最高？")
	require.Contains(t, draft, "month,total")
	var template court.TemplateView
	c.RunJSON(exitOK, &template, "templates", "show", "data-report")
	require.Equal(t, 4, template.Estimate.Calls)

	c.Run(exitOK, "templates", "save", "e1", "销量", "--param", "rank=最高")
	c.Run(exitOK, "schedule", "add", "sales", "--at", "每月1日 9点", "--zone", "Asia/Shanghai", "--template", "销量", "--set",
		"rank=最低", "--file", "sales.csv")
	require.Equal(t, edict.Done, c.RunForEdict(exitOK, "schedule", "run", "sales").State)
	require.Contains(t, c.Model.Calls(edict.StageDraft)[1].Text(), "哪个月的销量最低？")
}
