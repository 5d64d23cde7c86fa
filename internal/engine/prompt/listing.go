package prompt

import (
	"fmt"
	"slices"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/tools"
)

const (
	// A workspace within both of these limits is shown as a plain list.
	maxPlainListFiles = 50
	maxPlainListBytes = 2 << 10

	maxNamedPathsBytes     = 1000
	maxNamedDirectoryBytes = 400
)

var (
	fileMapText       = i18n.NewPhrase("A partial map, with each directory's file count. list_files shows any directory.", "以下是目录概要（不完整），括号内为文件数。可用 list_files 查看任一目录。")
	namedPathsHeading = i18n.NewPhrase("Existing paths that the edict or the plan names", "旨意或方案提到的现有路径")
)

// addListing adds a small workspace as a list. For a large one it adds a map if includeMap is set, and then the paths that
// texts or the user name.
func (b *builder) addListing(includeMap bool, texts ...string) {
	tree, limit := b.files.Tree(), b.maxContextBytes/4
	if len(tree) == 0 {
		b.addSection(workspaceHeading, b.Localize(noFilesText))
		return
	}
	if len(tree) <= maxPlainListFiles {
		if list := tools.FormatListing(tree, ""); len(list) <= min(maxPlainListBytes, limit) {
			b.addSection(workspaceHeading, list)
			return
		}
	}
	if includeMap {
		b.addSection(workspaceHeading, b.Localize(fileMapText)+"\n"+formatFileMap(tree, limit))
	}

	named := findNamedPaths(tree, slices.Concat(texts, b.userTexts)...)
	var lines []string
	for _, path := range named.files {
		lines = append(lines, fmt.Sprintf("%s (%d bytes)", path, tree[path].Size))
	}
	paths := tree.Paths()
	for _, dir := range named.directories {
		lines = append(lines, dir+"/: "+joinWithinLimit(listEntries(paths, dir+"/"), ", ", maxNamedDirectoryBytes))
	}
	b.addSection(namedPathsHeading, joinWithinLimit(lines, "\n", maxNamedPathsBytes))
}

// listEntries returns the names of the files and subdirectories directly below prefix. paths must be sorted.
func listEntries(paths []string, prefix string) (names []string) {
	start, _ := slices.BinarySearch(paths, prefix)
	for _, path := range paths[start:] {
		rest, isBelow := strings.CutPrefix(path, prefix)
		if !isBelow {
			break
		}
		names = append(names, strings.SplitAfterN(rest, "/", 2)[0])
	}
	return slices.Compact(names)
}
