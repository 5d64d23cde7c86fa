package report

import (
	"regexp"
	"strings"
)

// goFramingMarker starts the testing package's own lines under -test.v=test2json.
const goFramingMarker = "\x16"

var (
	goResultPattern = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \(`)
	// The tab is escaped in the output of go test -json.
	goBuildFailurePattern = regexp.MustCompile(`FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed\]`)
	goStatuses            = map[string]Status{"PASS": Passed, "FAIL": Failed, "SKIP": Skipped}
)

// parseGoCommand finds the packages that did not compile in the output of go test.
func parseGoCommand(text string) *Report {
	report := &Report{IsComplete: true}
	for _, match := range goBuildFailurePattern.FindAllStringSubmatch(text, -1) {
		report.LoadErrors = append(report.LoadErrors, match[1])
	}
	return report
}

// parseGoBinary parses a package's import path on one line, the verbose output of its test binary, and "exit STATUS".
func parseGoBinary(text string) *Report {
	importPath, output, _ := strings.Cut(text, "\n")
	isFramed := strings.Contains(output, goFramingMarker)
	report := &Report{}
	hasSummary := false
	// Under plain -v, only a start line distinguishes a result from text that a test prints.
	isStarted := map[string]bool{}
	for line := range strings.Lines(output) {
		if isFramed {
			_, line, _ = strings.Cut(line, goFramingMarker)
		}
		if _, name, ok := strings.Cut(line, "=== RUN   "); ok && !strings.HasPrefix(line, "    ") {
			isStarted[strings.TrimSpace(name)] = true
		}
		if match := goResultPattern.FindStringSubmatch(line); match != nil && isStarted[match[2]] {
			report.addTest(importPath+"."+match[2], goStatuses[match[1]])
		}
		hasSummary = hasSummary || line == "PASS\n" || line == "FAIL\n"
	}
	isSuccess := strings.HasSuffix(output, "\nexit 0\n")
	report.IsComplete = hasSummary || isSuccess
	// The failed tests of another package must not explain the failure of this binary.
	report.HasOtherFailure = !isSuccess && !report.HasFailure()
	return report
}
