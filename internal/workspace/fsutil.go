package workspace

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
)

// ensureDir makes name a real directory, replacing any file or symlink. The parent must already be a real directory.
func ensureDir(root *os.Root, name string) error {
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		return restoreDirAccess(root, name, info)
	}
	if err := forceRemoveAll(root, name); err != nil {
		return err
	}
	return root.Mkdir(name, 0o755)
}

// restoreDirAccess restores the owner permissions that a command removed from a directory.
func restoreDirAccess(root *os.Root, name string, info fs.FileInfo) error {
	if info.Mode()&0o700 == 0o700 {
		return nil
	}
	return root.Chmod(name, info.Mode().Perm()|0o700)
}

// readDir returns the Lstat of each entry of a directory.
func readDir(root *os.Root, name string) ([]fs.FileInfo, error) {
	dir, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(-1)
}

// forceRemoveAll is RemoveAll for a tree that may be read-only, or nested deeper than the file descriptor limit.
func forceRemoveAll(root *os.Root, top string) error {
	info, err := root.Lstat(top)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return root.Remove(top)
	}
	if err := restoreDirAccess(root, top, info); err != nil {
		return err
	}
	subRoot, err := root.OpenRoot(top + "/.") // "/." makes the call fail unless top is a directory
	if err != nil {
		return err
	}
	if err := errors.Join(removeContents(subRoot), subRoot.Close()); err != nil {
		return err
	}
	return root.Remove(top)
}

// removeContents moves each subdirectory to the top of root before emptying it, so that paths stay short.
func removeContents(root *os.Root) error {
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		entries, err := readDir(root, queue[0])
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if name := queue[0] + "/" + entry.Name(); entry.IsDir() {
				tempName := rand.Text()
				queue = append(queue, tempName)
				err = errors.Join(restoreDirAccess(root, name, entry), root.Rename(name, tempName))
			} else {
				err = root.Remove(name)
			}
			if err != nil {
				return err
			}
		}
		if queue[0] != "." {
			if err := root.Remove(queue[0]); err != nil {
				return err
			}
		}
	}
	return nil
}
