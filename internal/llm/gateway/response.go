package gateway

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"sansheng/internal/llm"
)

// Response writes the response to one request of an agent, in the agent's wire format. It ignores write errors, because
// net/http then cancels the request's context.
type Response struct {
	// BeforeWrite, if set, is called once, before the first byte is written.
	BeforeWrite func()

	writer     http.ResponseWriter
	api        llm.API
	hasStarted bool
	// isComplete is set after the last byte of a response, which no error may follow.
	isComplete bool
}

// NewResponse returns a response that writes to w in the wire format api.
func NewResponse(w http.ResponseWriter, api llm.API) *Response { return &Response{writer: w, api: api} }

// HasStarted reports whether any byte has been written.
func (r *Response) HasStarted() bool { return r.hasStarted }

func (r *Response) start(status int, contentType string) {
	if r.hasStarted {
		return
	}
	r.hasStarted = true
	if r.BeforeWrite != nil {
		r.BeforeWrite()
	}
	r.writer.Header().Set("Content-Type", contentType)
	r.writer.WriteHeader(status)
}

func (r *Response) writeBody(status int, body string) {
	r.start(status, "application/json")
	_, _ = io.WriteString(r.writer, body)
	r.isComplete = true
}

// lineBreakRemover keeps a value on one line. Valid JSON has line breaks only between tokens.
var lineBreakRemover = strings.NewReplacer("\n", "", "\r", "")

// writeEvent sends data as one server-sent event.
func (r *Response) writeEvent(data string) {
	r.start(http.StatusOK, "text/event-stream")
	frame := "data: " + lineBreakRemover.Replace(data) + "\n\n"
	var event struct {
		Type string `json:"type"`
	}
	if r.api != llm.ChatCompletions && json.Unmarshal([]byte(data), &event) == nil && event.Type != "" {
		frame = "event: " + lineBreakRemover.Replace(event.Type) + "\n" + frame
	}
	_, _ = io.WriteString(r.writer, frame)
	_ = http.NewResponseController(r.writer).Flush()
}

type jsonFields = map[string]any

func encodeFields(value jsonFields) string {
	encoded, _ := json.Marshal(value) // it holds only strings, numbers, maps and slices
	return string(encoded)
}

// WriteModels sends a model list that both OpenAI's and Anthropic's clients can read.
func (r *Response) WriteModels(names []string) {
	var models []jsonFields
	for _, name := range names {
		models = append(models, jsonFields{"id": name, "object": "model", "type": "model", "display_name": name, "created": 0, "owned_by": "sansheng"})
	}
	r.writeBody(http.StatusOK, encodeFields(jsonFields{"object": "list", "data": models, "has_more": false}))
}

// WriteTokenCount sends the response to a count_tokens request.
func (r *Response) WriteTokenCount(inputTokens int) {
	r.writeBody(http.StatusOK, encodeFields(jsonFields{"input_tokens": inputTokens}))
}

// errorTypes has Anthropic's error type for each status whose type is not invalid_request_error.
var errorTypes = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusPaymentRequired: "billing_error", http.StatusForbidden: "permission_error",
	http.StatusNotFound: "not_found_error", http.StatusRequestEntityTooLarge: "request_too_large", http.StatusBadGateway: "api_error",
}

// WriteError sends an error with status, an error event if a stream is open, or nothing if the response is complete. message
// must hold no secret.
func (r *Response) WriteError(status int, message string) { r.writeError(status, "", message) }

// WriteFailure sends a provider's failure. The provider's own body is not passed on, because it may echo the key.
func (r *Response) WriteFailure(failure *llm.Error) {
	status := http.StatusBadRequest
	if failure.Status/100 == 4 {
		status = failure.Status
	}
	switch failure.Kind {
	case llm.Overflow:
		// Agents compact on OpenAI's code or Anthropic's wording, and other providers use neither.
		const wording = "prompt is too long"
		message := failure.Detail
		if !strings.Contains(message, wording) {
			message = wording + ": " + message
		}
		r.writeError(status, "context_length_exceeded", message)
	case llm.Rejected:
		r.WriteError(status, failure.Detail)
	case llm.Filtered:
		r.writeError(status, "invalid_prompt", failure.Detail)
	default:
		r.writeError(http.StatusBadGateway, "server_error", failure.Detail)
	}
}

func (r *Response) writeError(status int, code, message string) {
	errorType := cmp.Or(errorTypes[status], "invalid_request_error")
	details := jsonFields{"type": errorType, "code": cmp.Or(code, errorType), "message": message}
	body := encodeFields(jsonFields{"type": "error", "error": details})
	switch {
	case r.isComplete:
	case !r.hasStarted:
		r.writer.Header().Set("X-Should-Retry", "false") // the vendors' SDKs read it; the gateway has already retried
		r.writeBody(status, body)
	case r.api == llm.Responses:
		r.writeEvent(encodeFields(jsonFields{"type": "response.failed", "response": jsonFields{"object": "response", "status": "failed", "error": details}}))
	default:
		r.writeEvent(body)
	}
}
