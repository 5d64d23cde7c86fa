package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach/attachtest"
)

func newExecutionContext(t testing.TB, contents map[string]string) *ExecutionContext {
	files, err := workspace.NewLoader(noBlobs{}).Open(t.Context(), edict.Layers{}, "")
	require.NoError(t, err)
	for path, content := range contents {
		require.NoError(t, files.Write(path, []byte(content)))
	}
	return &ExecutionContext{Files: files}
}

func mustCall(t *testing.T, execCtx *ExecutionContext, name, arguments string) string {
	t.Helper()
	text, err := Call(t.Context(), execCtx, FilterByName(name), llm.ToolCall{Name: name, Arguments: json.RawMessage(arguments)})
	require.NoError(t, err)
	return text
}

// mustFail returns the error of a call, which must leave the files unchanged.
func mustFail(t *testing.T, execCtx *ExecutionContext, name, arguments string) string {
	t.Helper()
	digest := execCtx.Files.Tree().Digest()
	_, err := Call(t.Context(), execCtx, FilterByName(name), llm.ToolCall{Name: name, Arguments: json.RawMessage(arguments)})
	require.Error(t, err)
	require.Equal(t, digest, execCtx.Files.Tree().Digest())
	return err.Error()
}

func readContent(t *testing.T, execCtx *ExecutionContext, path string) string {
	t.Helper()
	content, err := execCtx.Files.Read(t.Context(), path)
	require.NoError(t, err)
	return string(content)
}

// generateLines returns lineCount lines, each of which has its number.
func generateLines(lineCount int) string {
	var text strings.Builder
	for i := range lineCount {
		fmt.Fprintf(&text, "value_%d = compute(%[1]d)\n", i+1)
	}
	return text.String()
}

func TestReadFileReturnsLineRange(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"core.py": generateLines(4000), "a.txt": "one\r\ntwo", "empty": ""})
	require.Equal(t, "3273\tvalue_3273 = compute(3273)\n3274\tvalue_3274 = compute(3274)\n[lines 3273-3274 of 4000; continue with offset 3275]",
		mustCall(t, execCtx, "read_file", `{"path":"core.py","offset":3273,"limit":2}`))
	require.Equal(t, "2\ttwo\n[lines 2-2 of 2]", mustCall(t, execCtx, "read_file", `{"path":"a.txt","offset":2,"limit":9223372036854775807,"page":1}`))
	require.Equal(t, "(empty)", mustCall(t, execCtx, "read_file", `{"path":"empty","offset":1}`))
	require.Equal(t, "offset is 3, and the file has 2 lines", mustFail(t, execCtx, "read_file", `{"path":"a.txt","offset":3}`))
	require.Contains(t, mustFail(t, execCtx, "read_file", `{"path":"a.txt","limit":-1}`), "negative")
}

func TestReadFileContinuesToLastLine(t *testing.T) {
	text := generateLines(4000)
	execCtx := newExecutionContext(t, map[string]string{"core.py": text})
	var lines []string
	for len(lines) < 4000 {
		result := mustCall(t, execCtx, "read_file", fmt.Sprintf(`{"path":"core.py","offset":%d}`, len(lines)+1))
		body, footer, _ := strings.CutLast(result, "\n")
		require.Less(t, len(body), PageSize+10)
		for line := range strings.SplitSeq(body, "\n") {
			lines = append(lines, strings.TrimPrefix(line, fmt.Sprint(len(lines)+1, "\t")))
		}
		require.Contains(t, footer, fmt.Sprintf("-%d of 4000", len(lines)))
	}
	require.Equal(t, text, strings.Join(lines, "\n")+"\n")
}

func TestReadFilePages(t *testing.T) {
	text := generateLines(4000)
	execCtx := newExecutionContext(t, map[string]string{"core.py": text, "min.js": "// header\n" + strings.Repeat("a", PageSize) + "end\nlast\n"})
	require.Equal(t, paginate(text)[1]+"\n[page 2 of 4]", mustCall(t, execCtx, "read_file", `{"path":"core.py","page":2}`), "a stored call keeps its meaning")
	require.Equal(t, "1\t// header\n[lines 1-1 of 3; continue with offset 2]", mustCall(t, execCtx, "read_file", `{"path":"min.js"}`))
	require.Contains(t, mustCall(t, execCtx, "read_file", `{"path":"min.js","offset":2}`), "[line 2 of 3 is cut; continue with offset 2, limit 1 and page 2]")
	require.Equal(t, "end\n\n[page 2 of 2]", mustCall(t, execCtx, "read_file", `{"path":"min.js","offset":2,"limit":1,"page":2}`))
}

