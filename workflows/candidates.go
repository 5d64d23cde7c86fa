package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// candidateGroup runs the candidates of one step until it can choose a winner, or the stage is halted.
type candidateGroup struct {
	*run
	step *edict.Step
	// isRunning and blocks are keyed by the candidate's number. A candidate with a block waits for the edict's next resume.
	isRunning map[int]bool
	blocks    map[int]*edict.Block
	// hasProgressed is set when a candidate completes a turn or returns, and hasUnsavedState when its state changes.
	hasProgressed, hasUnsavedState bool
}

// runCandidates is runStep for a step that is attempted several times. It returns the winner's conclusion.
func (r *run) runCandidates(stageCtx workflow.Context, step *edict.Step) (*edict.Conclusion, *edict.Block) {
	ctx, _ := workflow.NewDisconnectedContext(stageCtx) // a halt must cancel neither a save nor the wait for the candidates
	g := &candidateGroup{run: r, step: step, isRunning: map[int]bool{}, blocks: map[int]*edict.Block{}}
	g.prepareCandidates(ctx)
	for {
		g.advanceCandidates(ctx, stageCtx)
		if stageCtx.Err() != nil || r.shouldContinueAsNew() {
			return nil, nil
		}
		winner := step.Candidates.ChooseWinner()
		if block := g.findUnresolvedBlock(winner); block != nil {
			return nil, block
		}
		if conclusion := winner.Conclusion; conclusion.Failure != "" || r.acceptConclusion(stageCtx, conclusion) {
			return g.adoptWinner(ctx, winner)
		}
	}
}

func (g *candidateGroup) prepareCandidates(ctx workflow.Context) {
	if len(g.step.Candidates) == 0 {
		g.step.AddCandidates(g.Request.CandidateCount)
		g.logCandidate(0, i18n.CandidatesStarted, len(g.step.Candidates))
	}
	var runners []edict.Runner
	must(executeLocal(ctx, edict.ActivityListRunners, g.ID, g.step.Ministry, len(g.step.Candidates)).Get(ctx, &runners))
	for i := range g.step.Candidates {
		candidate := &g.step.Candidates[i]
		if candidate.Thread.Name == "" {
			candidate.Thread = g.NewThread(edict.StageExecute)
		}
		if candidate.State == edict.CandidateRunning {
			candidate.Runner = runners[i]
		}
	}
	g.hasUnsavedState = true
}

// advanceCandidates returns when every candidate has concluded, been stopped, met a block or been halted.
func (g *candidateGroup) advanceCandidates(ctx, stageCtx workflow.Context) {
	for {
		g.hasProgressed = false
		inputCount := len(g.UserInputs)
		g.updateStates()
		if g.hasUnsavedState {
			g.hasUnsavedState = false
			g.saveWithContext(ctx) // activities read the states from the saved record
			continue
		}
		g.startCandidates(stageCtx)
		if len(g.isRunning) == 0 {
			return
		}
		await(ctx, func() bool { return g.hasProgressed || len(g.UserInputs) > inputCount })
	}
}

func (g *candidateGroup) updateStates() {
	for _, number := range g.step.Candidates.ReopenForSteering(len(g.ListSteering())) {
		g.logCandidate(number, i18n.CandidateSteered, number)
	}
	for _, number := range g.step.Candidates.StopLosers() {
		g.logCandidate(number, i18n.CandidateStopped, number)
	}
}

func (g *candidateGroup) startCandidates(stageCtx workflow.Context) {
	if stageCtx.Err() != nil || g.shouldContinueAsNew() {
		return
	}
	for i := range g.step.Candidates {
		candidate := &g.step.Candidates[i]
		if candidate.State != edict.CandidateRunning || g.isRunning[candidate.Number] || g.blocks[candidate.Number] != nil {
			continue
		}
		g.isRunning[candidate.Number] = true
		workflow.Go(stageCtx, func(ctx workflow.Context) {
			g.blocks[candidate.Number] = g.runTurn(ctx, candidate)
			delete(g.isRunning, candidate.Number)
			g.hasProgressed = true
		})
	}
}

