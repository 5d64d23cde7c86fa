package acp

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/tools/acp/acptest"
)

func newScriptedFixture(t *testing.T, env map[string]string, script fake.Script) *fixture {
	executor := acptest.NewScriptedAgent(t)
	executor.Env = env
	return newFixture(t, findAgent(t, "scripted", executor), script)
}

// newShellFixture returns a fixture whose agent opens a session, reads the prompt and then runs script.
func newShellFixture(t *testing.T, script string) *fixture {
	const handshake = `respond() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$1" "$2"; }
		read -r _; respond 1 '{"protocolVersion":1}'; read -r _; respond 2 '{"sessionId":"s"}'; read -r _
		`
	return newFixture(t, findAgent(t, "shell", config.Executor{Command: []string{"sh", "-c", handshake + script}}), nil)
}

func TestPromptReportsTextAndToolCalls(t *testing.T) {
	f := newScriptedFixture(t, nil, fake.ReplyInSequence(
		fake.Reply{Text: "Working.", Calls: []llmtest.Call{fake.WriteFile("a.txt", "content"), acptest.NewShellCall("scripted", "cat a.txt; exit 1")}},
		fake.Reply{Text: "All done."},
	))
	result := f.mustPrompt()
	require.NotEmpty(t, f.SessionID)
	require.Equal(t, Result{SessionID: f.SessionID, StopReason: StopEndTurn, FinalText: "All done.", IsPromptSent: true}, result)
	require.Equal(t, "Working.All done.", f.text)
	require.Equal(t, []ToolCall{
		{ID: "call_1_0", Kind: "edit", Title: "write_file a.txt", Input: json.RawMessage(`{"content": "content", "path": "a.txt"}`), Output: "written"},
		{
			ID: "call_1_1", Kind: "execute", Title: "run", Input: json.RawMessage(`{"command": "cat a.txt; exit 1"}`),
			Command: "cat a.txt; exit 1", Output: "content", HasFailed: true,
		},
	}, f.toolCalls)
	require.Equal(t, map[string]string{"a.txt": "content"}, readFiles(t, f.Command.Dir))
}

func TestPromptContinuesSessionOrFallsBack(t *testing.T) {
	for capabilities, isContinued := range map[string]bool{"resume image": true, "load": true, "none": false} {
		t.Run(capabilities, func(t *testing.T) {
			f := newScriptedFixture(t, map[string]string{"AGENT_CAPABILITIES": capabilities}, fake.RepeatReply(fake.ReplyText("reply")))
			firstID := f.mustPrompt().SessionID
			f.Prompt, f.FallbackPrompt, f.Images = "second prompt", "fallback prompt", []Image{{MediaType: "image/png", Data: []byte("png")}}
			require.Equal(t, isContinued, f.mustPrompt().SessionID == firstID)
			require.Equal(t, "reply", f.text, "the history is not reported")
			call := f.getLastCall()
			require.Equal(t, map[bool]string{true: "first prompt\nreply\nsecond prompt\n", false: "fallback prompt\n"}[isContinued], call.Text())
			require.Equal(t, capabilities == "resume image", len(call.Messages[len(call.Messages)-1].Images) == 1)
		})
	}
}

func TestPromptFailsForUnknownSessionWithoutFallback(t *testing.T) {
	f := newScriptedFixture(t, nil, nil)
	f.SessionID = "unknown"
	result, err := f.prompt(t.Context())
	require.True(t, i18n.CodingAgentFailed.Is(err))
	require.ErrorContains(t, err, `session/load: {"code":-32603`)
	require.False(t, result.IsPromptSent)
}

func TestPromptKeepsSettingsLiteralAndUsesHostInterpreter(t *testing.T) {
	const text = "it's \"$HOME\" `id`\n$(id) {{.Model}}"
	toolchain := t.TempDir()
	scripted := acptest.NewScriptedAgent(t).Command
	writeFiles(t, toolchain, map[string]string{"agent": "#!/usr/bin/env -S python3 -I\n" + scripted[len(scripted)-1]})
	executor := config.Executor{Command: []string{"./tools/agent"}, Env: map[string]string{"CUSTOM": text, "OPENAI_BASE_URL": "overridden"}}
	f := newFixture(t, findAgent(t, "custom", executor), fake.ReplyInSequence(
		fake.CallTools(acptest.NewShellCall("custom", `repository-tool; printf %s "$CUSTOM"; [ "$ANTHROPIC_BASE_URL/v1" = "$OPENAI_BASE_URL" ]`)), fake.ReplyText("done"),
	))
	require.NoError(t, os.Rename(toolchain, filepath.Join(f.Command.Dir, "tools")))
	const failingProgram = "#!/bin/sh\nexit 1\n"
	writeFiles(t, f.Command.Dir, map[string]string{"bin/python3": failingProgram, "bin/repository-tool": "#!/bin/sh\necho repository\n"})
	writeFiles(t, f.Command.GetHomeDirectory(), map[string]string{".local/bin/python3": failingProgram})
	f.Model, f.Command.Script = text, `echo prelude; export PATH="$PWD/bin:$PATH"; `
	f.mustPrompt()
	require.Equal(t, text, f.getLastCall().Model)
	require.Equal(t, "Bearer dummy-token", f.getLastCall().Header.Get("Authorization"))
	require.Equal(t, "repository\n"+text, f.toolCalls[0].Output)
	require.False(t, f.toolCalls[0].HasFailed)
}

