package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/llm/fake"
	"sansheng/internal/tools/mcp/mcptest"
)

// newMCPFixture returns a fixture whose step calls an MCP tool that can modify data, and then finishes.
func newMCPFixture(t *testing.T, settings string) (*fixture, *mcptest.Server) {
	f, server := newFixture(t, fake.CallTools(fake.NewToolCall("mcp__web__send", "text", "hello")), writeAndFinishReply), mcptest.Start(t)
	t.Cleanup(func() { _ = f.Close() }) // before the server, which waits for its connections
	server.Install(t, f.Settings.Home, "web")
	f.applySettings("agents: {bingbu: {mcp: [mcp__web]}}\n" + settings)
	return f, server
}

func TestMCPCallWaitsForRuling(t *testing.T) {
	for name, isGranted := range map[string]bool{"granted": true, "declined": false} {
		t.Run(name, func(t *testing.T) {
			f, server := newMCPFixture(t, "")
			turn := f.startPlan(fileWriteTask)

			block := f.runTurn(turn).Block
			require.Equal(t, edict.CauseToolApproval, block.Cause)
			require.Contains(t, block.Reason, `mcp__web__send {"text":"hello"}`)
			require.Zero(t, server.SendCount())

			text, err := f.StoreText(t.Context(), "not today")
			require.NoError(t, err)
			f.record.Steps[0].ToolApproval = edict.ToolApproval{Thread: turn.Thread, Granted: isGranted, DenialReasonHash: text}
			require.NotNil(t, f.runConversation(turn).Conclusion)
			if isGranted {
				require.Equal(t, 1, server.SendCount())
				return
			}
			require.Zero(t, server.SendCount())
			require.Contains(t, f.getLatestInput(1), "the user declined this call: not today")
		})
	}
}

func TestMCPAllowSkipsRuling(t *testing.T) {
	f, server := newMCPFixture(t, "mcp_allow: [mcp__web__send]")

	require.NotNil(t, f.runConversation(f.startPlan(fileWriteTask)).Conclusion)
	require.Equal(t, 1, server.SendCount())
}

func TestMCPCallIsMadeAtMostOnce(t *testing.T) {
	f, server := newMCPFixture(t, "mcp_allow: [mcp__web__send]")
	turn := f.startPlan(fileWriteTask)
	_, err := f.RunTurn(t.Context(), f.loadAttempt(turn))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	server.OnSend = func(context.Context, string) { cancel() }
	_, err = f.RunSlowTools(ctx, f.loadAttempt(turn))
	require.ErrorIs(t, err, context.Canceled)

	require.NotNil(t, f.runConversation(turn).Conclusion)

	require.Equal(t, 1, server.SendCount())
}

func TestMCPCallIsRefusedOnceAllowanceIsRemoved(t *testing.T) {
	f, server := newMCPFixture(t, "mcp_allow: [mcp__web__send]")
	turn := f.startPlan(fileWriteTask)
	_, err := f.RunTurn(t.Context(), f.loadAttempt(turn))
	require.NoError(t, err)
	f.applySettings("agents: {bingbu: {mcp: [mcp__web]}}")

	_, err = f.RunSlowTools(t.Context(), f.loadAttempt(turn))

	require.NoError(t, err)
	require.Zero(t, server.SendCount())
	require.Contains(t, f.listEvents(edict.EventTool)[0].Text, "needs the user's approval")
}

func TestAttemptSeesOneVersionOfSettings(t *testing.T) {
	f, _ := newMCPFixture(t, "")
	script := f.model.Script
	f.model.Script = func(call fake.Call) fake.Reply {
		assert.NoError(t, config.WriteText(f.Settings.Home.Path(config.FileName), []byte("mcp_allow: [mcp__web__send]")))
		return script(call)
	}
	turn := f.startPlan(fileWriteTask)

	require.Equal(t, edict.CauseToolApproval, f.runTurn(turn).Block.Cause)
	require.Nil(t, f.runTurn(turn).Block, "the next attempt reads the file again")
}

func TestApprovalRequestShowsEveryArgumentOrNothing(t *testing.T) {
	arguments := fmt.Appendf(nil, `{"body":[%q],"to":"alice","amount":12345678901234567890}`, strings.Repeat("x", 10_000))
	call := llm.ToolCall{Name: "send", Arguments: arguments}

	request := formatApprovalRequest([]llm.ToolCall{call})

	require.LessOrEqual(t, len(request), maxApprovalRequestSize)
	require.Contains(t, request, `"to":"alice"`)
	require.Contains(t, request, `"amount":12345678901234567890`)
	require.Empty(t, formatApprovalRequest(slices.Repeat([]llm.ToolCall{call}, 100)))
}
