package chat

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestOutcomeIsCompactAndKeepsFailingChecks(t *testing.T) {
	view := court.View{State: edict.Done, Summary: "It works.", Files: []string{"a.py"}}
	view.Evidence.Verification = edict.Verification{
		Level:    edict.LevelTested,
		Checks:   append(slices.Repeat([]edict.Check{{Command: "make"}}, 9), edict.Check{Step: "s1", Command: "pytest", ExitCode: 1, Output: "traceback"}),
		Findings: slices.Repeat([]edict.Finding{{ID: "f1", Kind: edict.FindingFlakyTest, Detail: strings.Repeat("x", 5000), Waiver: "Unrelated"}}, 30),
	}

	text := formatOutcome(view)

	require.Regexp(t, `(?s)^done .*\ntested: a check fails.*│ It works\..*Flaky test.*│ Unrelated\nand 25 more\n.*not run → ✗ failed \(exit 1\) · s1 · pytest\n.*and 5 more\n.*a\.py`, text)
	require.NotContains(t, text, "traceback")
	require.Less(t, len(text), 2500)
}
