package prompt

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

const (
	// A map's size limit grows from minMapBytes to maxMapBytes, by one byte for each filesPerMapByte files.
	minMapBytes     = 1600
	maxMapBytes     = 3600
	filesPerMapByte = 5
	// maxMapSubdirectories is how many subdirectories of one directory a map shows. It keeps those with the most files.
	maxMapSubdirectories = 40
)

// directory is a node of a file map. fileCount and byteCount include the subdirectories.
type directory struct {
	// path is empty for the root, and otherwise ends in a slash.
	path           string
	fileNames      []string
	subdirectories []*directory
	fileCount      int
	byteCount      int64
}

// formatFileMap returns an outline of tree in at most limit bytes: the top-level files, directories with their file counts,
// and the file names of as many directories as fit.
func formatFileMap(tree workspace.Tree, limit int) string {
	limit = min(limit, maxMapBytes, minMapBytes+len(tree)/filesPerMapByte)
	root := buildDirectoryTree(tree)
	rootLine := fmt.Sprintf("./ (%d files)", root.fileCount)
	if len(root.fileNames) > 0 {
		// Dotfiles go last, so that they are the first to be omitted.
		slices.SortStableFunc(root.fileNames, compareHidden)
		rootLine += ": " + joinWithinLimit(root.fileNames, ", ", limit/3)
	}

	lines := map[*directory]string{root: rootLine}
	remainingBytes := limit - len(rootLine)
	// The directories leave a third of the bytes for file names.
	reservedBytes := remainingBytes / 3
	shown := []*directory{root}
	for i := 0; i < len(shown); i++ { // breadth first
		parent := shown[i]
		if parent != root && isHidden(parent.path) {
			continue
		}
		for _, child := range parent.subdirectories[:min(len(parent.subdirectories), maxMapSubdirectories)] {
			line := fmt.Sprintf("\n%s (%d)", child.path, child.fileCount)
			if len(line) > remainingBytes-reservedBytes {
				break
			}
			lines[child] = line
			remainingBytes -= len(line)
			shown = append(shown, child)
		}
	}

	// Attachments come first, and then the directories with the most content, which are usually the source.
	slices.SortStableFunc(shown, func(a, b *directory) int {
		return cmp.Or(compareBool(!a.isInput(), !b.isInput()), compareHidden(a.path, b.path), cmp.Compare(b.byteCount, a.byteCount))
	})
	for _, dir := range shown {
		names := ": " + strings.Join(dir.fileNames, ", ")
		if dir != root && len(dir.fileNames) > 0 && len(names) <= remainingBytes {
			lines[dir] += names
			remainingBytes -= len(names)
		}
	}

	slices.SortFunc(shown, func(a, b *directory) int { return strings.Compare(a.path, b.path) })
	var text strings.Builder
	for _, dir := range shown {
		text.WriteString(lines[dir])
	}
	return textutil.Truncate(text.String(), limit)
}

// buildDirectoryTree returns the root of tree. Subdirectories are sorted by descending fileCount, with hidden ones last.
func buildDirectoryTree(tree workspace.Tree) *directory {
	root := &directory{}
	for _, filePath := range tree.Paths() { // sorted, so the files below a directory are adjacent
		dir := root
		for {
			dir.fileCount++
			dir.byteCount += tree[filePath].Size
			name, _, isNested := strings.Cut(filePath[len(dir.path):], "/")
			if !isNested {
				dir.fileNames = append(dir.fileNames, name)
				break
			}
			childPath := filePath[:len(dir.path)+len(name)+1]
			if count := len(dir.subdirectories); count == 0 || dir.subdirectories[count-1].path != childPath {
				dir.subdirectories = append(dir.subdirectories, &directory{path: childPath})
			}
			dir = dir.subdirectories[len(dir.subdirectories)-1]
		}
	}
	root.normalize()
	return root
}

// normalize sorts the subdirectories, and replaces a chain such as src/main/java/ by its last directory.
func (d *directory) normalize() {
	for i, child := range d.subdirectories {
		for len(child.fileNames) == 0 && len(child.subdirectories) == 1 {
			child = child.subdirectories[0]
		}
		child.normalize()
		d.subdirectories[i] = child
	}
	slices.SortStableFunc(d.subdirectories, func(a, b *directory) int {
		return cmp.Or(compareHidden(a.path, b.path), cmp.Compare(b.fileCount, a.fileCount))
	})
}

func (d *directory) isInput() bool { return edict.IsWithin(path.Clean(d.path), edict.InputsDir) }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.Contains(name, "/.") }

func compareHidden(a, b string) int { return compareBool(isHidden(a), isHidden(b)) }

// compareBool orders false before true.
func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// joinWithinLimit joins as many of the first items as fit in limit bytes, and then states how many are omitted.
func joinWithinLimit(items []string, separator string, limit int) string {
	for i, item := range items {
		limit -= len(item) + len(separator)
		if limit < 0 {
			return strings.Join(append(slices.Clip(items[:i]), fmt.Sprintf("[%d more]", len(items)-i)), separator)
		}
	}
	return strings.Join(items, separator)
}
