package llm

import (
	"fmt"
	"time"
)

// Kind classifies a failure for the caller.
type Kind string

// The kinds of failure.
const (
	Temporary     Kind = "temporary"       // a rate limit, an outage, an interrupted or idle stream
	Unreachable   Kind = "unreachable"     // no connection could be made
	Adjusted      Kind = "adjusted"        // the client adapted the request to a rejection: retry at once
	BadKey        Kind = "bad_key"         // the key is missing, wrong or not allowed
	NoCredit      Kind = "no_credit"       // the account has no credit
	MaybeNoCredit Kind = "maybe_no_credit" // either NoCredit or a per-minute rate limit
	NoModel       Kind = "no_model"        // the provider does not know the model
	NoRoute       Kind = "no_route"        // a relay has no channel for the model, perhaps only for now
	BadURL        Kind = "bad_url"         // the server at the base URL does not implement this API
	Overflow      Kind = "overflow"        // the conversation does not fit the model's context
	Filtered      Kind = "filtered"        // a content filter or the model declined; the same input will fail again
	Truncated     Kind = "truncated"       // the reply reached the output cap
	Empty         Kind = "empty"           // the reply has neither text nor tool calls
	TextToolCall  Kind = "text_tool_call"  // a tool call came as markup, which the server should have parsed
	TooLarge      Kind = "too_large"       // the reply exceeded one of this package's size limits
	Rejected      Kind = "refused"         // any other rejection of the request
)

// Error is a failed request. It holds no secret and no part of the request.
type Error struct {
	Kind Kind
	// Status is the HTTP status, or 0 if no response came.
	Status int
	// Detail is one short line, usually the provider's message.
	Detail string
	// RetryAfter is the delay that the provider requested, up to MaxRetryAfter.
	RetryAfter time.Duration
	// RequiredAPI is the wire format that the endpoint needs instead, if a BadURL response revealed it.
	RequiredAPI API
}

// ErrStreamEndedEarly is a response that ended before the provider marked it as complete.
var ErrStreamEndedEarly = Errorf(Temporary, "the stream ended before the reply did")

// ErrChatCompletionsResponse is a chat completion in response to a request in another format.
var ErrChatCompletionsResponse error = &Error{Kind: BadURL, Detail: "the response is a chat completion", RequiredAPI: ChatCompletions}

// Errorf returns an *[Error] of the given kind.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("%s: %s", e.Kind, e.Detail)
	}
	return fmt.Sprintf("%s (HTTP %d): %s", e.Kind, e.Status, e.Detail)
}
