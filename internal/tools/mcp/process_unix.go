//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// bindToParentLifetime puts cmd, which must not have started, in a new process group whose leader is a shell that kills the
// group when its stdin closes. The court holds the write end, so this happens however the court exits, and it also kills the
// real server behind a launcher such as npx.
func bindToParentLifetime(cmd *exec.Cmd) (kill func(), _ error) {
	watchdog := exec.Command("/bin/sh", "-c", "read line; kill -s KILL 0")
	watchdog.Env, watchdog.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	watchdogStdin, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	return func() {
		_ = watchdogStdin.Close()
		_ = watchdog.Wait() // it is killed with the group
	}, nil
}
