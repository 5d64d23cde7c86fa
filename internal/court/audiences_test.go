package court

import (
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

// newTestCourt returns a court with a fake model and a store, but no engine.
func newTestCourt(t *testing.T, script fake.Script) (*Court, *fake.Model) {
	model := &fake.Model{Script: script}
	provider := httptest.NewServer(model)
	t.Cleanup(provider.Close)
	env := map[string]string{"SANSHENG_HOME": t.TempDir(), "OPENAI_BASE_URL": provider.URL + "/v1", "SANSHENG_MODEL": fake.ModelName}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return New(Dependencies{Reader: snapshot.NewReader(db), Settings: settings, Caller: router.New(settings, db, "home")}), model
}

func TestHandleMessageRestrictsVisibleEdicts(t *testing.T) {
	c, model := newTestCourt(t, fake.RepeatReply(fake.ReplyText(`{"kind": "chat", "reply": "Yes.", "remember": "planted"}`)).
		WithStage(edict.StageAudience, fake.ReplyInSequence(fake.CallTools(fake.NewToolCall("open_edict", "id", "e2")), fake.ReplyText("No."))))
	ctx := t.Context()
	for id, text := range map[edict.ID]string{"e1": "shared", "e2": "secret"} {
		record := edict.New(id, text, time.Now())
		record.State, record.Steps = edict.Paused, edict.Steps{{ID: "s1", Ministry: "hubu", Title: text, State: edict.StepPending}}
		_, err := c.Records.store.Create(ctx, record, text)
		require.NoError(t, err)
	}
	require.NoError(t, c.Records.store.Memory.AddNote(ctx, edict.Taizi, "a secret note", "e2"))

	visibleIDs := []edict.ID{"e1"}
	for _, to := range []edict.AgentID{"", "hubu"} {
		_, err := c.Audiences.HandleMessage(ctx, Message{Text: "How is e2?", To: to, VisibleEdicts: visibleIDs})
		require.NoError(t, err)
	}
	require.Len(t, model.Calls(), 3)
	for _, call := range model.Calls() {
		require.Contains(t, call.Text(), "shared")
		require.NotContains(t, call.Text(), "secret")
	}
	notes, err := c.Records.store.Memory.ListPromptNotes(ctx, edict.Taizi)
	require.NoError(t, err)
	require.NotContains(t, notes, "planted")

	response, err := c.Audiences.HandleMessage(ctx, Message{Text: "六部汇报", VisibleEdicts: visibleIDs})
	require.NoError(t, err)
	require.Contains(t, response.Reply, "shared")
	require.NotContains(t, response.Reply, "secret")
	for _, phrase := range []string{"退朝", "/tuichao", "启动朝廷"} {
		_, err := c.Audiences.HandleMessage(ctx, Message{Text: phrase, VisibleEdicts: []edict.ID{}})
		require.True(t, i18n.CourtActionForbidden.Is(err), phrase)
	}
}

func TestHandleMessageRetriesInvalidTriageOnce(t *testing.T) {
	c, model := newTestCourt(t, fake.RepeatReply(fake.ReplyText("I have done it.")))
	_, err := c.Audiences.HandleMessage(t.Context(), Message{Text: "Write a tool"})
	require.True(t, i18n.AudienceReplyUnreadable.Is(err))
	require.Equal(t, 2, model.RequestCount())
}
