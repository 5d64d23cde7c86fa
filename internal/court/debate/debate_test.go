package debate

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

func newSession(t *testing.T, script fake.Script, officials ...edict.AgentID) (*Session, *fake.Model) {
	model := &fake.Model{Script: script}
	provider := httptest.NewServer(model)
	t.Cleanup(provider.Close)
	env := map[string]string{"SANSHENG_HOME": t.TempDir(), "OPENAI_BASE_URL": provider.URL + "/v1", "SANSHENG_MODEL": fake.ModelName}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	roster, err := agents.Load(settings, i18n.English)
	require.NoError(t, err)
	record := store.Debate{ID: "d1", Topic: "Adopt SQLite?", Lang: i18n.English, Officials: officials}
	require.NoError(t, db.Debates.Create(t.Context(), record))
	return &Session{Store: db, Caller: router.New(settings, db, "home"), Roster: roster, Debate: record}, model
}

// replyWithSpeechOrConclusion concludes that only hubu and 兵部 agree, the latter by its display name.
func replyWithSpeechOrConclusion(call fake.Call) fake.Reply {
	if call.Agent == edict.Taizi {
		return fake.ReplyText(`{"conclusion": "Adopt it.", "agree": ["hubu", "War"]}`)
	}
	return fake.ReplyText("speech of " + string(call.Agent))
}

func TestConcludeQuotesDissent(t *testing.T) {
	session, model := newSession(t, replyWithSpeechOrConclusion, "hubu", "bingbu", "xingbu")
	ctx := t.Context()
	require.True(t, i18n.DebateHasNoRemarks.Is(session.Conclude(ctx)))
	require.NoError(t, session.RunRound(ctx, nil))
	require.NoError(t, session.Interject(ctx, "Consider the cost."))
	_, err := session.BuildEdictText()
	require.True(t, i18n.DebateUnconcluded.Is(err), err)

	require.NoError(t, session.Conclude(ctx))
	require.NoError(t, session.Conclude(ctx))

	require.Len(t, model.Calls(), 4, "a second conclusion needs no call")
	text, err := session.BuildEdictText()
	require.NoError(t, err)
	require.Regexp(t, `(?s)^Adopt SQLite\?\n\nConsider the cost\..*Adopt it\..*speech of xingbu`, text)
	require.NotContains(t, text, "speech of hubu")
	require.NotContains(t, text, "speech of bingbu")

	require.NoError(t, session.Interject(ctx, "One more point."))
	require.Nil(t, session.Conclusion())
}

func TestRunRoundRecordsAbsence(t *testing.T) {
	session, _ := newSession(t, replyWithSpeechOrConclusion, "hubu", "removed")
	var kinds []any

	require.NoError(t, session.RunRound(t.Context(), func(remark store.Remark) { kinds = append(kinds, remark.Kind) }))

	require.Equal(t, []any{store.Speech, store.Absence}, kinds)
	stored, err := session.Store.Debates.Get(t.Context(), session.ID)
	require.NoError(t, err)
	require.Len(t, stored.Remarks, 2)
}

func TestRunRoundFailsIfAllAreAbsent(t *testing.T) {
	session, _ := newSession(t, nil, "removed", "unknown")
	require.True(t, i18n.NoSuchAgent.Is(session.RunRound(t.Context(), nil)))
	require.Zero(t, session.RoundCount())
}

func TestPromptHasLatestRoundsAndEveryInterjection(t *testing.T) {
	session, model := newSession(t, replyWithSpeechOrConclusion, "hubu")
	require.NoError(t, session.Store.Memory.AddNote(t.Context(), "hubu", "Count twice.", ""))
	require.NoError(t, session.Interject(t.Context(), "Consider the cost."))
	for round := 1; round < MaxRounds; round++ {
		session.Remarks = append(session.Remarks, store.Remark{Kind: store.Speech, Agent: "hubu", Round: round, Text: fmt.Sprintf("speech %d.", round)})
	}

	require.NoError(t, session.RunRound(t.Context(), nil))

	text := model.Calls()[0].Text()
	oldestRound := MaxRounds - maxPromptRounds
	require.Contains(t, text, fmt.Sprintf("speech %d.", oldestRound))
	require.NotContains(t, text, fmt.Sprintf("speech %d.", oldestRound-1))
	require.Contains(t, text, "Consider the cost.")
	require.Contains(t, text, "Count twice.")
	require.True(t, i18n.DebateTooLong.Is(session.RunRound(t.Context(), nil)))
}
