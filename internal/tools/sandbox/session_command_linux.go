package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"sansheng/internal/tools/sandbox/inside"
)

// foregroundScriptName is the file in the log directory that scriptPath links to.
const foregroundScriptName = "script"

// sessionCommand is a shell that was started in a session.
type sessionCommand struct {
	pid        int
	outputPipe *os.File
	// statusPipe yields the exit code as one byte. It ends without one if the init process has exited.
	statusPipe *os.File
}

// runCommand runs command in s.instance, and leaves its remaining processes running.
func (s *Session) runCommand(ctx context.Context, command Command, isBackground bool) (result SessionResult, err error) {
	instance := s.instance
	stopWatching := context.AfterFunc(ctx, func() { instance.job.stop(nil) })
	defer stopWatching()
	// Logs outlive the instance, so their numbers continue from those of earlier instances.
	logName := fmt.Sprintf("%d.log", len(glob(instance.job.logDirectory, []string{"*.log"}))+1)
	scriptName, timeout := foregroundScriptName, cmp.Or(command.Timeout, DefaultTimeout)
	if isBackground {
		// The next command could replace a shared script before this command's shell has opened it.
		scriptName, timeout = logName+".sh", s.startupWait
	}
	shell, err := instance.startCommand(scriptName, command.Script)
	if err != nil {
		return result, err
	}
	defer func() { _ = shell.statusPipe.Close() }()

	output := &outputBuffer{maxBytes: instance.job.limits.outputBytes, stop: instance.job.stop}
	stopCopying := startCopying(output, shell.outputPipe)
	result.ExitCode, err = shell.waitForExit(timeout)
	switch isTimeout := errors.Is(err, os.ErrDeadlineExceeded); {
	case isTimeout && isBackground:
		result.ExitCode, result.PID = 0, shell.pid
	case isTimeout:
		instance.killCommand(instance.commandCount)
		result.StopReason = newTimeoutError(timeout).Error()
	case result.ExitCode == exitCodeFileTooLarge:
		result.StopReason = newFileSizeError(instance.job.limits.fileBytes).Error()
	}
	hasWriters := stopCopying()
	if limitErr, ok := errors.AsType[limitError](context.Cause(instance.ctx)); ok {
		result.ExitCode, result.StopReason = cmp.Or(result.ExitCode, exitCodeKilled), limitErr.Error()
	}
	result.Output, result.FullOutput = output.String(), output.formatFull()
	if !isBackground && !hasWriters {
		return result, shell.outputPipe.Close()
	}
	result.LogPath = filepath.Join(logsPath, logName)
	return result, instance.startLog(logName, cmp.Or(result.FullOutput, result.Output), shell.outputPipe)
}

// startCommand saves script as scriptName in the log directory, and runs it with the next command number.
func (i *sessionInstance) startCommand(scriptName, script string) (*sessionCommand, error) {
	hostPath := filepath.Join(i.job.logDirectory, scriptName)
	_ = os.Remove(hostPath) // an earlier command's subshell may still have the old file open
	if err := os.WriteFile(hostPath, []byte(script), 0o600); err != nil {
		return nil, err
	}
	outputReader, outputWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = outputWriter.Close() }()
	statusReader, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, outputReader.Close())
	}
	defer func() { _ = statusWriter.Close() }()
	i.commandCount++
	step := inside.Step{Op: inside.OpRun, Path: i.job.host.shell, Data: scriptPath, Value: i.commandCount}
	if scriptName != foregroundScriptName {
		step.Data = filepath.Join(logsPath, scriptName)
	}
	// Fd also puts each write end in blocking mode, which programs expect.
	pid, err := i.sendRequest([]inside.Step{step}, unix.UnixRights(int(outputWriter.Fd()), int(statusWriter.Fd())))
	if err != nil {
		return nil, errors.Join(err, outputReader.Close(), statusReader.Close())
	}
	return &sessionCommand{pid: pid, outputPipe: outputReader, statusPipe: statusReader}, nil
}

// waitForExit returns the shell's exit code. With an error, such as [os.ErrDeadlineExceeded], it returns exitCodeKilled.
func (c *sessionCommand) waitForExit(timeout time.Duration) (int, error) {
	_ = c.statusPipe.SetReadDeadline(time.Now().Add(timeout)) // every pipe supports deadlines
	status := make([]byte, 1)
	if _, err := c.statusPipe.Read(status); err != nil {
		return exitCodeKilled, err
	}
	return int(status[0]), nil
}

// startCopying copies pipe to output. stop returns once output has everything that was written before the call, and reports
// whether pipe can yield more.
func startCopying(output io.Writer, pipe *os.File) (stop func() (hasWriters bool)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.Copy(output, pipe) // ends at EOF or at the deadline
	}()
	return func() (hasWriters bool) {
		_ = pipe.SetReadDeadline(time.Now())
		<-done
		pendingBytes := 0
		connection, _ := pipe.SyscallConn() // fails only for a nil file
		_ = connection.Control(func(fd uintptr) {
			pollFDs := []unix.PollFd{{Fd: int32(fd)}}
			_, _ = unix.Poll(pollFDs, 0)
			hasWriters = pollFDs[0].Revents&unix.POLLHUP == 0
			pendingBytes, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		})
		// A process can open its own pipe through /proc and consume pendingBytes, so this read must not block indefinitely.
		const drainTimeout = 10 * time.Second
		_ = pipe.SetReadDeadline(time.Now().Add(drainTimeout))
		_, _ = io.CopyN(output, pipe, int64(pendingBytes))
		_ = pipe.SetReadDeadline(time.Time{})
		return hasWriters
	}
}

// startLog writes initialOutput to the log file name, and then appends pipe to it until EOF. It closes pipe.
func (i *sessionInstance) startLog(name, initialOutput string, pipe *os.File) error {
	file, err := os.Create(filepath.Join(i.job.logDirectory, name))
	if err != nil {
		return errors.Join(err, pipe.Close())
	}
	writer := logWriter{file: file, instance: i}
	_, _ = io.WriteString(writer, initialOutput) // logWriter reports its errors by stopping the instance
	i.logWriters.Go(func() {
		_, _ = io.Copy(writer, pipe)
		_ = errors.Join(file.Close(), pipe.Close())
	})
	return nil
}

// logWriter applies the output limit to the sum of an instance's logs.
type logWriter struct {
	file     *os.File
	instance *sessionInstance
}

func (w logWriter) Write(p []byte) (int, error) {
	j := w.instance.job
	if w.instance.loggedBytes.Add(int64(len(p))) > j.limits.outputBytes {
		err := newOutputSizeError(j.limits.outputBytes)
		j.stop(err)
		return 0, err
	}
	byteCount, err := w.file.Write(p)
	if err != nil {
		j.stop(limitError("its log file could not be written"))
	}
	return byteCount, err
}
