package workflows

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// dispatch hands the approved plan to 尚书省. It blocks if the plan has checks and commands cannot run.
func (r *run) dispatch() {
	if !r.continueOrBlock(r.loadRosterOnce()) || !r.continueOrBlock(r.checkHandOff(edict.Zhongshu, edict.Shangshu)) {
		return
	}
	if r.HasChecks() && r.loadedRoster.NoCommandsReason != "" {
		r.block(&edict.Block{Cause: edict.CauseChecks, Reason: r.localize(i18n.ChecksCannotRun, r.loadedRoster.NoCommandsReason)})
		return
	}
	r.warnIfCandidatesUnused()
	doneCount := len(r.Steps.FilterByState(edict.StepDone))
	r.transition(edict.Executing, edict.Shangshu, r.localize(i18n.Dispatching, len(r.Steps)-doneCount, doneCount))
}

// stepResult is the result of a step's coroutine. conclusion and block are both nil if the step was halted.
type stepResult struct {
	step       *edict.Step
	conclusion *edict.Conclusion
	block      *edict.Block
}

// execute starts each step as soon as its dependencies have finished. If a step is blocked, the other steps run as far as
// they can before the edict is blocked.
func (r *run) execute(ctx workflow.Context) {
	r.CheckResults, r.Summary, r.Accepted = edict.CheckResults{}, "", false
	var firstBlock *edict.Block
	var results []stepResult
	waiting, runningCount := edict.StepSet{}, 0
	for {
		var starting []*edict.Step
		for i := range r.Steps {
			step := &r.Steps[i]
			if ctx.Err() != nil || waiting[step.ID] || !r.Steps.IsReady(step) {
				continue
			}
			if rejection := r.checkHandOff(edict.Shangshu, step.Ministry); rejection != nil {
				firstBlock, waiting[step.ID] = cmp.Or(firstBlock, rejection), true
				continue
			}
			r.startStep(step)
			starting = append(starting, step)
		}
		runningCount += len(starting)
		if runningCount == 0 {
			break
		}
		r.save()
		for _, step := range starting {
			workflow.Go(ctx, func(ctx workflow.Context) {
				conclusion, block := r.runStep(ctx, step)
				results = append(results, stepResult{step, conclusion, block})
			})
		}
		await(r.ctx, func() bool { return len(results) > 0 })
		for ; len(results) > 0; results = results[1:] { // more may arrive while a step is merged
			runningCount--
			if result := results[0]; result.conclusion != nil {
				r.concludeStep(result.step, result.conclusion)
			} else {
				firstBlock, waiting[result.step.ID] = cmp.Or(firstBlock, result.block), true
				r.transitionStep(result.step, edict.StepPending, edict.Shangshu, r.localize(i18n.StepParked))
			}
		}
	}
	if ctx.Err() == nil && r.continueOrBlock(firstBlock) && len(waiting) == 0 {
		r.finishExecution(ctx)
	}
}

func (r *run) startStep(step *edict.Step) {
	if step.Thread.Name == "" {
		step.Thread, step.StartedAt = r.NewThread(edict.StageExecute), workflow.Now(r.ctx)
	}
	r.transitionStep(step, edict.StepRunning, step.Ministry, r.localize(i18n.StepStarted, step.Title))
}

// runStep runs a ministry's turns: one activity for each model call, and one for each batch of slow tools.
func (r *run) runStep(ctx workflow.Context, step *edict.Step) (*edict.Conclusion, *edict.Block) {
	if r.NeedsCandidates(step) {
		return r.runCandidates(ctx, step)
	}
	await(ctx, func() bool { return !r.hasRunningCommand(step.ID, step.Winner) }) // a command may still be running from before a pause
	for ; !r.shouldContinueAsNew(); step.Thread.Turn++ {
		outcome, ok := r.executeTurn(ctx, edict.ActivityExecute, r.newStepTurn(step))
		if !ok || outcome.Block != nil {
			return nil, outcome.Block
		}
		if outcome.Conclusion != nil {
			if rejection := r.checkHandOff(step.Ministry, edict.Shangshu); rejection != nil {
				return nil, rejection
			}
		}
		step.Changes = outcome.Changes
		// A failed conversation cannot continue. A retry has the steering in its initial prompt.
		if outcome.Conclusion != nil && outcome.Conclusion.Failure == "" && !r.acceptConclusion(ctx, outcome.Conclusion) {
			continue
		}
		if outcome.Conclusion != nil && outcome.Conclusion.IsBlocked {
			return nil, blockStep(step, outcome.Conclusion)
		}
		if outcome.Conclusion != nil {
			return outcome.Conclusion, nil
		}
	}
	return nil, nil
}

