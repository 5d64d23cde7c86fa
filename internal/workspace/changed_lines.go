package workspace

import (
	"context"
	"fmt"
	"strings"
)

// bytesPerBinaryLine converts the size of a file that has no line diff into a number of lines.
const bytesPerBinaryLine = 64

// CountChangedLines returns the number of lines that changes add and remove. Each changed file counts at least one line. A file
// that is not UTF-8 text, or is too large for a diff, counts by its size.
func (w *Workspace) CountChangedLines(ctx context.Context, changes Changes) (total int, err error) {
	for path, change := range changes {
		lineCount, err := w.countFileLines(ctx, change)
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", path, err)
		}
		total += max(lineCount, 1)
	}
	return total, nil
}

func (w *Workspace) countFileLines(ctx context.Context, change Change) (lineCount int, err error) {
	if change.From.Hash == change.To.Hash { // only the mode has changed
		return 0, nil
	}
	size := max(change.From.Size, change.To.Size)
	if size > maxDiffFileSize {
		return int(size / bytesPerBinaryLine), nil
	}
	before, after, err := w.ReadVersions(ctx, change)
	if err != nil {
		return 0, err
	}
	if !isText(before) || !isText(after) {
		return int(size / bytesPerBinaryLine), nil
	}
	for line := range strings.Lines(FormatHunks(before, after)) {
		if line[0] == '+' || line[0] == '-' {
			lineCount++
		}
	}
	return lineCount, nil
}
