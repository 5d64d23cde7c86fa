package sandbox

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

const secret = "hunter2-secret"

// fixture is a fake user's home directory, which contains a court's home, which contains a workspace.
type fixture struct {
	t                           *testing.T
	home, courtHome, dir, cache string
	env                         map[string]string
	toolchains                  []string
	box                         *Sandbox
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, home: filepath.Join(resolvePath(t.TempDir()), "my [home] 家")}
	f.courtHome = filepath.Join(f.home, ".sansheng")
	f.dir, f.cache = filepath.Join(f.courtHome, "work"), filepath.Join(f.courtHome, "cache")
	f.env = map[string]string{"HOME": f.home, "PATH": "/usr/bin:/bin"}
	require.NoError(t, os.MkdirAll(f.dir, 0o700))
	return f
}

func newReadySandbox(t testing.TB, options Options) *Sandbox {
	t.Helper()
	box := New(options)
	testutil.SkipOnError(t, box.CheckReady(t.Context()))
	return box
}

func (f *fixture) getSandbox() *Sandbox {
	if f.box == nil {
		f.box = newReadySandbox(f.t, Options{HiddenPaths: []string{f.courtHome}, ToolchainDirs: f.toolchains, Env: func(name string) string { return f.env[name] }})
	}
	return f.box
}

// writeFile creates an executable file in the home directory, and returns its path.
func (f *fixture) writeFile(name, content string) string {
	path := filepath.Join(f.home, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (f *fixture) prepareCommand(c Command) Command {
	c.Dir, c.CacheDir = f.dir, f.cache
	c.Env = append(c.Env, "USER_HOME="+f.home, "COURT_HOME="+f.courtHome)
	return c
}

func (f *fixture) run(c Command) Result {
	f.t.Helper()
	result, err := f.getSandbox().Run(f.t.Context(), f.prepareCommand(c))
	require.NoError(f.t, err)
	return result
}

// mustSucceed runs a script that must succeed, and returns its output.
func (f *fixture) mustSucceed(script string, mounts ...Mount) string {
	f.t.Helper()
	result := f.run(Command{Script: "set -e\n" + script, Mounts: mounts})
	require.Zero(f.t, result.ExitCode, "%s\n%s%s", script, result.Output, result.StopReason)
	return result.Output
}

func (f *fixture) mustFail(script string, mounts ...Mount) {
	f.t.Helper()
	result := f.run(Command{Script: script, Mounts: mounts})
	require.NotContains(f.t, []int{0, 127}, result.ExitCode, "%s\n%s", script, result.Output)
	require.NotContains(f.t, result.Output, secret)
}

// daemonScript starts a process in a new session that ignores signals and holds the FIFO "alive" open.
const daemonScript = `(setsid sh -c 'trap "" TERM HUP INT; exec 3>alive; echo >&3; exec sleep 1000' &)
`

// createLivenessPipe creates the FIFO for daemonScript, and returns a function that waits for the daemon to start.
func (f *fixture) createLivenessPipe() (waitForDaemon func() *os.File) {
	path := filepath.Join(f.dir, "alive")
	require.NoError(f.t, syscall.Mkfifo(path, 0o600))
	return func() *os.File {
		livenessPipe, err := os.Open(path)
		require.NoError(f.t, err)
		f.t.Cleanup(func() { _ = livenessPipe.Close() })
		_, err = livenessPipe.Read(make([]byte, 1))
		require.NoError(f.t, err)
		return livenessPipe
	}
}

// requireExited does not wait: the pipe must already have no writer.
func requireExited(t *testing.T, livenessPipe *os.File) {
	t.Helper()
	fd := int(livenessPipe.Fd())
	require.NoError(t, syscall.SetNonblock(fd, true))
	n, err := syscall.Read(fd, make([]byte, 1))
	require.NoError(t, err, "a process outlived its command")
	require.Zero(t, n)
}
