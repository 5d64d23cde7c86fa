//go:build linux || darwin

package repo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

const featureBranchScript = `put a; commit first; git checkout -qb feature; put b; commit second; put c; commit 第三
	git remote add origin https://me:token@example.com/r.git; echo stashed > a; git stash -q
	echo edited > a; put untracked; printf '\304\343\n' > gbk.txt; printf '\0' > blob`

func TestHistoryFiles(t *testing.T) {
	f := newRepoFixture(t, featureBranchScript)
	w, _ := f.createSnapshot(f.dir)
	for name, expected := range map[string][]string{
		"log.txt":          {"HEAD -> feature", "第三", "first"},
		"uncommitted.diff": {"-a\n+edited\n", "+++ b/untracked\n@@ -0,0 +1 @@\n+untracked\n", "+\uFFFD\n", "[binary, 1 bytes]"},
		"branch.diff":      {"refs/heads/main", "+b\n", "+c\n"},
		"last-commit.diff": {"第三", "+c\n"},
	} {
		for _, text := range expected {
			require.Contains(t, f.readFile(w, HistoryDir+"/"+name), text)
		}
	}
}

func TestHistoryTruncatesAndOmitsEmptyFiles(t *testing.T) {
	f := newRepoFixture(t, "seq 400000 > long; commit one")
	w, _ := f.createSnapshot(f.dir)
	require.Equal(t, []string{HistoryDir + "/last-commit.diff", HistoryDir + "/log.txt", "long"}, w.Tree().Paths())
	diff := f.readFile(w, HistoryDir+"/last-commit.diff")
	require.Less(t, len(diff), MaxHistorySize+100)
	require.True(t, strings.HasSuffix(diff, "git shows the rest]\n"))
}

func TestPrivateGitDirIsIsolated(t *testing.T) {
	f := newRepoFixture(t, featureBranchScript)
	w, source := f.createSnapshot(f.dir)
	before := f.computeFingerprint()
	require.Equal(t, f.runShell(f.dir, "git --no-optional-locks status --short"), f.runInStep(w, source, "git status --short"))
	require.Equal(t, "b\nc\n", f.runInStep(w, source, "git diff --name-only main...HEAD"))
	require.Contains(t, f.runInStep(w, source, "git blame b"), "(U ")
	require.Equal(t, "a\n", f.runInStep(w, source, "git show main:a"))
	require.Empty(t, f.runInStep(w, source, "git remote; git stash list; ! grep -r token .git"))
	require.Equal(t, before, f.computeFingerprint())

	f.runInStep(w, source, "commit mine")
	require.Equal(t, "mine\n", f.runInStep(w, source, "git log -1 --format=%s"))
	require.Empty(t, w.ChangesFromBase())
	require.Equal(t, "第三\n", f.runShell(f.dir, "git log -1 --format=%s"))
}

func TestCreateGitDirSkipsMissingObjects(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, Source{ObjectsDir: filepath.Join(dir, "absent")}.CreateGitDir(t.Context(), dir))
	require.NoDirExists(t, filepath.Join(dir, ".git"))
}

func TestOnlyDependenciesAreMounted(t *testing.T) {
	f := newRepoFixture(t, `printf 'node_modules\nsecrets/\nvendor\n' > .gitignore; ln -s secrets vendor
		put node_modules/a/node_modules/b/i.js web/app.js web/node_modules/c/i.js bare/node_modules/d/i.js secrets/key
		put "it's env/pyvenv.cfg" "it's env/bin/tool"; echo '*' > "it's env/.gitignore"`)
	w, source := f.createSnapshot(f.dir)
	var workspaceMounts []string
	for _, mount := range source.Mounts {
		if !filepath.IsAbs(mount.Target) {
			require.Equal(t, filepath.Join(f.dir, mount.Target), mount.Host)
			workspaceMounts = append(workspaceMounts, mount.Target)
		}
	}
	require.ElementsMatch(t, []string{"node_modules", "web/node_modules", "bare/node_modules", "it's env"}, workspaceMounts)
	require.Contains(t, f.runInStep(w, source, `echo "$PATH"`), "/work/it's env/bin:")
}

func TestEditableInstallImportsFromWorkspace(t *testing.T) {
	testutil.RequireProgram(t, "python3")
	f := newRepoFixture(t, `echo .venv/ > .gitignore; mkdir src; echo 'print("original")' | tee src/layout.py > flat.py
		python3 -m venv --without-pip .venv; top=$PWD; cd .venv/lib/python*/site-packages
		echo "$top/src" > layout.pth; echo "MAPPING = {'flat': '$top/flat'}" > __editable___flat_finder.py; echo 'print("installed")' > dependency.py`)
	w, source := f.createSnapshot(f.dir)
	require.Equal(t, []string{"src", "."}, source.PythonPathDirs)
	require.NoError(t, w.Write("src/layout.py", []byte(`print("workspace")`)))
	t.Setenv("VENV", filepath.Join(f.dir, ".venv"))
	require.Equal(t, "installed\nworkspace\n", f.runInStep(w, source, `ln -s "$VENV" .venv; python -c 'import dependency, layout'`))
	require.Contains(t, source.Mounts, Mount{Host: os.Getenv("VENV"), Target: os.Getenv("VENV")})
	require.Equal(t, []string{"src/layout.py"}, w.ChangesFromBase().Paths())
}
