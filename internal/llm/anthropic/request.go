package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/packages/param"

	"sansheng/internal/llm"
)

// defaultMaxTokens is used for a request with no cap, since the API requires one.
const defaultMaxTokens = 4096

func buildParams(request llm.Request, dialect llm.Dialect) sdk.MessageNewParams {
	params := sdk.MessageNewParams{
		Model:     request.Endpoint.Model,
		MaxTokens: int64(cmp.Or(dialect.GetOutputCap(request), defaultMaxTokens)),
	}
	for _, tool := range request.Tools {
		encoded := &sdk.ToolParam{Name: tool.Name, InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema)}
		if tool.Description != "" {
			encoded.Description = sdk.String(tool.Description)
		}
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: encoded})
	}
	for _, message := range request.Messages {
		last := len(params.Messages) - 1
		switch {
		case message.Role == llm.System:
			params.System = []sdk.TextBlockParam{{Text: message.Content}}
		case message.Role == llm.Assistant:
			params.Messages = append(params.Messages, sdk.NewAssistantMessage(buildAssistantBlocks(message)...))
		case last >= 0 && params.Messages[last].Role == sdk.MessageParamRoleUser: // the results of one reply must share a turn
			params.Messages[last].Content = append(params.Messages[last].Content, buildUserBlocks(message)...)
		default:
			params.Messages = append(params.Messages, sdk.NewUserMessage(buildUserBlocks(message)...))
		}
	}
	if !slices.Contains(dialect.RejectedFields, "cache_control") {
		addCacheBreakpoints(&params)
	}
	params.SetExtraFields(buildExtraFields(request, dialect).AsMap())
	return params
}

func buildUserBlocks(message llm.Message) []sdk.ContentBlockParamUnion {
	if message.Role == llm.ToolResult {
		return []sdk.ContentBlockParamUnion{sdk.NewToolResultBlock(llm.NormalizeCallID(message.CallID), message.Content, false)}
	}
	blocks := []sdk.ContentBlockParamUnion{sdk.NewTextBlock(message.Content)}
	for _, image := range message.Images {
		blocks = append(blocks, sdk.NewTextBlock(image.GetLabel()), sdk.NewImageBlockBase64(image.MediaType, image.Base64))
	}
	return blocks
}

func buildAssistantBlocks(message llm.Message) (blocks []sdk.ContentBlockParamUnion) {
	for _, block := range message.GetBlocks() {
		switch {
		case block.Reasoning != nil:
			blocks = append(blocks, param.Override[sdk.ContentBlockParamUnion](block.Reasoning))
		case block.CallID != "":
			call := message.GetCall(block.CallID)
			blocks = append(blocks, sdk.NewToolUseBlock(llm.NormalizeCallID(call.ID), json.RawMessage(call.GetArgumentsText()), call.Name))
		default:
			blocks = append(blocks, sdk.NewTextBlock(block.Text))
		}
	}
	return blocks
}

// addCacheBreakpoints marks the system prompt, which an agent's conversations share, and the last two user turns. The last
// turn writes the cache; the previous turn is marked because a lookup searches back only 20 blocks. Without tools there is
// only one turn, so no turn is marked: the write surcharge would never be recovered.
func addCacheBreakpoints(params *sdk.MessageNewParams) {
	if len(params.System) > 0 {
		params.System[0].CacheControl = sdk.NewCacheControlEphemeralParam()
	}
	if len(params.Tools) == 0 {
		return
	}
	const maxMarkedTurns = 2
	markedCount := 0
	for _, message := range slices.Backward(params.Messages) {
		if message.Role == sdk.MessageParamRoleUser && markedCount < maxMarkedTurns {
			*message.Content[len(message.Content)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
			markedCount++
		}
	}
}

func buildExtraFields(request llm.Request, dialect llm.Dialect) llm.Parameters {
	defaults := llm.Parameters{}
	if schema := dialect.GetReplySchema(request); schema != nil {
		// The SDK's type holds the schema in a map, which would lose the order of its properties.
		defaults.Set("output_config", map[string]any{"format": map[string]any{"type": "json_schema", "schema": schema}})
	}
	parameters := dialect.GetParameters(request, defaults)
	if request.ForbidToolCalls {
		dialect.ForbidToolCalls(request, parameters, map[string]string{"type": "none"})
	}
	Codec{}.ConvertParameters(parameters)
	return parameters
}

// ConvertParameters implements [llm.RelayCodec]. The Messages API has no equivalent of these fields.
func (Codec) ConvertParameters(parameters llm.Parameters) {
	for _, name := range []string{"reasoning_effort", "response_format", "stream_options", "parallel_tool_calls"} {
		delete(parameters, name)
	}
}
