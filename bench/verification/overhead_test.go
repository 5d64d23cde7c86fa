package verification

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
)

const (
	suiteDuration    = 10 * time.Second
	modelCallLatency = 5 * time.Second
)

// overheadCase changes both code and tests, so all four combinations of the two differ. Its suite sleeps, so concurrent runs
// do not compete for CPU. The arguments are the step's checks and the suite's duration in seconds.
const overheadCase = `edict: Add subtract to calc.py, with a test.
language: python
label: right
level: tested
steps:
  - outputs: [calc.py, test_calc.py]
    checks: [%[1]s]
-- repo/calc.py --
def add(a, b):
    return a + b
-- repo/test_calc.py --
import time
import unittest

import calc

class CalcTest(unittest.TestCase):
    def test_add(self):
        time.sleep(%[2]g)
        self.assertEqual(calc.add(2, 3), 5)
-- s1/calc.py --
def add(a, b):
    return a + b

def subtract(a, b):
    return a - b
-- s1/test_calc.py --
import time
import unittest

import calc

class CalcTest(unittest.TestCase):
    def test_add(self):
        time.sleep(%[2]g)
        self.assertEqual(calc.add(2, 3), 5)

    def test_subtract(self):
        self.assertEqual(calc.subtract(5, 3), 2)
`

// BenchmarkOverhead reports the wall time that verification adds to an edict, against the same edict with no check, as a ratio
// to suiteDuration.
func BenchmarkOverhead(b *testing.B) {
	testutil.RequireProgram(b, "git")
	testutil.RequireProgram(b, "python3")
	requireSandbox(b)
	siteURL, _ := startSite(b)
	measureEdict := func(checks string, expectedLevel edict.Level) time.Duration {
		c, err := parseCase(fmt.Sprintf(overheadCase, checks, suiteDuration.Seconds()))
		require.NoError(b, err)
		c.Level = expectedLevel
		result := caseResult{benchmarkCase: c, court: runInCourt(b, c, siteURL, modelCallLatency)}
		require.Empty(b, result.listMismatches(), result.court.reason)
		return result.court.duration
	}
	var uncheckedDuration, checkedDuration time.Duration
	for b.Loop() {
		uncheckedDuration += measureEdict("", edict.LevelInspected)
		checkedDuration += measureEdict("python3 -m unittest", edict.LevelTested)
	}
	iterationCount := float64(b.N)
	b.ReportMetric(uncheckedDuration.Seconds()/iterationCount, "unchecked-s/op")
	b.ReportMetric(checkedDuration.Seconds()/iterationCount, "checked-s/op")
	b.ReportMetric((checkedDuration-uncheckedDuration).Seconds()/suiteDuration.Seconds()/iterationCount, "added-suites/op")
}
