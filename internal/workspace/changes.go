package workspace

import (
	"maps"
	"slices"
)

// Change replaces one version of a file with another. From is zero for a creation, and To is zero for a deletion.
type Change struct {
	From File `json:"from,omitzero"`
	To   File `json:"to,omitzero"`
}

// Changes is one layer of a workspace, by path.
type Changes map[string]Change

// Paths returns the changed paths in order.
func (c Changes) Paths() []string { return slices.Sorted(maps.Keys(c)) }

// record adds a change to path, merged with any earlier change to the same path.
func (c Changes) record(path string, from, to File) {
	if earlier, ok := c[path]; ok {
		from = earlier.From
	}
	if from == to {
		delete(c, path)
		return
	}
	c[path] = Change{From: from, To: to}
}

// ListPathsDeletionsFirst returns the changed paths with deletions first, so that a file can replace a directory.
func (c Changes) ListPathsDeletionsFirst() []string {
	var removed, written []string
	for _, path := range c.Paths() {
		if c[path].To.Exists() {
			written = append(written, path)
		} else {
			removed = append(removed, path)
		}
	}
	return append(removed, written...)
}

// FindConflicts returns the paths at which c cannot be merged with the concurrent changes in other: a different version of
// the same file, or a file where other has a directory.
func (c Changes) FindConflicts(other Changes) (paths []string) {
	otherIndex := pathIndex{base: pathCounts{}}
	for name := range other {
		otherIndex.base.add(name, 1)
	}
	for _, name := range c.Paths() {
		if otherChange, ok := other[name]; (!ok || otherChange.To != c[name].To) && otherIndex.overlaps(name) {
			paths = append(paths, name)
		}
	}
	return paths
}
