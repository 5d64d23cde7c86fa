package attach_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/attach/attachtest"
)

// writeFiles creates files in a new working directory.
func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

// importPaths returns the content of the workspace, by path.
func importPaths(t *testing.T, paths ...string) (map[string]string, []attach.Note, error) {
	t.Helper()
	blobs := map[edict.Hash]string{}
	tree, notes, err := attach.Import(t.Context(), paths, func(_ context.Context, r io.Reader) (edict.Hash, int64, error) {
		content, err := io.ReadAll(r)
		blobs[edict.HashOf(content)] = string(content)
		return edict.HashOf(content), int64(len(content)), err
	})
	files := map[string]string{}
	for path, file := range tree {
		files[path] = blobs[file.Hash]
		require.Len(t, files[path], int(file.Size))
	}
	return files, notes, err
}

func TestImportStoresOriginalAndText(t *testing.T) {
	workbook := string(attachtest.BuildXLSX(
		attachtest.Sheet{Name: "销售", Rows: [][]any{{"华东", 12.5}}},
		attachtest.Sheet{Name: "../a", Rows: [][]any{{1}}},
		attachtest.Sheet{Name: "..|A", Rows: [][]any{{2}}},
		attachtest.Sheet{Name: "empty"},
	))
	writeFiles(t, map[string]string{"a.txt": "plain", "b.csv": "\ufeffid\n", "c.XLSX": workbook})
	files, notes, err := importPaths(t, "a.txt", "b.csv", "./a.txt", "c.XLSX")
	require.NoError(t, err)
	require.Equal(t, []attach.Note{
		{Path: "inputs/a.txt", IsNamed: true},
		{Path: "inputs/b.csv", TextPath: "inputs/.text/b.csv.txt", IsNamed: true},
		{Path: "inputs/c.XLSX", TextPath: "inputs/.text/c.XLSX.txt", IsNamed: true, SheetPaths: []string{
			"inputs/.text/c.XLSX/销售.csv", "inputs/.text/c.XLSX/.._a.csv", "inputs/.text/c.XLSX/.._A (2).csv",
		}},
	}, notes)
	require.Equal(t, workbook, files["inputs/c.XLSX"])
	require.Equal(t, "\ufeffid\n", files["inputs/b.csv"])
	require.Equal(t, "id\n", files[attach.GetTextPath("inputs/b.csv")])
	require.Equal(t, "华东,12.5\n", files[notes[2].SheetPaths[0]])
	require.Contains(t, files[notes[2].TextPath], "inputs/.text/c.XLSX/销售.csv\n\n华东,12.5")
	require.Empty(t, attach.GetTextPath("report.pdf"))
}

func TestImportStoresUnreadableFileWithWarning(t *testing.T) {
	writeFiles(t, map[string]string{"a.xlsx": string(attachtest.BuildXLSX())[:200], "empty.txt": ""})
	files, notes, err := importPaths(t, "a.xlsx", "empty.txt")
	require.NoError(t, err)
	require.Len(t, files, 2)
	require.Contains(t, notes[0].Warning.En, "corrupt")
	require.Contains(t, notes[0].Warning.Zh, "损坏")
	require.Equal(t, attach.Note{Path: "inputs/empty.txt", IsNamed: true, Warning: i18n.AttachEmpty.Phrase}, notes[1])

	var stored []attach.Note
	encoded, err := json.Marshal(notes)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &stored))
	require.Equal(t, notes, stored)
}

func TestImportDirectorySkipsExternalSymlinks(t *testing.T) {
	writeFiles(t, map[string]string{
		"secret": "key", "d/sub/a.md": "a", "d/__init__.py": "", "d/.gitignore": "x",
		"d/.git/config": "x", "d/sub/.git": "x", "d/.DS_Store": "x", "d/~$a.docx": "x", "d/__MACOSX/a": "x",
	})
	for link, target := range map[string]string{"d/in": "sub/a.md", "d/out": "../secret", "d/up": "..", "linked": "d"} {
		testutil.SkipOnError(t, os.Symlink(target, link))
	}
	files, notes, err := importPaths(t, "linked")
	require.NoError(t, err)
	require.Equal(t, map[string]string{
		"inputs/linked/sub/a.md": "a", "inputs/linked/in": "a", "inputs/linked/__init__.py": "", "inputs/linked/.gitignore": "x",
	}, files)
	require.Subset(t, notes, []attach.Note{
		{Path: "inputs/linked/__init__.py"},
		{Path: "inputs/linked/out", Exclusion: attach.NotRegular, Warning: i18n.AttachNotRegularFile},
		{Path: "inputs/linked/up", Exclusion: attach.NotRegular, Warning: i18n.AttachNotRegularFile},
	})

	t.Chdir("d/sub")
	files, _, err = importPaths(t, ".")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"inputs/sub/a.md": "a"}, files)
}

func TestImportNonUTF8Name(t *testing.T) {
	writeFiles(t, map[string]string{"d/a": "a"})
	testutil.SkipOnError(t, os.Rename("d/a", "d/\xb1\xed.txt"))
	files, _, err := importPaths(t, "d")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"inputs/d/_.txt": "a"}, files)
}

func TestImportDuplicateNames(t *testing.T) {
	writeFiles(t, map[string]string{"2023/a.csv": "1", "2024/A.csv": "2"})
	files, _, err := importPaths(t, "2023/a.csv", "2024/A.csv")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"inputs/2023/a.csv": "1", "inputs/2024/A.csv": "2"}, files)
}

func TestImportValidatesBeforeStoring(t *testing.T) {
	files := map[string]string{"x/d/a": "1", "y/d/a": "2", ".text": "3", "junk/.DS_Store": "4"}
	for i := range attach.MaxFiles + 1 {
		files[fmt.Sprint("many/", i)] = ""
	}
	writeFiles(t, files)
	require.NoError(t, os.Truncate("many/0", attach.MaxFileSize+1))
	require.NoError(t, os.Rename("many/0", "large"))
	require.NoError(t, os.WriteFile("many/0", nil, 0o600))
	for expected, paths := range map[i18n.Code][]string{
		i18n.AttachMissing:      {"x", "nowhere"},
		i18n.AttachSameName:     {"x/d/a", "y/d/a"},
		i18n.AttachBadName:      {".text"},
		i18n.AttachNoFiles:      {"junk"},
		i18n.AttachTooLarge:     {"x", "large"},
		i18n.AttachTooManyFiles: {"many"},
	} {
		_, _, err := attach.Import(t.Context(), paths, nil)
		require.True(t, expected.Is(err) && i18n.IsInvalid(err), "%v: %v", paths, err)
	}
}

func TestImportReturnsStoreError(t *testing.T) {
	writeFiles(t, map[string]string{"a.xlsx": string(attachtest.BuildXLSX(attachtest.Sheet{Name: "a", Rows: [][]any{{1}}}))})
	errDiskFull := errors.New("the disk is full")
	for failAfter := range 3 { // the original, the sheet, the text
		callCount := 0
		_, _, err := attach.Import(t.Context(), []string{"a.xlsx"}, func(context.Context, io.Reader) (edict.Hash, int64, error) {
			callCount++
			if callCount > failAfter {
				return "", 0, errDiskFull
			}
			return "hash", 1, nil
		})
		require.ErrorIs(t, err, errDiskFull)
	}
}
