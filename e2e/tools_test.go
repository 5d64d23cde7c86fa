package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/tools/mcp/mcptest"
)

// newToolResultScript makes the tool calls in firstReply, and then writes their results to todo.py.
func newToolResultScript(firstReply fake.Reply) fake.Script {
	return oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		return fake.ReplyInSequence(firstReply, fake.CallTools(fake.WriteFile("todo.py", call.LatestText()), fake.Finish("done")))(call)
	})
}

func TestCommandCannotReadSecretsOrFollowSymlinks(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	var c *harness.Court
	c = harness.New(t, func(call fake.Call) fake.Reply {
		return newToolResultScript(fake.CallTools(
			fake.NewToolCall("run", "command",
				fmt.Sprintf("env; cat %s/data/token %s/diary; echo x > %[2]s/escaped; ln -s %[2]s/diary link; echo x > inputs/new; true", c.Home, c.Dir)),
			fake.NewToolCall("read_file", "path", "link"),
		))(call)
	})
	c.Env["OPENAI_API_KEY"] = "sk-canary"
	c.WriteFile("diary", "private thoughts")
	c.WriteFile("data.txt", "figures")
	view := c.RunForEdict(exitOK, "issue", "Look around", "--id", "e1", "--file", "data.txt")
	for _, secret := range []string{"sk-canary", "private thoughts", c.ReadFile(c.Home + "/data/token")} {
		require.NotContains(t, c.ReadFile("edicts/e1/todo.py"), secret)
	}
	require.Contains(t, c.ReadFile("edicts/e1/todo.py"), "read-only")
	require.Equal(t, []string{"todo.py"}, view.Files)
	require.NoFileExists(t, filepath.Join(c.Dir, "escaped"))
	remaining, err := filepath.Glob(filepath.Join(c.Home, "data/work/e1*"))
	require.NoError(t, err)
	require.Empty(t, remaining)
}

// startBlockingCommand issues an edict whose command runs until a file named release exists in its working directory.
// waitForStart waits for the command to start, and returns that directory.
func startBlockingCommand(t *testing.T) (c *harness.Court, issue *harness.Process, waitForStart func() string) {
	harness.RequireSandbox(t)
	c = harness.New(t, newToolResultScript(newCommandReply("touch started; until test -e release; do sleep 0.02; done; echo finished")))
	issue = c.Start("issue", "Wait", "--id", "e1")
	return c, issue, func() string {
		var found []string
		c.WaitUntil("the command runs", func() bool {
			found, _ = filepath.Glob(filepath.Join(c.Home, "data/work/*/*/started"))
			return len(found) == 1
		})
		return filepath.Dir(found[0])
	}
}

func TestPauseWaitsForCommand(t *testing.T) {
	t.Parallel()
	c, issue, waitForStart := startBlockingCommand(t)
	dir := waitForStart()
	require.Equal(t, edict.Paused, c.RunForEdict(exitOK, "pause", "e1").State)
	c.WaitUntil("the starter waits", func() bool { return strings.Contains(issue.Stderr(), "Waiting for running commands") })
	c.WriteFile(filepath.Join(dir, "release"), "")
	issue.RequireExitCode(exitWaiting)
	require.Equal(t, 3, c.Model.RequestCount())

	c.Run(exitOK, "resume", "e1")
	require.Contains(t, c.ReadFile("edicts/e1/todo.py"), "finished")
	require.Equal(t, 1, strings.Count(c.Run(exitOK, "log", "e1").Stdout(), "run touch"))
}

func TestSecondInterruptKillsCommand(t *testing.T) {
	t.Parallel()
	c, issue, waitForStart := startBlockingCommand(t)
	dir := waitForStart()
	issue.Signal(os.Interrupt)
	c.WaitUntil("the starter waits", func() bool { return strings.Contains(issue.Stderr(), "Waiting for running commands") })
	issue.Signal(os.Interrupt).RequireExitCode(exitInterrupted)
	require.NoError(t, os.Remove(filepath.Join(dir, "started")))

	resume := c.Start("resume", "e1")
	waitForStart()
	c.Run(exitOK, "cancel", "e1") // returns only after the command has exited
	resume.RequireExitCode(exitCancelled)
}

