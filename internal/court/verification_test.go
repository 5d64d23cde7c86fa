package court_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

const waiveFirstFinding = `{"summary": "Fine.", "waivers": [{"finding": "F1", "reason": "It is the sum of both rows."}], "verdict": "accept"}`

// newReportCourt returns a court whose one step reports a total that the attachment does not have, and the request for it.
func newReportCourt(t *testing.T, inspector fake.Script) (*courttest.Court, court.Request) {
	attachment := filepath.Join(t.TempDir(), "sales.csv")
	require.NoError(t, os.WriteFile(attachment, []byte("region,revenue\nnorth,41200\nsouth,37500\n"), 0o600))
	script := fake.ApproveAll(fake.NewTask("s1", "hubu", "report.md")).WithStage(edict.StageInspect, inspector).
		WithStage(edict.StageExecute, fake.RepeatReply(fake.CallTools(fake.WriteFile("report.md", "Revenue was $78,700."), fake.Finish("Written."))))
	return courttest.New(t, script), court.Request{Text: "Report the revenue", Files: []string{attachment}}
}

func requireCommands(t *testing.T) {
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
}

func TestAcceptanceWithoutWaiverIsAskedOnceAndThenCountsAsRework(t *testing.T) {
	c, request := newReportCourt(t, fake.RepeatReply(fake.Accept("Fine.")))

	view := c.Run(request)

	require.Equal(t, edict.Incomplete, view.State)
	require.Contains(t, view.Reason, "78,700")
	require.Empty(t, view.Summary)
	inspections := c.Model.Calls(edict.StageInspect)
	require.Len(t, inspections, 2*(edict.MaxReworks+1))
	require.Contains(t, inspections[0].Text(), "\n"+`{"id":"f1","kind":"unverified_figure",`)
	require.Contains(t, inspections[1].LatestText(), "must waive")
}

func TestWaivedFindingEndsDoneAfterOneRepairRequest(t *testing.T) {
	for _, isFast := range []bool{false, true} {
		c, request := newReportCourt(t, fake.RepeatReply(fake.ReplyText(waiveFirstFinding)))
		request.Fast = isFast

		view := c.Run(request)

		require.Equal(t, edict.Done, view.State)
		require.Equal(t, edict.LevelInspected, view.Verification.Level)
		require.Equal(t, "It is the sum of both rows.", view.Verification.Findings[0].Waiver)
		require.Len(t, c.Model.Calls(edict.StageExecute), 2)
		require.Len(t, c.Model.Calls(edict.StageInspect), 1)
	}
}

func TestIncompleteVerdictEndsTheEdictAndRetryRunsItsSteps(t *testing.T) {
	var inspectionCount atomic.Int32
	c, request := newReportCourt(t, func(fake.Call) fake.Reply {
		if inspectionCount.Add(1) == 1 {
			return fake.ReplyText(`{"summary": "The west region is missing from the data.", "verdict": "incomplete"}`)
		}
		return fake.ReplyText(waiveFirstFinding)
	})

	view := c.Run(request)
	require.Equal(t, edict.Incomplete, view.State)
	require.Contains(t, view.Reason, "The west region is missing from the data.")
	require.Zero(t, view.Record.ReworkCount)

	_, err := c.Edicts.Retry(t.Context(), view.ID, court.RetryOptions{}, false)
	require.NoError(t, err)
	c.WaitForState(view.ID, edict.Done)
	require.Contains(t, c.Model.Calls(edict.StageExecute)[2].Text(), "The west region is missing")
}

func TestInspectorRunsCommandsInAThrowawayCopy(t *testing.T) {
	requireCommands(t)
	c, request := newReportCourt(t, fake.ReplyInSequence(
		fake.CallTools(fake.NewToolCall("run", "command", "awk -F, '{sum += $2} END {print \"total\", sum}' inputs/sales.csv; rm report.md"), fake.NewToolCall("run", "command", "ls")),
		fake.ReplyText(waiveFirstFinding)))

	view := c.Run(request)

	require.Equal(t, edict.Done, view.State)
	require.Equal(t, []string{"report.md"}, view.Files)
	results := c.Model.Calls(edict.StageInspect)[1].LatestText()
	require.Contains(t, results, "total 78700")
	require.Contains(t, results, "report.md")
}

func TestCommandOutputSurvivesRework(t *testing.T) {
	requireCommands(t)
	var runCount, inspectionCount atomic.Int32
	c, request := newReportCourt(t, func(fake.Call) fake.Reply {
		if inspectionCount.Add(1) == 1 {
			return fake.RequestRework("s1", "Add a title.")
		}
		return fake.Accept("Fine.")
	})
	c.Model.Script = c.Model.Script.WithStage(edict.StageExecute, func(fake.Call) fake.Reply {
		if runCount.Add(1) > 1 {
			return fake.CallTools(fake.WriteFile("report.md", "# Sales\n\nRevenue was $78,700."), fake.Finish("Titled."))
		}
		sum := fake.NewToolCall("run", "command", "awk -F, '{sum += $2} END {print sum}' inputs/sales.csv")
		return fake.CallTools(sum, fake.WriteFile("report.md", "Revenue was $78,700."), fake.Finish("Written."))
	})

	view := c.Run(request)

	require.Equal(t, edict.Done, view.State)
	require.Empty(t, view.Verification.Findings)
	require.Contains(t, c.Model.Calls(edict.StageInspect)[1].Text(), "78700")
}

