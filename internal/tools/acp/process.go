package acp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/sandbox"
)

const (
	// exitTimeout is how long an agent may take to flush its state and exit after its stdin is closed.
	exitTimeout = 10 * time.Second
	// maxErrorBytes limits each part of an error that comes from the agent.
	maxErrorBytes = 2000
)

// process is an agent's sandbox and its standard streams.
type process struct {
	stdin  *io.PipeWriter
	stdout *bufio.Reader
	// kill ends all processes without waiting for them.
	kill context.CancelCauseFunc
	// exited is closed when all processes have exited. The fields below are valid from then on.
	exited chan struct{}
	result sandbox.Result
	runErr error
	// killCause is the argument of the first call of kill, if that preceded the exit.
	killCause error
}

var errExitTimeout = errors.New("it did not exit after its stdin was closed")

func startProcess(ctx context.Context, box *sandbox.Sandbox, command sandbox.Command) *process {
	stdinReader, stdinWriter := io.Pipe()
	stdoutReader, stdoutWriter := io.Pipe()
	command.Stdin, command.Stdout = stdinSource{stdinReader}, stdoutWriter
	ctx, cancel := context.WithCancelCause(ctx)
	// The sandbox does not return while a write to stdout is blocked.
	context.AfterFunc(ctx, func() { _ = stdoutReader.Close() })
	p := &process{stdin: stdinWriter, stdout: bufio.NewReader(stdoutReader), kill: cancel, exited: make(chan struct{})}
	go func() {
		p.result, p.runErr = box.Run(ctx, command)
		p.killCause = context.Cause(ctx)
		close(p.exited)
		cancel(nil)
		_ = errors.Join(stdinReader.Close(), stdoutWriter.Close())
	}()
	return p
}

// stdinSource closes its pipe when the sandbox stops copying from it, so that writes to a dead agent fail and do not block.
type stdinSource struct{ *io.PipeReader }

// WriteTo implements [io.WriterTo], which [io.Copy] calls.
func (s stdinSource) WriteTo(destination io.Writer) (int64, error) {
	defer s.Close()
	return io.Copy(destination, s.PipeReader)
}

// stop closes stdin and waits for all processes to exit. It kills them after exitTimeout.
func (p *process) stop() {
	_ = p.stdin.Close()
	timer := time.AfterFunc(exitTimeout, func() { p.kill(errExitTimeout) })
	defer timer.Stop()
	<-p.exited
}

// describeExit returns how the command of result ended, with the tail of its stderr.
func describeExit(result sandbox.Result) string {
	if result.StopReason != "" {
		return result.StopReason + formatStderr(result)
	}
	return fmt.Sprintf("exit status %d%s", result.ExitCode, formatStderr(result))
}

func formatStderr(result sandbox.Result) string {
	tail := strings.TrimSpace(textutil.StripControl(textutil.KeepTail(result.Output, maxErrorBytes)))
	if tail == "" {
		return ""
	}
	return "\nstderr: " + tail
}
