package llm

import (
	"cmp"
	"unicode/utf8"
)

// The tokens that a chat template adds around each message and tool.
const (
	messageOverheadTokens = 4
	toolOverheadTokens    = 10
)

// pixelsPerToken is Anthropic's rate, which is the highest of the large providers'.
const pixelsPerToken = 750

// EstimateInput estimates the input tokens of a request. Tokenizers differ, so the error is up to about 25%.
func EstimateInput(messages []Message, tools []Tool) int {
	total := 0
	for _, message := range messages {
		total += messageOverheadTokens + estimateTokens(message.Content) + estimateReasoning(message.Opaque)
		for _, image := range message.Images {
			total += messageOverheadTokens + estimateTokens(image.Name) + image.Width*image.Height/pixelsPerToken
		}
		for _, call := range message.Calls {
			total += toolOverheadTokens + estimateTokens(call.Name) + estimateTokens(string(call.Arguments))
		}
	}
	for _, tool := range tools {
		total += toolOverheadTokens + estimateTokens(tool.Name) + estimateTokens(tool.Description) + estimateTokens(string(tool.Schema))
	}
	return total
}

// estimateReasoning returns the input tokens that replaying opaque costs.
func estimateReasoning(opaque *Opaque) int {
	if opaque == nil {
		return 0
	}
	// A provider may send the same reasoning under several names, and counts it once.
	empty, detailTokens := new(""), 0
	for _, detail := range opaque.ReasoningDetails {
		detailTokens += estimateTokens(string(detail))
	}
	textTokens := max(estimateTokens(*cmp.Or(opaque.ReasoningContent, empty)), estimateTokens(*cmp.Or(opaque.Reasoning, empty)))
	return estimateTokens(opaque.ThinkBlock) + max(opaque.ReasoningTokens, cmp.Or(textTokens, detailTokens))
}

// estimateTokens approximates a byte-pair tokenizer: each run of one character class starts a token, and each further
// character adds that class's weight. Weights are hundredths of a token.
func estimateTokens(text string) int {
	type charClass struct{ first, next int }
	var (
		letter      = charClass{80, 7}
		digit       = charClass{100, 35}
		punctuation = charClass{70, 15}
		space       = charClass{0, 8}
		newline     = charClass{50, 10}
		narrow      = charClass{80, 25} // accented Latin, Greek, Cyrillic, Arabic
		wide        = charClass{90, 70} // Chinese, Japanese, Korean
		emoji       = charClass{200, 200}
	)
	total, previous := 0, charClass{}
	for _, r := range text {
		current := punctuation
		switch {
		case 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z':
			current = letter
		case r == ' ' || r == '\t':
			current = space
		case r == '\n' || r == '\r':
			current = newline
		case '0' <= r && r <= '9':
			current = digit
		case r > 0xffff:
			current = emoji
		case r >= 0x800:
			current = wide
		case r >= utf8.RuneSelf:
			current = narrow
		}
		if current == previous {
			total += current.next
		} else {
			total += current.first
		}
		previous = current
	}
	return (total + 99) / 100
}
