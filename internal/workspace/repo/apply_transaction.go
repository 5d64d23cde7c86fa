package repo

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"sansheng/internal/i18n"
	"sansheng/internal/support/atomicfile"
	"sansheng/internal/workspace"
)

// transaction changes several files of a working tree, and can undo that.
type transaction struct {
	workTree
	// stagingDir holds the new and the replaced files. It is in the working tree, because a rename cannot cross file systems.
	stagingDir string
	undoSteps  []func() error
}

// writeUpdates does all updates or none. Deletions must come first.
func (t workTree) writeUpdates(ctx context.Context, updates []fileUpdate) error {
	tx := &transaction{workTree: t, stagingDir: atomicfile.TempPrefix + "apply-" + rand.Text()}
	if err := t.root.Mkdir(tx.stagingDir, 0o700); err != nil {
		return i18n.ApplyWriteFailed.Err(t.root.Name(), err)
	}
	err := tx.run(ctx, updates)
	if err != nil {
		if undoErr := tx.rollBack(); undoErr != nil {
			return i18n.ApplyRollbackFailed.Err(undoErr, filepath.Join(t.root.Name(), tx.stagingDir, "old"))
		}
	}
	_ = t.root.RemoveAll(tx.stagingDir) // git ignores whatever remains
	if err != nil {
		return err
	}
	for _, update := range updates {
		if !update.after.exists {
			t.removeEmptyParents(update.path)
		}
	}
	return nil
}

// run writes all content before it replaces any file, so that a full disk or an interrupt leaves nothing to undo.
func (tx *transaction) run(ctx context.Context, updates []fileUpdate) error {
	if err := tx.root.WriteFile(tx.stagingDir+"/.gitignore", []byte("*\n"), 0o600); err != nil {
		return i18n.ApplyWriteFailed.Err(tx.stagingDir, err)
	}
	for i, update := range updates {
		if err := tx.stageFile(tx.getStagedPath(i), update); err != nil {
			return i18n.ApplyWriteFailed.Err(update.path, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for i, update := range updates {
		if current, err := tx.readVersion(update.path); err != nil || current != update.before {
			return i18n.ApplyConcurrentEdit.Err(update.path)
		}
		install := tx.createFile
		if update.before.exists {
			install = tx.replaceFile
		}
		if err := install(tx.getStagedPath(i), update); err != nil {
			return i18n.ApplyWriteFailed.Err(update.path, err)
		}
	}
	return nil
}

func (tx *transaction) getStagedPath(index int) string {
	return tx.stagingDir + "/" + strconv.Itoa(index)
}

// stageFile writes the new version with the permissions of the file that it replaces, or else those of the umask.
func (tx *transaction) stageFile(stagedPath string, update fileUpdate) error {
	switch {
	case !update.after.exists:
		return nil
	case update.after.isSymlink():
		return tx.root.Symlink(update.after.content, stagedPath)
	}
	permissions := fs.FileMode(0o666)
	if update.after.mode == workspace.Executable {
		permissions = 0o777
	}
	file, err := tx.root.OpenFile(stagedPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = file.WriteString(update.after.content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil || !update.before.exists || update.before.isSymlink() {
		return err
	}
	info, err := tx.root.Lstat(update.path)
	if err != nil {
		return err
	}
	permissions = info.Mode().Perm()
	if update.after.mode == workspace.Regular && update.before.mode == workspace.Executable {
		permissions &^= 0o111
	} else if update.after.mode != update.before.mode {
		permissions |= (permissions & 0o444) >> 2 // executable by whoever can read
	}
	return tx.root.Chmod(stagedPath, permissions)
}

// replaceFile replaces or deletes an existing file, and keeps the old one under its own path in stagingDir/old.
func (tx *transaction) replaceFile(stagedPath string, update fileUpdate) error {
	backupPath := tx.stagingDir + "/old/" + update.path
	if err := tx.root.MkdirAll(path.Dir(backupPath), 0o700); err != nil {
		return err
	}
	// With a hard link as the backup, the path exists at every moment, even if the process is killed.
	if update.after.exists {
		if err := tx.root.Link(update.path, backupPath); err == nil {
			return tx.rename(stagedPath, update.path, func() error { return tx.root.Rename(backupPath, update.path) })
		}
	}
	err := tx.rename(update.path, backupPath, func() error { return tx.root.Rename(backupPath, update.path) })
	if err != nil || !update.after.exists {
		return err
	}
	return tx.root.Rename(stagedPath, update.path)
}

// createFile creates a file and its parents. It replaces a directory that contains no file.
func (tx *transaction) createFile(stagedPath string, update fileUpdate) error {
	name := update.path
	if tx.isObstructed(name, nil) {
		return fs.ErrExist
	}
	if err := tx.createDirectories(path.Dir(name)); err != nil {
		return err
	}
	if info, err := tx.root.Lstat(name); err == nil && info.IsDir() {
		backupPath := stagedPath + ".directory"
		if err := tx.rename(name, backupPath, func() error { return tx.root.Rename(backupPath, name) }); err != nil {
			return err
		}
	}
	remove := func() error { return tx.root.Remove(name) }
	// Unlike a rename, a link fails if another program has just created the path.
	switch err := tx.root.Link(stagedPath, name); {
	case errors.Is(err, fs.ErrExist):
		return err
	case err != nil: // the file system has no hard links
		return tx.rename(stagedPath, name, remove)
	}
	tx.undoSteps = append(tx.undoSteps, remove)
	return nil
}

func (tx *transaction) createDirectories(dir string) error {
	for {
		prefix, _, err := tx.findNonDirectory(dir)
		if prefix == "" || err != nil {
			return err
		}
		if err := tx.root.Mkdir(prefix, 0o777); err != nil {
			return err
		}
		tx.undoSteps = append(tx.undoSteps, func() error { return tx.root.Remove(prefix) })
	}
}

// rename renames a file, and records undo if that succeeds.
func (tx *transaction) rename(from, to string, undo func() error) error {
	if err := tx.root.Rename(from, to); err != nil {
		return err
	}
	tx.undoSteps = append(tx.undoSteps, undo)
	return nil
}

func (tx *transaction) rollBack() (err error) {
	for _, undo := range slices.Backward(tx.undoSteps) {
		err = errors.Join(err, undo())
	}
	return err
}

// removeEmptyParents removes the directories that the deletion of name has emptied, as git does.
func (t workTree) removeEmptyParents(name string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if prefix, _, _ := t.findNonDirectory(dir); prefix != "" {
			return
		}
		if err := t.root.Remove(dir); err != nil {
			return
		}
	}
}
