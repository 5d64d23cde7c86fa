package tools

import (
	"context"
	"fmt"
	"strings"

	"sansheng/internal/workspace"
)

const maxListEntries = 400

type listArgs struct {
	Path string `json:"path,omitempty" jsonschema:"Only this directory or glob."`
}

func listFiles(_ context.Context, execCtx *ExecutionContext, args listArgs) (string, error) {
	scope, err := cleanDirectory(args.Path)
	if err != nil {
		return "", err
	}
	paths, err := selectPaths(execCtx.Files.Tree(), scope)
	if err != nil {
		return "", err
	}
	return formatPaths(execCtx.Files.Tree(), paths, scope), nil
}

// FormatListing lists the files under dir. If there are too many, it collapses the deeper ones into their directories.
func FormatListing(tree workspace.Tree, dir string) string {
	return formatPaths(tree, listPathsUnder(tree, dir), dir)
}

// formatPaths collapses no directory that is as shallow as dir.
func formatPaths(tree workspace.Tree, paths []string, dir string) string {
	if len(paths) == 0 {
		return "(no files)"
	}
	minDepth, maxDepth := len(strings.FieldsFunc(dir, func(r rune) bool { return r == '/' }))+1, 0
	for _, path := range paths {
		maxDepth = max(maxDepth, strings.Count(path, "/")+1)
	}
	lines := listToDepth(tree, paths, maxDepth)
	for depth := maxDepth - 1; len(lines) > maxListEntries && depth >= minDepth; depth-- {
		lines = listToDepth(tree, paths, depth)
	}
	if len(lines) > maxListEntries {
		lines = append(lines[:maxListEntries], fmt.Sprintf("[%d more; use search to find one]", len(lines)-maxListEntries))
	}
	return strings.Join(lines, "\n")
}

func listToDepth(tree workspace.Tree, paths []string, depth int) (lines []string) {
	for i := 0; i < len(paths); {
		parts := strings.SplitAfterN(paths[i], "/", depth+1)
		if len(parts) <= depth {
			lines = append(lines, fmt.Sprintf("%s (%d bytes)", paths[i], tree[paths[i]].Size))
			i++
			continue
		}
		dir, first := strings.Join(parts[:depth], ""), i
		for i < len(paths) && strings.HasPrefix(paths[i], dir) {
			i++
		}
		lines = append(lines, fmt.Sprintf("%s (%d files)", dir, i-first))
	}
	return lines
}
