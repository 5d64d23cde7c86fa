package tools

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"sansheng/internal/workspace/credentials"
)

const (
	maxNearestMatchLines = 20
	// maxComparedBytes is how much of a file is searched for the nearest match.
	maxComparedBytes = 8 << 20
	// focusBytes is the length of the prefix of a passage that locates it in a long line.
	focusBytes = 12
)

// describeNearestMatch quotes the lines of text that are most similar to passage.
func describeNearestMatch(ctx context.Context, masker *credentials.Masker, text, passage string) string {
	start, end := findNearestLines(text, passage)
	if start == end {
		return "No line is similar; read the file and copy the passage exactly."
	}
	masked, err := maskLines(ctx, masker, text, start, end)
	if err != nil {
		return err.Error()
	}
	lineNumber, prefix := countLines(text[:start])+1, strings.TrimSpace(passage)
	prefix = prefix[:min(len(prefix), focusBytes)]
	description := []string{fmt.Sprintf("The nearest match is at line %d:", lineNumber)}
	for line := range strings.Lines(masked[:skipLines(masked, maxNearestMatchLines)]) {
		description = append(description, formatNumberedLine(lineNumber, excerptLine(trimLineEnd(line), strings.Index(line, prefix))))
		lineNumber++
	}
	return strings.Join(description, "\n")
}

// findNearestLines slides a window with as many lines as passage over text, and returns the byte range of the window that shares
// the most trigrams with passage. Of equal windows it returns the shortest. The range is empty if none shares any.
func findNearestLines(text, passage string) (bestStart, bestEnd int) {
	// missingCounts is negative for a trigram that the window has more often than passage.
	missingCounts := map[string]int{}
	for line := range strings.Lines(passage) {
		for trigram := range splitTrigrams(line) {
			missingCounts[trigram]++
		}
	}
	sharedCount, bestCount := 0, 0
	updateWindow := func(line string, delta int) {
		for trigram := range splitTrigrams(line) {
			if missing, isInPassage := missingCounts[trigram]; isInPassage {
				sharedCount += max(missing, 0) - max(missing-delta, 0)
				missingCounts[trigram] = missing - delta
			}
		}
	}
	start, end, freeLineCount := 0, 0, countLines(passage)
	for line := range strings.Lines(text) {
		if end+len(line) > maxComparedBytes {
			break
		}
		updateWindow(line, 1)
		end += len(line)
		freeLineCount--
		if freeLineCount < 0 {
			nextStart := findLineEnd(text, start)
			updateWindow(text[start:nextStart], -1)
			start = nextStart
		}
		isFull := freeLineCount <= 0 || end == len(text)
		if isFull && (sharedCount > bestCount || sharedCount == bestCount && end-start < bestEnd-bestStart) {
			bestStart, bestEnd, bestCount = start, end, sharedCount
		}
	}
	return bestStart, bestEnd
}

// splitTrigrams yields each three consecutive bytes of line. It ignores indentation, the commonest cause of a failed edit.
func splitTrigrams(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		trimmed := strings.TrimSpace(line)
		for i := 0; i+3 <= len(trimmed); i++ {
			if !yield(trimmed[i : i+3]) {
				return
			}
		}
	}
}
