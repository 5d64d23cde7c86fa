package verify

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/workspace"
)

// variants holds the two combinations of one version's code with the other version's tests.
type variants struct {
	originalCodeFinalTests, finalCodeOriginalTests *workspace.Workspace
	// changedTests lists the test files that differ, and editedTests those of them that the original files have.
	changedTests, editedTests []string
}

// buildVariants exchanges the files that classifier counts as tests between the original and the final files.
func (t *Task) buildVariants(ctx context.Context, classifier testClassifier) (result variants, err error) {
	withFinalTests, withOriginalTests := newVariant(t.Original), newVariant(t.Final.Tree())
	changes := t.getChanges()
	for _, name := range changes.ListPathsDeletionsFirst() {
		change := changes[name]
		isEdit := change.From.Exists()
		isProductConfig, err := t.isProductConfigChange(ctx, name, change)
		if err != nil {
			return result, err
		}
		switch {
		case classifier.isTest(name) && !isProductConfig:
			withFinalTests.setFile(name, change.To)
			if isEdit || !classifier.requiresFile(name, t.Original.Has) {
				withOriginalTests.setFile(name, change.From)
			}
		case path.Ext(name) == ".rs" && isEdit && change.To.Exists():
			before, after, err := t.Final.ReadVersions(ctx, change)
			if err != nil {
				return result, fmt.Errorf("read %s: %w", name, err)
			}
			originalCode, originalTests := splitRustSource(before)
			finalCode, finalTests := splitRustSource(after)
			if bytes.Equal(originalTests, finalTests) {
				continue
			}
			withFinalTests.contents[name] = slices.Concat(originalCode, []byte("\n"), finalTests)
			withOriginalTests.contents[name] = slices.Concat(finalCode, []byte("\n"), originalTests)
		default:
			continue
		}
		result.changedTests = append(result.changedTests, name)
		if isEdit {
			result.editedTests = append(result.editedTests, name)
		}
	}
	result.originalCodeFinalTests = t.Final.Derive(withFinalTests.tree, withFinalTests.contents)
	result.finalCodeOriginalTests = t.Final.Derive(withOriginalTests.tree, withOriginalTests.contents)
	return result, nil
}

// variant holds the arguments of [workspace.Workspace.Derive].
type variant struct {
	tree     workspace.Tree
	contents map[string][]byte
	// isDirectory has the parent directories of the files that tree started with.
	isDirectory map[string]bool
}

func newVariant(tree workspace.Tree) variant {
	v := variant{tree: workspace.Tree{}, contents: map[string][]byte{}, isDirectory: map[string]bool{}}
	for name, file := range tree {
		v.tree[name] = file
		for dir := path.Dir(name); dir != "." && !v.isDirectory[dir]; dir = path.Dir(dir) {
			v.isDirectory[dir] = true
		}
	}
	return v
}

// setFile adds file, or deletes the path if file is zero. A change may have replaced a file by a directory or the reverse, so
// a new path displaces the files that it overlaps.
func (v variant) setFile(name string, file workspace.File) {
	if !file.Exists() {
		delete(v.tree, name)
		return
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		delete(v.tree, dir)
	}
	if v.isDirectory[name] {
		maps.DeleteFunc(v.tree, func(other string, _ workspace.File) bool { return edict.IsWithin(other, name) })
	}
	v.tree[name] = file
}
