package gateway

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/eventstream"
	"sansheng/internal/support/redact"
)

// NewCall returns the argument of [llm.Client.Relay] that sends the request to endpoint with at most outputCap output tokens,
// and writes a successful reply to response. outputCap must be positive.
func (r *Request) NewCall(endpoint llm.Endpoint, outputCap int, response *Response) llm.Request {
	if endpoint.Codec.API() != r.API() {
		endpoint.Extra = nil // it is written for another format
	}
	endpoint.Codec = relayCodec{RelayCodec: r.format.codec, request: r, response: response}
	header := r.header.Clone()
	if betas := slices.Concat(endpoint.Header["Anthropic-Beta"], header["Anthropic-Beta"]); len(betas) > 1 {
		header.Set("Anthropic-Beta", strings.Join(betas, ","))
	}
	return llm.Request{Endpoint: endpoint, RelayedInput: r.Input, MaxTokens: outputCap, Header: header}
}

// relayCodec is the [llm.Codec] of one relayed request.
type relayCodec struct {
	llm.RelayCodec
	request  *Request
	response *Response
}

// EncodeRequest implements [llm.Codec].
func (c relayCodec) EncodeRequest(call llm.Request, dialect llm.Dialect) ([]byte, error) {
	return c.request.encode(call, dialect), nil
}

// Stream implements [llm.Codec]. It writes no error to the response: the caller may retry until the response has started.
func (c relayCodec) Stream(exchange *llm.Exchange, call llm.Request, dialect llm.Dialect, reply *llm.ReplyBuilder) error {
	address, header := c.GetCallURL(call.Endpoint)
	header.Set("Content-Type", "application/json")
	if c.request.isStream {
		header.Set("Accept", "text/event-stream")
	}
	body, err := exchange.Send(http.MethodPost, address, header, c.request.encode(call, dialect))
	if err != nil {
		return err
	}
	events, decodeUsage, secrets := eventstream.NewReader(body), c.NewUsageDecoder(reply), call.Endpoint.ListOutputSecrets()
	for state := llm.StreamOpen; state != llm.StreamComplete; {
		event, err := events.ReadEvent()
		if err != nil {
			return c.finishStream(exchange, events, state, err)
		}
		state, err = decodeUsage(event)
		if err != nil {
			return err
		}
		text := redact.Exact(string(event), "[redacted]", secrets)
		if events.SawBareJSON() && !c.request.isStream && !c.response.HasStarted() {
			if state == llm.StreamOpen { // a body that is not a reply is an error in an unknown shape
				return llm.ParseProviderError(event, llm.Temporary)
			}
			c.response.writeBody(http.StatusOK, text)
			break
		}
		c.response.writeEvent(text)
		exchange.SetFinished(state == llm.StreamFinished)
	}
	exchange.MarkComplete()
	c.response.isComplete = true
	return nil
}

// finishStream ends a stream in the given state after reading stopped with readErr.
func (c relayCodec) finishStream(exchange *llm.Exchange, events *eventstream.Reader, state llm.StreamState, readErr error) error {
	isChat := c.API() == llm.ChatCompletions
	isFinished := state == llm.StreamFinished || isChat && events.SawDone() && c.response.HasStarted()
	switch {
	case isFinished && !llm.IsProviderError(readErr) && !events.HasPartialEvent():
	case errors.Is(readErr, io.EOF), errors.Is(readErr, io.ErrUnexpectedEOF):
		return llm.ErrStreamEndedEarly
	default:
		return readErr
	}
	if events.SawDone() {
		exchange.MarkComplete()
	}
	if isChat {
		c.response.writeEvent("[DONE]")
	} else {
		c.response.writeEvent(`{"type":"message_stop"}`) // a Responses stream is never in the state StreamFinished
	}
	c.response.isComplete = true
	return nil
}
