package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
)

// ApplyToWorkTree merges the chain into the working tree, and returns the files that it changed. After an error, no file
// has changed unless the error says so. It does not write the index.
func (a *Applier) ApplyToWorkTree(ctx context.Context) ([]ChangedFile, error) {
	root, err := os.OpenRoot(a.source.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tree := workTree{root}
	updates, err := a.planWorkTree(ctx, tree)
	if err == nil && len(updates) > 0 {
		err = tree.writeUpdates(ctx, updates)
	}
	if err != nil {
		return nil, err
	}
	return listUpdatedFiles(updates), nil
}

func (a *Applier) planWorkTree(ctx context.Context, tree workTree) (updates []fileUpdate, err error) {
	var conflicts []string
	deleted := deletionSet{}
	hasSnapshotCommit := a.containsSnapshotCommit(ctx, "HEAD")
	for _, history := range a.histories {
		name := history.path
		current, err := tree.readVersion(name)
		if errors.Is(err, errUnsupportedFile) {
			conflicts = append(conflicts, name)
			continue
		} else if err != nil {
			return nil, i18n.ApplyReadFailed.Err(name, err)
		}
		if deleted.contains(tree, name) {
			current = fileVersion{}
		}
		merged, isClean, err := a.merger.mergeHistory(ctx, history, current)
		if err == nil && (!isClean || history.hasMixedEdits) {
			// The user may have edited an earlier edict's lines after applying them. Another branch may lack those lines.
			merged, isClean, err = a.merger.mergeVersions(ctx, history.snapshot, current, history.getFinalVersion())
			isClean = isClean && (hasSnapshotCommit || current.hasSameContent(history.snapshot) || current.hasSameContent(history.getFinalVersion()))
		}
		if !current.exists {
			merged = a.conversions[name].convertForCheckout(merged)
		}
		switch {
		case err != nil:
			return nil, err
		case isClean && merged == current:
		case !isClean || !current.exists && tree.isObstructed(name, deleted):
			conflicts = append(conflicts, name)
		default:
			updates = append(updates, fileUpdate{name, current, merged})
			if !merged.exists {
				deleted.add(name)
			}
		}
	}
	if len(conflicts) > 0 {
		return nil, i18n.ApplyConflict.Err(formatPaths(conflicts))
	}
	return updates, nil
}

// deletionSet holds the paths that are planned for deletion, by their lower-case form.
type deletionSet map[string][]string

func (s deletionSet) add(name string) {
	s[strings.ToLower(name)] = append(s[strings.ToLower(name)], name)
}

// contains also matches a name that a case-insensitive file system resolves to a deleted file. Otherwise a rename from
// Foo to foo would delete Foo and consider foo present.
func (s deletionSet) contains(tree workTree, name string) bool {
	for _, deletedName := range s[strings.ToLower(name)] {
		if tree.isSameFile(name, deletedName) {
			return true
		}
	}
	return false
}

// errUnsupportedFile is the error for a file that no workspace can hold, and that therefore cannot be merged.
var errUnsupportedFile = errors.New("the file is a device, pipe or socket, or exceeds the size limit")

// workTree accesses the user's working tree without following symlinks.
type workTree struct{ root *os.Root }

func (t workTree) isSameFile(first, second string) bool {
	firstInfo, firstErr := t.root.Lstat(first)
	secondInfo, secondErr := t.root.Lstat(second)
	return firstErr == nil && secondErr == nil && os.SameFile(firstInfo, secondInfo)
}

// findNonDirectory returns the shortest prefix of dir that is not a real directory, or "" if there is none. info is nil if
// that prefix does not exist. An alias of .git, which some file systems have, counts as no directory.
func (t workTree) findNonDirectory(dir string) (prefix string, info fs.FileInfo, err error) {
	if dir == "." {
		return "", nil, nil
	}
	for component := range strings.SplitSeq(dir, "/") {
		prefix = path.Join(prefix, component)
		info, err := t.root.Lstat(prefix)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return prefix, nil, nil
		case err != nil:
			return prefix, nil, err
		case !info.IsDir() || t.isSameFile(prefix, path.Join(path.Dir(prefix), ".git")):
			return prefix, info, nil
		}
	}
	return "", nil, nil
}

// readVersion returns no file for a directory, and for a path under a symlink.
func (t workTree) readVersion(name string) (fileVersion, error) {
	if prefix, _, err := t.findNonDirectory(path.Dir(name)); prefix != "" {
		return fileVersion{}, err
	}
	info, err := t.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fileVersion{}, nil
	case err != nil || info.IsDir():
		return fileVersion{}, err
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := t.root.Readlink(name)
		return fileVersion{exists: true, mode: workspace.Symlink, content: target}, err
	case !info.Mode().IsRegular() || info.Size() > workspace.MaxFileSize:
		return fileVersion{}, errUnsupportedFile
	}
	content, err := t.root.ReadFile(name)
	version := fileVersion{exists: true, content: string(content)}
	if info.Mode()&0o100 != 0 {
		version.mode = workspace.Executable
	}
	return version, err
}

// isObstructed reports whether a file that is not in deleted prevents the creation of name, as its parent or inside a
// directory called name.
func (t workTree) isObstructed(name string, deleted deletionSet) bool {
	prefix, info, err := t.findNonDirectory(name)
	if prefix != "" {
		return err != nil || info != nil && !deleted.contains(t, prefix)
	}
	return fs.WalkDir(t.root.FS(), name, func(child string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !deleted.contains(t, child) {
			return fs.ErrExist
		}
		return err
	}) != nil
}
