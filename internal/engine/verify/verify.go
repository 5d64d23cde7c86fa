// Package verify gathers the evidence about a result that needs no model: it runs checks on the original and the final files,
// validates outputs, and looks up the figures of documents in their sources. It knows nothing of conversations.
//
//	checks, findings, err := task.RunChecks(ctx, checkRunner)
//	findings, err = task.CheckFiles(ctx)
//	findings, err = task.TraceDocuments(ctx, evidence)
//
// docs/reference/verification.md has the rules.
package verify

import (
	"slices"

	"sansheng/internal/workspace/credentials"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
	"sansheng/internal/workspace"
)

// Limits on the detail of a finding.
const (
	maxListedNames  = 20
	maxNameBytes    = 200
	maxCommandBytes = 300
)

// Task is a change to verify: one step's, or a whole edict's.
type Task struct {
	Lang i18n.Lang
	// Original is the files before the change. Their content must be readable through Final.
	Original workspace.Tree
	Final    *workspace.Workspace
	// Steps made the change, and are in topological order.
	Steps []Step
	// PlanOutputs lists the declared outputs of every step of the plan.
	PlanOutputs []string
	// UserChecks and ProtectedGlobs are as in [edict.Request].
	UserChecks, ProtectedGlobs []string
	// DependencyChecks are the checks of the steps that a single step depends on. One runs only if that step has edited its tests.
	DependencyChecks []string
	// EdictOriginal, if not nil, is the files before the whole edict. A step may restore a protected file to its version there.
	EdictOriginal workspace.Tree
	// Masker hides credentials in text before a finding truncates it. It may be nil.
	Masker *credentials.Masker
	// SkipBefore omits the runs that serve only [edict.Check.Before] and [edict.Check.DetectsChange].
	SkipBefore bool
}

// Step is a step's definition and the paths that it has changed.
type Step struct {
	edict.Task
	ChangedPaths []string
	// HasEarlierWork is set if a plan that an amendment has replaced changed one of the outputs.
	HasEarlierWork bool
}

// getChanges returns how the final files differ from the original ones, apart from the inputs.
func (t *Task) getChanges() workspace.Changes {
	changes := workspace.CompareTrees(t.Original, t.Final.Tree())
	for path := range changes {
		if edict.IsWithin(path, edict.InputsDir) {
			delete(changes, path)
		}
	}
	return changes
}

// findAuthor returns the last step that changed path, or "".
func (t *Task) findAuthor(path string) edict.StepID {
	for _, step := range slices.Backward(t.Steps) {
		if slices.Contains(step.ChangedPaths, path) {
			return step.ID
		}
	}
	return ""
}

func (t *Task) newFinding(kind edict.FindingKind, step edict.StepID, detail i18n.Phrase, args ...any) edict.Finding {
	return edict.Finding{Kind: kind, Step: step, Detail: detail.Format(t.Lang, args...)}
}

// formatNames lists the first maxListedNames of names, and counts the others.
func (t *Task) formatNames(names []string) string {
	var items []string
	for _, name := range names[:min(len(names), maxListedNames)] {
		items = append(items, textutil.TruncateLine(t.Masker.MaskKnown(name), maxNameBytes))
	}
	if len(names) > maxListedNames {
		items = append(items, i18n.AndMore.Format(t.Lang, len(names)-maxListedNames))
	}
	return i18n.JoinList(t.Lang, items)
}
