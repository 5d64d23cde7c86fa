package llm

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"sansheng/internal/llm/internal/rawjson"
)

// ReplyBuilder assembles a streamed reply. A codec fills it, and the client validates the result.
type ReplyBuilder struct {
	// Tokens is the usage that the provider has reported so far.
	Tokens TokenCounts
	// Calls is the tool calls in order. Use AddCall to append one.
	Calls []*PartialCall
	// Opaque is what has to be replayed, apart from EndpointID, ThinkBlock and Blocks.
	Opaque Opaque

	request   Request
	outputCap int

	text, refusal, reasoning strings.Builder
	blocks                   []partialBlock
	preview                  preview
	finishReason             string
	size                     int
}

// TokenCounts is the usage as reported. Zero means not reported.
type TokenCounts struct {
	Input, Output, Total, Reasoning int
	CacheRead, CacheWrite           *int
}

// PartialCall is a tool call that is still arriving.
type PartialCall struct {
	ID, Name  string
	Arguments []byte
	// Extra is Gemini's extra_content.
	Extra json.RawMessage
}

// partialBlock is a [Block] whose text ends at textEnd in the builder's text.
type partialBlock struct {
	Block
	textEnd int
	call    *PartialCall
}

func newReplyBuilder(request Request, outputCap int) *ReplyBuilder {
	return &ReplyBuilder{request: request, outputCap: outputCap, preview: preview{onText: request.OnText}}
}

// Grow counts byteCount more bytes of the reply, and fails past [MaxReplyBytes] or [MaxToolCalls].
func (b *ReplyBuilder) Grow(byteCount int) error {
	b.size += byteCount
	switch {
	case len(b.Calls) > MaxToolCalls:
		return Errorf(TooLarge, "the reply has more than %d tool calls", MaxToolCalls)
	case b.size > MaxReplyBytes:
		return Errorf(TooLarge, "the reply exceeded %d MiB", MaxReplyBytes>>20)
	}
	return nil
}

// Size returns the bytes counted so far.
func (b *ReplyBuilder) Size() int { return b.size }

// HasAnswer reports whether any text or tool call has arrived.
func (b *ReplyBuilder) HasAnswer() bool { return b.text.Len() > 0 || len(b.Calls) > 0 }

func (b *ReplyBuilder) hasStarted() bool {
	return b.size > 0 || b.Tokens.Input > 0 || b.Tokens.Output > 0
}

// AddText appends to the answer.
func (b *ReplyBuilder) AddText(delta string) error {
	b.text.WriteString(delta)
	b.preview.update(b.text.String())
	return b.Grow(len(delta))
}

// EndText makes a block of the text added since the previous EndText. phase may be empty.
func (b *ReplyBuilder) EndText(phase string) {
	b.blocks = append(b.blocks, partialBlock{Block: Block{Phase: phase}, textEnd: b.text.Len()})
}

// AddRefusal appends to the model's statement that it declines to answer.
func (b *ReplyBuilder) AddRefusal(delta string) error {
	b.refusal.WriteString(delta)
	return b.Grow(len(delta))
}

// AddReasoningText counts reasoning that arrives as text. It is not replayed.
func (b *ReplyBuilder) AddReasoningText(delta string) error {
	b.reasoning.WriteString(delta)
	return b.Grow(len(delta))
}

// AddReasoningBlock appends a block to be replayed as it is.
func (b *ReplyBuilder) AddReasoningBlock(block json.RawMessage) error {
	b.blocks = append(b.blocks, partialBlock{Block: Block{Reasoning: rawjson.Canonicalize(block)}})
	return b.Grow(len(block))
}

// AddCall appends a tool call, which the codec goes on filling and counts with Grow.
func (b *ReplyBuilder) AddCall(id, name string) *PartialCall {
	call := &PartialCall{ID: id, Name: name}
	b.Calls = append(b.Calls, call)
	b.blocks = append(b.blocks, partialBlock{call: call})
	return call
}

// SetFinishReason records why the reply ended. A failure is never overwritten, because relays append their own "stop".
func (b *ReplyBuilder) SetFinishReason(reason string) {
	if !b.HasFailed() {
		b.finishReason = strings.ToLower(reason)
	}
}

