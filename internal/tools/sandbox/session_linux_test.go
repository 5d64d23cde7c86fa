package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

const conditionTimeout = 2 * time.Minute

type sessionFixture struct {
	*fixture
	session *Session
}

func newSessionFixture(t *testing.T) *sessionFixture {
	f := &sessionFixture{fixture: newFixture(t)}
	f.session = f.getSandbox().NewSession()
	f.session.startupWait = time.Millisecond
	t.Cleanup(f.session.Close)
	return f
}

func (f *sessionFixture) runCommand(command Command, isBackground bool) SessionResult {
	f.t.Helper()
	if command.Timeout == 0 {
		command.Timeout = conditionTimeout
	}
	result, err := f.session.Run(f.t.Context(), f.prepareCommand(command), isBackground)
	require.NoError(f.t, err)
	return result
}

// runScript runs a foreground script that must succeed.
func (f *sessionFixture) runScript(script string) SessionResult {
	f.t.Helper()
	result := f.runCommand(Command{Script: script}, false)
	require.Zero(f.t, result.ExitCode, "%s\n%s%s", script, result.Output, result.StopReason)
	return result
}

// startDaemon returns a pipe whose only writer is a daemon in the session.
func (f *sessionFixture) startDaemon() (livenessPipe *os.File) {
	waitForDaemon := f.createLivenessPipe()
	f.runScript(daemonScript)
	f.session.Resume()
	return waitForDaemon()
}

func TestSessionEndsWithCommandThatLeavesNoProcess(t *testing.T) {
	f := newSessionFixture(t)
	result := f.runCommand(Command{Script: `touch /dev/shm/a; cat; echo "$0"; echo error >/dev/stderr; exit 3`}, false)
	require.Equal(t, SessionResult{Result: Result{ExitCode: 3, Output: scriptPath + "\nerror\n", Duration: result.Duration}}, result)
	require.False(t, f.session.HasProcesses())
	f.runScript("test ! -e /dev/shm/a")
}

func TestSessionReturnsCompleteOutputWhileDescendantHoldsPipe(t *testing.T) {
	f := newSessionFixture(t)
	result := f.runScript(`touch /dev/shm/a; mkfifo /tmp/start /tmp/done
		(read -r _ </tmp/start; seq 100000; echo >/tmp/done; exec sleep 1000) &
		seq 50000`)
	require.Equal(t, 50000, strings.Count(result.FullOutput, "\n"))
	require.Len(t, result.Processes, 1)

	// The descendant prints more than the pipe's capacity after its shell has exited.
	f.runScript(fmt.Sprintf(`test -e /dev/shm/a && echo >/tmp/start && read -r _ </tmp/done && until test "$(wc -l <%s)" = 150000; do sleep 0.01; done`, result.LogPath))
}

func TestSessionCommandsAreConfined(t *testing.T) {
	f := newSessionFixture(t)
	const script = `grep -E '^(Cap(Eff|Prm|Amb)|NoNewPrivs|Seccomp|SigIgn|SigBlk):' /proc/self/status; ls /proc/self/fd; ulimit -c -f -u; env | sort`
	f.startDaemon()
	require.Equal(t, f.run(Command{Script: script}).Output, f.runScript(script).Output)
	require.Contains(t, f.runCommand(Command{Script: "touch " + logsPath + "/a"}, false).Output, "Read-only file system")
}

func TestBackgroundCommandHasPIDAndLog(t *testing.T) {
	f := newSessionFixture(t)
	result := f.runCommand(Command{Script: "echo listening; sleep 1000; :"}, true)
	require.NotZero(t, result.PID)

	last := f.runScript(fmt.Sprintf(`until grep -q listening %s; do sleep 0.01; done
		kill -- -%d; while kill -0 -- -%[2]d; do sleep 0.01; done`, result.LogPath, result.PID))
	require.Empty(t, last.Processes)
	require.Empty(t, last.EndReason)
	require.Equal(t, "listening\n", f.runScript("head -n 1 "+result.LogPath).Output, "a log outlives its sandbox")
}

func TestBackgroundCommandReturnsWhenItExits(t *testing.T) {
	f := newSessionFixture(t)
	f.session.startupWait = time.Hour
	result := f.runCommand(Command{Script: "echo failure; exit 4"}, true)
	require.Equal(t, 4, result.ExitCode)
	require.Equal(t, "failure\n", result.Output)
	require.Zero(t, result.PID)
}

func TestSessionTimeoutKillsOnlyThatCommand(t *testing.T) {
	f := newSessionFixture(t)
	f.runScript(`sleep 1000 & until grep -q ^sleep /proc/$!/cmdline; do sleep 0.01; done`)
	for timeout := 50 * time.Millisecond; !exists(filepath.Join(f.dir, "started")); timeout *= 2 {
		require.Less(t, timeout, conditionTimeout)
		result := f.runCommand(Command{Script: `(setsid sh -c 'touch started; exec sleep 2000' &); sleep 3000`, Timeout: timeout}, false)
		require.Equal(t, exitCodeKilled, result.ExitCode)
		require.Contains(t, result.StopReason, "longer than "+timeout.String())
		require.Len(t, result.Processes, 1)
		require.Equal(t, "sleep 1000", result.Processes[0].CommandLine)
		require.Empty(t, result.EndReason)
	}
}

