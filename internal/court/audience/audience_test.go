package audience

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

// newConversation returns a conversation with agent in a court that has the edicts "visible" and "hidden".
func newConversation(t *testing.T, agent edict.AgentID, replies ...fake.Reply) (*Conversation, *fake.Model) {
	model := &fake.Model{}
	model.Script = func(fake.Call) fake.Reply { return replies[min(model.RequestCount(), len(replies))-1] }
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	env := map[string]string{"SANSHENG_HOME": t.TempDir(), "OPENAI_BASE_URL": server.URL, "SANSHENG_MODEL": fake.ModelName}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), settings.Home.DataPath("store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	for _, id := range []edict.ID{"visible", "hidden"} {
		text := "Text of " + string(id)
		_, err := db.Create(t.Context(), edict.New(id, text, time.Now()), text)
		require.NoError(t, err)
	}
	roster, err := agents.Load(settings, i18n.English)
	require.NoError(t, err)
	return &Conversation{
		Caller: router.New(settings, db, "home"), Reader: snapshot.NewReader(db), Roster: roster, Agent: roster.Get(agent),
		CanAccess: func(id edict.ID) bool { return id == "visible" },
	}, model
}

func askQuestion(t *testing.T, conversation *Conversation) (string, error) {
	return conversation.Answer(t.Context(), "How is it going?", conversation.Reader.Open(t.Context(), edict.Record{}))
}

func TestAnswerOnlyReadsAccessibleEdicts(t *testing.T) {
	conversation, model := newConversation(t, "bingbu",
		fake.CallTools(fake.NewToolCall("open_edict", "id", "visible"), fake.NewToolCall("open_edict", "id", "hidden"), fake.WriteFile("a.txt", "a")),
		fake.ReplyText("It is in triage."))

	answer, err := askQuestion(t, conversation)

	require.NoError(t, err)
	require.Equal(t, "It is in triage.", answer)
	toolResults := model.Calls()[1].LatestText()
	require.Contains(t, toolResults, "Text of visible")
	require.NotContains(t, toolResults, "Text of hidden")
	require.Contains(t, toolResults, `you have no tool "write_file"`)
}

func TestAnswerFailsAfterMaxTurns(t *testing.T) {
	conversation, model := newConversation(t, "bingbu", fake.CallTools(fake.NewToolCall("list_files")))

	_, err := askQuestion(t, conversation)

	require.True(t, i18n.AudienceUnanswered.Is(err), err)
	require.Equal(t, MaxTurns, model.RequestCount())
	require.Contains(t, model.Calls()[MaxTurns-1].LatestText(), "You can use no more tools.")
}

func TestRequestHasOnlyLatestExchanges(t *testing.T) {
	conversation, model := newConversation(t, "bingbu", fake.ReplyText("Well."))
	for i := range MaxHistoryExchanges + 1 {
		conversation.History = append(conversation.History, store.Exchange{Message: fmt.Sprintf("question %d.", i), Reply: "reply"})
	}

	_, err := askQuestion(t, conversation)

	require.NoError(t, err)
	require.NotContains(t, model.Calls()[0].Text(), "question 0.")
	require.Contains(t, model.Calls()[0].Text(), "question 1.")
}

func TestBuildEdictTextAppendsRequestedExchanges(t *testing.T) {
	conversation := Conversation{Agent: &agents.Agent{}, History: []store.Exchange{{Message: "earlier question"}, {Message: "later question"}}}
	for exchangeCount, expected := range map[int]int{-1: 0, 0: 0, 1: 1, 100: 2} {
		text := conversation.BuildEdictText("Do that", exchangeCount)

		require.True(t, strings.HasPrefix(text, "Do that"))
		require.Equal(t, expected, strings.Count(text, "question"), text)
		require.Equal(t, expected > 0, strings.Contains(text, "later question"), text)
	}
}
