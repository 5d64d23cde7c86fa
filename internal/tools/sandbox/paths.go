package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// resolvePath returns the absolute path with the symlinks in its existing part resolved.
func resolvePath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if realPath, err := filepath.EvalSymlinks(path); err == nil {
		return realPath
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolvePath(parent), filepath.Base(path))
	}
	return path
}

// maxSymlinks is the kernel's limit on the symlinks in one path.
const maxSymlinks = 40

// traceSymlinks returns the real target of each symlink that is followed to resolve path, which must be absolute. No key has
// a symlink among its parents, so no key can conflict with a mount at a real path.
func traceSymlinks(path string) map[string]string {
	symlinks := map[string]string{}
	current, remaining := "/", strings.Split(path, "/")
	for followedCount := 0; len(remaining) > 0 && followedCount < maxSymlinks; {
		next := filepath.Join(current, remaining[0])
		remaining = remaining[1:]
		target, err := os.Readlink(next)
		if err != nil {
			current = next
			continue
		}
		followedCount++
		symlinks[next] = resolvePath(next)
		remaining = append(strings.Split(target, "/"), remaining...)
		if filepath.IsAbs(target) {
			current = "/"
		}
	}
	return symlinks
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// isWithin reports whether path is dir or is below it. Both must be clean.
func isWithin(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func isWithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return isWithin(dir, path) })
}

// glob returns the paths in dir that match patterns. dir itself is not treated as a pattern.
func glob(dir string, patterns []string) (paths []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), strings.TrimPrefix(pattern, "/")) // fails only on a malformed pattern
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
