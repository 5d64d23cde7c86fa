package chatcompletions

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"

	"sansheng/internal/llm"
)

// placeholderSignature is what Gemini accepts for a call that another model made.
const placeholderSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// requestBody has the tools and messages first, so that each request of a conversation begins with the previous one.
type requestBody struct {
	Model      string                    `json:"model"`
	Tools      []tool                    `json:"tools,omitzero"`
	Messages   []message                 `json:"messages"`
	Parameters map[string]jsontext.Value `json:",embed"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitzero"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

type message struct {
	Role llm.Role `json:"role"`
	// Content is a string, or a list of contentPart if there are images.
	Content          any               `json:"content"`
	ReasoningContent *string           `json:"reasoning_content,omitzero"`
	Reasoning        *string           `json:"reasoning,omitzero"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitzero"`
	ExtraContent     json.RawMessage   `json:"extra_content,omitzero"`
	ToolCalls        []toolCall        `json:"tool_calls,omitzero"`
	ToolCallID       string            `json:"tool_call_id,omitzero"`
}

type contentPart struct {
	Type     string            `json:"type"`
	Text     string            `json:"text,omitzero"`
	ImageURL map[string]string `json:"image_url,omitzero"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitzero"`
}

// EncodeRequest implements [llm.Codec].
func (Codec) EncodeRequest(request llm.Request, dialect llm.Dialect) ([]byte, error) {
	if request.ForbidToolCalls {
		request.Tools = nil // many servers ignore or reject tool_choice: none
	}
	body := requestBody{Model: request.Endpoint.Model, Parameters: buildParameters(request, dialect)}
	for _, source := range request.Tools {
		encoded := tool{Type: "function"}
		encoded.Function.Name, encoded.Function.Description, encoded.Function.Parameters = source.Name, source.Description, source.Schema
		body.Tools = append(body.Tools, encoded)
	}
	for _, source := range request.Messages {
		body.Messages = append(body.Messages, encodeMessage(source, dialect))
	}
	encoded, err := jsonv2.Marshal(body, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, llm.Errorf(llm.Rejected, "a tool's schema or an extra request field is not valid JSON")
	}
	return encoded, nil
}

func encodeMessage(source llm.Message, dialect llm.Dialect) message {
	if source.Role == llm.Assistant {
		return encodeAssistantMessage(source, dialect)
	}
	encoded := message{Role: source.Role, Content: source.Content, ToolCallID: source.CallID}
	if len(source.Images) == 0 {
		return encoded
	}
	parts := []contentPart{{Type: "text", Text: source.Content}}
	for _, image := range source.Images {
		parts = append(parts,
			contentPart{Type: "text", Text: image.GetLabel()},
			contentPart{Type: "image_url", ImageURL: map[string]string{"url": image.GetDataURL()}})
	}
	encoded.Content = parts
	return encoded
}

func encodeAssistantMessage(source llm.Message, dialect llm.Dialect) message {
	opaque := cmp.Or(source.Opaque, &llm.Opaque{})
	encoded := message{Role: llm.Assistant, Content: opaque.ThinkBlock + source.Content, ExtraContent: opaque.ExtraContent}
	if !dialect.RejectsReasoningReplay {
		encoded.ReasoningContent, encoded.Reasoning, encoded.ReasoningDetails = opaque.ReasoningContent, opaque.Reasoning, opaque.ReasoningDetails
		if dialect.RequiresReasoningReplay {
			encoded.ReasoningContent = cmp.Or(opaque.ReasoningContent, opaque.Reasoning, new(""))
		}
	}
	for i, call := range source.Calls {
		encodedCall := toolCall{ID: call.ID, Type: "function", ExtraContent: opaque.CallExtras[call.ID]}
		if dialect.RequiresThoughtSignature && i == 0 && encodedCall.ExtraContent == nil {
			encodedCall.ExtraContent = json.RawMessage(placeholderSignature)
		}
		encodedCall.Function.Name, encodedCall.Function.Arguments = call.Name, call.GetArgumentsText()
		encoded.ToolCalls = append(encoded.ToolCalls, encodedCall)
	}
	return encoded
}

func buildParameters(request llm.Request, dialect llm.Dialect) llm.Parameters {
	defaults := llm.Parameters{"stream_options": json.RawMessage(`{"include_usage":true}`)}
	if _, isConfigured := request.Endpoint.Extra["response_format"]; !isConfigured && request.ReplySchema != nil {
		defaults.Set("response_format", buildResponseFormat(request))
	}
	parameters := dialect.GetParameters(request, defaults)
	parameters.Set("stream", true)
	if limit := dialect.GetOutputCap(request); limit > 0 {
		parameters.Set(dialect.GetOutputCapField(request), limit)
	}
	if dialect.RejectsJSONSchema && parameters.GetFormatType() == "json_schema" {
		parameters["response_format"] = json.RawMessage(`{"type":"json_object"}`)
	}
	hidesToolCalls := request.AllowsToolCalls() && dialect.GetReplySchema(request) == nil
	if hidesToolCalls || dialect.RejectsJSONObject && parameters.GetFormatType() == "json_object" {
		delete(parameters, "response_format")
	}
	if request.AllowsToolCalls() && dialect.RejectsReasoningWithTools {
		parameters.Set("reasoning_effort", "none")
	}
	return parameters
}

func buildResponseFormat(request llm.Request) map[string]any {
	format := map[string]any{"name": "reply", "schema": request.ReplySchema}
	if request.Endpoint.IsVendorHost() { // other servers enforce a schema without "strict", and allow optional properties
		format["schema"], format["strict"] = llm.MakeSchemaStrict(request.ReplySchema), true
	}
	return map[string]any{"type": "json_schema", "json_schema": format}
}
