package agents

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func TestChatPromptSize(t *testing.T) {
	home := t.TempDir()
	settings, err := config.Load(func(name string) string { return map[string]string{"SANSHENG_HOME": home}[name] })
	require.NoError(t, err)
	for _, lang := range []i18n.Lang{i18n.English, i18n.Chinese} {
		roster, err := Load(settings, lang)
		require.NoError(t, err)
		for _, agent := range roster.Agents {
			for _, stage := range []edict.Stage{edict.StageTriage, edict.StageAudience, edict.StageDebate, PromptConclusion, edict.StageBriefing} {
				require.Less(t, len(agent.RenderPrompt(stage, roster)), 3000, "%s %s %s", lang, agent.ID, stage)
			}
		}
	}
}

func TestParseTriage(t *testing.T) {
	for text, expected := range map[string]Triage{
		`{"kind": "chat", "reply": "hello"}`:                                    {Reply: "hello"},
		"```json\n{\"kind\": \"Edict\", \"reply\": \"At once\"}\n```":           {},
		`{"kind": "edict", "earlier": "2", "after": "e1", "remember": "terse"}`: {ExchangeCount: 2, BaseEdict: "e1", Note: "terse"},
	} {
		triage, err := ParseTriage(text)
		require.NoError(t, err)
		require.Equal(t, expected, triage)
	}
	for _, text := range []string{"I will do it", `{"kind": "chat"}`, `{"kind": "task"}`, `{"kind": "edict"`} {
		_, err := ParseTriage(text)
		require.Error(t, err, text)
	}
}

func TestFormatTriageReplyIsParsable(t *testing.T) {
	for issued, expected := range map[bool]Triage{false: {Reply: `Say "yes".`}, true: {}} {
		triage, err := ParseTriage(FormatTriageReply(`Say "yes".`, issued))
		require.NoError(t, err)
		require.Equal(t, expected, triage)
	}
}

func TestParseConclusion(t *testing.T) {
	conclusion, agree, err := ParseConclusion(`{"conclusion": "Adopt it.", "agree": "hubu"}`)
	require.NoError(t, err)
	require.Equal(t, "Adopt it.", conclusion)
	require.Equal(t, []string{"hubu"}, agree)
	_, _, err = ParseConclusion(`{"agree": ["hubu"]}`)
	require.ErrorContains(t, err, "conclusion")
}

func TestParseStoriesSkipsMalformedItemNumbers(t *testing.T) {
	stories, err := ParseStories(`{"stories": [{"items": [1, "2", "third"], "summary": "Chips"}]}`)
	require.NoError(t, err)
	require.Equal(t, []Story{{Items: []int{1, 2}, Summary: "Chips"}}, stories)
	_, err = ParseStories(`{"stories": []}`)
	require.ErrorContains(t, err, "stories")
}
