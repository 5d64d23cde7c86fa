// Package llmtest serves the dialects and failures of real providers around replies that a test chooses.
// One handler serves all three wire formats, selected by the request's path.
//
//	for _, scenario := range llmtest.Scenarios {
//		server := httptest.NewServer(scenario.Handler(func(llmtest.Request) llmtest.Intent {
//			return llmtest.Intent{Text: `{"ok":true}`}
//		}))
//		// With scenario.Extra in the settings and retries allowed, a call succeeds or ends with scenario.FinalFailure.
//	}
//
// A scenario's name begins with the number of its kind of failure; those that share a number share a cause.
package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"sansheng/internal/llm"
)

// Intent is the reply to deliver.
type Intent struct {
	Text  string
	Calls []Call
	// Unfragmented sends each part in one event. FragmentDelay is the delay before each fragment of Text.
	Unfragmented  bool
	FragmentDelay time.Duration
}

// Call is a tool call to deliver. The handler gives it an ID.
type Call struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Request is a request in any format, converted to the shape of chat completions.
type Request struct {
	API      llm.API
	Model    string
	Messages []Message
	// Tools holds the names of the tools that the model may call.
	Tools       []string
	ReplySchema json.RawMessage
	OutputCap   int

	Fields map[string]json.RawMessage
	Header http.Header
	Body   []byte
	// Disconnected is closed when the client disconnects.
	Disconnected <-chan struct{}
}

// Message is one turn of a Request.
type Message struct {
	Role, Content string
	// Images holds data: URLs.
	Images []string
	Calls  []ReplayedCall
	CallID string
	// Reasoning is the replayed reasoning, and Signature its signature or encrypted form.
	Reasoning *string
	Signature string
	// ReasoningContent is chat completions' other name for Reasoning.
	ReasoningContent *string
}

