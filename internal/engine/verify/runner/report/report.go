// Package report reads the results of single tests from the files that test runners write. The files are untrusted.
package report

import (
	"strings"
)

// Status is the outcome of one test.
type Status string

// The statuses. An expected failure, a todo and an ignored test are Skipped.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Report is the result of one run of a test runner.
type Report struct {
	// CommandID identifies the shell command that started the runner. It is empty if that is unknown.
	CommandID  string
	Tests      map[string]Status
	LoadErrors []string
	// IsComplete is false if the runner crashed or exited early.
	IsComplete bool
	// HasOtherFailure is set if the runner failed for a reason besides Tests and LoadErrors.
	HasOtherFailure bool
}

// HasFailure reports whether a test failed or a file did not load.
func (r *Report) HasFailure() bool {
	for _, status := range r.Tests {
		if status == Failed {
			return true
		}
	}
	return len(r.LoadErrors) > 0
}

// addTest records a result. Of several results for one id, Failed takes precedence, and then Passed.
func (r *Report) addTest(id string, status Status) {
	if r.Tests == nil {
		r.Tests = map[string]Status{}
	}
	if previous, ok := r.Tests[id]; !ok || previous == Skipped || status == Failed {
		r.Tests[id] = status
	}
}

// parseEvents parses what the Python and Node.js hooks write: lines of an event, a tab and an ID. It returns nil if the runner
// was only asked for information, such as its version.
func parseEvents(text string) *Report {
	report := &Report{}
	for line := range strings.Lines(text) {
		line, isWhole := strings.CutSuffix(line, "\n")
		if !isWhole {
			break
		}
		switch event, id, _ := strings.Cut(line, "\t"); event {
		case string(Passed), string(Failed), string(Skipped):
			report.addTest(id, Status(event))
		case "load_error":
			report.LoadErrors = append(report.LoadErrors, id)
		case "other_failure":
			report.HasOtherFailure = true
		case "end":
			report.IsComplete = true
		case "discard":
			return nil
		}
	}
	return report
}
