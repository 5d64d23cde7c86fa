package llmtest

import (
	"cmp"
	"encoding/json"
)

const doneEvent = "[DONE]"

type chatFormat struct {
	*exchange
	// editCall, if set, changes each tool call delta.
	editCall func(delta object)
}

// contentParts is a message's content, which is a string or a list of typed parts in every format.
type contentParts []contentPart

type contentPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// ImageURL is a string in the Responses API, and an object with a url in chat completions.
	ImageURL any `json:"image_url"`

	// The remaining fields are Anthropic's.
	Source struct {
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
	} `json:"source"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   contentParts    `json:"content"`
	Thinking  string          `json:"thinking"`
	Signature string          `json:"signature"`
}

func (p *contentParts) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*p = contentParts{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]contentPart)(p))
}

// toMessage joins the text and collects the images.
func (p contentParts) toMessage(role string) Message {
	message := Message{Role: role}
	for _, part := range p {
		if message.Content != "" && part.Text != "" {
			message.Content += "\n"
		}
		message.Content += part.Text
		switch url := part.ImageURL.(type) {
		case string:
			message.Images = append(message.Images, url)
		case object:
			message.Images = append(message.Images, url["url"].(string))
		}
		if part.Source.Data != "" {
			message.Images = append(message.Images, "data:"+part.Source.MediaType+";base64,"+part.Source.Data)
		}
	}
	return message
}

func (f *chatFormat) decodeRequest() error {
	var body struct {
		Model    string `json:"model"`
		Messages []struct {
			Role             string         `json:"role"`
			Content          contentParts   `json:"content"`
			ReasoningContent *string        `json:"reasoning_content"`
			Reasoning        *string        `json:"reasoning"`
			CallID           string         `json:"tool_call_id"`
			Calls            []ReplayedCall `json:"tool_calls"`
			ReasoningDetails []struct {
				Text      string `json:"text"`
				Signature string `json:"signature"`
			} `json:"reasoning_details"`
		} `json:"messages"`
		Tools []struct {
			Function Call `json:"function"`
		} `json:"tools"`
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
		ResponseFormat      struct {
			JSONSchema struct {
				Schema json.RawMessage `json:"schema"`
			} `json:"json_schema"`
		} `json:"response_format"`
	}
	err := json.Unmarshal(f.Body, &body)
	f.Model, f.OutputCap, f.ReplySchema = body.Model, cmp.Or(body.MaxTokens, body.MaxCompletionTokens), body.ResponseFormat.JSONSchema.Schema
	for _, tool := range body.Tools {
		f.Tools = append(f.Tools, tool.Function.Name)
	}
	for _, source := range body.Messages {
		message := source.Content.toMessage(source.Role)
		message.Calls, message.CallID = source.Calls, source.CallID
		message.Reasoning, message.ReasoningContent = source.Reasoning, source.ReasoningContent
		if details := source.ReasoningDetails; len(details) == 1 && details[0].Text == ReasoningText {
			message.Signature = details[0].Signature
		}
		f.Messages = append(f.Messages, message)
	}
	return err
}

func formatDelta(delta object) string {
	return encodeJSON(object{"choices": []object{{"index": 0, "delta": delta}}})
}

func formatFinish(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

func (f *chatFormat) sendText(fragment string) { f.sendData(formatDelta(object{"content": fragment})) }

// sendReasoning uses OpenRouter's fields, in which a block arrives in fragments and is signed at the end.
func (f *chatFormat) sendReasoning() {
	buildDetails := func(text, signature string) []object {
		return []object{{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}}
	}
	f.sendData(
		formatDelta(object{"content": "", "reasoning": ReasoningText, "reasoning_details": buildDetails(ReasoningText[:4], "")}),
		formatDelta(object{"reasoning_details": buildDetails(ReasoningText[4:], ReasoningSignature)}))
}

func (f *chatFormat) sendCall(index int, name string, fragments []string) {
	deltas := []object{{"index": index, "id": f.getCallID(index), "type": "function", "function": object{"name": name, "arguments": ""}}}
	for _, fragment := range fragments {
		deltas = append(deltas, object{"index": index, "function": object{"arguments": fragment}})
	}
	for _, delta := range deltas {
		if f.editCall != nil {
			f.editCall(delta)
		}
		f.sendData(formatDelta(object{"tool_calls": []object{delta}}))
	}
}

func (f *chatFormat) sendFinish(reason string) {
	f.sendData(formatFinish(reason), encodeJSON(object{"choices": []object{}, "usage": f.buildUsage()}), doneEvent)
}

func (f *chatFormat) sendError(code, message string) {
	f.sendData(encodeJSON(object{
		"id": "g1", "error": object{"code": code, "message": message}, "choices": []object{{"delta": object{}, "finish_reason": "error"}},
	}), doneEvent)
}

func (f *chatFormat) buildUsage() object {
	input, output := f.countTokens()
	return object{"prompt_tokens": input, "completion_tokens": output}
}

// formatCompletion returns the intent as a response that is not a stream. With useOtherTypes, its content is
// a list and its arguments are objects.
func (f *chatFormat) formatCompletion(useOtherTypes bool) string {
	intent := f.getIntent()
	message := object{"role": "assistant", "content": intent.Text}
	if useOtherTypes {
		message["content"] = []object{{"type": "thinking", "thinking": ReasoningText}, {"type": "text", "text": intent.Text}}
	}
	var calls []object
	for i, call := range intent.Calls {
		function := object{"name": call.Name, "arguments": call.Arguments}
		if useOtherTypes && json.Valid([]byte(call.Arguments)) {
			function["arguments"] = json.RawMessage(call.Arguments)
		}
		calls = append(calls, object{"id": f.getCallID(i), "function": function})
	}
	message["tool_calls"] = calls
	encoded, _ := json.MarshalIndent(object{"error": nil, "choices": []object{{"message": message}}, "usage": f.buildUsage()}, "", " ")
	return string(encoded)
}
