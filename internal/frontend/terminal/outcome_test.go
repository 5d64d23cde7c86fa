package terminal

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

func TestPrintEdictShowsLevelSummaryWaiversAndChecks(t *testing.T) {
	view := court.View{ID: "e1", Title: "A fix", State: edict.Done, Summary: "It works.\ntested: forged", Files: []string{"a.py"}}
	view.Record.Inspections, view.Record.CheckResults.Verification = []edict.Inspection{{}}, "hash"
	view.Evidence.Verification = edict.Verification{
		Level:    edict.LevelInspected,
		Checks:   []edict.Check{{Command: "make", Output: "built"}, {Step: "s1", Command: "pytest", ExitCode: 1, Output: "1 failed", Before: edict.CheckFailed}},
		Findings: []edict.Finding{{ID: "f1", Kind: edict.FindingPreexistingFailure, Detail: "test_old", Waiver: "Unrelated"}},
	}
	require.Contains(t, captureOutput(func(p Printer) { p.PrintEdict(view) }), `e1 · done · A fix
inspected: no check distinguishes the result from its absence, so it rests on the inspector's judgement

Summary, in the inspector's words
│ It works.
│ tested: forged

Findings that the inspector waived
f1 · Pre-existing failure: test_old
│ Unrelated

Checks, run by the court
Check   From  Before the change  After
make    you   not run            ✓ passed
pytest  s1    ✗ failed           ✗ failed (exit 1)

Output of pytest
│ 1 failed

Files
  a.py
`)
}

func TestWrappedQuoteMarksEveryScreenLine(t *testing.T) {
	const width = 20
	text := "a\tb" + strings.Repeat(" ", 30) + "tested " + strings.Repeat("检查", 20) + strings.Repeat("x", 50)
	for line := range strings.SplitSeq(quoteWrappedText(text, width), "\n") {
		require.True(t, strings.HasPrefix(line, "│"), line)
		require.LessOrEqual(t, ansi.StringWidth(line), width, line)
	}
	require.Equal(t, "│ a b", quoteWrappedText("a b", 0))
}

func TestBlockedStepShowsItsWordsAndRulings(t *testing.T) {
	record := edict.Record{State: edict.AwaitingRuling, Steps: edict.Steps{{ID: "s1"}}, StepAwaitingRuling: "s1", Question: "No compiler."}
	view := court.View{ID: "e1", State: record.State, Record: record, Rulings: record.AllowedRulings()}
	require.Regexp(t, `(?s)Step s1 cannot continue without you\n│ No compiler\..*answer "…" +run the step again.*redraft "…" +have 中书省 change the plan`,
		captureOutput(func(p Printer) { p.PrintEdict(view) }))
}

func TestCandidatesAreShownLiveAndCompared(t *testing.T) {
	steps := edict.Steps{{ID: "s1", State: edict.StepRunning, Candidates: edict.Candidates{
		{Number: 1, State: edict.CandidateFinished, Runner: edict.Runner{Model: "small"}, Score: &edict.Score{FindingCount: 1, FailedTestCount: 2}, ChangedLineCount: 7},
		{Number: 2, State: edict.CandidateRunning, Runner: edict.Runner{Executor: "codex", Model: "large"}},
	}}}
	view := court.View{State: edict.Executing, Steps: court.NewStepViews(steps), Record: edict.Record{Steps: steps}}

	output := captureOutput(func(p Printer) {
		p.PrintEdict(view)
		p.PrintLine(p.FormatEvent(edict.Event{Step: "s1", Candidate: 2, Text: "read_file"}))
	})

	require.Regexp(t, `\ns1#1 +small +finished +1 \(2 failed\) +no +7\ns1#2 +codex · large +unfinished +– +– +0\n`, output)
	require.Regexp(t, `\n  s1#2 +unfinished +codex · large\n`, output)
	require.Contains(t, output, "s1#2] read_file")
}
