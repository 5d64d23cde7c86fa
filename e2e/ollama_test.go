//go:build realmodel

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/llm/anthropic"
	"sansheng/internal/llm/chatcompletions"
	"sansheng/internal/llm/responses"
	"sansheng/internal/support/testutil"
)

// TestOllamaToolRoundTrip sends a tool call and its result through a running Ollama with each codec.
func TestOllamaToolRoundTrip(t *testing.T) {
	model := os.Getenv("SANSHENG_TEST_OLLAMA_MODEL")
	if model == "" {
		testutil.SkipOnError(t, errors.New("SANSHENG_TEST_OLLAMA_MODEL does not name a model that Ollama serves"))
	}
	baseURL := "http://" + cmp.Or(os.Getenv("OLLAMA_HOST"), "127.0.0.1:11434") + "/v1"
	for _, codec := range []llm.Codec{chatcompletions.Codec{}, responses.Codec{}, anthropic.Codec{}} {
		t.Run(string(codec.API()), func(t *testing.T) {
			client := llm.NewClient()
			request := llm.Request{
				Endpoint: llm.Endpoint{
					Codec:   codec,
					BaseURL: baseURL,
					Model:   model,
					Extra:   map[string]json.RawMessage{"temperature": []byte("0")},
				},
				Messages: []llm.Message{
					{Role: llm.System, Content: "Use the tools to answer."},
					{Role: llm.User, Content: "Call read_file to read code.txt, and then tell me the code in it."},
				},
				Tools: []llm.Tool{{
					Name: "read_file", Description: "Read a file.",
					Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
				}},
				MaxTokens: 300,
			}
			reply, err := client.Complete(t.Context(), request)
			require.NoError(t, err)
			require.Len(t, reply.Message.Calls, 1, reply.Message.Content)
			require.Regexp(t, `^\{"path":".*code\.txt"\}$`, string(reply.Message.Calls[0].Arguments))
			require.False(t, reply.Usage.Estimated)

			result := llm.Message{Role: llm.ToolResult, CallID: reply.Message.Calls[0].ID, Content: "The code is 7291."}
			request.Messages = append(request.Messages, reply.Message, result)
			reply, err = client.Complete(t.Context(), request)
			require.NoError(t, err)
			require.Contains(t, reply.Message.Content, "7291")
		})
	}
}
