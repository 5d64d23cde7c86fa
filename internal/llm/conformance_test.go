package llm_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/llm/anthropic"
	"sansheng/internal/llm/chatcompletions"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/llm/responses"
)

const (
	canaryKey   = "Zq7canary9Xw2Lp5Vt8Rk3Mn6"
	answerText  = `{"ok":true,"note":"<b> & </think> 准奏"}`
	replySchema = `{"type":"object","properties":{"ok":{"type":"boolean"},"note":{"type":"string"}},"required":["ok"],"additionalProperties":false}`
)

var (
	chatCodec llm.Codec = chatcompletions.Codec{}
	allCodecs           = []llm.Codec{chatCodec, responses.Codec{}, anthropic.Codec{}}

	expectedCalls = []llmtest.Call{
		{Name: "read", Arguments: `{"path":"<甲>&.txt"}`}, {Name: "read", Arguments: `{"path":"b"}`}, {Name: "list", Arguments: `{}`},
	}
)

func forEachCodec(t *testing.T, test func(t *testing.T, codec llm.Codec)) {
	for _, codec := range allCodecs {
		t.Run(string(codec.API()), func(t *testing.T) { test(t, codec) })
	}
}

// newRequest starts a server that runs handler, and returns a request to it.
func newRequest(t testing.TB, codec llm.Codec, handler http.Handler) llm.Request {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return llm.Request{
		Endpoint:  llm.Endpoint{Codec: codec, BaseURL: server.URL + "/v1", APIKey: canaryKey, Model: "gpt-5"},
		Messages:  []llm.Message{{Role: llm.System, Content: "Be brief."}, {Role: llm.User, Content: "Compare <a> & <b>."}},
		Tools:     []llm.Tool{{Name: "read", Schema: json.RawMessage(`{"type": "object"}`)}, {Name: "list"}},
		MaxTokens: 8000,
	}
}

func respondWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// recordRequests returns a handler that stores each request in last, and replies with intent.
func recordRequests(scenarioName string, last *llmtest.Request, intent llmtest.Intent) http.Handler {
	return findScenario(scenarioName).Handler(func(request llmtest.Request) llmtest.Intent {
		*last = request
		return intent
	})
}

func getKind(err error) llm.Kind {
	if classified, ok := errors.AsType[*llm.Error](err); ok {
		return classified.Kind
	}
	return ""
}

// storeAndLoad returns messages as they are read back from the store.
func storeAndLoad(t *testing.T, messages []llm.Message) (loaded []llm.Message) {
	encoded, err := json.Marshal(messages)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &loaded))
	return loaded
}

func appendTurn(messages []llm.Message, reply llm.Message) []llm.Message {
	messages = append(messages, reply)
	for _, call := range reply.Calls {
		messages = append(messages, llm.Message{Role: llm.ToolResult, CallID: call.ID})
	}
	return messages
}

func findScenario(name string) llmtest.Scenario {
	return llmtest.Scenarios[slices.IndexFunc(llmtest.Scenarios, func(s llmtest.Scenario) bool { return s.Name == name })]
}

// TestConformance has each codec make tool calls, replay them and get a JSON answer, in every scenario.
func TestConformance(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec llm.Codec) {
		for _, scenario := range llmtest.Scenarios {
			if scenario.AppliesTo(codec.API()) {
				t.Run(scenario.Name, func(t *testing.T) { runScenario(t, codec, scenario) })
			}
		}
	})
}

func runScenario(t *testing.T, codec llm.Codec, scenario llmtest.Scenario) {
	var requestCount atomic.Int64
	handler := scenario.Handler(func(request llmtest.Request) llmtest.Intent {
		if len(request.Messages) == 2 {
			return llmtest.Intent{Text: "Looking.", Calls: expectedCalls}
		}
		return llmtest.Intent{Text: answerText}
	})
	request := newRequest(t, codec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		handler.ServeHTTP(w, r)
	}))
	request.Endpoint.Extra, request.ReplySchema = scenario.Extra, json.RawMessage(replySchema)
	client := llm.NewClient()
	var kinds []llm.Kind
	complete := func() (reply llm.Reply, err error) {
		for range 3 {
			reply, err = client.Complete(t.Context(), request)
			kinds = append(kinds, getKind(err))
			require.EqualValues(t, len(kinds), requestCount.Load(), "one call is one request")
			if err == nil || getKind(err) != llm.Adjusted && (scenario.FirstFailure == "" || len(kinds) > 1) {
				break
			}
		}
		return reply, err
	}

	reply, err := complete()
	if first := cmp.Or(scenario.FirstFailure, scenario.FinalFailure); first != "" {
		require.Equal(t, first, kinds[0], err)
	}
	if scenario.FinalFailure != "" {
		require.Equal(t, scenario.FinalFailure, getKind(err), err)
		require.NotContains(t, err.Error(), canaryKey)
		require.Zero(t, reply.Message)
		return
	}
	require.NoError(t, err)
	require.Positive(t, reply.Usage.Input*reply.Usage.Output)
	var calls []llmtest.Call
	for _, call := range reply.Message.Calls {
		calls = append(calls, llmtest.Call{Name: call.Name, Arguments: string(call.Arguments)})
	}
	require.Equal(t, expectedCalls, calls)

	request.Messages = append(storeAndLoad(t, appendTurn(request.Messages, reply.Message)), llm.Message{Role: llm.System, Content: "Answer now."})
	request.ForbidToolCalls = true
	reply, err = complete()
	require.NoError(t, err)
	if !scenario.JSONOnly {
		require.Equal(t, answerText, reply.Message.Content)
	}
	extracted, err := llm.Extract(reply.Message.Content, checkVerdict)
	require.NoError(t, err)
	require.True(t, *extracted.OK)
}

