package harness

import (
	"bytes"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a running program. It is killed when the test ends.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr syncBuffer
	exited         chan struct{}
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// Start runs the starter program with args, and does not wait for it to exit.
func (c *Court) Start(args ...string) *Process {
	return c.Launch(exec.Command(BuildProgram(c.T, "starter"), args...))
}

// Launch starts command in the court's working directory and environment. command.Env takes precedence.
func (c *Court) Launch(command *exec.Cmd) *Process {
	p := &Process{Cmd: command, t: c.T, exited: make(chan struct{})}
	command.Dir = c.Dir
	command.Env = append(c.buildEnv(), command.Env...)
	command.Stdout = &p.stdout
	command.Stderr = &p.stderr
	command.WaitDelay = time.Second
	require.NoError(c.T, command.Start())
	go func() {
		defer close(p.exited)
		_ = command.Wait()
	}()
	c.T.Cleanup(func() {
		p.Kill()
		if c.T.Failed() {
			c.T.Logf("%.200q\n%.4000s\n%.6000s", command.Args[1:], p.Stdout(), p.Stderr())
		}
	})
	return p
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// HasExited reports whether the process has exited.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the process to exit, and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Timeout):
		require.FailNow(p.t, "the process did not exit before the timeout", "%.200q", p.Args)
	}
	return p.ProcessState.ExitCode()
}

// RequireExitCode waits for the process to exit, and fails the test unless its exit code is expected.
func (p *Process) RequireExitCode(expected int) *Process {
	p.t.Helper()
	require.Equal(p.t, expected, p.Wait(), "the exit status of %.200q", p.Args[1:])
	return p
}

// Signal sends signal to the process.
func (p *Process) Signal(signal os.Signal) *Process {
	require.NoError(p.t, p.Process.Signal(signal))
	return p
}

// Kill sends SIGKILL and waits for the process to exit.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	<-p.exited
}
