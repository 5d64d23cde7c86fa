package court_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/engine"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/acp/acptest"
)

// newCodingAgentCourt returns a court whose codex and opencode are the scripted agent, and whose claude and qwen are missing.
func newCodingAgentCourt(t *testing.T, agentsYAML string) *courttest.Court {
	command, err := json.Marshal(acptest.NewScriptedAgent(t).Command)
	require.NoError(t, err)
	c := courttest.New(t, fake.RepeatReply(fake.ReplyText(`{"ok": true}`)), courttest.WithConfig(agentsYAML+`
executors:
  claude: {command: [absent-claude]}
  codex: {command: `+string(command)+`}
  opencode: {command: `+string(command)+`}
  qwen: {command: [absent-qwen]}
`))
	testutil.SkipOnError(t, engine.NewSandbox(c.Settings).CheckReady(t.Context()))
	return c
}

func TestDiagnosticsFailOnlyForCodingAgentsInUse(t *testing.T) {
	c := newCodingAgentCourt(t, "agents: {bingbu: {executor: [codex, qwen]}}")
	findings := map[string]court.Finding{}
	c.Admin.RunDiagnostics(t.Context(), i18n.English, func(finding court.Finding) {
		findings[strings.TrimPrefix(finding.Name, "executor ")] = finding
	})
	require.Equal(t, court.Finding{Name: "executor opencode", OK: true, Detail: "scripted-agent 1.0"}, findings["opencode"])
	require.True(t, findings["codex"].OK)
	require.Regexp(t, "warning: it sends the responses format.*default of bingbu is set to chat_completions", findings["codex"].Detail)
	require.True(t, findings["claude"].OK)
	require.Regexp(t, "not used.*absent-claude", findings["claude"].Detail)
	require.False(t, findings["qwen"].OK)
	require.Contains(t, findings["qwen"].Detail, "absent-qwen")
}

func TestSetupOffersCodingAgentsThatMatchProvider(t *testing.T) {
	c := newCodingAgentCourt(t, "")
	requireOffered := func(expected ...string) {
		t.Helper()
		choices, err := c.Admin.ListCodingAgents(t.Context())
		require.NoError(t, err)
		require.Equal(t, court.CodingAgentChoices{Installed: []string{"codex", "opencode"}, Offered: expected}, choices)
	}
	requireOffered("opencode")
	require.NoError(t, c.Admin.SetCodingAgent("opencode"))
	settings, err := c.Settings.Reload()
	require.NoError(t, err)
	require.Equal(t, config.ExecutorNames{"opencode"}, settings.Agents["bingbu"].Executors)
	requireOffered()

	c = newCodingAgentCourt(t, "agents: {bingbu: {tools: [read_file]}}")
	requireOffered()
	require.ErrorContains(t, c.Admin.SetCodingAgent("opencode"), "the tool run")
}
