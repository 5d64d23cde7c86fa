package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/rawjson"
)

// GetCallURL implements [llm.RelayCodec].
func (Codec) GetCallURL(endpoint llm.Endpoint) (string, http.Header) {
	return getSDKBaseURL(endpoint) + "v1/messages", newHeader(endpoint)
}

// relayedEvent is an event of a stream, or a whole message.
type relayedEvent struct {
	Type    string     `json:"type"`
	Usage   *sdk.Usage `json:"usage"`
	Message struct {
		Usage *sdk.Usage `json:"usage"`
	} `json:"message"`
	Delta struct {
		Text        string         `json:"text"`
		Thinking    string         `json:"thinking"`
		PartialJSON string         `json:"partial_json"`
		StopReason  sdk.StopReason `json:"stop_reason"`
	} `json:"delta"`
	StopReason sdk.StopReason  `json:"stop_reason"`
	Content    json.RawMessage `json:"content"`
	Error      json.RawMessage `json:"error"`
	Choices    json.RawMessage `json:"choices"`
}

// NewUsageDecoder implements [llm.RelayCodec].
func (Codec) NewUsageDecoder(reply *llm.ReplyBuilder) llm.UsageDecoder {
	decoder := &streamDecoder{reply: reply}
	return func(data json.RawMessage) (llm.StreamState, error) {
		var event relayedEvent
		_ = json.Unmarshal(data, &event) // a field of another type is skipped
		switch {
		case event.Type == "error" || rawjson.IsSet(event.Error):
			return llm.StreamOpen, llm.ParseProviderError(data, llm.Temporary)
		case event.Choices != nil:
			return llm.StreamOpen, llm.ErrChatCompletionsResponse
		}
		if usage := cmp.Or(event.Usage, event.Message.Usage); usage != nil {
			decoder.addUsage(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.JSON.CacheReadInputTokens.Valid())
			reply.Tokens.Output = max(reply.Tokens.Output, int(usage.OutputTokens))
		}
		if reason := cmp.Or(event.StopReason, event.Delta.StopReason); reason != "" {
			decoder.setStopReason(reason)
		}
		state := llm.StreamOpen
		if event.Type == "message" || event.Type == "message_stop" {
			state = llm.StreamComplete
		} else if decoder.hasStopReason {
			state = llm.StreamFinished
		}
		return state, reply.AddText(event.Delta.Text + event.Delta.Thinking + event.Delta.PartialJSON + string(event.Content))
	}
}
