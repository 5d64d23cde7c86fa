// Package acptest supports tests that run coding agents against a scripted model.
package acptest

import (
	_ "embed"
	"encoding/json"
	"os"
	"testing"

	"sansheng/internal/config"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/support/testutil"
)

//go:embed testdata/agent.py
var scriptedAgentSource string

// NewScriptedAgent returns the settings of a small ACP agent. The agent calls chat completions until a reply has no tool call,
// executes write_file{path, content} and run{command}, keeps its session in its home, and supports resume, load and cancel.
func NewScriptedAgent(t testing.TB) config.Executor {
	t.Helper()
	testutil.RequireProgram(t, "python3")
	return config.Executor{Command: []string{"python3", "-I", "-S", "-c", scriptedAgentSource}}
}

// FormatScriptedAgentConfig returns the key "executors" of a config.yaml, with [NewScriptedAgent] under name.
func FormatScriptedAgentConfig(t testing.TB, name string) string {
	t.Helper()
	command, err := json.Marshal(NewScriptedAgent(t).Command)
	if err != nil {
		t.Fatal(err)
	}
	return "executors:\n  " + name + ":\n    command: " + string(command) + "\n"
}

var presetPrograms = map[string]string{"claude": "claude-agent-acp", "codex": "codex-acp", "opencode": "opencode", "qwen": "qwen"}

// RequireAgent skips the test unless the preset agentName is installed. Presets other than codex are slow to start, so they
// also need SANSHENG_TEST_AGENTS=all.
func RequireAgent(t testing.TB, agentName string) {
	t.Helper()
	if agentName != "codex" {
		RequireAllAgents(t)
	}
	testutil.RequireProgram(t, presetPrograms[agentName])
}

// RequireAllAgents skips an optional test unless SANSHENG_TEST_AGENTS is all.
func RequireAllAgents(t testing.TB) {
	t.Helper()
	if os.Getenv("SANSHENG_TEST_AGENTS") != "all" {
		t.Skip("set SANSHENG_TEST_AGENTS=all to run this test")
	}
}

// NewShellCall returns a call of the shell tool of the preset agentName. Any other name selects the scripted agent's tool.
func NewShellCall(agentName, command string) llmtest.Call {
	switch agentName {
	case "claude":
		return fake.NewToolCall("Bash", "command", command)
	case "codex":
		// By default, the tool returns after 10 seconds and leaves the command running.
		return fake.NewToolCall("exec_command", "cmd", command, "yield_time_ms", 30_000)
	case "opencode":
		return fake.NewToolCall("bash", "command", command, "description", "Run a command")
	case "qwen":
		return fake.NewToolCall("run_shell_command", "command", command, "is_background", false)
	}
	return fake.NewToolCall("run", "command", command)
}