// HasFailed reports whether the finish reason says that the text is not an answer.
func (b *ReplyBuilder) HasFailed() bool { return classifyFinishReason(b.finishReason) != "" }

// buildMessage returns the finished turn, or the reason that it is not an answer.
func (b *ReplyBuilder) buildMessage() (Message, error) {
	if kind := classifyFinishReason(b.finishReason); kind != "" {
		return Message{}, Errorf(kind, "the reply ended with finish reason %q", b.finishReason)
	}
	think, text := splitThink(b.text.String(), b.reasoning.Len() == 0)
	calls := b.buildCalls()
	markupIndex := findToolCallMarkup(text, b.request.Tools)
	isEmpty := len(calls) == 0 && isBlank(text)
	isUnusable := isEmpty || slices.ContainsFunc(calls, func(call ToolCall) bool { return call.InvalidReason != "" })
	// A count above the cap proves nothing by itself: some providers count reasoning outside the cap.
	reachedCap := b.Tokens.Output >= b.outputCap && isUnusable || b.Tokens.Output == b.outputCap && b.finishReason != "stop"
	switch {
	case b.outputCap > 0 && reachedCap:
		return Message{}, Errorf(Truncated, "the reply used all of its %d tokens", b.outputCap)
	case isEmpty && b.refusal.Len() > 0:
		return Message{}, Errorf(Filtered, "%s", b.refusal.String())
	case isEmpty:
		return Message{}, Errorf(Empty, "the reply has neither text nor tool calls")
	case markupIndex >= 0 && len(calls) == 0:
		return Message{}, Errorf(TextToolCall, "the model wrote a tool call as text; the server may lack a tool parser for it")
	case markupIndex >= 0:
		text = text[:markupIndex] // replayed markup makes the model write more of it
	case len(calls) == 0 && b.finishReason == "tool_calls" && b.request.AllowsToolCalls() && !strings.Contains(text, "{"):
		return Message{}, Errorf(Empty, "the reply announced tool calls and has none")
	}
	b.preview.flush(b.text.String())
	message := Message{Role: Assistant, Content: text, Calls: calls}
	message.Opaque = b.buildOpaque(message, think)
	return message, nil
}

// generatedIDLength is the only length of a call ID that Mistral accepts.
const generatedIDLength = 9

// buildCalls returns the tool calls, each with an ID that is unique in the conversation.
func (b *ReplyBuilder) buildCalls() (calls []ToolCall) {
	if len(b.Calls) == 0 {
		return nil
	}
	usedIDs := map[string]bool{"": true}
	for _, message := range b.request.Messages {
		for _, call := range message.Calls {
			usedIDs[call.ID] = true
		}
	}
	for _, partial := range b.Calls {
		if usedIDs[partial.ID] {
			partial.ID = rand.Text()[:generatedIDLength]
		}
		usedIDs[partial.ID] = true
		call := ToolCall{ID: partial.ID, Name: strings.TrimSpace(partial.Name)}
		call.Arguments, call.InvalidReason = parseArguments(partial.Arguments)
		if call.Name == "" {
			call.Name, call.Arguments, call.InvalidReason = "unnamed", json.RawMessage("{}"), "the call names no tool"
		}
		calls = append(calls, call)
	}
	return calls
}

func parseArguments(raw []byte) (arguments json.RawMessage, invalidReason string) {
	var inner string
	if json.Unmarshal(raw, &inner) == nil { // null, or an object that was encoded twice
		raw = []byte(inner)
	}
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 {
		return json.RawMessage("{}"), ""
	}
	if raw[0] != '{' {
		return json.RawMessage("{}"), "the arguments are not a JSON object"
	}
	if repaired, length := rawjson.CutValue(string(raw)); length == len(raw) {
		raw = repaired
	}
	if err := json.Unmarshal(raw, &struct{}{}); err != nil {
		return json.RawMessage("{}"), "the arguments are not valid JSON: " + err.Error()
	}
	return rawjson.Canonicalize(raw), ""
}

