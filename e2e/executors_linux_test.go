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
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/tools/acp/acptest"
)

const (
	scriptedAgent  = "custom"
	providerKey    = "sk-real-provider-key-81d4"
	agentTurnCount = 20
	// qwenReplyDelay lets Qwen Code write its session file, which falls behind a model that answers at once.
	qwenReplyDelay = 700 * time.Millisecond
)

var agentAPIs = map[string]string{
	scriptedAgent: "chat_completions", "claude": "anthropic", "codex": "responses", "opencode": "chat_completions", "qwen": "chat_completions",
}

// runForEachAgent runs test with the scripted agent, and with each real one that is selected. They run one at a time, because they
// start slowly on a loaded machine.
func runForEachAgent(t *testing.T, test func(t *testing.T, agent string)) {
	t.Parallel()
	harness.RequireSandbox(t)
	for agent := range agentAPIs {
		t.Run(agent, func(t *testing.T) {
			if agent != scriptedAgent {
				acptest.RequireAgent(t, agent)
			}
			test(t, agent)
		})
	}
}

// newBugCourt returns a court whose repository has a failing test, and whose bingbu is agent with the model agentModel.
func newBugCourt(t testing.TB, agent string, agentModel fake.Script) *harness.Court {
	c := harness.New(t, fake.ApproveAll(withChecks(fake.NewTask("s1", "bingbu", "calc.py"), "python3 -m unittest")).WithStage(edict.StageExecute, agentModel))
	c.Env["OPENAI_API_KEY"] = providerKey
	c.Configure("%sproviders: {default: {api: %s}}\nagents: {bingbu: {executor: %s}}\n", acptest.FormatScriptedAgentConfig(t, scriptedAgent), agentAPIs[agent], agent)
	c.WriteFile("repo/calc.py", "def add(a, b):\n    return a - b\n")
	c.WriteFile("repo/test_calc.py", "import unittest\nfrom calc import add\n\nclass AddTest(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n")
	runGit(c, "init", "-q")
	runGit(c, "add", ".")
	runGit(c, "commit", "-qm", "Add numbers")
	return c
}

// findNextTurn returns the first turn whose command's output is not in the conversation.
func findNextTurn(call fake.Call) int {
	turn := 1
	for text := call.Text(); strings.Contains(text, fmt.Sprintf("turn-%d-finished", turn)); {
		turn++
	}
	return turn
}

// replyWithTurn returns the reply of turn in a step of turnCount commands, which search for the provider's key and fix the bug.
func replyWithTurn(agent string, turn, turnCount int) fake.Reply {
	if turn > turnCount {
		return fake.ReplyText("Fixed the sign.")
	}
	command := fmt.Sprintf("mkdir -p turns; echo ok > turns/%d", turn)
	switch turn {
	case 1:
		command += "; env | grep -i key; grep -rsaho 'sk-real-provider-[a-z0-9-]*' ~ /tmp /sandbox/script /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
	case turnCount:
		command += "; sed -i 's/a - b/a + b/' calc.py"
	}
	return fake.CallTools(acptest.NewShellCall(agent, fmt.Sprintf("%s; echo turn-$((%d))-finished", command, turn)))
}

// TestAgentSurvivesBudgetPauseAndKill interrupts one step of 20 turns in three ways.
func TestAgentSurvivesBudgetPauseAndKill(t *testing.T) {
	runForEachAgent(t, func(t *testing.T, agent string) {
		const maxCalls, pausedTurn, killedTurn = 6, 9, 14
		var heldTurn atomic.Int32
		held, disconnected := make(chan struct{}, 1), make(chan time.Time, 1)
		c := newBugCourt(t, agent, func(call fake.Call) fake.Reply {
			turn := findNextTurn(call)
			if agent == "qwen" {
				time.Sleep(qwenReplyDelay)
			}
			if heldTurn.CompareAndSwap(int32(turn), 0) {
				held <- struct{}{}
				<-call.Disconnected
				disconnected <- time.Now()
			}
			return replyWithTurn(agent, turn, agentTurnCount)
		})
		waitForHeldTurn := func(process *harness.Process) {
			c.WaitUntil("the held turn", func() bool { return len(held) > 0 || process.HasExited() })
			require.False(t, process.HasExited(), process.Stderr())
			<-held
		}

		view := c.RunForEdict(exitWaiting, "issue", "Fix add", "--repo", "repo", "--id", "e1", "--max-calls", fmt.Sprint(maxCalls))
		require.Equal(t, edict.Blocked, view.State)
		require.Contains(t, view.Reason, "--max-calls")
		require.Len(t, c.Model.Calls(), maxCalls)

		heldTurn.Store(pausedTurn)
		process := c.Start("resume", "e1", "--max-calls", "100")
		waitForHeldTurn(process)
		pauseTime := time.Now()
		c.Run(exitOK, "pause", "e1")
		t.Logf("the model's stream closed %v after the command pause was started", (<-disconnected).Sub(pauseTime))
		process.RequireExitCode(exitWaiting)

		heldTurn.Store(killedTurn)
		process = c.Start("resume", "e1")
		waitForHeldTurn(process)
		process.Kill()
		<-disconnected

		view = c.RunForEdict(exitOK, "watch", "e1")
		require.Equal(t, edict.LevelTested, view.Verification.Level)
		require.Len(t, view.Files, agentTurnCount+2, "each turn's file, calc.py and the patch")
		var turns []int
		for _, call := range c.Model.Calls(edict.StageExecute) {
			turns = append(turns, findNextTurn(call))
			require.NotContains(t, string(call.Body), providerKey)
			require.Contains(t, call.Header.Get("Authorization")+call.Header.Get("X-Api-Key"), providerKey)
		}
		t.Log("turns:", turns)
		// Each of the three interruptions may repeat the turn in progress, the one before it if its checkpoint is still being
		// written, and one that the agent has not flushed.
		for i := 1; i < len(turns); i++ {
			require.GreaterOrEqual(t, turns[i], turns[i-1]-2, turns)
		}
	})
}

