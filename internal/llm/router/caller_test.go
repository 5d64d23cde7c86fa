package router

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/store"
)

const testAgent edict.AgentID = "hubu"

func startServer(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

// newModel returns a model that replies "Yes." in the named scenario.
func newModel(scenarioName string) *fake.Model {
	index := slices.IndexFunc(llmtest.Scenarios, func(scenario llmtest.Scenario) bool { return scenario.Name == scenarioName })
	return &fake.Model{Scenario: &llmtest.Scenarios[index], Script: fake.RepeatReply(fake.ReplyText("Yes."))}
}

// newCaller returns a caller whose default provider is handler, and whose config.yaml is file.
func newCaller(t *testing.T, handler http.Handler, file string) *Caller {
	home := config.Home(t.TempDir())
	require.NoError(t, config.WriteText(home.Path(config.FileName), []byte(file)))
	env := map[string]string{"SANSHENG_HOME": string(home), "OPENAI_BASE_URL": startServer(t, handler)}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), home.DataPath("store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return New(settings, db, "home")
}

func newChat() ChatRequest {
	return ChatRequest{UsageScope: edict.NewUsageScopeID(edict.StageDebate), Agent: testAgent, Stage: edict.StageDebate, Messages: newPrompt("Ready?")}
}

func newCallRequest(caller *Caller) CallRequest {
	id := edict.NewUsageScopeID(edict.StageDebate)
	return CallRequest{
		Record: &edict.Record{ID: id, Route: caller.settings.Route()}, Turn: edict.Turn{Edict: id, Agent: testAgent}, JobID: "job",
		Compose: func(int) ([]llm.Message, error) { return newPrompt("Ready?"), nil },
	}
}

func TestCallModelUsesOnlyModelAndReportsCost(t *testing.T) {
	model := newModel("00 plain")
	caller := newCaller(t, model, "prices: {scripted: {input: 0, output: 1000000}}")
	result, err := caller.CallModel(t.Context(), newCallRequest(caller))
	require.NoError(t, err)
	require.Equal(t, "Yes.", result.Message.Content)
	require.Equal(t, fake.ModelName, result.Call.Model)
	require.InDelta(t, result.Call.Usage.OutputTokens, *result.Call.Usage.Cost, 1e-6)
	require.Equal(t, testAgent, model.Calls()[0].Agent)
}

func TestCallModelReturnsRetryDelay(t *testing.T) {
	caller := newCaller(t, newModel("29 throttled"), "")
	request := newCallRequest(caller)
	_, err := caller.CallModel(t.Context(), request)
	var retryErr *RetryableError
	require.ErrorAs(t, err, &retryErr)
	require.GreaterOrEqual(t, retryErr.After, 50*time.Millisecond)

	_, err = caller.CallModel(t.Context(), request)
	require.NoError(t, err)
}

func TestCallModelPermanentErrors(t *testing.T) {
	for name, test := range map[string]struct {
		scenario, file string
		cause          edict.Cause
		code           i18n.Code
		isTemporary    bool
	}{
		"bad key":        {"24 wrong key", "", edict.CauseProvider, i18n.ProviderBadKey, false},
		"unknown model":  {"24 wrong model", "model: other", edict.CauseProvider, i18n.ProviderModelList, false},
		"wrong path":     {"24 wrong path", "", edict.CauseProvider, i18n.ProviderBadURL, false},
		"filtered":       {"35 input filtered", "", "", i18n.ProviderFiltered, false},
		"cannot compact": {"33 prompt overflows", "", edict.CauseProvider, i18n.ProviderContextOverflow, false},
		"outage":         {"26 interrupted always", "providers: {default: {tries: 1}}", edict.CauseProvider, i18n.ProviderDown, true},
		"no price":       {"00 plain", "budget: {day: {cost: 1}}", edict.CauseSettings, i18n.PriceNeeded, true},
	} {
		t.Run(name, func(t *testing.T) {
			caller := newCaller(t, newModel(test.scenario), test.file)
			_, err := caller.CallModel(t.Context(), newCallRequest(caller))
			var permanentErr *PermanentError
			require.ErrorAs(t, err, &permanentErr)
			require.Equal(t, test.cause, permanentErr.Cause)
			require.True(t, test.code.Is(permanentErr.Reason), err)
			require.Equal(t, test.isTemporary, permanentErr.Temporary != nil)
		})
	}
}

func TestCallModelRejectsChangedBaseURL(t *testing.T) {
	model := newModel("00 plain")
	caller := newCaller(t, model, "")
	request := newCallRequest(caller)
	request.Record.Route.BaseURL += "/other"
	_, err := caller.CallModel(t.Context(), request)
	var permanentErr *PermanentError
	require.ErrorAs(t, err, &permanentErr)
	require.Equal(t, edict.CauseBaseURL, permanentErr.Cause)
	require.Zero(t, model.RequestCount())
}

func TestCompleteChatPrefersFallbackDuringCooldown(t *testing.T) {
	primary, fallback := newModel("24 wrong key"), newModel("00 plain")
	caller := newCaller(t, primary, "providers: {backup: {base_url: '"+startServer(t, fallback)+"'}}\nagents: {hubu: {fallbacks: [{provider: backup}]}}")
	for range 2 {
		_, err := caller.CompleteChat(t.Context(), newChat())
		require.NoError(t, err)
	}
	require.Equal(t, 1, primary.RequestCount())
	require.Equal(t, 2, fallback.RequestCount())
}

func TestCompleteChatStopsAtCallBudget(t *testing.T) {
	model := newModel("00 plain")
	caller, chat := newCaller(t, model, "budget: {edict: {calls: 1}}"), newChat()
	_, err := caller.CompleteChat(t.Context(), chat)
	require.NoError(t, err)
	_, err = caller.CompleteChat(t.Context(), chat)
	require.ErrorContains(t, err, "budget.edict.calls")
	require.Equal(t, 1, model.RequestCount())
}

func TestDialectIsSharedThroughStore(t *testing.T) {
	model := newModel("07 new cap name")
	first := newCaller(t, model, "")
	for _, caller := range []*Caller{first, New(first.settings, first.store, "other home")} {
		_, err := caller.CompleteChat(t.Context(), newChat())
		require.NoError(t, err)
	}
	require.Equal(t, 3, model.RequestCount(), "only the first request is rejected")
}

func TestCompleteAndParseRetriesOnceWithError(t *testing.T) {
	parse := func(reply string) (map[string]bool, error) { return llm.Extract[map[string]bool](reply, nil) }
	model := &fake.Model{Script: fake.ReplyInSequence(fake.ReplyText("Yes."), fake.ReplyText(`{"ok":true}`))}
	value, err := CompleteAndParse(t.Context(), newCaller(t, model, ""), newChat(), parse)
	require.NoError(t, err)
	require.True(t, value["ok"])
	require.Contains(t, model.Calls()[1].LatestText(), "no JSON object")

	model = newModel("00 plain")
	_, err = CompleteAndParse(t.Context(), newCaller(t, model, ""), newChat(), parse)
	require.True(t, i18n.AudienceReplyUnreadable.Is(err), err)
	require.Equal(t, 2, model.RequestCount())
}

func TestPromptLargerThanOllamaWindowIsNotSent(t *testing.T) {
	model, mux := newModel("00 plain"), http.NewServeMux()
	mux.Handle("/", model)
	mux.HandleFunc("/api/ps", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"models":[{"name":"scripted:latest","context_length":4096}]}`)
	})
	chat := newChat()
	chat.Messages = newPrompt(strings.Repeat("word ", longPromptWords))
	_, err := newCaller(t, mux, "").CompleteChat(t.Context(), chat)
	require.True(t, i18n.ContextTooSmall.Is(err), err)
	require.Zero(t, model.RequestCount())
}

func TestValidateModelsTestsUnlistedName(t *testing.T) {
	const file = "agents: {libu: {model: alias}}"
	agents := []edict.AgentID{testAgent, "libu"}
	require.NoError(t, newCaller(t, newModel("00 plain"), file).ValidateModels(t.Context(), agents, edict.Route{}, edict.Budget{}))
	err := newCaller(t, newModel("24 wrong model"), file).ValidateModels(t.Context(), agents, edict.Route{}, edict.Budget{})
	require.ErrorContains(t, err, "alias")
}

func TestFindTextOnlyAgents(t *testing.T) {
	caller := newCaller(t, newModel("00 plain"), "agents: {libu: {model: text-only, images: false}}")
	textOnly := caller.FindTextOnlyAgents(t.Context(), []edict.AgentID{testAgent, "libu"}, edict.Route{})
	require.Equal(t, map[string][]edict.AgentID{"text-only": {"libu"}}, textOnly)
}

func TestProbeReportsMissingCapabilities(t *testing.T) {
	caller := newCaller(t, newModel("00 plain"), "")
	passed := map[string]bool{}
	caller.Probe(t.Context(), caller.settings, []edict.AgentID{testAgent}, func(name, _ string, err error) {
		passed[strings.TrimPrefix(name, "model default/scripted ")] = err == nil
	})
	require.Equal(t, map[string]bool{"streaming": true, "json": false, "tools": false, "context": true}, passed)
}

func TestFormatModelListBeginsWithSimilarNames(t *testing.T) {
	require.Equal(t, "org/qwen3, qwq, llama", FormatModelList([]string{"llama", "qwq", "org/qwen3"}, "qwen"))
}
