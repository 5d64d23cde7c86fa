package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestCheckReady(t *testing.T) {
	newReadySandbox(t, Options{})

	t.Run("retries after a failed probe", func(t *testing.T) {
		tempDirectory := filepath.Join(t.TempDir(), "tmp")
		t.Setenv("TMPDIR", tempDirectory)
		box := New(Options{})
		require.True(t, i18n.SandboxNotStarted.Is(box.CheckReady(t.Context())))

		require.NoError(t, os.Mkdir(tempDirectory, 0o700))
		require.NoError(t, box.CheckReady(t.Context()))
	})

	t.Run("retries after a missing toolchain", func(t *testing.T) {
		toolchain := filepath.Join(t.TempDir(), "sdk")
		box := New(Options{ToolchainDirs: []string{toolchain}})
		require.True(t, i18n.SandboxBadToolchain.Is(box.CheckReady(t.Context())))

		require.NoError(t, os.Mkdir(toolchain, 0o700))
		require.NoError(t, box.CheckReady(t.Context()))
	})
}
