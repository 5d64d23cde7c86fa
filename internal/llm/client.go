// Package llm requests the next turn of a conversation from a model provider.
//
//	client := llm.NewClient() // one for the process
//	endpoint := llm.Endpoint{Codec: responses.Codec{}, BaseURL: baseURL, APIKey: key, Model: model}
//	reply, err := client.Complete(ctx, llm.Request{Endpoint: endpoint, Messages: messages, MaxTokens: 4096})
//	plan, err := llm.Extract(reply.Message.Content, (*Plan).Validate)
//
// Each wire format is a [Codec] in a subpackage. The client is liberal in what it reads, but never accepts
// a truncated or ambiguous reply. It does not retry: the caller does, guided by [Error.Kind].
package llm

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Limits on one reply. The longest real replies, of 128,000 tokens, hold 0.5 MB and take 40 MB to stream.
const (
	MaxReplyBytes  = 4 << 20  // text, reasoning and tool calls together
	MaxEventBytes  = 16 << 20 // one event, or a body that is not a stream
	MaxStreamBytes = 64 << 20 // everything on the wire
	MaxToolCalls   = 256
	MaxRetryAfter  = 5 * time.Minute
)

const (
	maxIdleConnections   = 1024
	maxRejectedReasoning = 1 << 14
)

// Client calls any number of endpoints concurrently, and learns the [Dialect] of each.
type Client struct {
	// IdleTimeout bounds the time between bytes, and RequestTimeout a whole request. Set them, and
	// HTTPClient, before the first call.
	IdleTimeout, RequestTimeout time.Duration
	HTTPClient                  *http.Client

	// parent, if set, has the dialects that this client has not changed.
	parent *Client

	mu       sync.Mutex
	dialects map[string]Dialect // by Endpoint.ID
	// rejectedReasoning holds the keys of blocks that a provider no longer accepts, as after compaction.
	rejectedReasoning *lru.Cache[string, struct{}]
	encodedImages     *lru.Cache[string, encodedImage] // by Image.Hash
}

// NewClient returns a client whose timeouts suit a local model that reads a long prompt, and providers
// that queue a request for half an hour behind keep-alives.
func NewClient() *Client {
	client := &Client{
		IdleTimeout:    5 * time.Minute,
		RequestTimeout: time.Hour,
		dialects:       map[string]Dialect{},
		HTTPClient: &http.Client{
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				DialContext:         (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
				TLSHandshakeTimeout: 20 * time.Second,
				ForceAttemptHTTP2:   true,
				HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
				MaxIdleConns:        maxIdleConnections,
				MaxIdleConnsPerHost: maxIdleConnections,
				IdleConnTimeout:     50 * time.Second,
			},
			// Following a redirect would be a second request, and could send the API key to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	// lru.New fails only for a size below one.
	client.rejectedReasoning, _ = lru.New[string, struct{}](maxRejectedReasoning)
	client.encodedImages, _ = lru.New[string, encodedImage](2 * maxRequestImages)
	return client
}

// Complete makes exactly one HTTP request. Its error is an *[Error], ctx's own, or one from
// request.LoadImage. Reply.Usage is valid on error too: estimated for an aborted or truncated stream,
// and zero for a rejected request.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	if err := cmp.Or(ctx.Err(), request.Endpoint.validate()); err != nil {
		return Reply{}, err
	}
	dialect := c.GetDialect(request.Endpoint)
	request, err := c.normalizeRequest(request, dialect)
	if err != nil {
		return Reply{}, err
	}
	return c.send(ctx, request, dialect, (*ReplyBuilder).buildMessage)
}

// send makes the HTTP request, and passes a complete response to buildMessage.
func (c *Client) send(ctx context.Context, request Request, dialect Dialect, buildMessage func(*ReplyBuilder) (Message, error)) (Reply, error) {
	exchange := c.startExchange(ctx, request.Endpoint, request.Header)
	defer exchange.close()
	exchange.redirectURL = dialect.redirectURL

	builder := newReplyBuilder(request, dialect.GetOutputCap(request))
	if err := request.Endpoint.Codec.Stream(exchange, request, dialect, builder); err != nil {
		var usage Usage
		rejection, isRejected := errors.AsType[*providerError](err)
		if builder.hasStarted() || exchange.isConnected.Load() && !isRejected {
			usage = builder.getUsage(false)
		}
		if isRejected {
			err = c.adaptDialect(rejectedRequest{rejection, request, dialect})
		}
		return Reply{Usage: usage}, exchange.classifyError(ctx, err)
	}
	message, err := buildMessage(builder)
	if err != nil {
		return Reply{Usage: builder.getUsage(true)}, exchange.classifyError(ctx, err)
	}
	return Reply{
		Message: message, Usage: builder.getUsage(true), PromptTruncated: builder.isPromptTruncated(),
		OutputTruncated: classifyFinishReason(builder.finishReason) == Truncated,
	}, nil
}

// GetDialect returns what the client has learned about endpoint.
func (c *Client) GetDialect(endpoint Endpoint) Dialect {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.getDialectLocked(endpoint)
}

func (c *Client) getDialectLocked(endpoint Endpoint) Dialect {
	dialect, isKnown := c.dialects[endpoint.ID()]
	if !isKnown && c.parent != nil {
		return c.parent.GetDialect(endpoint)
	}
	return dialect
}

// UpdateDialect applies update to the dialect of endpoint.
func (c *Client) UpdateDialect(endpoint Endpoint, update func(*Dialect)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	dialect := c.getDialectLocked(endpoint)
	update(&dialect)
	c.dialects[endpoint.ID()] = dialect
}

// API names a wire format, as the api setting spells it.
type API string

// The wire formats.
const (
	ChatCompletions API = "chat_completions"
	Responses       API = "responses"
	Anthropic       API = "anthropic"
)

// Codec implements one wire format. Timeouts, size limits, error classification and redaction are the
// [Client]'s, so they are the same for all.
type Codec interface {
	API() API
	// EncodeRequest returns the body that Stream would send.
	EncodeRequest(request Request, dialect Dialect) ([]byte, error)
	// Stream sends one HTTP request through exchange and decodes the response into reply. It returns nil
	// only if the provider marked the response as complete.
	Stream(exchange *Exchange, request Request, dialect Dialect, reply *ReplyBuilder) error
	// GetModelsURL returns the address that lists the endpoint's models, and its authentication headers.
	GetModelsURL(endpoint Endpoint) (string, http.Header)
}

// NewBearerHeader returns the Authorization header for apiKey, which may be empty.
func NewBearerHeader(apiKey string) http.Header {
	header := http.Header{}
	if apiKey != "" {
		header.Set("Authorization", "Bearer "+apiKey)
	}
	return header
}
