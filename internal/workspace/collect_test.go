//go:build linux || darwin

package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

// newExternalDir creates a read-only directory with a secret, and checks at cleanup that it is unchanged.
func newExternalDir(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), []byte("secret"), 0o600))
	require.NoError(t, os.Chmod(dir, 0o500))
	before := readDiskTree(t, dir)
	t.Cleanup(func() {
		info, err := os.Stat(dir)
		require.NoError(t, errors.Join(err, os.Chmod(dir, 0o700)))
		require.Equal(t, os.FileMode(0o500), info.Mode().Perm())
		require.Equal(t, before, readDiskTree(t, dir))
	})
	return dir
}

func TestUseRevertsUnsafeLinksAndPipes(t *testing.T) {
	for name, script := range map[string]string{
		"new link":                     `ln -s $OUT/file new`,
		"link for a file":              `ln -sf $OUT/file file`,
		"link for a directory":         `rm -r dir; ln -s $OUT dir`,
		"link escaping the root":       `ln -s ../../clock dir/up`,
		"link escaping through a link": `ln -sf ../file dir/ok; ln -s ok/../../x dir/escape`,
		"link into .git":               `ln -s .git/config config`,
		"link for .gitignore":          `ln -s $OUT/file .gitignore`,
		"new hard link":                `ln $OUT/file new`,
		"hard link for a file":         `ln -f $OUT/file file`,
		"new pipe":                     `mkfifo new .gitignore; chmod +x new`,
		"pipe for a file":              `rm file; mkfifo file`,
		"pipe for a directory":         `rm -r dir; mkfifo dir`,
	} {
		for _, outcome := range []string{"collected", "killed", "crashed"} {
			t.Run(name+"/"+outcome, func(t *testing.T) {
				script := fmt.Sprintf("OUT='%s'; %s", newExternalDir(t), script)
				s := newStepFixture(t, fileContents{"file": "public", "dir/file": "public"})
				if outcome == "collected" {
					require.Contains(t, s.run(script), "was undone")
				} else {
					s.runAndKill(script)
				}
				if outcome == "crashed" {
					s.restartPool()
				}
				for name, content := range s.readContents(s.w) {
					require.True(t, content == "public" || name == "dir/ok", "%s has %q", name, content)
				}
				require.NoError(t, errors.Join(s.w.Write("file", []byte("later")), s.w.Write("dir/file", []byte("later"))))
				require.Empty(t, s.run("true"))
				require.Equal(t, s.w.Tree(), readDiskTree(t, s.dir))
				s.runAndKill(script) // leaves the entries on disk, to test Drop at cleanup
			})
		}
	}
}

func TestUseDoesNotWriteThroughArtifactLinks(t *testing.T) {
	externalDir := newExternalDir(t)
	s := newStepFixture(t, fileContents{".gitignore": "build\nout\n"})
	require.Empty(t, s.run(fmt.Sprintf("ln -s '%[1]s' build; ln '%[1]s/file' out", externalDir)))
	require.NoError(t, errors.Join(s.w.Write("build/file", []byte("b")), s.w.Write("out", []byte("o"))))
	require.Empty(t, s.run(`test "$(cat build/file out)" = bo`))
}

func TestUsePreservesBaseSymlinks(t *testing.T) {
	externalDir := newExternalDir(t)
	base := fileContents{"dir": "-> " + externalDir, "file": "-> " + externalDir + "/file", ".gitignore": "-> " + externalDir + "/file", "loop": "-> loop"}
	s := newStepFixture(t, base)
	require.Empty(t, s.run("test -L dir; touch secret"))
	base["secret"] = ""
	require.Equal(t, base, s.readContents(s.w))
}

func TestUseRevertsRejectedChanges(t *testing.T) {
	s := newStepFixture(t, fileContents{"inputs/a": "a", "inputs/b": "b"})
	s.options.ValidatePath = func(path string) error {
		_, err := edict.CleanOutput(path)
		return err
	}
	notes := s.run(fmt.Sprintf(`echo x > inputs/a; rm inputs/b; touch inputs/c fine 'back\slash' 'trailing ' "$(printf 'bell\a')"
		dd if=/dev/null of=huge bs=1 seek=%d`, MaxFileSize+1))
	require.Equal(t, 3, strings.Count(notes, "read-only"))
	for _, reason := range []string{`name it "back/slash"`, `name it "trailing"`, "control characters", "a file may have"} {
		require.Contains(t, notes, reason)
	}
	require.Equal(t, []string{"fine"}, s.w.ChangesFromBase().Paths())
	require.Equal(t, s.w.Tree(), readDiskTree(t, s.dir))
}

func TestUseRevertsAllChangesOverLimit(t *testing.T) {
	s := newStepFixture(t, fileContents{"a": "a"})
	require.Contains(t, s.run(fmt.Sprintf("rm a; mkdir deps; cd deps; seq %d | xargs touch", MaxChangedFiles)), "All changes were undone")
	require.Contains(t, s.run(fmt.Sprintf("for f in 1 2 3 4 5 6; do dd if=/dev/null of=$f bs=1 seek=%d; done", MaxFileSize)), "All changes were undone")
	require.Empty(t, s.w.ChangesFromBase())
	require.Equal(t, s.w.Tree(), readDiskTree(t, s.dir))
}

func TestUseRestoresPermissions(t *testing.T) {
	s := newStepFixture(t, fileContents{"dir/old": "old"})
	require.Empty(t, s.run(`mkdir -p ../cache/mod/a node_modules/b; touch ../cache/mod/a/f; chmod -R a-w ../cache node_modules
		printf new > dir/new; chmod 0 dir/* dir .`))
	require.Equal(t, fileContents{"dir/old": "old", "dir/new": "new"}, s.readContents(s.w))
	s.runAndKill("chmod 0 dir/* dir ../cache .")
	s.run("cat dir/old ../cache/mod/a/f; chmod 0 dir ../cache")
	require.NoError(t, s.pool.Drop("e/s"))
	remaining, err := os.ReadDir(s.pool.root)
	require.NoError(t, err)
	require.Empty(t, remaining)
}

func TestUseRevertsOverlongPaths(t *testing.T) {
	s := newStepFixture(t, nil)
	notes, err := s.use(func() error {
		root, err := os.OpenRoot(s.dir)
		require.NoError(t, err)
		defer root.Close()
		return root.MkdirAll(strings.Repeat("deep/", 3000), 0o755)
	})
	require.NoError(t, err)
	require.Len(t, notes, 1)
	require.Contains(t, notes[0], "too long")
	require.NoDirExists(t, filepath.Join(s.dir, "deep"))
}
