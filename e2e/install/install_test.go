//go:build unix

// Package install tests the installation methods. It is separate from e2e because its builds need their own test timeout.
package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
)

// nobodyID is the user and group that run the installed programs when the tests run as root.
const nobodyID = 65534

// makePublicDir creates a temporary directory that, unlike t.TempDir, other users can access.
func makePublicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "sansheng-install-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// runInstallStep runs one installation command. It does not use the harness, because compiling may exceed harness.Timeout.
func runInstallStep(t *testing.T, dir string, args ...string) {
	command := exec.CommandContext(t.Context(), testutil.RequireProgram(t, args[0]), args[1:]...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%q\n%s", args, output)
}

// runSmokeTest runs the programs in binDir as a new user: with an empty home, only a provider configured, and no checkout. It
// returns their --version output.
func runSmokeTest(t *testing.T, binDir string) (versions string) {
	step := fake.NewTask("s1", "bingbu", "hello.txt")
	step.Checks = []string{"grep -q hello hello.txt"}
	c := harness.New(t, fake.ApproveAll(step).
		WithStage(edict.StageExecute, fake.ReplyInSequence(
			fake.CallTools(fake.NewToolCall("run", "command", "echo hello > hello.txt")),
			fake.ReplyText("done"),
		)))
	c.Dir = makePublicDir(t)
	delete(c.Env, "SANSHENG_HOME")
	c.Env["HOME"], c.Env["PATH"] = c.Dir, "/usr/bin:/bin"
	var processAttributes syscall.SysProcAttr
	if os.Geteuid() == 0 {
		processAttributes.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
		require.NoError(t, os.Chown(c.Dir, nobodyID, nobodyID))
	}
	startProgram := func(program string, args ...string) *harness.Process {
		command := exec.Command(filepath.Join(binDir, program), args...)
		command.SysProcAttr = &processAttributes
		return c.Launch(command)
	}

	startProgram("starter", "issue", "Write a greeting", "--id", "e1").RequireExitCode(0)
	require.Equal(t, "hello\n", c.ReadFile("edicts/e1/hello.txt"))
	storeInfo, err := os.Stat(filepath.Join(c.Dir, ".sansheng", "data", "store.db"))
	require.NoError(t, err)
	require.NotZero(t, storeInfo.Sys().(*syscall.Stat_t).Uid)
	worker := startProgram("worker")
	c.WaitUntil("the worker is up", func() bool { return worker.Stdout() != "" || worker.HasExited() })
	startProgram("starter", "issue", "写一句问候").RequireExitCode(0)
	worker.Signal(syscall.SIGTERM).RequireExitCode(0)
	for _, program := range []string{"starter", "worker"} {
		versions += startProgram(program, "--version").RequireExitCode(0).Stdout()
	}
	return versions
}

func TestInstallFromReleaseArchive(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	dir := makePublicDir(t)
	name := "sansheng_v0.0.1-test_" + runtime.GOOS + "_" + runtime.GOARCH
	runInstallStep(t, "../..", "go", "run", "./internal/support/release", "-quick", "-version", "v0.0.1-test", "-out", dir,
		runtime.GOOS+"/"+runtime.GOARCH)
	archive, err := os.ReadFile(filepath.Join(dir, name+".tar.gz"))
	require.NoError(t, err)
	checksums, err := os.ReadFile(filepath.Join(dir, "SHA256SUMS"))
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name), string(checksums))

	runInstallStep(t, dir, "tar", "-xzf", name+".tar.gz")
	for _, document := range []string{"LICENSE", "docs/guides/operations.md", "licenses/go.temporal.io/server/LICENSE"} {
		require.FileExists(t, filepath.Join(dir, name, document))
	}
	require.Equal(t, "starter version v0.0.1-test\nworker version v0.0.1-test\n", runSmokeTest(t, filepath.Join(dir, name)))
}

// A clone has only committed files, so this test fails if the build needs an uncommitted one.
func TestInstallFromClone(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	_, err = os.Stat(filepath.Join(checkout, ".git"))
	testutil.SkipOnError(t, err)
	clone := t.TempDir()
	binDir := makePublicDir(t)
	runInstallStep(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+checkout, ".")
	runInstallStep(t, clone, "env", "GOBIN="+binDir, "go", "install", "-ldflags=-s -w", "./starter", "./worker")
	require.NoError(t, os.RemoveAll(clone))
	require.Regexp(t, `^starter version \S+\nworker version \S+\n$`, runSmokeTest(t, binDir))
}
