//go:build linux || darwin

package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// newLiveStepFixture returns a fixture whose directory is in use by processes. runShell then acts as one, between commands.
func newLiveStepFixture(t *testing.T, base fileContents) *stepFixture {
	s := newStepFixture(t, base)
	s.options = DirOptions{HasLiveProcesses: func() bool { return true }, MountPoints: []string{"mounted.csv"}}
	s.run("true")
	return s
}

func TestChangesBetweenCommandsAreCollected(t *testing.T) {
	s := newLiveStepFixture(t, fileContents{"deleted.txt": "a"})
	s.runShell("echo result > build.log")
	require.NoError(t, s.w.Write(".gitignore", []byte("*.tmp\n")))
	require.NoError(t, s.w.Remove("deleted.txt"))

	require.Empty(t, s.run("true"))

	require.Equal(t, []string{".gitignore", "build.log"}, s.w.Tree().Paths())
}

func TestFilesOfLiveProcessesAreNeitherCollectedNorRemoved(t *testing.T) {
	s := newLiveStepFixture(t, fileContents{})
	require.Empty(t, s.run("mkfifo pipe; mkdir data; touch mounted.csv data/PG_VERSION data/16384"))
	s.restartPool()

	require.Empty(t, s.run("test -p pipe; test -f mounted.csv; test -f data/16384"))

	require.Empty(t, s.w.Tree())
}

func TestSymlinkCreatedBetweenCommandsIsNotFollowed(t *testing.T) {
	s := newLiveStepFixture(t, fileContents{"src/a.txt": "old"})
	outsidePath := filepath.Join(t.TempDir(), "a.txt")
	require.NoError(t, os.WriteFile(outsidePath, []byte("outside"), 0o600))
	s.runShell("rm -r src; ln -s '" + filepath.Dir(outsidePath) + "' src")
	require.NoError(t, s.w.Write("src/a.txt", []byte("new")))

	s.run(`test ! -L src; test "$(cat src/a.txt)" = new`)

	content, err := os.ReadFile(outsidePath)
	require.NoError(t, err)
	require.Equal(t, "outside", string(content))
}
