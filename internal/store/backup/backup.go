// Package backup writes a home to one gzipped tar file, and restores it.
//
//	contents, err := backup.Write(ctx, home, db, "court.tar.gz")
//	restored, err := backup.Restore(ctx, home, "court.tar.gz")
//
// A backup contains the store but not Temporal's databases. Two live databases cannot be copied atomically, and there is no
// need: an edict's record is its complete state, and an edict that has no workflow gets a new one, which continues from the
// record.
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
	"path/filepath"
	"slices"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/atomicfile"
	"sansheng/internal/support/version"
)

const (
	formatVersion = 1
	manifestFile  = "sansheng-backup.json"
	storeFile     = "data/store.db"
)

// includedPaths is what a backup contains besides the store. It is an allowlist because a home may be a directory with other
// uses. The identity is included so that a restored court still delivers its edicts' files.
var includedPaths = []string{"config.yaml", "mcp.json", "agents", "skills", "skills-edited", "templates", "qijuzhu", "data/identity"}

// Manifest is the first entry of a backup.
type Manifest struct {
	FormatVersion int       `json:"format"`
	Version       string    `json:"version"`
	CreatedAt     time.Time `json:"taken"`
}

// Contents describes a backup.
type Contents struct {
	Manifest
	File            string `json:"file"`
	SizeBytes       int64  `json:"bytes"`
	EdictCount      int    `json:"edicts"`
	UnfinishedCount int    `json:"unfinished"`
	// WorkingEdictIDs lists the edicts that were in progress, and not waiting for the user.
	WorkingEdictIDs []edict.ID `json:"working"`
	// OmittedEntries describes the entries of the home whose content is not in the backup. Only [Write] sets it.
	OmittedEntries []string `json:"omitted,omitempty"`
}

// countEdicts opens the copy of the store at storePath, which also verifies that this version can read it.
func (c *Contents) countEdicts(ctx context.Context, storePath string) (err error) {
	db, err := store.OpenSQLite(ctx, storePath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	totalCount, totalErr := db.Count(ctx, store.Filter{})
	endedCount, endedErr := db.Count(ctx, store.Filter{States: edict.EndStates})
	working, err := db.List(ctx, store.Filter{States: edict.WorkingStates})
	c.EdictCount, c.UnfinishedCount, c.WorkingEdictIDs = totalCount, totalCount-endedCount, []edict.ID{}
	for _, entry := range working {
		c.WorkingEdictIDs = append(c.WorkingEdictIDs, entry.ID)
	}
	return cmp.Or(totalErr, endedErr, err)
}

// Write backs up home, even while it is in use. The file is created atomically, and replaces only an earlier backup.
func Write(ctx context.Context, home config.Home, db *store.Store, file string) (Contents, error) {
	contents := Contents{Manifest: Manifest{formatVersion, version.String(), time.Now()}, File: file}
	if !isReplaceable(file) {
		return contents, i18n.BackupPathExists.Invalid(file)
	}
	err := writeArchive(ctx, home, db, &contents)
	if err != nil && ctx.Err() == nil && !i18n.IsInvalid(err) {
		err = i18n.BackupFailed.Err(file, err)
	}
	return contents, err
}

func isReplaceable(file string) bool {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return err != nil
	}
	existing, err := openArchive(file)
	if err == nil {
		_ = existing.Close()
	}
	return err == nil || info.Size() == 0
}

func writeArchive(ctx context.Context, home config.Home, db *store.Store, contents *Contents) error {
	tempFile, err := atomicfile.Create(contents.File)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err // without the temporary file's name
	}
	defer tempFile.Discard()
	scratchDir, cleanup, err := newScratchDir(ctx, home)
	if err != nil {
		return err
	}
	defer cleanup()
	storePath := filepath.Join(scratchDir, "store.db")
	if err := db.CopyTo(ctx, storePath); err != nil {
		return err
	}
	if err := contents.countEdicts(ctx, storePath); err != nil {
		return err
	}
	manifest, _ := json.Marshal(contents.Manifest) // every field of Manifest can be marshalled
	if err := os.WriteFile(filepath.Join(scratchDir, manifestFile), manifest, 0o600); err != nil {
		return err
	}

	gzipWriter, _ := gzip.NewWriterLevel(tempFile, gzip.BestSpeed) // fails only for an unknown level
	archive := tar.NewWriter(gzipWriter)
	w := &writer{archive: archive}
	err = cmp.Or(w.add(ctx, manifestFile, filepath.Join(scratchDir, manifestFile)), w.add(ctx, storeFile, storePath))
	for _, name := range includedPaths {
		err = cmp.Or(err, w.add(ctx, name, home.Path(name)))
	}
	contents.OmittedEntries = slices.Concat(w.omitted, listSharedDirectories(home))
	if err := cmp.Or(err, archive.Close(), gzipWriter.Close()); err != nil {
		return err
	}
	contents.SizeBytes, err = tempFile.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return tempFile.Commit()
}

// writer adds the files of a home to an archive.
type writer struct {
	archive *tar.Writer
	// omitted describes the links whose targets are not in the archive.
	omitted []string
}

// add writes a file or a whole directory, if it exists. If source is a symlink it is followed, since users link their
// settings from elsewhere.
func (w *writer) add(ctx context.Context, name, source string) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return ignoreNotExist(err)
	}
	return filepath.Walk(source, func(path string, info fs.FileInfo, err error) error {
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return ignoreNotExist(err)
		}
		relativePath, _ := filepath.Rel(source, path) // path is under source
		entryName := filepath.ToSlash(filepath.Join(name, relativePath))
		if info.Mode().Type() != fs.ModeSymlink || isInternalLink(path, relativePath) {
			return ignoreNotExist(addEntry(w.archive, entryName, path, info))
		}
		if shouldFollowLink(entryName, path) {
			return w.add(ctx, entryName, path)
		}
		w.omitted = append(w.omitted, describeEntry(entryName, path))
		return ignoreNotExist(addEntry(w.archive, entryName, path, info))
	})
}

func addEntry(archive *tar.Writer, name, path string, info fs.FileInfo) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
		if err != nil {
			return err
		}
	case 0:
		return addFile(archive, header, path)
	default:
		return nil // a socket or a pipe
	}
	return archive.WriteHeader(header)
}

// addFile takes the size from the open file, which the court may replace or append to at any time.
func addFile(archive *tar.Writer, header *tar.Header, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header.Size = info.Size()
	if err = archive.WriteHeader(header); err == nil {
		_, err = io.CopyN(archive, file, header.Size)
	}
	return err
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
