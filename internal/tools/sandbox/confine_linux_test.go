package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sansheng/internal/support/testutil"
)

func TestHostEnvironmentIsHidden(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", secret)
	f := newFixture(t)
	f.env["OPENAI_API_KEY"] = secret
	output := f.mustSucceed(`env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline || true`)
	require.Contains(t, output, "HOME="+homePath)
	require.NotContains(t, output, secret)
	require.NotContains(t, output, os.Args[0], "the host's processes are visible")
}

func TestHomeDirectoriesAreHidden(t *testing.T) {
	f := newFixture(t)
	f.env["PATH"] += ":" + f.home + ":" + f.courtHome
	for _, name := range []string{"private.txt", ".ssh/id_ed25519", ".sansheng/settings.yaml", ".sansheng/cache/sibling"} {
		f.writeFile(name, secret)
		f.mustFail(`cat "$USER_HOME/` + name + `"`)
	}
	f.mustFail(`cat ../settings.yaml`)
	f.mustFail(`cat /etc/shadow`)
}

func TestHiddenPathsInsideToolchainsAndMounts(t *testing.T) {
	f := newFixture(t)
	tools := filepath.Dir(f.writeFile("tools/readme", "tools"))
	f.courtHome = filepath.Dir(f.writeFile("tools/court/key", secret))
	skill := filepath.Dir(f.writeFile("tools/court/skill/SKILL.md", " skill"))
	f.toolchains = []string{tools}
	require.Equal(t, "tools skill", f.mustSucceed(`cat "$USER_HOME/tools/readme" "$COURT_HOME/skill/SKILL.md"`, Mount{skill, skill}))
	f.mustFail(`cat "$COURT_HOME/key"`, Mount{skill, skill})
	f.mustFail(`cat repo/court/key`, Mount{tools, "repo"})
}

func TestWritesAreConfinedToWorkspace(t *testing.T) {
	f := newFixture(t)
	tool := f.writeFile(".pyenv/bin/tool", "before")
	input := Mount{filepath.Dir(f.writeFile("inputs/a", "before")), "inputs"}
	for _, path := range []string{`"$USER_HOME/.pyenv/bin/tool"`, `"$USER_HOME/.pyenv/.new"`, "inputs/a", "../new", "/new", "/etc/hosts", "/dev/new"} {
		f.mustFail("echo after > "+path, input)
	}
	f.mustFail(`chmod 0 "$USER_HOME/.pyenv/bin/tool"`)
	f.mustFail(`ln inputs/a alias`, input)
	f.mustSucceed(`echo made > made; mkdir -p "$COURT_HOME"; echo private > "$COURT_HOME/new"`)
	require.FileExists(t, filepath.Join(f.dir, "made"))
	require.NoFileExists(t, filepath.Join(f.courtHome, "new"))
	content, err := os.ReadFile(tool)
	require.NoError(t, err)
	require.Equal(t, "before", string(content))

	writable := f.mustSucceed(`while read -r _ at _ options _; do [ "${options%%,*}" = ro ] || echo "$at"; done </proc/mounts`, input)
	require.ElementsMatch(t, []string{workspacePath, homePath, "/tmp", "/dev/shm", "/dev/pts"}, strings.Fields(writable))
}

func TestSymlinksCannotEscape(t *testing.T) {
	f := newFixture(t)
	privateFile := f.writeFile("private", secret)
	inputs := filepath.Dir(f.writeFile("inputs/a", ""))
	require.NoError(t, os.Symlink(privateFile, filepath.Join(f.dir, "symlink")))
	require.NoError(t, os.Symlink("../private", filepath.Join(inputs, "symlink")))
	f.mustFail(`cat symlink`)
	f.mustFail(`cat inputs/symlink`, Mount{inputs, "inputs"})
	f.mustFail(`ln -s ../../private relative; cat relative`)
	f.run(Command{Script: `echo after > symlink; echo after > relative; ln -s "$USER_HOME" deps`})

	for _, target := range []string{"deps", "deps/made"} {
		_, err := f.getSandbox().Run(t.Context(), f.prepareCommand(Command{Script: "true", Mounts: []Mount{{inputs, target}}}))
		require.ErrorContains(t, err, "is a symlink")
	}
	require.NoDirExists(t, filepath.Join(f.home, "made"))
	content, err := os.ReadFile(privateFile)
	require.NoError(t, err)
	require.Equal(t, secret, string(content))
}

func TestMountedRegistrySettingsAreMasked(t *testing.T) {
	f := newFixture(t)
	f.writeFile("venv/pip.conf", secret)
	venv := filepath.Dir(f.writeFile("venv/pyvenv.cfg", "home = /usr/bin"))

	result := f.run(Command{Script: "cat .venv/pip.conf .venv/pyvenv.cfg", Mounts: []Mount{{venv, ".venv"}}})

	require.Equal(t, "home = /usr/bin", result.Output)
}