// TestFallbackAcrossFormats continues a conversation, with its reasoning and call IDs, in each other format.
func TestFallbackAcrossFormats(t *testing.T) {
	forEachCodec(t, func(t *testing.T, first llm.Codec) {
		var received llmtest.Request
		request := newRequest(t, first, recordRequests("12 signed reasoning replayed", &received, llmtest.Intent{Text: "Looking.", Calls: expectedCalls}))
		reply, err := llm.NewClient().Complete(t.Context(), request)
		require.NoError(t, err)
		foreignCall := llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "functions.list:0", Name: "list", Arguments: json.RawMessage(`{}`)}}}
		history := storeAndLoad(t, appendTurn(appendTurn(request.Messages, reply.Message), foreignCall))

		forEachCodec(t, func(t *testing.T, second llm.Codec) {
			request := newRequest(t, second, recordRequests("00 plain", &received, llmtest.Intent{Text: "Yes."}))
			request.Messages = history
			_, err := llm.NewClient().Complete(t.Context(), request)
			require.NoError(t, err)
			require.Len(t, received.Messages, 8)
			require.Equal(t, "Looking.", received.Messages[2].Content)
			require.JSONEq(t, expectedCalls[0].Arguments, received.Messages[2].Calls[0].Function.Arguments)
			require.NotContains(t, string(received.Body), llmtest.ReasoningSignature, "opaque data goes only to the model that produced it")
		})
	})
}

func TestRequestPrefixIsStable(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec llm.Codec) {
		for _, name := range []string{"01 think block", "12 signed reasoning replayed"} {
			var received llmtest.Request
			request := newRequest(t, codec, recordRequests(name, &received, llmtest.Intent{Text: "More.", Calls: expectedCalls}))
			client, previous := llm.NewClient(), ""
			for range 5 {
				reply, err := client.Complete(t.Context(), request)
				require.NoError(t, err)
				history := string(received.Fields["messages"]) + string(received.Fields["input"])
				history = strings.NewReplacer(`,"cache_control":{"type":"ephemeral"}`, "", `"cache_control":{"type":"ephemeral"},`, "").Replace(history)
				require.True(t, strings.HasPrefix(history, previous), "%s\n%s", previous, history)
				previous = strings.TrimSuffix(history, "]")
				request.Messages = appendTurn(storeAndLoad(t, request.Messages), reply.Message)
			}
		}
	})
}

func TestReplySchema(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec llm.Codec) {
		var received llmtest.Request
		request := newRequest(t, codec, recordRequests("00 plain", &received, llmtest.Intent{Text: answerText}))
		request.ReplySchema = json.RawMessage(replySchema)
		client := llm.NewClient()

		_, err := client.Complete(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, received.Tools, 2)
		require.Nil(t, received.ReplySchema, "a schema suppresses tool calls on a local server")

		request.ForbidToolCalls = true
		_, err = client.Complete(t.Context(), request)
		require.NoError(t, err)
		require.Empty(t, received.Tools)
		require.Equal(t, replySchema, string(received.ReplySchema))
	})
}

func TestReplySchemaAtVendorHosts(t *testing.T) {
	const strict = `"properties":{"ok":{"type":"boolean"},"note":{"anyOf":[{"type":"string"},{"type":"null"}]}},"required":["ok","note"]`
	for _, c := range []struct {
		codec             llm.Codec
		baseURL, expected string
	}{
		{chatCodec, "https://api.openai.com/v1", strict},
		{responses.Codec{}, "https://eu.api.openai.com/v1", strict},
		{anthropic.Codec{}, "https://api.anthropic.com/v1", replySchema},
	} {
		body, err := c.codec.EncodeRequest(llm.Request{
			Endpoint: llm.Endpoint{Codec: c.codec, BaseURL: c.baseURL}, ReplySchema: json.RawMessage(replySchema),
			Tools: []llm.Tool{{Name: "read", Schema: json.RawMessage(`{"type":"object"}`)}},
		}, llm.Dialect{})
		require.NoError(t, err)
		require.Contains(t, string(body), c.expected)
		require.Contains(t, string(body), `"name":"read"`)
	}
}

