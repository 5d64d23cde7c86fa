package verify

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
	"sansheng/internal/engine/verify/runner"
	"sansheng/internal/workspace"
)

// maxParallelChecks limits the checks of one task that run at once. Each has up to four runs.
var maxParallelChecks = max(4, runtime.NumCPU())

// Run identifies one run of a check.
type Run struct {
	// Step is empty for a check that the user gave.
	Step    edict.StepID
	Command string
	// Files must not be changed.
	Files *workspace.Workspace
	// IsRerun requests a second result for a run that has failed.
	IsRerun bool
}

// CheckRunner runs a check in a clean copy of its files. It is called concurrently, and should run equal runs only once.
type CheckRunner interface {
	RunCheck(ctx context.Context, run Run) (runner.Result, error)
}

// listChecks returns each distinct command with its owner: the user, or else the last step that has it.
func (t *Task) listChecks() (checks []Run) {
	addCheck := func(step edict.StepID, command string) {
		checks = slices.DeleteFunc(checks, func(check Run) bool { return check.Command == command })
		checks = append(checks, Run{Step: step, Command: command})
	}
	for _, command := range t.DependencyChecks {
		classifier := newTestClassifier(command, t.PlanOutputs)
		if slices.ContainsFunc(t.Steps[0].ChangedPaths, func(path string) bool { return t.Original[path].Exists() && classifier.isTest(path) }) {
			addCheck(t.Steps[0].ID, command)
		}
	}
	for _, step := range t.Steps {
		for _, command := range step.Checks {
			addCheck(step.ID, command)
		}
	}
	for _, command := range t.UserChecks {
		addCheck("", command)
	}
	return checks
}

// hasBaseline reports whether there is an original file that could fail a check.
func (t *Task) hasBaseline() bool {
	for path := range t.Original {
		if !edict.IsWithin(path, edict.InputsDir) {
			return true
		}
	}
	return false
}

// RunBaselines runs each check on the original files, so that checkRunner has those results when RunChecks needs them.
func (t *Task) RunBaselines(ctx context.Context, checkRunner CheckRunner) error {
	if !t.hasBaseline() {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelChecks)
	original := t.Final.Derive(t.Original, nil)
	for _, check := range t.listChecks() {
		check.Files = original
		group.Go(func() error {
			_, err := checkRunner.RunCheck(ctx, check)
			return err
		})
	}
	return group.Wait()
}

// RunChecks runs every check, and returns the results and what they show. A check that fails is a finding, not an error.
func (t *Task) RunChecks(ctx context.Context, checkRunner CheckRunner) ([]edict.Check, []edict.Finding, error) {
	runs := t.listChecks()
	checks, findings := make([]edict.Check, len(runs)), make([][]edict.Finding, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelChecks)
	for i, run := range runs {
		group.Go(func() error {
			results, err := t.runCheck(ctx, checkRunner, run)
			if err == nil {
				checks[i], findings[i] = results.summarize(), results.listFindings()
			}
			return err
		})
	}
	err := group.Wait()
	return checks, slices.Concat(findings...), err
}

// runCheck runs one check, concurrently, on each combination of code and tests whose result is needed.
func (t *Task) runCheck(ctx context.Context, checkRunner CheckRunner, check Run) (*comparison, error) {
	classifier := newTestClassifier(check.Command, t.PlanOutputs)
	variants, err := t.buildVariants(ctx, classifier)
	if err != nil {
		return nil, err
	}
	c := &comparison{Task: t, check: check, variants: variants, executedPaths: classifier.executedPaths}
	group, groupCtx := errgroup.WithContext(ctx)
	startRun := func(files *workspace.Workspace, result *runner.Result) {
		group.Go(func() (err error) {
			*result, err = checkRunner.RunCheck(groupCtx, Run{Step: check.Step, Command: check.Command, Files: files})
			return err
		})
	}
	startRun(t.Final, &c.final)
	if t.hasBaseline() {
		startRun(t.Final.Derive(t.Original, nil), &c.baseline)
	}
	if !t.SkipBefore {
		startRun(variants.originalCodeFinalTests, &c.withoutChange)
	}
	if len(variants.editedTests) > 0 || len(variants.changedTests) > 0 && slices.ContainsFunc(t.Original.Paths(), testSourcePattern.MatchString) {
		startRun(variants.finalCodeOriginalTests, &c.withOriginalTests)
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if t.SkipBefore && len(c.baseline.Tests) == 0 && len(listFailures(c.final)) > 0 { // see isPreexisting
		check.Files = variants.originalCodeFinalTests
		if c.withoutChange, err = checkRunner.RunCheck(ctx, check); err != nil {
			return nil, err
		}
	}
	if c.mayBeFlaky() {
		check.Files, check.IsRerun = t.Final, true
		rerun, err := checkRunner.RunCheck(ctx, check)
		if err != nil {
			return nil, err
		}
		c.applyRerun(rerun)
	}
	return c, nil
}
