package edict

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sansheng/internal/i18n"
)

// Temporal names for sessions and schedules. They are stored in workflow histories.
const (
	AdjournWorkflow = "Adjournment"
	ConveneWorkflow = "Convening"

	// Local activities, so that a process that polls for no activities can still adjourn.
	ActivityListAssignments     = "RollCall"
	ActivityRecordPauses        = "Park"
	ActivityWaitForEdictsToStop = "Hear"
	ActivityPublishReport       = "Present"

	// ScheduleQueue is polled only by long-running processes, so a short-lived command starts no scheduled work.
	ScheduleQueue        = "sansheng-schedules"
	ScheduleWorkflow     = "Scheduled"
	ActivityFireSchedule = "Fire"
)

// AdjournmentID returns the ID of the workflow that closes session. No edict ID has the same prefix.
func AdjournmentID(session int64) string { return "_adjournment-" + strconv.FormatInt(session, 10) }

// AdjournmentInput is the input of the adjournment workflow, with the roster as of its start.
type AdjournmentInput struct {
	Session          int64              `json:"sitting"`
	Lang             i18n.Lang          `json:"lang"`
	PermissionMatrix PermissionMatrix   `json:"matrix"`
	Ministries       []AgentID          `json:"ministries"`
	Names            map[AgentID]string `json:"names"`
}

// EdictAssignment is an edict that may have work in progress, and the agents assigned to it.
type EdictAssignment struct {
	Edict      ID        `json:"edict"`
	Lang       i18n.Lang `json:"lang"`
	OrderCount int       `json:"orders"`
	Assignees  []AgentID `json:"holders"`
	// Working is false for an edict that has already stopped but may still have a running command.
	Working bool `json:"working,omitempty"`
}

// GetAssignment returns the agents assigned to the edict, and reports false if no work can be in progress.
func (r *Record) GetAssignment() (EdictAssignment, bool) {
	assignment := EdictAssignment{Edict: r.ID, Lang: r.Lang, OrderCount: r.OrderCount, Working: r.IsActive()}
	for _, step := range r.Steps.FilterByState(StepRunning) {
		if !slices.Contains(assignment.Assignees, step.Ministry) {
			assignment.Assignees = append(assignment.Assignees, step.Ministry)
		}
	}
	switch {
	case r.State == Triage || r.State == Drafting:
		assignment.Assignees = []AgentID{Zhongshu}
	case r.State == Reviewing || r.State == Inspecting:
		assignment.Assignees = []AgentID{Menxia}
	case assignment.Assignees == nil:
		assignment.Assignees = []AgentID{Shangshu}
	}
	return assignment, assignment.Working || r.State.IsWaiting() && len(r.Steps) > 0
}

// PauseCause identifies who paused an edict.
type PauseCause string

// The causes of a pause. Records and signals of v0.1.0 have no PauseCause, so it is inferred from their Reason.
const (
	PausedByUser        PauseCause = "user"
	PausedByAdjournment PauseCause = "adjournment"
)

// NewAdjournmentPause returns the order with which adjournment pauses an edict.
func NewAdjournmentPause(lang i18n.Lang) Order {
	return Order{Verb: Pause, PauseCause: PausedByAdjournment, Reason: i18n.CourtAdjourned.Format(lang)}
}

// GetPauseCause returns the cause of a pause order that is sent to an edict in lang.
func (o Order) GetPauseCause(lang i18n.Lang) PauseCause {
	if o.PauseCause == "" && o.ID == "" && o.Reason == i18n.CourtAdjourned.Format(lang) {
		return PausedByAdjournment
	}
	return cmp.Or(o.PauseCause, PausedByUser)
}

// IsPausedByAdjournment reports whether the edict's last order is adjournment's pause, which brought its order count to
// orderCount. It is also true if that pause has not been applied yet.
func (r *Record) IsPausedByAdjournment(orderCount int) bool {
	if r.IsActive() {
		return r.OrderCount == orderCount-1
	}
	if r.State != Paused || r.OrderCount != orderCount {
		return false
	}
	if r.PauseCause == "" {
		return strings.HasSuffix(r.Reason, i18n.CourtAdjourned.Format(r.Lang))
	}
	return r.PauseCause == PausedByAdjournment
}

// StopAcknowledgement is an edict's response to adjournment's stop request.
type StopAcknowledgement struct {
	Stopped  bool      `json:"stopped,omitempty"`
	Commands []Command `json:"commands,omitempty"`
}

// Closure is the result of closing one office or ministry. If only the agent IDs are set, it closed and had no work.
type Closure struct {
	Agent AgentID `json:"agent"`
	// RequestedBy asked Agent to close. Unreachable is set if the permission matrix forbids the request from 太子 to
	// RequestedBy, or from RequestedBy to Agent.
	RequestedBy AgentID `json:"by"`
	Unreachable bool    `json:"unreached,omitempty"`
	Paused      []ID    `json:"parked,omitempty"`
	// TimedOut lists the edicts for which the agent did not respond in time.
	TimedOut []ID `json:"silent,omitempty"`
	// Uninterrupted lists the commands that the agent left running.
	Uninterrupted []UninterruptedCommand `json:"declined,omitempty"`
}

// UninterruptedCommand is a command that continues after adjournment.
type UninterruptedCommand struct {
	Edict       ID     `json:"edict"`
	Description string `json:"what"`
}
