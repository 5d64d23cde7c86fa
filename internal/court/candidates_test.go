package court_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
)

const rotatedModelsConfig = "agents: {bingbu: {model: first, fallbacks: [{model: second}]}}"

var checkedTask = edict.Task{ID: "s1", Ministry: "bingbu", Task: "Write a.txt", Outputs: []string{"a.txt"}, Checks: []string{"grep -q ok a.txt"}}

// newCandidateCourt returns a court whose plan is checkedTask, which ministry executes.
func newCandidateCourt(t *testing.T, ministry fake.Script, options ...courttest.Option) *courttest.Court {
	requireCommands(t)
	return courttest.New(t, fake.ApproveAll(checkedTask).WithStage(edict.StageExecute, ministry), options...)
}

func newCandidateRequest(count int) court.Request {
	return court.Request{ID: "e1", Text: "Write a file", CandidateCount: &count}
}

// writeLines writes a.txt with lineCount lines that pass the check.
func writeLines(lineCount int) llmtest.Call {
	return fake.WriteFile("a.txt", strings.Repeat("ok\n", lineCount))
}

func finishWithLines(lineCount int) fake.Reply {
	return fake.CallTools(writeLines(lineCount), fake.Finish("Done."))
}

func listCandidateCalls(c *courttest.Court, number int) []fake.Call {
	return slices.DeleteFunc(c.Model.Calls(edict.StageExecute), func(call fake.Call) bool { return call.Candidate != number })
}

// formatCandidates returns the states of the first step's candidates, with an asterisk after the winner's.
func formatCandidates(view court.View) string {
	var states []string
	for _, candidate := range view.Steps[0].Candidates {
		states = append(states, string(candidate.State))
		if candidate.IsWinner {
			states[len(states)-1] += "*"
		}
	}
	return strings.Join(states, " ")
}

func waitForCandidates(t *testing.T, c *courttest.Court, expected string) {
	require.Eventually(t, func() bool {
		view, err := c.Records.Get(t.Context(), "e1")
		return err == nil && len(view.Steps) > 0 && formatCandidates(view) == expected
	}, time.Minute, 5*time.Millisecond)
}

func sendCandidateOrder(t *testing.T, c *courttest.Court, order edict.Order) {
	_, err := c.Edicts.SendOrder(t.Context(), "e1", order, false)
	require.NoError(t, err)
}

func readStepOutput(t *testing.T, c *courttest.Court) string {
	file, err := c.Artifacts.OpenFile(t.Context(), "e1", "a.txt")
	require.NoError(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	return string(content)
}

func waitForRelease(call fake.Call, release <-chan struct{}) {
	select {
	case <-release:
	case <-call.Disconnected:
	}
}

func TestSmallestPassingCandidateWinsAndLosersLeaveNothing(t *testing.T) {
	release := make(chan struct{})
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply {
		content := []string{"ok\nok\nok\n", "ok\nok\n", "no\n"}[call.Candidate-1]
		if call.Candidate == 2 {
			waitForRelease(call, release)
		}
		return fake.CallTools(
			fake.WriteFile("a.txt", content),
			fake.NewToolCall("run", "command", fmt.Sprintf("echo 'out%[1]d' >.gitignore; touch out%[1]d", call.Candidate)),
			fake.NewToolCall("finish", "summary", "Done.", "remember", fmt.Sprint("note ", call.Candidate)))
	}, courttest.WithConfig(rotatedModelsConfig))
	c.Issue(newCandidateRequest(3))
	waitForCandidates(t, c, "finished running failed")
	close(release)

	view := c.WaitForState("e1", edict.Done)

	require.Equal(t, "ok\nok\n", readStepOutput(t, c))
	winnerJSON, err := json.Marshal(view.Steps[0].Candidates[1])
	require.NoError(t, err)
	require.JSONEq(t, `{"number": 2, "state": "finished", "model": "second", "changed_lines": 3, "won": true,
		"evidence": {"findings": 0, "caused_findings": 0, "failed_tests": 0, "detects_change": true}}`, string(winnerJSON))
	notes, err := c.Store.Memory.ListNotes(t.Context(), "bingbu")
	require.NoError(t, err)
	require.Len(t, notes, 1)
	require.Equal(t, "note 2", notes[0].Text)

	documents, err := c.Artifacts.GetDocuments(t.Context(), "e1")
	require.NoError(t, err)
	memorial := documents[delivery.Memorial]
	require.Regexp(t, `#1 \| first \| finished \| 0 \| yes \| 4 \|\n.*#2 \| second \| finished \(winner\) \| 0 \| yes \| 3 \|\n.*#3 \| first \| failed \| 1 \| no \| 2 \|`, memorial)
	events, err := c.Records.ListEvents(t.Context(), "e1", 0)
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(events, func(event edict.Event) bool { return event.ExcludedPath == "out1" && event.Candidate == 1 }))
	require.Contains(t, memorial, "out2")
	for _, document := range documents {
		require.NotRegexp(t, "out1|out3|note 1|note 3", document)
	}
	for _, event := range events {
		require.NotEqual(t, i18n.ModelSwitch.Format(i18n.English, "default/second", "default/first"), event.Text)
	}
}

