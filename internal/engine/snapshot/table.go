package snapshot

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"

	"sansheng/internal/workspace"
)

const (
	// maxCountedTableBytes is the size of the largest table that is read to its end.
	maxCountedTableBytes = 32 << 20
	maxSampledRowBytes   = 8 << 10
	// headRowCount includes the header.
	headRowCount = 6
	tailRowCount = 3
)

// TableSample is the first and last rows of a CSV or TSV file, as written. Head is empty if the file cannot be sampled.
type TableSample struct {
	Head, Tail []string
	// RowCount includes the header. It is zero, and Tail is empty, for a file that is too large to count.
	RowCount int
}

// LoadTableSample returns the sample of file. The caller must not modify it.
func (s *Snapshot) LoadTableSample(file workspace.File) TableSample {
	if sample, ok := s.tableSamples.Get(file.Hash); ok {
		return sample
	}
	limit := int(file.Size)
	if file.Size > maxCountedTableBytes {
		limit = (headRowCount + 1) * maxSampledRowBytes
	}
	sample := sampleTable(s.LoadPrefix(file.Hash, limit), file.Size <= maxCountedTableBytes)
	if s.err == nil {
		s.tableSamples.Add(file.Hash, sample)
	}
	return sample
}

// sampleTable returns the sample of content, which is a prefix of the file unless isComplete is set.
func sampleTable(content []byte, isComplete bool) (sample TableSample) {
	reader := csv.NewReader(bytes.NewReader(content))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.ReuseRecord = detectDelimiter(content), -1, true, true
	var rows [][]byte
	for isComplete || len(rows) < headRowCount {
		start := reader.InputOffset()
		_, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return TableSample{}
		}
		if len(rows) == headRowCount+tailRowCount {
			rows = slices.Delete(rows, headRowCount, headRowCount+1)
		}
		rows = append(rows, bytes.Trim(content[start:reader.InputOffset()], "\r\n"))
		sample.RowCount++
	}
	for i, row := range rows {
		switch {
		case len(row) > maxSampledRowBytes: // for example after an unclosed quote, which also makes RowCount wrong
			return TableSample{}
		case i < headRowCount:
			sample.Head = append(sample.Head, string(row))
		default:
			sample.Tail = append(sample.Tail, string(row))
		}
	}
	if !isComplete {
		sample.RowCount = 0
	}
	return sample
}

// detectDelimiter returns the most frequent delimiter in the first line. A quote opens a field only after a delimiter.
func detectDelimiter(content []byte) rune {
	firstLine, _, _ := bytes.Cut(content, []byte("\n"))
	return slices.MaxFunc([]rune(",;\t"), func(a, b rune) int {
		return bytes.Count(firstLine, []byte(string(a))) - bytes.Count(firstLine, []byte(string(b)))
	})
}
