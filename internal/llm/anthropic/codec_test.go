package anthropic

import (
	"encoding/json"
	"strings"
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

const (
	textStart   = `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Yes."}}`
	messageStop = `{"type":"message_stop"}`
)

func formatStopReason(reason string) string {
	return `{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":5}}`
}

func TestGetModelsURLAcceptsBothBaseURLForms(t *testing.T) {
	for _, baseURL := range []string{"http://provider.invalid/api", "http://provider.invalid/api/v1/"} {
		address, header := Codec{}.GetModelsURL(llm.Endpoint{BaseURL: baseURL, APIKey: "key"})
		require.Equal(t, "http://provider.invalid/api/v1/models?limit=1000", address)
		require.Equal(t, "key", header.Get("X-Api-Key"))
	}
}

func TestEncodeRequestCacheBreakpoints(t *testing.T) {
	messages := []llm.Message{{Role: llm.System, Content: "system"}}
	for _, text := range []string{"first", "second", "third"} {
		messages = append(messages, llm.Message{Role: llm.User, Content: text}, llm.Message{Role: llm.Assistant, Content: "reply"})
	}
	for name, test := range map[string]struct {
		tools    []llm.Tool
		dialect  llm.Dialect
		expected []string
	}{
		"with tools":    {tools: readTool, expected: []string{"system", "second", "third"}},
		"without tools": {expected: []string{"system"}},
		"rejected":      {tools: readTool, dialect: llm.Dialect{RejectedFields: []string{"cache_control"}}},
	} {
		t.Run(name, func(t *testing.T) {
			fields := encodeRequest(t, llm.Request{Messages: messages, Tools: test.tools}, test.dialect, `{}`)
			body := fields["system"] + fields["messages"]
			require.Equal(t, len(test.expected), strings.Count(body, "cache_control"))
			for _, text := range test.expected {
				require.Contains(t, body, `"text":"`+text+`","cache_control"`)
			}
		})
	}
}

func TestEncodeRequestFields(t *testing.T) {
	request := llm.Request{Tools: readTool, ForbidToolCalls: true, ReplySchema: json.RawMessage(`{"type":"object"}`)}
	fields := encodeRequest(t, request, llm.Dialect{}, `{"output_config":{"effort":"low"},"reasoning_effort":"high","parallel_tool_calls":true}`)

	require.Equal(t, "4096", fields["max_tokens"], "the API requires a cap")
	require.JSONEq(t, `{"type":"none"}`, fields["tool_choice"])
	require.JSONEq(t, `{"effort":"low","format":{"type":"json_schema","schema":{"type":"object"}}}`, fields["output_config"])
	require.NotContains(t, fields, "reasoning_effort")
	require.NotContains(t, fields, "parallel_tool_calls")
}

func TestStreamToolArguments(t *testing.T) {
	const start = `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"read","input":{"path":"start"}}}`
	formatDelta := func(fragment string) string {
		return `{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"` + fragment + `"}}`
	}
	for name, test := range map[string]struct {
		fragment, expected string
		isInvalid          bool
	}{
		"in the start event": {"", `{"path":"start"}`, false},
		"in a delta":         {`{\"path\":\"delta\"}`, `{"path":"delta"}`, false},
		"truncated":          {`{\"path\":\"del`, `{}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			// The block has no stop event.
			reply, err := llmtest.DecodeEvents(t.Context(), Codec{}, start, formatDelta(test.fragment), formatStopReason("tool_use"), messageStop)
			require.NoError(t, err)
			require.Equal(t, test.expected, string(reply.Message.Calls[0].Arguments))
			require.Equal(t, test.isInvalid, reply.Message.Calls[0].InvalidReason != "")
		})
	}
}

func TestStreamKeepsSignedThinking(t *testing.T) {
	reply, err := llmtest.DecodeEvents(t.Context(), Codec{},
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"a","signature":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"b"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"c2ln"}}`,
		textStart, formatStopReason("end_turn"), messageStop) // the text reuses the index of the open block
	require.NoError(t, err)
	blocks := reply.Message.GetBlocks()
	require.Len(t, blocks, 2)
	require.JSONEq(t, `{"type":"thinking","thinking":"ab","signature":"c2ln"}`, string(blocks[0].Reasoning))
	require.Equal(t, "Yes.", blocks[1].Text)
}

func TestStreamAddsCachedTokensToInput(t *testing.T) {
	reply, err := llmtest.DecodeEvents(t.Context(), Codec{},
		`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":300}}}`,
		textStart, formatStopReason("end_turn"), messageStop)
	require.NoError(t, err)
	require.Equal(t, llm.Usage{Input: 321, Output: 5, CacheRead: new(20), CacheWrite: new(300)}, reply.Usage)
}

func TestStreamFailures(t *testing.T) {
	for event, expected := range map[string]llm.Kind{
		formatStopReason("max_tokens"):                                                      llm.Truncated,
		formatStopReason("refusal"):                                                         llm.Filtered,
		formatStopReason("pause_turn"):                                                      llm.Temporary,
		formatStopReason("model_context_window_exceeded"):                                   llm.Overflow,
		`{"type":"error","error":{"type":"billing_error"}}`:                                 llm.NoCredit,
		`{"type":"content_block_delta","index":7,"delta":{"type":"text_delta","text":"a"}}`: llm.Temporary,
	} {
		_, err := llmtest.DecodeEvents(t.Context(), Codec{}, textStart, event, messageStop)
		requireKind(t, expected, err)
	}
}
