// Package atomicfile writes files so that neither a reader nor a crash sees a partial one. Their mode is 0600.
package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a temporary file in the directory of its destination.
type File struct {
	*os.File
	path string
}

// TempPrefix starts the name of every file that is not yet committed.
const TempPrefix = ".sansheng-"

// Create returns a file that replaces path when it is committed. The caller must defer [File.Discard].
func Create(path string) (File, error) {
	file, err := os.CreateTemp(filepath.Dir(path), TempPrefix+"*")
	return File{file, path}, err
}

// Commit syncs and closes f, and renames it to its destination.
func (f File) Commit() error { return f.publish(os.Rename) }

// Discard removes the temporary file. It does not undo a commit.
func (f File) Discard() { _, _ = f.Close(), os.Remove(f.Name()) }

func (f File) publish(move func(source, destination string) error) error {
	if err := cmp.Or(f.Sync(), f.Close()); err != nil {
		return err
	}
	return move(f.Name(), f.path)
}

// Write replaces path with data.
func Write(path string, data []byte) error { return write(path, data, os.Rename) }

// WriteIfAbsent creates path with data, unless it exists. Of concurrent callers, exactly one creates it.
func WriteIfAbsent(path string, data []byte) error {
	if err := write(path, data, os.Link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func write(path string, data []byte, move func(source, destination string) error) error {
	file, err := Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.publish(move)
}
