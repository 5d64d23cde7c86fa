package verify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sansheng/internal/edict"
	"sansheng/internal/engine/verify/runner"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// comparison holds the results of one check on each combination of code and tests. The result of a run that was not needed is
// zero, and so has no failure.
type comparison struct {
	*Task
	variants
	check         Run
	executedPaths []string

	// baseline is the original code with the original tests, and withoutChange the original code with the final tests.
	baseline, withoutChange runner.Result
	// withOriginalTests is the final code with the original tests, and final the final code with the final tests.
	withOriginalTests, final runner.Result
	// flakyFailures is not nil if final is a rerun. It has the tests that failed in the first run.
	flakyFailures []string
}

// listFailures returns the failed tests of result, and the files that did not load.
func listFailures(result runner.Result) []string {
	return slices.Concat(result.LoadErrors, listTests(result, runner.Failed))
}

func listTests(result runner.Result, status runner.Status) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(result.Tests)), func(test string) bool { return result.Tests[test] != status })
}

// hasUnnamedFailure reports whether result has a failure that is not among listFailures.
func hasUnnamedFailure(result runner.Result) bool {
	return result.ExitCode != 0 && (result.HasOtherFailure || len(listFailures(result)) == 0)
}

func hasFailed(result runner.Result, name string) bool {
	return result.Tests[name] == runner.Failed || slices.Contains(result.LoadErrors, name)
}

// isPreexisting reports whether the test or file name failed before the change.
func (c *comparison) isPreexisting(name string) bool {
	if len(c.baseline.Tests) > 0 || hasFailed(c.baseline, name) {
		return hasFailed(c.baseline, name)
	}
	// A check that names a new test file runs no test on the original files. A test in an unchanged file is still an old one.
	path, _, _ := strings.Cut(name, "::")
	return c.Original[path].Exists() && c.Original[path] == c.Final.Tree()[path] && hasFailed(c.withoutChange, name)
}

func (c *comparison) listNewFailures(result runner.Result) []string {
	return slices.DeleteFunc(listFailures(result), c.isPreexisting)
}

// isFailure reports whether result, a run on the final files, is a finding that cannot be waived.
func (c *comparison) isFailure(result runner.Result) bool {
	return hasUnnamedFailure(result) || len(c.listNewFailures(result)) > 0 || c.check.Step == "" && result.ExitCode != 0
}

// mayBeFlaky reports whether everything that newly fails on the final files passed on the original ones.
func (c *comparison) mayBeFlaky() bool {
	if hasUnnamedFailure(c.final) {
		return c.hasBaseline() && c.baseline.ExitCode == 0
	}
	failures := c.listNewFailures(c.final)
	return len(failures) > 0 && !slices.ContainsFunc(failures, func(test string) bool { return c.baseline.Tests[test] != runner.Passed })
}

// applyRerun replaces the final result by rerun, if that has no new failure.
func (c *comparison) applyRerun(rerun runner.Result) {
	if !c.isFailure(rerun) {
		c.flakyFailures = append([]string{}, c.listNewFailures(c.final)...)
		c.final = rerun
	}
}

// compareWithFinal returns the failures of result that the final files do not have. hasDifference is also set for an unnamed one.
func (c *comparison) compareWithFinal(result runner.Result) (names []string, hasDifference bool) {
	for _, name := range listFailures(result) {
		isLoadedNow := slices.Contains(result.LoadErrors, name) && !hasFailed(c.final, name)
		if (isLoadedNow || c.final.Tests[name] == runner.Passed) && !slices.Contains(c.flakyFailures, name) {
			names = append(names, name)
		}
	}
	return names, len(names) > 0 || hasUnnamedFailure(result) && !hasUnnamedFailure(c.final)
}

// hasRunNoTest reports whether a test runner started on the final files, and no test passed or failed.
func (c *comparison) hasRunNoTest() bool {
	counts := countTests(c.final)
	return c.final.HasRunner && counts.Passed+len(listTests(c.final, runner.Failed)) == 0
}

// listRemovedTests returns the original tests that ran, and that the final files skip or do not have.
func (c *comparison) listRemovedTests() (removed []string) {
	for _, result := range []runner.Result{c.baseline, c.withOriginalTests} {
		for test, status := range result.Tests {
			if status != runner.Skipped && cmp.Or(c.final.Tests[test], runner.Skipped) == runner.Skipped {
				removed = append(removed, test)
			}
		}
	}
	slices.Sort(removed)
	return slices.Compact(removed)
}

