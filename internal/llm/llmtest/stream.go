package llmtest

import (
	"context"
	"io"
	"net/http"
	"strings"

	"sansheng/internal/llm"
)

// DecodeEvents returns the reply that codec decodes from a response with the given JSON events. It opens no connection.
func DecodeEvents(ctx context.Context, codec llm.Codec, events ...string) (llm.Reply, error) {
	var body strings.Builder
	for _, event := range events {
		if rest, isTyped := strings.CutPrefix(event, `{"type":"`); isTyped {
			name, _, _ := strings.Cut(rest, `"`)
			body.WriteString("event: " + name + "\n")
		}
		body.WriteString("data: " + event + "\n\n")
	}
	client := llm.NewClient()
	client.HTTPClient.Transport = fixedResponse(body.String())
	return client.Complete(ctx, llm.Request{Endpoint: llm.Endpoint{Codec: codec, BaseURL: "http://provider.invalid"}})
}

// fixedResponse is a transport that responds to every request with its value.
type fixedResponse string

func (f fixedResponse) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(f)))}, nil
}
