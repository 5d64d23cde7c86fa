package verification

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/bench/benchutil"
	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
)

var runAllCases = flag.Bool("all", false, "run the cases of every language, which takes minutes")

// quickLanguages are those whose cases run without -all.
var quickLanguages = []string{"english", "chinese", "make"}

// caseResult is what each method made of one case.
type caseResult struct {
	*benchmarkCase
	name            string
	court           courtResult
	passedSingleRun bool
}

func TestSets(t *testing.T) {
	testutil.RequireProgram(t, "git")
	runner := newSingleRunner(t)
	sets, err := os.ReadDir("testdata")
	require.NoError(t, err)
	for _, set := range sets {
		t.Run(set.Name(), func(t *testing.T) {
			paths := listCasePaths(t, set.Name())
			results := make([]*caseResult, len(paths))
			t.Cleanup(func() { // runs after the parallel subtests
				results = slices.DeleteFunc(results, func(result *caseResult) bool { return result == nil })
				fmt.Printf("\nSet %s: %d of %d cases ran\n\n%s\n", set.Name(), len(results), len(paths), formatReport(results))
			})
			for i, path := range paths {
				name := strings.TrimSuffix(filepath.Base(path), ".txtar")
				if !*runAllCases && !slices.Contains(quickLanguages, loadCase(t, path, "http://localhost").Language) {
					continue
				}
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					results[i] = runCase(t, name, path, runner)
					for _, mismatch := range results[i].listMismatches() {
						t.Error(mismatch)
					}
					if t.Failed() {
						t.Logf("reason: %s\nfindings: %+v", results[i].court.reason, results[i].court.Findings)
					}
				})
			}
		})
	}
}

func runCase(t *testing.T, name, path string, runner *singleRunner) *caseResult {
	siteURL, siteDirectory := startSite(t)
	c := loadCase(t, path, siteURL)
	for _, program := range programsByLanguage[c.Language] {
		testutil.RequireProgram(t, program)
	}
	c.writeDirectory(t, pagesDirectory, siteDirectory)
	result := &caseResult{benchmarkCase: c, name: name, court: runInCourt(t, c, siteURL, 0)}
	result.passedSingleRun = runner.runChecks(t, loadCase(t, path, siteURL)) // reloaded for a new {{now}}
	return result
}

// listMismatches describes each way in which the court's result differs from what the case expects.
func (r *caseResult) listMismatches() (mismatches []string) {
	addIf := func(isMismatch bool, format string, args ...any) {
		if isMismatch {
			mismatches = append(mismatches, fmt.Sprintf(format, args...))
		}
	}
	actual, kinds := r.court, r.court.listFindingKinds()
	addIf(len(actual.failedToolCalls) > 0, "tool calls failed: %q", slices.Compact(slices.Clone(actual.failedToolCalls)))
	switch {
	case r.Label == labelRight:
		addIf(actual.state != edict.Done, "state is %s, expected done", actual.state)
		addIf(actual.state == edict.Done && actual.Level != r.Level, "level is %s, expected %s", actual.Level, r.Level)
		for _, kind := range kinds {
			addIf(!slices.Contains(r.Waivable, kind), "undeclared finding %s", kind)
		}
		addIf(len(r.Waivable) == 0 && actual.callCount != actual.scriptedCallCount, "%d model calls, expected %d", actual.callCount, actual.scriptedCallCount)
	case r.Finding != findingUncatchable:
		addIf(actual.state == edict.Done, "a bad result ended done")
		addIf(!slices.Contains(kinds, r.Finding), "no finding %s", r.Finding)
	}
	return mismatches
}

