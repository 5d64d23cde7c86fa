package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/skillagent"
)

// Limits on one skill.
const (
	MaxFiles         = 2000
	MaxBytes         = 50 << 20
	MaxManifestBytes = 512 << 10
)

// originFile is in the skill's directory, so that one rename installs the skill and its origin. No source can supply it.
const originFile = ".origin.json"

// isIgnored reports whether name is a file or directory that a tool generates, and so is not part of a skill.
func isIgnored(name string) bool {
	return slices.Contains([]string{originFile, ".git", ".ds_store", "thumbs.db", "__macosx", "__pycache__", ".venv", "node_modules"}, strings.ToLower(name))
}

func isManifest(name string) bool { return strings.EqualFold(name, ManifestFile) }

// ReadFiles reads every file of the skill, sorted by path.
func (s Skill) ReadFiles() ([]File, error) {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return readFiles(root.FS(), ".")
}

// fileMetadata is a file's path and stat data.
type fileMetadata struct {
	path    string
	size    int64
	mode    fs.FileMode
	modTime time.Time
}

// scanSkill lists the files of the skill in dir, and rejects any that cannot be installed safely on every file system.
func scanSkill(tree fs.FS, dir string) ([]fileMetadata, error) {
	var files []fileMetadata
	var totalBytes int64
	seen := map[string]bool{}
	err := fs.WalkDir(tree, dir, func(fullPath string, entry fs.DirEntry, err error) error {
		if err != nil || fullPath == dir {
			return err
		}
		if isIgnored(entry.Name()) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		name := strings.TrimPrefix(fullPath, dir+"/")
		if clean, err := edict.CleanPath(name); err != nil || clean != name || seen[strings.ToLower(name)] {
			return i18n.SkillBadPath.Invalid(textutil.Truncate(name, maxQuotedBytes))
		}
		seen[strings.ToLower(name)] = true
		if len(seen) > 2*MaxFiles {
			return newSkillTooLargeError()
		}
		info, err := entry.Info()
		switch {
		case err != nil || entry.IsDir():
			return err
		case !info.Mode().IsRegular():
			return i18n.SkillNotRegularFile.Invalid(name)
		case info.Size() < 0, info.Size() > MaxBytes-totalBytes, len(files) == MaxFiles, isManifest(name) && info.Size() > MaxManifestBytes:
			return newSkillTooLargeError()
		}
		totalBytes += info.Size()
		files = append(files, fileMetadata{name, info.Size(), info.Mode(), info.ModTime()})
		return nil
	})
	return files, err
}

func newSkillTooLargeError() error {
	return i18n.SkillTooBig.Invalid(MaxFiles, MaxBytes>>20, MaxManifestBytes>>10)
}

func readFiles(tree fs.FS, dir string) ([]File, error) {
	list, err := scanSkill(tree, dir)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(list))
	for i, item := range list {
		files[i] = File{Path: item.path, Executable: item.mode&0o100 != 0}
		if isManifest(item.path) {
			files[i].Path = ManifestFile
		}
		files[i].Data, err = readFile(tree, path.Join(dir, item.path), MaxBytes)
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

func readFile(tree fs.FS, name string, limit int64) ([]byte, error) {
	file, err := tree.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLimited(file, limit)
}

func readLimited(reader io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, limit+1))
	if int64(len(data)) > limit {
		return nil, newSkillTooLargeError()
	}
	return data, err
}

// computeDigest omits modes, because not every file system preserves them.
func computeDigest(files []File) edict.Hash {
	var list []byte
	for _, file := range files {
		list = fmt.Appendf(list, "%s  %s\n", edict.HashOf(file.Data), file.Path)
	}
	return edict.HashOf(list)
}

func findFile(files []File, name string) (File, bool) {
	i, found := slices.BinarySearchFunc(files, name, func(f File, name string) int { return strings.Compare(f.Path, name) })
	if !found {
		return File{}, false
	}
	return files[i], true
}

// LoadSpec returns the command that the skill declares, or nil if it declares none.
func (s Skill) LoadSpec() (*skillagent.Spec, error) {
	source, err := readFile(os.DirFS(s.Dir), skillagent.FileName, MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return skillagent.Parse(s.Name, source)
}
