package strictshell

import (
	"fmt"
	"strings"
)

// Names in the directory that is passed to __check_initialize.
const (
	// ReportDirectory holds the test runners' reports, each named "COMMAND_ID-ANYTHING".
	ReportDirectory = "reports"
	// FailureLogFile is the input of [ParseFailureLog].
	FailureLogFile = "failures"
)

// Failure is a failed command after which the script continued, because a test runner ran in the command.
type Failure struct {
	CommandID string
	ExitCode  int
	// FailedStageCount is the number of failed stages if the command is a pipeline.
	FailedStageCount int
}

// ParseFailureLog returns the failures in order, and whether the script reached its end with no other failure.
func ParseFailureLog(log string) (failures []Failure, isFinished bool) {
	for line := range strings.Lines(log) {
		var failure Failure
		if _, err := fmt.Sscan(line, &failure.CommandID, &failure.ExitCode, &failure.FailedStageCount); err == nil {
			failures = append(failures, failure)
		}
		isFinished = line == "end\n"
	}
	return failures, isFinished
}
