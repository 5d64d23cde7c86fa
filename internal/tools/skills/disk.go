package skills

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"sansheng/internal/support/atomicfile"
)

// Temporary directories are siblings of the skills, so that every rename stays on one file system.
const (
	stagingDirName = ".draft"
	backupPrefix   = ".replaced-"
)

func isBackup(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), backupPrefix) }

// IsTemporaryFile reports whether name is a file or directory that a tool, an editor or a change in progress creates.
func IsTemporaryFile(name string) bool {
	return isIgnored(name) && name != originFile || strings.HasPrefix(name, stagingDirName) || strings.HasPrefix(name, backupPrefix) ||
		strings.HasPrefix(name, atomicfile.TempPrefix) || strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".swp")
}

// WithLock runs fn while holding the library's interprocess lock.
func (l *Library) WithLock(fn func() error) error {
	if err := os.MkdirAll(l.home.DataPath(), 0o700); err != nil {
		return err
	}
	lock := flock.New(l.home.DataPath("skills.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return fn()
}

// modifyDirectory is WithLock for a change to skillsDir. It also recovers from a change that a crash interrupted.
func (l *Library) modifyDirectory(skillsDir string, fn func() error) error {
	return l.WithLock(func() error {
		if err := errors.Join(os.MkdirAll(skillsDir, 0o700), cleanUpDirectory(skillsDir)); err != nil {
			return err
		}
		if err := fn(); err != nil {
			_ = cleanUpDirectory(skillsDir) // the next change tries again
			return err
		}
		return cleanUpDirectory(skillsDir)
	})
}

// cleanUpDirectory removes the staging directory and each backup. It restores a backup whose replacement is missing.
func cleanUpDirectory(skillsDir string) error {
	entries, err := os.ReadDir(skillsDir)
	for _, entry := range entries {
		if !isBackup(entry) {
			continue
		}
		backupDir, dir := filepath.Join(skillsDir, entry.Name()), filepath.Join(skillsDir, strings.TrimPrefix(entry.Name(), backupPrefix))
		if exists(dir) {
			err = errors.Join(err, os.RemoveAll(backupDir))
		} else {
			err = errors.Join(err, os.Rename(backupDir, dir))
		}
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(skillsDir, stagingDirName)))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// replaceSkill installs a complete skill at dir, replacing any existing one. It must run within [Library.modifyDirectory].
func replaceSkill(dir string, files []File, origin Origin) error {
	skillsDir, name := filepath.Split(dir)
	stagingDir := filepath.Join(skillsDir, stagingDirName)
	originJSON, err := json.MarshalIndent(origin, "", "  ")
	if err != nil {
		return err
	}
	for _, file := range append([]File{{Path: originFile, Data: originJSON}}, files...) {
		if err := writeFile(stagingDir, file); err != nil {
			return err
		}
	}
	if err := os.Rename(dir, filepath.Join(skillsDir, backupPrefix+name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(stagingDir, dir)
}

func writeFile(dir string, file File) error {
	name, err := filepath.Localize(file.Path)
	if err != nil {
		return err
	}
	name = filepath.Join(dir, name)
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, file.Data, mode)
}
