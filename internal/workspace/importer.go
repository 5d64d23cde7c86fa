package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sansheng/internal/edict"
)

// Store streams content between the blob store and real files, which may be too large to hold in memory.
type Store interface {
	PutBlobs(ctx context.Context, blobs ...[]byte) error
	PutStream(ctx context.Context, content io.Reader) (edict.Hash, int64, error)
	OpenBlob(ctx context.Context, hash edict.Hash) (io.ReadCloser, error)
}

const (
	streamThreshold = 1 << 20
	maxPendingBytes = 8 << 20
)

// Importer saves real files in a store, small ones in batches. It is not safe for concurrent use.
type Importer struct {
	Store        Store
	pendingBlobs [][]byte
	pendingBytes int64
}

// Add imports the regular file or symbolic link whose Lstat is info. The content may be buffered until the next Flush.
func (im *Importer) Add(ctx context.Context, root *os.Root, name string, info fs.FileInfo) (File, error) {
	content, err := openEntry(root, name, info)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	file := File{Mode: getMode(info)}
	if info.Size() >= streamThreshold {
		file.Hash, file.Size, err = im.Store.PutStream(ctx, content)
		return file, err
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return File{}, err
	}
	file.Hash, file.Size = edict.HashOf(data), int64(len(data))
	im.pendingBlobs = append(im.pendingBlobs, data)
	im.pendingBytes += file.Size
	if im.pendingBytes > maxPendingBytes {
		err = im.Flush(ctx)
	}
	return file, err
}

// Flush stores what has been added.
func (im *Importer) Flush(ctx context.Context) error {
	pending := im.pendingBlobs
	im.pendingBlobs, im.pendingBytes = nil, 0
	return im.Store.PutBlobs(ctx, pending...)
}

func getMode(info fs.FileInfo) Mode {
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return Symlink
	case info.Mode()&0o100 != 0:
		return Executable
	}
	return Regular
}

// openEntry opens the same inode that info describes, and reads at most info.Size() bytes.
func openEntry(root *os.Root, name string, info fs.FileInfo) (io.ReadCloser, error) {
	if getMode(info) == Symlink {
		target, err := root.Readlink(name)
		return io.NopCloser(strings.NewReader(filepath.ToSlash(target))), err
	}
	file, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(info, opened) {
		_ = file.Close()
		return nil, fmt.Errorf("%q was replaced while it was being read", name)
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(file, info.Size()), file}, nil
}

// hashEntry is [Importer.Add] without storing the content.
func hashEntry(root *os.Root, name string, info fs.FileInfo) (File, error) {
	content, err := openEntry(root, name, info)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	sum := sha256.New()
	size, err := io.CopyBuffer(sum, content, make([]byte, min(info.Size()+1, 64<<10)))
	return File{Hash: edict.Hash(hex.EncodeToString(sum.Sum(nil))), Size: size, Mode: getMode(info)}, err
}

// readPrefix returns the first limit bytes of an entry, or nil if it cannot be read.
func readPrefix(root *os.Root, name string, info fs.FileInfo, limit int64) []byte {
	content, err := openEntry(root, name, info)
	if err != nil {
		return nil
	}
	defer content.Close()
	data, _ := io.ReadAll(io.LimitReader(content, limit))
	return data
}