func TestSkillLoadingAndScriptExecution(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	c := harness.New(t, newToolResultScript(fake.CallTools(
		fake.NewToolCall("read_skill", "name", "brew"),
		fake.NewToolCall("run", "command", "sh .skills/brew/scripts/steep.sh"),
	)))
	c.WriteFile("brew/SKILL.md", "---\nname: brew\ndescription: Brews tea\nallowed-tools: Bash\n---\nWarm the pot first.\n")
	c.WriteFile("brew/scripts/steep.sh", "echo steeped for $((1 + 2)) minutes\n")
	c.Run(exitUsage, "skills", "add", "brew", "--agent", "nobody")
	c.Run(exitOK, "skills", "add", "brew", "--agent", "bingbu")
	require.Contains(t, c.Run(exitOK, "skills", "list").Stdout(), "Brews tea")

	require.Equal(t, []string{"todo.py"}, c.RunForEdict(exitOK, "issue", "Make tea", "--id", "e1").Files)
	firstPrompt := c.Model.Calls(edict.StageExecute)[0].Text()
	require.Contains(t, firstPrompt, "brew: Brews tea")
	require.NotContains(t, firstPrompt, "Warm the pot")
	require.Regexp(t, `(?s)Warm the pot first.*steeped for 3 minutes`, c.ReadFile("edicts/e1/todo.py"))

	c.WriteFile("brew/scripts/steep.sh", "echo stewed\n")
	require.Contains(t, c.Run(exitOK, "skills", "update-remote", "--name", "brew", "--agent", "bingbu").Stdout(), "+echo stewed")
	c.Run(exitOK, "skills", "remove-remote", "--name", "brew", "--agent", "bingbu")
}

func newMCPCourt(t *testing.T) (*harness.Court, *mcptest.Server) {
	c := harness.New(t, newToolResultScript(fake.CallTools(
		fake.NewToolCall("mcp__web__search", "query", "tea"),
		fake.NewToolCall("mcp__web__send", "text", "hello"),
	)))
	c.Configure("agents:\n  bingbu: {mcp: [mcp__web]}\n")
	server := mcptest.Start(t)
	server.Install(t, config.Home(c.Home), "web")
	return c, server
}

func TestMutatingMCPCallRequiresApproval(t *testing.T) {
	t.Parallel()
	c, server := newMCPCourt(t)
	require.Contains(t, c.RunForEdict(exitWaiting, "issue", "Say hello", "--id", "declined").Reason, `mcp__web__send {"text":"hello"}`)
	c.Run(exitOK, "rule", "declined", "answer", "not today")
	require.Contains(t, c.ReadFile("edicts/declined/todo.py"), "declined this call: not today")
	require.Zero(t, server.SendCount())

	c.Run(exitWaiting, "issue", "Say hello", "--id", "approved")
	c.Run(exitOK, "rule", "approved", "approve")
	require.Equal(t, 1, server.SendCount())
}

func TestMutatingMCPCallIsNotRepeatedAfterCrash(t *testing.T) {
	t.Parallel()
	c, server := newMCPCourt(t)
	c.Configure("agents:\n  bingbu: {mcp: [mcp__web]}\nmcp_allow: [mcp__web__send]\n")
	issues := make(chan *harness.Process, 1)
	server.OnSend = func(context.Context, string) { (<-issues).Kill() }
	issue := c.Start("issue", "Say hello", "--id", "e1")
	issues <- issue
	issue.Wait()
	c.Run(exitOK, "watch", "e1")
	require.Equal(t, 1, server.SendCount())
	require.Contains(t, c.ReadFile("edicts/e1/todo.py"), "may or may not have been carried out")
}

func TestLoopDetectionAndTurnLimit(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.ApproveAll(fake.NewTask("looping", "hubu", "a.md"), fake.NewTask("endless", "libu", "b.md")).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			switch {
			case len(call.Tools) == 0:
				return fake.ReplyText("I got nowhere.")
			case call.Step == "looping":
				return fake.CallTools(fake.NewToolCall("unknown_tool"))
			}
			return fake.CallTools(fake.WriteFile("b.md", fmt.Sprint(call.Turn)))
		}))
	c.Configure("agents:\n  libu: {max_turns: 5}\n")
	view := c.RunForEdict(exitFailed, "issue", "Write two files")
	require.Contains(t, view.Steps[0].Reason, "repeating the same tool calls")
	require.Contains(t, view.Steps[1].Reason, "all of its 5 turns")
	require.Equal(t, []int{4, 5}, []int{countStepCalls(c, "looping"), countStepCalls(c, "endless")})
	require.Equal(t, []string{"b.md"}, view.Files)
}
