package chatcompletions

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/eventstream"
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

const doneEvent = "[DONE]"

func formatDelta(delta string) string { return `{"choices":[{"delta":` + delta + `}]}` }

func TestEncodeRequestResponseFormat(t *testing.T) {
	const schemaFormat = `{"json_schema":{"name":"reply","schema":{"type":"object"}},"type":"json_schema"}`
	for name, test := range map[string]struct {
		tools           []llm.Tool
		dialect         llm.Dialect
		extra, expected string
	}{
		"default":         {extra: `{}`, expected: schemaFormat},
		"configured":      {extra: `{"response_format":{"type":"text"}}`, expected: `{"type":"text"}`},
		"disabled":        {extra: `{"response_format":null}`},
		"with tools":      {extra: `{}`, tools: readTool},
		"schema rejected": {extra: `{}`, dialect: llm.Dialect{RejectsJSONSchema: true}, expected: `{"type":"json_object"}`},
		"both rejected":   {extra: `{}`, dialect: llm.Dialect{RejectsJSONSchema: true, RejectsJSONObject: true}},
	} {
		t.Run(name, func(t *testing.T) {
			request := llm.Request{Tools: test.tools, ReplySchema: json.RawMessage(`{"type":"object"}`)}
			require.Equal(t, test.expected, encodeRequest(t, request, test.dialect, test.extra)["response_format"])
		})
	}
}

func TestEncodeRequestAddsPlaceholderSignatureToFirstCall(t *testing.T) {
	request := llm.Request{Messages: []llm.Message{{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "read"}, {ID: "b", Name: "read"}}}}}
	require.JSONEq(t, `[{"role":"assistant","content":"","tool_calls":[
		{"id":"a","type":"function","function":{"name":"read","arguments":"{}"},"extra_content":`+placeholderSignature+`},
		{"id":"b","type":"function","function":{"name":"read","arguments":"{}"}}]}]`,
		encodeRequest(t, request, llm.Dialect{RequiresThoughtSignature: true}, `{}`)["messages"])
}

func TestEncodeRequestRejectsInvalidSchema(t *testing.T) {
	_, err := Codec{}.EncodeRequest(llm.Request{Tools: []llm.Tool{{Name: "read", Schema: json.RawMessage(`{`)}}}, llm.Dialect{})
	requireKind(t, llm.Rejected, err)
}

func TestEventReaderFraming(t *testing.T) {
	for name, body := range map[string]string{
		"no blank lines":   "data: {\"a\":1}\ndata: {\"a\":2}",
		"one line":         `data: {"a":1}{"a":2}`,
		"keep-alives":      "retry: 1\ndata: ping\n: comment\ndata: {\"a\":1}\n\ndata: heartbeat\ndata: {\"a\":2}\n",
		"text after done":  "data: {\"a\":1}\ndata: {\"a\":2}\ndata: [DONE]\ndata: {\"a\":3}\n",
		"unframed warning": "warning\n{\"a\":1}\n{\"a\":2}\n",
	} {
		t.Run(name, func(t *testing.T) {
			reader := eventstream.NewReader(strings.NewReader(body))
			for _, expected := range []string{`{"a":1}`, `{"a":2}`} {
				event, err := reader.ReadEvent()
				require.NoError(t, err)
				require.Equal(t, expected, string(event))
			}
			_, err := reader.ReadEvent()
			require.ErrorIs(t, err, io.EOF)
		})
	}
}

func TestStreamContentForms(t *testing.T) {
	for content, expected := range map[string]string{
		`"text"`: "text",
		`42`:     "42",
		`["a",{"type":"output_text","text":"b"}]`:               "ab",
		`[{"text":"hidden","thought":true},{"text":"visible"}]`: "visible",
		`{"type":"text","text":"part"}`:                         "part",
		`{"ok":true}`:                                           `{"ok":true}`,
	} {
		reply, err := llmtest.DecodeEvents(t.Context(), Codec{}, formatDelta(`{"content":`+content+`}`), doneEvent)
		require.NoError(t, err, content)
		require.Equal(t, expected, reply.Message.Content)
	}
}

func TestStreamJoinsReasoningDetailsUntilSigned(t *testing.T) {
	reply, err := llmtest.DecodeEvents(t.Context(), Codec{},
		formatDelta(`{"reasoning_details":[{"text":"a"}]}`), formatDelta(`{"reasoning_details":[{"text":"b","signature":"s"}]}`),
		formatDelta(`{"reasoning_details":[{"text":"c"},{"data":"encrypted"}],"content":"Yes."}`), doneEvent)
	require.NoError(t, err)
	details, err := json.Marshal(reply.Message.Opaque.ReasoningDetails)
	require.NoError(t, err)
	require.JSONEq(t, `[{"text":"ab","signature":"s"},{"text":"c"},{"data":"encrypted"}]`, string(details))
}

func TestStreamReadsLegacyFunctionCall(t *testing.T) {
	reply, err := llmtest.DecodeEvents(t.Context(), Codec{},
		formatDelta(`{"function_call":{"name":"read","arguments":"{\"a\""}}`), formatDelta(`{"function_call":{"arguments":":1}"}}`), doneEvent)
	require.NoError(t, err)
	require.Len(t, reply.Message.Calls, 1)
	require.Equal(t, `{"a":1}`, string(reply.Message.Calls[0].Arguments))
	require.NotEmpty(t, reply.Message.Calls[0].ID)
}

func TestStreamIgnoresTypeMismatchOnlyInMetadata(t *testing.T) {
	text := formatDelta(`{"content":"Yes."}`)
	_, err := llmtest.DecodeEvents(t.Context(), Codec{}, text, `{"choices":[],"timings":"fast"}`, doneEvent)
	require.NoError(t, err)
	_, err = llmtest.DecodeEvents(t.Context(), Codec{}, text, formatDelta(`{"tool_calls":"read"}`), doneEvent)
	requireKind(t, llm.Temporary, err)
}

func TestStreamContinuesAfterEarlyFinishReason(t *testing.T) {
	events := []string{`{"choices":[{"delta":{"content":"One. "},"finish_reason":"stop"}]}`, formatDelta(`{"content":"Two."}`)}
	_, err := llmtest.DecodeEvents(t.Context(), Codec{}, events...)
	requireKind(t, llm.Temporary, err)
	reply, err := llmtest.DecodeEvents(t.Context(), Codec{}, append(events, doneEvent)...)
	require.NoError(t, err)
	require.Equal(t, "One. Two.", reply.Message.Content)
}
