package courttest

import (
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/edict"
)

// StoreTestedEdict stores a done edict of level tested, without running it. Its plan's check still has one pre-existing
// failure, which the inspector has waived, and the user's check passes. modify may change the record and the verification
// before they are stored.
func (c *Court) StoreTestedEdict(id edict.ID, modify ...func(*edict.Record, *edict.Verification)) court.View {
	c.t.Helper()
	const text = "Fix the date parser"
	record := edict.New(id, text, time.Now())
	record.State, record.Summary = edict.Done, "Leap days now parse."
	record.Steps = edict.Steps{{ID: "s1", Ministry: "bingbu", Title: text, State: edict.StepDone}}
	record.Inspections = []edict.Inspection{{Summary: record.Summary}}
	verification := edict.Verification{
		Level: edict.LevelTested,
		Checks: []edict.Check{
			{Command: "make lint", Output: "lint output"},
			{
				Step: "s1", Command: "pytest -q", ExitCode: 1, Output: "FAILED test_pager", Before: edict.CheckFailed,
				TestsBefore: edict.TestCounts{Passed: 40, Failed: 3}, TestsAfter: edict.TestCounts{Passed: 42, Failed: 1},
			},
		},
		Findings: []edict.Finding{{ID: "f1", Kind: edict.FindingPreexistingFailure, Detail: "test_pager failed before the change", Waiver: "The pager is unrelated."}},
	}
	for _, apply := range modify {
		apply(&record, &verification)
	}
	var err error
	record.CheckResults.Verification, err = c.Store.PutJSON(c.t.Context(), verification)
	require.NoError(c.t, err)
	_, err = c.Store.Create(c.t.Context(), record, text)
	require.NoError(c.t, err)
	view, err := c.Records.Get(c.t.Context(), id)
	require.NoError(c.t, err)
	return view
}

// BlockStep is a modifier for [Court.StoreTestedEdict]. It makes the edict await a ruling on its step, which is blocked.
func BlockStep(record *edict.Record, verification *edict.Verification) {
	record.State, record.Summary, record.Inspections = edict.AwaitingRuling, "", nil
	record.StepAwaitingRuling, record.Question, record.Steps[0].State = "s1", "The check needs PostgreSQL, which is not installed.", edict.StepPending
	*verification = edict.Verification{}
}

// AddCandidates is a modifier for [Court.StoreTestedEdict]. It gives the step a winner and a stopped candidate.
func AddCandidates(record *edict.Record, _ *edict.Verification) {
	record.Steps[0].Winner, record.Steps[0].Candidates = 1, edict.Candidates{
		{Number: 1, State: edict.CandidateFinished, Runner: edict.Runner{Model: "small"}, Score: &edict.Score{DetectsChange: true}, ChangedLineCount: 4},
		{Number: 2, State: edict.CandidateStopped, Runner: edict.Runner{Executor: "codex", Model: "<large>"}, ChangedLineCount: 9},
	}
}
