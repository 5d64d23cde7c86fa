package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
)

// useNamedProvider lets a stored edict continue with a later test's provider. With the default provider it would block,
// because the port has changed.
func useNamedProvider(c *harness.Court) {
	agentSettings := ""
	for _, agent := range []string{"zhongshu", "menxia", "hubu", "libu", "bingbu", "xingbu", "gongbu", "libu_hr"} {
		agentSettings += "  " + agent + ": {provider: local, model: " + fake.ModelName + "}\n"
	}
	c.Configure("providers:\n  local: {base_url: %q}\nagents:\n%s", c.Env["OPENAI_BASE_URL"], agentSettings)
}

// Each archive is a home of an earlier version after SIGKILL. TestRecord creates them.
func TestUpgradeResumesStoredEdicts(t *testing.T) {
	t.Parallel()
	homes, _ := filepath.Glob("testdata/homes/*.tar.gz") // the pattern is well formed
	require.NotEmpty(t, homes)
	for _, home := range homes {
		t.Run(filepath.Base(home), func(t *testing.T) {
			startTime := time.Now()
			c := harness.New(t, fake.ApproveAll(fake.NewMinistryTasks()...))
			home, err := filepath.Abs(home)
			require.NoError(t, err)
			require.NoError(t, os.MkdirAll(c.Home, 0o700))
			c.Launch(exec.Command(testutil.RequireProgram(t, "tar"), "-xmzf", home, "-C", c.Home)).RequireExitCode(exitOK)
			useNamedProvider(c)

			c.Run(exitOK, "export", "done", "--out", "done")
			require.Contains(t, c.ReadFile("done/records/done-memorial.md"), "All is in order.")
			require.Contains(t, c.Run(exitOK, "agents", "memory").Stdout(), "taels")
			require.Contains(t, c.Run(exitOK, "schedule").Stdout(), "morning")
			require.Equal(t, edict.Executing, c.RunForEdict(exitOK, "show", "working").State)

			c.StartWorker()
			c.Run(exitOK, "watch", "working")
			require.Equal(t, 6, c.Model.RequestCount(), "five steps and the inspection")
			c.Run(exitOK, "export", "working", "--out", "working")
			require.Equal(t, "made by s1\nmade by s6\n", c.ReadFile("working/hubu.md")+c.ReadFile("working/libu_hr.md"))
			run, err := dialTemporal(c).DescribeWorkflowExecution(t.Context(), "working", "")
			require.NoError(t, err)
			require.True(t, run.GetWorkflowExecutionInfo().GetStartTime().AsTime().Before(startTime), "the stored workflow run continued")
			c.Run(exitOK, "resume", "paused")
		})
	}
}
