package backup

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// RestoreResult is the result of [Restore].
type RestoreResult struct {
	Contents
	// PreviousDir has the previous contents of the home, if there were any. It is itself a home.
	PreviousDir string `json:"aside,omitempty"`
}

// stalePaths must not coexist with a restored store. Temporal's databases are moved first, so that an interrupted restore
// never leaves them with a store that they do not match.
var stalePaths = []string{"data/temporal/db", "data/court.json", storeFile + "-shm", storeFile + "-wal"}

// Restore replaces the contents of home with a backup, after reading and validating all of it. It fails while any process
// has the home's store open.
func Restore(ctx context.Context, home config.Home, file string) (restored RestoreResult, err error) {
	scratchDir, cleanup, err := newScratchDir(ctx, home)
	if err != nil {
		return restored, err
	}
	defer cleanup()
	err = store.WithExclusiveLock(ctx, home.Path(storeFile), func() (err error) {
		restored.Contents, err = unpackArchive(ctx, file, scratchDir)
		if err != nil {
			return cmp.Or(ctx.Err(), i18n.BackupUnusable.Err(file, err))
		}
		previousDir, err := os.MkdirTemp(home.Path(), time.Now().Format("before-restore-20060102-150405-"))
		if err != nil {
			return err
		}
		restoredPaths := append([]string{storeFile}, includedPaths...)
		if err = movePaths(slices.Concat(stalePaths, restoredPaths), home.Path(), previousDir); err == nil {
			err = movePaths(restoredPaths, scratchDir, home.Path())
		}
		if err != nil {
			return i18n.RestoreInterrupted.Err(err, previousDir)
		}
		if os.Remove(previousDir) != nil { // Remove fails if previousDir is not empty
			restored.PreviousDir = previousDir
		}
		return nil
	})
	return restored, err
}

func movePaths(names []string, sourceDir, targetDir string) error {
	for _, name := range names {
		source, target := filepath.Join(sourceDir, name), filepath.Join(targetDir, name)
		if _, err := os.Lstat(source); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(target), 0o700), os.Rename(source, target)); err != nil {
			return err
		}
	}
	return nil
}

// newScratchDir returns an empty directory in the home. It has a fixed path, guarded by a lock, so that the files of killed
// backups do not accumulate.
func newScratchDir(ctx context.Context, home config.Home) (dir string, cleanup func(), err error) {
	dir = home.DataPath("backup")
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", nil, err
	}
	cleanup = func() {
		_ = os.RemoveAll(dir)
		_ = lock.Close()
	}
	if err := cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		cleanup()
		return "", nil, err
	}
	return dir, cleanup, nil
}

// reader is a backup whose manifest has been read.
type reader struct {
	io.Closer
	manifest   Manifest
	size       int64
	gzipReader *gzip.Reader
	tarReader  *tar.Reader
}

func openArchive(name string) (*reader, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	r := &reader{Closer: file}
	if info, err := file.Stat(); err == nil {
		r.size = info.Size()
	}
	r.gzipReader, err = gzip.NewReader(file)
	if err == nil {
		r.tarReader = tar.NewReader(r.gzipReader)
		header, err := r.tarReader.Next()
		if err == nil && header.Name == manifestFile && json.NewDecoder(io.LimitReader(r.tarReader, 64<<10)).Decode(&r.manifest) == nil {
			return r, nil
		}
	}
	_ = file.Close()
	return nil, i18n.NotABackup.Err()
}

func unpackArchive(ctx context.Context, file, dir string) (Contents, error) {
	r, err := openArchive(file)
	if err != nil {
		return Contents{}, err
	}
	defer r.Close()
	contents := Contents{Manifest: r.manifest, File: file, SizeBytes: r.size}
	if r.manifest.FormatVersion > formatVersion {
		return contents, i18n.BackupTooNew.Err(r.manifest.Version)
	}
	if err := r.extract(ctx, dir); err != nil {
		return contents, err
	}
	if _, err := os.Stat(filepath.Join(dir, storeFile)); err != nil {
		return contents, i18n.NotABackup.Err()
	}
	if err = contents.countEdicts(ctx, filepath.Join(dir, storeFile)); i18n.StoreTooNew.Is(err) {
		err = i18n.BackupTooNew.Err(r.manifest.Version)
	}
	return contents, err
}

func (r *reader) extract(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for ctx.Err() == nil {
		header, err := r.tarReader.Next()
		if errors.Is(err, io.EOF) {
			if _, err = io.Copy(io.Discard, r.gzipReader); err == nil { // the checksum is at the very end
				return nil
			}
		}
		if err == nil {
			err = r.extractEntry(root, header)
		}
		if _, isPathErr := errors.AsType[*fs.PathError](err); isPathErr || i18n.BackupUnexpectedEntry.Is(err) {
			return err
		} else if err != nil {
			return i18n.BackupDamaged.Err(err)
		}
	}
	return ctx.Err()
}

func (r *reader) extractEntry(root *os.Root, header *tar.Header) error {
	name := path.Clean(header.Name)
	isTopLevel := name == storeFile || slices.Contains(includedPaths, name)
	if !isTopLevel && !slices.ContainsFunc(includedPaths, func(dir string) bool { return strings.HasPrefix(name, dir+"/") }) {
		return i18n.BackupUnexpectedEntry.Err(header.Name)
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch {
	case header.Typeflag == tar.TypeDir:
		return root.MkdirAll(name, 0o700)
	case header.Typeflag == tar.TypeSymlink && !isTopLevel:
		return root.Symlink(header.Linkname, name)
	case header.Typeflag != tar.TypeReg:
		return i18n.BackupUnexpectedEntry.Err(header.Name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(header.Mode)&0o100)
	if err != nil {
		return err
	}
	_, err = io.Copy(struct{ io.Writer }{file}, r.tarReader) // the wrapper hides File.ReadFrom, which would report the archive's errors as the file's
	return cmp.Or(err, file.Sync(), file.Close())
}
