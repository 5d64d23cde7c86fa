package chatcompletions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"sansheng/internal/llm"
	"sansheng/internal/llm/internal/rawjson"
)

// reasoningCollector collects the fields that have to be replayed, under the names that they came with.
type reasoningCollector struct {
	reasoningContent, reasoning       strings.Builder
	hasReasoningContent, hasReasoning bool
	details                           []map[string]json.RawMessage
	extraContent                      json.RawMessage
}

// addDelta returns the delta's reasoning text, and the size of whatever else it stored.
func (c *reasoningCollector) addDelta(delta *delta) (text string, extraBytes int) {
	var reasoningContent, reasoning string
	if delta.ReasoningContent != nil {
		c.hasReasoningContent, reasoningContent = true, *delta.ReasoningContent
		c.reasoningContent.WriteString(reasoningContent)
	}
	if bytes.HasPrefix(delta.Reasoning, []byte(`"`)) && json.Unmarshal(delta.Reasoning, &reasoning) == nil {
		c.hasReasoning = true
		c.reasoning.WriteString(reasoning)
	}
	if rawjson.IsSet(delta.ExtraContent) {
		c.extraContent = delta.ExtraContent
	}
	for _, detail := range delta.ReasoningDetails {
		extraBytes += c.addDetail(detail)
	}
	text = cmp.Or(reasoningContent, reasoning)
	return text, extraBytes + len(reasoningContent) + len(reasoning) - len(text)
}

// addDetail joins the fragments of one reasoning block, because its signature covers the whole text.
// It returns the bytes that it stored.
func (c *reasoningCollector) addDetail(fragment map[string]json.RawMessage) (size int) {
	const blockOverhead = 256
	if len(fragment) == 0 {
		return 0
	}
	var block map[string]json.RawMessage
	if n := len(c.details); n > 0 {
		block = c.details[n-1]
	}
	if block == nil || fragment["data"] != nil || rawjson.IsSet(block["signature"]) ||
		!bytes.Equal(block["type"], fragment["type"]) || !bytes.Equal(block["index"], fragment["index"]) {
		block, size = map[string]json.RawMessage{}, blockOverhead
		c.details = append(c.details, block)
	}
	for key, value := range fragment {
		switch previous := block[key]; {
		case (key == "text" || key == "summary") && len(previous) > 0 && previous[0] == '"' && value[0] == '"':
			block[key] = append(previous[:len(previous)-1], value[1:]...)
			size += len(value)
		case previous == nil || !rawjson.IsSet(previous) && rawjson.IsSet(value):
			block[key] = value
			size += len(key) + len(value)
		}
	}
	return size
}

func (c *reasoningCollector) buildOpaque() llm.Opaque {
	opaque := llm.Opaque{ExtraContent: rawjson.Canonicalize(c.extraContent)}
	if c.hasReasoningContent {
		opaque.ReasoningContent = new(c.reasoningContent.String())
	}
	if c.hasReasoning {
		opaque.Reasoning = new(c.reasoning.String())
	}
	for _, block := range c.details {
		encoded, _ := json.Marshal(block) // its values came from the decoder
		opaque.ReasoningDetails = append(opaque.ReasoningDetails, rawjson.Canonicalize(encoded))
	}
	return opaque
}
