package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDoctestsAreNumberedInSourceOrder(t *testing.T) {
	report := parseCargo(`   Doc-tests demo
running 3 tests
test src/lib.rs - run (line 10) - compile fail ... FAILED
test src/lib.rs - run (line 9) ... ok
test src/lib.rs - (line 1) ... ignored
test result: FAILED.
`)
	assert.Equal(t, map[string]Status{
		"src/lib.rs - run (doctest 1)": Passed, "src/lib.rs - run (doctest 2)": Failed, "src/lib.rs (doctest 1)": Skipped,
	}, report.Tests)
}

func TestFailureTakesPrecedenceWithinOneRun(t *testing.T) {
	assert.Equal(t, &Report{Tests: map[string]Status{"a": Failed}}, parseEvents("failed\ta\npassed\ta\npassed\ttruncated"))
}

func FuzzParsers(f *testing.F) {
	f.Add("passed\ta\nend\t\n")
	f.Add("m\n\x16--- FAIL: TestA (0.00s)\n\x16FAIL\n\nexit 1\n")
	f.Add("running 1 test\ntest a ... output\nfailures:\n    a\ntest result: FAILED.\n")
	f.Add(`<testsuite><testcase name="a"><failure/></testcase>`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) *Report{parseEvents, parseGoCommand, parseGoBinary, parseCargo, parseJUnit} {
			if report := parse(text); report != nil {
				for _, status := range report.Tests {
					assert.Contains(t, []Status{Passed, Failed, Skipped}, status)
				}
			}
		}
	})
}
