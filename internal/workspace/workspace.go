// Package workspace gives agents files without a directory. A workspace is an immutable tree of hashes with layers of
// changes on it, so a retry starts from unmodified files and any machine can open it.
//
//	files, err := loader.Open(ctx, record.GetInputLayers(step), changes)
//	err = files.Write("todo.py", content)
//	changes, blobs := files.Seal()
//
// A command needs a real directory, which [DirPool] provides.
package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	"sansheng/internal/edict"
)

// Limits on what one step may change.
const (
	MaxFileSize     = 100 << 20
	MaxChangedFiles = 5000
)

// Mode is the kind of a file. These are the kinds that git distinguishes.
type Mode string

// The kinds of file. A symbolic link's content is its target, which is never followed.
const (
	Regular    Mode = ""
	Executable Mode = "executable"
	Symlink    Mode = "symlink"
)

// File is one entry of a tree. The zero File means that there is no file.
type File struct {
	Hash edict.Hash `json:"hash"`
	Size int64      `json:"size"`
	Mode Mode       `json:"mode,omitempty"`
}

// Exists reports whether there is a file.
func (f File) Exists() bool { return f.Hash != "" }

// Tree maps clean paths to files.
type Tree map[string]File

// Paths returns the tree's paths in order.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Digest returns a hash that is equal only for equal trees.
func (t Tree) Digest() edict.Hash {
	encoded, _ := json.Marshal(t) // strings and numbers cannot fail, and keys are sorted
	return edict.HashOf(encoded)
}

// Has reports whether there is a file at path, or one under it.
func (t Tree) Has(path string) bool {
	if t[path].Exists() {
		return true
	}
	for name := range t {
		if edict.IsWithin(name, path) {
			return true
		}
	}
	return false
}

// HasFileAtOrAbove reports whether name, a clean relative path, or one of its parents is a file or a symlink.
func (t Tree) HasFileAtOrAbove(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if t[name].Exists() {
			return true
		}
	}
	return false
}

// Workspace is an open tree, and a writable layer of its own changes. It is not safe for concurrent use.
type Workspace struct {
	loader       *Loader
	base         Tree
	tree         Tree
	index        pathIndex
	ownChanges   Changes
	conflicts    Changes
	unsavedBlobs map[edict.Hash][]byte
}

// Tree returns the files as they are now. The caller must not change it.
func (w *Workspace) Tree() Tree { return w.tree }

// Derive returns a workspace that has the files of tree and then those of contents, by path. The files of tree must be
// readable through w. It shares no mutable state with w, so another goroutine may use it.
func (w *Workspace) Derive(tree Tree, contents map[string][]byte) *Workspace {
	derived := &Workspace{
		loader: w.loader, tree: Tree{}, index: pathIndex{base: pathCounts{}, added: pathCounts{}},
		ownChanges: Changes{}, conflicts: Changes{}, unsavedBlobs: maps.Clone(w.unsavedBlobs),
	}
	maps.Copy(derived.tree, tree)
	for path, content := range contents {
		file := File{Hash: edict.HashOf(content), Size: int64(len(content)), Mode: tree[path].Mode}
		derived.tree[path], derived.unsavedBlobs[file.Hash] = file, content
	}
	for path := range derived.tree {
		derived.index.base.add(path, 1)
	}
	derived.base = maps.Clone(derived.tree)
	return derived
}

// Read returns a file's content.
func (w *Workspace) Read(ctx context.Context, path string) ([]byte, error) {
	file := w.tree[path]
	if !file.Exists() {
		return nil, fmt.Errorf("there is no file %q", path)
	}
	return w.ReadContent(ctx, file)
}

// ReadContent returns the content of any version of a file.
func (w *Workspace) ReadContent(ctx context.Context, file File) ([]byte, error) {
	if data, ok := w.unsavedBlobs[file.Hash]; ok {
		return data, nil
	}
	return w.loader.blobs.GetBlob(ctx, file.Hash)
}

// Has reports whether there is a file at the path, or one under it.
func (w *Workspace) Has(path string) bool { return w.tree.Has(path) }

