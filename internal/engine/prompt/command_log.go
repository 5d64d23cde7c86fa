package prompt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sansheng/internal/edict"
	"sansheng/internal/tools"
)

const (
	// maxReadOutputBytes is the longest output of a file read that is shown. A short one is often a result.
	maxReadOutputBytes    = 400
	maxLoggedCommandBytes = 1500
)

var (
	// readPrograms only show what is in the workspace, which the inspector can read itself.
	readPrograms = []string{"cat", "cd", "echo", "grep", "head", "ls", "nl", "pwd", "rg", "sed", "tail", "tree"}

	// progressPattern matches consecutive lines of a test runner's progress, unless they mark a failure or an error.
	progressPattern = regexp.MustCompile(`(?m)(^((\S+ )?[.sx]+ +\[ *\d+%\]|[.sx]*\.{10}[.sx]*)\r?(\n|\z))+`)
)

// abridgeCommandLog formats entries without the output of plain file reads, and without progress lines.
func abridgeCommandLog(entries []edict.CommandEntry) string {
	var text strings.Builder
	for _, entry := range entries {
		output := removeProgressLines(entry.Output)
		if entry.Tool == tools.Run && len(output) > maxReadOutputBytes && strings.HasPrefix(output, "exit status 0\n") && isFileRead(entry.Input) {
			output = fmt.Sprintf("[%d bytes of file content omitted]", len(entry.Output))
		}
		fmt.Fprintf(&text, "[%s] %s\n%s\n\n", entry.Tool, truncateMiddle(entry.Input, maxLoggedCommandBytes), output)
	}
	return text.String()
}

func removeProgressLines(output string) string {
	return progressPattern.ReplaceAllLiteralString(output, "[progress omitted]\n")
}

// isFileRead reports whether script runs only readPrograms.
func isFileRead(script string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && !slices.Contains(readPrograms, call.Args[0].Lit()) {
			return false
		}
	}
	return true
}
