//go:build linux || darwin

package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
)

var errKilled = errors.New("killed")

// stepFixture is a workspace with a directory.
type stepFixture struct {
	*fixture
	pool    *DirPool
	w       *Workspace
	options DirOptions
	dir     string
}

func newStepFixture(t *testing.T, base fileContents) *stepFixture {
	f := newFixture(t, base)
	s := &stepFixture{fixture: f, pool: NewDirPool(filepath.Join(t.TempDir(), "dirs"), f.store), w: f.open("")}
	t.Cleanup(func() { require.NoError(t, s.pool.Drop("")) })
	return s
}

func (s *stepFixture) use(run func() error) ([]string, error) {
	return s.pool.Use(s.t.Context(), "e/s", s.w, s.options, func(dir, _ string) error {
		s.dir = dir
		return run()
	})
}

func (s *stepFixture) runShell(script string) {
	cmd := exec.CommandContext(s.t.Context(), "sh", "-ec", script)
	cmd.Dir = s.dir
	out, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", out)
}

// run executes script like one batch of tool calls: it then seals and reopens the workspace. It returns the notes.
func (s *stepFixture) run(script string) string {
	notes, err := s.use(func() error { s.runShell(script); return nil })
	require.NoError(s.t, err)
	s.w = s.open(s.seal(s.w))
	return strings.Join(notes, "\n")
}

func (s *stepFixture) runAndKill(script string) {
	_, err := s.use(func() error { s.runShell(script); return errKilled })
	require.ErrorIs(s.t, err, errKilled)
}

func (s *stepFixture) restartPool() { s.pool = NewDirPool(s.pool.root, s.store) }

// readDiskTree reads dir without using the code under test.
func readDiskTree(t require.TestingT, dir string) Tree {
	tree := Tree{}
	require.NoError(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		var file File
		info, err := entry.Info()
		require.NoError(t, err)
		content, err := os.Readlink(name)
		if err == nil {
			file.Mode = Symlink
		} else {
			require.True(t, info.Mode().IsRegular(), name)
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			content = string(data)
			if info.Mode()&0o100 != 0 {
				file.Mode = Executable
			}
		}
		file.Hash, file.Size = edict.HashOf([]byte(content)), int64(len(content))
		tree[strings.TrimPrefix(name, dir+"/")] = file
		return nil
	}))
	return tree
}

func TestUseCollectsChanges(t *testing.T) {
	s := newStepFixture(t, fileContents{"keep": "k", "edit": "1", "gone/file": "g", "tool": "#!", "plain": "p", "turn": "t"})
	require.NoError(t, s.w.Write("written", []byte("w")))
	require.Empty(t, s.run(`test -x tool; cat written > 副本; printf 2 > edit; rm -r gone turn; mkdir turn; printf n > turn/new
		chmod +x plain; chmod -x tool; ln -s ../keep turn/link; head -c 3000000 /dev/zero > big`))
	require.Equal(t, []string{"big", "edit", "gone/file", "plain", "tool", "turn", "turn/link", "turn/new", "written", "副本"}, s.w.ChangesFromBase().Paths())

	require.NoError(t, s.pool.Drop("e"))
	require.NoDirExists(t, s.dir)
	s.run(`test -x plain; test ! -x tool; test "$(cat edit turn/link 副本)" = 2kw; test "$(wc -c < big)" -eq 3000000`)
	require.Equal(t, s.w.Tree(), readDiskTree(t, s.dir))
}

// applyRandomChanges simulates a command. File system errors are ignored.
func applyRandomChanges(t *rapid.T, dir string) {
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	paths := newPathGenerator("a", "b", "c")
	for range rapid.IntRange(0, 5).Draw(t, "operations") {
		name, other := paths.Draw(t, "path"), paths.Draw(t, "other")
		_ = root.MkdirAll(filepath.Dir(name), 0o755)
		switch rapid.SampledFrom([]string{"write", "remove", "rename", "chmod", "link"}).Draw(t, "operation") {
		case "write":
			_ = root.WriteFile(name, []byte(contentGenerator.Draw(t, "content")), 0o644)
		case "remove":
			_ = root.RemoveAll(name)
		case "rename":
			_ = root.Rename(other, name)
		case "chmod":
			_ = root.Chmod(name, 0o755)
		case "link":
			_ = root.Symlink(other, name)
		}
	}
}

func TestDirectoryMatchesTree(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, smallBase)
		s, workers := &stepFixture{fixture: f}, []*DirPool{NewDirPool(root, f.store), NewDirPool(root, f.store)}
		sealed := []edict.Hash{""}
		for range 8 {
			s.pool = workers[rapid.IntRange(0, 1).Draw(t, "worker")]
			s.w = s.open(sealed[len(sealed)-1-rapid.IntRange(0, len(sealed)-1).Draw(t, "versions back")])
			applyRandomEdits(t, s.w, newPathGenerator("a", "b", "c"))
			runErr := rapid.SampledFrom([]error{nil, errKilled}).Draw(t, "end")
			notes, err := s.use(func() error {
				require.Equal(t, s.w.Tree(), readDiskTree(t, s.dir))
				applyRandomChanges(t, s.dir)
				return runErr
			})
			require.Equal(t, runErr, err)
			require.Empty(t, notes)
			if runErr == nil {
				sealed = append(sealed, s.seal(s.w))
				require.Equal(t, readDiskTree(t, s.dir), s.open(s.seal(s.w)).Tree())
			}
		}
	})
}

