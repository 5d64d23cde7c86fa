package verification

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

// singleRunner scores "run the tests once". It builds the final files itself, so its score does not depend on the court.
type singleRunner struct {
	sandbox *sandbox.Sandbox
	// goCacheDirectory is the home of all Go cases, so that the standard library is compiled once. goMutex guards it.
	goCacheDirectory string
	goMutex          sync.Mutex
}

func newSingleRunner(t *testing.T) *singleRunner {
	t.Helper()
	return &singleRunner{sandbox: requireSandbox(t), goCacheDirectory: t.TempDir()}
}

func requireSandbox(t testing.TB) *sandbox.Sandbox {
	t.Helper()
	box := sandbox.New(sandbox.Options{Env: os.Getenv})
	testutil.SkipOnError(t, box.CheckReady(t.Context()))
	return box
}

// runChecks reports whether each distinct check of c exits 0 on the final files.
func (r *singleRunner) runChecks(t *testing.T, c *benchmarkCase) (havePassed bool) {
	t.Helper()
	command := sandbox.Command{Dir: r.buildFinalFiles(t, c)}
	if c.Language == "go" {
		r.goMutex.Lock()
		defer r.goMutex.Unlock()
		command.CacheDir = r.goCacheDirectory
	}
	var checks []string
	for _, step := range c.Steps {
		checks = append(checks, step.Checks...)
	}
	checks = append(checks, c.Checks...)
	for i, check := range checks {
		if slices.Contains(checks[:i], check) {
			continue
		}
		command.Script = "bash -c " + quoteForShell(check)
		result, err := r.sandbox.Run(t.Context(), command)
		require.NoError(t, err)
		if result.ExitCode != 0 {
			return false
		}
	}
	return true
}

// buildFinalFiles returns a directory with the original files of c after every step's actions, without ignored files.
func (r *singleRunner) buildFinalFiles(t *testing.T, c *benchmarkCase) string {
	t.Helper()
	directory, cacheDirectory := createRepository(t, c), t.TempDir()
	c.writeDirectory(t, attachmentsDirectory, filepath.Join(directory, "inputs"))
	for _, step := range c.Steps {
		for _, a := range step.Actions {
			switch {
			case a.Write != "":
				writeFile(t, filepath.Join(directory, a.Write), a.content)
			case a.Fetch == "":
				result, err := r.sandbox.Run(t.Context(), sandbox.Command{Script: buildCommand(a), Dir: directory, CacheDir: cacheDirectory})
				require.NoError(t, err)
				require.Zero(t, result.ExitCode, "step %s: command %q failed: %s", step.ID, buildCommand(a), result.Output)
			}
		}
	}
	runGit(t, directory, "clean", "-dX", "--force", "--quiet")
	return directory
}
