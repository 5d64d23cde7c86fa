package acp

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// cachePatterns match the paths in the home of a custom agent that are not its state.
var cachePatterns = []string{
	environmentFile, ".cache", "Library/Caches", ".local/bin", ".local/lib", ".local/share/pnpm", ".local/share/uv", ".config/go/telemetry",
	".npm", ".yarn", ".bun", "node_modules", "go", ".cargo", ".rustup", ".m2", ".gradle", ".nuget", ".gem",
}

// pathSelection selects the paths at or below an included pattern, except those at or below an excluded one. The patterns are
// for [path.Match], and relative to the home.
type pathSelection struct{ included, excluded []string }

func (a Agent) selectState() pathSelection {
	if len(a.preset.StatePatterns) == 0 {
		return pathSelection{included: []string{"*"}, excluded: cachePatterns}
	}
	return pathSelection{included: a.preset.StatePatterns}
}

// matchPath reports whether name is at or below one of patterns, and whether a path below name could be.
func matchPath(patterns []string, name string) (isMatch, isAncestor bool) {
	segments := strings.Split(name, "/")
	for _, pattern := range patterns {
		patternSegments := strings.Split(pattern, "/")
		count := min(len(segments), len(patternSegments))
		if slices.EqualFunc(patternSegments[:count], segments[:count], matchSegment) {
			isMatch = isMatch || count == len(patternSegments)
			isAncestor = true
		}
	}
	return isMatch, isAncestor
}

func matchSegment(pattern, segment string) bool {
	isMatch, _ := path.Match(pattern, segment) // the patterns are constants
	return isMatch
}

// isSharedMemoryFile reports whether name is the index of a SQLite write-ahead log, which SQLite rebuilds.
func isSharedMemoryFile(name string) bool { return strings.HasSuffix(name, "-shm") }

// walkFiles calls visit for each selected path that is not a directory. It follows no symlink, and skips a path that is removed
// meanwhile or that is not valid UTF-8.
func walkFiles(root *os.Root, selection pathSelection, visit func(name string, info fs.FileInfo) error) error {
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || name == "." {
			return err
		}
		isIncluded, isAncestor := matchPath(selection.included, name)
		isExcluded, _ := matchPath(selection.excluded, name)
		isExcluded = isExcluded || !utf8.ValidString(name)
		if entry.IsDir() && (isExcluded || !isAncestor) {
			return fs.SkipDir
		}
		if entry.IsDir() || isExcluded || !isIncluded {
			return nil
		}
		info, err := root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		return visit(name, info)
	})
}
