package edict

import (
	"strings"
	"time"
)

// EventKind classifies the entries of an edict's log.
type EventKind string

// The kinds of event.
const (
	EventStateChange EventKind = "state"   // the edict changed state
	EventStepChange  EventKind = "step"    // a step changed state
	EventCall        EventKind = "call"    // a model answered
	EventFailure     EventKind = "fault"   // a call failed, or its reply was rejected
	EventTool        EventKind = "tool"    // an agent used a tool
	EventCheck       EventKind = "check"   // the court ran a check
	EventRejection   EventKind = "refusal" // a hand-off or an order was rejected
	EventSteering    EventKind = "steer"   // the user sent a steering text
	EventNote        EventKind = "note"
	EventCandidate   EventKind = "candidate" // a step's candidate changed state
)

// Event is one entry of an edict's log.
type Event struct {
	// Seq orders the events of all edicts. The store assigns it.
	Seq int64 `json:"seq"`
	// Number is the event's position among those that the workflow created. It is 0 for an activity's events.
	Number int       `json:"number,omitempty"`
	Time   time.Time `json:"time"`
	Kind   EventKind `json:"kind"`
	Actor  AgentID   `json:"actor"`
	Step   StepID    `json:"step,omitempty"`
	From   string    `json:"from,omitempty"`
	To     string    `json:"to,omitempty"`
	Text   string    `json:"reason"`
	// Candidate is as in [Turn].
	Candidate int `json:"candidate,omitempty"`
	// ExcludedPath is set in a note about a file or directory that a command wrote and that was not collected.
	ExcludedPath string `json:"excluded_path,omitempty"`
	// ToolStatus is set in an [EventTool], except in those that v0.1.0 stored.
	ToolStatus ToolStatus `json:"tool_status,omitempty"`
	// Repeated marks a block whose temporary cause the user has already been notified of.
	Repeated bool `json:"repeated,omitempty"`
}

// GetWorkKey is [FormatWorkKey] for the event's step and candidate.
func (e Event) GetWorkKey() string { return FormatWorkKey(e.Step, e.Candidate) }

// ToolStatus is the result of a tool call.
type ToolStatus string

// The results of a tool call.
const (
	ToolSucceeded ToolStatus = "succeeded"
	ToolFailed    ToolStatus = "failed"
)

// IsFailedToolCall reports whether the event records a tool call that returned an error.
func (e Event) IsFailedToolCall() bool {
	if e.Kind == EventTool && e.ToolStatus == "" {
		return strings.Contains(e.Text, "✗") // v0.1.0 stored only the text
	}
	return e.ToolStatus == ToolFailed
}
