package responses

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/sashabaranov/go-openai"

	"sansheng/internal/llm"
)

// streamDecoder adds the events of one response to a reply. Text is taken from deltas, for the preview.
// Calls and reasoning are taken from finished items, since encrypted content is incomplete before that.
type streamDecoder struct {
	reply *llm.ReplyBuilder
	// hasDeltas is set if text or a refusal has been streamed since the last output_item.done of a message. The messages
	// that follow then only repeat it.
	hasDeltas         bool
	finishedItemCount int
	isComplete        bool
}

// rawFields holds the parts of an event for which go-openai's types lose fields.
type rawFields struct {
	Item     json.RawMessage `json:"item"`
	Error    json.RawMessage `json:"error"`
	Choices  json.RawMessage `json:"choices"`
	Response struct {
		Error  json.RawMessage   `json:"error"`
		Output []json.RawMessage `json:"output"`
	} `json:"response"`
}

func (d *streamDecoder) addEvent(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	var event openai.ResponseStreamEvent
	// Other servers differ in the types of metadata such as created_at, and Unmarshal skips only that field.
	if _, isMalformed := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &event)); isMalformed {
		return llm.Errorf(llm.Temporary, "an event of the reply is not valid JSON")
	}
	switch event.Type {
	case openai.ResponseStreamEventOutputTextDelta:
		d.hasDeltas = d.hasDeltas || event.Delta != ""
		return d.reply.AddText(event.Delta)
	case openai.ResponseStreamEventRefusalDelta:
		d.hasDeltas = d.hasDeltas || event.Delta != ""
		return d.reply.AddRefusal(event.Delta)
	case openai.ResponseStreamEventReasoningTextDelta, openai.ResponseStreamEventReasoningSummaryTextDelta:
		return d.reply.AddReasoningText(event.Delta)
	case openai.ResponseStreamEventFunctionArgumentsDelta:
		return d.reply.Grow(len(event.Delta))
	}

	var raw rawFields
	_ = json.Unmarshal(data, &raw) // the syntax has been checked
	switch {
	case event.Type == openai.ResponseStreamEventError || event.Error != nil:
		return llm.ParseProviderError(data, llm.Temporary)
	case raw.Choices != nil:
		return llm.ErrChatCompletionsResponse
	case event.Type == openai.ResponseStreamEventOutputItemDone:
		err := d.addItem(raw.Item)
		if event.Item != nil && event.Item.Type == "message" {
			d.hasDeltas = false
		}
		return err
	case event.Type == openai.ResponseStreamEventCompleted, event.Type == openai.ResponseStreamEventIncomplete, event.Type == openai.ResponseStreamEventFailed:
		return d.finish(event, raw)
	}
	return nil
}

func (d *streamDecoder) addItem(data json.RawMessage) error {
	var item struct {
		openai.ResponseOutputItem
		Phase            string `json:"phase"`
		EncryptedContent string `json:"encrypted_content"`
	}
	if err := json.Unmarshal(data, &item); err != nil {
		return llm.Errorf(llm.Temporary, "an output item is unreadable: %v", err)
	}
	d.finishedItemCount++
	switch item.Type {
	case "function_call":
		call := d.reply.AddCall(item.CallID, item.Name)
		call.Arguments = []byte(item.Arguments)
		return d.reply.Grow(len(data))
	case "reasoning":
		// A reasoning item with only an ID cannot be replayed, because requests set "store" to false.
		if item.EncryptedContent != "" || len(item.Content) > 0 {
			return d.reply.AddReasoningBlock(data)
		}
	case "message":
		if d.hasDeltas {
			item.Content = nil
		}
		for _, part := range item.Content {
			if err := cmp.Or(d.reply.AddText(part.Text), d.reply.AddRefusal(part.Refusal)); err != nil {
				return err
			}
		}
		d.reply.EndText(item.Phase)
	}
	return nil
}

func (d *streamDecoder) finish(event openai.ResponseStreamEvent, raw rawFields) error {
	response := cmp.Or(event.Response, &openai.CreateResponseResponse{})
	d.addUsage(response.Usage)
	if event.Type == openai.ResponseStreamEventFailed || response.Status == openai.ResponseStatusFailed {
		return llm.ParseProviderError(raw.Response.Error, llm.Temporary)
	}
	for _, item := range raw.Response.Output[min(d.finishedItemCount, len(raw.Response.Output)):] { // relays omit output_item.done
		if err := d.addItem(item); err != nil {
			return err
		}
	}
	reason := "stop"
	if event.Type == openai.ResponseStreamEventIncomplete || response.Status == openai.ResponseStatusIncomplete {
		d.reply.SetFinishReason(cmp.Or(response.IncompleteDetails, &openai.ResponseIncompleteDetails{}).Reason)
		reason = "incomplete" // applies if the reason above is not a known failure
	}
	d.reply.SetFinishReason(reason)
	d.isComplete = true
	return nil
}

func (d *streamDecoder) addUsage(usage *openai.ResponseUsage) {
	if usage == nil {
		return
	}
	tokens := &d.reply.Tokens
	tokens.Input, tokens.Output = max(usage.InputTokens, 0), max(usage.OutputTokens, 0)
	if details := usage.InputTokensDetails; details != nil {
		tokens.CacheRead, tokens.CacheWrite = new(max(details.CachedTokens, 0)), new(max(details.CacheWriteTokens, 0))
	}
	if details := usage.OutputTokensDetails; details != nil {
		tokens.Reasoning = max(details.ReasoningTokens, 0)
	}
}
