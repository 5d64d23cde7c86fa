package chatcompletions

import (
	"encoding/json"
	"net/http"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/rawjson"
)

// GetCallURL implements [llm.RelayCodec].
func (Codec) GetCallURL(endpoint llm.Endpoint) (string, http.Header) {
	return endpoint.GetRootURL() + "/chat/completions", llm.NewBearerHeader(endpoint.APIKey)
}

// ConvertParameters implements [llm.RelayCodec].
func (Codec) ConvertParameters(llm.Parameters) {}

// NewUsageDecoder implements [llm.RelayCodec].
func (Codec) NewUsageDecoder(reply *llm.ReplyBuilder) llm.UsageDecoder {
	decoder := &streamDecoder{reply: reply}
	return func(event json.RawMessage) (llm.StreamState, error) {
		switch err := decoder.addEvent(event); {
		case err != nil:
			return llm.StreamOpen, err
		case rawjson.IsSet(decoder.wholeMessage) && !decoder.sawDelta:
			return llm.StreamFinished, decoder.addWholeMessage()
		case decoder.isFinished:
			return llm.StreamFinished, nil
		}
		return llm.StreamOpen, nil
	}
}
