package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// process is a program under test.
type process struct {
	*exec.Cmd
	exited chan struct{}
}

// startProcess starts command, calls handleLine for each line of its stdout, and appends its stderr to a log in command.Dir.
func startProcess(command *exec.Cmd, handleLine func(line string)) (*process, error) {
	logFile, err := os.OpenFile(filepath.Join(command.Dir, "stderr.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	command.Stderr = logFile
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command, make(chan struct{})}
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			handleLine(lines.Text())
		}
		_ = command.Wait() // it always exits by SIGKILL
	}()
	return p, nil
}

// kill sends SIGKILL and waits for the process to exit. p may be nil.
func (p *process) kill() {
	if p != nil {
		_ = p.Process.Kill() // it may have exited already
		<-p.exited
	}
}

// readPeakMB returns the peak resident memory of the process in MB, or 0 on systems other than Linux.
func (p *process) readPeakMB() (megabytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &megabytes)
	return megabytes * 1024 / 1e6
}

// waitUntil polls condition every interval until it is true or fails, the process exits, or ctx is done.
func (p *process) waitUntil(ctx context.Context, interval time.Duration, condition func() (bool, error)) error {
	for {
		if ok, err := condition(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(interval):
		case <-p.exited:
			return fmt.Errorf("the process ended: %s", p.ProcessState)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
