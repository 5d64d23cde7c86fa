// Package responses is the codec for OpenAI's Responses API. Requests are stateless: the provider stores
// nothing, and encrypted reasoning is replayed with the conversation.
package responses

import (
	"encoding/json"
	"math"
	"net/http"

	"github.com/sashabaranov/go-openai"

	"sansheng/internal/llm"
)

// Codec implements [llm.Codec].
type Codec struct{}

// API implements [llm.Codec].
func (Codec) API() llm.API { return llm.Responses }

// GetModelsURL implements [llm.Codec].
func (Codec) GetModelsURL(endpoint llm.Endpoint) (string, http.Header) {
	return endpoint.GetRootURL() + "/models", llm.NewBearerHeader(endpoint.APIKey)
}

// EncodeRequest implements [llm.Codec].
func (Codec) EncodeRequest(request llm.Request, dialect llm.Dialect) ([]byte, error) {
	return json.Marshal(buildRequest(request, dialect))
}

// Stream implements [llm.Codec].
func (Codec) Stream(exchange *llm.Exchange, request llm.Request, dialect llm.Dialect, reply *llm.ReplyBuilder) error {
	config := openai.DefaultConfig(request.Endpoint.APIKey)
	config.BaseURL, config.HTTPClient = request.Endpoint.GetRootURL(), exchange
	config.EmptyMessagesLimit = math.MaxUint // keep-alives count as empty, and the exchange has the timeouts
	stream, err := openai.NewClientWithConfig(config).CreateResponseStream(exchange.Context(), buildRequest(request, dialect))
	if err != nil {
		return err
	}
	decoder := &streamDecoder{reply: reply}
	for !decoder.isComplete {
		event, err := stream.RecvRaw()
		if err != nil || event == nil { // go-openai returns a nil event and a nil error for an event that begins with "error"
			return exchange.DiagnoseEarlyEnd(err)
		}
		if err := decoder.addEvent(event); err != nil {
			return err
		}
	}
	exchange.MarkComplete()
	return nil
}
