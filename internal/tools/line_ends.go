package tools

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// normalizeLineEnds converts CRLF to LF. Models write LF whatever the file has, so edits are made on normalized text.
func normalizeLineEnds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// applyEdits applies edits, which are sorted and refer to normalizeLineEnds(text), to text. Lines outside the edits keep
// their line ends, and new lines get the line end of the line in which their edit starts.
func applyEdits(text string, edits []udiff.Edit) string {
	var result strings.Builder
	offset, normalizedOffset := 0, 0
	advanceTo := func(target int) {
		for ; normalizedOffset < target; normalizedOffset++ {
			if strings.HasPrefix(text[offset:], "\r\n") {
				offset++
			}
			offset++
		}
	}
	lastNewline, nextNewline := strings.LastIndexByte(text, '\n'), -1
	for _, edit := range edits {
		unchangedStart := offset
		advanceTo(edit.Start)
		result.WriteString(text[unchangedStart:offset])
		if offset > lastNewline {
			nextNewline = lastNewline
		} else if offset > nextNewline {
			nextNewline = offset + strings.IndexByte(text[offset:], '\n')
		}
		if nextNewline > 0 && text[nextNewline-1] == '\r' {
			edit.New = strings.ReplaceAll(edit.New, "\n", "\r\n")
		}
		result.WriteString(edit.New)
		advanceTo(edit.End)
	}
	result.WriteString(text[offset:])
	return result.String()
}

// copyLineEnds returns replacement with the line ends of original.
func copyLineEnds(original, replacement string) string {
	lineEndCount, crlfCount := strings.Count(original, "\n"), strings.Count(original, "\r\n")
	switch {
	case lineEndCount == 0:
		return replacement
	case crlfCount == 0:
		return normalizeLineEnds(replacement)
	case crlfCount == lineEndCount:
		return strings.ReplaceAll(normalizeLineEnds(replacement), "\n", "\r\n")
	}
	return applyEdits(original, udiff.Lines(normalizeLineEnds(original), normalizeLineEnds(replacement)))
}
