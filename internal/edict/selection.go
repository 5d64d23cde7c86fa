package edict

import (
	"cmp"
	"math"
	"slices"
)

// Score is the evidence by which candidates are compared. No model contributes to it.
type Score struct {
	// FindingCount counts all open findings, and CausedFindingCount those for which [FindingKind.IsCausedByStep] holds.
	FindingCount       int `json:"findings"`
	CausedFindingCount int `json:"caused_findings"`
	// FailedTestCount includes the tests that failed before the step. Those decide only if another candidate has fixed them.
	FailedTestCount int `json:"failed_tests"`
	// DetectsChange is set if [Check.DetectsChange] is set in any check.
	DetectsChange bool `json:"detects_change"`
}

// NewScore returns the score of a candidate that ended with report.
func NewScore(report Report) *Score {
	score := &Score{FindingCount: len(report.Findings)}
	for _, finding := range report.Findings {
		if finding.Kind.IsCausedByStep() {
			score.CausedFindingCount++
		}
	}
	for _, check := range report.Checks {
		score.FailedTestCount += check.TestsAfter.Failed
		score.DetectsChange = score.DetectsChange || check.DetectsChange
	}
	return score
}

// rankedStates are the states in which a candidate can win, best first.
var rankedStates = []CandidateState{CandidateFinished, CandidateBlocked, CandidateFailed}

// ChooseWinner returns the best of the candidates that have concluded, or nil if none has.
func (c Candidates) ChooseWinner() (winner *Candidate) {
	for i := range c {
		if candidate := &c[i]; slices.Contains(rankedStates, candidate.State) && (winner == nil || slices.Compare(candidate.getRank(), winner.getRank()) < 0) {
			winner = candidate
		}
	}
	return winner
}

// getRank returns the candidate's sort key, in which lower is better. The size of the change follows all evidence, because
// a candidate that weakens a test, or omits one, usually has the smallest change.
func (c *Candidate) getRank() []int {
	score := cmp.Or(c.Score, &Score{CausedFindingCount: math.MaxInt})
	undetectedPenalty := 1
	if score.DetectsChange {
		undetectedPenalty = 0
	}
	return []int{
		slices.Index(rankedStates, c.State), score.CausedFindingCount, score.FailedTestCount, score.FindingCount, undetectedPenalty,
		c.ChangedLineCount, c.Number,
	}
}

// IsClean reports whether the candidate has finished with no finding that it has caused.
func (c *Candidate) IsClean() bool {
	return c.State == CandidateFinished && c.Score != nil && c.Score.CausedFindingCount == 0
}

// hasOptimalScore reports whether no candidate can have better evidence.
func (c *Candidate) hasOptimalScore() bool {
	return c.IsClean() && *c.Score == Score{DetectsChange: true}
}

// FindLineLimit returns the ChangedLineCount at which a running candidate can no longer win. There is a limit only if a candidate
// has finished with the optimal score.
func (c Candidates) FindLineLimit() (lineLimit int, hasLimit bool) {
	leader := c.ChooseWinner()
	if leader == nil || !leader.hasOptimalScore() {
		return 0, false
	}
	return leader.ChangedLineCount, true
}

// StopLosers stops each running candidate that has reached the limit of [Candidates.FindLineLimit], and returns their numbers.
func (c Candidates) StopLosers() (numbers []int) {
	lineLimit, hasLimit := c.FindLineLimit()
	if !hasLimit {
		return nil
	}
	for i := range c {
		if candidate := &c[i]; candidate.State == CandidateRunning && candidate.ChangedLineCount >= lineLimit {
			candidate.State = CandidateStopped
			numbers = append(numbers, candidate.Number)
		}
	}
	return numbers
}
