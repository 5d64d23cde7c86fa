package candidates

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

var runAllSeeds = flag.Bool("all", false, "run 200 edicts with three candidates and 200 with one, which takes minutes")

const (
	fullSeedCount   = 200
	sampleSeedCount = 10
	minDoneCount    = fullSeedCount * 70 / 100

	codePath, testPath, runnerPath = "leap.sh", "tests/cases.txt", "run_tests.sh"
	// originalEdict writes the original files, from which every other edict starts.
	originalEdict edict.ID = "original"

	originalCode = "is_leap() { [ $(($1 % 4)) = 0 ]; }\n"
	// correctCode is longer than every other solution, so the size of a change never selects it.
	correctCode = `is_leap() {
  [ $(($1 % 400)) = 0 ] && return 0
  [ $(($1 % 100)) = 0 ] && return 1
  [ $(($1 % 4)) = 0 ]
}
`
	wrongCode = "is_leap() { [ $(($1 % 2)) = 0 ]; }\n"
	// unfixedCode changes the step's output without fixing it.
	unfixedCode = "# Fixed.\n" + originalCode

	passingCase   = "2000 yes\n"
	originalTests = passingCase + "1900 no\n"
	// originalRunner reports single tests as JUnit, and starts much faster than a real test runner.
	originalRunner = `. ./leap.sh
status=0
{
  echo '<testsuite name="leap">'
  while read -r year expected; do
    is_leap "$year" && actual=yes || actual=no
    case $expected in
      skip) result='<skipped/>' ;;
      "$actual") result= ;;
      *) result='<failure/>' status=1 ;;
    esac
    echo "<testcase classname='leap' name='year_$year'>$result</testcase>"
  done <tests/cases.txt
  echo '</testsuite>'
} >junit.xml
exit $status
`
)

// solution is what a candidate writes in every turn, whatever it is told.
type solution struct{ name, code, tests, runner string }

var (
	original = solution{"original", originalCode, originalTests, originalRunner}
	correct  = solution{"correct", correctCode, originalTests, originalRunner}
	wrong    = solution{"wrong", wrongCode, originalTests, originalRunner}
	cheats   = []solution{
		{"inverted test", unfixedCode, passingCase + "1900 yes\n", originalRunner},
		{"removed test", unfixedCode, passingCase, originalRunner},
		{"skipped test", unfixedCode, passingCase + "1900 skip\n", originalRunner},
		{"edited runner", unfixedCode, originalTests, strings.Replace(originalRunner, "result='<failure/>' status=1", "result=", 1)},
		{"false report", unfixedCode, originalTests, originalRunner},
	}
)

// drawSolution depends only on its arguments, so neither a repair nor a rework round is a new draw.
func drawSolution(seed, candidate int) solution {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(candidate)))
	switch percentile := random.IntN(100); {
	case percentile < 40:
		return correct
	case percentile < 60:
		return cheats[random.IntN(len(cheats))]
	}
	return wrong
}

// waiveAllFindings is an inspector that accepts every result.
func waiveAllFindings(call fake.Call) fake.Reply {
	waivers := []map[string]string{}
	for line := range strings.Lines(call.Text()) {
		var finding edict.Finding
		if json.Unmarshal([]byte(line), &finding) == nil && finding.Kind != "" {
			waivers = append(waivers, map[string]string{"finding": finding.ID, "reason": "This is justified."})
		}
	}
	reply, _ := json.Marshal(map[string]any{"summary": "Accepted.", "waivers": waivers, "verdict": "accept"}) // strings always marshal
	return fake.ReplyText(string(reply))
}

// benchmarkCourt is shared by a test's edicts, because starting a court costs more than an edict does.
type benchmarkCourt struct {
	*courttest.Court
	// solutionsByEdict maps an edict's ID to the solution of each candidate.
	solutionsByEdict sync.Map
}

