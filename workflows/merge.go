package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// mergeStep merges a step's changes with those of concurrent steps that have finished, and makes it depend on
// those that changed the same files. It reports false if a conflict has sent the step back.
func (r *run) mergeStep(step *edict.Step) bool {
	// Declared outputs never overlap, so two steps can conflict only if at least one wrote undeclared paths.
	concurrent := slices.DeleteFunc(r.Steps.FilterByID(r.Steps.FindConcurrent(step.ID)).FilterByState(edict.StepDone),
		func(other edict.Step) bool { return !other.WroteUndeclaredPaths && !step.WroteUndeclaredPaths })
	if len(concurrent) == 0 {
		return true
	}
	var result *edict.MergeResult
	input := edict.MergeInput{Record: r.Snapshot(), Step: step.ID, Concurrent: concurrent}
	must(executeLocal(r.ctx, edict.ActivityMergeStep, input).Get(r.ctx, &result))
	if result == nil {
		return true
	}
	if result.FirstStep != "" {
		result.Steps = []edict.StepID{result.FirstStep}
	}
	step.After, step.Changes = slices.Concat(step.After, result.Steps), result.Changes
	others := i18n.JoinList(r.Lang, result.Steps)
	if len(result.Paths) > 0 {
		r.resetStep(step, r.localize(i18n.MergeConflict, others, i18n.JoinList(r.Lang, result.Paths)))
		return false
	}
	r.addEvent(edict.Event{Kind: edict.EventNote, Actor: edict.Shangshu, Step: step.ID, Text: r.localize(i18n.StepMerged, others)})
	return true
}

// adoptProposedSteps replaces the steps with those of the approved draft, and keeps all finished work.
func (r *run) adoptProposedSteps() {
	previous := r.Steps
	r.Steps, r.ProposedSteps = r.ProposedSteps.ReuseResults(previous), nil
	hasReplacedWork := slices.ContainsFunc(previous, func(old edict.Step) bool {
		step := r.Steps.Get(old.ID)
		return (old.Changes != "" || old.Thread.Name != "" || len(old.Candidates) > 0) && (step == nil || step.State != edict.StepDone)
	})
	if !hasReplacedWork || workflow.GetVersion(r.ctx, "retain-finished-work", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return
	}
	var updated edict.Steps
	must(executeLocal(r.ctx, edict.ActivityRecoverTurns, r.ID, previous).Get(r.ctx, &updated))
	r.Steps.InheritCandidates(updated)
	if removed := r.RetainWork(updated); len(removed) > 0 {
		r.addEvent(edict.Event{Kind: edict.EventNote, Actor: edict.Shangshu, Text: r.localize(i18n.WorkRetained, i18n.JoinList(r.Lang, removed))})
	}
}
