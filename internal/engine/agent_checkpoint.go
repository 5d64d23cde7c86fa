package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/engine/transcript"
)

const checkpointTimeout = time.Minute

// readCheckpoint returns the latest checkpoint of a coding agent in the turn at position, or nil if there is none.
func (e *Engine) readCheckpoint(ctx context.Context, id edict.ID, position edict.Thread) (checkpoint *transcript.AgentRun, err error) {
	_, err = e.Store.Turns.BeginEffect(ctx, id, formatCheckpointName(position), &checkpoint)
	return checkpoint, err
}

func formatCheckpointName(position edict.Thread) string {
	return fmt.Sprintf("%s/%d/checkpoint", position.Name, position.Turn)
}

// recoverAgentChanges returns the changes that a coding agent has saved in turn, which has no response, or else turn.Changes. reply
// may be nil, and steps is the plan that turn belongs to.
func (e *Engine) recoverAgentChanges(ctx context.Context, steps edict.Steps, turn edict.Turn, reply *transcript.Reply) (edict.Hash, error) {
	if reply != nil && reply.AgentRun != nil {
		return reply.AgentRun.Changes, nil
	}
	if reply != nil {
		return turn.Changes, nil
	}
	checkpoint, err := e.readCheckpoint(ctx, turn.Edict, turn.Thread)
	if err != nil {
		return "", fmt.Errorf("load the checkpoint of %s: %w", turn.GetWorkKey(), err)
	}
	if checkpoint == nil {
		return turn.Changes, nil
	}
	record, err := e.Store.GetRecord(ctx, turn.Edict)
	if err != nil {
		return "", fmt.Errorf("read the record of edict %s: %w", turn.Edict, err)
	}
	record.Steps = steps
	files, err := e.Loader.Open(ctx, record.GetInputLayers(turn.Step), checkpoint.Changes)
	if err != nil {
		return "", fmt.Errorf("open the checkpoint of %s: %w", turn.GetWorkKey(), err)
	}
	// Unlike a reply's files, a checkpoint's files still have the masks that the agent has copied.
	snap := e.Open(ctx, record)
	_, err = restoreMasks(ctx, snap.LoadMasker(), files)
	if err := errors.Join(err, snap.Err()); err != nil {
		return "", err
	}
	changes, blobs := files.Seal()
	return changes, e.Store.PutBlobs(ctx, blobs...)
}

// loadCheckpoint sets run and Files to where the agent's session stopped: in this turn, in an earlier one, or in an earlier run
// of the step.
func (p *agentProcess) loadCheckpoint(ctx context.Context) error {
	p.run.Session = p.Snapshot.LoadReport(p.Step).Session
	for _, run := range p.thread.ListAgentRuns() {
		p.run.Session = run.Session
		p.earlierCallCount += run.CallCount
	}
	if count := len(p.thread.History); count > 0 {
		p.run.SteeringCount = p.thread.History[count-1].Reply.UserUpdate.SteeringCount
	}
	checkpoint, err := p.readCheckpoint(ctx, p.Turn.Edict, p.Turn.Thread)
	if err != nil {
		return err
	}
	p.run.Changes = p.Turn.Changes
	if checkpoint != nil {
		p.run, p.hasCheckpoint = *checkpoint, true
	}
	if p.run.Session.Executor != p.agent.Name { // the user has chosen another executor since
		p.run.Session = edict.AgentSession{Executor: p.agent.Name}
	}
	return p.openChanges(ctx, p.run.Changes)
}

// openChanges replaces Files by the step's inputs with changes.
func (s stepTurn) openChanges(ctx context.Context, changes edict.Hash) (err error) {
	s.Files, err = s.Loader.Open(ctx, s.Snapshot.GetInputLayers(s.Step.ID), changes)
	return err
}

// startCheckpoint saves the files and the session while the provider works on a request, and returns a function that waits for that.
func (p *agentProcess) startCheckpoint(ctx context.Context) (wait func()) {
	done := make(chan struct{})
	p.checkpoints.Go(func() {
		defer close(done)
		p.checkpointMu.Lock()
		defer p.checkpointMu.Unlock()
		// A refused request must not abort the checkpoint, and a failed checkpoint leaves the previous one valid.
		checkpointCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkpointTimeout)
		defer cancel()
		_ = p.saveCheckpoint(checkpointCtx)
	})
	return func() { <-done }
}

func (p *agentProcess) saveCheckpoint(ctx context.Context) error {
	state, err := p.stateSaver.Save(ctx)
	if err != nil {
		return err
	}
	if err := p.collectFiles(ctx); err != nil {
		return err
	}
	events, err := p.storeProgress(ctx)
	if err != nil {
		return err
	}
	p.mu.Lock()
	checkpoint := p.run
	p.mu.Unlock()
	checkpoint.Session.State, checkpoint.IsInterrupted, checkpoint.Failure = state, false, ""
	if checkpoint.LastCheckpoint, err = p.Store.PutJSON(ctx, checkpoint); err != nil {
		return err
	}
	p.mu.Lock()
	p.run.LastCheckpoint = checkpoint.LastCheckpoint
	p.mu.Unlock()
	return p.Store.Turns.FinishEffect(ctx, p.Turn.Edict, formatCheckpointName(p.Turn.Thread), checkpoint, events)
}

// storeProgress stores the changes in Files and the new tool calls, refers to them in run, and returns the events to save.
func (p *agentProcess) storeProgress(ctx context.Context) ([]edict.Event, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changes, blobs := p.Files.Seal()
	if changes == p.run.Changes {
		blobs = nil
	}
	toolLogs := p.run.ToolLogs
	if len(p.unsavedToolCalls) > 0 {
		encoded, _ := json.Marshal(p.unsavedToolCalls) // encoding strings cannot fail
		blobs, toolLogs = append(blobs, encoded), append(slices.Clip(toolLogs), edict.HashOf(encoded))
	}
	if err := p.Store.PutBlobs(ctx, blobs...); err != nil {
		return nil, err
	}
	events := p.unsavedEvents
	p.run.Changes, p.run.ToolLogs, p.unsavedToolCalls, p.unsavedEvents = changes, toolLogs, nil, nil
	return events, nil
}
