package edict

import (
	"slices"
	"time"
)

// Step is one step of an approved plan and its progress.
type Step struct {
	ID         StepID   `json:"id"`
	Ministry   AgentID  `json:"ministry"`
	Title      string   `json:"title"`
	After      []StepID `json:"after,omitempty"`
	Outputs    []string `json:"outputs,omitempty"`
	CheckCount int      `json:"checks,omitempty"`
	// Digest covers the step's whole definition, so that a new plan can detect whether it has changed.
	Digest Hash `json:"digest"`
	// Base, if set, is the subset of the edict's base tree that the step may read.
	Base Hash `json:"base,omitempty"`
	// Gate blocks the step's dependents until the user, who is shown Summary, approves the step. That sets GateApproved.
	Gate         bool   `json:"gate,omitempty"`
	GateApproved bool   `json:"signed,omitempty"`
	Summary      string `json:"gist,omitempty"`
	// ProposesSkills is set if Report has skill proposals. The step then has a gate, even if Gate is not set.
	ProposesSkills bool `json:"proposes_skills,omitempty"`

	State StepState `json:"state"`
	// Reason explains why the step failed or runs again.
	Reason string `json:"reason,omitempty"`
	Thread Thread `json:"thread,omitzero"`
	// Changes is the step's modifications to its input files.
	Changes Hash `json:"changes,omitempty"`
	// WroteUndeclaredPaths is set if Changes goes beyond Outputs, and so may conflict with another step's.
	WroteUndeclaredPaths bool `json:"strayed,omitempty"`
	// HasFindings is set if Report has open findings.
	HasFindings bool `json:"has_findings,omitempty"`
	// ToolApproval is the user's response to the step's latest approval request.
	ToolApproval ToolApproval `json:"leave,omitzero"`
	Report       Hash         `json:"report,omitempty"`
	StartedAt    time.Time    `json:"started,omitzero"`
	EndedAt      time.Time    `json:"ended,omitzero"`

	// Candidates is empty unless the step is attempted several times. They hold its progress until Winner, the number of the
	// one that is copied into the step, is set.
	Candidates Candidates `json:"candidates,omitempty"`
	Winner     int        `json:"winner,omitempty"`
}

// ToolApproval grants or denies the tool calls of one turn.
type ToolApproval struct {
	Thread           Thread `json:"thread"`
	Granted          bool   `json:"granted,omitempty"`
	DenialReasonHash Hash   `json:"text,omitempty"`
}

// OverlapsOutput reports whether path overlaps one of the step's outputs.
func (s *Step) OverlapsOutput(path string) bool {
	return slices.ContainsFunc(s.Outputs, func(output string) bool { return PathsOverlap(output, path) })
}

// IsWaitingAtGate reports whether the step has finished and awaits approval at its gate.
func (s *Step) IsWaitingAtGate() bool {
	return s.State == StepDone && (s.Gate || s.ProposesSkills) && !s.GateApproved
}

// Reset makes the step run again, starting from the files that it has written so far.
func (s *Step) Reset(reason string) {
	s.State, s.Reason, s.Thread, s.EndedAt, s.GateApproved = StepPending, reason, Thread{}, time.Time{}, false
}

// Steps is a plan's steps in plan order.
type Steps []Step

// StepSet is a set of step IDs. Use [Steps.FilterByID] to iterate over it in a deterministic order.
type StepSet map[StepID]bool

// Get returns the step with that id, or nil.
func (s Steps) Get(id StepID) *Step {
	for i := range s {
		if s[i].ID == id {
			return &s[i]
		}
	}
	return nil
}

// FindWaitingAtGate returns the first step that awaits approval at its gate, or nil.
func (s Steps) FindWaitingAtGate() *Step {
	for i := range s {
		if s[i].IsWaitingAtGate() {
			return &s[i]
		}
	}
	return nil
}

// FilterByID returns the steps that are in set, in plan order.
func (s Steps) FilterByID(set StepSet) Steps {
	return slices.DeleteFunc(slices.Clone(s), func(step Step) bool { return !set[step.ID] })
}

