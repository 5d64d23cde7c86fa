package tools

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/store"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
)

// BenchmarkEditTenLines reports the bytes of tool schemas, calls and results in the four requests that search for, read and
// change ten lines of a 150 KB file.
//
// The figure for v0.1.0 is a lower bound: its schemas count as zero, and its model guesses the right page at once. The page
// argument returns the same pages as it did in v0.1.0.
func BenchmarkEditTenLines(b *testing.B) {
	const lineCount, firstLine = 5700, 3273
	text := generateLines(lineCount)
	passage := text[skipLines(text, firstLine-1):skipLines(text, firstLine+9)]
	pageNumber := slices.IndexFunc(paginate(text), func(page string) bool { return strings.Contains(page, passage) }) + 1
	require.InDelta(b, 150<<10, len(text), 4<<10)
	require.Positive(b, pageNumber)

	granted, schemaBytes := FilterByName(append([]string{Run, Fetch, Finish}, FileToolNames...)...), 0
	for _, tool := range granted {
		schemaBytes += len(tool.Name) + len(tool.Description) + len(tool.Schema())
	}
	countSentBytes := func(schemaBytes int, read readArgs) int {
		execCtx := newExecutionContext(b, map[string]string{"core.py": text})
		sentBytes, conversationBytes := schemaBytes, 0
		for _, call := range []llm.ToolCall{
			newCall(b, "search", searchArgs{Pattern: fmt.Sprint("value_", firstLine)}),
			newCall(b, "read_file", read),
			newCall(b, "edit_file", editArgs{Path: "core.py", Old: passage, New: strings.ToUpper(passage)}),
		} {
			result, err := Call(b.Context(), execCtx, granted, call)
			require.NoError(b, err)
			conversationBytes += len(call.Arguments) + len(result)
			sentBytes += schemaBytes + conversationBytes
		}
		return sentBytes
	}
	var rangeBytes, pageBytes int
	for b.Loop() {
		rangeBytes = countSentBytes(schemaBytes, readArgs{Path: "core.py", Offset: firstLine - 10, Limit: 30})
		pageBytes = countSentBytes(0, readArgs{Path: "core.py", Page: pageNumber})
	}
	b.ReportMetric(float64(rangeBytes), "bytes")
	b.ReportMetric(float64(pageBytes), "v0.1.0-bytes")
	require.LessOrEqual(b, 4*rangeBytes, pageBytes)
}

// BenchmarkSearch compares a search of 10,000 files in a SQLite store, with credential masking, to ripgrep on the same files on
// disk. A cold search starts with an empty text cache. The target for x-ripgrep is 3.
func BenchmarkSearch(b *testing.B) {
	ripgrep := testutil.RequireProgram(b, "rg")
	directory := b.TempDir()
	execCtx := &ExecutionContext{Files: createCorpus(b, directory), Masker: credentials.NewMasker(credentials.Inventory{}, "key")}
	execCtx.Masker.Mask(b.Context(), "loads the rules")
	for _, test := range []struct {
		name, pattern string
		isCold        bool
	}{
		{"literal", "ErrShortWrite", false},
		{"expression", `func \w+Deadline\(`, false},
		{"ignore_case", "(?i)shortwrite|shortbuffer", false},
		{"cold", "ErrShortWrite", true},
	} {
		b.Run(test.name, func(b *testing.B) {
			call := newCall(b, "search", searchArgs{Pattern: test.pattern})
			_, err := Call(b.Context(), execCtx, FilterByName("search"), call)
			require.NoError(b, err)
			var searchTime, ripgrepTime time.Duration
			for b.Loop() {
				if test.isCold {
					searchedTexts = newTextCache(maxTextCacheBytes)
				}
				startTime := time.Now()
				result, searchErr := Call(b.Context(), execCtx, FilterByName("search"), call)
				searchTime += time.Since(startTime)
				startTime = time.Now()
				output, ripgrepErr := exec.CommandContext(b.Context(), ripgrep, "--no-config", "--no-ignore", "--hidden", "--line-number", test.pattern, directory).Output()
				ripgrepTime += time.Since(startTime)
				require.NoError(b, searchErr)
				require.NoError(b, ripgrepErr)
				require.Contains(b, result, fmt.Sprintf("[%d matching lines", countLines(string(output))))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(searchTime.Seconds()*1000/float64(b.N), "ms")
			b.ReportMetric(ripgrepTime.Seconds()*1000/float64(b.N), "ripgrep-ms")
			b.ReportMetric(float64(searchTime)/float64(ripgrepTime), "x-ripgrep")
		})
	}
}

func newCall(b *testing.B, name string, arguments any) llm.ToolCall {
	encoded, err := json.Marshal(arguments)
	require.NoError(b, err)
	return llm.ToolCall{Name: name, Arguments: encoded}
}

// createCorpus copies 10,000 text files of the Go distribution to directory and to a new store.
func createCorpus(b *testing.B, directory string) *workspace.Workspace {
	const fileCount, maxFileBytes = 10_000, 100 << 10
	goRoot, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	require.NoError(b, err)
	source, tree, totalBytes := os.DirFS(strings.TrimSpace(string(goRoot))), workspace.Tree{}, 0
	var blobs [][]byte
	require.NoError(b, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || len(tree) == fileCount {
			return err
		}
		content, err := fs.ReadFile(source, path)
		if err != nil || len(content) > maxFileBytes || !IsText(content) {
			return err
		}
		tree[path], blobs = workspace.File{Hash: edict.HashOf(content), Size: int64(len(content))}, append(blobs, content)
		totalBytes += len(content)
		require.NoError(b, os.MkdirAll(filepath.Join(directory, filepath.Dir(path)), 0o700))
		return os.WriteFile(filepath.Join(directory, path), content, 0o600)
	}))
	require.Len(b, tree, fileCount)
	b.Logf("%d files, %d MB", fileCount, totalBytes/1e6)

	db, err := store.OpenSQLiteRelaxedSync(b.Context(), filepath.Join(b.TempDir(), "store.db"))
	require.NoError(b, err)
	b.Cleanup(func() { _ = db.Close() })
	require.NoError(b, db.PutBlobs(b.Context(), blobs...))
	base, err := db.PutJSON(b.Context(), tree)
	require.NoError(b, err)
	files, err := workspace.NewLoader(db).Open(b.Context(), edict.Layers{Base: base}, "")
	require.NoError(b, err)
	return files
}
