package workspace

import (
	"iter"
	"strings"
)

// pathCounts counts the files at and under each path, in lower case because some file systems are case-insensitive.
type pathCounts map[string]struct{ exact, descendants int }

func (c pathCounts) add(path string, delta int) {
	path = strings.ToLower(path)
	entry := c[path]
	entry.exact += delta
	c[path] = entry
	for dir := range parentDirs(path) {
		entry := c[dir]
		entry.descendants += delta
		c[dir] = entry
	}
}

// pathIndex finds collisions without scanning the tree. base is shared and immutable.
type pathIndex struct{ base, added pathCounts }

// overlaps reports whether a new file at path would overlap another.
func (i pathIndex) overlaps(path string) bool {
	path = strings.ToLower(path)
	for dir := range parentDirs(path) {
		if i.base[dir].exact+i.added[dir].exact > 0 {
			return true
		}
	}
	base, added := i.base[path], i.added[path]
	return base.exact+added.exact+base.descendants+added.descendants > 0
}

// isOrWasDir reports whether path contains files now, or did in the base.
func (i pathIndex) isOrWasDir(path string) bool {
	path = strings.ToLower(path)
	return i.base[path].descendants > 0 || i.added[path].descendants > 0
}

// parentDirs yields the ancestor directories of path, outermost first.
func parentDirs(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}