func TestLosersAreStoppedInModelCallAndInCommand(t *testing.T) {
	release := make(chan struct{})
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply {
		switch {
		case call.Candidate == 1:
			waitForRelease(call, release)
			return finishWithLines(2)
		case call.Turn == 0:
			return fake.CallTools(writeLines(2))
		case call.Candidate == 2:
			return courttest.WaitForDisconnect(call)
		}
		return fake.CallTools(fake.NewToolCall("run", "command", "sleep 1000", "timeout_seconds", 1000))
	})
	c.Issue(newCandidateRequest(3))
	c.WaitForCalls(edict.StageExecute, 5)
	close(release)

	view := c.WaitForState("e1", edict.Done)

	require.Equal(t, "finished* stopped stopped", formatCandidates(view))
	require.Eventually(t, func() bool { return len(c.Records.ListActiveWork("e1"))+c.Model.InFlightCount() == 0 }, time.Minute, 5*time.Millisecond)
}

func TestPauseAndSteeringKeepEveryCandidatesProgress(t *testing.T) {
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply {
		switch isSteered := strings.Contains(call.Text(), steeringText); {
		case call.Candidate == 1:
			return finishWithLines(3)
		case isSteered:
			return fake.CallTools(fake.Finish("Done."))
		case call.Turn == 0:
			return fake.CallTools(writeLines(1))
		}
		return courttest.WaitForDisconnect(call)
	})
	c.Issue(newCandidateRequest(2))
	c.WaitForCalls(edict.StageExecute, 3)
	waitForCandidates(t, c, "finished running")
	sendCandidateOrder(t, c, edict.Order{Verb: edict.Pause})
	c.WaitForState("e1", edict.Paused)
	sendCandidateOrder(t, c, steeringOrder)
	sendCandidateOrder(t, c, edict.Order{Verb: edict.Resume})

	view := c.WaitForState("e1", edict.Done)

	require.Equal(t, 2, view.Record.Steps[0].Winner)
	require.Equal(t, "ok\n", readStepOutput(t, c))
	require.Len(t, slices.DeleteFunc(c.Model.Calls(edict.StageExecute), func(call fake.Call) bool { return call.Turn > 0 }), 2, "no candidate starts again")
}

func TestSteeringReachesCandidateThatHasFinished(t *testing.T) {
	release := make(chan struct{})
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply {
		if call.Candidate == 1 {
			return finishWithLines(1 + call.Turn)
		}
		waitForRelease(call, release)
		return finishWithLines(5)
	})
	c.Issue(newCandidateRequest(2))
	waitForCandidates(t, c, "finished running")
	sendCandidateOrder(t, c, steeringOrder)
	close(release)

	c.WaitForState("e1", edict.Done)

	require.Contains(t, listCandidateCalls(c, 1)[1].LatestText(), steeringText)
	require.Equal(t, "ok\nok\n", readStepOutput(t, c))
}

func TestAmendmentKeepsEveryCandidatesFiles(t *testing.T) {
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply {
		switch {
		case strings.Contains(call.Text(), "Be brief"):
			return fake.CallTools(fake.Finish("Done."))
		case call.Turn == 0:
			return fake.CallTools(writeLines(3 - call.Candidate))
		}
		return courttest.WaitForDisconnect(call)
	})
	c.Issue(newCandidateRequest(2))
	c.WaitForCalls(edict.StageExecute, 4)
	sendCandidateOrder(t, c, edict.Order{Verb: edict.Resume, Amendment: "Be brief"})

	view := c.WaitForState("e1", edict.Done)

	require.Equal(t, "ok\n", readStepOutput(t, c))
	require.Equal(t, 2, view.Steps[0].Candidates[0].ChangedLineCount)
}

