package cli

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

var approveAll = fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"))

func TestIssueDeliversResults(t *testing.T) {
	home, _ := newRunningHome(t, approveAll)
	result := home.requireStatus(exitOK, "issue Write a tool --id e1")
	require.Contains(t, result.stdout, "e1 · done")
	require.Contains(t, result.stderr, "approved in round 1", "progress goes to standard error")
	require.FileExists(t, "edicts/e1/todo.py")
	require.Regexp(t, `execute s1 +scripted +1 `, home.requireOutput("show e1"))

	home.requireOutput("export e1 --out copy")
	require.FileExists(t, "copy/todo.py")
}

func TestIssueRejectsInvalidFlags(t *testing.T) {
	home := newTestHome(t, "en")
	for flags, expectedMessage := range map[string]string{
		"--max-calls 0":       "--max-calls must be above zero",
		"--max-cost -1":       "--max-cost must be above zero",
		"--set name":          "--set takes NAME=VALUE",
		"--set a=1 --set a=2": "parameter a is given twice",
	} {
		home.requireUsageError(expectedMessage, "issue task "+flags)
	}
	require.Zero(t, home.openCount)
}

func TestResumeReadsAmendmentFromStdin(t *testing.T) {
	home, c := newRunningHome(t, approveAll)
	require.Contains(t, home.requireStatus(exitWaiting, "issue Write a tool --id e1 --until DRAFT").stdout, "starter resume e1")

	home.stdin = "Use Go.\nAdd a manual."
	result := home.requireStatus(exitOK, "resume e1 --amend -")
	require.Contains(t, c.Model.Calls(edict.StageDraft)[1].Text(), home.stdin)
	require.NotContains(t, result.stderr, "edict received", "earlier events are not repeated")
	require.FileExists(t, "edicts/e1/todo.py")
}

func TestRuleAnswersQuestion(t *testing.T) {
	const answer = "Fortran 77"
	home, _ := newRunningHome(t, approveAll.WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
		if strings.Contains(call.Text(), answer) {
			return approveAll(call)
		}
		return fake.AskQuestion("Which language?")
	}))
	require.Contains(t, home.requireStatus(exitWaiting, "issue Write a tool --id e1").stdout, "starter rule e1 answer")
	require.Contains(t, home.requireOutput("__complete rule", ""), "e1\t")
	require.Contains(t, home.requireOutput("__complete rule e1", ""), "abandon\n")
	home.requireUsageError(`"maybe" is not a ruling`, "rule e1 maybe")
	require.Contains(t, home.requireOutput("rule e1 ANSWER "+answer), "e1 · done")
}

func TestPauseCancelAndRetry(t *testing.T) {
	home, c := newRunningHome(t, courttest.WaitForDisconnect)
	require.Contains(t, home.requireOutput("issue Write a tool --id e1 --detach"), "starter watch e1")
	require.Contains(t, home.requireOutput("pause e1"), "e1 · paused")
	require.Contains(t, decodeJSON[court.View](t, home.requireOutput("cancel e1 wrong task --json")).Reason, "wrong task")

	home.requireOutput("retry e1 --detach --max-calls 7")
	require.Equal(t, 7, c.WaitForState("e1", edict.Drafting).Record.Budget.Calls)
}

func TestInterruptPausesIssueButNotWatch(t *testing.T) {
	issueCtx, interruptIssue := context.WithCancel(t.Context())
	defer interruptIssue()
	home, c := newRunningHome(t, courttest.WaitForDisconnect)
	home.onStderr = interruptIssue
	require.Equal(t, exitInterrupted, home.runCommand(issueCtx, "issue Write a tool --id e1").status)
	c.WaitForState("e1", edict.Paused)

	home.requireOutput("resume e1 --detach")
	watchCtx, interruptWatch := context.WithCancel(t.Context())
	defer interruptWatch()
	home.onStderr = interruptWatch
	result := home.runCommand(watchCtx, "watch e1")
	require.Equal(t, exitInterrupted, result.status)
	require.Contains(t, result.stderr, "Stopped watching")
	c.WaitForState("e1", edict.Drafting)
}
