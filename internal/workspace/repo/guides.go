package repo

import (
	"path"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/workspace"
)

// maxReferenceSize is the size above which a file is not checked for being only a reference to others.
const maxReferenceSize = 1 << 10

// guideNames are the files that may hold a directory's conventions, in order of precedence.
var guideNames = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"}

// Guide is a file of conventions for agents.
type Guide struct {
	Path string
	// ContentPath has the text. It differs from Path if that is a symlink, or only imports other files.
	ContentPath string
}

// PrefixReader returns up to limit bytes from the start of a blob.
type PrefixReader func(hash edict.Hash, limit int) []byte

// ListGuides returns each directory's AGENTS.md, or else its CLAUDE.md, outermost first. No content is listed twice.
func ListGuides(tree workspace.Tree, readPrefix PrefixReader) (guides []Guide) {
	visited := map[string]bool{}
	for _, directory := range listGuideDirectories(tree) {
		index := slices.IndexFunc(guideNames, func(name string) bool { return tree[path.Join(directory, name)].Exists() })
		guidePath := path.Join(directory, guideNames[index])
		for pending := []string{guidePath}; len(pending) > 0; pending = pending[1:] {
			name := pending[0]
			if visited[name] || !tree[name].Exists() {
				continue
			}
			visited[name] = true
			if references := listReferences(tree, name, readPrefix); len(references) > 0 {
				pending = append(pending, references...)
			} else if tree[name].Mode != workspace.Symlink {
				guides = append(guides, Guide{Path: guidePath, ContentPath: name})
			}
		}
	}
	return guides
}

// listGuideDirectories returns the directories that have one of guideNames, outermost first.
func listGuideDirectories(tree workspace.Tree) (directories []string) {
	for name := range tree {
		if edict.IsWithin(name, edict.InputsDir) {
			continue
		}
		// Backward, so that .claude/CLAUDE.md belongs to the parent of .claude.
		for _, guideName := range slices.Backward(guideNames) {
			if name == guideName || strings.HasSuffix(name, "/"+guideName) {
				directories = append(directories, strings.TrimSuffix(name, guideName))
				break
			}
		}
	}
	slices.Sort(directories)
	slices.SortStableFunc(directories, compareDepth)
	return slices.Compact(directories)
}

// listReferences returns the paths that the file name refers to: a symlink's target, or the imports of a file that has only
// "@path" lines. It returns nil for a file with text of its own.
func listReferences(tree workspace.Tree, name string, readPrefix PrefixReader) (paths []string) {
	file := tree[name]
	if file.Size > maxReferenceSize {
		return nil
	}
	content := string(readPrefix(file.Hash, maxReferenceSize))
	targets := []string{content}
	if file.Mode != workspace.Symlink {
		targets = nil
		for field := range strings.FieldsSeq(content) {
			target, isImport := strings.CutPrefix(field, "@")
			if !isImport {
				return nil
			}
			targets = append(targets, target)
		}
	}
	for _, target := range targets {
		if !path.IsAbs(target) {
			paths = append(paths, path.Join(path.Dir(name), target))
		}
	}
	return paths
}
