package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/engine/verify"
	"sansheng/internal/engine/verify/trace"
	"sansheng/internal/tools"
	"sansheng/internal/tools/fetch"
	"sansheng/internal/workspace"
	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/formats"
	"sansheng/internal/workspace/repo"
)

// textProbeBytes is how much of an input is read to decide whether it is text.
const textProbeBytes = 4 << 10

// buildTask returns the task of verifying how files differ from original. It has no steps yet.
func buildTask(ctx context.Context, snap *snapshot.Snapshot, original edict.Layers, files *workspace.Workspace) (*verify.Task, error) {
	originalFiles, err := snap.Loader.Open(ctx, original, "")
	if err != nil {
		return nil, fmt.Errorf("open the original files: %w", err)
	}
	task := &verify.Task{
		Lang: snap.Lang, Original: originalFiles.Tree(), Final: files.Derive(files.Tree(), nil),
		ProtectedGlobs: snap.Request.ProtectedGlobs, Masker: snap.LoadMasker(),
	}
	for _, step := range snap.Steps {
		task.PlanOutputs = append(task.PlanOutputs, step.Outputs...)
	}
	return task, nil
}

// buildEdictTask returns the task of verifying files as the result of the whole edict.
func buildEdictTask(ctx context.Context, snap *snapshot.Snapshot, files *workspace.Workspace) (*verify.Task, error) {
	task, err := buildTask(ctx, snap, snap.GetOriginalLayers(), files)
	if err != nil {
		return nil, err
	}
	task.UserChecks = snap.Request.Checks
	plan := snap.LoadApprovedPlan()
	for _, step := range snap.Steps.SortTopologically() {
		definition, findErr := plan.FindTask(step.ID)
		changes, loadErr := snap.Loader.LoadChanges(ctx, step.Changes)
		if err := errors.Join(snap.Err(), findErr, loadErr); err != nil {
			return nil, err
		}
		task.Steps = append(task.Steps, verify.Step{Task: definition, ChangedPaths: changes.Paths()})
	}
	return task, snap.Err()
}

// buildStepTask returns the task of verifying what the attempt's step has changed. Only the step of a one-step plan gets the
// user's checks, because another step may be the cause of their failure.
func buildStepTask(ctx context.Context, attempt *Attempt) (*verify.Task, error) {
	snap := attempt.Snapshot
	task, err := buildTask(ctx, snap, snap.GetInputLayers(attempt.Step.ID), attempt.Files)
	if err != nil {
		return nil, err
	}
	plan := snap.LoadApprovedPlan()
	definition, err := plan.FindTask(attempt.Step.ID)
	if err := errors.Join(snap.Err(), err); err != nil {
		return nil, err
	}
	step := verify.Step{Task: definition, ChangedPaths: attempt.Files.OwnChanges().Paths()}
	for _, hash := range snap.RetainedChanges[snap.Request.InheritedLayerCount:] {
		changes, err := snap.Loader.LoadChanges(ctx, hash)
		if err != nil {
			return nil, fmt.Errorf("load the work of an earlier plan: %w", err)
		}
		step.HasEarlierWork = step.HasEarlierWork || slices.ContainsFunc(changes.Paths(), attempt.Step.OverlapsOutput)
	}
	task.Steps, task.SkipBefore = []verify.Step{step}, len(snap.Steps) > 1 && !attempt.isCompeting
	if len(snap.Steps) == 1 {
		task.UserChecks = snap.Request.Checks
	}
	dependencies := snap.Steps.FindDependencies(attempt.Step.ID)
	for _, other := range plan.Steps {
		if dependencies[other.ID] {
			task.DependencyChecks = append(task.DependencyChecks, other.Checks...)
		}
	}
	if len(task.ProtectedGlobs) > 0 {
		original, err := snap.Loader.Open(ctx, snap.GetOriginalLayers(), "")
		if err != nil {
			return nil, fmt.Errorf("open the original files: %w", err)
		}
		task.EdictOriginal = original.Tree()
	}
	return task, nil
}

// verifyFiles returns the findings that need no command. reports are those of the steps whose sources and commands support
// the task's documents.
func verifyFiles(ctx context.Context, snap *snapshot.Snapshot, task *verify.Task, reports []edict.Report, checks []edict.Check) ([]edict.Finding, error) {
	findings, err := task.CheckFiles(ctx)
	if err != nil || snap.Request.Org.ModifiesOrg() { // the court writes those documents itself
		return findings, err
	}
	documentFindings, err := task.TraceDocuments(ctx, func() (verify.Evidence, error) { return loadEvidence(ctx, snap, reports, checks) })
	return append(findings, documentFindings...), err
}

