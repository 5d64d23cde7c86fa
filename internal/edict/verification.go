package edict

import (
	"fmt"
	"slices"
	"time"
)

// MaxRepairs is how many times a step is sent back for its findings before it fails.
const MaxRepairs = 3

// Verification is the evidence that code has gathered about a result.
type Verification struct {
	Level    Level     `json:"level"`
	Checks   []Check   `json:"checks"`
	Findings []Finding `json:"findings"`
}

// Level states what a done edict's result rests on.
type Level string

// The levels.
const (
	// LevelTested means that a check fails without the change and passes with it.
	LevelTested Level = "tested"
	// LevelInspected means that no check distinguishes the result from its absence.
	LevelInspected Level = "inspected"
	// LevelNone is the level of the fast track, and of an edict that is not done.
	LevelNone Level = "none"
)

// CheckStatus is the result of a check on one version of the files.
type CheckStatus string

// The statuses of a check.
const (
	CheckPassed CheckStatus = "passed"
	CheckFailed CheckStatus = "failed"
	CheckNotRun CheckStatus = "not_run"
)

// Check is the result of one check command, which the court has run itself.
type Check struct {
	// Step is empty for a check that the user gave.
	Step    StepID `json:"step"`
	Command string `json:"command"`
	// ExitCode, Output and Duration describe the run on the final files.
	ExitCode int           `json:"exit"`
	Output   string        `json:"output"`
	Duration time.Duration `json:"took"`
	// Before is the status on the original code with the final tests. It is empty in what v0.1.0 stored.
	Before CheckStatus `json:"before,omitempty"`
	// TestsBefore and TestsAfter are zero unless the runner reports single tests.
	TestsBefore TestCounts `json:"tests_before,omitzero"`
	TestsAfter  TestCounts `json:"tests_after,omitzero"`
	// DetectsChange is set if the check, or one of its tests, fails without the change and passes with it.
	DetectsChange bool `json:"detects_change,omitempty"`
}

// Passed reports whether the check passed on the final files.
func (c Check) Passed() bool { return c.ExitCode == 0 && c.TestsAfter.Failed == 0 }

// TestCounts is the number of tests of each status in one run of a check.
type TestCounts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// FindingKind classifies a [Finding].
type FindingKind string

// The kinds of finding. docs/reference/verification.md defines them.
const (
	FindingCheckFailed          FindingKind = "check_failed"
	FindingOutputUnchanged      FindingKind = "output_unchanged"
	FindingOutputInvalid        FindingKind = "output_invalid"
	FindingProtectedFileChanged FindingKind = "protected_file_changed"

	FindingPreexistingFailure FindingKind = "preexisting_failure"
	FindingFlakyTest          FindingKind = "flaky_test"
	FindingTestModified       FindingKind = "test_modified"
	FindingTestRemoved        FindingKind = "test_removed"
	FindingUnverifiedFigure   FindingKind = "unverified_figure"
	FindingUnverifiedQuote    FindingKind = "unverified_quote"
	FindingUnfetchedSource    FindingKind = "unfetched_source"
)

// IsWaivable reports whether the inspector may accept a result that has a finding of this kind.
func (k FindingKind) IsWaivable() bool {
	return !slices.Contains([]FindingKind{FindingCheckFailed, FindingOutputUnchanged, FindingOutputInvalid, FindingProtectedFileChanged}, k)
}

// IsCausedByStep reports whether a step is sent back for a finding of this kind when it finishes.
func (k FindingKind) IsCausedByStep() bool {
	return k != FindingPreexistingFailure && k != FindingFlakyTest
}

// Finding is a defect or a doubt that code has found in a result.
type Finding struct {
	ID   string      `json:"id"`
	Kind FindingKind `json:"kind"`
	// Detail is in the edict's language.
	Detail string `json:"detail"`
	// Waiver is the inspector's reason to accept the result. It is empty while the finding is open.
	Waiver string `json:"waiver"`
	// Step is the step that is sent back for the finding. It is empty if code cannot attribute it to one.
	Step StepID `json:"step,omitempty"`
}

// NumberFindings returns findings without duplicates, with the IDs f1, f2 and so on.
func NumberFindings(findings []Finding) (numbered []Finding) {
	isListed := map[Finding]bool{}
	for _, finding := range findings {
		key := Finding{Kind: finding.Kind, Detail: finding.Detail}
		if !isListed[key] {
			isListed[key] = true
			finding.ID = fmt.Sprint("f", len(numbered)+1)
			numbered = append(numbered, finding)
		}
	}
	return numbered
}

// CheckResults refers to the results of verifying the merged files.
type CheckResults struct {
	// Checks is the hash of a list of [Check], and Findings that of the [Finding]s that they gave.
	Checks   Hash `json:"checks"`
	Findings Hash `json:"findings,omitempty"`
	// Verification is the hash of the complete [Verification], with the inspector's waivers.
	Verification Hash `json:"verification,omitempty"`
	// Failing is the rework that code orders, whatever the inspector's verdict.
	Failing []Rework `json:"failing,omitempty"`
}
