package convert

import (
	"bufio"
	"io"
	"os"
)

// TempBuffer is a temporary file, for text that may be too large to hold in memory.
type TempBuffer struct {
	*bufio.Writer
	file *os.File
}

// NewTempBuffer returns an empty buffer, which the caller must remove.
func NewTempBuffer() (*TempBuffer, error) {
	file, err := os.CreateTemp("", "sansheng-text-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // on Unix this leaves no file after a crash
	return &TempBuffer{bufio.NewWriterSize(file, 64<<10), file}, nil
}

// Drain returns what was written since the last call. The next write overwrites it.
func (b *TempBuffer) Drain() (*io.SectionReader, error) {
	if err := b.Flush(); err != nil {
		return nil, err
	}
	size, err := b.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	_, err = b.file.Seek(0, io.SeekStart)
	return io.NewSectionReader(b.file, 0, size), err
}

// Remove deletes the file.
func (b *TempBuffer) Remove() {
	_ = b.file.Close()
	_ = os.Remove(b.file.Name())
}
