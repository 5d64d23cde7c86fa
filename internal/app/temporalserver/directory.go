package temporalserver

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// tempDirPrefix is the name prefix of a directory that is still being populated.
const tempDirPrefix = ".draft-"

// ensureDir atomically creates the directory at path, unless it exists. populate writes into a temporary directory, which is
// then renamed. A rename never replaces a non-empty directory, so exactly one concurrent process succeeds.
func ensureDir(path string, populate func(tempDir string) error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	tempDir, err := os.MkdirTemp(parent, tempDirPrefix+filepath.Base(path))
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(tempDir) }()

	if err := populate(tempDir); err != nil {
		return err
	}
	syncDir(tempDir)
	if err := os.Rename(tempDir, path); err != nil {
		if _, statErr := os.Stat(path); statErr != nil {
			return err
		}
	}
	syncDir(parent)
	return nil
}

// writeFiles creates files with mode 0600 in dir, and fsyncs them.
func writeFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(content)
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// syncDir fsyncs the directory at path. Errors are ignored, because Windows and some network file systems do not support it.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
