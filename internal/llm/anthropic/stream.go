package anthropic

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/rawjson"
)

// streamDecoder adds the events of one response to a reply. The SDK's Message.Accumulate is not used,
// because it replaces truncated tool arguments with {}, which would then run.
type streamDecoder struct {
	reply *llm.ReplyBuilder
	// blocks holds the open content blocks by index.
	blocks        map[int64]*contentBlock
	uncachedInput int
	hasStopReason bool
}

type contentBlock struct {
	start               sdk.ContentBlockStartEventContentBlockUnion
	call                *llm.PartialCall
	thinking, signature strings.Builder
}

func (d *streamDecoder) addEvent(event sdk.MessageStreamEventUnion) error {
	switch event.Type {
	case "message_start":
		usage := event.Message.Usage
		d.addUsage(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.JSON.CacheReadInputTokens.Valid())
	case "message_delta":
		usage := event.Usage
		d.addUsage(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.JSON.CacheReadInputTokens.Valid())
		d.reply.Tokens.Output = int(max(usage.OutputTokens, 0))
		d.reply.Tokens.Reasoning = int(max(usage.OutputTokensDetails.ThinkingTokens, 0))
		d.setStopReason(event.Delta.StopReason)
	case "content_block_start":
		return d.openBlock(event.Index, event.ContentBlock)
	case "content_block_delta":
		return d.addDelta(event.Index, event.Delta)
	case "content_block_stop":
		return d.closeBlock(event.Index)
	}
	return nil
}

// addUsage adds the cached tokens to the input, since Anthropic counts them apart. Counts are cumulative,
// and a later event may omit them.
func (d *streamDecoder) addUsage(input, cacheRead, cacheWrite int64, reportsCache bool) {
	tokens := &d.reply.Tokens
	d.uncachedInput = cmp.Or(int(max(input, 0)), d.uncachedInput)
	if reportsCache {
		tokens.CacheRead, tokens.CacheWrite = new(int(max(cacheRead, 0))), new(int(max(cacheWrite, 0)))
	}
	tokens.Input = d.uncachedInput + *cmp.Or(tokens.CacheRead, new(0)) + *cmp.Or(tokens.CacheWrite, new(0))
}

func (d *streamDecoder) setStopReason(reason sdk.StopReason) {
	d.hasStopReason = reason != ""
	switch reason {
	case sdk.StopReasonEndTurn, sdk.StopReasonStopSequence:
		reason = "stop"
	case sdk.StopReasonToolUse:
		reason = "tool_calls"
	}
	d.reply.SetFinishReason(string(reason))
}

func (d *streamDecoder) openBlock(index int64, start sdk.ContentBlockStartEventContentBlockUnion) error {
	if err := d.closeBlock(index); err != nil {
		return err
	}
	block := &contentBlock{start: start}
	d.blocks[index] = block
	if start.Type == "tool_use" {
		block.call = d.reply.AddCall(start.ID, start.Name)
	}
	block.thinking.WriteString(start.Thinking)
	block.signature.WriteString(start.Signature)
	return cmp.Or(d.reply.AddText(start.Text), d.reply.Grow(len(start.RawJSON())))
}

func (d *streamDecoder) addDelta(index int64, delta sdk.MessageStreamEventUnionDelta) error {
	block := d.blocks[index]
	switch {
	case block == nil:
		return llm.Errorf(llm.Temporary, "the reply has a delta for content block %d, which is not open", index)
	case delta.Type == "text_delta":
		return d.reply.AddText(delta.Text)
	case delta.Type == "input_json_delta" && block.call != nil:
		block.call.Arguments = append(block.call.Arguments, delta.PartialJSON...)
		return d.reply.Grow(len(delta.PartialJSON))
	}
	block.thinking.WriteString(delta.Thinking)
	block.signature.WriteString(delta.Signature)
	return cmp.Or(d.reply.AddReasoningText(delta.Thinking), d.reply.Grow(len(delta.Signature)))
}

func (d *streamDecoder) closeBlock(index int64) error {
	block := d.blocks[index]
	if block == nil {
		return nil
	}
	delete(d.blocks, index)
	switch block.start.Type {
	case "text":
		d.reply.EndText("")
	case "tool_use":
		// Some compatible servers send the whole input with the start of the block.
		if input := json.RawMessage(block.start.JSON.Input.Raw()); len(block.call.Arguments) == 0 && rawjson.IsSet(input) {
			block.call.Arguments = input
		}
	case "redacted_thinking":
		return d.addReasoning(sdk.NewRedactedThinkingBlock(block.start.Data))
	case "thinking":
		return d.addReasoning(sdk.NewThinkingBlock(block.signature.String(), block.thinking.String()))
	}
	return nil
}

func (d *streamDecoder) addReasoning(block sdk.ContentBlockParamUnion) error {
	encoded, err := json.Marshal(block)
	if err != nil {
		return llm.Errorf(llm.Temporary, "a thinking block is unreadable: %v", err)
	}
	return d.reply.AddReasoningBlock(encoded)
}

// closeBlocks closes the blocks whose stop event never came.
func (d *streamDecoder) closeBlocks() error {
	for _, index := range slices.Sorted(maps.Keys(d.blocks)) {
		if err := d.closeBlock(index); err != nil {
			return err
		}
	}
	return nil
}
