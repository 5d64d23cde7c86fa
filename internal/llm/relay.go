package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// RelayCodec is what a gateway needs of a wire format to pass another program's request through.
type RelayCodec interface {
	Codec
	// GetCallURL returns the address of the endpoint's model calls, and its authentication headers.
	GetCallURL(endpoint Endpoint) (string, http.Header)
	// ConvertParameters converts or deletes the chat completions fields that Endpoint.Extra may hold for any API.
	ConvertParameters(parameters Parameters)
	// NewUsageDecoder returns a decoder that adds the usage, the finish reason and the output text of one response to reply.
	NewUsageDecoder(reply *ReplyBuilder) UsageDecoder
}

// UsageDecoder reads one event of a stream, or a whole response. It returns an error for a provider's error.
type UsageDecoder func(event json.RawMessage) (StreamState, error)

// StreamState is how much of a response has arrived.
type StreamState int

// The states of a stream.
const (
	StreamOpen     StreamState = iota
	StreamFinished             // the finish reason has arrived, and usage may follow
	StreamComplete             // the last event has arrived
)

// InputEstimate is the estimated size of a relayed request.
type InputEstimate struct {
	// OpaqueTokens counts images, files and encrypted reasoning.
	TextTokens, OpaqueTokens int
}

// AddText counts one string of the request.
func (e *InputEstimate) AddText(text string) { e.TextTokens += estimateTokens(text) }

// GetTotal returns the number of input tokens.
func (e *InputEstimate) GetTotal() int { return e.TextTokens + e.OpaqueTokens }

// Relay is [Client.Complete] for a codec that sends another program's request and passes the response on. Reply.Message
// is empty.
func (c *Client) Relay(ctx context.Context, request Request) (Reply, error) {
	if err := cmp.Or(ctx.Err(), request.Endpoint.validate()); err != nil {
		return Reply{}, err
	}
	return c.send(ctx, request, c.GetDialect(request.Endpoint), func(*ReplyBuilder) (Message, error) { return Message{}, nil })
}

// NewChild returns a client with the connections, timeouts and dialects of c. What the child learns does not change the
// dialects of c, so an untrusted request that provokes a rejection affects no other caller.
func (c *Client) NewChild() *Client {
	return &Client{
		IdleTimeout: c.IdleTimeout, RequestTimeout: c.RequestTimeout, HTTPClient: c.HTTPClient,
		parent: c, dialects: map[string]Dialect{}, rejectedReasoning: c.rejectedReasoning, encodedImages: c.encodedImages,
	}
}

// minOutputSecretBytes is the length below which a secret is likely to be an ordinary word, such as the key "ollama".
const minOutputSecretBytes = 8

// publicHeaders hold no secret, and their values may occur in a model's output.
var publicHeaders = []string{"Accept", "Anthropic-Beta", "Anthropic-Version", "Content-Type", "Http-Referer", "User-Agent", "X-Title"}

// ListOutputSecrets returns the secrets to redact from a successful response, where a false positive corrupts the output.
func (e Endpoint) ListOutputSecrets() []string {
	e.Header = e.Header.Clone()
	for _, name := range publicHeaders {
		e.Header.Del(name)
	}
	secrets := slices.DeleteFunc(listSecrets(e), func(secret string) bool { return len(secret) < minOutputSecretBytes })
	for _, secret := range secrets {
		if strings.Contains(secret, "/") { // some JSON encoders escape a slash
			secrets = append(secrets, strings.ReplaceAll(secret, "/", `\/`))
		}
	}
	return secrets
}