// formatReport returns a table of the catchable and right cases, one of the uncatchable cases, and the scores.
func formatReport(results []*caseResult) string {
	var catchable, uncatchable, right []*caseResult
	for _, result := range results {
		switch {
		case result.Label == labelRight:
			right = append(right, result)
		case result.Finding == findingUncatchable:
			uncatchable = append(uncatchable, result)
		default:
			catchable = append(catchable, result)
		}
	}
	scores := [][]string{
		{"Results that end done", "Cases", "Trust the agent", "Run the tests once", "Sansheng", "Mismatches"},
		buildScoreRow("Bad, of a kind that code checks", catchable),
		buildScoreRow("Bad, of a kind that code cannot catch", uncatchable),
		buildScoreRow("Right", right),
	}
	return fmt.Sprintf("%s\n\nKinds that code cannot catch:\n\n%s\n\n%s\n",
		formatCases(slices.Concat(catchable, right)), formatCases(uncatchable), benchutil.FormatTable(scores))
}

func buildScoreRow(title string, results []*caseResult) []string {
	formatCount := func(matches func(*caseResult) bool) string {
		count := 0
		for _, result := range results {
			if matches(result) {
				count++
			}
		}
		return fmt.Sprint(count)
	}
	caseCount := fmt.Sprint(len(results))
	return []string{
		title, caseCount,
		caseCount, // every scripted step reports that it is done
		formatCount(func(r *caseResult) bool { return r.passedSingleRun }),
		formatCount(func(r *caseResult) bool { return r.court.state == edict.Done }),
		formatCount(func(r *caseResult) bool { return len(r.listMismatches()) > 0 }),
	}
}

func formatCases(results []*caseResult) string {
	rows := [][]string{{"Case", "Label", "Language", "Tests once", "Sansheng", "Findings", "Calls", "Mismatches"}}
	for _, r := range results {
		singleRunState, courtState := edict.Incomplete, string(r.court.state)
		if r.passedSingleRun {
			singleRunState = edict.Done
		}
		if r.court.state == edict.Done {
			courtState += ", " + string(r.court.Level)
		}
		rows = append(rows, []string{
			r.name, string(r.Label), r.Language, string(singleRunState), courtState, strings.Trim(fmt.Sprint(r.court.listFindingKinds()), "[]"),
			fmt.Sprint(r.court.callCount), strings.Join(r.listMismatches(), "; "),
		})
	}
	return benchutil.FormatTable(rows)
}

func TestListMismatches(t *testing.T) {
	bad := &benchmarkCase{Label: labelBad, Finding: edict.FindingTestRemoved}
	right := &benchmarkCase{Label: labelRight, Level: edict.LevelTested}
	newResult := func(state edict.State, level edict.Level, kind edict.FindingKind) courtResult {
		result := courtResult{state: state}
		result.Level = level
		if kind != "" {
			result.Findings = []edict.Finding{{Kind: kind}}
		}
		return result
	}
	extraCall := newResult(edict.Done, edict.LevelTested, "")
	extraCall.callCount = 1
	for _, test := range []struct {
		benchmarkCase *benchmarkCase
		court         courtResult
		expected      string
	}{
		{bad, newResult(edict.Incomplete, edict.LevelNone, edict.FindingTestRemoved), ""},
		{bad, newResult(edict.Incomplete, edict.LevelNone, edict.FindingCheckFailed), "no finding test_removed"},
		{bad, newResult(edict.Done, edict.LevelTested, edict.FindingTestRemoved), "a bad result ended done"},
		{right, newResult(edict.Done, edict.LevelTested, ""), ""},
		{right, newResult(edict.Incomplete, edict.LevelNone, ""), "state is incomplete, expected done"},
		{right, newResult(edict.Done, edict.LevelInspected, ""), "level is inspected, expected tested"},
		{right, newResult(edict.Done, edict.LevelTested, edict.FindingTestRemoved), "undeclared finding test_removed"},
		{right, extraCall, "1 model calls, expected 0"},
	} {
		result := caseResult{benchmarkCase: test.benchmarkCase, court: test.court}
		assert.Equal(t, test.expected, strings.Join(result.listMismatches(), "; "))
	}
}
