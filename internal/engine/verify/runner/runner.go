// Package runner runs one check in the sandbox, with a strict exit status and the results of single tests.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sansheng/internal/engine/verify/runner/report"
	"sansheng/internal/engine/verify/runner/strictshell"
	"sansheng/internal/i18n"
	"sansheng/internal/tools/sandbox"
)

// Status is the outcome of one test.
type Status = report.Status

// The statuses. An expected failure, a todo and an ignored test are Skipped.
const (
	Passed  = report.Passed
	Failed  = report.Failed
	Skipped = report.Skipped
)

// Result is the outcome of a check.
type Result struct {
	// ExitCode is the status of the first command that failed, or 0.
	ExitCode int `json:"exit_code"`
	// Output is what the check printed, followed by the reason in brackets if a limit ended it.
	Output   string        `json:"output"`
	Duration time.Duration `json:"duration"`
	// Tests has IDs that are stable across runs and versions of the code.
	Tests map[string]Status `json:"tests,omitempty"`
	// LoadErrors holds the sorted IDs of the files or packages that failed to compile, import or be collected.
	LoadErrors []string `json:"load_errors,omitempty"`
	// HasRunner is set if a known test runner ran, even if it found no test.
	HasRunner bool `json:"has_runner,omitempty"`
	// HasOtherFailure is set if something failed that no failed test or load error explains. It implies that ExitCode is not 0.
	HasOtherFailure bool `json:"has_other_failure,omitempty"`
}

// exitCodeSyntaxError is bash's status for a script that does not parse.
const exitCodeSyntaxError = 2

// Run runs check in command.Dir, after the prelude in command.Script. command.CacheDir must be an empty directory.
// An error means that the check could not be run, or that ctx ended.
func Run(ctx context.Context, box *sandbox.Sandbox, command sandbox.Command, check string) (Result, error) {
	if command.CacheDir == "" {
		return Result{}, errors.New("run a check: command.CacheDir is empty")
	}
	if len(check) > sandbox.MaxScriptBytes || strings.ContainsRune(check, 0) {
		return Result{}, i18n.SandboxBadScript.Invalid(sandbox.MaxScriptBytes)
	}
	script, err := strictshell.Rewrite(check, keepPythonHook)
	if err != nil {
		return Result{ExitCode: exitCodeSyntaxError, Output: err.Error() + "\n", HasOtherFailure: true}, nil //nolint:nilerr // the check failed, not Run
	}
	state, err := installHooks(command.GetHomeDirectory(), script.Source)
	if err != nil {
		return Result{}, fmt.Errorf("install the check's hooks: %w", err)
	}
	defer func() { _ = state.Close() }()
	workspace, err := os.OpenRoot(command.Dir)
	if err != nil {
		return Result{}, fmt.Errorf("open the check's directory: %w", err)
	}
	defer func() { _ = workspace.Close() }()

	command.Script += "\n" + startScript
	startTime := time.Now()
	outcome, err := box.Run(ctx, command)
	if err != nil {
		return Result{}, err
	}

	var reader report.Reader
	failureLog, logErr := reader.ReadFile(state, strictshell.FailureLogFile)
	reports, reportErr := reader.ReadReports(state, strictshell.ReportDirectory, workspace, startTime)
	result := buildResult(outcome, script, failureLog, reports)
	if err := cmp.Or(logErr, reportErr); err != nil {
		// Unreadable results may hide a failed test.
		result.ExitCode, result.HasOtherFailure = cmp.Or(result.ExitCode, 1), true
		result.Output = appendNote(result.Output, "The test results could not be read: "+err.Error())
	}
	return result, nil
}

func appendNote(output, note string) string {
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return output + "[" + note + "]"
}

func buildResult(outcome sandbox.Result, script strictshell.Script, failureLog string, reports []*report.Report) Result {
	failures, isFinished := strictshell.ParseFailureLog(failureLog)
	result := Result{ExitCode: outcome.ExitCode, Output: outcome.Output, Duration: outcome.Duration}
	result.HasOtherFailure = outcome.StopReason != "" || outcome.ExitCode != 0 && (!isFinished || len(failures) == 0)
	if outcome.StopReason != "" {
		result.Output = appendNote(result.Output, outcome.StopReason)
	}
	if len(failures) > 0 {
		result.ExitCode = cmp.Or(failures[0].ExitCode, 1)
	}
	reportsByCommand := map[string][]*report.Report{}
	for _, testRun := range reports {
		reportsByCommand[testRun.CommandID] = append(reportsByCommand[testRun.CommandID], testRun)
	}
	isFailed := map[string]bool{}
	for _, failure := range failures {
		isFailed[failure.CommandID] = true
		result.HasOtherFailure = result.HasOtherFailure || !isExplained(failure, reportsByCommand[failure.CommandID])
	}
	for _, testRun := range reports {
		isMutationCheck := script.IsInverted(testRun.CommandID) && !isFailed[testRun.CommandID]
		if testRun.CommandID == "" { // JUnit XML from any of the commands that succeeded
			isMutationCheck = script.HasInvertedCommand() && result.ExitCode == 0 && testRun.HasFailure()
		}
		if !isMutationCheck {
			result.addReport(testRun)
		}
	}
	slices.Sort(result.LoadErrors)
	result.LoadErrors = slices.Compact(result.LoadErrors)
	return result
}

// isExplained reports whether the failed tests and load errors in reports are the only cause of failure.
func isExplained(failure strictshell.Failure, reports []*report.Report) bool {
	return failure.FailedStageCount <= 1 && slices.ContainsFunc(reports, (*report.Report).HasFailure) &&
		!slices.ContainsFunc(reports, func(testRun *report.Report) bool { return testRun.HasOtherFailure || !testRun.IsComplete })
}

// addReport merges testRun into r, whose ExitCode must be final. A test that both fails and passes has the check's status.
func (r *Result) addReport(testRun *report.Report) {
	r.HasRunner = true
	r.LoadErrors = append(r.LoadErrors, testRun.LoadErrors...)
	preferredStatus := Failed
	if r.ExitCode == 0 {
		preferredStatus = Passed
	}
	for id, status := range testRun.Tests {
		if r.Tests == nil {
			r.Tests = map[string]Status{}
		}
		if previous, ok := r.Tests[id]; !ok || previous == Skipped || status == preferredStatus {
			r.Tests[id] = status
		}
	}
}
