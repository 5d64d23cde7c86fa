// Package textutil truncates and sanitizes untrusted text.
package textutil

import (
	"strings"
	"unicode"
)

// Truncate shortens text to at most limit bytes, on a character boundary, and ends it with an ellipsis.
func Truncate(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(limit-len(ellipsis), 0)], "") + ellipsis
}

// TruncateLine is Truncate for text that must stay on one line.
func TruncateLine(text string, limit int) string {
	return Truncate(strings.Join(strings.Fields(StripControl(Truncate(text, 8*limit))), " "), limit)
}

// StripControl removes the control characters that could control a terminal or reorder the displayed text.
func StripControl(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text)
}

// KeepTail returns the last limit bytes of s, without invalid UTF-8 such as a character that the cut has split.
func KeepTail(s string, limit int) string { return strings.ToValidUTF8(s[max(len(s)-limit, 0):], "") }
