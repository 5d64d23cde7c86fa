package tools

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/protect"
)

// sandboxWorkDir is the working directory of commands, and so the prefix of the absolute paths that they print.
const sandboxWorkDir = "/sandbox/work"

// trimWorkDir converts a path in sandboxWorkDir to a relative path, and returns any other path unchanged.
func trimWorkDir(name string) string {
	if clean := path.Clean(strings.TrimSpace(name)); edict.IsWithin(clean, sandboxWorkDir) {
		return "." + strings.TrimPrefix(clean, sandboxWorkDir)
	}
	return name
}

// cleanDirectory returns "" for the root of the workspace.
func cleanDirectory(name string) (string, error) {
	name = trimWorkDir(name)
	if strings.Trim(name, "./ ") == "" && !strings.Contains(name, "..") {
		return "", nil
	}
	return edict.CleanPath(name)
}

func listPathsUnder(tree workspace.Tree, dir string) []string {
	return slices.DeleteFunc(tree.Paths(), func(path string) bool { return dir != "" && !edict.IsWithin(path, dir) })
}

// selectPaths returns the sorted paths that scope selects. scope is a clean file path, a directory, or else a glob.
func selectPaths(tree workspace.Tree, scope string) ([]string, error) {
	switch {
	case scope == "" || tree.Has(scope):
		return listPathsUnder(tree, scope), nil
	case strings.ContainsAny(scope, "*?[{"):
		return filterByGlob(tree.Paths(), scope)
	}
	return nil, fmt.Errorf("there is no file or directory %q", scope)
}

// filterByGlob returns the paths that match glob, or those that do not if glob begins with "!". It fails if there are none.
func filterByGlob(paths []string, glob string) ([]string, error) {
	quoted := textutil.Truncate(glob, maxQuotedNameBytes)
	pattern, isNegated := strings.CutPrefix(glob, "!")
	matcher, err := protect.Compile([]string{trimWorkDir(pattern)})
	if err != nil { // the text of err is about the user's protected globs
		return nil, fmt.Errorf("glob %q is invalid; use a relative pattern such as *.py or src/**/*.{ts,tsx}", quoted)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return matcher.Matches(path) == isNegated })
	if len(paths) == 0 {
		return nil, fmt.Errorf("glob %q matches no file", quoted)
	}
	return paths, nil
}
