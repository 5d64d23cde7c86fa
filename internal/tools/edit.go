package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"sansheng/internal/support/textfile"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/formats"
)

const (
	maxListedLineNumbers = 10
	maxOccurrences       = 100_000
)

type editArgs struct {
	Path       string `json:"path"`
	Old        string `json:"old" jsonschema:"The exact text, without line numbers. It must occur once, unless replace_all."`
	New        string `json:"new"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

func editFile(ctx context.Context, execCtx *ExecutionContext, args editArgs) (string, error) {
	path, err := execCtx.CheckWritable(args.Path)
	if err != nil {
		return "", err
	}
	if formats.IsDocument(path) {
		return "", fmt.Errorf("%s is a binary document, and read_file shows only its converted text; regenerate it with a program", path)
	}
	if args.Old == "" {
		return "", errors.New(`"old" is empty; use write_file to write a whole file`)
	}
	file, err := loadEditableFile(ctx, execCtx.Files, path)
	if err != nil {
		return "", err
	}
	oldText, oldErr := execCtx.Masker.Restore(ctx, normalizeLineEnds(args.Old), file.Text)
	newText, newErr := execCtx.Masker.Restore(ctx, normalizeLineEnds(args.New), file.Text)
	if err := cmp.Or(oldErr, newErr); err != nil {
		return "", err
	}

	text := normalizeLineEnds(file.Text)
	starts := findOccurrences(text, oldText, file.HasEscapes, args.ReplaceAll)
	if len(starts) <= maxOccurrences {
		if starts, err = execCtx.Masker.RemovePartialMatches(ctx, text, starts, len(oldText)); err != nil {
			return "", err
		}
	}
	switch count := len(starts); {
	case count == 0:
		return "", fmt.Errorf(`"old" does not occur in %s (0 matches). %s`, path, describeNearestMatch(ctx, execCtx.Masker, text, oldText))
	case count > maxOccurrences:
		return "", fmt.Errorf(`"old" occurs more than %d times in %s; include more of the text around it, or use a command`, maxOccurrences, path)
	case count > 1 && !args.ReplaceAll:
		return "", fmt.Errorf(`"old" occurs more than once in %s: %d times, at lines %s; include more of the text around it, or set replace_all`, path, count, formatLineNumbers(text, starts))
	case len(text)+count*(len(newText)-len(oldText)) > workspace.MaxFileSize:
		return "", fmt.Errorf("the edit would make %s larger than the limit of %d bytes", path, workspace.MaxFileSize)
	}
	var edits []udiff.Edit
	for _, start := range starts {
		edits = append(edits, udiff.Edit{Start: start, End: start + len(oldText), New: newText})
	}
	if err := writeText(execCtx.Files, path, file, applyEdits(file.Text, edits)); err != nil {
		return "", err
	}
	if len(starts) > 1 {
		return fmt.Sprintf("Edited %s: %d replacements, at lines %s.", path, len(starts), formatLineNumbers(text, starts)), nil
	}
	return "Edited " + path + ".", nil
}

// loadEditableFile returns the text of the file at path, if writing that text back would reproduce the file's bytes.
func loadEditableFile(ctx context.Context, files *workspace.Workspace, path string) (textfile.File, error) {
	file, content, err := loadPlainFile(ctx, files, path)
	if err != nil {
		return file, err
	}
	if !file.IsConverted() {
		return file, nil
	}
	if encoded, err := file.Encode(file.Text); err != nil || string(encoded) != string(content) {
		return file, fmt.Errorf("%s was not changed: it has invalid bytes that an edit would not preserve; change it with a command", path)
	}
	return file, nil
}

// findOccurrences returns the offsets of passage in text, up to one more than maxOccurrences. If hasEscapes is set, it omits
// those that would split a byte escape. Unless isDisjoint is set, the second may overlap the first, which makes an edit ambiguous.
func findOccurrences(text, passage string, hasEscapes, isDisjoint bool) (starts []int) {
	for offset := 0; len(starts) <= maxOccurrences; {
		index := strings.Index(text[offset:], passage)
		if index < 0 {
			break
		}
		start, end := offset+index, offset+index+len(passage)
		offset = start + 1
		if hasEscapes && (textfile.IsInsideEscape(text, start) || textfile.IsInsideEscape(text, end)) {
			continue
		}
		starts = append(starts, start)
		if isDisjoint || len(starts) > 1 {
			offset = end
		}
	}
	return starts
}

func formatLineNumbers(text string, offsets []int) string {
	var numbers []string
	for _, offset := range offsets[:min(len(offsets), maxListedLineNumbers)] {
		numbers = append(numbers, strconv.Itoa(strings.Count(text[:offset], "\n")+1))
	}
	if len(offsets) > maxListedLineNumbers {
		numbers = append(numbers, "…")
	}
	return strings.Join(numbers, ", ")
}
