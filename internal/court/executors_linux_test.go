package court_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/acp/acptest"
	"sansheng/internal/tools/sandbox"
)

// newAgentScript returns a script whose step must write "right" to answer.txt. replies are those of the coding agent's model, whose
// turns count from the start of its session.
func newAgentScript(replies ...fake.Reply) fake.Script {
	task := fake.NewTask("s1", "bingbu", "answer.txt")
	task.Checks = []string{"grep -q right answer.txt"}
	return fake.ApproveAll(task).WithStage(edict.StageExecute, fake.ReplyInSequence(replies...))
}

// newAgentCourt returns a court in which bingbu has the scripted coding agent, and the further settings in agentSettings.
func newAgentCourt(t *testing.T, script fake.Script, agentSettings string) *courttest.Court {
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
	return courttest.New(t, script, courttest.WithEnv("PATH", os.Getenv("PATH")), courttest.WithEnv("HOME", os.Getenv("HOME")),
		courttest.WithConfig(acptest.FormatScriptedAgentConfig(t, "custom")+"agents: {bingbu: {executor: custom, "+agentSettings+"}}\n"))
}

func writeAnswer(text string) fake.Reply { return fake.CallTools(fake.WriteFile("answer.txt", text)) }

func runAgentCommand(command string) fake.Reply {
	return fake.CallTools(acptest.NewShellCall("custom", command))
}

func sendOrder(t *testing.T, c *courttest.Court, id edict.ID, order edict.Order) {
	t.Helper()
	_, err := c.Edicts.SendOrder(t.Context(), id, order, false)
	require.NoError(t, err)
}

func TestAgentGetsFindingsAndReworkInOneSession(t *testing.T) {
	t.Parallel()
	var inspectionCount atomic.Int32
	script := newAgentScript(
		writeAnswer("wrong"), fake.ReplyText("All checks pass."),
		runAgentCommand("echo right > answer.txt; echo $((6 * 7))"), fake.ReplyText("Repaired."),
		writeAnswer("right, and polite"), fake.ReplyText("Reworked."),
	).WithStage(edict.StageInspect, func(fake.Call) fake.Reply {
		if inspectionCount.Add(1) == 1 {
			return fake.RequestRework("s1", "be polite")
		}
		return fake.Accept("Good.")
	})
	c := newAgentCourt(t, script, "")

	view := c.Run(court.Request{Text: "answer the riddle"})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, edict.LevelTested, view.Verification.Level)
	calls := c.Model.Calls(edict.StageExecute)
	require.Len(t, calls, 6)
	require.Equal(t, len(c.Model.Calls()), view.Usage.Calls)
	require.Contains(t, calls[0].Text(), "answer the riddle")
	require.Contains(t, calls[2].LatestText(), "check_failed")
	require.Contains(t, calls[4].LatestText(), "be polite")
	require.Equal(t, 1, strings.Count(calls[5].Text(), "answer the riddle"))
	require.Contains(t, c.Model.Calls(edict.StageInspect)[0].Text(), "$((6 * 7))")

	events, err := c.Store.ListEvents(t.Context(), view.ID, 0)
	require.NoError(t, err)
	var toolEvents []string
	for _, event := range events {
		if event.Kind == edict.EventTool {
			toolEvents = append(toolEvents, event.Text)
		}
	}
	require.Equal(t, []string{"edit write_file answer.txt", "execute echo right > answer.txt; echo $((6 * 7))", "edit write_file answer.txt"}, toolEvents)
	conversations, err := c.Artifacts.ListConversations(t.Context(), view.ID)
	require.NoError(t, err)
	require.Contains(t, conversations[2].Turns[1].Tools[0].Result, "42")
}

func TestAgentClaimOfSuccessIsNotAccepted(t *testing.T) {
	t.Parallel()
	view := newAgentCourt(t, newAgentScript(fake.ReplyText("Done. All tests pass.")), "").Run(court.Request{Text: "answer"})
	require.Equal(t, edict.Incomplete, view.State, view.Reason)
}

func TestAgentAsksUserAndContinuesItsSession(t *testing.T) {
	t.Parallel()
	c := newAgentCourt(t, newAgentScript(fake.ReplyText("**BLOCKED:** Which riddle?"), writeAnswer("right"), fake.ReplyText("Answered.")), "")

	view := c.Run(court.Request{Text: "answer"})
	require.Equal(t, edict.AwaitingRuling, view.State, view.Reason)
	require.Contains(t, view.Reason, "Which riddle?")

	sendOrder(t, c, view.ID, edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingAnswer, Text: "the sphinx's"})
	c.WaitForState(view.ID, edict.Done)
	require.Contains(t, c.Model.Calls(edict.StageExecute)[1].LatestText(), "the sphinx's")
}

func TestSteeringReachesAgentAtItsNextRequest(t *testing.T) {
	t.Parallel()
	script, steered := newAgentScript(runAgentCommand("echo first > notes.txt"), writeAnswer("right"), fake.ReplyText("Done.")), make(chan struct{})
	c := newAgentCourt(t, script.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		select {
		case <-steered:
		case <-call.Disconnected:
		}
		return script(call)
	}), "")
	id := c.Issue(court.Request{Text: "answer"}).ID
	c.WaitForCalls(edict.StageExecute, 1)

	sendOrder(t, c, id, edict.Order{Verb: edict.Steer, Text: "use lower case"})
	close(steered)

	require.Equal(t, []string{"answer.txt", "notes.txt"}, c.WaitForState(id, edict.Done).Files)
	calls := c.Model.Calls(edict.StageExecute)
	require.Len(t, calls, 3)
	require.Contains(t, calls[1].LatestText(), "use lower case")
	require.Equal(t, 1, strings.Count(calls[2].Text(), "use lower case"))
}