func TestFileToolsAcceptSandboxPaths(t *testing.T) {
	execCtx := newExecutionContext(t, nil)
	mustCall(t, execCtx, "write_file", `{"path":"/sandbox/work/a.py","content":"one"}`)
	mustCall(t, execCtx, "edit_file", `{"path":"/sandbox/work/a.py","old":"one","new":"two"}`)
	require.Equal(t, "two", mustCall(t, execCtx, "read_file", `{"path":"/sandbox/work/a.py"}`))
	require.Equal(t, "a.py:1: two", mustCall(t, execCtx, "search", `{"pattern":"two","path":"/sandbox/work/"}`))
	for _, path := range []string{"/sandbox/work/../a.py", "/sandbox/workspace/a.py"} {
		require.Contains(t, mustFail(t, execCtx, "read_file", fmt.Sprintf(`{"path":%q}`, path)), "leaves the workspace")
	}
	require.Contains(t, mustFail(t, execCtx, "write_file", `{"path":"/sandbox/work/inputs/a","content":""}`), "read-only")
}

func TestListFilesCollapsesLargeDirectories(t *testing.T) {
	contents := map[string]string{"main.py": "pass"}
	for i := range maxListEntries + 1 {
		contents[fmt.Sprintf("data/%03d", i)] = ""
	}
	execCtx := newExecutionContext(t, contents)
	require.Equal(t, "data/ (401 files)\nmain.py (4 bytes)", mustCall(t, execCtx, "list_files", `{"path":"."}`))
	require.Contains(t, mustCall(t, execCtx, "list_files", `{"path":"data"}`), "data/399 (0 bytes)\n[1 more;")
	require.Equal(t, "main.py (4 bytes)", mustCall(t, execCtx, "list_files", `{"path":"*.py"}`))
	require.Equal(t, `there is no file or directory "dat"`, mustFail(t, execCtx, "list_files", `{"path":"dat"}`))
}

func TestSearchSkipsBinaryFilesAndLimitsMatches(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a.txt": "rice\r\ntea\r\n", "b.bin": "tea\n\x00", "log/c.txt": strings.Repeat("line\n", maxMatches+1)})
	require.Equal(t, "a.txt:2: tea", mustCall(t, execCtx, "search", `{"pattern":"^tea$"}`))
	require.Equal(t, "(no matches)", mustCall(t, execCtx, "search", `{"pattern":"tea","path":"log"}`))
	require.Contains(t, mustCall(t, execCtx, "search", `{"pattern":"line"}`), "log/c.txt:100: line\n[101 matching lines in 1 file; the first 100 are shown")
}

func TestGetPage(t *testing.T) {
	text := strings.Repeat("a", PageSize-1) + "\nend"
	page, err := GetPage(text, 2)
	require.NoError(t, err)
	require.Equal(t, "end\n[page 2 of 2]", page)
	_, err = GetPage(text, 3)
	require.ErrorContains(t, err, "only 2 pages")
}

func TestReadFileQueuesImage(t *testing.T) {
	const gifHeader = "GIF89a\x03\x00\x02\x00\x00\x00\x00"
	execCtx := newExecutionContext(t, map[string]string{"a.gif": gifHeader})
	require.Contains(t, mustCall(t, execCtx, "read_file", `{"path":"a.gif"}`), "is an image")

	messages := execCtx.TakeImageMessages()
	require.Len(t, messages, 1)
	require.Equal(t, []llm.Image{{Name: "a.gif", Hash: string(edict.HashOf([]byte(gifHeader))), Width: 3, Height: 2}}, messages[0].Images)
	require.Empty(t, execCtx.TakeImageMessages())
}

func TestReadSkill(t *testing.T) {
	skill := newExecutionContext(t, map[string]string{"SKILL.md": "---\nname: tea\n---\nBrew it.", "notes.md": "80 degrees"}).Files
	execCtx := &ExecutionContext{OpenSkill: func(context.Context, string) (*workspace.Workspace, error) { return skill, nil }}
	require.Regexp(t, `(?s)^Brew it\..*\.skills/tea/.*notes\.md`, mustCall(t, execCtx, ReadSkill, `{"name":"tea"}`))
	require.Equal(t, "80 degrees", mustCall(t, execCtx, ReadSkill, `{"name":"tea","path":".skills/tea/notes.md"}`))
}

func TestFileToolsConvertDocuments(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"report.docx": string(attachtest.BuildDOCX("Prices", "Tea: 3")), "fake.xlsx": "Tea,4\n"})
	require.Equal(t, "Prices\n\nTea: 3\n\n", mustCall(t, execCtx, "read_file", `{"path":"report.docx"}`))
	require.Regexp(t, `^report.docx:3: Tea: 3\n\[fake.xlsx was not searched: .*not really a XLSX`, mustCall(t, execCtx, "search", `{"pattern":"Tea"}`))
	_, err := readFile(t.Context(), execCtx, readArgs{Path: "fake.xlsx"})
	require.ErrorContains(t, err, "fake.xlsx cannot be converted to text")
	_, err = editFile(t.Context(), execCtx, editArgs{Path: "report.docx", Old: "Tea: 3", New: "Tea: 4"})
	require.ErrorContains(t, err, "binary document")
}
