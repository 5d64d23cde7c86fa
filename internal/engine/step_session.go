package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/sandbox"
)

const (
	// sessionIdleTimeout ends a session that gets no command, for example because its step continues on another worker.
	sessionIdleTimeout = 30 * time.Minute
	// sessionPollInterval is how often an idle session checks whether another worker has halted its edict.
	sessionPollInterval = 5 * time.Second

	maxListedProcesses  = 8
	maxCommandLineBytes = 80
)

// stepSession is the sandbox session of one step.
type stepSession struct {
	*sandbox.Session
	// id is stored in the transcript while the session has processes.
	id string
}

type sessionKey struct {
	edictID edict.ID
	// workKey is a result of [edict.Turn.GetWorkKey].
	workKey string
}

// sessionPool holds the sessions that have processes, between commands. A running command owns its session, so only the
// command's context can interrupt it.
type sessionPool struct {
	// tasks closes the sessions of an edict when it stops the edict's tasks.
	tasks        *backgroundTasks
	isWorking    func(context.Context, sessionKey) bool
	idleTimeout  time.Duration
	pollInterval time.Duration
	// entries maps a sessionKey to its *idleSession.
	entries sync.Map
}

type idleSession struct {
	// taken is closed by take. handoff then yields the session, or nil if it was closed first.
	taken   chan struct{}
	handoff chan *stepSession
}

func (e *Engine) newSessionPool() *sessionPool {
	return &sessionPool{
		tasks: &e.background, idleTimeout: sessionIdleTimeout, pollInterval: sessionPollInterval,
		isWorking: func(ctx context.Context, key sessionKey) bool {
			record, err := e.Store.GetRecord(ctx, key.edictID)
			return err != nil || record.State.IsWorking() && !record.IsWorkStopped(key.workKey) // an outage of the store must not kill the processes
		},
	}
}

// take removes and returns the session of key, or nil if there is none.
func (p *sessionPool) take(key sessionKey) *stepSession {
	value, exists := p.entries.LoadAndDelete(key)
	if !exists {
		return nil
	}
	entry := value.(*idleSession)
	close(entry.taken)
	return <-entry.handoff
}

// put holds session until it is taken, and closes it if its edict stops working or idleTimeout passes first.
func (p *sessionPool) put(key sessionKey, session *stepSession) {
	entry := &idleSession{taken: make(chan struct{}), handoff: make(chan *stepSession, 1)}
	closeSession := func() {
		session.Close()
		p.entries.CompareAndDelete(key, entry)
		close(entry.handoff)
	}
	if _, isDuplicate := p.entries.LoadOrStore(key, entry); isDuplicate { // two attempts of one turn have overlapped
		closeSession()
		return
	}
	isStarted := p.tasks.start(key.edictID, func(ctx context.Context) {
		if p.waitUntilTaken(ctx, key, entry) {
			entry.handoff <- session
		} else {
			closeSession()
		}
	})
	if !isStarted {
		closeSession()
	}
}

// waitUntilTaken returns false if the session must be closed instead.
func (p *sessionPool) waitUntilTaken(ctx context.Context, key sessionKey, entry *idleSession) bool {
	ctx, cancel := context.WithTimeout(ctx, p.idleTimeout)
	defer cancel()
	for tick := time.Tick(p.pollInterval); ; {
		select {
		case <-entry.taken:
			return true
		case <-ctx.Done():
			return false
		case <-tick:
			if !p.isWorking(ctx, key) {
				return false
			}
		}
	}
}

// closeSession kills the background processes of the conversation's step.
func (c *conversation) closeSession() {
	if session := c.sessions.take(sessionKey{c.Turn.Edict, c.Turn.GetWorkKey()}); session != nil {
		session.Close()
	}
}

// getSessionID returns the ID of the session whose processes the model believes to be running, or "" if there is none.
func (c *conversation) getSessionID() string {
	if id := c.response.SessionID; id != nil {
		return *id
	}
	for _, turn := range slices.Backward(c.thread.History) {
		if id := turn.Response.SessionID; id != nil {
			return *id
		}
	}
	return ""
}

// runInSession runs script in the step's session, and returns the result of the run tool.
func (s stepTurn) runInSession(ctx context.Context, sh *shell, script string, isBackground bool) (string, error) {
	key, expectedID := sessionKey{s.Turn.Edict, s.Turn.GetWorkKey()}, s.getSessionID()
	session := s.sessions.take(key)
	if session != nil && session.id != expectedID {
		// The turn that started this session was not saved, or the step has since run commands on another worker.
		session.Close()
		session = nil
	}
	var sessionNotes []string
	if session == nil {
		session = &stepSession{Session: s.sandbox.NewSession(), id: rand.Text()}
		if expectedID != "" {
			sessionNotes = append(sessionNotes, "[Your background processes ended before this command. They do not survive a pause, a call of finish, a sandbox error, "+
				"a change of worker or a long idle time. Start them again if you need them.]")
		}
	}
	sh.session, sh.isBackground = session.Session, isBackground
	result, notes, err := sh.run(ctx, script)
	if err != nil {
		session.Close() // the next command reverts this command's changes, and reports that the processes have ended
		return "", err
	}
	s.response.SessionID = new("")
	if session.HasProcesses() {
		s.response.SessionID = &session.id
		session.Resume()
		s.sessions.put(key, session)
	}
	notes = slices.Concat(sessionNotes, notes, sh.describeSession(ctx, result))
	if result.PID == 0 {
		return s.formatCommandResult(ctx, result.Result, notes)
	}
	status := fmt.Sprintf("running in the background as process %d, with no timeout; stop it with: kill -- -%[1]d", result.PID)
	return strings.TrimSpace(strings.Join(append([]string{status, result.Output}, notes...), "\n")), nil
}

// describeSession returns notes on the processes that have ended, the log, and the processes that still run.
func (env Environment) describeSession(ctx context.Context, result sandbox.SessionResult) (notes []string) {
	if result.EndReason != "" {
		notes = append(notes, fmt.Sprintf("[Your background processes have ended. The sandbox was stopped because %s.]", result.EndReason))
	}
	if result.LogPath != "" {
		notes = append(notes, fmt.Sprintf("[Commands can read this output and any later output in %s]", result.LogPath))
	}
	var lines []string
	for _, process := range result.Processes[:min(len(result.Processes), maxListedProcesses)] {
		// Masking precedes truncation, which could otherwise cut a credential.
		lines = append(lines, fmt.Sprint(process.PID, " ", textutil.TruncateLine(env.Masker.Mask(ctx, process.CommandLine), maxCommandLineBytes)))
	}
	if omittedCount := len(result.Processes) - len(lines); omittedCount > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", omittedCount))
	}
	if len(lines) > 0 {
		notes = append(notes, "[Still running: "+strings.Join(lines, "; ")+"]")
	}
	return notes
}
