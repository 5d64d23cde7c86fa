package edict

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func drawScore(t *rapid.T) *Score {
	drawCount := func(label string) int { return rapid.SampledFrom([]int{0, 0, 0, 1, 2}).Draw(t, label) }
	causedCount := drawCount("caused findings")
	return &Score{causedCount + drawCount("other findings"), causedCount, drawCount("failed tests"), rapid.Bool().Draw(t, "detects change")}
}

func drawCandidates(t *rapid.T) Candidates {
	candidates := make(Candidates, rapid.IntRange(1, MaxCandidates).Draw(t, "count"))
	for i := range candidates {
		state := rapid.SampledFrom([]CandidateState{CandidateFinished, CandidateRunning, CandidateBlocked, CandidateFailed, CandidateStopped}).Draw(t, "state")
		candidates[i] = Candidate{Number: i + 1, State: state, ChangedLineCount: rapid.IntRange(0, 3).Draw(t, "lines")}
		if slices.Contains(rankedStates, state) {
			candidates[i].Score = drawScore(t)
		}
	}
	return candidates
}

func TestChooseWinnerAppliesCriteriaInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		candidates := drawCandidates(t)
		remaining := slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return c.Score == nil })
		prefer := func(isPreferred func(Candidate) bool) {
			if slices.ContainsFunc(remaining, isPreferred) {
				remaining = slices.DeleteFunc(remaining, func(c Candidate) bool { return !isPreferred(c) })
			}
		}
		minimize := func(getValue func(Candidate) int) {
			for limit := range 5 {
				prefer(func(c Candidate) bool { return getValue(c) <= limit })
			}
		}
		prefer(func(c Candidate) bool { return c.State == CandidateFinished })
		prefer(func(c Candidate) bool { return c.State == CandidateBlocked })
		minimize(func(c Candidate) int { return c.Score.CausedFindingCount })
		minimize(func(c Candidate) int { return c.Score.FailedTestCount })
		minimize(func(c Candidate) int { return c.Score.FindingCount })
		prefer(func(c Candidate) bool { return c.Score.DetectsChange })
		minimize(func(c Candidate) int { return c.ChangedLineCount })

		for _, order := range []Candidates{candidates, rapid.Permutation(candidates).Draw(t, "order")} {
			if len(remaining) == 0 {
				require.Nil(t, order.ChooseWinner())
			} else {
				require.Equal(t, remaining[0], *order.ChooseWinner())
			}
		}
	})
}

func TestStoppedCandidateCouldAtBestHaveTied(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		candidates := drawCandidates(t)
		candidates[0].State, candidates[0].Score = CandidateFinished, drawScore(t)
		leader := *candidates.ChooseWinner()
		for _, number := range candidates.StopLosers() {
			rival := candidates[number-1]
			require.Equal(t, CandidateStopped, rival.State)
			rival.State, rival.Score, rival.Number = CandidateFinished, &Score{DetectsChange: true}, MaxCandidates+1
			require.Equal(t, leader, *Candidates{rival, leader}.ChooseWinner())
		}
	})
}

func TestStopLosersSparesSmallerChange(t *testing.T) {
	candidates := Candidates{
		{Number: 1, State: CandidateFinished, Score: &Score{DetectsChange: true}, ChangedLineCount: 5},
		{Number: 2, State: CandidateRunning, ChangedLineCount: 4},
		{Number: 3, State: CandidateRunning, ChangedLineCount: 5},
	}
	require.Equal(t, []int{3}, candidates.StopLosers())
}

func TestNewScoreSeparatesPreexistingFailures(t *testing.T) {
	report := Report{
		Findings: []Finding{{Kind: FindingPreexistingFailure}, {Kind: FindingTestRemoved}},
		Checks:   []Check{{DetectsChange: true, TestsAfter: TestCounts{Failed: 2}}, {TestsAfter: TestCounts{Failed: 1}}},
	}
	require.Equal(t, &Score{FindingCount: 2, CausedFindingCount: 1, FailedTestCount: 3, DetectsChange: true}, NewScore(report))
}

func TestSteeringReopensConcludedAndStoppedCandidates(t *testing.T) {
	var step Step
	step.AddCandidates(4)
	step.Candidates[0].Conclude(Conclusion{Score: &Score{DetectsChange: true}})
	step.Candidates[1].Conclude(Conclusion{Failure: "failed"})
	step.Candidates[2].Conclude(Conclusion{Score: &Score{}, SteeringCount: 1})
	require.Equal(t, []int{4}, step.Candidates.StopLosers())

	require.Empty(t, step.Candidates.ReopenForSteering(0))
	require.Equal(t, []int{1, 4}, step.Candidates.ReopenForSteering(1))
	require.Equal(t, 1, step.Candidates[0].Thread.Turn)
	require.Zero(t, step.Candidates[3].Thread.Turn, "the stopped turn runs again")
}

func TestSnapshotDoesNotShareCandidates(t *testing.T) {
	record := Record{Steps: Steps{{ID: "s1"}}}
	record.Steps[0].AddCandidates(2)
	snapshot := record.Snapshot()
	record.Steps[0].Candidates[1].State = CandidateStopped
	require.True(t, record.IsWorkStopped("s1#2"))
	require.False(t, snapshot.IsWorkStopped("s1#2"))
}

func TestConcludeRecordsExecutorOfLastReply(t *testing.T) {
	candidate := Candidate{Runner: Runner{Executor: "codex", Model: "large"}}

	candidate.Conclude(Conclusion{Failure: "the model call failed"})
	require.Equal(t, "codex", candidate.Runner.Executor)

	candidate.Conclude(Conclusion{Score: &Score{}, Model: "small"})
	require.Equal(t, Runner{Model: "small"}, candidate.Runner)
}
