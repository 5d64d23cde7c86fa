package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/formats"
	"sansheng/internal/workspace/protect"
)

// CheckFiles returns the findings about outputs, protected paths and deleted test files. It runs no command.
func (t *Task) CheckFiles(ctx context.Context) (findings []edict.Finding, err error) {
	changes := t.getChanges()
	for _, step := range t.Steps {
		outputFindings, err := t.checkOutputs(ctx, step, changes)
		if err != nil {
			return nil, err
		}
		findings = append(findings, outputFindings...)
	}
	protected, err := protect.Compile(t.ProtectedGlobs)
	if err != nil {
		return nil, fmt.Errorf("compile the protected globs: %w", err)
	}
	protectedPaths := slices.DeleteFunc(changes.Paths(), func(path string) bool {
		return !protected.Matches(path) || t.EdictOriginal != nil && t.EdictOriginal[path] == changes[path].To
	})
	return slices.Concat(findings,
		t.groupByAuthor(protectedPaths, edict.FindingProtectedFileChanged, i18n.FindingProtectedChanged),
		t.groupByAuthor(listDeletedTestFiles(changes), edict.FindingTestRemoved, i18n.FindingTestFilesDeleted),
	), nil
}

// checkOutputs validates the outputs of step. It does not validate the format of a file that the edict has not changed.
func (t *Task) checkOutputs(ctx context.Context, step Step, changes workspace.Changes) (findings []edict.Finding, err error) {
	missing := slices.DeleteFunc(slices.Clone(step.Outputs), t.Final.Has)
	if len(missing) > 0 {
		findings = append(findings, t.newFinding(edict.FindingOutputInvalid, step.ID, i18n.OutputsMissing, t.formatNames(missing)))
	}
	hasChangedOutput := slices.ContainsFunc(append(changes.Paths(), step.ChangedPaths...), func(path string) bool { return isWithinAny(path, step.Outputs) })
	if !hasChangedOutput && !step.HasEarlierWork && len(missing) < len(step.Outputs) {
		findings = append(findings, t.newFinding(edict.FindingOutputUnchanged, step.ID, i18n.FindingOutputsUnchanged, step.ID, t.formatNames(step.Outputs)))
	}
	for _, path := range changes.Paths() {
		file := changes[path].To
		// A file in an output directory may be malformed on purpose, or a template, unless it is a document.
		isDeclared := slices.Contains(step.Outputs, path) || isWithinAny(path, step.Outputs) && formats.IsDocument(path)
		if !isDeclared || !file.Exists() || file.Mode == workspace.Symlink {
			continue
		}
		content, err := t.Final.ReadContent(ctx, file)
		if err != nil {
			return nil, fmt.Errorf("read the output %s: %w", path, err)
		}
		if err := formats.Validate(ctx, path, content); i18n.FormatInvalid.Is(err) {
			findings = append(findings, edict.Finding{Kind: edict.FindingOutputInvalid, Step: t.findAuthor(path), Detail: i18n.LocalizeError(err, t.Lang)})
		} else if err != nil {
			return nil, fmt.Errorf("validate the output %s: %w", path, err)
		}
	}
	return findings, nil
}

// listDeletedTestFiles returns the deleted files that define tests, except those that were only moved.
func listDeletedTestFiles(changes workspace.Changes) []string {
	isKept := map[edict.Hash]bool{}
	for _, change := range changes {
		isKept[change.To.Hash] = true
	}
	return slices.DeleteFunc(changes.Paths(), func(path string) bool {
		return changes[path].To.Exists() || isKept[changes[path].From.Hash] || !testSourcePattern.MatchString(path)
	})
}

// groupByAuthor returns one finding for each step that changed any of paths. detail takes the list of that step's paths.
func (t *Task) groupByAuthor(paths []string, kind edict.FindingKind, detail i18n.Phrase) (findings []edict.Finding) {
	pathsByStep := map[edict.StepID][]string{}
	for _, path := range paths {
		author := t.findAuthor(path)
		pathsByStep[author] = append(pathsByStep[author], path)
	}
	for _, step := range slices.Sorted(maps.Keys(pathsByStep)) {
		findings = append(findings, t.newFinding(kind, step, detail, t.formatNames(pathsByStep[step])))
	}
	return findings
}

func isWithinAny(path string, outputs []string) bool {
	return slices.ContainsFunc(outputs, func(output string) bool { return edict.IsWithin(path, output) })
}
