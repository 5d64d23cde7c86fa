package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"sansheng/internal/i18n"
)

// sessionInstance is one set of namespaces, from the command that creates it until it has no process.
type sessionInstance struct {
	*initProcess
	job *job
	// firstCommand determined the mounts, the environment and the network access.
	firstCommand Command
	// ctx ends with a limitError when the instance exceeds a limit.
	ctx          context.Context
	commandCount uint64
	logWriters   sync.WaitGroup
	loggedBytes  atomic.Int64
}

// Suspend stops the session's processes until the next call of Run or Resume. It kills them instead if nextCommand needs a
// different sandbox. The Dir and CacheDir of nextCommand are ignored.
func (s *Session) Suspend(nextCommand Command) {
	if s.instance == nil {
		return
	}
	if len(s.suspendOrClose()) > 0 && !isSameSandbox(s.instance.firstCommand, nextCommand) {
		s.Close()
		s.endReason = "this command needs different mounts or network access"
	}
}

// Resume continues the session's processes.
func (s *Session) Resume() {
	if s.instance != nil {
		_ = s.instance.sendSignal(unix.SIGCONT, allProcesses) // the next call of Suspend detects a dead init process
	}
}

// Close kills the session's processes and waits for them. The next command gets a new sandbox.
func (s *Session) Close() {
	if s.instance == nil {
		return
	}
	s.instance.job.stop(nil)
	_, _ = s.instance.wait() // the init process was killed, so its exit code has no meaning
	s.instance.logWriters.Wait()
	s.instance = nil
}

func isSameSandbox(a, b Command) bool {
	return a.AllowNetwork == b.AllowNetwork && a.DirAlias == b.DirAlias && a.BuildCacheDir == b.BuildCacheDir &&
		slices.Equal(a.Mounts, b.Mounts) && slices.Equal(a.ScratchDirectories, b.ScratchDirectories) && slices.Equal(a.Env, b.Env)
}

// suspendOrClose suspends and returns the processes of s.instance, and closes it if there are none.
func (s *Session) suspendOrClose() []Process {
	processes, err := s.instance.suspendProcesses()
	if limitErr, ok := errors.AsType[limitError](context.Cause(s.instance.ctx)); ok {
		s.endReason = string(limitErr)
	} else if err != nil {
		s.endReason = "its init process exited"
	} else if len(processes) > 0 {
		return describeProcesses(processes)
	}
	s.Close()
	return nil
}

func (s *Session) run(ctx context.Context, command Command, isBackground bool) (result SessionResult, err error) {
	startTime := time.Now()
	s.Suspend(command)
	hadProcesses := s.HasProcesses()
	earlierEndReason := s.endReason
	if hadProcesses {
		s.Resume()
	} else {
		s.instance, err = s.sandbox.startSessionInstance(ctx, command)
	}
	if err == nil {
		result, err = s.runCommand(ctx, command, isBackground)
	}
	if err != nil || ctx.Err() != nil {
		s.Close()
		return result, cmp.Or[error](ctx.Err(), i18n.SandboxNotStarted.Err(err))
	}
	result.Processes = s.suspendOrClose()
	result.EndReason = earlierEndReason
	if hadProcesses || result.PID != 0 {
		result.EndReason = cmp.Or(s.endReason, earlierEndReason)
	}
	if !s.HasProcesses() {
		result.PID = 0
	}
	if !s.HasProcesses() && !isBackground {
		result.LogPath = ""
	}
	s.endReason = ""
	result.Duration = time.Since(startTime)
	return result, nil
}

func (s *Sandbox) startSessionInstance(ctx context.Context, command Command) (*sessionInstance, error) {
	if command.CacheDir == "" {
		return nil, errors.New("a session's command has no CacheDir")
	}
	j, err := s.prepareJob(command)
	if err != nil {
		return nil, err
	}
	j.logDirectory = filepath.Join(resolvePath(command.CacheDir), "logs")
	if err := os.MkdirAll(j.logDirectory, 0o700); err != nil {
		return nil, err
	}
	instance := &sessionInstance{job: j, firstCommand: command}
	instance.ctx, j.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	j.output = &outputBuffer{maxBytes: j.limits.outputBytes, stop: j.stop}
	instance.initProcess, err = j.startInit(instance.ctx)
	if err != nil {
		j.stop(nil)
		return nil, err
	}
	return instance, nil
}
