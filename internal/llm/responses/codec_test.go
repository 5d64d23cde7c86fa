package responses

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/llm/llmtest"
)

// encodeRequest returns the top-level fields of the body, with extra as the endpoint's extra fields.
func encodeRequest(t *testing.T, request llm.Request, dialect llm.Dialect, extra string) map[string]string {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(extra), &request.Endpoint.Extra))
	body, err := Codec{}.EncodeRequest(request, dialect)
	require.NoError(t, err)
	var rawFields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(body, &rawFields))
	fields := map[string]string{}
	for name, value := range rawFields {
		fields[name] = string(value)
	}
	return fields
}

func requireKind(t *testing.T, expected llm.Kind, err error) {
	t.Helper()
	var failure *llm.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, expected, failure.Kind, err)
}

var readTool = []llm.Tool{{Name: "read", Schema: json.RawMessage(`{"type":"object"}`)}}

const completedEvent = `{"type":"response.completed","response":{"status":"completed","output":[]}}`

func TestEncodeRequestTranslatesChatCompletionsFields(t *testing.T) {
	request := llm.Request{ReplySchema: json.RawMessage(`{"type":"object"}`)}
	fields := encodeRequest(t, request, llm.Dialect{},
		`{"reasoning_effort":"low","reasoning":{"summary":"auto"},"verbosity":"high","response_format":{},"stream_options":{}}`)

	require.JSONEq(t, `{"effort":"low","summary":"auto"}`, fields["reasoning"])
	require.JSONEq(t, `{"verbosity":"high","format":{"type":"json_schema","name":"reply","schema":{"type":"object"}}}`, fields["text"])
	for _, name := range []string{"reasoning_effort", "verbosity", "response_format", "stream_options"} {
		require.NotContains(t, fields, name)
	}
}

func TestEncodeRequestOutputCap(t *testing.T) {
	for maxTokens, expected := range map[int]string{0: "", 1: "16", 500: "500"} {
		require.Equal(t, expected, encodeRequest(t, llm.Request{MaxTokens: maxTokens}, llm.Dialect{}, `{}`)["max_output_tokens"])
	}
}

func TestEncodeRequestKeepsForbiddenTools(t *testing.T) {
	request := llm.Request{Tools: readTool, ForbidToolCalls: true}
	fields := encodeRequest(t, request, llm.Dialect{}, `{"tool_choice":"required"}`)
	require.Equal(t, `"none"`, fields["tool_choice"])
	require.Contains(t, fields["tools"], `"read"`)

	fields = encodeRequest(t, request, llm.Dialect{RejectedFields: []string{"tool_choice", "include"}}, `{}`)
	require.NotContains(t, fields, "tool_choice")
	require.NotContains(t, fields, "include")
	require.Equal(t, "false", fields["store"])
}

func TestStreamReadsTextOnce(t *testing.T) {
	const (
		firstDelta  = `{"type":"response.output_text.delta","delta":"One. "}`
		secondDelta = `{"type":"response.output_text.delta","delta":"Two."}`
		firstItem   = `{"type":"message","content":[{"type":"output_text","text":"One. "}]}`
		secondItem  = `{"type":"message","content":[{"type":"output_text","text":"Two."}]}`
		firstDone   = `{"type":"response.output_item.done","item":` + firstItem + `}`
		secondDone  = `{"type":"response.output_item.done","item":` + secondItem + `}`
		completed   = `{"type":"response.completed","response":{"output":[` + firstItem + `,` + secondItem + `]}}`
	)
	for name, events := range map[string][]string{
		"deltas and items":       {firstDelta, firstDone, secondDelta, secondDone, completed},
		"deltas without items":   {firstDelta, secondDelta, completed},
		"items without deltas":   {firstDone, secondDone, completed},
		"first message streamed": {firstDelta, firstDone, completed},
		"final event only":       {completed},
	} {
		t.Run(name, func(t *testing.T) {
			reply, err := llmtest.DecodeEvents(t.Context(), Codec{}, events...)
			require.NoError(t, err)
			require.Equal(t, "One. Two.", reply.Message.Content)
		})
	}
}

func TestStreamReadsRefusalOnce(t *testing.T) {
	_, err := llmtest.DecodeEvents(t.Context(), Codec{}, `{"type":"response.refusal.delta","delta":"I cannot."}`,
		`{"type":"response.output_item.done","item":{"type":"message","content":[{"type":"refusal","refusal":"I cannot."}]}}`, completedEvent)
	require.Equal(t, &llm.Error{Kind: llm.Filtered, Status: 200, Detail: "I cannot."}, err)
}

func TestStreamDropsReasoningThatRefersToStorage(t *testing.T) {
	reply, err := llmtest.DecodeEvents(t.Context(), Codec{}, `{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1"}}`,
		`{"type":"response.output_text.delta","delta":"Yes."}`, completedEvent)
	require.NoError(t, err)
	require.Nil(t, reply.Message.Opaque)
}

func TestStreamFailures(t *testing.T) {
	start := []string{`{"type":"response.output_text.delta","delta":"Partial"}`}
	for event, expected := range map[string]llm.Kind{
		`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`: llm.Truncated,
		`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"unknown"}}}`:           llm.Temporary,
		`{"type":"response.completed","response":{"status":"incomplete"}}`:                                llm.Temporary,
		`{"type":"response.completed","response":{"status":"failed","error":{"code":"invalid_prompt"}}}`:  llm.Filtered,
		`{"type":"error","code":"context_length_exceeded","message":"too long"}`:                          llm.Overflow,
		`{"type":"response.output_item.done","item":{"type":"function_call","arguments":1}}`:              llm.Temporary,
		`{"type":"response.output_text.delta","delta":`:                                                   llm.Temporary,
	} {
		_, err := llmtest.DecodeEvents(t.Context(), Codec{}, slices.Concat(start, []string{event, completedEvent})...)
		requireKind(t, expected, err)
	}
}
