package attach

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/git-pkgs/gitignore"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/credentials"
)

// Exclusion is the reason why an entry of an attached directory was excluded.
type Exclusion string

// The reasons for excluding an entry.
const (
	Ignored        Exclusion = "ignored"
	CredentialFile Exclusion = "credential_file"
	NotRegular     Exclusion = "not_regular"
)

var exclusionWarnings = map[Exclusion]i18n.Phrase{
	Ignored: i18n.AttachIgnored, CredentialFile: i18n.AttachCredentialFile, NotRegular: i18n.AttachNotRegularFile,
}

// ListExcluded returns the paths of the notes that were excluded for reason.
func ListExcluded(notes []Note, reason Exclusion) (paths []string) {
	for _, note := range notes {
		if note.Exclusion == reason {
			paths = append(paths, note.Path)
		}
	}
	return paths
}

// filter decides which entries of one attached directory are excluded. Its methods take paths that are relative to that
// directory.
type filter struct {
	// directory is the attached directory, and root is the directory to which the patterns are relative. Both paths are
	// absolute, and have no symlinks.
	directory, root string
	ignoreMatcher   *gitignore.Matcher
}

// newFilter returns a filter with the ignore rules of the repository that contains directory, if there is one.
func newFilter(directory string) (*filter, error) {
	absolute, err := filepath.Abs(directory)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return nil, err
	}
	if ancestors := listAncestorsInRepository(resolved); ancestors != nil {
		f := &filter{directory: resolved, root: ancestors[0], ignoreMatcher: gitignore.New(ancestors[0])}
		for _, ancestor := range ancestors[1:] {
			f.addIgnoreFile(ancestor)
		}
		// If the repository ignores the directory itself, the user has overridden that by naming it.
		if resolved == f.root || !f.isIgnored(resolved, true) {
			return f, nil
		}
	}
	f := &filter{directory: resolved, root: resolved, ignoreMatcher: gitignore.New("")}
	f.addIgnoreFile(resolved)
	return f, nil
}

// listAncestorsInRepository returns the directories from the root of the repository down to directory, or nil outside a
// repository.
func listAncestorsInRepository(directory string) (ancestors []string) {
	for {
		ancestors = slices.Insert(ancestors, 0, directory)
		if _, err := os.Lstat(filepath.Join(directory, ".git")); err == nil {
			return ancestors
		}
		parent := filepath.Dir(directory)
		if parent == directory {
			return nil
		}
		directory = parent
	}
}

// enterDirectory adds the rules of the subdirectory name, and reports false if name is itself ignored.
func (f *filter) enterDirectory(name string) bool {
	absolute := filepath.Join(f.directory, name)
	if f.isIgnored(absolute, true) {
		return false
	}
	f.addIgnoreFile(absolute)
	return true
}

// findExclusion returns the reason for excluding the file at name, or "". A symlink's target is checked too.
func (f *filter) findExclusion(name string) Exclusion {
	absolute := filepath.Join(f.directory, name)
	target, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return NotRegular
	}
	switch {
	case credentials.IsCredentialFile(filepath.ToSlash(absolute)) || credentials.IsCredentialFile(filepath.ToSlash(target)):
		return CredentialFile
	case f.isIgnored(absolute, false) || f.isIgnored(target, false):
		return Ignored
	}
	return ""
}

func (f *filter) addIgnoreFile(directory string) {
	ignoreFile := filepath.Join(directory, ".gitignore")
	// Read only a regular file: git does not follow a symlinked .gitignore either, and opening a pipe would block.
	if info, err := os.Lstat(ignoreFile); err == nil && info.Mode().IsRegular() {
		f.ignoreMatcher.AddFromFile(ignoreFile, f.getRelativePath(directory))
	}
}

func (f *filter) isIgnored(absolute string, isDirectory bool) bool {
	return f.ignoreMatcher.MatchPath(f.getRelativePath(absolute), isDirectory)
}

// getRelativePath returns absolute relative to f.root, and "" for the root itself.
func (f *filter) getRelativePath(absolute string) string {
	relative, err := filepath.Rel(f.root, absolute)
	if err != nil || relative == "." {
		return ""
	}
	return filepath.ToSlash(relative)
}
