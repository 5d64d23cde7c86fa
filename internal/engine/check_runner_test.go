package engine

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/engine/verify"
	"sansheng/internal/engine/verify/runner"
	"sansheng/internal/workspace"
)

func TestCheckRunsWithoutBuildDirectory(t *testing.T) {
	f := newFixture(t)
	attempt := f.loadAttempt(f.startPlan(fileWriteTask))
	require.NoError(t, attempt.Files.Write("main.py", []byte("import totals")))
	require.NoError(t, attempt.Files.Write(".sansheng-build/totals.py", []byte("total = 1")))
	var checkedPaths []string
	f.runCheck = func(_ context.Context, _ Environment, files *workspace.Workspace, _ string) (runner.Result, error) {
		checkedPaths = files.Tree().Paths()
		return runner.Result{}, nil
	}

	_, err := f.newCheckRunner(attempt).RunCheck(t.Context(), verify.Run{Command: "python3 main.py", Files: attempt.Files})

	require.NoError(t, err)
	require.Equal(t, []string{"main.py"}, checkedPaths)
}
