package responses

import (
	"encoding/json"

	"github.com/sashabaranov/go-openai"

	"sansheng/internal/llm"
)

// minOutputTokens is the lowest max_output_tokens that the API accepts.
const minOutputTokens = 16

// functionCall is the input item that replays a tool call. go-openai has no type for it.
type functionCall struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func buildRequest(request llm.Request, dialect llm.Dialect) openai.CreateResponseRequest {
	body := openai.CreateResponseRequest{Model: request.Endpoint.Model, Stream: true, ExtraBody: buildParameters(request, dialect).AsMap()}
	if limit := dialect.GetOutputCap(request); limit > 0 {
		body.MaxOutputTokens = max(limit, minOutputTokens)
	}
	for _, tool := range request.Tools {
		encoded := openai.NewResponseFunctionTool(openai.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema})
		encoded.Parameters["strict"] = false // the default, true, makes every optional argument required
		body.Tools = append(body.Tools, encoded)
	}
	input := []any{}
	for _, message := range request.Messages {
		switch message.Role {
		case llm.System:
			body.Instructions = message.Content
		case llm.Assistant:
			input = append(input, buildAssistantItems(message)...)
		case llm.ToolResult:
			input = append(input, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: llm.NormalizeCallID(message.CallID), Output: message.Content})
		default:
			input = append(input, buildUserItem(message))
		}
	}
	body.Input = input
	return body
}

func buildUserItem(message llm.Message) openai.ResponseInputMessage {
	content := []any{openai.ResponseInputText{Type: "input_text", Text: message.Content}}
	for _, image := range message.Images {
		content = append(content,
			openai.ResponseInputText{Type: "input_text", Text: image.GetLabel()},
			openai.ResponseInputImage{Type: "input_image", Detail: "auto", ImageURL: image.GetDataURL()})
	}
	return openai.ResponseInputMessage{Type: "message", Role: "user", Content: content}
}

// buildAssistantItems leaves out the IDs of messages and calls, which refer to items that were never stored.
func buildAssistantItems(message llm.Message) (items []any) {
	for _, block := range message.GetBlocks() {
		switch {
		case block.Reasoning != nil:
			items = append(items, block.Reasoning)
		case block.CallID != "":
			call := message.GetCall(block.CallID)
			items = append(items, functionCall{Type: "function_call", CallID: llm.NormalizeCallID(call.ID), Name: call.Name, Arguments: call.GetArgumentsText()})
		default:
			items = append(items, openai.ResponseInputMessage{Type: "message", Role: "assistant", Content: block.Text, Phase: block.Phase})
		}
	}
	return items
}

func buildParameters(request llm.Request, dialect llm.Dialect) llm.Parameters {
	defaults := llm.Parameters{}
	defaults.Set("store", false)
	defaults.Set("include", []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent})
	if request.CacheKey != "" {
		defaults.Set("prompt_cache_key", request.CacheKey)
	}
	if schema := dialect.GetReplySchema(request); schema != nil {
		format := &openai.ResponseTextFormat{Type: "json_schema", Name: "reply", Schema: schema}
		if request.Endpoint.IsVendorHost() {
			format.Schema, format.Strict = llm.MakeSchemaStrict(schema), true
		}
		defaults.Set("text", openai.ResponseTextConfig{Format: format})
	}
	parameters := dialect.GetParameters(request, defaults)
	if request.ForbidToolCalls {
		dialect.ForbidToolCalls(request, parameters, "none")
	}
	Codec{}.ConvertParameters(parameters)
	return parameters
}

// ConvertParameters implements [llm.RelayCodec].
func (Codec) ConvertParameters(parameters llm.Parameters) {
	if effort := parameters["reasoning_effort"]; effort != nil {
		parameters.Set("reasoning", map[string]json.RawMessage{"effort": effort})
	}
	if verbosity := parameters["verbosity"]; verbosity != nil {
		parameters.Set("text", map[string]json.RawMessage{"verbosity": verbosity})
	}
	for _, name := range []string{"reasoning_effort", "verbosity", "response_format", "stream_options"} {
		delete(parameters, name)
	}
}
