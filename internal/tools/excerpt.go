package tools

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"sansheng/internal/workspace/credentials"
)

const (
	// maskMargin is how many bytes around an excerpt are scanned with it, because a rule may need the neighbouring lines.
	// keyMaskMargin applies near a PEM block, which is recognised only whole.
	maskMargin    = 1 << 10
	keyMaskMargin = 16 << 10
	// maxMatchLength limits one line of a search result, in bytes.
	maxMatchLength = 240
)

// maskLines returns text[start:end], which is whole lines, with its credentials masked. No mask spans a line end, so each line
// keeps its number.
func maskLines(ctx context.Context, masker *credentials.Masker, text string, start, end int) (string, error) {
	if masker == nil || start == end {
		return text[start:end], nil
	}
	margin := maskMargin
	if strings.Contains(text[max(start-keyMaskMargin, 0):end], "-----BEGIN") {
		margin = keyMaskMargin
	}
	before, after := text[max(start-margin, 0):start], text[end:min(end+margin, len(text))]
	window := text[start-len(before) : end+len(after)]
	masked := masker.Mask(ctx, window)
	if ctx.Err() != nil || strings.Count(masked, "\n") != strings.Count(window, "\n") {
		return "", errors.Join(errors.New("the text is withheld, because its scan for credentials failed"), ctx.Err())
	}
	masked = masked[skipLines(masked, strings.Count(before, "\n")):]
	return masked[:skipLines(masked, countLines(text[start:end]))], nil
}

// skipLines returns the offset after the first lineCount lines of text, or len(text) if it has fewer.
func skipLines(text string, lineCount int) (offset int) {
	for ; lineCount > 0 && offset < len(text); lineCount-- {
		offset = findLineEnd(text, offset)
	}
	return offset
}

// findLineStart returns the offset of the line that contains offset.
func findLineStart(text string, offset int) int {
	return strings.LastIndexByte(text[:offset], '\n') + 1
}

// findLineEnd returns the offset after the line that contains offset, including its line end.
func findLineEnd(text string, offset int) int {
	if index := strings.IndexByte(text[offset:], '\n'); index >= 0 {
		return offset + index + 1
	}
	return len(text)
}

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(text[:len(text)-1], "\n") + 1
}

func trimLineEnd(line string) string { return strings.TrimRight(line, "\r\n") }

// excerptLine returns about maxMatchLength bytes of line around the offset focus, with an ellipsis where it is cut.
func excerptLine(line string, focus int) string {
	start := findRuneStart(line, max(min(focus-maxMatchLength/3, len(line)-maxMatchLength), 0))
	end := findRuneStart(line, min(start+maxMatchLength, len(line)))
	excerpt := line[start:end]
	if start > 0 {
		excerpt = "…" + excerpt
	}
	if end < len(line) {
		excerpt += "…"
	}
	return excerpt
}

// findRuneStart returns the first character boundary at or after offset.
func findRuneStart(text string, offset int) int {
	for offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset++
	}
	return offset
}
