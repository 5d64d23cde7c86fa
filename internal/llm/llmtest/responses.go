package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

const responsesFields = `model input instructions tools tool_choice parallel_tool_calls stream store include text reasoning
	max_output_tokens prompt_cache_key temperature top_p metadata client_metadata`

type responsesFormat struct {
	*exchange
	hasStarted bool
	output     []object
	text       strings.Builder
}

type responsesItem struct {
	Type             string       `json:"type"`
	ID               string       `json:"id"`
	Role             string       `json:"role"`
	Content          contentParts `json:"content"`
	Output           contentParts `json:"output"`
	CallID           string       `json:"call_id"`
	Name             string       `json:"name"`
	Arguments        string       `json:"arguments"`
	EncryptedContent string       `json:"encrypted_content"`
}

func (f *responsesFormat) decodeRequest() error {
	var body struct {
		Model           string          `json:"model"`
		Instructions    string          `json:"instructions"`
		Input           []responsesItem `json:"input"`
		Tools           []Call          `json:"tools"`
		ToolChoice      any             `json:"tool_choice"`
		MaxOutputTokens int             `json:"max_output_tokens"`
		Text            struct {
			Format struct {
				Schema json.RawMessage `json:"schema"`
			} `json:"format"`
		} `json:"text"`
	}
	if err := cmp.Or(json.Unmarshal(f.Body, &body), f.rejectUnknownFields(responsesFields)); err != nil {
		return err
	}
	f.Model, f.OutputCap, f.ReplySchema = body.Model, body.MaxOutputTokens, body.Text.Format.Schema
	for _, tool := range body.Tools {
		if body.ToolChoice != "none" {
			f.Tools = append(f.Tools, tool.Name)
		}
	}
	if body.Instructions != "" {
		f.Messages = []Message{{Role: "system", Content: body.Instructions}}
	}
	for _, item := range body.Input {
		isReference := item.Type == "reasoning" || item.Type == "item_reference"
		if isReference && item.ID != "" && item.EncryptedContent == "" {
			return fmt.Errorf("item with id '%s' not found: nothing is stored", item.ID)
		}
		f.addItem(item)
	}
	return nil
}

// addItem joins the consecutive items of an assistant turn into one message.
func (f *responsesFormat) addItem(item responsesItem) {
	switch {
	case item.Type == "function_call_output":
		message := item.Output.toMessage("tool")
		message.CallID = item.CallID
		f.Messages = append(f.Messages, message)
		return
	case item.Role != "" && item.Role != "assistant":
		f.Messages = append(f.Messages, item.Content.toMessage(item.Role))
		return
	case len(f.Messages) == 0 || f.Messages[len(f.Messages)-1].Role != "assistant":
		f.Messages = append(f.Messages, Message{Role: "assistant"})
	}
	message := &f.Messages[len(f.Messages)-1]
	switch item.Type {
	case "function_call":
		message.Calls = append(message.Calls, ReplayedCall{ID: item.CallID, Type: "function", Function: Call{item.Name, item.Arguments}})
	case "reasoning":
		message.Reasoning, message.Signature = new(ReasoningText), item.EncryptedContent
	default:
		message.Content += item.Content.toMessage("").Content
	}
}

func (f *responsesFormat) send(name string, fields object) {
	if !f.hasStarted {
		f.hasStarted = true
		f.sendEvent("response.created", object{"response": object{"id": "resp_1", "status": "in_progress", "output": []object{}}})
	}
	fields["output_index"] = len(f.output)
	f.sendEvent(name, fields)
}

func (f *responsesFormat) finishItem(item object) {
	f.send("response.output_item.done", object{"item": item})
	f.output = append(f.output, item)
}

func (f *responsesFormat) sendText(fragment string) {
	if fragment == "" {
		return
	}
	if f.text.Len() == 0 {
		f.send("response.output_item.added", object{"item": object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{}}})
	}
	f.text.WriteString(fragment)
	f.send("response.output_text.delta", object{"item_id": "msg_1", "content_index": 0, "delta": fragment})
}

func (f *responsesFormat) finishText() {
	if f.text.Len() > 0 {
		content := []object{{"type": "output_text", "text": f.text.String(), "annotations": []object{}}}
		f.finishItem(object{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content})
		f.text.Reset()
	}
}

func (f *responsesFormat) sendReasoning() {
	f.send("response.output_item.added", object{"item": object{"type": "reasoning", "id": "rs_1", "summary": []object{}, "encrypted_content": "partial"}})
	f.finishItem(object{"type": "reasoning", "id": fmt.Sprint("rs_", f.requestNumber), "summary": []object{}, "encrypted_content": ReasoningSignature})
}

func (f *responsesFormat) sendCall(index int, name string, fragments []string) {
	f.finishText()
	item := object{"type": "function_call", "id": fmt.Sprint("fc_", index), "call_id": f.getCallID(index), "name": name, "arguments": ""}
	f.send("response.output_item.added", object{"item": item})
	for _, fragment := range fragments {
		f.send("response.function_call_arguments.delta", object{"item_id": item["id"], "delta": fragment})
	}
	item["arguments"], item["status"] = strings.Join(fragments, ""), "completed"
	f.finishItem(item)
}

func (f *responsesFormat) sendFinish(reason string) {
	f.finishText()
	input, output := f.countTokens()
	status := "completed"
	response := object{"id": "resp_1", "output": f.output, "usage": object{
		"input_tokens": input, "output_tokens": output, "total_tokens": input + output,
		"input_tokens_details": object{"cached_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
	}}
	if incomplete := map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"}[reason]; incomplete != "" {
		status, response["incomplete_details"] = "incomplete", object{"reason": incomplete}
	}
	response["status"] = status
	f.send("response."+status, object{"response": response})
}

func (f *responsesFormat) sendError(code, message string) {
	f.send("response.failed", object{"response": object{"id": "resp_1", "status": "failed", "error": object{"code": code, "message": message}}})
}
