package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

// createUnresponsiveEdict stores an edict with a running 户部 step but no workflow. Its update time is in the future, so
// that no worker reconciles it as stale.
func createUnresponsiveEdict(c *harness.Court) {
	record := edict.New("unresponsive", "Count the granaries", time.Now().Add(time.Hour))
	record.State = edict.Executing
	record.Steps = edict.Steps{{ID: "s1", Ministry: "hubu", State: edict.StepRunning}}
	_, err := c.OpenStore().Create(c.T.Context(), record, record.Title)
	require.NoError(c.T, err)
}

func splitSections(report string) (sections []string) { return strings.Split(report, "\n### ")[1:] }

func TestAdjournmentOrderAndReport(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	c := harness.New(t, func(call fake.Call) fake.Reply {
		switch {
		case call.Edict == "drafting", call.Edict == "calling" && call.Stage == edict.StageExecute:
			<-call.Disconnected
		case call.Edict == "vetoed" && call.Stage == edict.StageReview:
			return fake.Veto("it has no rollback")
		case call.Edict == "command" && call.Stage == edict.StageDraft:
			return fake.DraftSteps(fake.NewTask("s1", "gongbu", "build.log"))
		case call.Edict == "command" && call.Stage == edict.StageExecute:
			return fake.CallTools(fake.NewToolCall("run", "command", "touch started; sleep 600"))
		}
		return oneStepScript(call)
	})
	c.StartWorker()
	c.Run(exitOK, "issue", "Write a tool", "--id", "done", "--fast")
	c.Run(exitWaiting, "issue", "Write a tool", "--id", "blocked", "--max-calls", "1")
	c.Run(exitWaiting, "issue", "Write a tool", "--id", "vetoed")
	for _, id := range []string{"calling", "command", "drafting"} {
		c.Run(exitOK, "issue", "Write a tool", "--id", id, "--detach")
	}
	c.WaitUntil("two calls are open and the command runs", func() bool {
		started := false
		_ = filepath.WalkDir(filepath.Join(c.Home, "data", "work"), func(path string, _ os.DirEntry, _ error) error {
			started = started || filepath.Base(path) == "started"
			return nil
		})
		return started && len(c.Model.Calls(edict.StageExecute)) == 3 && c.Model.InFlightCount() == 2
	})
	createUnresponsiveEdict(c)
	requestCount := c.Model.RequestCount()

	adjourn := c.Start("adjourn")
	calling := c.WaitForState("calling", edict.Paused)
	require.Contains(t, c.Run(exitFailed, "issue", "One more").Stderr(), "adjourning")
	report := adjourn.RequireExitCode(exitOK).Stdout()
	require.Equal(t, requestCount, c.Model.RequestCount())
	require.True(t, c.WaitForState("drafting", edict.Paused).StateChangedAt.After(calling.StateChangedAt),
		"中书省 closes after the ministries")
	c.WaitUntil("no call is open", func() bool { return c.Model.InFlightCount() == 0 })

	sections := splitSections(report)
	require.Len(t, sections, 6)
	for i, expected := range []string{
		`^一、总结.*\s+Edicts: 7. Completed 1, in progress 4, blocked 1, pending 1,`,
		"^二、已完成事项.*\\s+- `done`",
		"(?s)^三、遗留事项[^\n]*\\s+- \\*\\*⚠ .*`blocked`.*`calling`.*`command`.*`drafting`.*`unresponsive`",
		"(?s)^四、待皇上裁决.*`vetoed`.*no rollback.*`done`.*fast track",
		"(?s)^五、百官状态.*Revenue: \\*\\*未确认关闭.*`unresponsive`.*War: closed; stopped work on `calling`.*Works: \\*\\*declined.*`command`" +
			".*State Affairs: closed.*Chancellery: closed.*Secretariat: closed; stopped work on `drafting`",
		"(?s)^六、建议.*starter show vetoed.*starter resume blocked",
	} {
		require.Regexp(t, expected, sections[i])
	}
	adjournments, err := c.OpenStore().Sessions.ListAdjournments(t.Context(), 0)
	require.NoError(t, err)
	require.Contains(t, c.ReadFile(adjournments[0].DiaryPath), strings.TrimSpace(report))
	var closureOrder string
	for _, closure := range adjournments[0].Closures {
		closureOrder += fmt.Sprintf("%s>%s ", closure.RequestedBy, closure.Agent)
	}
	require.Equal(t, "shangshu>hubu shangshu>libu shangshu>bingbu shangshu>xingbu shangshu>gongbu shangshu>libu_hr taizi>shangshu taizi>menxia taizi>zhongshu ", closureOrder)
	c.Run(exitOK, "cancel", "command")
}

