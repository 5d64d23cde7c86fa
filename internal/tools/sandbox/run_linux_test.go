package sandbox

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

func TestRunReportsOutputAndStatus(t *testing.T) {
	f := newFixture(t)
	result := f.run(Command{
		Script: `pwd; cat >&2; echo "$WHO" >/dev/stdout; printf '\xff'; exit 3`,
		Stdin:  strings.NewReader("输入\n"), Env: []string{"WHO=one", "WHO=two"},
	})
	require.Equal(t, Result{ExitCode: 3, Output: workspacePath + "\n输入\ntwo\n\uFFFD", Duration: result.Duration}, result)
	require.Equal(t, 128+15, f.run(Command{Script: "kill $$"}).ExitCode)
	require.Equal(t, "long\n", f.mustSucceed("#"+strings.Repeat("x", MaxScriptBytes/2)+"\necho long"))

	blockingStdin, stdinWriter := io.Pipe()
	defer func() { _ = stdinWriter.Close() }()
	require.Zero(t, f.run(Command{Script: "true", Stdin: blockingStdin}).ExitCode)
}

func TestHomeAndTmpPersistInCache(t *testing.T) {
	f := newFixture(t)
	f.mustSucceed(`echo a > ~/a; echo b > /tmp/b; chmod 0 . ~ /tmp`)
	require.Equal(t, "a\nb\n", f.mustSucceed(`cat ~/a /tmp/b`))
	f.cache = ""
	f.mustFail(`cat ~/a || cat /tmp/b`)
}

func TestMountPointsAreRemoved(t *testing.T) {
	f := newFixture(t)
	file := f.writeFile(".sansheng/inputs/a.csv", "a")
	mounts := []Mount{{file, "deep/er/b.csv"}, {filepath.Dir(file), "inputs"}, {filepath.Dir(file), "/skills/one"}}
	require.Equal(t, "aaa", f.mustSucceed(`cat deep/er/b.csv inputs/a.csv /skills/one/a.csv`, mounts...))
	entries, err := os.ReadDir(f.dir)
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestRunRejectsInvalidCommands(t *testing.T) {
	f := newFixture(t)
	for expected, c := range map[string]Command{
		"no NUL":                   {Script: "a\x00b"},
		"at most":                  {Script: strings.Repeat("x", MaxScriptBytes+1)},
		"cannot mount ../out":      {Mounts: []Mount{{f.dir, "../out"}}},
		"cannot mount  for":        {Mounts: []Mount{{f.dir, ""}}},
		"no such file":             {Mounts: []Mount{{f.home + "/absent", "a"}}},
		"家, which contains":        {Mounts: []Mount{{f.home, "a"}}},
		"sansheng, which contains": {Mounts: []Mount{{f.courtHome, "a"}}},
	} {
		_, err := f.getSandbox().Run(t.Context(), f.prepareCommand(c))
		require.ErrorContains(t, err, expected)
	}
}

func TestLimitsStopACommand(t *testing.T) {
	for expected, test := range map[string]struct {
		lowerLimit func(*limits)
		Command
	}{
		"longer than 50ms":      {func(*limits) {}, Command{Script: "sleep 1000", Timeout: 50 * time.Millisecond}},
		"16 MiB of memory":      {func(l *limits) { l.memoryBytes = 16 << 20 }, Command{Script: `printf -v a %32000000s; sleep 1000; :`}},
		"20 processes":          {func(l *limits) { l.taskCount = 20 }, Command{Script: `for i in {1..25}; do sleep 1000 & done; wait`}},
		"file of more than 1 M": {func(l *limits) { l.fileBytes = 1 << 20 }, Command{Script: `head -c 2000000 /dev/zero > big`}},
		"printed more than 1 M": {func(l *limits) { l.outputBytes = 1 << 20 }, Command{Script: `yes`}},
	} {
		t.Run(expected, func(t *testing.T) {
			f := newFixture(t)
			test.lowerLimit(&f.getSandbox().limits)
			result := f.run(test.Command)
			require.Contains(t, result.StopReason, expected)
			require.NotZero(t, result.ExitCode)
		})
	}
}

func TestConcurrentCommands(t *testing.T) {
	box := newReadySandbox(t, Options{})
	for i := range 8 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			result, err := box.Run(t.Context(), Command{Script: fmt.Sprintf("echo %d >> /tmp/n; cat /tmp/n", i), Dir: t.TempDir(), AllowNetwork: true})
			require.NoError(t, err)
			require.Equal(t, fmt.Sprintln(i), result.Output)
		})
	}
}

func TestDiagnose(t *testing.T) {
	for _, test := range []struct {
		file, content string
		expected      i18n.Code
	}{
		{"proc/sys/kernel/osrelease", "5.4.0-150-generic\n", i18n.SandboxOldKernel},
		{"proc/sys/kernel/osrelease", "6.1.0\n", i18n.SandboxNamespace},
		{".dockerenv", "", i18n.SandboxContainer},
		{"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", i18n.SandboxAppArmor},
		{"proc/sys/kernel/unprivileged_userns_clone", "0\n", i18n.SandboxSysctl},
		{"proc/sys/user/max_user_namespaces", "0\n", i18n.SandboxSysctl},
	} {
		require.True(t, test.expected.Is(diagnose(fstest.MapFS{test.file: {Data: []byte(test.content)}})), test.file)
	}
}

// The test runs itself inside a sandbox, which allows no user namespaces.
func TestRunFailsWithoutNamespaces(t *testing.T) {
	if os.Getenv("TEST_NESTED") != "" {
		_, err := New(Options{}).Run(t.Context(), Command{Script: "touch ran", Dir: "."})
		require.True(t, i18n.SandboxStartFailed.Is(err), err)
		require.ErrorContains(t, err, "user.max_user_namespaces=")
		return
	}
	f := newFixture(t)
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	f.writeFile(".sansheng/work/tests", string(self))
	require.Contains(t, f.mustSucceed("TEST_NESTED=1 ./tests -test.v -test.run=^"+t.Name()+"$"), "--- PASS")
	require.NoFileExists(t, filepath.Join(f.dir, "ran"))
}

// Test suites of command-line tools assert on coloured output, which fails under NO_COLOR.
func TestEnvironmentOmitsNoColor(t *testing.T) {
	require.Equal(t, "unset dumb\n", newFixture(t).mustSucceed(`test ! -t 1; echo "${NO_COLOR-unset} $TERM"`))
}
