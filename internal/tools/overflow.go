package tools

import (
	"context"
	"fmt"
	"regexp"

	"sansheng/internal/edict"
	"sansheng/internal/support/textfile"
)

// OverflowDir is the virtual directory in which read_file and search find the full text of a diff or a command output that was
// cut. Its files are not in the workspace, so they are never listed, mounted or delivered.
const OverflowDir = edict.InputsDir + "/.output"

// The paths of the full diffs: of all changes since the edict began, and of a step's conflicts.
const (
	FilesDiffPath     = OverflowDir + "/files.diff"
	ConflictsDiffPath = OverflowDir + "/conflicts.diff"
)

// cutMarkerPattern matches the markers of [workspace.Workspace.Diff].
var cutMarkerPattern = regexp.MustCompile(`(?m)^\[(cut: \d+ more lines; .*|\d+ more changed files)\]$`)

// AppendDiffPath adds to diff, if it was cut, the path at which it can be read in full. name is "files" or "conflicts".
func AppendDiffPath(diff, name string) string {
	if !cutMarkerPattern.MatchString(diff) {
		return diff
	}
	return fmt.Sprintf("%s[The full diff is in %s/%s.diff]\n", diff, OverflowDir, name)
}

// isOverflowPath reports whether path is a file of OverflowDir.
func (e *ExecutionContext) isOverflowPath(path string) bool {
	return e.ReadOverflow != nil && edict.IsWithin(path, OverflowDir) && !e.Files.Has(path)
}

// loadText returns the text of a file of the workspace or of OverflowDir.
func (e *ExecutionContext) loadText(ctx context.Context, path string) (textfile.File, error) {
	if !e.isOverflowPath(path) {
		return loadTextFile(ctx, e.Files, path)
	}
	text, err := e.ReadOverflow(ctx, path)
	return textfile.File{Text: text}, err
}
