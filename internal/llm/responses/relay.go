package responses

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/sashabaranov/go-openai"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/rawjson"
)

// GetCallURL implements [llm.RelayCodec].
func (Codec) GetCallURL(endpoint llm.Endpoint) (string, http.Header) {
	return endpoint.GetRootURL() + "/responses", llm.NewBearerHeader(endpoint.APIKey)
}

// relayedResponse omits the types of output items, since another program's tools have items that streamDecoder cannot read.
type relayedResponse struct {
	Status            openai.ResponseStatus            `json:"status"`
	IncompleteDetails openai.ResponseIncompleteDetails `json:"incomplete_details"`
	Usage             *openai.ResponseUsage            `json:"usage"`
	Error             json.RawMessage                  `json:"error"`
	Output            json.RawMessage                  `json:"output"`
}

// relayedEvent is an event of a stream, or a whole response.
type relayedEvent struct {
	relayedResponse
	Type     openai.ResponseStreamEventType `json:"type"`
	Delta    string                         `json:"delta"`
	Response relayedResponse                `json:"response"`
	Choices  json.RawMessage                `json:"choices"`
}

// NewUsageDecoder implements [llm.RelayCodec].
func (Codec) NewUsageDecoder(reply *llm.ReplyBuilder) llm.UsageDecoder {
	decoder := &streamDecoder{reply: reply}
	return func(data json.RawMessage) (llm.StreamState, error) {
		var event relayedEvent
		_ = json.Unmarshal(data, &event) // a field of another type is skipped
		switch {
		case event.Type == openai.ResponseStreamEventError || rawjson.IsSet(event.Error):
			return llm.StreamOpen, llm.ParseProviderError(data, llm.Temporary)
		case event.Choices != nil:
			return llm.StreamOpen, llm.ErrChatCompletionsResponse
		case event.Type == "" && event.Output != nil:
			return llm.StreamComplete, decoder.addRelayedResponse(event.relayedResponse)
		case event.Type == openai.ResponseStreamEventFailed:
			decoder.addUsage(event.Response.Usage)
			return llm.StreamOpen, llm.ParseProviderError(event.Response.Error, llm.Temporary)
		case event.Type == openai.ResponseStreamEventCompleted, event.Type == openai.ResponseStreamEventIncomplete:
			return llm.StreamComplete, decoder.addRelayedResponse(event.Response)
		}
		return llm.StreamOpen, reply.AddText(event.Delta)
	}
}

func (d *streamDecoder) addRelayedResponse(response relayedResponse) error {
	d.addUsage(response.Usage)
	if response.Status == openai.ResponseStatusFailed {
		return llm.ParseProviderError(response.Error, llm.Temporary)
	}
	d.reply.SetFinishReason(cmp.Or(response.IncompleteDetails.Reason, "stop"))
	if d.reply.HasAnswer() {
		return nil
	}
	return d.reply.AddText(string(response.Output))
}