func TestAdjournmentCrashRecovery(t *testing.T) {
	t.Parallel()
	var released atomic.Bool
	c := harness.New(t, oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if !released.Load() {
			<-call.Disconnected
		}
		return oneStepScript(call)
	}))
	worker := c.StartWorker()
	for _, id := range []string{"adjourned", "paused", "resumed"} {
		c.Run(exitOK, "issue", "写一个工具", "--id", id, "--detach")
	}
	c.WaitUntil("each edict has a call in flight", func() bool { return len(c.Model.Calls(edict.StageExecute)) == 3 })
	c.Run(exitOK, "pause", "paused")
	createUnresponsiveEdict(c)
	adjourn := c.Start("adjourn")
	c.WaitForState("adjourned", edict.Paused)
	adjourn.Kill()
	worker.Kill()
	unresponsive := c.WaitForState("unresponsive", edict.Executing)
	unresponsive.State = edict.Cancelled
	require.NoError(t, c.OpenStore().Save(t.Context(), unresponsive, nil, nil))

	requestCount := c.Model.RequestCount()
	var first, second court.Adjournment
	c.RunJSON(exitOK, &first, "adjourn")
	c.RunJSON(exitOK, &second, "adjourn")
	require.Equal(t, requestCount, c.Model.RequestCount())
	require.Equal(t, 1, c.WaitForState("adjourned", edict.Paused).OrderCount)
	require.Equal(t, []int64{1, 2}, []int64{first.SessionNumber, second.SessionNumber})
	require.Equal(t, 1, strings.Count(c.ReadFile(first.DiaryPath), first.Text))
	require.Contains(t, c.ReadFile(second.DiaryPath), second.Text)
	require.Equal(t, first.Time.Day() == second.Time.Day(), first.DiaryPath == second.DiaryPath)
	laterAdjournments, err := c.OpenStore().Sessions.ListAdjournments(t.Context(), first.Seq)
	require.NoError(t, err)
	require.Len(t, laterAdjournments, 1)

	resumed := c.Start("resume", "resumed")
	c.WaitForState("resumed", edict.Executing)
	resumed.Signal(os.Interrupt).RequireExitCode(exitInterrupted)
	released.Store(true)
	require.Contains(t, c.Run(exitOK, "issue", "再写一个工具").Stderr(), "继续办理：adjourned\n  已暂停：paused、resumed\n")
	c.Run(exitOK, "watch", "adjourned")
	c.WaitForState("paused", edict.Paused)
	c.WaitForState("resumed", edict.Paused)
}

func TestAdjournEmptySession(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.Run(exitOK, "issue", "Write a tool")
	require.Len(t, splitSections(c.Run(exitOK, "adjourn").Stdout()), 6)
	require.Len(t, splitSections(c.Run(exitOK, "adjourn").Stdout()), 2, "the second report omits the edicts of the first")
	c.StartWorker()
	db := c.OpenStore()
	c.WaitUntil("a session is open", func() bool {
		session, _ := db.Sessions.GetLatest(t.Context())
		return session.State == store.SessionOpen && session.Number == 3
	})
}

func BenchmarkAdjourning200LiveEdicts(b *testing.B) {
	const edictCount = 200
	c := harness.New(b, oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		<-call.Disconnected
		return oneStepScript(call)
	}))
	c.Configure("providers:\n  default: {concurrency: %d}\n", edictCount)
	c.StartWorker()
	for i := range edictCount {
		c.Run(exitOK, "issue", "Write a tool", "--id", fmt.Sprint("e", i), "--detach")
	}
	for b.Loop() {
		b.StopTimer()
		c.Run(exitOK, "issue", "Write a tool", "--detach") // opens a session
		c.WaitUntil("each edict has a call in flight", func() bool { return c.Model.InFlightCount() >= edictCount })
		b.StartTimer()
		require.NotContains(b, c.Run(exitOK, "adjourn").Stdout(), "未确认关闭")
	}
}