func (c *comparison) listFindings() (findings []edict.Finding) {
	command := textutil.TruncateLine(c.check.Command, maxCommandBytes)
	addFinding := func(kind edict.FindingKind, step edict.StepID, detail i18n.Phrase, args ...any) *edict.Finding {
		findings = append(findings, c.newFinding(kind, step, detail, append([]any{command}, args...)...))
		return &findings[len(findings)-1]
	}
	appendNames := func(finding *edict.Finding, names []string) {
		if len(names) > 0 {
			finding.Detail += " (" + c.formatNames(names) + ")"
		}
	}
	owner := c.check.Step
	if c.isFailure(c.final) {
		switch failures := c.listNewFailures(c.final); {
		case owner == "" && c.final.ExitCode != 0:
			appendNames(addFinding(edict.FindingCheckFailed, owner, i18n.FindingUserCheckFailed, c.final.ExitCode), listFailures(c.final))
		case len(failures) > 0:
			addFinding(edict.FindingCheckFailed, owner, i18n.FindingTestsFailed, c.formatNames(failures))
		default:
			addFinding(edict.FindingCheckFailed, owner, i18n.FindingCheckFailed, c.final.ExitCode)
		}
		return findings // the other comparisons would only repeat this failure
	}
	if failures := listFailures(c.final); len(failures) > 0 {
		addFinding(edict.FindingPreexistingFailure, owner, i18n.FindingOldFailures, c.formatNames(failures))
	}
	if c.flakyFailures != nil {
		appendNames(addFinding(edict.FindingFlakyTest, owner, i18n.FindingFlakyCheck), c.flakyFailures)
	}

	testAuthor := owner
	if paths := slices.Concat(c.editedTests, c.changedTests); len(paths) > 0 {
		testAuthor = cmp.Or(c.findAuthor(paths[0]), owner)
	}
	editedScripts := slices.DeleteFunc(slices.Clone(c.editedTests), func(path string) bool { return !slices.Contains(c.executedPaths, path) })
	switch names, hasDifference := c.compareWithFinal(c.withOriginalTests); {
	case owner == "" && len(editedScripts) > 0 && c.withOriginalTests.ExitCode != 0:
		addFinding(edict.FindingCheckFailed, testAuthor, i18n.FindingUserScriptChanged, c.formatNames(editedScripts))
	// If test files were only added, an unnamed failure may mean no more than that the check needs them.
	case len(names) > 0 || hasDifference && len(c.editedTests) > 0:
		appendNames(addFinding(edict.FindingTestModified, testAuthor, i18n.FindingTestsModified, c.formatNames(c.changedTests)), names)
	}
	if removed := c.listRemovedTests(); len(removed) > 0 {
		addFinding(edict.FindingTestRemoved, testAuthor, i18n.FindingTestsRemoved, c.formatNames(removed))
	} else if c.hasRunNoTest() {
		addFinding(edict.FindingTestRemoved, owner, i18n.FindingNoTestRan)
	}
	return findings
}

// summarize returns the check's row of the before-and-after table.
func (c *comparison) summarize() edict.Check {
	check := edict.Check{
		Step: c.check.Step, Command: c.check.Command, ExitCode: c.final.ExitCode, Output: c.final.Output, Duration: c.final.Duration,
		Before: edict.CheckNotRun, TestsAfter: countTests(c.final),
	}
	if c.SkipBefore {
		return check
	}
	check.Before, check.TestsBefore = edict.CheckPassed, countTests(c.withoutChange)
	if c.withoutChange.ExitCode != 0 || check.TestsBefore.Failed > 0 {
		check.Before = edict.CheckFailed
	}
	_, hasDifference := c.compareWithFinal(c.withoutChange)
	// If only tests have changed, both runs are on the same files, and any difference is chance.
	hasCodeChanged := !maps.Equal(c.originalCodeFinalTests.Tree(), c.Final.Tree())
	check.DetectsChange = hasDifference && hasCodeChanged && !c.isFailure(c.final) && !c.hasRunNoTest()
	return check
}

// countTests counts a file that did not load as one failed test.
func countTests(result runner.Result) edict.TestCounts {
	return edict.TestCounts{Passed: len(listTests(result, runner.Passed)), Failed: len(listFailures(result)), Skipped: len(listTests(result, runner.Skipped))}
}
