//go:build linux || darwin

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// monitorInterval is how often memory, tasks and disk space are measured.
const monitorInterval = 100 * time.Millisecond

// buildEnvironment returns the command's complete environment. Its arguments are as seen from inside the sandbox.
func (j *job) buildEnvironment(home, tmp, goCache, proxy string) []string {
	path := slices.Concat([]string{home + "/.local/bin"}, j.host.pathDirs, []string{home + "/go/bin", home + "/.cargo/bin"})
	env := append([]string{
		"PATH=" + strings.Join(path, ":"), "HOME=" + home, "TMPDIR=" + tmp, "USER=agent", "LOGNAME=agent", "SHELL=" + j.host.shell,
		"LANG=" + locale, "TERM=dumb", "PYTHONUNBUFFERED=1", "GIT_TERMINAL_PROMPT=0",
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "npm_config_update_notifier=false",
		"GOFLAGS=-modcacherw", // otherwise the module cache is read-only and cannot be deleted
	}, j.host.env...)
	if j.goCache != "" {
		env = append(env, "GOCACHE="+goCache)
	}
	if j.Service != nil {
		env = append(env, ServiceURLVariable+"=http://"+proxy+j.servicePath)
	}
	if j.AllowNetwork {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
			env = append(env, name+"=http://"+proxy)
		}
		env = append(env, "NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1", "NODE_USE_ENV_PROXY=1")
	} else {
		// Installers then use their caches or fail immediately, instead of retrying for minutes.
		env = append(env, "GOMODCACHE="+j.host.goModCacheDir, "GOPROXY=off", "CARGO_NET_OFFLINE=true",
			"npm_config_offline=true", "PIP_RETRIES=0", "UV_OFFLINE=1")
	}
	return (&exec.Cmd{Env: append(env, j.Env...)}).Environ() // Environ keeps the last value of each variable
}

// start gives the process pipes and nothing else, so that it never holds a terminal or a file of the host.
func (j *job) start(cmd *exec.Cmd) error {
	cmd.Stdout, cmd.Stderr = j.output, j.output
	if j.Stdout != nil {
		// The wrapper hides an *os.File, which the process would otherwise inherit.
		cmd.Stdout = struct{ io.Writer }{j.Stdout}
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		if j.Stdin != nil {
			_, _ = io.Copy(stdin, j.Stdin) // a command need not read its input
		}
		_ = stdin.Close()
	}()
	return nil
}

// waitForExit returns the exit status as a shell would.
func waitForExit(cmd *exec.Cmd) (int, error) {
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitCodeSignalBase + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// monitorLimits stops the command when it exceeds a limit that the kernel cannot enforce for an unprivileged user.
func (j *job) monitorLimits(ctx context.Context, measure func() (memory, taskCount int64)) {
	// On a disk that is already nearly full, small commands still run.
	minFreeBytes := min(j.limits.freeDiskBytes, getFreeDiskBytes(j.Dir)/2)
	for tick := time.Tick(monitorInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		switch memory, taskCount := measure(); {
		case taskCount > j.limits.taskCount:
			j.stop(limitError(fmt.Sprintf("it had more than %d processes and threads", j.limits.taskCount)))
		case memory > j.limits.memoryBytes:
			j.stop(limitError("it used more than " + formatMiB(j.limits.memoryBytes) + " of memory"))
		case getFreeDiskBytes(j.Dir) < minFreeBytes:
			j.stop(limitError("the disk is nearly full"))
		}
	}
}

func getFreeDiskBytes(dir string) int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return 0
	}
	return int64(stat.Bavail * uint64(stat.Bsize))
}

// trackMountPoints returns a function that removes the mount points that the mounts will create in the workspace, which
// would otherwise be mistaken for the command's output.
func (j *job) trackMountPoints() (remove func(), err error) {
	var paths []string
	for _, mount := range j.Mounts {
		paths = append(paths, mount.Target)
	}
	return trackMissingPaths(j.Dir, paths)
}

// trackMissingPaths records which of the relative paths, and of their parents, do not exist in directory yet. It returns a
// function that removes those paths.
func trackMissingPaths(directory string, paths []string) (remove func(), err error) {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return nil, err
	}
	var missingPaths []string
	for _, path := range paths {
		for current := path; filepath.IsLocal(current) && current != "."; current = filepath.Dir(current) {
			if _, err := root.Lstat(current); errors.Is(err, fs.ErrNotExist) {
				missingPaths = append(missingPaths, current)
			}
		}
	}
	slices.Sort(missingPaths)
	return func() {
		for _, current := range slices.Backward(missingPaths) {
			_ = root.Remove(current) // a directory remains if the command wrote in it
		}
		_ = root.Close()
	}, nil
}
