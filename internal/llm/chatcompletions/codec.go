// Package chatcompletions is the codec for OpenAI's chat completions, of which nearly every provider and local server
// implements a variant. It has its own types and parser, because the SDKs drop the fields that must be replayed and reject
// the framing that relays produce.
package chatcompletions

import (
	"net/http"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/eventstream"
)

// Codec implements [llm.Codec].
type Codec struct{}

// API implements [llm.Codec].
func (Codec) API() llm.API { return llm.ChatCompletions }

// GetModelsURL implements [llm.Codec].
func (Codec) GetModelsURL(endpoint llm.Endpoint) (string, http.Header) {
	return endpoint.GetRootURL() + "/models", llm.NewBearerHeader(endpoint.APIKey)
}

// Stream implements [llm.Codec].
func (c Codec) Stream(exchange *llm.Exchange, request llm.Request, dialect llm.Dialect, reply *llm.ReplyBuilder) error {
	body, err := c.EncodeRequest(request, dialect)
	if err != nil {
		return err
	}
	address, header := c.GetCallURL(request.Endpoint)
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "text/event-stream")
	response, err := exchange.Send(http.MethodPost, address, header, body)
	if err != nil {
		return err
	}
	events, decoder := eventstream.NewReader(response), &streamDecoder{reply: reply, tools: request.Tools}
	for {
		event, err := events.ReadEvent()
		if events.SawDone() {
			exchange.MarkComplete()
		}
		if err != nil {
			return decoder.finish(err, events)
		}
		if err := decoder.addEvent(event); err != nil {
			return err
		}
		exchange.SetFinished(decoder.isFinished && !decoder.hasResumed)
	}
}
