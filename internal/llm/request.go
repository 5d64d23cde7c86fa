package llm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Endpoint is one model at one provider.
type Endpoint struct {
	Codec                  Codec
	BaseURL, APIKey, Model string
	// Extra is merged into the request body, and a JSON null deletes a key. It cannot replace the model,
	// the messages, the tools or streaming, ask for several choices, or raise the output cap.
	Extra map[string]json.RawMessage
	// Header values are treated as secrets.
	Header http.Header
	// AcceptsImages overrides what the client has learned, if not nil.
	AcceptsImages *bool
}

// ID identifies the model, the address and the wire format. It is a digest because an address can hold a
// secret and IDs are stored.
func (e Endpoint) ID() string {
	key := strings.TrimRight(e.BaseURL, "/") + "\n" + e.Model
	if api := e.Codec.API(); api != ChatCompletions { // stored IDs of chat completions endpoints omit the API
		key += "\n" + string(api)
	}
	return computeDigest(key)
}

func (e Endpoint) validate() error {
	address, err := url.Parse(e.BaseURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return Errorf(BadURL, "the base URL must begin with http:// or https:// and a host")
	}
	return nil
}

// GetRootURL returns BaseURL without its query, which the transport adds to every request.
func (e Endpoint) GetRootURL() string {
	root, _, _ := strings.Cut(e.BaseURL, "?")
	return strings.TrimRight(root, "/")
}

// IsVendorHost reports whether the address is OpenAI's or Anthropic's own.
func (e Endpoint) IsVendorHost() bool { return GetDefaultAPI(e.BaseURL) != ChatCompletions }

// GetDefaultAPI returns the native API of OpenAI's and Anthropic's own hosts, and ChatCompletions for any other.
func GetDefaultAPI(baseURL string) API {
	address, err := url.Parse(baseURL)
	if err != nil {
		return ChatCompletions
	}
	switch host := "." + strings.ToLower(address.Hostname()); {
	case strings.HasSuffix(host, ".api.openai.com"):
		return Responses
	case host == ".api.anthropic.com":
		return Anthropic
	}
	return ChatCompletions
}

// Tool is a function that the model may call. A nil Schema means that it takes no arguments.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request asks for the next turn of a conversation.
type Request struct {
	Endpoint Endpoint
	Messages []Message
	Tools    []Tool
	// ForbidToolCalls asks for a text reply although Tools is not empty.
	ForbidToolCalls bool
	// ReplySchema is the JSON Schema of the text reply. It is sent where the provider supports it.
	ReplySchema json.RawMessage
	// MaxTokens caps the output. Zero leaves the cap to the provider.
	MaxTokens int
	// CacheKey is shared by requests that begin with the same bytes.
	CacheKey string
	// LoadImage returns the stored file with the given [Image.Hash].
	LoadImage func(hash string) ([]byte, error)
	// Header is sent in addition to the endpoint's, and is not secret.
	Header http.Header
	// OnText, if set, receives the answer as it streams. It is a preview: only the Reply counts.
	OnText func(delta string)
	// RelayedInput is the size of a request for [Client.Relay], which has no Messages or Tools.
	RelayedInput InputEstimate
}

func (r Request) estimateInput() int {
	return EstimateInput(r.Messages, r.Tools) + r.RelayedInput.GetTotal()
}

// AllowsToolCalls reports whether the model may answer with a tool call.
func (r Request) AllowsToolCalls() bool { return len(r.Tools) > 0 && !r.ForbidToolCalls }

// Usage counts the tokens of one request.
type Usage struct {
	Input, Output int
	// CacheRead and CacheWrite are the parts of Input that were read from and written to the provider's
	// cache. Each is nil if the provider does not report it.
	CacheRead, CacheWrite *int
	// Estimated is set when a count is not the provider's own.
	Estimated bool
}

// Reply is a complete assistant turn.
type Reply struct {
	Message Message
	Usage   Usage
	// PromptTruncated is set if the provider counted far fewer input tokens than were sent, as a server
	// does that silently drops what exceeds its context window.
	PromptTruncated bool
	// OutputTruncated is set if a relayed reply reached the output cap. [Client.Complete] returns an error instead.
	OutputTruncated bool
}

// emptyContent replaces empty content, which strict servers reject.
const emptyContent = "(no output)"

// normalizeRequest returns the request as every codec expects it: at most one system message, which is
// first; no empty content; a schema for each tool; image data loaded; and no other model's opaque data.
func (c *Client) normalizeRequest(request Request, dialect Dialect) (Request, error) {
	messages := make([]Message, 0, len(request.Messages))
	for _, message := range request.Messages {
		switch {
		case message.Role == System && len(messages) == 1 && messages[0].Role == System:
			messages[0].Content += "\n\n" + message.Content
			continue
		case message.Role == System && len(messages) > 0:
			message.Role = User
		}
		if len(message.Calls) == 0 && isBlank(message.Content) {
			message.Content = emptyContent
		}
		messages = append(messages, message)
	}
	c.dropUnusableReasoning(messages, request.Endpoint.ID())
	request.Messages = messages
	request.Tools = slices.Clone(request.Tools)
	for i, tool := range request.Tools {
		if len(tool.Schema) == 0 {
			request.Tools[i].Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
	}
	if err := c.loadImages(request, dialect.AcceptsImages(request.Endpoint)); err != nil {
		return request, fmt.Errorf("load images: %w", err)
	}
	return request, nil
}

func (c *Client) dropUnusableReasoning(messages []Message, endpointID string) {
	for i, message := range messages {
		if message.Opaque == nil {
			continue
		}
		if message.Opaque.EndpointID != endpointID || c.rejectedReasoning.Contains(getReasoningKey(message)) {
			messages[i].Opaque = nil
		}
	}
}

// getReasoningKey identifies the signed or encrypted reasoning of a message. It is empty if there is none.
func getReasoningKey(message Message) string {
	for _, block := range message.GetBlocks() {
		if block.Reasoning != nil {
			return computeDigest(string(block.Reasoning))
		}
	}
	return ""
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