// ReplayedCall is a tool call in an assistant turn.
type ReplayedCall struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     Call            `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

// Scenario is one provider's way of responding.
type Scenario struct {
	Name string
	// APIs lists the wire formats in which the scenario occurs. Nil means all.
	APIs []llm.API
	// FinalFailure is the error kind that retries do not resolve. If it is empty, the intended reply is delivered, perhaps
	// after retries.
	FinalFailure llm.Kind
	// FirstFailure is the error kind of the first request, if that needs a retry or an adaptation.
	FirstFailure llm.Kind
	// Extra is the endpoint's extra request fields, without which the scenario has nothing to reject.
	Extra map[string]json.RawMessage
	// JSONOnly marks a scenario that wraps the text, so that only a JSON object can be recovered from it.
	JSONOnly bool

	respond behavior
}

// AppliesTo reports whether the scenario occurs in api.
func (s Scenario) AppliesTo(api llm.API) bool { return s.APIs == nil || slices.Contains(s.APIs, api) }

// wireFormat reads one request and writes its response. Finish reasons are spelt as in chat completions.
type wireFormat interface {
	decodeRequest() error
	sendText(fragment string)
	sendReasoning()
	sendCall(index int, name string, fragments []string)
	sendFinish(reason string)
	sendError(code, message string)
}

// Handler calls script only when it is about to deliver a reply, possibly from several goroutines. Like a strict provider,
// it rejects any malformed request.
func (s Scenario) Handler(script func(Request) Intent) http.Handler {
	var requestCount atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		x := &exchange{w: w, script: script, requestNumber: requestCount.Add(1), eventFormat: "data: %s\n\n"}
		x.Header, x.Disconnected = r.Header, r.Context().Done()
		x.Body, _ = io.ReadAll(r.Body)
		switch {
		case strings.HasSuffix(r.URL.Path, "/responses"):
			x.API, x.wireFormat = llm.Responses, &responsesFormat{exchange: x}
		case strings.HasSuffix(r.URL.Path, "/v1/messages"):
			x.API, x.wireFormat = llm.Anthropic, &anthropicFormat{exchange: x}
		default:
			x.API, x.wireFormat = llm.ChatCompletions, &chatFormat{exchange: x}
		}
		if err := cmp.Or(json.Unmarshal(x.Body, &x.Fields), x.decodeRequest(), x.validateHistory()); err != nil {
			x.reject(http.StatusBadRequest, formatError("invalid_request_error", err.Error()))
			return
		}
		s.respond(x)
	})
}

// validateHistory rejects a misplaced system message, empty content, and malformed or unpaired tool calls.
func (r Request) validateHistory() error {
	unanswered := map[string]bool{}
	for i, message := range r.Messages {
		switch {
		case message.Role == "system" && i > 0:
			return errors.New("system turn has to be first")
		case message.Content == "" && len(message.Calls) == 0:
			return errors.New("missing field `content`")
		case message.Role == "tool" && !unanswered[message.CallID]:
			return errors.New("tool message has no earlier call")
		case message.Role != "tool" && len(unanswered) > 0:
			return errors.New("a tool call has no result")
		}
		delete(unanswered, message.CallID)
		for _, call := range message.Calls {
			if call.ID == "" || unanswered[call.ID] || call.Type != "function" || !json.Valid([]byte(call.Function.Arguments)) {
				return errors.New("a tool call needs an id of its own, a type, and arguments that are JSON")
			}
			unanswered[call.ID] = true
		}
	}
	if len(unanswered) > 0 {
		return errors.New("a tool call has no result")
	}
	return nil
}

// rejectUnknownFields returns an error for a top-level field that the vendor's API does not have.
func (r Request) rejectUnknownFields(known string) error {
	for name := range r.Fields {
		if !slices.Contains(strings.Fields(known), name) {
			return fmt.Errorf("unknown parameter: %s", name)
		}
	}
	return nil
}

type object = map[string]any

type exchange struct {
	Request
	wireFormat
	w             http.ResponseWriter
	script        func(Request) Intent
	requestNumber int64
	eventFormat   string
	// outputTokens is reported as the reply's size, if not zero.
	outputTokens int
}

// The reasoning that every format sends, and expects to be replayed.
const (
	ReasoningText      = "Let me weigh {this}."
	ReasoningSignature = "c2ln"
)

func encodeJSON(value any) string {
	encoded, _ := json.Marshal(value) // only maps, slices and strings come here
	return string(encoded)
}

func formatError(code, message string) string {
	return encodeJSON(object{"error": object{"message": message, "type": "invalid_request_error", "param": nil, "code": code}})
}

// splitText returns fragments short enough to split the tags in text.
func splitText(text string) (fragments []string) {
	runes := []rune(text)
	for fragment := range slices.Chunk(runes, max(3, len(runes)/40)) {
		fragments = append(fragments, string(fragment))
	}
	return fragments
}

func (x *exchange) write(text string) {
	_, _ = io.WriteString(x.w, text) // the test detects a client that has disconnected
	_ = http.NewResponseController(x.w).Flush()
}

// reject responds with body, in which $KEY echoes the API key.
func (x *exchange) reject(status int, body string) {
	key := cmp.Or(x.Header.Get("X-Api-Key"), strings.TrimPrefix(x.Header.Get("Authorization"), "Bearer "))
	x.w.WriteHeader(status)
	x.write(strings.ReplaceAll(body, "$KEY", key))
}

func (x *exchange) sendData(events ...string) {
	x.w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		x.write(fmt.Sprintf(x.eventFormat, event))
	}
}

// sendEvent sends a named event, as the Responses and Messages APIs do.
func (x *exchange) sendEvent(name string, fields object) {
	fields["type"] = name
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.write("event: " + name + "\n" + fmt.Sprintf(x.eventFormat, encodeJSON(fields)))
}

func (x *exchange) getIntent() Intent { return x.script(x.Request) }

func (x *exchange) getCallID(index int) string {
	return fmt.Sprintf("call_%d_%d", x.requestNumber, index)
}

func (x *exchange) countTokens() (input, output int) {
	return len(x.Body)/3 + 1, cmp.Or(x.outputTokens, 20)
}

// sendIntent streams intent, and returns the finish reason that suits it.
func (x *exchange) sendIntent(intent Intent) (reason string) {
	split := splitText
	if intent.Unfragmented {
		split = func(text string) []string { return []string{text} }
	}
	for _, fragment := range split(intent.Text) {
		time.Sleep(intent.FragmentDelay)
		x.sendText(fragment)
	}
	reason = "stop"
	for i, call := range intent.Calls {
		reason = "tool_calls"
		x.sendCall(i, call.Name, split(call.Arguments))
	}
	return reason
}