func TestReplayedReasoningIsCounted(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec llm.Codec) {
		var received llmtest.Request
		request := newRequest(t, codec, recordRequests("12 signed reasoning replayed", &received, llmtest.Intent{Text: "Yes."}))
		reply, err := llm.NewClient().Complete(t.Context(), request)
		require.NoError(t, err)
		withoutReasoning := []llm.Message{{Role: llm.Assistant, Content: "Yes."}}
		require.Greater(t, llm.EstimateInput([]llm.Message{reply.Message}, nil), llm.EstimateInput(withoutReasoning, nil)+4)
	})
}

func TestMessageStoredForm(t *testing.T) {
	const stored = `{"role":"assistant","content":"a","images":[{"name":"n","hash":"h","width":1,"height":2}],
		"calls":[{"id":"1","name":"n","arguments":{},"broken":"b"}],"call_id":"c","opaque":{"origin":"o",
		"reasoning_content":"","reasoning":"r","reasoning_details":[{}],"extra_content":{},"call_extras":{"1":{}},"think":"t",
		"api":"responses","blocks":[{"reasoning":{}},{"text":"a","phase":"commentary"},{"call_id":"1"}],"tokens":3}}`
	var message llm.Message
	require.NoError(t, json.Unmarshal([]byte(stored), &message))
	encoded, err := json.Marshal(message)
	require.NoError(t, err)
	require.JSONEq(t, stored, string(encoded))
}

// Stored conversations hold Endpoint.ID, and would lose their reasoning if its value changed.
func TestEndpointIDIsStable(t *testing.T) {
	require.Equal(t, "229be385be383997", llm.Endpoint{Codec: chatCodec, BaseURL: "https://example.com/v1/", Model: "m"}.ID())
}

func TestConcurrentCallsAreAllAdjusted(t *testing.T) {
	const callCount = 6
	for _, name := range []string{"07 new cap name", "07 cap too high", "08 fixed temperature", "33 cap overflows"} {
		var arrivedCount atomic.Int64
		allArrived := make(chan struct{})
		handler := findScenario(name).Handler(func(llmtest.Request) llmtest.Intent { return llmtest.Intent{Text: "Yes."} })
		request := newRequest(t, chatCodec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if arrivedCount.Add(1) == callCount {
				close(allArrived)
			}
			<-allArrived
			handler.ServeHTTP(w, r)
		}))
		request.Endpoint.Extra = findScenario(name).Extra
		client := llm.NewClient()
		var group sync.WaitGroup
		var first, second [callCount]error
		for i := range callCount {
			group.Go(func() {
				_, first[i] = client.Complete(t.Context(), request)
				_, second[i] = client.Complete(t.Context(), request)
			})
		}
		group.Wait()
		for i := range callCount {
			require.Equal(t, llm.Adjusted, getKind(first[i]), name)
			require.NoError(t, second[i], name)
		}
	}
}

func TestExtraCannotReplaceReservedFields(t *testing.T) {
	forEachCodec(t, func(t *testing.T, codec llm.Codec) {
		var received llmtest.Request
		request := newRequest(t, codec, recordRequests("00 plain", &received, llmtest.Intent{Text: "Yes."}))
		request.Endpoint.Header, request.Header = http.Header{"api-key": {"k"}, "X-Step": {"old"}}, http.Header{"x-step": {"new"}}
		require.NoError(t, json.Unmarshal([]byte(`{"Model":"x","messages":[],"input":"","tools":null,"stream":false,"n":4,
			"max_tokens":99999,"n_predict":-1,"stream_options":null,"temperature":0}`), &request.Endpoint.Extra))
		_, err := llm.NewClient().Complete(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, []any{"gpt-5", 8000, 2, 2}, []any{received.Model, received.OutputCap, len(received.Tools), len(received.Messages)})
		require.Equal(t, "0 true", string(received.Fields["temperature"])+" "+string(received.Fields["stream"]))
		require.NotContains(t, received.Fields, "n")
		require.NotContains(t, received.Fields, "stream_options")
		require.Equal(t, []string{"k", "new"}, []string{received.Header.Get("Api-Key"), received.Header.Get("X-Step")})
		require.Contains(t, received.Header.Get("Authorization")+received.Header.Get("X-Api-Key"), canaryKey)
	})
}