// maskFindings numbers findings, and hides the credentials in the test names and sentences that they quote.
func maskFindings(ctx context.Context, attempt *Attempt, findings []edict.Finding) []edict.Finding {
	findings = edict.NumberFindings(findings)
	for i := range findings {
		findings[i].Detail = attempt.Snapshot.LoadMasker().Mask(ctx, findings[i].Detail)
	}
	return findings
}

// loadEvidence returns the user's words and inputs, the pages and commands in reports, and the output of checks.
func loadEvidence(ctx context.Context, snap *snapshot.Snapshot, reports []edict.Report, checks []edict.Check) (verify.Evidence, error) {
	evidence := verify.Evidence{IsRepository: snap.Request.Repo != ""}
	evidence.AuthoredText = map[string]string{}
	evidence.ImagePaths = attach.ListImages(snap.LoadAttachments())
	evidence.Edict = snap.LoadText(snap.Request.Text)
	for _, input := range snap.UserInputs {
		evidence.Edict += "\n\n" + snap.LoadText(input.Text)
	}
	addSource := func(url, name string, text edict.Hash) {
		open := func() (io.ReadCloser, error) { return snap.Store.OpenBlob(ctx, text) }
		evidence.Sources = append(evidence.Sources, trace.Source{URL: url, Name: name, Open: open})
	}
	original, err := snap.Loader.Open(ctx, snap.GetOriginalLayers(), "")
	if err != nil {
		return evidence, fmt.Errorf("open the original files: %w", err)
	}
	tree := original.Tree()
	for _, path := range tree.Paths() {
		// Without a repository, the files outside the inputs are the results of the edict that this one follows.
		isInput := edict.IsWithin(path, edict.InputsDir)
		if edict.IsWithin(path, attach.TextDir) || edict.IsWithin(path, repo.HistoryDir) || !isInput && evidence.IsRepository {
			continue
		}
		evidence.HasSources = evidence.HasSources || isInput
		if converted := tree[attach.GetTextPath(path)]; converted.Exists() {
			addSource("", path, converted.Hash)
		} else if head := snap.LoadPrefix(tree[path].Hash, textProbeBytes); tools.IsText([]byte(strings.ToValidUTF8(string(head), ""))) {
			addSource("", path, tree[path].Hash)
		}
	}
	for _, report := range append(snap.LoadRetainedReports(), reports...) {
		for _, page := range report.Sources {
			evidence.HasSources = true
			addSource(page.URL, page.Title, page.Text)
		}
		for _, log := range snap.LoadCommandLogs(report) {
			hasEarlierDocument := slices.ContainsFunc(slices.Collect(maps.Keys(evidence.AuthoredText)), formats.IsProse)
			parser := webResultParser{requestedURLs: map[string][]string{}}
			for _, entry := range log.Entries {
				pages := parser.listSources(entry)
				evidence.Sources, evidence.HasSources = append(evidence.Sources, pages...), evidence.HasSources || len(pages) > 0
				if len(pages) > 0 && isWebTool(entry.Tool) { // as a command's output, one page would support a citation of another
					continue
				}
				evidence.Commands = append(evidence.Commands, trace.Command{Input: entry.Input, Output: entry.Output})
				if !hasEarlierDocument && !entry.FollowsDocument {
					evidence.EarlyCommandCount++
				}
			}
			for path, text := range log.AuthoredText {
				evidence.AuthoredText[path] += text
			}
		}
	}
	for _, check := range checks {
		evidence.Commands = append(evidence.Commands, trace.Command{Input: check.Command, Output: check.Output})
	}
	return evidence, snap.Err()
}

// listToolSources returns the output of an external tool as the page of each URL that the tool was asked for.
func listToolSources(entry edict.CommandEntry) (sources []trace.Source) {
	if entry.Tool == tools.Run || strings.HasPrefix(entry.Output, toolErrorPrefix) { // a command can print anything
		return nil
	}
	for _, url := range fetch.ExtractLinks(entry.Input) {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(entry.Output)), nil }
		sources = append(sources, trace.Source{URL: url, Name: url, Open: open})
	}
	return sources
}
