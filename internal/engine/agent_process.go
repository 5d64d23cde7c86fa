package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/acp"
	"sansheng/internal/tools/sandbox"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/credentials"
)

const (
	// defaultAgentCallLimit replaces max_turns, whose default suits the tool loop: coding agents make fewer tool calls in a reply.
	defaultAgentCallLimit = 300
	agentTimeout          = 6 * time.Hour
	// maxAgentToolBytes limits the stored input and output of one tool call.
	maxAgentToolBytes = 64 << 10
)

// errAgentInterrupted refuses a model request of an agent that the court is about to interrupt.
var errAgentInterrupted = errors.New("the court has interrupted this prompt")

// agentError is a failure of the agent's own program.
type agentError struct{ error }

// agentProcess is one launch of a coding agent. The agent and its gateway call its methods from several goroutines.
type agentProcess struct {
	stepTurn
	agent        acp.Agent
	maxCallCount int
	masker       *credentials.Masker
	// hasCheckpoint is set if run continues an earlier attempt at this turn. earlierCallCount is that of the earlier turns.
	hasCheckpoint    bool
	earlierCallCount int

	// collectFiles and stateSaver are set while the agent runs.
	collectFiles collectFunc
	stateSaver   *acp.StateSaver
	// checkpointMu serialises checkpoints, and guards Files.
	checkpointMu sync.Mutex
	checkpoints  sync.WaitGroup

	// mu guards the remaining fields.
	mu  sync.Mutex
	run transcript.AgentRun
	// requestCount counts the model requests of this launch.
	requestCount     int
	message          strings.Builder
	unsavedToolCalls []transcript.AgentToolCall
	unsavedEvents    []edict.Event
}

// executePrompt runs one prompt in the step's sandbox, behind a gateway, and collects the agent's changes into Files.
func (p *agentProcess) executePrompt(ctx context.Context, request acp.Request) (result acp.Result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.masker = p.Snapshot.LoadMasker()
	gateway, err := p.modelCaller.NewGateway(ctx, router.GatewayRequest{
		Record: &p.Snapshot.Record, Turn: p.Turn, JobID: p.JobID, LoadSettings: p.loadSettings,
		AllowNetwork: p.Snapshot.Request.AllowNet, MaskText: p.masker.MaskKnown, BeforeCall: p.admitCall,
	})
	if err != nil {
		return result, err
	}
	defer gateway.Close()
	interrupted := make(chan struct{})
	go func() {
		select {
		case <-gateway.Failed():
			close(interrupted)
		case <-ctx.Done():
		}
	}()
	request.Agent, request.Interrupt = p.agent, interrupted
	request.Model, request.Token, request.API, request.ContextTokens = gateway.Model(), gateway.Token(), gateway.API(), gateway.ContextTokens()
	request.OnSession, request.OnText, request.OnToolCall = p.recordSession, p.recordText, p.recordToolCall

	if err := p.writeWorkDirMarker(p.Turn.Edict); err != nil {
		return result, err
	}
	sh := p.newShell(p.Files, p.Turn.GetWorkKey(), p.newStepExecutionContext())
	notes, err := sh.useDirectory(ctx, func(command sandbox.Command, collectFiles collectFunc) (err error) {
		command.Service, command.Timeout = gateway, agentTimeout
		request.Command, p.collectFiles = command, collectFiles
		result, err = p.sendPrompt(ctx, request, gateway)
		return err
	})
	if err != nil {
		return result, err
	}
	maskNotes, err := restoreMasks(ctx, p.masker, p.Files)
	p.run.Notes = slices.Concat(notes, maskNotes)
	return result, err
}

// sendPrompt restores the session's state, runs the agent, and saves the state that it leaves.
func (p *agentProcess) sendPrompt(ctx context.Context, request acp.Request, gateway *router.Gateway) (acp.Result, error) {
	home := request.Command.GetHomeDirectory()
	if err := acp.RestoreState(ctx, p.agent, home, p.Store, p.run.Session.State); err != nil {
		return acp.Result{}, fmt.Errorf("restore the session of executor %s: %w", p.agent.Name, err)
	}
	p.stateSaver = acp.NewStateSaver(p.agent, home, p.Store)
	result, promptErr := acp.Prompt(ctx, p.sandbox, request)
	gateway.Close()
	p.checkpoints.Wait()
	switch gatewayErr := gateway.Err(); {
	case ctx.Err() != nil:
		return result, ctx.Err()
	case gatewayErr != nil && !errors.Is(gatewayErr, errAgentInterrupted):
		return result, gatewayErr
	case promptErr != nil && !p.run.IsInterrupted && p.run.Failure == "":
		return result, agentError{promptErr}
	}
	var err error
	if p.run.Session.State, err = p.stateSaver.Save(ctx); store.IsUnavailable(err) {
		return result, err
	} else if err != nil { // the work is kept, and a later prompt starts a new session
		p.run.Session = edict.AgentSession{Executor: p.agent.Name}
	}
	return result, nil
}

