package chatcompletions

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/eventstream"
	"sansheng/internal/llm/internal/rawjson"
)

// streamDecoder adds the chunks of one response to a reply.
type streamDecoder struct {
	reply *llm.ReplyBuilder
	tools []llm.Tool

	reasoning reasoningCollector
	calls     []*streamedCall
	// wholeMessage is a choice's message, which is used if no delta arrives.
	wholeMessage json.RawMessage

	sawDelta   bool
	isFinished bool // nothing has been added since a finish reason
	hasResumed bool // content followed a finish reason, so finish reasons do not end this stream
}

func (d *streamDecoder) addEvent(event json.RawMessage) error {
	chunks := make([]chunk, 1)
	var decodeErr error
	if event[0] == '[' { // Gemini
		decodeErr = json.Unmarshal(event, &chunks)
	} else {
		decodeErr = json.Unmarshal(event, &chunks[0])
	}
	for _, chunk := range chunks {
		d.addUsage(cmp.Or(chunk.Usage, chunk.Groq.Usage))
		updateMax(&d.reply.Tokens.CacheRead, chunk.Timings.Cached)
		if chunk.isError() {
			return llm.ParseProviderError(event, llm.Temporary)
		}
		for _, choice := range chunk.Choices {
			if err := d.addChoice(choice); err != nil {
				return err
			}
		}
	}
	return classifyDecodeError(decodeErr)
}

// classifyDecodeError ignores a type mismatch in the metadata, but not where part of the answer would be lost.
func classifyDecodeError(err error) error {
	mismatch, _ := errors.AsType[*json.UnmarshalTypeError](err)
	if err == nil || mismatch != nil && mismatch.Field != "" && !strings.Contains(strings.ToLower(mismatch.Field), "choices") {
		return nil
	}
	return llm.Errorf(llm.Temporary, "the reply is unreadable: %v", err)
}

// addUsage keeps the last counts that were not zero. Providers repeat running totals, so a sum would be wrong.
func (d *streamDecoder) addUsage(usage *usage) {
	if usage == nil {
		return
	}
	tokens := &d.reply.Tokens
	tokens.Input = cmp.Or(int(usage.Prompt), int(usage.Input), tokens.Input)
	tokens.Output = cmp.Or(int(usage.Completion), int(usage.Output), tokens.Output)
	tokens.Total = cmp.Or(int(usage.Total), tokens.Total)
	updateMax(&tokens.CacheRead, usage.Details.Cached, usage.CacheHit, usage.Cached, usage.CacheRead)
	updateMax(&tokens.CacheWrite, usage.Details.CacheWrite, usage.CacheCreation)
}

func updateMax(target **int, candidates ...*lenientInt) {
	for _, candidate := range candidates {
		if candidate != nil && (*target == nil || int(*candidate) > **target) {
			*target = new(int(*candidate))
		}
	}
}

func (d *streamDecoder) addChoice(choice choice) error {
	d.addUsage(choice.Usage)
	if rawjson.IsSet(choice.Message) || d.wholeMessage == nil {
		d.wholeMessage = choice.Message
	}
	if choice.Delta != nil {
		sizeBefore := d.reply.Size()
		d.sawDelta = true
		if err := d.addDelta(choice.Delta); err != nil {
			return err
		}
		if d.isFinished && d.reply.Size() > sizeBefore {
			d.isFinished, d.hasResumed = false, true
		}
	}
	if reason := choice.FinishReason; reason != "" && !strings.EqualFold(reason, "null") {
		d.isFinished = true
		d.reply.SetFinishReason(reason)
	}
	return nil
}

func (d *streamDecoder) addDelta(delta *delta) error {
	text, extraBytes := d.reasoning.addDelta(delta)
	if err := cmp.Or(d.reply.AddReasoningText(text), d.reply.Grow(extraBytes), d.reply.AddRefusal(delta.Refusal), d.reply.AddText(string(delta.Content))); err != nil {
		return err
	}
	if delta.FunctionCall != nil && len(delta.ToolCalls) == 0 {
		delta.ToolCalls = []callDelta{{Function: *delta.FunctionCall}}
	}
	for _, fragment := range delta.ToolCalls {
		d.addCallDelta(fragment)
		size := len(fragment.ID) + len(fragment.Function.Name) + len(fragment.Function.Arguments) + len(fragment.ExtraContent)
		if err := d.reply.Grow(size); err != nil {
			return err
		}
	}
	return nil
}

// finish completes the reply after reading stopped with readErr. A finish reason or [DONE] makes a stream complete.
func (d *streamDecoder) finish(readErr error, events *eventstream.Reader) error {
	_, isClassified := errors.AsType[*llm.Error](readErr)
	_, isMalformed := errors.AsType[*json.SyntaxError](readErr)
	isEOF := errors.Is(readErr, io.EOF)
	switch {
	case llm.IsProviderError(readErr), isClassified && !d.isFinished:
		return readErr
	case isMalformed:
		return llm.Errorf(llm.Temporary, "the reply is not valid JSON: %v", readErr)
	case d.isFinished && (isEOF || !d.hasResumed && !events.HasPartialEvent()):
	case isEOF && (events.SawDone() || events.SawBareJSON() && !d.sawDelta):
	case isEOF, errors.Is(readErr, io.ErrUnexpectedEOF):
		return llm.ErrStreamEndedEarly
	default:
		return readErr
	}
	if err := d.addWholeMessage(); err != nil {
		return err
	}
	d.removeEmptyCalls()
	d.reply.Opaque = d.reasoning.buildOpaque()
	return nil
}

// addWholeMessage reads a response that was not streamed.
func (d *streamDecoder) addWholeMessage() error {
	switch {
	case d.reply.HasAnswer():
		return nil
	case string(d.wholeMessage) == "null" && !d.sawDelta && !d.reply.HasFailed():
		return llm.Errorf(llm.Filtered, "the provider withheld the message")
	case !rawjson.IsSet(d.wholeMessage):
		return nil
	}
	var message delta
	if err := json.Unmarshal(d.wholeMessage, &message); err != nil {
		return llm.Errorf(llm.Temporary, "the reply is unreadable: %v", err)
	}
	for i := range message.ToolCalls {
		message.ToolCalls[i].Index = new(lenientInt(i))
	}
	if message.ReasoningContent != nil || rawjson.IsSet(message.Reasoning) {
		d.reasoning = reasoningCollector{}
	}
	return d.addDelta(&message)
}
