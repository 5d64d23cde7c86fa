package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/transcript"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
	"sansheng/internal/support/textutil"
	"sansheng/internal/tools/mcp"
)

// maxTestListBytes leaves room for the surrounding question within maxSummaryBytes.
const maxTestListBytes = 1000

// selectCandidate makes the attempt's copy of the step that of the turn's candidate, unless that candidate has already won.
func (a *Attempt) selectCandidate() {
	if number := a.Turn.Candidate; a.Step != nil && number != a.Step.Winner && number > 0 && number <= len(a.Step.Candidates) {
		a.isCompeting = true
		a.Step.CopyCandidate(number)
	}
}

// removeSideEffects withdraws the agent's tools that could change anything but the step's files, if its candidate may still lose.
func (a *Attempt) removeSideEffects() {
	if !a.isCompeting || a.Agent == nil {
		return
	}
	agent := *a.Agent // the roster is shared
	agent.Methods, agent.MCP = nil, slices.DeleteFunc(slices.Clone(agent.MCP), func(tool mcp.Tool) bool { return !tool.ReadOnly })
	agent.CanWriteSkills = false
	a.Agent = &agent
}

// runMeasured calls run, and adds the size of a competing candidate's change to the outcome of a completed turn.
func (e *Engine) runMeasured(ctx context.Context, attempt *Attempt, run func(context.Context, *Attempt) (edict.Outcome, error)) (edict.Outcome, error) {
	outcome, err := run(ctx, attempt)
	if err != nil || !attempt.isCompeting {
		return outcome, err
	}
	changes, err := e.Loader.LoadChanges(ctx, outcome.Changes)
	if err == nil {
		outcome.ChangedLineCount, err = attempt.Files.CountChangedLines(ctx, changes)
	}
	if err != nil {
		return edict.Outcome{}, fmt.Errorf("measure the changes of %s: %w", attempt.Turn.GetWorkKey(), err)
	}
	return outcome, nil
}

// scoreCandidate adds to a competing candidate's conclusion what the selection needs, and the note that only the winner saves.
//
// Each further candidate is another chance that one passes by weakening a test, and such a candidate would outrank those that
// fail honestly. So if the plan does not declare the changed tests, the user decides instead of the inspector.
func (s stepTurn) scoreCandidate(ctx context.Context, conclusion *edict.Conclusion, report edict.Report, memoryNote string) error {
	if !s.isCompeting {
		return nil
	}
	conclusion.Score, conclusion.MemoryNote = edict.NewScore(report), textutil.TruncateLine(memoryNote, store.MaxNoteBytes)
	conclusion.Model = s.thread.Reply.Model
	if run := s.thread.Reply.AgentRun; run != nil {
		conclusion.Executor = run.Session.Executor
	}
	hasWeakenedTests := slices.ContainsFunc(report.Findings, func(finding edict.Finding) bool {
		return finding.Kind == edict.FindingTestModified || finding.Kind == edict.FindingTestRemoved
	})
	if !hasWeakenedTests || conclusion.Failure != "" || conclusion.IsBlocked {
		return nil
	}
	task, err := buildStepTask(ctx, s.Attempt)
	if err != nil {
		return err
	}
	if paths := task.ListUndeclaredTestChanges(); len(paths) > 0 {
		conclusion.IsBlocked = true
		conclusion.Summary = s.Snapshot.Localize(i18n.CandidateEditsTests, textutil.TruncateLine(i18n.JoinList(s.Snapshot.Lang, paths), maxTestListBytes))
	}
	return nil
}

// ListRunners returns the executor and the first model of each of agent's candidateCount candidates.
func (e *Engine) ListRunners(ctx context.Context, id edict.ID, agent edict.AgentID, candidateCount int) ([]edict.Runner, error) {
	record, err := e.Store.GetRecord(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read the record of edict %s: %w", id, err)
	}
	ministry := e.Open(ctx, record).LoadRoster().Get(agent) // the first turn reports an unreadable roster
	settings, err := e.Settings.Reload()
	if err != nil {
		settings = e.Settings // the first model call reports the error
	}
	runners := make([]edict.Runner, candidateCount)
	for i := range runners {
		turn := edict.Turn{Agent: agent, Stage: edict.StageExecute, Candidate: i + 1}
		if name := settings.GetExecutorName(turn); name != config.BuiltinExecutor && canUseCodingAgent(&record, ministry) {
			runners[i].Executor = name
		}
		modelConfig := settings.GetTurnModelConfigs(turn)[0]
		runners[i].Model = modelConfig.Model
		if modelConfig.Provider == config.DefaultProvider {
			runners[i].Model = cmp.Or(modelConfig.Model, record.Route.Model, settings.Model)
		}
	}
	return runners, nil
}

// SaveNote adds a winning candidate's note to agent's memory.
func (e *Engine) SaveNote(ctx context.Context, id edict.ID, agent edict.AgentID, note string) error {
	return e.Store.Memory.AddNote(ctx, agent, note, id)
}

// recoverCandidateTurns is [Engine.RecoverTurns] for the candidates of a step that has no winner. It modifies step.
func (e *Engine) recoverCandidateTurns(ctx context.Context, id edict.ID, steps edict.Steps, step *edict.Step) error {
	for i := range step.Candidates {
		candidate := &step.Candidates[i]
		if step.Winner != 0 || candidate.Thread.Name == "" {
			continue
		}
		thread, err := transcript.Load(ctx, e.Store, id, candidate.Thread)
		if err != nil {
			return fmt.Errorf("load the conversation of candidate %d of step %s: %w", candidate.Number, step.ID, err)
		}
		if thread.Response == nil {
			turn := edict.Turn{Edict: id, Step: step.ID, Candidate: candidate.Number, Thread: candidate.Thread, Changes: candidate.Changes}
			if candidate.Changes, err = e.recoverAgentChanges(ctx, steps, turn, thread.Reply); err != nil {
				return err
			}
			continue
		}
		candidate.Changes = thread.Response.Outcome.Changes
		if conclusion := thread.Response.Outcome.Conclusion; conclusion != nil {
			candidate.Conclude(*conclusion)
		}
	}
	return nil
}

// closeStoppedSessions kills the background processes of the candidates that record has stopped.
func (e *Engine) closeStoppedSessions(record *edict.Record) {
	if record.Request.CandidateCount <= 1 {
		return
	}
	for entryKey := range e.sessions.entries.Range {
		key := entryKey.(sessionKey)
		if key.edictID != record.ID || !record.IsWorkStopped(key.workKey) {
			continue
		}
		if session := e.sessions.take(key); session != nil {
			session.Close()
		}
	}
}

// cancelStoppedCandidates cancels those of activeTurns whose candidates another process has stopped. Their edicts are not halted.
func (e *Engine) cancelStoppedCandidates(ctx context.Context, activeTurns map[edict.ID][]*activeTurn) error {
	for id, turns := range activeTurns {
		if !slices.ContainsFunc(turns, func(active *activeTurn) bool { return active.turn.Candidate != 0 }) {
			continue
		}
		record, err := e.Store.GetRecord(ctx, id)
		if err != nil {
			return fmt.Errorf("read the record of edict %s: %w", id, err)
		}
		for _, active := range turns {
			active.onRecord(&record)
		}
	}
	return nil
}
