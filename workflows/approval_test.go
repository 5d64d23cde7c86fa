package workflows_test

import (
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/tools/mcp/mcptest"
)

const mcpGrantConfig = "agents: {bingbu: {mcp: [mcp__web]}}\n"

// issueWithMCPCalls issues an edict whose only step makes calls in its first turn, and then finishes.
func issueWithMCPCalls(t *testing.T, server *mcptest.Server, settings string, calls ...llmtest.Call) *workflowRun {
	env := newTestEnv(t)
	server.Install(t, env.home, "web")
	require.NoError(t, config.WriteText(env.home.Path("config.yaml"), []byte(settings)))
	script := fake.ApproveAll(fake.NewTask("s1", "bingbu", "a.txt")).
		WithStage(edict.StageExecute, fake.ReplyInSequence(fake.CallTools(calls...), fake.CallTools(fake.WriteFile("a.txt", "a"), fake.Finish("done"))))
	return env.issue(t, edict.Budget{}, func(_ *workflowRun, call fake.Call) fake.Reply { return script(call) })
}

func newSendCall(text string) llmtest.Call { return fake.NewToolCall("mcp__web__send", "text", text) }

func TestOnlyReadOnlyToolsRunWithoutApproval(t *testing.T) {
	for name, test := range map[string]struct {
		annotations       *sdk.ToolAnnotations
		settings, ruling  string
		expectedCallCount int
	}{
		"no annotations":              {nil, "", "answer", 0},
		"idempotent, declined":        {&sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(true)}, "", "answer", 0},
		"idempotent, approved":        {&sdk.ToolAnnotations{IdempotentHint: true}, "", "approve", 1},
		"idempotent, not destructive": {&sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)}, "", "answer", 0},
		"idempotent, in mcp_allow":    {&sdk.ToolAnnotations{IdempotentHint: true}, "mcp_allow: [mcp__web__send]", "", 1},
		"read-only":                   {&sdk.ToolAnnotations{ReadOnlyHint: true}, "", "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := mcptest.StartWithAnnotations(t, test.annotations)
			edictRun := issueWithMCPCalls(t, server, mcpGrantConfig+test.settings, newSendCall("hello"))
			var callCountAtRuling int
			edictRun.RegisterDelayedCallback(func() {
				callCountAtRuling = server.SendCount()
				edictRun.SignalWorkflow("rule", map[string]string{"ruling": test.ruling, "text": "not today"})
			}, time.Hour)

			entry, _ := edictRun.execute(t, edict.Input{})

			require.Equal(t, edict.Done, entry.State, entry.Reason)
			require.Equal(t, test.ruling != "", entry.RulingRequestCount > 0)
			require.Zero(t, callCountAtRuling)
			require.Equal(t, test.expectedCallCount, server.SendCount())
		})
	}
}

func TestApprovalRequestShowsEveryCall(t *testing.T) {
	server := mcptest.Start(t)
	edictRun := issueWithMCPCalls(t, server, mcpGrantConfig, newSendCall(strings.Repeat("x", 5000)), newSendCall("second call"))
	var request string
	edictRun.RegisterDelayedCallback(func() {
		record, _ := edictRun.env.db.GetRecord(t.Context(), edictRun.id) // on an error, request stays empty
		request = record.Reason
		edictRun.SignalWorkflow("cancel", nil)
	}, time.Hour)

	edictRun.execute(t, edict.Input{})

	require.Contains(t, request, `mcp__web__send {"text":"second call"}`)
}

func TestOversizedApprovalRequestRunsNoCall(t *testing.T) {
	server := mcptest.StartWithAnnotations(t, &sdk.ToolAnnotations{IdempotentHint: true})
	var calls []llmtest.Call
	for i := range 40 {
		calls = append(calls, newSendCall(strings.Repeat("x", 200+i)))
	}

	entry, events := issueWithMCPCalls(t, server, mcpGrantConfig, calls...).execute(t, edict.Input{})

	require.Equal(t, edict.Done, entry.State, entry.Reason)
	require.Zero(t, server.SendCount())
	var log strings.Builder
	for _, event := range events {
		log.WriteString(event.Text)
	}
	require.Contains(t, log.String(), "needs the user's approval")
}
