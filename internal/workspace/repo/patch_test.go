//go:build linux || darwin

package repo

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/workspace"
)

// applyPatch runs git apply in the user's tree, and checks that the tree then equals the workspace.
func (f *repoFixture) applyPatch(w *workspace.Workspace, source Source) string {
	var patch bytes.Buffer
	require.NoError(f.t, source.WritePatch(f.t.Context(), w, &patch))
	if patch.Len() > 0 {
		require.NoError(f.t, os.WriteFile(filepath.Join(os.Getenv("HOME"), "changes.patch"), patch.Bytes(), 0o600))
		f.runShell(source.Dir, "git apply ~/changes.patch || { cat ~/changes.patch; false; }")
	}
	require.Equal(f.t, w.Deliverables(), f.importTree(source.Dir), patch.String())
	return patch.String()
}

// importTree stores all files in dir. It does not run git, which is too slow for a property test.
func (f *repoFixture) importTree(dir string) workspace.Tree {
	root, err := os.OpenRoot(dir)
	require.NoError(f.t, err)
	defer root.Close()
	tree, importer := workspace.Tree{}, workspace.Importer{Store: f.store}
	require.NoError(f.t, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || slices.Contains(strings.Split(name, "/"), ".git") {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			tree[name], err = importer.Add(f.t.Context(), root, name, info)
		}
		return err
	}))
	require.NoError(f.t, importer.Flush(f.t.Context()))
	return tree
}

var (
	pathGenerator = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a b", `"q"`, "中文", "-x", "x b"}), 1, 2),
		func(parts []string) string { return strings.Join(parts, "/") })
	lineGenerator = rapid.SampledFrom([]string{
		"one\n", "two\n", "three\n", "\n", "dos\r\n", "\r", "open", "trailing \n", "-- a/x\n", "++ b/x\n", "@@ -1 +1 @@\n", "\\ No newline\n", "\xc4\xe3\n",
	})
)

// applyRandomChanges simulates a user or a command. File system errors are ignored.
func applyRandomChanges(t *rapid.T, dir string) {
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	for range 12 {
		name := pathGenerator.Draw(t, "path")
		_ = root.MkdirAll(filepath.Dir(name), 0o755)
		lines := strings.Join(rapid.SliceOfN(lineGenerator, 0, 30).Draw(t, "lines"), "")
		switch rapid.SampledFrom([]string{"edit", "replace", "binary", "remove", "chmod", "link"}).Draw(t, "operation") {
		case "edit":
			old, _ := root.ReadFile(name)
			offset := rapid.IntRange(0, len(old)).Draw(t, "offset")
			_ = root.WriteFile(name, []byte(string(old[:offset])+lineGenerator.Draw(t, "line")+string(old[offset:])), 0o644)
		case "replace":
			_ = root.RemoveAll(name)
			_ = root.WriteFile(name, []byte(lines), 0o644)
		case "binary":
			_ = root.WriteFile(name, append(rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "bytes"), 0), 0o644)
		case "remove":
			_ = root.RemoveAll(name)
		case "chmod":
			_ = root.Chmod(name, 0o755)
		case "link":
			_ = root.RemoveAll(name)
			// Never a symlink loop, which git apply cannot replace with a directory.
			if target := rapid.SampledFrom([]string{"b", "别 处"}).Draw(t, "target"); target != filepath.Base(name) {
				_ = root.Symlink(target, name)
			}
		}
	}
}

func TestPatchAppliesWithGit(t *testing.T) {
	f := newRepoFixture(t, "true")
	rapid.Check(t, func(rt *rapid.T) {
		f.runShell(f.dir, "git clean -qfd")
		applyRandomChanges(rt, f.dir)
		w := f.openWorkspace(f.importTree(f.dir))
		notes, err := f.pool.Use(t.Context(), "step", w, workspace.DirOptions{}, func(dir, _ string) error {
			applyRandomChanges(rt, dir)
			return nil
		})
		require.NoError(rt, err)
		require.Empty(rt, notes)
		f.applyPatch(w, Source{Dir: f.dir})
	})
}

func TestPatchOmitsInputsAndIsReversible(t *testing.T) {
	f := newRepoFixture(t, `seq 3000 > long; printf 'a\0' > blob; touch empty; put tool; commit one`)
	w, source := f.createSnapshot(f.dir)
	f.runInStep(w, source, `put inputs/extra; seq 3000 | sed 's/7$/x/' > long; printf 'b\0' > blob; mv empty void; chmod +x tool`)
	require.NotContains(t, f.applyPatch(w, source), "inputs")
	require.Empty(t, f.runShell(f.dir, "git apply --reverse ~/changes.patch; git status --short"))
}

func TestPatchAppliesWithEOLConversion(t *testing.T) {
	f := newRepoFixture(t, `echo '*.bat text eol=crlf' > .gitattributes; printf 'a\r\nb\r\n' > run.bat; commit one`)
	w, source := f.createSnapshot(f.dir)
	require.NoError(t, w.Write("run.bat", []byte("a\r\nc\r\n")))
	f.applyPatch(w, source)
}
