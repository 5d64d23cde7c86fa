package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// requireOnlyFile checks the content of path, and that no temporary file remains in its directory.
func requireOnlyFile(t *testing.T, path, expected string) {
	t.Helper()
	actual, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, expected, string(actual))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestWriteReplacesFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, Write(path, []byte("first")))
	require.NoError(t, Write(path, []byte("second")))
	requireOnlyFile(t, path, "second")
}

func TestWriteIfAbsentKeepsExistingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, WriteIfAbsent(path, []byte("first")))
	require.NoError(t, WriteIfAbsent(path, []byte("second")))
	requireOnlyFile(t, path, "first")
}

func TestWriteRequiresDirectory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "file")
	require.ErrorIs(t, Write(path, nil), fs.ErrNotExist)
	require.ErrorIs(t, WriteIfAbsent(path, nil), fs.ErrNotExist)
}

func TestOnlyCommitReplacesFile(t *testing.T) {
	for shouldCommit, expected := range map[bool]string{false: "old", true: "new"} {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, Write(path, []byte("old")))
		file, err := Create(path)
		require.NoError(t, err)
		_, err = file.WriteString("new")
		require.NoError(t, err)
		if shouldCommit {
			require.NoError(t, file.Commit())
		}
		file.Discard()
		requireOnlyFile(t, path, expected)
	}
}
