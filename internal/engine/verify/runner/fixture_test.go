package runner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

var box = sandbox.New(sandbox.Options{})

// newCommand returns a command whose workspace holds files.
func newCommand(t testing.TB, files map[string]string) sandbox.Command {
	t.Helper()
	testutil.SkipOnError(t, box.CheckReady(t.Context()))
	command := sandbox.Command{Dir: t.TempDir(), CacheDir: t.TempDir()}
	for name, content := range files {
		path := filepath.Join(command.Dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
	}
	return command
}

// runCheck runs check with a fresh home.
func runCheck(t testing.TB, command sandbox.Command, check string) Result {
	t.Helper()
	command.CacheDir = t.TempDir()
	result, err := Run(t.Context(), box, command, check)
	require.NoError(t, err)
	return result
}

// assertResult runs check, and compares everything but the output and the duration with expected.
func assertResult(t *testing.T, command sandbox.Command, check string, expected Result) (output string) {
	t.Helper()
	result := runCheck(t, command, check)
	output = result.Output
	result.Output, result.Duration = "", 0
	assert.Equal(t, expected, result, "%s\n%s", check, output)
	return output
}

// runPlain returns the output of script without the hooks.
func runPlain(t *testing.T, command sandbox.Command, script string) string {
	t.Helper()
	command.Script = script
	result, err := box.Run(t.Context(), command)
	require.NoError(t, err)
	return result.Output
}