func TestCancelLeavesNoAgentProcess(t *testing.T) {
	runForEachAgent(t, func(t *testing.T, agent string) {
		seconds := fmt.Sprint(1_000_000 + time.Now().Nanosecond())
		c := newBugCourt(t, agent, fake.RepeatReply(fake.CallTools(acptest.NewShellCall(agent, "(setsid sleep "+seconds+" &); sleep "+seconds))))
		process := c.Start("issue", "Fix add", "--repo", "repo", "--id", "e1")
		var namespace string
		c.WaitUntil("the command runs", func() bool {
			for _, directory := range listProcessDirectories(t) {
				if commandLine, _ := os.ReadFile(directory + "/cmdline"); string(commandLine) == "sleep\x00"+seconds+"\x00" {
					namespace, _ = os.Readlink(directory + "/ns/pid")
				}
			}
			return namespace != "" || process.HasExited()
		})
		require.NotEmpty(t, namespace, process.Stderr())
		// An open handle prevents the reuse of the namespace's number by another test.
		for _, directory := range listProcessDirectories(t) {
			if link, _ := os.Readlink(directory + "/ns/pid"); link == namespace {
				if handle, err := os.Open(directory + "/ns/pid"); err == nil {
					defer handle.Close()
				}
			}
		}

		c.Run(exitOK, "cancel", "e1")

		for _, directory := range listProcessDirectories(t) {
			link, _ := os.Readlink(directory + "/ns/pid")
			require.NotEqual(t, namespace, link, directory)
		}
		process.RequireExitCode(exitCancelled)
	})
}

func listProcessDirectories(t *testing.T) []string {
	directories, err := filepath.Glob("/proc/[0-9]*")
	require.NoError(t, err)
	return directories
}

func TestCandidatesOnTwoExecutorsSurviveKill(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	var isKilled atomic.Bool
	c := newBugCourt(t, scriptedAgent, func(call fake.Call) fake.Reply {
		if call.Turn == 2 && !isKilled.Load() {
			<-call.Disconnected
		}
		if call.Header.Get("X-Sansheng-Candidate") == "2" {
			return replyWithTurn(scriptedAgent, findNextTurn(call), 3)
		}
		return fake.ReplyInSequence(
			fake.CallTools(fake.WriteFile("notes.txt", "from the loser\n")), fake.CallTools(fake.WriteFile("calc.py", "def add(a, b):\n    return 0\n")),
			fake.CallTools(fake.Finish("Fixed.")),
		)(call)
	})
	c.Configure("%sagents: {bingbu: {executor: [builtin, %s]}}\n", acptest.FormatScriptedAgentConfig(t, scriptedAgent), scriptedAgent)
	process := c.Start("issue", "Fix add", "--repo", "repo", "--id", "e1", "--candidates", "2")
	c.WaitUntil("both candidates wait for their third reply", func() bool { return len(c.Model.Calls(edict.StageExecute)) == 6 || process.HasExited() })
	process.Kill()
	isKilled.Store(true)

	view := c.RunForEdict(exitOK, "watch", "e1")

	require.Equal(t, edict.LevelTested, view.Verification.Level)
	require.ElementsMatch(t, []string{"calc.py", "e1.patch", "turns/1", "turns/2", "turns/3"}, view.Files)
	require.Regexp(t, `custom.*winner`, c.ReadMemorial("e1"))
}