// runTurn runs one turn, so that the candidates are compared again before the next model call.
func (g *candidateGroup) runTurn(ctx workflow.Context, candidate *edict.Candidate) *edict.Block {
	turn := g.newStepTurn(g.step)
	turn.Candidate, turn.Thread, turn.Changes = candidate.Number, candidate.Thread, candidate.Changes
	await(ctx, func() bool { return !g.hasRunningCommand(turn.Step, turn.Candidate) }) // a command may be running from before a pause
	outcome, ok := g.executeTurn(ctx, edict.ActivityExecute, turn)
	if !ok || outcome.Block != nil {
		return outcome.Block
	}
	candidate.Changes, candidate.ChangedLineCount = outcome.Changes, outcome.ChangedLineCount
	if outcome.Conclusion == nil {
		candidate.Thread.Turn++
		return nil
	}
	if rejection := g.checkHandOff(g.step.Ministry, edict.Shangshu); rejection != nil {
		return rejection
	}
	candidate.Conclude(*outcome.Conclusion)
	findingCount := 0
	if candidate.Score != nil {
		findingCount = candidate.Score.FindingCount
	}
	g.logCandidate(candidate.Number, i18n.CandidateEnded, candidate.Number, candidate.State.Name(), findingCount, candidate.ChangedLineCount)
	return nil
}

// findUnresolvedBlock returns a block that must be resolved before best, which may be nil, can win. A clean candidate waits only
// for the budget, which the rest of the edict needs too.
func (g *candidateGroup) findUnresolvedBlock(best *edict.Candidate) *edict.Block {
	for _, candidate := range g.step.Candidates {
		block := g.blocks[candidate.Number]
		if candidate.State == edict.CandidateRunning && (best == nil || !best.IsClean() || block.Cause == edict.CauseBudget) {
			return block
		}
	}
	return nil
}

func (g *candidateGroup) adoptWinner(ctx workflow.Context, winner *edict.Candidate) (*edict.Conclusion, *edict.Block) {
	for i := range g.step.Candidates {
		if candidate := &g.step.Candidates[i]; candidate.State == edict.CandidateRunning {
			candidate.State = edict.CandidateUnavailable
			g.logCandidate(candidate.Number, i18n.CandidateAbandoned, candidate.Number, g.blocks[candidate.Number].Reason)
		}
	}
	conclusion := winner.Conclusion
	g.step.SetWinner(winner.Number)
	g.logCandidate(winner.Number, i18n.CandidateWon, winner.Number, len(g.step.Candidates))
	if conclusion.MemoryNote != "" {
		must(executeLocal(ctx, edict.ActivitySaveNote, g.ID, g.step.Ministry, conclusion.MemoryNote).Get(ctx, nil))
		g.addEvent(edict.Event{
			Kind: edict.EventNote, Actor: g.step.Ministry, Step: g.step.ID, Candidate: winner.Number, Text: g.localize(i18n.MemorySaved, conclusion.MemoryNote),
		})
	}
	if conclusion.IsBlocked {
		return nil, blockStep(g.step, conclusion)
	}
	return conclusion, nil
}

// logCandidate records a change in the state of the candidate with number, or of all candidates if number is 0.
func (g *candidateGroup) logCandidate(number int, phrase i18n.Phrase, args ...any) {
	g.addEvent(edict.Event{Kind: edict.EventCandidate, Actor: edict.Shangshu, Step: g.step.ID, Candidate: number, Text: g.localize(phrase, args...)})
	g.hasUnsavedState = true
}

// warnIfCandidatesUnused tells the user that the plan gives --candidates no effect.
func (r *run) warnIfCandidatesUnused() {
	isCompared := func(step edict.Step) bool { return step.Winner != 0 || r.NeedsCandidates(&step) }
	if r.Request.CandidateCount > 1 && !slices.ContainsFunc(r.Steps, isCompared) {
		r.addEvent(edict.Event{Kind: edict.EventNote, Actor: edict.Shangshu, Text: r.localize(i18n.CandidatesUnused, r.Request.CandidateCount)})
	}
}

// withCandidateStop returns a context that is cancelled with parent, or when the candidate with workKey is stopped. The caller
// must call cancel. A coroutine propagates the cancellation, so that several candidates' activities are cancelled in a
// deterministic order.
func (r *run) withCandidateStop(parent workflow.Context, workKey string) (ctx workflow.Context, cancel workflow.CancelFunc) {
	ctx, cancel = workflow.NewDisconnectedContext(parent)
	workflow.Go(ctx, func(ctx workflow.Context) {
		await(ctx, func() bool { return parent.Err() != nil || r.IsWorkStopped(workKey) })
		cancel()
	})
	return ctx, cancel
}
