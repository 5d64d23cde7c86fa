package llm_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/llm/anthropic"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/llm/responses"
)

// These streams and the expected requests have the fields of the vendors' API references, and do not pass
// through llmtest's encoders.

func formatEvents(events ...string) string {
	var stream strings.Builder
	for _, event := range events {
		name, _, _ := strings.Cut(strings.TrimPrefix(event, `{"type":"`), `"`)
		stream.WriteString("event: " + name + "\ndata: " + event + "\n\n")
	}
	return stream.String()
}

var responsesStream = formatEvents(
	`{"type":"response.created","sequence_number":0,"response":{"id":"resp_1","created_at":1.5,"status":"in_progress","output":[],"error":null}}`,
	`{"type":"response.output_item.done","item":{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"gAAA"}}`,
	`{"type":"response.output_text.delta","item_id":"msg_1","delta":"Reading."}`,
	`{"type":"response.output_item.done","item":{"id":"msg_1","type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Reading."}]}}`,
	`{"type":"response.output_item.done","item":{"id":"fc_1","type":"function_call","call_id":"call_1","name":"read","arguments":"{\"path\":\"a\"}"}}`,
	`{"type":"response.completed","response":{"status":"completed","error":null,"output":[],"usage":{"input_tokens":100,"output_tokens":50,`+
		`"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},"output_tokens_details":{"reasoning_tokens":40},"total_tokens":150}}}`,
)

var anthropicStream = formatEvents(
	`{"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","content":[],`+
		`"usage":{"input_tokens":10,"cache_read_input_tokens":60,"cache_creation_input_tokens":30,"output_tokens":1}}}`,
	`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"EqQB"}}`,
	`{"type":"content_block_stop","index":0}`,
	`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`,
	`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"Reading."}}`,
	`{"type":"content_block_stop","index":1}`,
	`{"type":"content_block_start","index":2,"content_block":{"type":"redacted_thinking","data":"Emw"}}`,
	`{"type":"content_block_stop","index":2}`,
	`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"call_1","name":"read","input":{}}}`,
	`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"path\":\"a\"}"}}`,
	`{"type":"content_block_stop","index":3}`,
	`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":50,"output_tokens_details":{"thinking_tokens":40}}}`,
	`{"type":"message_stop"}`,
)

const expectedResponsesRequest = `{"model":"gpt-5","stream":true,"store":false,"max_output_tokens":8000,"prompt_cache_key":"k",
	"include":["reasoning.encrypted_content"],"reasoning":{"effort":"high"},"instructions":"Be brief.",
	"tools":[{"type":"function","name":"read","parameters":{"type":"object"},"strict":false}],
	"input":[
		{"type":"message","role":"user","content":[{"type":"input_text","text":"Compare <a> & <b>."}]},
		{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"gAAA"},
		{"type":"message","role":"assistant","phase":"commentary","content":"Reading."},
		{"type":"function_call","call_id":"call_1","name":"read","arguments":"{\"path\":\"a\"}"},
		{"type":"function_call_output","call_id":"call_1","output":"(no output)"}]}`

const expectedAnthropicRequest = `{"model":"gpt-5","stream":true,"max_tokens":8000,
	"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],
	"tools":[{"name":"read","input_schema":{"type":"object"}}],
	"messages":[
		{"role":"user","content":[{"type":"text","text":"Compare <a> & <b>.","cache_control":{"type":"ephemeral"}}]},
		{"role":"assistant","content":[
			{"type":"thinking","thinking":"","signature":"EqQB"},{"type":"text","text":"Reading."},{"type":"redacted_thinking","data":"Emw"},
			{"type":"tool_use","id":"call_1","name":"read","input":{"path":"a"}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_1","is_error":false,
			"content":[{"type":"text","text":"(no output)"}],"cache_control":{"type":"ephemeral"}}]}]}`

func TestVendorFormats(t *testing.T) {
	for _, c := range []struct {
		codec                   llm.Codec
		stream, expectedRequest string
	}{
		{responses.Codec{}, responsesStream, expectedResponsesRequest},
		{anthropic.Codec{}, anthropicStream, expectedAnthropicRequest},
	} {
		t.Run(string(c.codec.API()), func(t *testing.T) {
			var received llmtest.Request
			handler := http.Handler(respondWith(http.StatusOK, c.stream))
			request := newRequest(t, c.codec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(w, r) }))
			request.Tools, request.CacheKey = request.Tools[:1], "k"
			request.Endpoint.Extra = map[string]json.RawMessage{"reasoning_effort": json.RawMessage(`"high"`)}
			reply, err := llm.NewClient().Complete(t.Context(), request)
			require.NoError(t, err)
			require.Equal(t, llm.Usage{Input: 100, Output: 50, CacheRead: new(60), CacheWrite: new(30)}, reply.Usage)
			require.Equal(t, 40, reply.Message.Opaque.ReasoningTokens)

			handler = recordRequests("00 plain", &received, llmtest.Intent{Text: "Yes."})
			request.Messages = storeAndLoad(t, appendTurn(request.Messages, reply.Message))
			_, err = llm.NewClient().Complete(t.Context(), request)
			require.NoError(t, err)
			require.JSONEq(t, c.expectedRequest, string(received.Body))
		})
	}
}

func TestTruncatedVendorStreamIsNeverAccepted(t *testing.T) {
	for codec, stream := range map[llm.Codec]string{responses.Codec{}: responsesStream, anthropic.Codec{}: anthropicStream} {
		client := llm.NewClient()
		for length := range len(strings.TrimSpace(stream)) {
			client.HTTPClient.Transport = fixedTransport{strings.NewReader(stream[:length])}
			_, err := client.Complete(t.Context(), llm.Request{Endpoint: llm.Endpoint{Codec: codec, BaseURL: "http://provider.invalid"}})
			require.Equal(t, llm.Temporary, getKind(err), stream[:length])
		}
	}
}

func TestChatCompletionInResponseToAnotherFormat(t *testing.T) {
	for _, codec := range allCodecs[1:] {
		_, err := llm.NewClient().Complete(t.Context(), newRequest(t, codec, respondWith(http.StatusOK, helloStream)))
		require.Equal(t, &llm.Error{Kind: llm.BadURL, Status: 200, Detail: "the response is a chat completion", RequiredAPI: llm.ChatCompletions}, err)
	}
}

func TestAnthropicIgnoresEnvironmentCredentials(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "from-environment")
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "from-environment")
	var received llmtest.Request
	request := newRequest(t, anthropic.Codec{}, recordRequests("00 plain", &received, llmtest.Intent{Text: "Yes."}))
	request.Endpoint.APIKey = ""
	_, err := llm.NewClient().Complete(t.Context(), request)
	require.NoError(t, err)
	require.Empty(t, received.Header.Get("X-Api-Key")+received.Header.Get("Authorization"))
}