func TestUseDetectsChangeWithSameMtime(t *testing.T) {
	s := newStepFixture(t, fileContents{"f": "00"})
	for i := range 100 {
		expected := fmt.Sprintf("%02d", i)
		_, err := s.use(func() error {
			name := filepath.Join(s.dir, "f")
			before, err := os.Stat(name)
			require.NoError(t, err)
			return errors.Join(os.WriteFile(name, []byte(expected), 0o644), os.Chtimes(name, before.ModTime(), before.ModTime()))
		})
		require.NoError(t, err)
		require.Equal(t, fileContents{"f": expected}, s.readContents(s.w))
	}
}

func TestArtifactsPersistUncollected(t *testing.T) {
	const put = `put() { for f; do mkdir -p "$(dirname "$f")"; echo x > "$f"; done; }; `
	for name, test := range map[string]struct {
		base      fileContents
		options   DirOptions
		script    string
		collected []string
		artifacts []string
	}{
		"no .gitignore": {
			script:    `printf '\177ELF' > app; printf '#!' > run.sh; chmod +x app run.sh; put env/pyvenv.cfg`,
			collected: []string{"Cargo.toml", "book/target/ch1.txt", "main.c", "run.sh"},
			artifacts: []string{"main.o", "p/__pycache__/a.pyc", "node_modules/x/i.js", "target/debug/x", ".git/HEAD", "env/bin/x"},
		},
		"the workspace's rules": {
			base:      fileContents{".gitignore": "*.log\n/build/\n!keep.o\n", "build/tracked": "t", "sub/.gitignore": "!*.log\nlocal\n"},
			options:   DirOptions{IgnorePatterns: "/mine\n"},
			collected: []string{"build/tracked", "keep.o", "local", "sub/a.log", "target/x.go"},
			artifacts: []string{"a.log", "build/new", "sub/local", "mine"},
		},
		"rules that the command wrote": {
			script:    `echo out > .gitignore; echo '*' > b/.gitignore`,
			collected: []string{".gitignore"},
			artifacts: []string{"out/x", "b/x"},
		},
		"declared outputs": {
			base:      fileContents{".gitignore": "dist\nbuild\n*.pdf\n"},
			options:   DirOptions{Outputs: []string{"dist/", "build/a/app", "r.pdf"}},
			script:    `mkdir -p build/a; printf '\177ELF' > build/a/app; chmod +x build/a/app`,
			collected: []string{"build/a/app", "dist/x.pdf", "r.pdf"},
			artifacts: []string{"dist/__pycache__/x", "dist/node_modules/x", "build/a/other", "build/b", "other.pdf"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStepFixture(t, test.base)
			s.options = test.options
			require.Empty(t, s.run(put+"put "+strings.Join(append(test.collected, test.artifacts...), " ")+"\n"+test.script))
			require.Equal(t, test.collected, s.w.ChangesFromBase().Paths())
			s.restartPool()
			require.Empty(t, s.run("cat "+strings.Join(test.artifacts, " ")))
			require.Equal(t, test.collected, s.w.ChangesFromBase().Paths())
		})
	}
}

func TestExcludedPathsAreReportedOnceWithoutCaches(t *testing.T) {
	s := newStepFixture(t, fileContents{".gitignore": "dist\n*.log\n"})
	var reported []string
	s.options.OnExcluded = func(paths []string) { reported = append(reported, paths...) }

	s.run(`mkdir dist __pycache__ env .git; touch dist/book.pdf __pycache__/a.pyc env/pyvenv.cfg main.o kept.txt
		printf '\177ELF' > app; chmod +x app`)
	require.Equal(t, []string{"app", "dist"}, reported)

	s.run("touch run.log")
	require.Equal(t, []string{"app", "dist", "run.log"}, reported)
}

func TestUseRevertsSymlinkToUndeliveredFile(t *testing.T) {
	s := newStepFixture(t, fileContents{"inputs/data.csv": "1,2", ".sansheng-build/report.md": "text"})
	require.Contains(t, s.run("ln -s .sansheng-build/report.md report.md"), ".sansheng-build/ is not delivered")
	require.Contains(t, s.run("ln -s inputs/data.csv data.csv"), "inputs/ is not delivered")
	require.Empty(t, s.w.ChangesFromBase())
}

func TestUseInvalidatesPythonBytecode(t *testing.T) {
	testutil.RequireProgram(t, "python3")
	s := newStepFixture(t, nil)
	for i := range 3 {
		require.NoError(t, s.w.Write("m.py", fmt.Append(nil, "n = ", i)))
		s.run(fmt.Sprintf("python3 -c 'import m; assert m.n == %d'", i))
	}
}

func TestKilledAttemptLeavesOnlyArtifacts(t *testing.T) {
	s := newStepFixture(t, fileContents{".gitignore": "*.log\n", "a": "a", "old.log": "o", "sub/b": "b"})
	s.runAndKill(`echo x > a; echo junk > .gitignore; echo more > sub/.gitignore; touch junk sub/more build.log; rm sub/b`)
	s.restartPool()
	require.NoError(t, s.w.Remove("old.log"))
	s.run(`rm build.log`)
	require.Equal(t, []string{"old.log"}, s.w.ChangesFromBase().Paths())
	require.Equal(t, s.w.Tree(), readDiskTree(t, s.dir))
}

func TestUseLocksKey(t *testing.T) {
	s := newStepFixture(t, nil)
	noop := func(_, _ string) error { return nil }
	_, err := s.use(func() error {
		_, err := s.pool.Use(t.Context(), "e1/s", s.open(""), DirOptions{}, noop)
		require.NoError(t, err)
		require.NoError(t, s.pool.Drop("e1"))
		timeoutCtx, cancel := context.WithTimeout(t.Context(), 4*lockPollInterval)
		defer cancel()
		_, err = NewDirPool(s.pool.root, s.store).Use(timeoutCtx, "e/s", s.open(""), DirOptions{}, noop)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		return nil
	})
	require.NoError(t, err)
	require.DirExists(t, s.dir)
}
