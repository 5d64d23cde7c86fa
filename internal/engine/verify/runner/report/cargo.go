package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

var (
	cargoTargetPattern       = regexp.MustCompile(`^ +Running (?:(unittests )?(\S+) \()?.*/(\w+)-[0-9a-f]{16}\b`)
	cargoDoctestsPattern     = regexp.MustCompile(`^ +Doc-tests \S+$`)
	cargoCompileErrorPattern = regexp.MustCompile("^error: could not compile `([^`]+)`")
	cargoStartPattern        = regexp.MustCompile(`^running (\d+) tests?$`)
	cargoTestPattern         = regexp.MustCompile(`^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)$`)
	cargoDoctestPattern      = regexp.MustCompile(`^(.*?)(?: -)? \(line (\d+)\)$`)
)

// cargoParser parses the output of cargo test, because libtest has no machine-readable format on stable Rust.
type cargoParser struct {
	report Report
	// prefix names the current test binary, and results holds its tests by libtest's names.
	prefix  string
	results map[string]Status
	// isRunning is true from "running N tests" to "test result:". isInDetails is true after the last result of that run.
	isRunning, isInDetails bool
	expectsTests           bool
}

// parseCargo returns nil if tests ran and the output does not name them.
func parseCargo(text string) *Report {
	parser := &cargoParser{report: Report{IsComplete: true}, results: map[string]Status{}}
	for line := range strings.Lines(text) {
		parser.parseLine(ansi.Strip(strings.TrimSuffix(line, "\n")))
	}
	parser.finishBinary()
	if parser.expectsTests && parser.report.IsComplete && len(parser.report.Tests) == 0 {
		return nil
	}
	return &parser.report
}

func (p *cargoParser) parseLine(line string) {
	if match := cargoTargetPattern.FindStringSubmatch(line); match != nil && !p.isInDetails {
		p.finishBinary()
		p.prefix = cmp.Or(match[2], match[3]) + "::"
		if match[1] != "" { // every crate of a workspace has a src/lib.rs
			p.prefix = match[3] + "/" + p.prefix
		}
	} else if cargoDoctestsPattern.MatchString(line) && !p.isInDetails {
		p.finishBinary()
		p.prefix = ""
	} else if p.isRunning {
		p.parseRunLine(line)
	} else if match := cargoStartPattern.FindStringSubmatch(line); match != nil {
		p.isRunning = true
		p.expectsTests = p.expectsTests || match[1] != "0"
	} else if match := cargoCompileErrorPattern.FindStringSubmatch(line); match != nil {
		p.report.LoadErrors = append(p.report.LoadErrors, match[1])
	} else if strings.HasPrefix(line, "error: test failed") && !slices.Contains(slices.Collect(maps.Values(p.results)), Failed) {
		p.report.HasOtherFailure = true
	}
}

func (p *cargoParser) parseRunLine(line string) {
	match := cargoTestPattern.FindStringSubmatch(line)
	switch {
	case strings.HasPrefix(line, "test result: "):
		p.isRunning, p.isInDetails = false, false
		for name, status := range p.results {
			p.results[name] = cmp.Or(status, Passed)
		}
	case line == "failures:" || line == "successes:":
		p.isInDetails = line == "failures:"
	case p.isInDetails:
		name, isListed := strings.CutPrefix(line, "    ")
		if status, ok := p.results[name]; isListed && ok && status == "" {
			p.results[name] = Failed
		}
	case match == nil:
	case match[2] == "ok":
		p.results[match[1]] = Passed
	case match[2] == "FAILED":
		p.results[match[1]] = Failed
	case match[2] == "ignored" || strings.HasPrefix(match[2], "ignored, "):
		p.results[match[1]] = Skipped
	default:
		// Under --nocapture the test's output precedes its status. The list of failures decides.
		p.results[match[1]] = ""
	}
}

// finishBinary moves p.results to the report. An item's doctests are numbered, because their line numbers are not stable.
func (p *cargoParser) finishBinary() {
	doctests := map[string]map[int]Status{}
	for name, status := range p.results {
		match := cargoDoctestPattern.FindStringSubmatch(name)
		switch {
		case status == "":
		case match == nil:
			p.report.addTest(p.prefix+name, status)
		default:
			if doctests[match[1]] == nil {
				doctests[match[1]] = map[int]Status{}
			}
			lineNumber, _ := strconv.Atoi(match[2]) // the pattern matches only digits
			doctests[match[1]][lineNumber] = status
		}
	}
	for item, statuses := range doctests {
		for index, lineNumber := range slices.Sorted(maps.Keys(statuses)) {
			p.report.addTest(fmt.Sprintf("%s (doctest %d)", item, index+1), statuses[lineNumber])
		}
	}
	p.report.IsComplete = p.report.IsComplete && !p.isRunning
	p.results, p.isRunning, p.isInDetails = map[string]Status{}, false, false
}
