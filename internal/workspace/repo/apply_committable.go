package repo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/i18n"
)

// lfsPointerFormat is what Git LFS commits in place of a file, given the file's SHA-256 hash and size.
const lfsPointerFormat = "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n"

// selectCommittable returns the histories whose paths a commit can store. A path that needs a filter, or is in a nested
// repository, is omitted if one of baseTrees already has its final version, and is otherwise an error.
func (a *Applier) selectCommittable(ctx context.Context, baseTrees []commitTree) (histories []fileHistory, err error) {
	var nestedPaths []string
	for _, history := range a.histories {
		attribute, nestedRoot := a.conversions[history.path].unsupportedAttribute, a.findNestedRoot(history.path)
		switch {
		case attribute == "" && nestedRoot == "":
			histories = append(histories, history)
		case slices.ContainsFunc(baseTrees, func(tree commitTree) bool { return a.hasFinalVersion(ctx, tree, history, nestedRoot) }):
		case nestedRoot == "":
			return nil, i18n.ApplyNeedsFilter.Err(history.path, attribute)
		default:
			nestedPaths = append(nestedPaths, history.path)
		}
	}
	if len(nestedPaths) > 0 {
		return nil, i18n.ApplyInSubmodule.Err(formatPaths(nestedPaths))
	}
	return histories, nil
}

// findNestedRoot returns the outermost submodule or nested repository that contains name, or "".
func (a *Applier) findNestedRoot(name string) (root string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(a.source.Dir, dir, ".git")); err == nil || slices.Contains(a.source.Submodules, dir) {
			root = dir
		}
	}
	return root
}

// hasFinalVersion reports whether a commit on tree needs no change to history.path. It runs no filter.
func (a *Applier) hasFinalVersion(ctx context.Context, tree commitTree, history fileHistory, nestedRoot string) bool {
	final := history.getFinalVersion()
	_, isRootTracked := tree.entries[nestedRoot]
	if nestedRoot != "" && !isRootTracked && tree.fileCounts[nestedRoot] == 0 && !slices.Contains(a.source.Submodules, nestedRoot) {
		return history.snapshot == final // no commit has an untracked repository's files, so it suffices that they were applied
	}
	owner, name, err := tree.resolveSubmodules(ctx, history.path)
	if err != nil || final.exists && final.mode != history.stages[0].mode && owner.entries[name].mode != gitModes[final.mode] {
		return false
	}
	if nestedRoot == "" && final.exists && strings.HasPrefix(a.conversions[name].unsupportedAttribute, encodingAttributePrefix) {
		// git converts the encoding itself, and a path that also has a filter is reported by that attribute instead.
		objectID := gitRunner{dir: a.source.Dir, stdin: final.content}.runOptional(ctx, "hash-object", "--stdin", "--path="+name)
		return objectID != "" && objectID == owner.entries[name].objectID
	}
	pointer := fileVersion{exists: final.exists, content: fmt.Sprintf(lfsPointerFormat, sha256.Sum256([]byte(final.content)), len(final.content))}
	return owner.hasContent(name, final) || owner.hasContent(name, pointer) ||
		nestedRoot != "" && owner.hasContent(name, convertLineEndings(final, lf))
}

// resolveSubmodules returns the tree of the innermost submodule commit that contains name, or t, and name relative to it.
func (t commitTree) resolveSubmodules(ctx context.Context, name string) (owner commitTree, relativeName string, err error) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		entry := t.entries[dir]
		if entry.mode != submoduleMode {
			continue
		}
		if _, isLoaded := t.submoduleTrees[dir]; !isLoaded {
			tree, err := Source{Dir: filepath.Join(t.source.Dir, dir), UsesSHA256: t.source.UsesSHA256}.readCommitTree(ctx, entry.objectID)
			if err != nil {
				return commitTree{}, "", err
			}
			t.submoduleTrees[dir] = tree
		}
		return t.submoduleTrees[dir].resolveSubmodules(ctx, name[len(dir)+1:])
	}
	return t, name, nil
}
