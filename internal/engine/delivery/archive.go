package delivery

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"sansheng/internal/workspace"
)

var archiveModes = map[workspace.Mode]fs.FileMode{
	workspace.Regular:    0o644,
	workspace.Executable: 0o755,
	workspace.Symlink:    fs.ModeSymlink | 0o777,
}

// PrepareZip returns a function that writes the documents, deliverables and source snapshots as a zip,
// with their modes and symlinks.
func (b *Bundle) PrepareZip(ctx context.Context) (func(io.Writer) error, error) {
	texts, err := b.RenderDocuments(ctx, false)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, kind := range b.listKinds(false) {
		entries = append(entries, newTextEntry(b.getRecordName(kind), []byte(texts[kind])))
	}
	for _, name := range b.ListPaths() {
		entries = append(entries, b.getEntry(ctx, name))
	}
	entries = append(entries, b.listSources(ctx)...)

	return func(w io.Writer) error {
		archive := zip.NewWriter(w)
		for _, e := range entries {
			if err := addToZip(archive, e); err != nil {
				return fmt.Errorf("add %s to the zip: %w", e.name, err)
			}
		}
		return archive.Close()
	}, b.snapshot.Err()
}

func addToZip(archive *zip.Writer, e entry) error {
	header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: time.Now()}
	header.SetMode(archiveModes[e.file.Mode])
	destination, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	content, err := e.open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(destination, content)
	return err
}