func TestHostListenersAreUnreachable(t *testing.T) {
	testutil.SkipOnError(t, exec.Command("/usr/bin/python3", "-c", "").Run())
	f := newFixture(t)
	shared, err := os.MkdirTemp("", "s") // short enough for a socket
	require.NoError(t, err)
	defer removeTempDir(shared)
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr().String()
	}
	_, port, _ := strings.Cut(listen("tcp", "127.0.0.1:0"), ":")
	listen("unix", shared+"/socket")
	listen("unix", "@"+shared)
	for _, target := range []string{
		fmt.Sprintf(`socket(AF_INET).connect(("127.0.0.1", %s))`, port),
		`socket(AF_UNIX).connect("shared/socket")`,
		fmt.Sprintf(`socket(AF_UNIX).connect("\0%s")`, shared),
	} {
		for _, allowNetwork := range []bool{false, true} {
			result := f.run(Command{Script: "python3 -c 'from socket import *; " + target + "'", AllowNetwork: allowNetwork, Mounts: []Mount{{shared, "shared"}}})
			require.Contains(t, result.Output, "ConnectionRefusedError", target)
		}
	}
	// The same port is free on the command's own loopback.
	f.mustSucceed(`python3 -c 'from socket import *; s = create_server(("127.0.0.1", ` + port + `)); create_connection(("localhost", ` + port + `))'`)
}

func TestCommandHasNoPrivileges(t *testing.T) {
	f := newFixture(t)
	status := f.mustSucceed(`cat /proc/self/status`)
	for _, line := range []string{"CapPrm:\t0000000000000000", "CapAmb:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
		require.Contains(t, status, line)
	}
	f.mustFail(`unshare --user true`)
	f.mustFail(`cat /proc/1/environ`)
	f.mustFail(`: </dev/tty`)

	inherited, err := syscall.Open(f.writeFile("private", secret), syscall.O_RDONLY, 0)
	require.NoError(t, err)
	defer func() { _ = syscall.Close(inherited) }()
	require.NotContains(t, f.mustSucceed(`ls -l /proc/self/fd/`), "private")
}

func TestSeccompDeniesKeyringsAndVsock(t *testing.T) {
	testutil.SkipOnError(t, exec.Command("/usr/bin/python3", "-c", "").Run())
	script := fmt.Sprintf(`python3 -c '
import ctypes
libc = ctypes.CDLL(None, use_errno=True)
for call in (%d, -1), (%d, %d, 1, 0):
    print(libc.syscall(*call), ctypes.get_errno())'`, unix.SYS_KEYCTL, unix.SYS_SOCKET, unix.AF_VSOCK)
	require.Equal(t, fmt.Sprintf("-1 %d\n-1 %d\n", unix.ENOSYS, unix.EAFNOSUPPORT), newFixture(t).mustSucceed(script))
}

func TestCancelKillsDescendants(t *testing.T) {
	f := newFixture(t)
	box, waitForDaemon := f.getSandbox(), f.createLivenessPipe()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	go func() {
		_, err := box.Run(ctx, f.prepareCommand(Command{Script: daemonScript + "sleep 1000"}))
		done <- err
	}()
	livenessPipe := waitForDaemon()
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	requireExited(t, livenessPipe)
}

func TestCommandExitKillsDescendants(t *testing.T) {
	f := newFixture(t)
	box, waitForDaemon := f.getSandbox(), f.createLivenessPipe()
	stdin, stdinWriter := io.Pipe()
	done := make(chan error)
	go func() {
		_, err := box.Run(t.Context(), f.prepareCommand(Command{Script: daemonScript + "cat", Stdin: stdin}))
		done <- err
	}()
	livenessPipe := waitForDaemon()
	require.NoError(t, stdinWriter.Close())
	require.NoError(t, <-done)
	requireExited(t, livenessPipe)
}

func TestParentExitKillsDescendants(t *testing.T) {
	if dir := os.Getenv("TEST_WORKSPACE"); dir != "" {
		_, err := New(Options{}).Run(t.Context(), Command{Script: daemonScript + "sleep 1000", Dir: dir, CacheDir: dir + "-cache"})
		t.Fatal("the court was not killed", err)
	}
	f := newFixture(t)
	f.getSandbox()
	waitForDaemon := f.createLivenessPipe()
	court := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	court.Env = append(os.Environ(), "TEST_WORKSPACE="+f.dir)
	require.NoError(t, court.Start())
	livenessPipe := waitForDaemon()
	require.NoError(t, court.Process.Kill())
	require.Error(t, court.Wait())
	_, err := io.ReadAll(livenessPipe)
	require.NoError(t, err)
}

func TestSuiteAsNonRootUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return // the other tests already run as a non-root user
	}
	newReadySandbox(t, Options{})
	// Through /proc the binary runs even from a directory that only root may enter.
	tests := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.skip=^TestReal")
	tests.Dir, tests.Env = "/", []string{"PATH=/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	report, err := tests.CombinedOutput()
	require.NoError(t, err, "%s", report)
	if !strings.Contains(string(report), "--- PASS: TestHostEnvironmentIsHidden") {
		testutil.SkipOnError(t, fmt.Errorf("only root has a sandbox here:\n%s", report))
	}
}
