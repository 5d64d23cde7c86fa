package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sansheng/internal/i18n"
)

const locale = "en_US.UTF-8"

// leaderScript is the process group's leader, outside the sandbox. Its background job kills the group when the pipe from the
// court closes.
const leaderScript = `(read -r _ <&3; kill -9 0) >/dev/null 2>&1 &
ulimit -c 0; ulimit -f "$1"; shift
/usr/bin/sandbox-exec "$@" 3<&-`

func checkPlatform() error { return nil }

func diagnoseHost() error { return i18n.SandboxSeatbelt.Err() }

func (j *job) execute(ctx context.Context) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	remove, err := j.trackMountPoints()
	if err != nil {
		return 0, err
	}
	defer remove()
	if err := j.linkMounts(); err != nil {
		return 0, err
	}
	var proxy, port string
	if j.needsListener() {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return 0, err
		}
		proxy = listener.Addr().String()
		_, port, _ = strings.Cut(proxy, ":")
		go j.serveHTTP(ctx, listener)
	}
	childEnd, parentEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _ = errors.Join(childEnd.Close(), parentEnd.Close()) }()

	// The command's environment is set inside the sandbox, so that it cannot affect the leader.
	args := append([]string{"-c", leaderScript, "sh", strconv.FormatInt(j.limits.fileBytes>>10, 10)}, j.buildProfile(port)...)
	args = append(append(args, "/usr/bin/env", "-i"), j.buildEnvironment(j.home, j.tmp, j.goCache, proxy)...)
	cmd := exec.CommandContext(ctx, "/bin/sh", append(args, j.host.shell, "-c", j.Script)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = j.Dir, []string{}, []*os.File{childEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // a background process may hold the output open
	if err := j.start(cmd); err != nil {
		return 0, err
	}
	defer func() { _ = cmd.Cancel() }()
	go j.monitorLimits(ctx, func() (int64, int64) { return measureProcessGroup(ctx, cmd.Process.Pid) })
	return waitForExit(cmd)
}

// linkMounts emulates mounts with symlinks, since macOS has no mount namespaces.
func (j *job) linkMounts() error {
	root, err := os.OpenRoot(j.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, m := range j.Mounts {
		if filepath.IsAbs(m.Target) {
			if resolvePath(m.Target) != m.Host {
				return i18n.SandboxBadMount.Err(m.Target, errors.ErrUnsupported)
			}
			continue
		}
		if target, _ := root.Readlink(m.Target); target == m.Host {
			continue
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(m.Target), 0o755), root.Symlink(m.Host, m.Target)); err != nil {
			return i18n.SandboxBadMount.Err(m.Target, err)
		}
	}
	return nil
}

func measureProcessGroup(ctx context.Context, group int) (memory, taskCount int64) {
	table, _ := exec.CommandContext(ctx, "/bin/ps", "-A", "-o", "pgid=", "-o", "rss=").Output() // tried again at the next tick
	for line := range strings.Lines(string(table)) {
		var pgid int
		var kib int64
		if _, err := fmt.Sscan(line, &pgid, &kib); err == nil && pgid == group {
			memory += kib << 10
			taskCount++
		}
	}
	return memory, taskCount
}
