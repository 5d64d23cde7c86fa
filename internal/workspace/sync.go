package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
)

// prepare has the effect of [workDir.sync], but skips the scan if isCacheValid and no file has to be deleted. After a
// use that left processes, it writes only the tree's own changes, and so preserves what those processes have written since.
func (d *workDir) prepare(ctx context.Context, isCacheValid bool) error {
	if !isCacheValid {
		return d.sync(ctx)
	}
	var stalePaths []string
	cachedCount := 0
	for name, file := range d.workspace.tree {
		entry, isCached := d.statCache.files[name]
		if isCached {
			cachedCount++
		}
		if entry.file != file {
			stalePaths = append(stalePaths, name)
		}
	}
	if d.statCache.hadLiveProcesses {
		d.removeDeletedFiles()
		if err := d.replaceFiles(ctx, stalePaths); err != nil {
			return d.sync(ctx) // a process may have replaced a parent directory with a file or a symlink
		}
		return nil
	}
	if cachedCount < len(d.statCache.files) || slices.ContainsFunc(stalePaths, d.affectsArtifacts) {
		return d.sync(ctx)
	}
	return d.replaceFiles(ctx, stalePaths)
}

func (d *workDir) replaceFiles(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := forceRemoveAll(d.root, name); err != nil {
			return err
		}
	}
	return d.writeFiles(ctx, names)
}

// affectsArtifacts reports whether writing a file could replace a build artifact, or change which files are artifacts.
func (d *workDir) affectsArtifacts(name string) bool {
	for ancestor := range parentDirs(name + "/") {
		if d.statCache.artifacts[ancestor] {
			return true
		}
	}
	return path.Base(name) == ignoreFile
}

// removeDeletedFiles removes the cached files that are no longer in the tree.
func (d *workDir) removeDeletedFiles() {
	for name := range d.statCache.files {
		if !d.workspace.tree[name].Exists() {
			delete(d.statCache.files, name)
			if d.root.Remove(name) == nil {
				d.removeEmptyParents(name)
			}
		}
	}
}

// sync makes the directory contain only the tree and build artifacts.
func (d *workDir) sync(ctx context.Context) error {
	d.removeDeletedFiles() // the scan may classify them as build artifacts and keep them
	scan, err := d.scan(ctx, false)
	if err != nil {
		return err
	}
	for name := range scan.differing {
		if err := forceRemoveAll(d.root, name); err != nil {
			return err
		}
		if d.workspace.tree[name].Exists() {
			scan.missing = append(scan.missing, name)
		} else {
			d.removeEmptyParents(name)
		}
	}
	return d.writeFiles(ctx, scan.missing)
}

func (d *workDir) writeFiles(ctx context.Context, names []string) error {
	createdDirs := map[string]bool{}
	for _, name := range names {
		if err := d.writeFile(ctx, name, createdDirs); err != nil {
			return fmt.Errorf("cannot put %q in the step's directory: %w", name, err)
		}
	}
	return nil
}

// removeEmptyParents removes the directories that the removal of name has left empty.
func (d *workDir) removeEmptyParents(name string) {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if info, err := d.root.Lstat(name); err != nil || !info.IsDir() || d.root.Remove(name) != nil {
			return
		}
	}
}

// writeFile writes a file of the tree as a new inode under real directories, so that no link is written through.
func (d *workDir) writeFile(ctx context.Context, name string, createdDirs map[string]bool) error {
	for dir := range parentDirs(name) {
		if !createdDirs[dir] {
			if err := ensureDir(d.root, dir); err != nil {
				return err
			}
			createdDirs[dir] = true
		}
	}
	// Python would reuse stale bytecode if a source file is replaced within a second by one of the same size.
	if bytecodeDir := path.Join(path.Dir(name), "__pycache__"); path.Ext(name) == ".py" && !d.workspace.index.overlaps(bytecodeDir) {
		if err := forceRemoveAll(d.root, bytecodeDir); err != nil {
			return err
		}
	}
	file := d.workspace.tree[name]
	err := d.createFile(ctx, name, file)
	if errors.Is(err, os.ErrExist) {
		if info, statErr := d.root.Lstat(name); statErr != nil || !info.IsDir() {
			return fmt.Errorf("this file system ignores case, and another file has the name: %w", err)
		}
		if err = forceRemoveAll(d.root, name); err == nil {
			err = d.createFile(ctx, name, file)
		}
	}
	if err != nil {
		return err
	}
	info, err := d.root.Lstat(name)
	if err == nil {
		d.statCache.files[name] = statCacheEntry{getFileStat(info), file}
	}
	return err
}

func (d *workDir) createFile(ctx context.Context, name string, file File) error {
	if file.Mode == Symlink {
		target, err := d.workspace.ReadContent(ctx, file)
		if err != nil {
			return err
		}
		return d.root.Symlink(string(target), name)
	}
	content, err := d.openContent(ctx, file)
	if err != nil {
		return err
	}
	defer content.Close()
	permissions := os.FileMode(0o644)
	if file.Mode == Executable {
		permissions = 0o755
	}
	out, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}

func (d *workDir) openContent(ctx context.Context, file File) (io.ReadCloser, error) {
	if file.Size >= streamThreshold && d.workspace.unsavedBlobs[file.Hash] == nil {
		return d.store.OpenBlob(ctx, file.Hash)
	}
	data, err := d.workspace.ReadContent(ctx, file)
	return io.NopCloser(bytes.NewReader(data)), err
}