func TestBlockedStepAsksTheUser(t *testing.T) {
	const question = "The currency is unknown."
	for ruling, expectedDraftCount := range map[edict.Ruling]int{edict.RulingAnswer: 1, edict.RulingRedraft: 2} {
		c := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "hubu", "a.md")).WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			if strings.Contains(call.Text(), "Use euros") {
				return fake.CallTools(fake.Finish("Done."))
			}
			return fake.CallTools(fake.WriteFile("a.md", "Draft."), fake.NewToolCall("finish", "status", "blocked", "summary", question))
		}))

		view := c.Run(court.Request{Text: "Write a price list"})
		require.Equal(t, edict.AwaitingRuling, view.State)
		require.Equal(t, question, view.Question)

		_, err := c.Edicts.SendOrder(t.Context(), view.ID, edict.Order{Verb: edict.SubmitRuling, Ruling: ruling, Text: "Use euros"}, false)
		require.NoError(t, err)
		require.Equal(t, []string{"a.md"}, c.WaitForState(view.ID, edict.Done).Files)
		require.Len(t, c.Model.Calls(edict.StageDraft), expectedDraftCount)
		require.Contains(t, c.Model.Calls(edict.StageInspect)[0].Text(), question)
	}
}

func TestUserCheckSendsBackOnlyTheAuthorOfCode(t *testing.T) {
	requireCommands(t)
	c := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "tool.py"), fake.NewTask("s2", "libu", "guide.md")))

	view := c.Run(court.Request{Text: "Write a tool", Checks: []string{"grep -q absent tool.py"}})

	require.Equal(t, edict.Incomplete, view.State)
	require.Equal(t, edict.FindingCheckFailed, view.Verification.Findings[0].Kind)
	callCounts := map[edict.StepID]int{}
	for _, call := range c.Model.Calls(edict.StageExecute) {
		callCounts[call.Step]++
	}
	require.Equal(t, map[edict.StepID]int{"s1": edict.MaxReworks + 1, "s2": 1}, callCounts)
}

func TestCheckSeesNothingOfStepsOrOtherChecks(t *testing.T) {
	requireCommands(t)
	task := fake.NewTask("s1", "bingbu", "a.txt")
	const requireClean = "test ! -e marker -a ! -e /tmp/marker -a ! -e ~/marker; touch marker /tmp/marker ~/marker; "
	task.Checks = []string{requireClean + "test -f a.txt", requireClean + "true"}
	c := courttest.New(t, fake.ApproveAll(task).WithStage(edict.StageExecute, fake.RepeatReply(fake.CallTools(
		fake.NewToolCall("run", "command", "touch a.txt /tmp/marker ~/marker; echo text > a.txt"), fake.Finish("Done.")))))

	view := c.Run(court.Request{Text: "Write a file"})

	require.Equal(t, edict.Done, view.State)
	require.Equal(t, edict.LevelTested, view.Verification.Level)
	require.Equal(t, []string{"a.txt"}, view.Files)
	require.Equal(t, 4, c.Model.RequestCount())
}

// newTwoStepCourt returns a court in which s1 writes a program and its check, and then s2 makes laterCalls.
func newTwoStepCourt(t *testing.T, laterCalls ...llmtest.Call) *courttest.Court {
	requireCommands(t)
	first, second := fake.NewTask("s1", "bingbu", "tool.py"), fake.NewTask("s2", "gongbu", "tool.py", "s1")
	first.Checks = []string{"sh check.sh"}
	return courttest.New(t, fake.ApproveAll(first, second).WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Step == "s1" {
			return fake.CallTools(fake.WriteFile("tool.py", "right"), fake.WriteFile("check.sh", "grep right tool.py"), fake.Finish("Done."))
		}
		return fake.CallTools(append(laterCalls, fake.Finish("Done."))...)
	}))
}

func TestLaterStepCannotWeakenAnEarlierStepsCheck(t *testing.T) {
	c := newTwoStepCourt(t, fake.WriteFile("tool.py", "wrong"), fake.WriteFile("check.sh", "test -f tool.py"))

	view := c.Run(court.Request{Text: "Write a tool"})

	require.Equal(t, edict.Incomplete, view.State)
	require.Equal(t, edict.FindingTestModified, view.Verification.Findings[0].Kind)
}

func TestStepThatBreaksAnEarlierStepsCheckIsSentBack(t *testing.T) {
	c := newTwoStepCourt(t, fake.WriteFile("tool.py", "wrong"))

	require.Equal(t, edict.Incomplete, c.Run(court.Request{Text: "Write a tool"}).State)

	calls := c.Model.Calls(edict.StageExecute)
	require.Len(t, calls, 2+edict.MaxReworks)
	require.EqualValues(t, "s2", calls[2].Step)
	require.Contains(t, calls[2].Text(), "`sh check.sh` fails")
}