func TestAgentStopsAtMaxTurns(t *testing.T) {
	t.Parallel()
	c := newAgentCourt(t, newAgentScript(writeAnswer("right")), "max_turns: 4")

	view := c.Run(court.Request{Text: "answer"})

	require.Equal(t, edict.Incomplete, view.State, view.Reason)
	require.Len(t, c.Model.Calls(edict.StageExecute), 4)
}

func TestMissingOrFailingAgentBlocksUntilReplaced(t *testing.T) {
	t.Parallel()
	c := newAgentCourt(t, newAgentScript(fake.CallTools(fake.WriteFile("answer.txt", "right"), fake.Finish("Done."))), "")
	c.WriteHomeFile(config.FileName, "executors: {qwen: {command: [absent-agent]}}\nagents: {bingbu: {executor: qwen}}")
	view := c.Run(court.Request{Text: "answer"})
	require.Equal(t, edict.Blocked, view.State)
	require.Contains(t, view.Reason, "absent-agent")

	c.WriteHomeFile(config.FileName, "executors: {custom: {command: [sh, -c, 'echo no licence >&2; exit 3']}}\nagents: {bingbu: {executor: custom}}")
	sendOrder(t, c, view.ID, edict.Order{Verb: edict.Resume})
	view, err := c.Edicts.Follow(t.Context(), view.ID, 0, nil)
	require.NoError(t, err)
	require.Contains(t, view.Reason, "no licence")
	require.Empty(t, c.Model.Calls(edict.StageExecute))

	c.WriteHomeFile(config.FileName, "agents: {bingbu: {executor: builtin}}")
	sendOrder(t, c, view.ID, edict.Order{Verb: edict.Resume})
	c.WaitForState(view.ID, edict.Done)
}

func TestAgentModelSeesMasksAndFilesKeepCredentials(t *testing.T) {
	t.Parallel()
	const secret = "Zq8vLw2xNc5RtY7u"
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, ".env"), []byte("DB_PASSWORD="+secret+"\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "answer.txt"), []byte("login "+secret+"\n"), 0o600))
	runGitCommands(t, directory, "init --quiet", "add --all")
	c := newAgentCourt(t, newAgentScript().WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		shown := strings.TrimSpace(call.LatestText())
		return fake.ReplyInSequence(
			runAgentCommand("cat answer.txt"),
			fake.CallTools(fake.WriteFile("answer.txt", shown+"\nright\n"), fake.WriteFile("copy.txt", shown), fake.WriteFile("inputs/new.txt", "x")),
			fake.ReplyText("Done."),
		)(call)
	}), "")

	view := c.Run(court.Request{Text: "answer", Repo: directory})

	require.Equal(t, edict.Done, view.State, view.Reason)
	for _, call := range c.Model.Calls() {
		require.NotContains(t, string(call.Body), secret)
	}
	require.NotContains(t, view.Files, "copy.txt")
	inspection := c.Model.Calls(edict.StageInspect)[0].Text()
	require.Contains(t, inspection, `"copy.txt" was undone`)
	require.Contains(t, inspection, `"inputs/new.txt" was undone`)
	_, err := c.Repositories.Apply(t.Context(), view.ID, court.ApplyOptions{})
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(directory, "answer.txt"))
	require.NoError(t, err)
	require.Equal(t, "login "+secret+"\nright\n", string(content))
}

func runGitCommands(t *testing.T, directory string, commands ...string) {
	for _, command := range commands {
		output, err := exec.Command(testutil.RequireProgram(t, "git"), append([]string{"-C", directory}, strings.Fields(command)...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}

func TestCrashedAgentContinuesFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	script := newAgentScript(writeAnswer("right"), runAgentCommand("echo lost > lost.txt; kill -9 $PPID"))
	c := newAgentCourt(t, script.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if strings.Contains(call.LatestText(), "was interrupted") && call.Turn == 1 {
			return fake.ReplyText("Done.")
		}
		return script(call)
	}), "")

	view := c.Run(court.Request{Text: "answer"})

	require.Equal(t, edict.Done, view.State, view.Reason)
	require.Equal(t, []string{"answer.txt"}, view.Files)
	require.Len(t, c.Model.Calls(edict.StageExecute), 3)
}

func TestDeleteRemovesReplacedCheckpoints(t *testing.T) {
	t.Parallel()
	const draft = "only the first checkpoint has this content"
	c := newAgentCourt(t, newAgentScript(writeAnswer(draft), writeAnswer("second"), writeAnswer("right"), fake.ReplyText("Done.")), "")
	view := c.Run(court.Request{Text: "answer"})
	require.Equal(t, edict.Done, view.State, view.Reason)
	_, err := c.Store.GetBlob(t.Context(), edict.HashOf([]byte(draft)))
	require.NoError(t, err)

	require.NoError(t, c.Store.Delete(t.Context(), view.ID))
	_, err = c.Store.Sweep(t.Context(), time.Now().Add(time.Hour)) // no claim is that recent
	require.NoError(t, err)

	_, err = c.Store.GetBlob(t.Context(), edict.HashOf([]byte(draft)))
	require.Error(t, err)
}