func TestInterruptCancelsRunningCommand(t *testing.T) {
	f := newScriptedFixture(t, nil, fake.RepeatReply(fake.CallTools(acptest.NewShellCall("scripted", "touch started; sleep 1000"))))
	f.Interrupt = watchFile(t, filepath.Join(f.Command.Dir, "started"))
	require.Equal(t, StopCancelled, f.mustPrompt().StopReason)
	require.Len(t, f.toolCalls, 1)
	require.True(t, f.toolCalls[0].HasFailed)

	sessionID := f.SessionID
	require.Equal(t, Result{SessionID: sessionID, StopReason: StopCancelled}, f.mustPrompt(), "Interrupt is closed before the launch")
	require.Len(t, f.model.Calls(), 1)
}

func TestInterruptKillsAgentThatIgnoresCancel(t *testing.T) {
	t.Parallel()
	f := newShellFixture(t, "touch started; sleep 1000")
	f.Interrupt = watchFile(t, filepath.Join(f.Command.Dir, "started"))
	require.Equal(t, Result{SessionID: "s", StopReason: StopCancelled, IsPromptSent: true}, f.mustPrompt())
}

func TestPromptReturnsErrorOfContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := newScriptedFixture(t, nil, func(call fake.Call) fake.Reply {
		cancel()
		<-call.Disconnected
		return fake.ReplyText("unused")
	})
	result, err := f.prompt(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.NotEmpty(t, result.SessionID)
}

func TestPromptWaitsForFlushAndRejectsUnknownMethods(t *testing.T) {
	f := newShellFixture(t, `echo 'not JSON'
		for id in $(seq 20); do echo '{"jsonrpc":"2.0","id":"'$id'","method":"fs/read_text_file"}'; read -r response; done
		respond 3 '{"stopReason":"refusal"}'; cat >/dev/null; sleep 0.1; printf %s "$response" >flushed`)
	require.Equal(t, "refusal", f.mustPrompt().StopReason)
	require.Contains(t, readFiles(t, f.Command.Dir)["flushed"], `"id":"20","error":{"code":-32601`)
}

func TestPromptReportsEveryUpdateOfBurst(t *testing.T) {
	const update = `{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"x"}}}}`
	f := newShellFixture(t, "yes '"+update+`' | head -n 5000; respond 3 '{"stopReason":"end_turn"}'; cat >/dev/null`)
	require.Len(t, f.mustPrompt().FinalText, 5000)
}

func TestPromptErrorNamesCause(t *testing.T) {
	for name, test := range map[string]struct{ script, expected string }{
		"exit":           {`seq 100000 >&2; exit 7`, `(?s)exit status 7\nstderr: .*100000$`},
		"JSON-RPC error": {`echo detail >&2; echo '{"id":3,"error":{"code":-32603,"message":"no quota"}}'; cat >/dev/null`, `session/prompt: .*no quota.*\nstderr: detail`},
		"endless line":   {`cat /dev/zero`, "a message of more than 10 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newShellFixture(t, test.script).prompt(t.Context())
			require.True(t, i18n.CodingAgentFailed.Is(err), err)
			require.Regexp(t, test.expected, err.Error())
			require.Less(t, len(err.Error()), 3*maxErrorBytes)
		})
	}
}

func TestTimeoutEndsAgentThatNeverReadsResponses(t *testing.T) {
	f := newShellFixture(t, `yes '{"id":1,"method":"unknown"}'`)
	f.Command.Timeout = time.Second
	_, err := f.prompt(t.Context())
	require.ErrorContains(t, err, "ran for longer than 1s")
}

func TestProbe(t *testing.T) {
	box := getSandbox(t)
	description, err := findAgent(t, "scripted", acptest.NewScriptedAgent(t)).Probe(t.Context(), box, time.Minute)
	require.NoError(t, err)
	require.Equal(t, "scripted-agent 1.0", description)

	_, err = findAgent(t, "silent", config.Executor{Command: []string{"sleep", "1000"}}).Probe(t.Context(), box, 200*time.Millisecond)
	require.ErrorContains(t, err, "ran for longer than 200ms")
}
