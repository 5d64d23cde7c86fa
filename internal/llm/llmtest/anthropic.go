package llmtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

const (
	anthropicFields     = `model messages system tools tool_choice stream max_tokens output_config thinking temperature top_p top_k metadata`
	maxCacheBreakpoints = 4
)

var toolUseIDPattern = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

type anthropicFormat struct {
	*exchange
	hasStarted bool
	blockCount int
	openType   string
}

func (f *anthropicFormat) decodeRequest() error {
	var body struct {
		Model    string       `json:"model"`
		System   contentParts `json:"system"`
		Messages []struct {
			Role    string       `json:"role"`
			Content contentParts `json:"content"`
		} `json:"messages"`
		Tools      []Call `json:"tools"`
		ToolChoice any    `json:"tool_choice"`
		MaxTokens  int    `json:"max_tokens"`
		Output     struct {
			Format struct {
				Schema json.RawMessage `json:"schema"`
			} `json:"format"`
		} `json:"output_config"`
	}
	switch err := cmp.Or(json.Unmarshal(f.Body, &body), f.rejectUnknownFields(anthropicFields)); {
	case err != nil:
		return err
	case f.Header.Get("Anthropic-Version") == "" || body.MaxTokens == 0:
		return errors.New("the version header and the output limit are required")
	case bytes.Count(f.Body, []byte(`"cache_control":`)) > maxCacheBreakpoints:
		return errors.New("too many cache breakpoints")
	}
	f.Model, f.OutputCap, f.ReplySchema = body.Model, body.MaxTokens, body.Output.Format.Schema
	for _, tool := range body.Tools {
		if choice, _ := body.ToolChoice.(object); choice["type"] != "none" {
			f.Tools = append(f.Tools, tool.Name)
		}
	}
	if body.System != nil {
		f.Messages = []Message{body.System.toMessage("system")}
	}
	for i, turn := range body.Messages {
		if i > 0 && turn.Role == body.Messages[i-1].Role {
			return errors.New("roles must alternate")
		}
		if err := f.addTurn(turn.Role, turn.Content); err != nil {
			return err
		}
	}
	return nil
}

func (f *anthropicFormat) addTurn(role string, blocks contentParts) error {
	message := blocks.toMessage(role)
	for i, block := range blocks {
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) == "":
			return errors.New("a text block is empty")
		case block.Type == "tool_use" && !toolUseIDPattern.MatchString(block.ID):
			return errors.New("a tool_use id has a character that is not allowed")
		case block.Type == "tool_result" && i > 0 && blocks[i-1].Type != "tool_result":
			return errors.New("tool results must come first")
		case block.Type == "tool_result":
			result := block.Content.toMessage("tool")
			result.CallID = block.ToolUseID
			f.Messages = append(f.Messages, result)
		case block.Type == "tool_use":
			message.Calls = append(message.Calls, ReplayedCall{ID: block.ID, Type: "function", Function: Call{block.Name, string(block.Input)}})
		case block.Type == "thinking" && i == 0:
			message.Reasoning, message.Signature = &block.Thinking, block.Signature
		}
	}
	if role == "assistant" || message.Content != "" {
		f.Messages = append(f.Messages, message)
	}
	return nil
}

func (f *anthropicFormat) send(name string, fields object) {
	if !f.hasStarted {
		f.hasStarted = true
		input, _ := f.countTokens()
		usage := object{"input_tokens": input, "output_tokens": 1, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
		f.sendEvent("message_start", object{"message": object{"id": "msg_1", "type": "message", "role": "assistant", "model": f.Model, "content": []object{}, "usage": usage}})
		f.sendEvent("ping", object{})
	}
	f.sendEvent(name, fields)
}

func (f *anthropicFormat) openBlock(block object) {
	f.closeBlock()
	f.openType = block["type"].(string)
	f.send("content_block_start", object{"index": f.blockCount, "content_block": block})
}

func (f *anthropicFormat) closeBlock() {
	if f.openType != "" {
		f.send("content_block_stop", object{"index": f.blockCount})
		f.openType = ""
		f.blockCount++
	}
}

func (f *anthropicFormat) sendDelta(delta object) {
	f.send("content_block_delta", object{"index": f.blockCount, "delta": delta})
}

func (f *anthropicFormat) sendText(fragment string) {
	if fragment == "" {
		return
	}
	if f.openType != "text" {
		f.openBlock(object{"type": "text", "text": ""})
	}
	f.sendDelta(object{"type": "text_delta", "text": fragment})
}

func (f *anthropicFormat) sendReasoning() {
	f.openBlock(object{"type": "thinking", "thinking": "", "signature": ""})
	f.sendDelta(object{"type": "thinking_delta", "thinking": ReasoningText[:4]})
	f.sendDelta(object{"type": "thinking_delta", "thinking": ReasoningText[4:]})
	f.sendDelta(object{"type": "signature_delta", "signature": ReasoningSignature})
}

func (f *anthropicFormat) sendCall(index int, name string, fragments []string) {
	f.openBlock(object{"type": "tool_use", "id": f.getCallID(index), "name": name, "input": object{}})
	for _, fragment := range fragments {
		f.sendDelta(object{"type": "input_json_delta", "partial_json": fragment})
	}
}

var stopReasons = map[string]string{"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}

func (f *anthropicFormat) sendFinish(reason string) {
	f.closeBlock()
	_, output := f.countTokens()
	f.send("message_delta", object{"delta": object{"stop_reason": stopReasons[reason]}, "usage": object{"output_tokens": output}})
	f.send("message_stop", object{})
}

func (f *anthropicFormat) sendError(code, message string) {
	f.send("error", object{"error": object{"type": code, "message": message}})
}
