package attach

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
)

// Limits on the attachments of one edict. They are checked before anything is read.
const (
	MaxFileSize  = workspace.MaxFileSize
	MaxTotalSize = 500 << 20
	MaxFiles     = 5000
)

// file is one file to attach.
type file struct {
	// name is relative to dir, if the file was found in a directory.
	dir, name     string
	workspacePath string // in the workspace
	size          int64
	isNamed       bool
	exclusion     Exclusion
}

func (f file) sourcePath() string { return filepath.Join(f.dir, f.name) }

func (f file) open() (*os.File, error) {
	if f.dir == "" {
		return os.Open(f.name)
	}
	return os.OpenInRoot(f.dir, f.name)
}

type finder struct {
	files       []file
	sourcePaths map[string]string // by path in the workspace
	totalSize   int64
	// includedCount does not count excluded files.
	includedCount int
	// namedPaths are the absolute paths that the user gave.
	namedPaths []string
}

func findFiles(paths []string) ([]file, error) {
	var uniquePaths, absolutePaths []string
	for _, path := range paths {
		absolutePath, err := filepath.Abs(path)
		if err != nil || path == "" {
			return nil, i18n.AttachMissing.Invalid(`"` + path + `"`)
		}
		if !slices.Contains(absolutePaths, absolutePath) {
			uniquePaths = append(uniquePaths, path)
			absolutePaths = append(absolutePaths, absolutePath)
		}
	}
	f := finder{sourcePaths: map[string]string{}, namedPaths: absolutePaths}
	destinations := assignDestinations(absolutePaths)
	for i, path := range uniquePaths {
		if otherIndex := slices.IndexFunc(destinations[:i], func(p string) bool { return edict.PathsOverlap(p, destinations[i]) }); otherIndex >= 0 {
			return nil, i18n.AttachSameName.Invalid(uniquePaths[otherIndex], path, destinations[otherIndex])
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			err = newOpenError(path, err)
		case info.IsDir():
			err = f.addDirectory(path, destinations[i])
		case info.Mode().IsRegular():
			err = f.add(file{name: path, workspacePath: destinations[i], size: info.Size(), isNamed: true})
		default:
			err = i18n.AttachSpecialFile.Invalid(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.files, nil
}

// assignDestinations returns each attachment's workspace path. Duplicate names keep their parent directory, as in
// 2024/sales.csv.
func assignDestinations(paths []string) []string {
	countByName, destinations := map[string]int{}, make([]string, len(paths))
	for _, path := range paths {
		countByName[strings.ToLower(filepath.Base(path))]++
	}
	for i, path := range paths {
		name := filepath.Base(path)
		if countByName[strings.ToLower(name)] > 1 {
			name = filepath.Base(filepath.Dir(path)) + "/" + name
		}
		destinations[i] = edict.InputsDir + "/" + name
	}
	return destinations
}

func (f *finder) addDirectory(dir, destination string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return newOpenError(dir, err)
	}
	defer root.Close()
	exclusionFilter, err := newFilter(dir)
	if err != nil {
		return newOpenError(dir, err)
	}
	startIndex := len(f.files)
	// fs.WalkDir would reject non-UTF-8 names. The trailing separator makes filepath.WalkDir follow a symlinked dir.
	start := dir + string(filepath.Separator)
	err = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return newOpenError(path, err)
		case path != start && isMetadataFile(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case path == start || isMetadataFile(entry.Name()):
			return nil
		}
		name, err := filepath.Rel(start, path)
		if err != nil {
			return err
		}
		attachment := file{dir: dir, name: name, workspacePath: destination + "/" + filepath.ToSlash(name)}
		if !entry.IsDir() {
			return f.addEntry(root, exclusionFilter, attachment)
		}
		if exclusionFilter.enterDirectory(name) {
			return nil
		}
		attachment.exclusion = Ignored
		return cmp.Or(f.add(attachment), fs.SkipDir)
	})
	switch added := f.files[startIndex:]; {
	case err != nil:
		return err
	case len(added) == 0:
		return i18n.AttachNoFiles.Invalid(dir)
	case !slices.ContainsFunc(added, func(attachment file) bool {
		return attachment.exclusion != Ignored && attachment.exclusion != CredentialFile
	}):
		return i18n.AttachAllExcluded.Invalid(dir)
	}
	return nil
}

// addEntry adds a non-directory entry of an attached directory, with the reason for excluding it, if any.
func (f *finder) addEntry(root *os.Root, exclusionFilter *filter, attachment file) error {
	absolute, err := filepath.Abs(attachment.sourcePath())
	if err != nil {
		return err
	}
	attachment.isNamed = slices.Contains(f.namedPaths, absolute)
	info, err := root.Stat(attachment.name)
	if err != nil || !info.Mode().IsRegular() {
		attachment.exclusion = NotRegular
	} else if !attachment.isNamed {
		attachment.exclusion = exclusionFilter.findExclusion(attachment.name)
	}
	if attachment.exclusion == "" {
		attachment.size = info.Size()
	}
	return f.add(attachment)
}

func (f *finder) add(attachment file) error {
	// Replace backslashes, which CleanPath treats as separators, and invalid UTF-8, which archives from Windows produce.
	path, err := edict.CleanPath(strings.ReplaceAll(strings.ToValidUTF8(attachment.workspacePath, "_"), `\`, "_"))
	f.totalSize += attachment.size
	if attachment.exclusion == "" {
		f.includedCount++
	}
	switch {
	case err != nil || path == edict.InputsDir || edict.PathsOverlap(path, TextDir):
		return i18n.AttachBadName.Invalid(attachment.sourcePath())
	case f.sourcePaths[path] != "":
		return i18n.AttachSameName.Invalid(f.sourcePaths[path], attachment.sourcePath(), path)
	case attachment.size > MaxFileSize:
		return i18n.AttachTooLarge.Invalid(attachment.sourcePath(), MaxFileSize>>20)
	case f.totalSize > MaxTotalSize:
		return i18n.AttachTotalTooLarge.Invalid(MaxTotalSize >> 20)
	case f.includedCount > MaxFiles:
		return i18n.AttachTooManyFiles.Invalid(MaxFiles)
	}
	attachment.workspacePath = path
	f.sourcePaths[path] = attachment.sourcePath()
	f.files = append(f.files, attachment)
	return nil
}

// isMetadataFile reports whether name belongs to git, a file manager or an open Office program.
func isMetadataFile(name string) bool {
	return slices.Contains([]string{".git", ".ds_store", "__macosx", "thumbs.db", "desktop.ini", "icon\r"}, strings.ToLower(name)) ||
		strings.HasPrefix(name, "._") || strings.HasPrefix(name, "~$") || strings.HasPrefix(name, ".~lock.")
}

func newOpenError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return i18n.AttachMissing.Invalid(path)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return i18n.AttachOpenFailed.Invalid(path, err)
}
