package git

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

// newRepository returns a command for an empty repository.
func newRepository(t *testing.T) Command {
	testutil.RequireProgram(t, "git")
	cmd := Command{
		Dir: t.TempDir(), Config: []string{"user.name=Test", "user.email=test@example.com"},
		ShouldUnset: func(name string) bool { return strings.HasPrefix(name, "GIT_") },
		Env:         []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "LC_ALL=C"},
	}
	require.NoError(t, cmd.Run(t.Context(), io.Discard, "init"))
	return cmd
}

func TestRunDisablesHooks(t *testing.T) {
	cmd := newRepository(t)
	hooksDir := filepath.Join(cmd.Dir, ".git", "hooks")
	require.NoError(t, os.MkdirAll(hooksDir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(hooksDir, "pre-commit"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	require.NoError(t, cmd.Run(t.Context(), io.Discard, "commit", "--allow-empty", "-m", "message"))
}

func TestRunAllowsOnlyListedProtocols(t *testing.T) {
	cmd := newRepository(t)
	require.ErrorContains(t, cmd.Run(t.Context(), io.Discard, "ls-remote", cmd.Dir), "transport 'file' not allowed")
	cmd.Protocols = "file"
	require.NoError(t, cmd.Run(t.Context(), io.Discard, "ls-remote", cmd.Dir))
}

func TestRunUnsetsVariables(t *testing.T) {
	t.Setenv("GIT_DIR", t.TempDir())
	require.DirExists(t, filepath.Join(newRepository(t).Dir, ".git"))
}

func TestRunReportsMissingGit(t *testing.T) {
	cmd := newRepository(t)
	t.Setenv("PATH", t.TempDir())
	require.ErrorIs(t, cmd.Run(t.Context(), io.Discard, "version"), exec.ErrNotFound)
}

func TestReadOutputStopsAfterLimit(t *testing.T) {
	cmd := newRepository(t)
	cmd.Stdin = strings.Repeat("line\n", 100_000)
	for limit, expected := range map[int]string{7: "line\nlin", len(cmd.Stdin): cmd.Stdin} {
		actual, err := cmd.ReadOutput(t.Context(), limit, "stripspace")
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	}
}
