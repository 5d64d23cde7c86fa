package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"

	"sansheng/internal/llm/internal/rawjson"
)

// Role identifies the author of a message.
type Role string

// The roles of a conversation.
const (
	System     Role = "system"
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// Message is one turn of a conversation. Its JSON form is stored: add fields, never rename them.
type Message struct {
	Role Role `json:"role"`
	// Content never holds the think block with which some models begin.
	Content string `json:"content,omitempty"`
	// Images follow Content in a User message.
	Images []Image    `json:"images,omitempty"`
	Calls  []ToolCall `json:"calls,omitempty"`
	// CallID names the call that a ToolResult answers.
	CallID string  `json:"call_id,omitempty"`
	Opaque *Opaque `json:"opaque,omitempty"`
}

// Opaque is what a provider needs replayed with an assistant turn. Only the model that produced it receives it.
type Opaque struct {
	// EndpointID is [Endpoint.ID] of the model that produced the turn.
	EndpointID string `json:"origin"`
	// ThinkBlock is the block that was removed from the start of Content, with its tags.
	ThinkBlock string `json:"think,omitempty"`

	// API names the wire format of Blocks, which is the turn in its original order.
	API    API     `json:"api,omitempty"`
	Blocks []Block `json:"blocks,omitempty"`
	// ReasoningTokens is the size of the reasoning in Blocks, which encrypted data does not reveal.
	ReasoningTokens int `json:"tokens,omitempty"`

	// The remaining fields belong to chat completions. An empty reasoning text differs from an absent one.
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        *string           `json:"reasoning,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage   `json:"extra_content,omitempty"`
	// CallExtras holds each tool call's extra_content by call ID.
	CallExtras map[string]json.RawMessage `json:"call_extras,omitempty"`
}

// Block is one part of an assistant turn. Exactly one of Reasoning, Text and CallID is set.
type Block struct {
	// Reasoning is a signed thinking block or an encrypted reasoning item, as the provider sent it.
	Reasoning json.RawMessage `json:"reasoning,omitempty"`
	Text      string          `json:"text,omitempty"`
	// Phase is the Responses API's label for Text: commentary or final_answer.
	Phase string `json:"phase,omitempty"`
	// CallID refers to one of the message's Calls.
	CallID string `json:"call_id,omitempty"`
}

// GetBlocks returns the parts of an assistant message in order.
func (m Message) GetBlocks() []Block {
	if m.Opaque != nil && m.Opaque.Blocks != nil {
		return m.Opaque.Blocks
	}
	var blocks []Block
	if !isBlank(m.Content) {
		blocks = append(blocks, Block{Text: m.Content})
	}
	for _, call := range m.Calls {
		blocks = append(blocks, Block{CallID: call.ID})
	}
	return blocks
}

// HasReasoning reports whether the model reasoned before it answered.
func (m Message) HasReasoning() bool { return estimateReasoning(m.Opaque) > emptyThinkTokens }

// emptyThinkTokens is the size of the empty think block that some models write with reasoning off.
const emptyThinkTokens = 6

// GetCall returns the call of m that has the given ID, or the zero value.
func (m Message) GetCall(id string) ToolCall {
	index := slices.IndexFunc(m.Calls, func(call ToolCall) bool { return call.ID == id })
	if index < 0 {
		return ToolCall{}
	}
	return m.Calls[index]
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is unique in the conversation.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a valid JSON object.
	Arguments json.RawMessage `json:"arguments"`
	// InvalidReason is set if the model's arguments were unusable. Arguments is then {}, and the call must not run.
	InvalidReason string `json:"broken,omitempty"`
}

// GetArgumentsText returns Arguments with the same bytes before and after storage.
func (c ToolCall) GetArgumentsText() string {
	return cmp.Or(string(rawjson.Canonicalize(c.Arguments)), "{}")
}

var portableCallIDPattern = regexp.MustCompile(`^[\w-]{1,64}$`)

// NormalizeCallID returns id, or a digest of it if Anthropic or OpenAI would reject it, as they do Kimi's
// "functions.read:0" after a fallback.
func NormalizeCallID(id string) string {
	if portableCallIDPattern.MatchString(id) {
		return id
	}
	return "call_" + computeDigest(id)
}

func computeDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
