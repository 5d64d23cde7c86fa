package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
)

func TestScheduleLifecycle(t *testing.T) {
	home, _ := newRunningHome(t, approveAll)
	require.Contains(t, home.requireOutput("schedule add tool Write a tool --zone UTC --at", "daily 09:00"), "09:00:00 UTC")
	require.Contains(t, home.requireOutput("schedule pause tool"), "Next: paused")
	require.NotContains(t, home.requireOutput("schedule resume tool"), "paused")

	require.Contains(t, home.requireOutput("schedule run tool"), "todo.py")
	require.Regexp(t, `tool-\S+ +done`, home.requireOutput("schedule show tool"))
	require.Regexp(t, `tool .*done +Write a tool`, home.requireOutput("schedule list"))

	home.requireOutput("schedule delete tool")
	require.Contains(t, home.requireOutput("schedule"), "No schedules")
}

func TestScheduledBriefing(t *testing.T) {
	home, _ := newRunningHome(t, nil, courttest.WithoutLongRunningWorker())
	for _, edictArgument := range []string{"text", "--fast"} {
		home.requireUsageError("--brief takes no text", "schedule add news --brief --at", "every 2h", edictArgument)
	}
	require.Contains(t, home.requireOutput("schedule add news --brief --at", "every 2h"), "the morning briefing")
	require.Contains(t, home.requireOutput("schedule run news"), "# Morning briefing")
}

func TestScheduleEdit(t *testing.T) {
	home, _ := newRunningHome(t, approveAll)
	home.requireOutput("schedule add tool Write a tool --zone UTC --protect secrets --at", "daily 09:00")
	home.requireOutput("schedule run tool")

	require.Regexp(t, `(?s)Write a tool.*secrets.*18:30:00 UTC.*tool-\S+ +done`, home.requireOutput("schedule edit tool --at", "mon-fri 18:30"))
	output := home.requireOutput("schedule edit tool Write another tool --protect=")
	require.Contains(t, output, "Write another tool")
	require.NotContains(t, output, "secrets")

	home.requireOutput("schedule run tool")
	require.Contains(t, home.requireOutput("schedule show tool"), "new plan: the schedule or its template has changed")
	home.requireUsageError("has no changes", "schedule edit tool")
	home.requireUsageError("that day or the next", "schedule edit tool --at", "friday night 1")
}
