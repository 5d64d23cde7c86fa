package repo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
)

// Limits on a snapshot. The limit for one file is [workspace.MaxFileSize].
const (
	MaxFiles = 200_000
	MaxBytes = 2 << 30
)

// Limits that keep a Source small.
const (
	maxSkippedNames = 20
	maxSubmodules   = 200
)

// submoduleMode is the mode of a submodule in git's index.
const submoduleMode = "160000"

// BlobStore stores a snapshot's files.
type BlobStore interface {
	workspace.Store
	GetBlob(ctx context.Context, hash edict.Hash) ([]byte, error)
}

// snapshotBuilder holds the state of a work tree while it is being read.
type snapshotBuilder struct {
	Source
	root      *os.Root
	entries   map[string]fs.FileInfo
	totalSize int64
	// isDirCache caches which paths are real directories.
	isDirCache map[string]bool
	// nestedRepos holds the repositories inside this one that have been listed.
	nestedRepos    map[string]bool
	untrackedPaths []string
	ignoredPaths   []string
	// defaultBranch is the ref of the default branch.
	defaultBranch string
}

// CreateSnapshot stores the files of the work tree whose root is dir, as they are on disk, except for ignored files and
// untracked credential files. Submodules and nested repositories become plain directories. The tree also has the files of
// [HistoryDir].
func CreateSnapshot(ctx context.Context, dir string, blobs BlobStore) (workspace.Tree, Source, error) {
	rootDir, err := findRoot(ctx, dir)
	if err != nil {
		return nil, Source{}, err
	}
	root, err := os.OpenRoot(rootDir)
	if err != nil {
		return nil, Source{}, err
	}
	defer root.Close()
	b := &snapshotBuilder{
		Source: Source{Dir: rootDir}, root: root, entries: map[string]fs.FileInfo{},
		isDirCache: map[string]bool{".": true}, nestedRepos: map[string]bool{".": true},
	}
	if err := b.scanRepository(ctx, ""); err != nil {
		return nil, Source{}, err
	}
	if b.totalSize > MaxBytes {
		return nil, Source{}, i18n.RepoTooLarge.Invalid(rootDir, b.totalSize>>20, MaxBytes>>20)
	}
	if err := b.readMetadata(ctx); err != nil {
		return nil, Source{}, err
	}
	b.mountDependencies(func(string) bool { return true })
	tree, err := b.storeFiles(ctx, blobs)
	if err != nil {
		return nil, Source{}, err
	}
	return tree, b.Source, b.addHistory(ctx, tree, blobs)
}

func findRoot(ctx context.Context, dir string) (string, error) {
	dirInfo, err := os.Stat(dir)
	if err != nil {
		return "", i18n.RepoNotWorkTree.Invalid(dir, err)
	}
	rootDir, err := gitRunner{dir: dir}.run(ctx, "rev-parse", "--show-toplevel")
	if gitErr, ok := errors.AsType[*gitError](err); ok {
		return "", i18n.RepoNotWorkTree.Invalid(dir, gitErr.reason)
	} else if err != nil {
		return "", err
	}
	// Using the whole repository instead would share more than the user specified.
	if rootInfo, err := os.Stat(rootDir); err != nil || !os.SameFile(dirInfo, rootInfo) {
		return "", i18n.RepoNotRoot.Invalid(dir, rootDir)
	}
	return filepath.FromSlash(rootDir), nil
}

// scanRepository records the files of the repository at prefix, which is empty or ends in a slash.
func (b *snapshotBuilder) scanRepository(ctx context.Context, prefix string) error {
	g := gitRunner{dir: filepath.Join(b.Dir, prefix)}
	staged, err := g.listFiles(ctx, "--stage")
	if err != nil {
		return err
	}
	untracked, err := g.listFiles(ctx, "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	if len(b.entries)+len(staged)+len(untracked) > MaxFiles {
		return i18n.RepoTooManyFiles.Invalid(b.Dir, MaxFiles)
	}
	var names []string
	for _, name := range untracked {
		// Git lists a nested repository with a trailing slash.
		if !strings.HasSuffix(name, "/") && credentials.IsCredentialFile(prefix+name) {
			b.CredentialFiles = append(b.CredentialFiles, prefix+name)
		} else {
			names = append(names, name)
		}
	}
	for _, entry := range staged {
		details, name, _ := strings.Cut(entry, "\t")
		names = append(names, name)
		if prefix == "" && strings.HasPrefix(details, submoduleMode) && len(b.Submodules) < maxSubmodules {
			b.Submodules = append(b.Submodules, name)
		}
	}
	if prefix == "" {
		b.untrackedPaths = untracked
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) { // a file in conflict is staged three times
		if err := b.addEntry(ctx, path.Clean(prefix+name)); err != nil {
			return err
		}
	}
	return b.recordIgnoredPaths(ctx, prefix)
}

func (b *snapshotBuilder) addEntry(ctx context.Context, name string) error {
	if !b.isDir(path.Dir(name)) {
		return nil // deleted, or replaced by a symlink to files that git does not track at this path
	}
	info, err := b.root.Lstat(name)
	switch clean, _ := edict.CleanPath(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return i18n.RepoUnreadable.Invalid(name, err)
	case info.IsDir():
		// With a broken .git, git uses the parent repository, and would list this directory recursively forever.
		if _, err := b.root.Lstat(name + "/.git"); err == nil && !b.nestedRepos[name] {
			b.nestedRepos[name] = true
			return b.scanRepository(ctx, name+"/")
		}
	case edict.PathsOverlap(name, HistoryDir):
		return i18n.RepoNameReserved.Invalid(b.Dir, name)
	case clean != name || info.Size() > workspace.MaxFileSize || info.Mode().Type()&^fs.ModeSymlink != 0:
		b.SkippedCount++
		if b.SkippedCount <= maxSkippedNames {
			b.SkippedNames = append(b.SkippedNames, name)
		}
	default:
		b.entries[name] = info
		b.totalSize += info.Size()
	}
	return nil
}

// isDir reports whether name is a directory with no symlink in its path. An unreadable path counts as a directory, so that
// its files are reported as unreadable and not treated as deleted.
func (b *snapshotBuilder) isDir(name string) bool {
	result, isCached := b.isDirCache[name]
	if !isCached && filepath.IsLocal(name) && b.isDir(path.Dir(name)) {
		info, err := b.root.Lstat(name)
		result = err == nil && info.IsDir() || errors.Is(err, fs.ErrPermission)
		b.isDirCache[name] = result
	}
	return result
}

func (b *snapshotBuilder) storeFiles(ctx context.Context, blobs BlobStore) (workspace.Tree, error) {
	tree, importer := make(workspace.Tree, len(b.entries)), workspace.Importer{Store: blobs}
	for _, name := range slices.Sorted(maps.Keys(b.entries)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		file, err := importer.Add(ctx, b.root, name, b.entries[name])
		if errors.Is(err, fs.ErrPermission) {
			return nil, i18n.RepoUnreadable.Invalid(name, err)
		} else if err != nil {
			return nil, err
		}
		tree[name] = file
	}
	return tree, importer.Flush(ctx)
}