// admitCall is called before each model request, when the agent's tools have finished and it waits. It starts a checkpoint, or
// interrupts the agent if the user has steered, the agent has reached maxCallCount, or its candidate can no longer win.
func (p *agentProcess) admitCall(ctx context.Context) (wait func(), err error) {
	record, err := p.Store.GetRecord(ctx, p.Turn.Edict)
	if err != nil {
		return nil, err
	}
	hasLost := p.checkLineLimit(ctx, &record)
	p.mu.Lock()
	defer p.mu.Unlock()
	// At the first request the agent may not have saved the prompt yet, and has done nothing.
	isFirst := p.requestCount == 0
	switch {
	case p.earlierCallCount+p.run.CallCount >= p.maxCallCount:
		p.run.Failure = p.Snapshot.Localize(i18n.StepOutOfTurns, p.maxCallCount)
		return nil, errAgentInterrupted
	case !isFirst && (hasLost || len(record.ListSteering()) > p.run.SteeringCount):
		p.run.IsInterrupted = true
		return nil, errAgentInterrupted
	}
	p.requestCount++
	p.run.CallCount++
	if isFirst {
		return nil, nil
	}
	return p.startCheckpoint(ctx), nil
}

// checkLineLimit collects a competing candidate's changes if record has a limit on their size, and reports whether they have
// reached the limit. The workflow stops the candidate when the interrupted turn returns that size.
func (p *agentProcess) checkLineLimit(ctx context.Context, record *edict.Record) (isReached bool) {
	step := record.Steps.Get(p.Turn.Step)
	if !p.isCompeting || step == nil {
		return false
	}
	lineLimit, hasLimit := step.Candidates.FindLineLimit()
	if !hasLimit {
		return false
	}
	p.checkpointMu.Lock()
	defer p.checkpointMu.Unlock()
	// After an error the agent continues, and its next request is measured again.
	if p.collectFiles(ctx) != nil {
		return false
	}
	lineCount, err := p.Files.CountChangedLines(ctx, p.Files.OwnChanges())
	return err == nil && lineCount >= lineLimit
}

func (p *agentProcess) recordSession(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run.Session.ID = id
}

func (p *agentProcess) recordText(delta string) {
	p.Progress.appendText(p.Turn, delta)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.message.Len() < maxReasonBytes {
		p.message.WriteString(delta)
	}
}

// recordToolCall queues call and the message before it for the next checkpoint, which follows at once.
func (p *agentProcess) recordToolCall(call acp.ToolCall) {
	shorten := func(text string) string { return textutil.Truncate(p.masker.MaskKnown(text), maxAgentToolBytes) }
	stored := transcript.AgentToolCall{Kind: call.Kind, Title: shorten(call.Title), Input: shorten(cmp.Or(call.Command, string(call.Input))), Output: shorten(call.Output)}
	event := p.Turn.NewEvent(edict.EventTool, textutil.TruncateLine(call.Kind+" "+shorten(cmp.Or(call.Command, call.Title)), maxToolEventBytes))
	event.ToolStatus = edict.ToolSucceeded
	if call.HasFailed {
		event.ToolStatus = edict.ToolFailed
		event.Text += " ✗ " + textutil.TruncateLine(stored.Output, maxToolErrorBytes)
	}
	p.Progress.appendText(p.Turn, "\n")
	p.mu.Lock()
	defer p.mu.Unlock()
	if text := textutil.TruncateLine(shorten(p.message.String()), maxToolEventBytes); text != "" {
		p.unsavedEvents = append(p.unsavedEvents, p.Turn.NewEvent(edict.EventNote, text))
	}
	p.message.Reset()
	p.unsavedToolCalls, p.unsavedEvents = append(p.unsavedToolCalls, stored), append(p.unsavedEvents, event)
}

// restoreMasks replaces the credential masks that the agent has copied into files. A file with the mask of a value that it did not
// have is reverted, with a note.
func restoreMasks(ctx context.Context, masker *credentials.Masker, files *workspace.Workspace) (notes []string, err error) {
	if masker == nil {
		return nil, nil
	}
	changes := files.OwnChanges()
	for _, path := range changes.Paths() {
		change := changes[path]
		before, after, err := files.ReadVersions(ctx, change)
		if err != nil {
			return nil, fmt.Errorf("read the changes to %s: %w", path, err)
		}
		switch restored, restoreErr := masker.Restore(ctx, string(after), string(before)); {
		case restoreErr != nil:
			notes = append(notes, fmt.Sprintf("The change to %q was undone: %v.", path, restoreErr))
			err = files.Apply(workspace.Changes{path: {From: change.To, To: change.From}})
		case restored != string(after):
			err = files.Write(path, []byte(restored))
		}
		if err != nil {
			return nil, fmt.Errorf("restore the credentials in %s: %w", path, err)
		}
	}
	return notes, nil
}