func (r *run) newStepTurn(step *edict.Step) edict.Turn {
	return edict.Turn{Edict: r.ID, Agent: step.Ministry, Stage: edict.StageExecute, Step: step.ID, Candidate: step.Winner, Thread: step.Thread, Changes: step.Changes}
}

// blockStep ends the conversation of a step that needs the user. The step runs again, from its files so far.
func blockStep(step *edict.Step, conclusion *edict.Conclusion) *edict.Block {
	step.Report, step.Reason, step.Thread = conclusion.Document, conclusion.Summary, edict.Thread{}
	return &edict.Block{Cause: edict.CauseStepBlocked, Reason: conclusion.Summary, Step: step.ID}
}

// executeCommand runs an activity that a pause does not cancel. The activity saves its result in the store, where the turn
// reads it on resume.
func (r *run) executeCommand(ctx workflow.Context, activity string, turn edict.Turn, description string) (outcome edict.Outcome, ok bool) {
	if ctx.Err() != nil {
		return outcome, false
	}
	var result edict.Outcome
	var finished bool
	command := edict.Command{Agent: turn.Agent, Step: turn.Step, Candidate: turn.Candidate, Description: description}
	r.runningCommands = append(r.runningCommands, command)
	workflow.Go(r.commandCtx, func(ctx workflow.Context) {
		result, finished = r.executeTurnActivity(ctx, activity, turn, description)
		r.runningCommands = slices.DeleteFunc(r.runningCommands, func(c edict.Command) bool { return c == command })
	})
	await(ctx, func() bool { return !r.hasRunningCommand(turn.Step, turn.Candidate) })
	return result, finished
}

func (r *run) hasRunningCommand(id edict.StepID, candidate int) bool {
	return slices.ContainsFunc(r.runningCommands, func(c edict.Command) bool { return c.Step == id && c.Candidate == candidate })
}

// concludeStep ends a step. A failure skips only the steps that depend on it.
func (r *run) concludeStep(step *edict.Step, conclusion *edict.Conclusion) {
	step.Report, step.WroteUndeclaredPaths = cmp.Or(conclusion.Document, step.Report), conclusion.WroteUndeclaredPaths
	step.HasFindings = conclusion.HasFindings
	step.Reason, step.EndedAt = conclusion.Failure, workflow.Now(r.ctx)
	if conclusion.Failure != "" {
		r.transitionStep(step, edict.StepFailed, edict.Shangshu, conclusion.Failure)
		for _, dependent := range r.Steps.FilterByID(r.Steps.FindDependents(step.ID)).FilterByState(edict.StepPending) {
			skipped := r.Steps.Get(dependent.ID)
			skipped.Reason = r.localize(i18n.DependencyFailed, step.ID)
			r.transitionStep(skipped, edict.StepSkipped, edict.Shangshu, skipped.Reason)
		}
		return
	}
	if !r.mergeStep(step) {
		return
	}
	r.transitionStep(step, edict.StepDone, step.Ministry, conclusion.Summary)
	step.ProposesSkills = conclusion.ProposesSkills
	if step.Gate || step.ProposesSkills {
		step.Summary, step.GateApproved = conclusion.Summary, conclusion.SkipGate
	}
	if r.PlanApproval == edict.FastTrack {
		r.Summary = conclusion.Summary
	}
}

func (r *run) resetStep(step *edict.Step, reason string) {
	r.transitionStep(step, edict.StepPending, edict.Shangshu, reason)
	step.Reset(reason)
}

// finishExecution changes the edict's state when no step can run.
func (r *run) finishExecution(ctx workflow.Context) {
	var failures []string
	for _, step := range r.Steps.FilterByState(edict.StepFailed) {
		failures = append(failures, r.localize(i18n.WithReason, step.ID, step.Reason))
	}
	switch gatedStep := r.Steps.FindWaitingAtGate(); {
	case gatedStep != nil && len(r.Steps.FilterByState(edict.StepPending)) > 0:
		r.requestGateApproval(gatedStep)
	case len(r.Steps.FilterByState(edict.StepDone)) < len(r.Steps):
		r.end(ctx, edict.Incomplete, edict.Shangshu, r.localize(i18n.StepsFailed, i18n.JoinClauses(r.Lang, failures)))
	case r.PlanApproval == edict.FastTrack && !r.Steps[0].HasFindings && len(r.Inspections) == 0 && !r.HasUnseenSteering: // only an inspector can waive a finding
		r.transition(edict.Done, edict.Shangshu, r.localize(i18n.FastDone))
	case r.Request.Org.Purpose == edict.PurposeAlignment: // only the user reviews the Master's work
		r.Accepted, r.Summary = true, r.Steps[0].Summary
		fallthrough
	default:
		r.transition(edict.Inspecting, edict.Shangshu, r.localize(i18n.AllStepsDone))
	}
}
