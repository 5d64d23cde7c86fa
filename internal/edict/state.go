package edict

import (
	"slices"
	"strings"

	"sansheng/internal/i18n"
)

// State is the lifecycle state of an edict.
type State string

// The states of an edict.
const (
	Triage         State = "triage"
	Drafting       State = "drafting"
	Reviewing      State = "reviewing"
	Dispatched     State = "dispatched"
	Executing      State = "executing"
	Inspecting     State = "inspecting"
	AwaitingRuling State = "awaiting_ruling"
	Paused         State = "paused"
	Blocked        State = "blocked"
	Done           State = "done"
	Incomplete     State = "incomplete"
	Cancelled      State = "cancelled"
)

// The states in which the court is working, waits for the user, and has finished.
var (
	WorkingStates = []State{Triage, Drafting, Reviewing, Dispatched, Executing, Inspecting}
	WaitingStates = []State{AwaitingRuling, Paused, Blocked}
	EndStates     = []State{Done, Incomplete, Cancelled}
	States        = slices.Concat(WorkingStates, WaitingStates, EndStates)
)

// transitions is the only table of valid state transitions. An amendment leads from every working state to Drafting.
var transitions = map[State][]State{
	Triage:         withHaltStates(Drafting, AwaitingRuling, Dispatched),            // Dispatched with a preapproved plan
	Drafting:       withHaltStates(Drafting, Reviewing, AwaitingRuling, Dispatched), // Dispatched by fast track
	Reviewing:      withHaltStates(Drafting, AwaitingRuling, Dispatched),
	AwaitingRuling: withHaltStates(Triage, Drafting, Dispatched, Executing, Inspecting),
	Dispatched:     withHaltStates(Drafting, Executing),
	Executing:      withHaltStates(Drafting, Inspecting, AwaitingRuling, Incomplete, Done), // Done by fast track
	Inspecting:     withHaltStates(Drafting, Executing, AwaitingRuling, Incomplete, Done),
	Paused:         append([]State{AwaitingRuling, Cancelled}, WorkingStates...),
	Blocked:        append([]State{Paused, Cancelled}, WorkingStates...),
	Incomplete:     {Executing},   // by retry
	Cancelled:      WorkingStates, // by retry
}

func withHaltStates(states ...State) []State { return append(states, Paused, Blocked, Cancelled) }

// ParseStates parses a comma-separated list of state values or display names.
func ParseStates(text string) (states []State, err error) {
	for name := range strings.SplitSeq(strings.ToLower(text), ",") {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(States, func(s State) bool { return name == string(s) || name == s.Name().En || name == s.Name().Zh })
		if i >= 0 {
			states = append(states, States[i])
		} else if name != "" {
			return nil, i18n.UnknownState.Invalid(name, i18n.JoinList(i18n.English, States))
		}
	}
	return states, nil
}

// CanTransition reports whether an edict may go from s to next.
func (s State) CanTransition(next State) bool { return slices.Contains(transitions[s], next) }

// IsWorking reports whether the court is working on the edict.
func (s State) IsWorking() bool { return slices.Contains(WorkingStates, s) }

// IsWaiting reports whether the edict waits for the user.
func (s State) IsWaiting() bool { return slices.Contains(WaitingStates, s) }

// IsEnded reports whether the edict's run is over.
func (s State) IsEnded() bool { return slices.Contains(EndStates, s) }

// IsHalted reports whether the edict can be resumed.
func (s State) IsHalted() bool { return s == Paused || s == Blocked }

// IsRetryable reports whether the edict can be given a new run.
func (s State) IsRetryable() bool { return s == Incomplete || s == Cancelled }

var stateNames = map[State]i18n.Phrase{
	Triage: i18n.StateTriage, Drafting: i18n.StateDrafting, Reviewing: i18n.StateReviewing,
	Dispatched: i18n.StateDispatched, Executing: i18n.StateExecuting, Inspecting: i18n.StateInspecting,
	AwaitingRuling: i18n.StateAwaiting, Paused: i18n.StatePaused, Blocked: i18n.StateBlocked,
	Done: i18n.StateDone, Incomplete: i18n.StateIncomplete, Cancelled: i18n.StateCancelled,
}

// Name returns the state's display name.
func (s State) Name() i18n.Phrase { return stateNames[s] }

// StepState is the lifecycle state of a step.
type StepState string

// The states of a step.
const (
	StepPending StepState = "pending"
	StepRunning StepState = "running"
	StepDone    StepState = "done"
	StepFailed  StepState = "failed"
	StepSkipped StepState = "skipped"
)

var stepStateNames = map[StepState]i18n.Phrase{
	StepPending: i18n.StepPending, StepRunning: i18n.StepRunning, StepDone: i18n.StateDone,
	StepFailed: i18n.StepFailed, StepSkipped: i18n.StepSkipped,
}

// Name returns the state's display name.
func (s StepState) Name() i18n.Phrase { return stepStateNames[s] }