// Write creates a file, or replaces one and keeps its mode.
func (w *Workspace) Write(path string, content []byte) error {
	file := File{Size: int64(len(content)), Mode: w.tree[path].Mode}
	if file.Mode == Symlink {
		return fmt.Errorf("%q is a symbolic link; read it to see its target, and write to that", path)
	}
	if err := w.validateWrite(path, file.Size); err != nil {
		return err
	}
	file.Hash = edict.HashOf(content)
	w.unsavedBlobs[file.Hash] = content
	w.recordChange(path, file)
	return nil
}

// Remove deletes a file.
func (w *Workspace) Remove(path string) error {
	if !w.tree[path].Exists() {
		return fmt.Errorf("there is no file %q", path)
	}
	if err := w.validateWrite(path, 0); err != nil {
		return err
	}
	w.recordChange(path, File{})
	return nil
}

// OwnChanges returns the changes of the top, writable layer.
func (w *Workspace) OwnChanges() Changes { return maps.Clone(w.ownChanges) }

// Apply adds another workspace's changes to w's writable layer. Their content must be in the store.
func (w *Workspace) Apply(changes Changes) error {
	for _, path := range changes.ListPathsDeletionsFirst() {
		file := changes[path].To
		if err := w.validateWrite(path, file.Size); err != nil {
			return err
		}
		w.recordChange(path, file)
	}
	return nil
}

// HasUndeclaredChanges reports whether the workspace's own changes include a path for which isDeclared is false.
func (w *Workspace) HasUndeclaredChanges(isDeclared func(path string) bool) bool {
	for path := range w.ownChanges {
		if !isDeclared(path) {
			return true
		}
	}
	return false
}

// validateWrite returns an error if path cannot be given a version of size bytes.
func (w *Workspace) validateWrite(path string, size int64) error {
	if size > MaxFileSize {
		return fmt.Errorf("%q would have %d bytes, and a file may have %d", path, size, MaxFileSize)
	}
	if _, changed := w.ownChanges[path]; !changed && len(w.ownChanges) >= MaxChangedFiles {
		return fmt.Errorf("a step may change %d files at most", MaxChangedFiles)
	}
	if w.collides(path) {
		for name := range w.tree {
			if edict.PathsOverlap(name, path) {
				return fmt.Errorf("%q would collide with the existing file %q", path, name)
			}
		}
	}
	return nil
}

func (w *Workspace) collides(path string) bool {
	return !w.tree[path].Exists() && w.index.overlaps(path)
}

func (w *Workspace) recordChange(path string, file File) {
	w.ownChanges.record(path, w.tree[path], file)
	w.setFile(path, file)
}

func (w *Workspace) setFile(path string, file File) {
	if w.tree[path].Exists() {
		w.index.added.add(path, -1)
		delete(w.tree, path)
	}
	if file.Exists() {
		w.index.added.add(path, 1)
		w.tree[path] = file
	}
}

// Seal returns the hash of the workspace's own changes, and the blobs that must be stored for it to be opened.
func (w *Workspace) Seal() (edict.Hash, [][]byte) {
	if len(w.ownChanges) == 0 {
		return "", nil
	}
	encoded, _ := json.Marshal(w.ownChanges) // marshalling strings and numbers cannot fail
	return edict.HashOf(encoded), append(slices.Collect(maps.Values(w.unsavedBlobs)), encoded)
}

// ChangesFromBase returns how the files differ from the tree that the edict started with, apart from [edict.BuildDirectory].
func (w *Workspace) ChangesFromBase() Changes {
	changes := CompareTrees(w.base, w.tree)
	maps.DeleteFunc(changes, func(path string, _ Change) bool { return edict.IsWithin(path, edict.BuildDirectory) })
	return changes
}

// Deliverables returns the files that are delivered to the user: all but the attachments and [edict.BuildDirectory].
func (w *Workspace) Deliverables() Tree {
	files := maps.Clone(w.tree)
	maps.DeleteFunc(files, func(path string, _ File) bool { return !edict.IsDeliverablePath(path) })
	return files
}