func TestRetryRestartsEveryFailedCandidateFromItsOwnFiles(t *testing.T) {
	var isRetry atomic.Bool
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply {
		if isRetry.Load() && call.Candidate == 2 {
			return fake.CallTools(fake.NewToolCall("edit_file", "path", "a.txt", "old", "no", "new", "ok"), fake.Finish("Done."))
		}
		return fake.CallTools(fake.WriteFile("a.txt", fmt.Sprint("no ", call.Candidate)), fake.Finish("Done."))
	})
	view := c.Run(newCandidateRequest(2))
	require.Equal(t, edict.Incomplete, view.State)
	require.Equal(t, "failed* failed", formatCandidates(view))

	isRetry.Store(true)
	_, err := c.Edicts.Retry(t.Context(), "e1", court.RetryOptions{}, false)
	require.NoError(t, err)

	c.WaitForState("e1", edict.Done)
	require.Equal(t, "ok 2", readStepOutput(t, c))
}

func TestReworkContinuesWinnerAlone(t *testing.T) {
	requireCommands(t)
	var inspectionCount atomic.Int32
	c := courttest.New(t, fake.ApproveAll(checkedTask).WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if inspectionCount.Load() > 0 {
			return fake.CallTools(fake.NewToolCall("edit_file", "path", "a.txt", "old", "ok", "new", "ok again"), fake.Finish("Done."))
		}
		return finishWithLines(3 - call.Candidate)
	}).WithStage(edict.StageInspect, func(fake.Call) fake.Reply {
		if inspectionCount.Add(1) == 1 {
			return fake.RequestRework("s1", "Say it again")
		}
		return fake.Accept("Fine.")
	}), courttest.WithConfig(rotatedModelsConfig))

	view := c.Run(newCandidateRequest(2))

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, "ok again\n", readStepOutput(t, c))
	require.Len(t, listCandidateCalls(c, 1), 1)
	require.Equal(t, "second", listCandidateCalls(c, 2)[1].Model)
}

func TestSpentBudgetBlocksAndResumeContinuesCandidates(t *testing.T) {
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply { return finishWithLines(call.Candidate) })
	request := newCandidateRequest(3)
	request.Budget.Calls = 4
	view := c.Run(request)
	require.Equal(t, edict.CauseBudget, view.Cause)
	require.Len(t, c.Model.Calls(edict.StageExecute), 2)

	sendCandidateOrder(t, c, edict.Order{Verb: edict.Resume, Budget: edict.Budget{Calls: 6}})

	require.Equal(t, "finished* finished finished", formatCandidates(c.WaitForState("e1", edict.Done)))
}

func TestBlockedCandidateAsksUserIfNoneFinished(t *testing.T) {
	c := newCandidateCourt(t, func(call fake.Call) fake.Reply {
		switch {
		case call.Candidate == 1:
			return fake.CallTools(fake.WriteFile("a.txt", "no"), fake.Finish("Done."))
		case strings.Contains(call.Text(), "Use one line"):
			return finishWithLines(1)
		}
		return fake.CallTools(fake.NewToolCall("finish", "summary", "How many lines?", "status", "blocked"))
	})
	view := c.Run(newCandidateRequest(2))
	require.Equal(t, "How many lines?", view.Question)
	require.Equal(t, "failed blocked*", formatCandidates(view))

	sendCandidateOrder(t, c, edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingAnswer, Text: "Use one line"})

	c.WaitForState("e1", edict.Done)
}

func TestCandidateWhoseChangeNoCheckDetectsLosesInPlanOfSeveralSteps(t *testing.T) {
	requireCommands(t)
	task := checkedTask
	task.Checks = []string{"if test -e test_a.sh; then sh test_a.sh; fi"}
	script := fake.ApproveAll(task, fake.NewTask("s2", "bingbu", "b.txt", "s1"))
	c := courttest.New(t, script.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Candidate == 2 {
			return fake.CallTools(writeLines(5), fake.WriteFile("test_a.sh", "grep -q ok a.txt\n"), fake.Finish("Done."))
		}
		return script(call)
	}))

	view := c.Run(newCandidateRequest(2))

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, "finished finished*", formatCandidates(view))
	require.Empty(t, view.Steps[1].Candidates, "a step without checks runs once")
}

func TestCandidatesWithoutChecksAreReported(t *testing.T) {
	c := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "a.txt")))

	require.Empty(t, c.Run(newCandidateRequest(2)).Steps[0].Candidates)

	events, err := c.Records.ListEvents(t.Context(), "e1", 0)
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(events, func(event edict.Event) bool { return event.Text == i18n.CandidatesUnused.Format(i18n.English, 2) }))
}
