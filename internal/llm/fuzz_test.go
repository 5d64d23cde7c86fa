package llm_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

// fixedTransport responds to every request with its reader.
type fixedTransport struct{ io.Reader }

func (f fixedTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(f)}, nil
}

// FuzzStream checks that a reply does not depend on how its bytes arrive, and that an accepted reply can be
// stored and replayed.
func FuzzStream(f *testing.F) {
	f.Add(": hi\r\ndata: {\"choices\":[{\"delta\":\r\ndata: {\"content\":\"<think>a</think>b\"}}]}\r\n\r\ndata: [DONE]")
	f.Add(`data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{}"},"extra_content":{"a":1}}]},"finish_reason":"stop"}]}`)
	f.Add(`{"choices":[{"message":{"content":[{"text":"a"}],"reasoning_details":[{"text":"a"},{"text":"b"}]}}],"usage":{"prompt_tokens":3}}`)
	f.Add("event: error\ndata: {\"error\":{\"code\":400,\"message\":\"max_tokens must be at most 300\"}}\n")
	f.Add(responsesStream)
	f.Add(anthropicStream)
	f.Fuzz(func(t *testing.T, body string) {
		for _, codec := range allCodecs {
			request := llm.Request{Endpoint: llm.Endpoint{Codec: codec, BaseURL: "http://provider.invalid"}, MaxTokens: 1000, OnText: func(string) {}}
			complete := func(body io.Reader) (llm.Reply, error) {
				client := llm.NewClient()
				client.HTTPClient.Transport = fixedTransport{body}
				return client.Complete(t.Context(), request)
			}
			reply, err := complete(strings.NewReader(body))
			bytewise, bytewiseErr := complete(iotest.OneByteReader(strings.NewReader(body)))
			require.Equal(t, err == nil, bytewiseErr == nil)
			require.Equal(t, reply.Message.Content, bytewise.Message.Content)
			require.GreaterOrEqual(t, min(reply.Usage.Input, reply.Usage.Output), 0)
			if err != nil {
				require.IsType(t, &llm.Error{}, err)
				continue
			}
			for _, call := range reply.Message.Calls {
				require.NoError(t, json.Unmarshal(call.Arguments, &map[string]json.RawMessage{}))
				require.NotEmpty(t, call.ID)
			}
			request.Messages = []llm.Message{reply.Message}
			before, err := codec.EncodeRequest(request, llm.Dialect{})
			require.NoError(t, err)
			request.Messages = storeAndLoad(t, request.Messages)
			after, err := codec.EncodeRequest(request, llm.Dialect{})
			require.NoError(t, err)
			require.JSONEq(t, string(before), string(after))
		}
	})
}

func FuzzNormalizeToolSchema(f *testing.F) {
	f.Add(`{"anyOf":[{"properties":{"a":{"const":1}}},{"$ref":"#"}],"allOf":[{"required":["a"]}],"type":["object","null"]}`)
	f.Fuzz(func(t *testing.T, schema string) {
		var normalized map[string]any
		require.NoError(t, json.Unmarshal(llm.NormalizeToolSchema(json.RawMessage(schema)), &normalized))
		require.Equal(t, "object", normalized["type"])
		require.NotNil(t, normalized["properties"])
	})
}