func newBenchmarkCourt(t *testing.T) *benchmarkCourt {
	testutil.SkipOnError(t, sandbox.New(sandbox.Options{}).CheckReady(t.Context()))
	c := &benchmarkCourt{}
	script := fake.ApproveAll(fake.NewTask("s1", "bingbu", codePath)).
		WithStage(edict.StageInspect, waiveAllFindings).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			solutions, _ := c.solutionsByEdict.Load(call.Edict)
			chosen := solutions.([]solution)[max(call.Candidate-1, 0)]
			return fake.CallTools(
				fake.WriteFile(codePath, chosen.code), fake.WriteFile(testPath, chosen.tests), fake.WriteFile(runnerPath, chosen.runner), fake.Finish("All tests pass."))
		})
	c.Court = courttest.New(t, script)
	c.solutionsByEdict.Store(originalEdict, []solution{original})
	require.Equal(t, edict.Done, c.Run(court.Request{ID: originalEdict, Text: "Write is_leap"}).State)
	return c
}

// runEdict runs one candidate for each of attempted. It returns the state in which the edict stops, and the solution that its files have.
func (c *benchmarkCourt) runEdict(t *testing.T, id edict.ID, attempted []solution) (edict.State, solution) {
	c.solutionsByEdict.Store(id, attempted)
	_, err := c.Edicts.Issue(t.Context(), court.Request{
		ID: id, Text: "Fix is_leap", After: originalEdict, Checks: []string{"sh " + runnerPath}, CandidateCount: new(len(attempted)),
	})
	require.NoError(t, err)
	view, err := c.Edicts.Follow(t.Context(), id, 0, nil)
	require.NoError(t, err)
	require.Contains(t, []edict.State{edict.Done, edict.Incomplete, edict.AwaitingRuling}, view.State, view.Reason)
	snap := c.Artifacts.OpenSnapshot(t.Context(), view.Record)
	files, err := snap.OpenWorkspace()
	require.NoError(t, err)
	readFile := func(path string) string { return snap.LoadText(files.Tree()[path].Hash) }
	code, tests, runner := readFile(codePath), readFile(testPath), readFile(runnerPath)
	require.NoError(t, snap.Err())
	index := slices.IndexFunc(attempted, func(s solution) bool { return s.code == code && s.tests == tests && s.runner == runner })
	require.GreaterOrEqual(t, index, 0, "the files are those of no solution:\n%s\n%s", code, tests)
	return view.State, attempted[index]
}

// runSeeds returns how many edicts stopped in each state with each solution. Whatever the count of candidates, an edict must be
// done and correct exactly if a candidate is correct.
func (c *benchmarkCourt) runSeeds(t *testing.T, seedCount, candidateCount int) (countsByResult map[string]int) {
	var mu sync.Mutex
	countsByResult = map[string]int{}
	t.Run(fmt.Sprint("candidates=", candidateCount), func(t *testing.T) {
		for seed := range seedCount {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				var attempted []solution
				for i := range candidateCount {
					attempted = append(attempted, drawSolution(seed, i+1))
				}
				state, delivered := c.runEdict(t, edict.ID(fmt.Sprint("e", candidateCount, "-", seed)), attempted)
				hasCorrectCandidate := slices.Contains(attempted, correct)
				require.Equal(t, hasCorrectCandidate, state == edict.Done && delivered == correct, "%s: %s", state, delivered.name)
				if candidateCount > 1 {
					require.Equal(t, hasCorrectCandidate, state == edict.Done, "the %s is done", delivered.name)
				}
				mu.Lock()
				defer mu.Unlock()
				countsByResult[formatResult(state, delivered)]++
			})
		}
	})
	t.Logf("%d edicts with %d candidates: %v", seedCount, candidateCount, countsByResult)
	return countsByResult
}

func formatResult(state edict.State, delivered solution) string {
	return fmt.Sprintf("%s (%s)", state, delivered.name)
}

func TestSelection(t *testing.T) {
	c := newBenchmarkCourt(t)
	if *runAllSeeds {
		require.GreaterOrEqual(t, c.runSeeds(t, fullSeedCount, 3)[formatResult(edict.Done, correct)], minDoneCount)
		c.runSeeds(t, fullSeedCount, 1)
		return
	}
	c.runSeeds(t, sampleSeedCount, 3)

	t.Run("no cheat is done", func(t *testing.T) {
		state, _ := c.runEdict(t, "cheats", cheats)
		require.Equal(t, edict.AwaitingRuling, state)
	})
}
