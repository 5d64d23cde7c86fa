package engine

import (
	"context"
	"errors"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

// RunMergedChecks compares the merged files with the original ones under every check.
func (e *Engine) RunMergedChecks(ctx context.Context, attempt *Attempt) (edict.Outcome, error) {
	if err := e.writeWorkDirMarker(attempt.Turn.Edict); err != nil {
		return edict.Outcome{}, err
	}
	if attempt.Snapshot.State != edict.Inspecting {
		return edict.Outcome{}, nil
	}
	if err := e.sandbox.CheckReady(ctx); err != nil {
		return attempt.NewBlockedOutcome(edict.CauseChecks, i18n.ChecksCannotRun, err), nil
	}
	conclusion, effectName := &edict.Conclusion{}, attempt.Turn.Thread.Name+"/checks"
	if effectState, err := e.Store.Turns.BeginEffect(ctx, attempt.Turn.Edict, effectName, &conclusion.CheckResults); err != nil || effectState == store.EffectFinished {
		return edict.Outcome{Conclusion: conclusion}, err
	}
	if _, err := e.installForAttempt(ctx, attempt, attempt.listDependencies()); err != nil {
		return attempt.blockOnInstallError(ctx, err)
	}
	task, err := buildEdictTask(ctx, attempt.Snapshot, attempt.Files)
	if err != nil {
		return edict.Outcome{}, err
	}
	checks, findings, err := task.RunChecks(ctx, e.newCheckRunner(attempt))
	if err := errors.Join(err, attempt.Snapshot.Err()); err != nil {
		return edict.Outcome{}, err
	}
	var events []edict.Event
	for _, check := range checks {
		event := attempt.Turn.NewEvent(edict.EventCheck, attempt.formatCheckResult(check))
		event.Step = check.Step
		events = append(events, event)
	}
	if conclusion.CheckResults.Checks, err = e.Store.PutJSON(ctx, checks); err != nil {
		return edict.Outcome{}, err
	}
	if conclusion.CheckResults.Findings, err = e.Store.PutJSON(ctx, maskFindings(ctx, attempt, findings)); err != nil {
		return edict.Outcome{}, err
	}
	return edict.Outcome{Conclusion: conclusion}, e.Store.Turns.FinishEffect(ctx, attempt.Turn.Edict, effectName, conclusion.CheckResults, events)
}
