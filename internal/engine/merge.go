package engine

import (
	"context"
	"fmt"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/engine/transcript"
)

// maxConflictPaths limits the conflicting paths in the workflow's history. The step's prompt and the log list them all.
const maxConflictPaths = 200

// MergeStep merges a step's changes with those of the finished steps that ran concurrently. It returns nil if
// none of them changed the same files.
func (e *Engine) MergeStep(ctx context.Context, input edict.MergeInput) (*edict.MergeResult, error) {
	record := input.Record.Snapshot()
	step := record.Steps.Get(input.Step)
	stepChanges, err := e.Loader.LoadChanges(ctx, step.Changes)
	if err != nil {
		return nil, fmt.Errorf("load the changes of step %s: %w", step.ID, err)
	}
	var result edict.MergeResult
	for _, other := range input.Concurrent {
		otherChanges, err := e.Loader.LoadChanges(ctx, other.Changes)
		if err != nil {
			return nil, fmt.Errorf("load the changes of step %s: %w", other.ID, err)
		}
		if len(stepChanges.FindConflicts(otherChanges)) > 0 {
			result.Steps = append(result.Steps, other.ID)
		}
	}
	if result.Steps == nil {
		return nil, nil
	}
	step.After = slices.Concat(step.After, result.Steps)
	files, err := e.Loader.Open(ctx, record.GetInputLayers(step.ID), step.Changes)
	if err != nil {
		return nil, fmt.Errorf("merge step %s: %w", step.ID, err)
	}
	conflicts := files.Conflicts()
	result.Paths = slices.DeleteFunc(conflicts.Paths(), func(path string) bool { return conflicts[path] != stepChanges[path] })
	if len(result.Paths) > 0 {
		// The next attempt merges again when it opens its files, and is then shown the edits that conflict.
		result.Paths, result.Changes = result.Paths[:min(len(result.Paths), maxConflictPaths)], step.Changes
		return &result, nil
	}
	changes, blobs := files.Seal()
	result.Changes = changes
	return &result, e.Store.PutBlobs(ctx, blobs...)
}

// RecoverTurns returns steps with the result of each turn that was saved while a pause was taking effect, and
// that the workflow therefore never received.
func (e *Engine) RecoverTurns(ctx context.Context, id edict.ID, steps edict.Steps) (edict.Steps, error) {
	steps = steps.Clone()
	for i, step := range steps {
		if err := e.recoverCandidateTurns(ctx, id, steps, &steps[i]); err != nil {
			return nil, err
		}
		if step.State != edict.StepPending || step.Thread.Name == "" {
			continue
		}
		thread, err := transcript.Load(ctx, e.Store, id, step.Thread)
		if err != nil {
			return nil, fmt.Errorf("load the conversation of step %s: %w", step.ID, err)
		}
		if thread.Response == nil {
			turn := edict.Turn{Edict: id, Step: step.ID, Thread: step.Thread, Changes: step.Changes}
			if steps[i].Changes, err = e.recoverAgentChanges(ctx, steps, turn, thread.Reply); err != nil {
				return nil, err
			}
			continue
		}
		steps[i].Changes = thread.Response.Outcome.Changes
		if conclusion := thread.Response.Outcome.Conclusion; conclusion != nil {
			steps[i].Report = conclusion.Document
		}
	}
	return steps, nil
}
