package llmtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// behavior writes the response to one request.
type behavior func(*exchange)

func respondNormally(x *exchange) { x.sendFinish(x.sendIntent(x.getIntent())) }

// failOnce applies failure to the first request, and responds normally from then on.
func failOnce(failure behavior) behavior {
	return func(x *exchange) {
		if x.requestNumber == 1 {
			failure(x)
		} else {
			respondNormally(x)
		}
	}
}

// respondWithBody takes headers as pairs of name and value.
func respondWithBody(status int, body string, headers ...string) behavior {
	return func(x *exchange) {
		for pair := range slices.Chunk(headers, 2) {
			x.w.Header().Set(pair[0], pair[1])
		}
		x.reject(status, body)
	}
}

func respondWithEvents(events ...string) behavior { return func(x *exchange) { x.sendData(events...) } }

// respondWithText streams a fixed text instead of the intent.
func respondWithText(text, reason string) behavior {
	return func(x *exchange) {
		x.sendIntent(Intent{Text: text})
		x.sendFinish(reason)
	}
}

// wrapText puts the intended text into format.
func wrapText(format string) behavior {
	return func(x *exchange) {
		intent := x.getIntent()
		if intent.Text != "" {
			intent.Text = fmt.Sprintf(format, intent.Text)
		}
		x.sendFinish(x.sendIntent(intent))
	}
}

// useFraming sends preamble, and then each event in format.
func useFraming(preamble, format string) behavior {
	return func(x *exchange) {
		x.write(preamble)
		x.eventFormat = format
		respondNormally(x)
	}
}

// endWithEvents replaces the normal end of a stream.
func endWithEvents(events ...string) behavior {
	return func(x *exchange) {
		x.sendIntent(x.getIntent())
		x.sendData(events...)
	}
}

// interruptWith sends the start of an answer, and then applies next.
func interruptWith(next behavior) behavior {
	return func(x *exchange) {
		x.sendText(`{"verdict":"pa`)
		next(x)
	}
}

func endConnection(*exchange) {}

func resetConnection(*exchange) { panic(http.ErrAbortHandler) }

func sendErrorEvent(code, message string) behavior {
	return func(x *exchange) { x.sendError(code, message) }
}

func editCallDeltas(edit func(delta object)) behavior {
	return func(x *exchange) {
		x.wireFormat.(*chatFormat).editCall = edit
		respondNormally(x)
	}
}

// rejectRequestIf responds with status 400 and body to the requests that match, and applies next to the rest.
func rejectRequestIf(matches func(Request) bool, body string, next behavior) behavior {
	return func(x *exchange) {
		if matches(x.Request) {
			x.reject(http.StatusBadRequest, body)
		} else {
			next(x)
		}
	}
}

// hasField matches a request whose field contains substring.
func hasField(field, substring string) func(Request) bool {
	return func(r Request) bool {
		return r.Fields[field] != nil && strings.Contains(string(r.Fields[field]), substring)
	}
}

func hasAssistantTurn(matches func(Message) bool) func(Request) bool {
	return func(r Request) bool {
		return slices.ContainsFunc(r.Messages, func(message Message) bool { return message.Role == "assistant" && matches(message) })
	}
}

// sendDeltasFirst sends chat completion deltas before the reply.
func sendDeltasFirst(deltas ...object) behavior {
	return func(x *exchange) {
		for _, delta := range deltas {
			x.sendData(formatDelta(delta))
		}
		respondNormally(x)
	}
}

func respondWithReasoning(x *exchange) {
	x.sendReasoning()
	respondNormally(x)
}

// lacksReasoning reports whether replayed is not the reasoning that this package sent with message. A turn
// without calls may have none at all, because callers also write such turns themselves.
func lacksReasoning(message Message, replayed *string) bool {
	return replayed == nil && len(message.Calls) > 0 || replayed != nil && *replayed != ReasoningText
}

func respondWithThoughtSignatures(x *exchange) {
	intent := x.getIntent()
	x.sendIntent(intent)
	for i := range intent.Calls {
		extra := object{"google": object{"thought_signature": ReasoningSignature}}
		x.sendData(formatDelta(object{"tool_calls": []object{{"index": i, "extra_content": extra}}}))
	}
	x.sendFinish("stop")
}

// limitContextWindow rejects an output cap above spareTokens as exceeding the context window.
func limitContextWindow(x *exchange) {
	const spareTokens = 1000
	input := 0
	for _, message := range x.Messages {
		input += len(message.Content)/3 + 4
	}
	if x.OutputCap <= spareTokens {
		respondNormally(x)
		return
	}
	x.reject(http.StatusBadRequest, formatError("", fmt.Sprintf(
		"This model's maximum context length is %d tokens. However, you requested %d tokens (%d in the messages, %d in the completion).",
		input+spareTokens, input+x.OutputCap, input, x.OutputCap)))
}

func respondEndlessly(x *exchange) {
	for fragment := strings.Repeat("and on ", 10_000); ; x.sendText(fragment) {
		select {
		case <-x.Disconnected:
			return
		default:
		}
	}
}

func mustParseFields(fields string) (parsed map[string]json.RawMessage) {
	if err := json.Unmarshal([]byte(fields), &parsed); err != nil {
		panic(err)
	}
	return parsed
}
