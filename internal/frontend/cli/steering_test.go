package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestSteerRecordsTextWithoutResuming(t *testing.T) {
	home, c := newRunningHome(t, approveAll)
	home.requireStatus(exitWaiting, "issue Write a tool --id e1 --until review")
	home.requireUsageError("steering text is empty", "steer e1 -")
	require.Contains(t, home.requireOutput("steer e1 Use tabs"), "does not resume")
	home.stdin = "Add a manual\n<img src=x>"
	home.requireOutput("steer e1 -")
	require.Empty(t, c.Model.Calls(edict.StageExecute))
	require.Contains(t, home.requireOutput("log e1"), "steering: Use tabs")

	home.requireOutput("resume e1 --allow-net")

	require.True(t, c.WaitForState("e1", edict.Done).Record.Request.AllowNet)
	require.Contains(t, c.Model.Calls(edict.StageExecute)[0].Text(), home.stdin)
	memorial, err := os.ReadFile("edicts/e1/records/e1-memorial.md")
	require.NoError(t, err)
	require.Regexp(t, `steering\s+- Use tabs\s+- Add a manual`, string(memorial))
	require.NotContains(t, string(memorial), " <img")
	require.Contains(t, home.requireStatus(1, "steer e1 Use spaces").stderr, "--after e1")
}

func TestRetryGrantsNetwork(t *testing.T) {
	home, c := newRunningHome(t, approveAll)
	home.requireStatus(exitWaiting, "issue Write a tool --id e1 --until review")
	home.requireOutput("cancel e1")
	home.requireOutput("retry e1 --allow-net")
	require.True(t, c.WaitForState("e1", edict.Done).Record.Request.AllowNet)
}