func (b *ReplyBuilder) buildOpaque(message Message, think string) *Opaque {
	opaque := b.Opaque
	opaque.ThinkBlock = think
	for _, call := range b.Calls {
		if call.Extra == nil {
			continue
		}
		if opaque.CallExtras == nil {
			opaque.CallExtras = map[string]json.RawMessage{}
		}
		opaque.CallExtras[call.ID] = rawjson.Canonicalize(call.Extra)
	}
	hasReasoning := slices.ContainsFunc(b.blocks, func(block partialBlock) bool { return block.Reasoning != nil })
	if hasReasoning || slices.ContainsFunc(b.blocks, func(block partialBlock) bool { return block.Phase != "" }) {
		opaque.API = b.request.Endpoint.Codec.API()
		opaque.Blocks = b.buildBlocks(len(think), len(think)+len(message.Content))
	}
	if hasReasoning {
		hiddenTokens := b.Tokens.Output - EstimateInput([]Message{message}, nil)
		opaque.ReasoningTokens = cmp.Or(b.Tokens.Reasoning, max(hiddenTokens, estimateTokens(b.reasoning.String())))
	}
	if reflect.ValueOf(opaque).IsZero() {
		return nil
	}
	opaque.EndpointID = b.request.Endpoint.ID()
	return &opaque
}

// buildBlocks returns the blocks, with only the text between the offsets textStart and textEnd.
func (b *ReplyBuilder) buildBlocks(textStart, textEnd int) (blocks []Block) {
	b.EndText("")
	for _, block := range b.blocks {
		switch {
		case block.call != nil:
			block.CallID = block.call.ID
		case block.Reasoning == nil:
			end := max(min(block.textEnd, textEnd), textStart)
			block.Text, textStart = b.text.String()[textStart:end], end
			if isBlank(block.Text) {
				continue
			}
		}
		blocks = append(blocks, block.Block)
	}
	return blocks
}

// getUsage estimates the counts that the provider omitted. The counts of an incomplete stream may be stale.
func (b *ReplyBuilder) getUsage(isComplete bool) Usage {
	usage := Usage{Input: b.Tokens.Input, Output: b.Tokens.Output, CacheRead: b.Tokens.CacheRead, CacheWrite: b.Tokens.CacheWrite}
	if usage.Input > 0 {
		usage.Output = max(usage.Output, b.Tokens.Total-usage.Input) // Gemini counts thinking only in the total
	} else {
		usage.Input, usage.Estimated = b.request.estimateInput(), true
	}
	if usage.Output == 0 || !isComplete {
		received := estimateTokens(b.text.String()) + estimateTokens(b.reasoning.String())
		for _, call := range b.Calls {
			received += estimateTokens(call.Name) + estimateTokens(string(call.Arguments))
		}
		if received > usage.Output {
			usage.Output, usage.Estimated = received, true
		}
	}
	if usage.CacheRead != nil && *usage.CacheRead > usage.Input {
		usage.Input += *usage.CacheRead // some relays count cached tokens outside the input
	}
	return usage
}

// minContextWindow is the smallest window that servers have. A shorter prompt cannot have been truncated.
const minContextWindow = 2048

func (b *ReplyBuilder) isPromptTruncated() bool {
	if b.Tokens.Input == 0 {
		return false
	}
	reportedTokens := b.Tokens.Input + *cmp.Or(b.Tokens.CacheRead, new(0))
	// Providers count images and replayed reasoning at very different rates, or not at all.
	textOnly := slices.Clone(b.request.Messages)
	for i := range textOnly {
		textOnly[i].Images, textOnly[i].Opaque = nil, nil
	}
	estimatedTokens := EstimateInput(textOnly, b.request.Tools) + b.request.RelayedInput.TextTokens
	// A count that is a power of two suggests a full context window, so 20% below the estimate is enough.
	isWindowSize := func(n int) bool { return n >= minContextWindow && n&(n-1) == 0 && 5*n < 4*estimatedTokens }
	return estimatedTokens > minContextWindow && (2*reportedTokens < estimatedTokens || isWindowSize(reportedTokens) || isWindowSize(reportedTokens+1) || isWindowSize(reportedTokens+b.Tokens.Output))
}