func TestSessionProcessesRunOnlyWhileResumed(t *testing.T) {
	f := newSessionFixture(t)
	f.runScript(`touch counter; while :; do echo >>counter; sleep 0.001; done &`)
	getSize := func() int64 {
		info, err := os.Stat(filepath.Join(f.dir, "counter"))
		require.NoError(t, err)
		return info.Size()
	}
	suspendedSize := getSize()
	f.run(Command{Script: "sleep 0.1"}) // gives the loop time to run, if it can
	require.Equal(t, suspendedSize, getSize())
	f.session.Resume()
	require.Eventually(t, func() bool { return getSize() > suspendedSize }, conditionTimeout, 10*time.Millisecond)
}

func TestCloseKillsSessionProcessesAndRemovesMountPoints(t *testing.T) {
	f := newSessionFixture(t)
	waitForDaemon := f.createLivenessPipe()
	f.runCommand(Command{Script: daemonScript, Mounts: []Mount{{f.writeFile(".sansheng/inputs/a.csv", "a"), "a.csv"}}}, false)
	f.session.Resume()
	livenessPipe := waitForDaemon()
	require.FileExists(t, filepath.Join(f.dir, "a.csv"))
	f.session.Close()
	requireExited(t, livenessPipe)
	require.NoFileExists(t, filepath.Join(f.dir, "a.csv"))
}

func TestCancellationKillsSessionProcesses(t *testing.T) {
	f := newSessionFixture(t)
	livenessPipe := f.startDaemon()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil && !exists(filepath.Join(f.dir, "started")) {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	_, err := f.session.Run(ctx, f.prepareCommand(Command{Script: "touch started; sleep 1000"}), false)
	require.ErrorIs(t, err, context.Canceled)
	requireExited(t, livenessPipe)
}

// The kernel closes the control socket when the court is killed.
func TestClosedControlSocketKillsSessionProcesses(t *testing.T) {
	f := newSessionFixture(t)
	livenessPipe := f.startDaemon()
	require.NoError(t, f.session.instance.control.Close())
	require.NoError(t, livenessPipe.SetReadDeadline(time.Now().Add(conditionTimeout)))
	_, err := livenessPipe.Read(make([]byte, 1))
	require.EqualError(t, err, "EOF")
}

func TestSessionRestartsForDifferentSandbox(t *testing.T) {
	for name, change := range map[string]func(*sessionFixture, *Command){
		"network": func(_ *sessionFixture, c *Command) { c.AllowNetwork = true },
		"mounts":  func(f *sessionFixture, c *Command) { c.Mounts = []Mount{{f.writeFile(".sansheng/inputs/a", ""), "a"}} },
	} {
		t.Run(name, func(t *testing.T) {
			f := newSessionFixture(t)
			livenessPipe := f.startDaemon()
			command := Command{Script: "true"}
			change(f, &command)
			require.Contains(t, f.runCommand(command, false).EndReason, "different mounts or network access")
			requireExited(t, livenessPipe)
			require.Empty(t, f.runCommand(command, false).EndReason)
		})
	}
}

func TestLimitBetweenCommandsIsReportedByNextCommand(t *testing.T) {
	for expected, test := range map[string]struct {
		lowerLimit func(*limits)
		script     string
	}{
		"16 MiB of memory":      {func(l *limits) { l.memoryBytes = 16 << 20 }, `printf -v a %32000000s; sleep 1000; :`},
		"20 processes":          {func(l *limits) { l.taskCount = 20 }, `for i in {1..25}; do sleep 1000 & done; wait`},
		"printed more than 1 M": {func(l *limits) { l.outputBytes = 1 << 20 }, `yes`},
	} {
		t.Run(expected, func(t *testing.T) {
			f := newSessionFixture(t)
			test.lowerLimit(&f.getSandbox().limits)
			f.runScript("(until test -e start; do sleep 0.01; done; " + test.script + ") &")
			require.NoError(t, os.WriteFile(filepath.Join(f.dir, "start"), nil, 0o600))
			f.session.Resume()
			require.Eventually(t, func() bool { return f.session.instance.ctx.Err() != nil }, conditionTimeout, 10*time.Millisecond)
			require.Contains(t, f.runScript("true").EndReason, expected)
		})
	}
}

func TestSingleCommandStartsItsOwnPostgres(t *testing.T) {
	testutil.RequireProgram(t, "psql")
	f := newFixture(t)
	output := f.mustSucceed("export PGDATA=/tmp/data\n" + testutil.StartPostgresScript + `psql -h localhost -Atc "select 'answer', 6 * 7" postgres`)
	require.Contains(t, output, "answer|42")
	f.mustFail("psql -h localhost -c 'select 1' postgres")
}
