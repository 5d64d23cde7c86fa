package edict

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
)

// MaxCandidates limits [Request.CandidateCount].
const MaxCandidates = 8

// ValidateCandidateCount rejects a count outside 1 to [MaxCandidates]. A nil count selects the default.
func ValidateCandidateCount(count *int) error {
	if count != nil && (*count < 1 || *count > MaxCandidates) {
		return i18n.BadCandidateCount.Invalid(*count, MaxCandidates)
	}
	return nil
}

// CandidateState is the state of a [Candidate].
type CandidateState string

// The states of a candidate.
const (
	// CandidateRunning is also the state while the edict is halted.
	CandidateRunning  CandidateState = "running"
	CandidateFinished CandidateState = "finished"
	// CandidateBlocked means that the candidate has a question for the user.
	CandidateBlocked CandidateState = "blocked"
	CandidateFailed  CandidateState = "failed"
	// CandidateStopped means that the candidate could no longer win.
	CandidateStopped CandidateState = "stopped"
	// CandidateUnavailable means that the candidate met a [Block], and another one won.
	CandidateUnavailable CandidateState = "unavailable"
)

// Name returns the state's label.
func (s CandidateState) Name() i18n.Phrase { return i18n.CandidateStateLabels[string(s)] }

// Candidate is one of the parallel attempts at a step.
type Candidate struct {
	// Number counts from 1.
	Number int            `json:"number"`
	State  CandidateState `json:"state"`
	Runner Runner         `json:"runner,omitzero"`

	// Thread, Changes, Report and Reason are as in [Step].
	Thread  Thread `json:"thread,omitzero"`
	Changes Hash   `json:"changes,omitempty"`
	Report  Hash   `json:"report,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// ChangedLineCount is the size of Changes.
	ChangedLineCount int `json:"changed_lines,omitempty"`

	// Score is nil until the candidate concludes, and if a model call has failed it. Conclusion is dropped once the step no
	// longer needs it. Copies of the record share both, so their fields are never modified.
	Score      *Score      `json:"score,omitempty"`
	Conclusion *Conclusion `json:"conclusion,omitempty"`
}

// Runner names what executes a candidate.
type Runner struct {
	// Executor is empty for the built-in one.
	Executor string `json:"executor,omitempty"`
	Model    string `json:"model,omitempty"`
}

// Conclude ends the candidate's conversation with conclusion.
func (c *Candidate) Conclude(conclusion Conclusion) {
	switch {
	case conclusion.Failure != "":
		c.State, conclusion.Summary = CandidateFailed, "" // a failed step has no summary, and the record must stay small
	case conclusion.IsBlocked:
		c.State = CandidateBlocked
	default:
		c.State = CandidateFinished
	}
	c.Conclusion, c.Score, c.Reason = &conclusion, conclusion.Score, ""
	c.Report, c.Runner.Model = cmp.Or(conclusion.Document, c.Report), cmp.Or(conclusion.Model, c.Runner.Model)
	if conclusion.Score != nil { // otherwise no reply has concluded the candidate, and Executor is not set
		c.Runner.Executor = conclusion.Executor
	}
}

// Candidates is a step's candidates, in the order of their numbers.
type Candidates []Candidate

// ReopenForSteering continues the candidates that concluded with fewer than steeringCount steering texts, and those that were
// stopped in their favour. It returns their numbers. A failed conversation cannot continue.
func (c Candidates) ReopenForSteering(steeringCount int) (numbers []int) {
	hasMissedSteering := func(candidate Candidate) bool {
		return candidate.Conclusion != nil && candidate.State != CandidateFailed && candidate.Conclusion.SteeringCount < steeringCount
	}
	hasLostLeader := slices.ContainsFunc(c, func(candidate Candidate) bool { return hasMissedSteering(candidate) && candidate.hasOptimalScore() })
	for i := range c {
		candidate := &c[i]
		if hasMissedSteering(*candidate) {
			candidate.Thread.Turn++
		} else if candidate.State != CandidateStopped || !hasLostLeader {
			continue
		}
		candidate.State, candidate.Conclusion, candidate.Score = CandidateRunning, nil, nil
		numbers = append(numbers, candidate.Number)
	}
	return numbers
}

// buildRestarted returns the candidates with their files so far, and without their conversations.
func (c Candidates) buildRestarted() (restarted Candidates) {
	for _, old := range c {
		candidate := Candidate{Number: old.Number, State: CandidateRunning, Changes: old.Changes, Report: old.Report, ChangedLineCount: old.ChangedLineCount}
		if old.Conclusion != nil {
			candidate.Reason = old.Conclusion.Failure
		}
		restarted = append(restarted, candidate)
	}
	return restarted
}

// NeedsCandidates reports whether step is attempted more than once and has no winner yet.
func (r *Record) NeedsCandidates(step *Step) bool {
	hasChecks := step.CheckCount > 0 || len(r.Steps) == 1 && len(r.Request.Checks) > 0
	return step.Winner == 0 && (len(step.Candidates) > 0 || hasChecks && r.Request.CandidateCount > 1)
}

// IsWorkStopped reports whether workKey, a result of [Turn.GetWorkKey], is that of a candidate whose calls and processes must end.
func (r *Record) IsWorkStopped(workKey string) bool {
	id, suffix, isCandidate := strings.Cut(workKey, candidateSeparator)
	if !isCandidate {
		return false
	}
	number, _ := strconv.Atoi(suffix) // GetWorkKey has formatted it
	step := r.Steps.Get(StepID(id))
	if step == nil || number > len(step.Candidates) {
		return false
	}
	return step.Candidates[number-1].State == CandidateStopped || step.Winner != 0 && step.Winner != number
}

// IsFromLoser reports whether event belongs to a candidate that has not won its step.
func (r *Record) IsFromLoser(event Event) bool {
	step := r.Steps.Get(event.Step)
	return event.Candidate != 0 && (step == nil || step.Winner != event.Candidate)
}

// AddCandidates gives the step count candidates, which start from its files so far.
func (s *Step) AddCandidates(count int) {
	for i := range count {
		s.Candidates = append(s.Candidates, Candidate{Number: i + 1, State: CandidateRunning, Changes: s.Changes, Report: s.Report})
	}
}

// CopyCandidate replaces the step's progress by that of the candidate with number.
func (s *Step) CopyCandidate(number int) {
	candidate := &s.Candidates[number-1]
	s.Thread, s.Changes, s.Report, s.Reason = candidate.Thread, candidate.Changes, candidate.Report, cmp.Or(candidate.Reason, s.Reason)
}

// SetWinner makes the candidate with number the step's only attempt.
func (s *Step) SetWinner(number int) {
	s.Winner = number
	s.CopyCandidate(number)
	if s.haveAllCandidatesFailed() {
		return // a retry tells each candidate why it failed
	}
	for i := range s.Candidates {
		s.Candidates[i].Conclusion, s.Candidates[i].Reason = nil, ""
	}
}

func (s *Step) haveAllCandidatesFailed() bool {
	return s.Winner != 0 && s.Candidates[s.Winner-1].State == CandidateFailed
}

// RestartFailedCandidates makes every candidate run again from its own files, if all have failed.
func (s *Step) RestartFailedCandidates() {
	if s.haveAllCandidatesFailed() {
		s.Winner, s.Candidates = 0, s.Candidates.buildRestarted()
	}
}

// InheritCandidates gives each step the files of the candidates that the previous plan's step with its ID was still comparing.
func (s Steps) InheritCandidates(previous Steps) {
	for _, old := range previous {
		if step := s.Get(old.ID); step != nil && (old.Winner == 0 || old.haveAllCandidatesFailed()) {
			step.Candidates = old.Candidates.buildRestarted()
		}
	}
}

// Clone returns a copy that is unaffected by later changes to the steps or their candidates.
func (s Steps) Clone() Steps {
	cloned := slices.Clone(s)
	for i := range cloned {
		cloned[i].Candidates = slices.Clone(cloned[i].Candidates)
	}
	return cloned
}