// FilterByState returns the steps that are in that state.
func (s Steps) FilterByState(state StepState) Steps {
	return slices.DeleteFunc(slices.Clone(s), func(step Step) bool { return step.State != state })
}

// SuspendRunning makes the running steps pending. Each retains its current turn.
func (s Steps) SuspendRunning() {
	for i := range s {
		if s[i].State == StepRunning {
			s[i].State = StepPending
		}
	}
}

// HaveChecks reports whether any of the steps has a check.
func (s Steps) HaveChecks() bool {
	return slices.ContainsFunc(s, func(step Step) bool { return step.CheckCount > 0 })
}

// FindDependencies returns the steps that id depends on, directly or not.
func (s Steps) FindDependencies(id StepID) StepSet {
	return s.findReachable(id, func(from, to *Step) bool { return slices.Contains(from.After, to.ID) })
}

// FindDependents returns the steps that depend on id, directly or not.
func (s Steps) FindDependents(id StepID) StepSet {
	return s.findReachable(id, func(from, to *Step) bool { return slices.Contains(to.After, from.ID) })
}

func (s Steps) findReachable(id StepID, hasEdge func(from, to *Step) bool) StepSet {
	found := StepSet{}
	for queue := []*Step{s.Get(id)}; len(queue) > 0; queue = queue[1:] {
		for i := range s {
			if to := &s[i]; !found[to.ID] && hasEdge(queue[0], to) {
				found[to.ID] = true
				queue = append(queue, to)
			}
		}
	}
	return found
}

// FindConcurrent returns the steps that can run at the same time as id.
func (s Steps) FindConcurrent(id StepID) StepSet {
	dependencies, dependents, concurrent := s.FindDependencies(id), s.FindDependents(id), StepSet{}
	for _, step := range s {
		if step.ID != id && !dependencies[step.ID] && !dependents[step.ID] {
			concurrent[step.ID] = true
		}
	}
	return concurrent
}

// IsReady reports whether step is pending and all of its dependencies are done and approved.
func (s Steps) IsReady(step *Step) bool {
	return step.State == StepPending &&
		!slices.ContainsFunc(step.After, func(id StepID) bool { return s.Get(id).State != StepDone || s.Get(id).IsWaitingAtGate() })
}

// SortTopologically returns the steps in plan order, except that each comes after its dependencies.
func (s Steps) SortTopologically() Steps {
	ordered, seen := make(Steps, 0, len(s)), StepSet{}
	var visit func(step *Step)
	visit = func(step *Step) {
		if step == nil || seen[step.ID] {
			return
		}
		seen[step.ID] = true
		for _, id := range step.After {
			visit(s.Get(id))
		}
		ordered = append(ordered, *step)
	}
	for i := range s {
		visit(&s[i])
	}
	return ordered
}

// sortFinishedFirst returns the finished steps and then the others, each in topological order.
func (s Steps) sortFinishedFirst() Steps {
	ordered := s.SortTopologically()
	unfinished := slices.DeleteFunc(slices.Clone(ordered), func(step Step) bool { return step.State == StepDone })
	return append(ordered.FilterByState(StepDone), unfinished...)
}

// ReuseResults returns the steps of a new plan with the finished work of previous that is still valid. A step is reused if
// its definition is unchanged and all of its dependencies are reused too. A changed step starts from its earlier files.
func (s Steps) ReuseResults(previous Steps) Steps {
	next, reused := slices.Clone(s), StepSet{}
	for _, previousStep := range previous.SortTopologically() {
		step := next.Get(previousStep.ID)
		if step == nil {
			continue
		}
		hasStaleDependency := slices.ContainsFunc(previousStep.After, func(id StepID) bool { return !reused[id] })
		switch {
		case previousStep.State == StepDone && previousStep.Digest == step.Digest && !hasStaleDependency:
			*step = previousStep
			reused[step.ID] = true
		case slices.Equal(previousStep.Outputs, step.Outputs):
			step.Changes = previousStep.Changes
		}
	}
	return next
}
