package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/support/textfile"
	"sansheng/internal/workspace"
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"Relative to the workspace."`
	Content string `json:"content"`
}

func writeFile(ctx context.Context, execCtx *ExecutionContext, args writeArgs) (string, error) {
	path, err := execCtx.CheckWritable(args.Path)
	if err != nil {
		return "", err
	}
	var original textfile.File // a new or binary file has no conventions to preserve
	if execCtx.Files.Tree()[path].Exists() {
		original, _, err = loadPlainFile(ctx, execCtx.Files, path)
		if err != nil && !errors.Is(err, textfile.ErrBinary) {
			return "", err
		}
	}
	text, err := execCtx.Masker.Restore(ctx, args.Content, original.Text)
	if err != nil {
		return "", err
	}
	if original.HasByteOrderMark() {
		text = strings.TrimPrefix(text, "\ufeff")
	}
	converted := copyLineEnds(original.Text, text)
	if err := writeText(execCtx.Files, path, original, converted); err != nil {
		return "", err
	}
	result := fmt.Sprintf("Wrote %s (%d bytes).", path, len(args.Content))
	if converted != text {
		result += " The file keeps its own line ends."
	}
	return result, nil
}

// writeText stores text at path, with the encoding and byte-order mark of original.
func writeText(files *workspace.Workspace, path string, original textfile.File, text string) error {
	content, err := original.Encode(text)
	if err != nil {
		return fmt.Errorf("%s was not changed: %w", path, err)
	}
	return files.Write(path, content)
}

// CheckWritable returns the cleaned path if this step may modify name, and otherwise an error with the reason.
func (e *ExecutionContext) CheckWritable(name string) (string, error) {
	path, err := edict.CleanOutput(trimWorkDir(name))
	if err != nil {
		return "", err
	}
	for _, step := range e.ConcurrentSteps {
		if step.OverlapsOutput(path) {
			return "", fmt.Errorf("%q belongs to step %s, which runs concurrently with yours; write only your own outputs", path, step.ID)
		}
	}
	return path, nil
}
