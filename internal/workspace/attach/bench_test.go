package attach_test

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"

	"sansheng/internal/edict"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/attach/attachtest"
)

// BenchmarkLargeFile reads about 50 MB in each format, and reports the peak increase in memory use.
func BenchmarkLargeFile(b *testing.B) {
	for name, generate := range map[string]func(*testing.B, io.Writer){
		"utf8.csv": func(_ *testing.B, w io.Writer) { writeLargeCSV(w, 1_100_000) },
		"gb18030.csv": func(_ *testing.B, w io.Writer) {
			writeLargeCSV(simplifiedchinese.GB18030.NewEncoder().Writer(w), 1_250_000)
		},
		"book.xlsx": writeLargeXLSX,
	} {
		b.Run(name, func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), name))
			require.NoError(b, err)
			w := bufio.NewWriter(file)
			generate(b, w)
			require.NoError(b, w.Flush())
			require.NoError(b, file.Close())
			debug.FreeOSMemory()
			before, peak, size := readMemoryUsage(), uint64(0), int64(0)
			for b.Loop() {
				done := make(chan error)
				go func() {
					tree, notes, err := attach.Import(b.Context(), []string{file.Name()}, discardContent)
					if size = tree["inputs/"+name].Size; err == nil && notes[0].Warning.En != "" {
						err = errors.New(notes[0].Warning.En)
					}
					done <- err
				}()
				for tick := time.Tick(10 * time.Millisecond); done != nil; peak = max(peak, readMemoryUsage()) {
					select {
					case err := <-done:
						require.NoError(b, err)
						done = nil
					case <-tick:
					}
				}
			}
			b.ReportMetric(float64(size)/1e6, "file-MB")
			b.ReportMetric((float64(peak)-float64(before))/1e6, "added-MB")
		})
	}
}

func readMemoryUsage() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Sys - stats.HeapReleased
}

func discardContent(_ context.Context, r io.Reader) (edict.Hash, int64, error) {
	size, err := io.Copy(io.Discard, r)
	return "hash", size, err
}

func writeLargeCSV(w io.Writer, rowCount int) {
	for i := range rowCount {
		_, _ = fmt.Fprintf(w, "%d,这是一个订单,2024-03-01,%.2f\n", i, rand.Float64()*1e5)
	}
}

// writeLargeXLSX streams a million rows, each with a distinct string, into a small workbook's parts.
func writeLargeXLSX(b *testing.B, w io.Writer) {
	const rowCount = 1_000_000
	small := attachtest.BuildXLSX(attachtest.Sheet{Name: "orders", Rows: [][]any{{time.Now()}}})
	in, err := zip.NewReader(bytes.NewReader(small), int64(len(small)))
	require.NoError(b, err)
	out := zip.NewWriter(w)
	writePart := func(name, openTags, closeTags string, formatItem func(i int) string) {
		part, err := out.Create(name)
		require.NoError(b, err)
		_, _ = io.WriteString(part, openTags)
		for i := 1; i <= rowCount; i++ {
			_, _ = io.WriteString(part, formatItem(i))
		}
		_, _ = io.WriteString(part, closeTags)
	}
	for _, part := range in.File {
		switch part.Name {
		case "xl/sharedStrings.xml":
			writePart(part.Name, "<sst>", "</sst>", func(int) string { return fmt.Sprintf("<si><t>客户 %x-%x</t></si>", rand.Uint64(), rand.Uint32()) })
		case "xl/sheet1.xml":
			writePart(part.Name, "<worksheet><sheetData>", "</sheetData></worksheet>", func(i int) string {
				return fmt.Sprintf(`<row r="%[1]d"><c r="A%[1]d" t="s"><v>%d</v></c><c r="B%[1]d" s="1"><v>%[3]d</v></c>`+
					`<c r="C%[1]d"><v>%[4]v</v></c><c r="D%[1]d"><v>%.2[5]f</v></c></row>`, i, i-1, 45000+rand.N(900), rand.Float64(), rand.Float64()*1e5)
			})
		default:
			require.NoError(b, out.Copy(part))
		}
	}
	require.NoError(b, out.Close())
}
