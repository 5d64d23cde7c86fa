package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestDefaultOutputStaysOutOfTheRepository(t *testing.T) {
	t.Parallel()
	c := harness.New(t, followUpScript)
	createRepository(c)
	parentDir := c.Dir
	c.Dir = filepath.Join(parentDir, "repo")

	issue := c.Run(exitOK, "issue", "Write a tool", "--repo", ".", "--id", "e1")
	followUp := c.RunForEdict(exitOK, "issue", "Check it", "--after", "e1", "--id", "e2")
	exported := c.RunForEdict(exitOK, "export", "e1")

	outputDir := filepath.Join(c.Home, "edicts", "e1")
	require.Contains(t, issue.Stdout(), "Results: "+outputDir)
	require.Contains(t, c.Run(exitOK, "show", "e1").Stdout(), "Results: "+outputDir)
	require.Contains(t, c.ReadFile(filepath.Join(outputDir, "e1.patch")), "+made by s1")
	require.Equal(t, outputDir, exported.ExportResult.Dir)
	require.Equal(t, filepath.Join(c.Home, "edicts", "e2"), followUp.ExportResult.Dir)
	require.NoDirExists(t, filepath.Join(c.Dir, "edicts"))
	c.Dir = parentDir
	require.Empty(t, runGit(c, "status", "--porcelain"))
}

func TestUnwritableOutputIsReportedUntilExported(t *testing.T) {
	t.Parallel()
	outputDir := filepath.Join(t.TempDir(), "out")
	c := harness.New(t, oneStepScript.WithStage(edict.StageInspect, func(call fake.Call) fake.Reply {
		// Root ignores permissions, so a file at the directory's path is what makes the write fail.
		if os.RemoveAll(outputDir) != nil || os.WriteFile(outputDir, nil, 0o644) != nil {
			t.Error("cannot replace the output directory with a file")
		}
		return oneStepScript(call)
	}))

	require.Contains(t, c.Run(exitFailed, "issue", "Write a tool", "--id", "e1", "--out", outputDir).Stderr(),
		"could not be written to "+outputDir)
	require.Contains(t, c.Run(exitOK, "show", "e1").Stdout(), "could not be written to "+outputDir)
	require.NotEmpty(t, c.RunForEdict(exitOK, "show", "e1").LastDelivery.Failure)

	c.Run(exitOK, "export", "e1", "--out", "elsewhere")
	require.Equal(t, "made by s1\n", c.ReadFile("elsewhere/todo.py"))
	require.NotContains(t, c.Run(exitOK, "show", "e1").Stdout(), "could not be written")
}
