package sandbox

import (
	"context"
	"time"
)

// backgroundStartupWait is how long [Session.Run] collects the output of a background command.
const backgroundStartupWait = time.Second

// Session runs commands in one sandbox for as long as they leave a process alive. Those processes share the loopback
// interface, /dev/shm and the resource limits with later commands. It is not safe for concurrent use.
//
//	session.Suspend(command) // the caller may now modify command.Dir
//	result, err := session.Run(ctx, command, false)
//	session.Resume() // after the caller has read command.Dir
//
// On systems other than Linux, a command's processes end with it, and a background command is an error.
type Session struct {
	sandbox     *Sandbox
	startupWait time.Duration
	// instance is nil while the session has no process.
	instance *sessionInstance
	// endReason is the next result's [SessionResult.EndReason].
	endReason string
}

// SessionResult is the outcome of a command in a [Session].
type SessionResult struct {
	Result
	// PID is set if a background command's shell is still running. It is also the ID of the shell's process group.
	PID int
	// LogPath is the path in the sandbox of a read-only file with the command's output. It is set for a background command,
	// and if a descendant of the shell can still write output.
	LogPath string
	// Processes lists the processes that are still running, including those of earlier commands.
	Processes []Process
	// EndReason is set if the processes of earlier commands were killed. It completes "The sandbox was stopped because".
	EndReason string
}

// Process is a running process. PID is as seen inside the sandbox, and CommandLine is untrusted.
type Process struct {
	PID         int
	CommandLine string
}

// NewSession returns a session with no process. It holds no resources until a command leaves one.
func (s *Sandbox) NewSession() *Session {
	return &Session{sandbox: s, startupWait: backgroundStartupWait}
}

// HasProcesses reports whether processes were running at the end of the last call of Suspend or Run.
func (s *Session) HasProcesses() bool { return s.instance != nil }

// Run resumes the session's processes, runs command until its shell exits, and suspends the processes that remain. If
// isBackground is set, it waits for at most backgroundStartupWait, and command.Timeout does not apply. Every command must have
// the same Dir and the same non-empty CacheDir, and no Stdin or Service. After an error the session has no process.
func (s *Session) Run(ctx context.Context, command Command, isBackground bool) (SessionResult, error) {
	if err := s.sandbox.validateCommand(ctx, command); err != nil {
		s.Close()
		return SessionResult{}, err
	}
	return s.run(ctx, command, isBackground)
}
