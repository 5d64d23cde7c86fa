package main

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"
)

// entry is a file that goes into an archive.
type entry struct {
	source string
	mode   fs.FileMode
}

// fixedModTime is every entry's modification time, so that archives are reproducible. Zip supports none earlier.
var fixedModTime = time.Date(1980, time.January, 2, 0, 0, 0, 0, time.UTC)

type archiveWriter interface {
	io.Closer
	add(name string, mode fs.FileMode, size int64) (io.Writer, error)
}

// writeArchive writes an archive with files under rootDir. On failure it removes the archive.
func writeArchive(path, rootDir string, files map[string]entry, newArchive func(io.Writer) archiveWriter) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	writer := newArchive(out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = cmp.Or(err, copyInto(writer, rootDir+"/"+name, files[name]))
	}
	err = cmp.Or(err, writer.Close(), out.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

func copyInto(writer archiveWriter, name string, file entry) error {
	content, err := os.ReadFile(file.source)
	if err != nil {
		return err
	}
	w, err := writer.add(name, file.mode, int64(len(content)))
	if err == nil {
		_, err = w.Write(content)
	}
	return err
}

type tarball struct {
	tarWriter  *tar.Writer
	gzipWriter *gzip.Writer
}

func newTarball(out io.Writer) archiveWriter {
	gzipWriter := gzip.NewWriter(out)
	return tarball{tar.NewWriter(gzipWriter), gzipWriter}
}

func (t tarball) add(name string, mode fs.FileMode, size int64) (io.Writer, error) {
	return t.tarWriter, t.tarWriter.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: size, ModTime: fixedModTime})
}

func (t tarball) Close() error { return cmp.Or(t.tarWriter.Close(), t.gzipWriter.Close()) }

type zipFile struct{ *zip.Writer }

func newZip(out io.Writer) archiveWriter { return zipFile{zip.NewWriter(out)} }

func (z zipFile) add(name string, mode fs.FileMode, _ int64) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: fixedModTime}
	header.SetMode(mode)
	return z.CreateHeader(header)
}
