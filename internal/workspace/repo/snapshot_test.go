//go:build linux || darwin

package repo

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/testutil"
	"sansheng/internal/workspace"
)

// repoFixture is a user's repository and a court's store.
type repoFixture struct {
	t      testing.TB
	dir    string
	store  *store.Store
	loader *workspace.Loader
	pool   *workspace.DirPool
}

func newRepoFixture(t testing.TB, script string) *repoFixture {
	testutil.RequireProgram(t, "git")
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	db, err := store.OpenSQLite(t.Context(), filepath.Join(home, "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	f := &repoFixture{t: t, dir: filepath.Join(home, "我的 repo"), store: db, loader: workspace.NewLoader(db), pool: workspace.NewDirPool(filepath.Join(home, "dirs"), db)}
	require.NoError(t, os.Mkdir(f.dir, 0o755))
	f.runShell(f.dir, `printf '[user]\nname=U\nemail=u@example.com\n[init]\ndefaultBranch=main\n[protocol "file"]\nallow=always\n[gc]\nauto=0\n' > ~/.gitconfig
		git init -q; `+script)
	return f
}

func (f *repoFixture) runShell(dir, script string) string {
	const shellFunctions = `put() { for f; do mkdir -p "$(dirname "$f")"; echo "$f" > "$f"; done; }; commit() { git add -A; git commit -qm "$1"; }; `
	cmd := exec.CommandContext(f.t.Context(), "sh", "-ec", shellFunctions+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(f.t, err, "%s", out)
	return string(out)
}

func (f *repoFixture) createSnapshot(dir string) (*workspace.Workspace, Source) {
	tree, original, err := CreateSnapshot(f.t.Context(), dir, f.store)
	require.NoError(f.t, err)
	encoded, err := json.Marshal(original)
	require.NoError(f.t, err)
	var source Source
	require.NoError(f.t, json.Unmarshal(encoded, &source))
	return f.openWorkspace(tree), source
}

func (f *repoFixture) openWorkspace(tree workspace.Tree) *workspace.Workspace {
	base, err := f.store.PutJSON(f.t.Context(), tree)
	require.NoError(f.t, err)
	w, err := f.loader.Open(f.t.Context(), edict.Layers{Base: base}, "")
	require.NoError(f.t, err)
	return w
}

func (f *repoFixture) readFile(w *workspace.Workspace, name string) string {
	data, err := w.Read(f.t.Context(), name)
	require.NoError(f.t, err)
	return string(data)
}

// runInStep runs script in a step's directory.
func (f *repoFixture) runInStep(w *workspace.Workspace, source Source, script string) (out string) {
	notes, err := f.pool.Use(f.t.Context(), source.Dir, w, workspace.DirOptions{IgnorePatterns: source.IgnorePatterns}, func(dir, _ string) error {
		require.NoError(f.t, source.CreateGitDir(f.t.Context(), dir))
		out = f.runShell(dir, source.BuildPrelude()+script)
		return nil
	})
	require.NoError(f.t, err)
	require.Empty(f.t, notes)
	return out
}

// computeFingerprint returns a value that changes if anything in the repository is written, even with the same content.
func (f *repoFixture) computeFingerprint() (entries []string) {
	require.NoError(f.t, filepath.Walk(f.dir, func(name string, info fs.FileInfo, err error) error {
		entries = append(entries, fmt.Sprint(name, info.Size(), info.Mode(), info.ModTime()))
		return err
	}))
	return entries
}

func TestSnapshotExcludesIgnoredFiles(t *testing.T) {
	f := newRepoFixture(t, `put edited deleted run.sh forced.log swapped/key inputs/data.csv; ln -s /etc/passwd link; chmod +x run.sh; commit one
		printf '*.log\nsecrets\n' > .gitignore; echo mine > .git/info/exclude; mkdir -p ~/.config/git; echo global > ~/.config/git/ignore
		put staged; git add staged; echo new > edited; rm -r deleted swapped; ln -s secrets swapped
		put '文档/说 明.md' 'q"uote' ./-dash a.log mine global secrets/key 'back\slash' "$(printf 'line\nbreak')"`)
	before := f.computeFingerprint()
	w, source := f.createSnapshot(f.dir)
	require.Equal(t, before, f.computeFingerprint())
	require.Equal(t, []string{"-dash", ".gitignore", "edited", "forced.log", "link", `q"uote`, "run.sh", "staged", "swapped", "文档/说 明.md"}, w.Deliverables().Paths())
	require.Equal(t, "new\n", f.readFile(w, "edited"))
	require.Equal(t, "inputs/data.csv\n", f.readFile(w, "inputs/data.csv"))
	require.Equal(t, "/etc/passwd", f.readFile(w, "link"))
	require.Equal(t, workspace.Symlink, w.Tree()["link"].Mode)
	require.Equal(t, workspace.Executable, w.Tree()["run.sh"].Mode)
	require.Equal(t, []string{`back\slash`, "line\nbreak"}, source.SkippedNames)

	f.runInStep(w, source, "put mine global")
	require.Empty(t, w.ChangesFromBase())
}

func TestSnapshotRunsNoConfiguredProgram(t *testing.T) {
	f := newRepoFixture(t, `git init -q ../lib; (cd ../lib; put f; echo '* filter=x diff=x' > .gitattributes; commit lib)
		git submodule -q add ../lib lib; put f; cp lib/.gitattributes .; commit one
		printf '#!/bin/sh\ntouch "%s/ran"\n' ~ > ~/hook; chmod +x ~/hook; cp ~/hook .git/hooks/post-index-change
		for where in '-C . config' '-C lib config' 'config --global'; do
			for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.x.command diff.external core.pager; do
				git $where $key ~/hook
			done
		done
		echo g > f; echo g > lib/f`)
	t.Setenv("GIT_EXTERNAL_DIFF", filepath.Join(f.dir, "../hook"))
	t.Setenv("GIT_DIR", t.TempDir())
	before := f.computeFingerprint()
	w, source := f.createSnapshot(f.dir)
	require.NoError(t, source.CreateGitDir(t.Context(), t.TempDir()))
	require.NoFileExists(t, filepath.Join(f.dir, "../ran"))
	require.Equal(t, before, f.computeFingerprint())
	require.Contains(t, f.readFile(w, HistoryDir+"/uncommitted.diff"), "-f\n+g\n")
	require.Equal(t, "g\n", f.readFile(w, "lib/f"))
}

func TestSnapshotCheckoutKinds(t *testing.T) {
	const twoCommits = "put a; commit one; put b; commit two; "
	for name, test := range map[string]struct {
		script, dir, files, log, status string
	}{
		"empty":           {script: "true"},
		"no commits":      {script: "put a b; git add a", files: "a b", status: "?? a\n?? b\n"},
		"detached":        {script: twoCommits + "git checkout -q HEAD~", files: "a", log: "one\n"},
		"linked worktree": {script: twoCommits + "git worktree add -q -b side ../w HEAD~", dir: "../w", files: "a", log: "one\n"},
		"shallow":         {script: twoCommits + `git clone -q --depth 1 "file://$PWD" ../w`, dir: "../w", files: "a b", log: "two\n"},
		"shared objects":  {script: twoCommits + "git clone -q --shared . ../w", dir: "../w", files: "a b", log: "two\none\n"},
		"through a link":  {script: twoCommits + `ln -s "$PWD" ../w`, dir: "../w", files: "a b", log: "two\none\n"},
		"SHA-256":         {script: "rm -rf .git; git init -q --object-format=sha256; " + twoCommits, files: "a b", log: "two\none\n"},
		"split index":     {script: twoCommits + "git update-index --split-index", files: "a b", log: "two\none\n"},
		"nested":          {script: twoCommits + "git init -q n; put n/c", files: "a b n/c", log: "two\none\n", status: "?? n/\n"},
		"in conflict": {
			script: "put a; commit one; git checkout -qb side; echo s > a; commit s; git checkout -q main; echo m > a; commit m; git merge side || true",
			files:  "a", log: "m\none\n", status: " M a\n",
		},
		"submodules": {
			script: "git init -q ../lib; (cd ../lib; put f; commit lib); for m in in out broken; do git submodule -q add ../lib $m; done; commit one; " +
				"git submodule -q deinit out broken; mkdir broken/.git",
			files: ".gitmodules in/f", log: "one\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepoFixture(t, test.script)
			w, source := f.createSnapshot(filepath.Join(f.dir, test.dir))
			require.Equal(t, test.files, strings.Join(w.Deliverables().Paths(), " "))
			for name := range w.Tree() {
				require.NotContains(t, f.readFile(w, name), "not available")
			}
			require.Equal(t, test.status, f.runInStep(w, source, "git status --short"))
			require.Equal(t, test.log, f.runInStep(w, source, "git log --format=%s 2>/dev/null || true"))
			if name == "shared objects" {
				require.Len(t, source.Mounts, 2)
			}

			require.NoError(t, w.Write("new.bin", []byte{0, 1}))
			f.applyPatch(w, source)
		})
	}
}

func TestSnapshotPreservesCaseVariants(t *testing.T) {
	f := newRepoFixture(t, "put README readme")
	if f.runShell(f.dir, "cat README") != "README\n" {
		t.Skip("this file system ignores case")
	}
	w, source := f.createSnapshot(f.dir)
	require.Equal(t, "README\nreadme\n", f.runInStep(w, source, "cat README readme; echo more >> readme"))
	require.Equal(t, []string{"readme"}, w.ChangesFromBase().Paths())
}

func TestSnapshotErrors(t *testing.T) {
	f := newRepoFixture(t, "put sub/a inputs; git init -q --bare ../bare; git init -q ../big; cd ../big; "+
		fmt.Sprintf("for f in $(seq 21); do dd if=/dev/null of=$f bs=1 seek=%d; done", workspace.MaxFileSize))
	for dir, expected := range map[string]i18n.Code{
		".": i18n.RepoNameReserved, "sub": i18n.RepoNotRoot, "../big": i18n.RepoTooLarge,
		"absent": i18n.RepoNotWorkTree, "sub/a": i18n.RepoNotWorkTree, "../bare": i18n.RepoNotWorkTree,
	} {
		_, _, err := CreateSnapshot(t.Context(), filepath.Join(f.dir, dir), f.store)
		require.True(t, expected.Is(err) && i18n.IsInvalid(err), "%s: %v", dir, err)
	}
	t.Setenv("PATH", "")
	_, _, err := CreateSnapshot(t.Context(), f.dir, f.store)
	require.True(t, i18n.RepoNeedsGit.Is(err), err)
}
