package edict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on the review loop and the rework loop.
const (
	MaxVetoes  = 3
	MaxReworks = 2
)

// Record is the complete state of one edict. Long text and files are referenced by hash, so it stays small enough to pass
// from one workflow run to the next.
type Record struct {
	ID             ID        `json:"id"`
	Title          string    `json:"title"`
	Lang           i18n.Lang `json:"lang"`
	IssuedAt       time.Time `json:"issued"`
	StateChangedAt time.Time `json:"moved"`
	Request        Request   `json:"request"`
	Route          Route     `json:"route,omitzero"`
	Budget         Budget    `json:"budget,omitzero"`

	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// ResumeState is the state to which a resume or a retry returns.
	ResumeState State `json:"back,omitempty"`
	// Cause is what the edict is blocked on.
	Cause Cause `json:"cause,omitempty"`
	// PauseCause is set while the edict is paused.
	PauseCause PauseCause `json:"pause_cause,omitempty"`
	// Backoff schedules the attempts to resume from a temporary block.
	Backoff Backoff `json:"backoff,omitzero"`
	// PendingHalt is the halting order that waits for work in progress to stop. Activities see it before Temporal's own
	// cancellation, which may have to wait for a heartbeat.
	PendingHalt Verb `json:"halting,omitempty"`
	// PauseAfterStage is the stage after which the edict still has to pause.
	PauseAfterStage Stage `json:"until,omitempty"`

	// RulingRequestCount counts the edict's requests for a ruling. An [Order] that has this value as RulingRequestNumber
	// applies to that request and to no later one.
	RulingRequestCount int `json:"waits,omitempty"`

	// Attempt counts runs: the first, and each retry. OrderCount counts applied and rejected orders, so that a sender can
	// detect that its order was handled. EventCount and ThreadCount number the edict's events and threads.
	Attempt     int `json:"attempt"`
	OrderCount  int `json:"orders"`
	EventCount  int `json:"events"`
	ThreadCount int `json:"threads"`
	// OrderResults has the results of the latest orders.
	OrderResults []OrderResult `json:"receipts,omitempty"`

	Roster           Hash             `json:"roster,omitempty"`
	PermissionMatrix PermissionMatrix `json:"matrix,omitempty"`

	// Charter is what the Master wrote, in the edict that founds an organisation.
	Charter Hash `json:"charter,omitempty"`
	// UserInputs is what the user has added to the edict since issuing it.
	UserInputs []UserInput `json:"words,omitempty"`
	Question   string      `json:"question,omitempty"`
	Drafts     []Draft     `json:"drafts,omitempty"`
	// HasUnseenSteering is set from the arrival of a steering text until a step or the inspector concludes with it.
	HasUnseenSteering bool `json:"unseen_steering,omitempty"`
	// VetoCount counts the vetoes since the user's last input.
	VetoCount int `json:"vetoes,omitempty"`
	// ProposedSteps are the steps of the latest draft, until it is dispatched.
	ProposedSteps Steps        `json:"proposed,omitempty"`
	PlanApproval  PlanApproval `json:"approval,omitempty"`
	// OfficeThread is the open conversation with 中书省 or 门下省.
	OfficeThread Thread `json:"office,omitzero"`

	// Plan is the plan that Steps carry out.
	Plan  Hash  `json:"plan,omitempty"`
	Steps Steps `json:"steps,omitempty"`
	// RetainedChanges are applied before every step's: the work of earlier edicts on the repository, and of plans that an
	// amendment has replaced.
	RetainedChanges []Hash `json:"retained_changes,omitempty"`
	// RetainedReports are the reports of the steps that an amendment has replaced. Their sources still support the files.
	RetainedReports []Hash `json:"retained_reports,omitempty"`
	// StepAwaitingRuling is the step that awaits the user's approval, of its tool calls or at its gate.
	StepAwaitingRuling StepID `json:"petitioner,omitempty"`
	// CheckResults are the results of the checks on the current files.
	CheckResults CheckResults `json:"proof,omitzero"`
	ReworkCount  int          `json:"reworks,omitempty"`
	Inspections  []Inspection `json:"inspections,omitempty"`
	Summary      string       `json:"summary,omitempty"`
	// Accepted is set while the current files need no further inspection.
	Accepted bool `json:"accepted,omitempty"`
	// ReflectedAgents lists the roles that have made their reflection call in this attempt.
	ReflectedAgents []AgentID `json:"reflected,omitempty"`
}

// Request is what the user issued. It is immutable, except that a resume or a retry may set AllowNet.
type Request struct {
	Text  Hash `json:"text"`
	Fast  bool `json:"fast,omitempty"`
	After ID   `json:"after,omitempty"`
	// History describes the edicts that this one follows.
	History Hash `json:"history,omitempty"`
	// Memorial replaces History in an organisation's run, and in a follow-up that v0.1.0 stored.
	Memorial Hash `json:"memorial,omitempty"`
	// Base is the tree of files that the work starts from.
	Base Hash `json:"base,omitempty"`
	// Cumulative is set in a follow-up whose Base is the repository without the earlier edicts' work.
	Cumulative bool `json:"cumulative,omitempty"`
	// InputDigest identifies the attachments, the repository, and the checks and globs as given. Notes and Repo are the
	// hashes of the metadata of the attachments and the repository.
	InputDigest Hash `json:"given,omitempty"`
	Notes       Hash `json:"notes,omitempty"`
	Repo        Hash `json:"repo,omitempty"`
	AllowNet    bool `json:"allow_net,omitempty"`
	// Checks are the user's commands, which must exit 0 on the final files.
	Checks []string `json:"checks,omitempty"`
	// ProtectedGlobs match the paths that no step may change, in the syntax of .gitignore.
	ProtectedGlobs []string `json:"protect,omitempty"`
	// CandidateCount is how many times each step with checks is attempted in parallel. Zero means once.
	CandidateCount int `json:"candidates,omitempty"`
	// InheritedLayerCount is how many of the first [Record.RetainedChanges] are the work of earlier edicts.
	InheritedLayerCount int `json:"inherited_layers,omitempty"`
	// Credentials is the inventory of the credentials in Base. It is empty if the user named every file.
	Credentials Hash `json:"credentials,omitempty"`
	// Zone is the IANA name of the time zone in which the edict was issued. If it is empty, the worker's applies.
	Zone string `json:"zone,omitempty"`
	// Occurrence is set in a run of a schedule.
	Occurrence Occurrence `json:"occurrence,omitzero"`
	// PreapprovedPlan is a plan that was approved in an earlier run of the same edict.
	PreapprovedPlan PreapprovedPlan `json:"standing,omitzero"`
	// Org is set in an organisation's edict, whose PreapprovedPlan, if it has one, is always valid.
	Org OrgBinding `json:"org,omitzero"`
	// Source identifies what issued the edict, such as a schedule or a template. It is empty if the user did so directly.
	Source string `json:"source,omitempty"`
	// Imported marks history from another program, which never runs.
	Imported bool `json:"imported,omitempty"`
	// OutputDir is the directory that receives the results, on the machine whose home has the identity HomeID.
	OutputDir string `json:"out,omitempty"`
	HomeID    string `json:"home,omitempty"`
}

// PreapprovedPlan is an approved plan that may run again without drafting or review, as long as the roster and its grants
// are unchanged since the approval.
type PreapprovedPlan struct {
	From   ID    `json:"from"`
	Roster Hash  `json:"roster"`
	Plan   Hash  `json:"plan"`
	Steps  Steps `json:"steps"`
}

// Route is the default provider and model that an edict was issued with. Empty fields use the court's defaults.
type Route struct {
	BaseURL string `json:"base_url,omitempty"`
	Model   string `json:"model,omitempty"`
}

// UserInputKind classifies a [UserInput].
type UserInputKind string

// The kinds of user input.
const (
	Amendment UserInputKind = "amendment"
	Answer    UserInputKind = "answer"
	Guidance  UserInputKind = "guidance"
	Steering  UserInputKind = "steering"
)

// UserInput is one text that the user added to an edict.
type UserInput struct {
	Kind     UserInputKind `json:"kind"`
	Question string        `json:"question,omitempty"`
	Text     Hash          `json:"text"`
}

// Draft is one plan and its review.
type Draft struct {
	Plan       Hash      `json:"plan"`
	DraftedAt  time.Time `json:"drafted"`
	Review     Hash      `json:"review,omitempty"`
	ReviewedAt time.Time `json:"reviewed,omitzero"`
	Overruled  bool      `json:"overruled,omitempty"`
	// InstallFailure is why the packages of this approved plan could not be installed.
	InstallFailure string `json:"install_failure,omitempty"`
}

// PlanApproval is the way in which a plan was approved.
type PlanApproval string

// The ways in which a plan is approved.
const (
	ByReview  PlanApproval = "review"
	Overruled PlanApproval = "overruled"
	FastTrack PlanApproval = "fast_track"
	Reused    PlanApproval = "reused"
	ByCharter PlanApproval = "charter"
)

// Thread is a position in a conversation whose turns are in the store.
type Thread struct {
	Name string `json:"name"`
	Turn int    `json:"turn"`
}

// NewSubthread returns a conversation of stage that is caused by the call with callIndex in t's current turn.
func (t Thread) NewSubthread(stage Stage, callIndex int) Thread {
	number, _, _ := strings.Cut(t.Name, "-")
	return Thread{Name: fmt.Sprintf("%s-%s %d.%d", number, stage, t.Turn, callIndex)}
}

// New returns the record of an edict that has just been issued.
func New(id ID, text string, now time.Time) Record {
	return Record{
		ID: id, Title: textutil.TruncateLine(text, 120), Lang: i18n.DetectLanguage(text), IssuedAt: now, StateChangedAt: now,
		Request: Request{Text: HashOf([]byte(text))}, State: Triage, Attempt: 1,
	}
}

// Transition is the only way in which an edict changes state. It returns the event to record.
func (r *Record) Transition(to State, actor AgentID, reason string, now time.Time) (Event, error) {
	from := r.State
	if !from.CanTransition(to) {
		return Event{}, fmt.Errorf("edict %s cannot go from %s to %s", r.ID, from, to)
	}
	if !from.IsHalted() && (to.IsHalted() || to == Cancelled) {
		r.ResumeState = from
	}
	if to == AwaitingRuling && !from.IsHalted() {
		r.RulingRequestCount++
	}
	if to.IsWorking() {
		r.Cause = ""
	}
	r.PauseCause, r.Backoff.RetryAt = "", time.Time{}
	r.State, r.Reason, r.StateChangedAt = to, reason, now
	return r.AssignEventNumber(Event{Time: now, Kind: EventStateChange, Actor: actor, From: string(from), To: string(to), Text: reason}), nil
}

// Snapshot returns a copy that is unaffected by later changes to the record.
func (r *Record) Snapshot() Record {
	snapshot := *r
	snapshot.Steps, snapshot.Drafts = r.Steps.Clone(), slices.Clone(r.Drafts)
	return snapshot
}

// AssignEventNumber increments EventCount and returns event with that number.
func (r *Record) AssignEventNumber(event Event) Event {
	r.EventCount++
	event.Number = r.EventCount
	return event
}

// NewThread returns a conversation whose name is unique within the edict.
func (r *Record) NewThread(stage Stage) Thread {
	r.ThreadCount++
	return Thread{Name: fmt.Sprintf("%d.%d-%s", r.Attempt, r.ThreadCount, stage)}
}

// CountReviews returns the number of drafts that have been reviewed.
func (r *Record) CountReviews() (count int) {
	for _, draft := range r.Drafts {
		if draft.Review != "" {
			count++
		}
	}
	return count
}

// LastDraft returns the latest draft, or nil before the first.
func (r *Record) LastDraft() *Draft {
	if len(r.Drafts) == 0 {
		return nil
	}
	return &r.Drafts[len(r.Drafts)-1]
}

// Layers describes a workspace: a base tree and the changes applied to it, in order.
type Layers struct {
	Base    Hash   `json:"base,omitempty"`
	Changes []Hash `json:"changes,omitempty"`
}

// GetInputLayers returns the files that a step starts from: those of the steps that it depends on.
func (r *Record) GetInputLayers(id StepID) Layers {
	layers := r.buildLayers(r.Steps.FilterByID(r.Steps.FindDependencies(id)).SortTopologically())
	layers.Base = cmp.Or(r.Steps.Get(id).Base, layers.Base)
	return layers
}

// GetOriginalLayers returns the files that the edict started from.
func (r *Record) GetOriginalLayers() Layers {
	return Layers{Base: r.Request.Base, Changes: r.RetainedChanges[:r.Request.InheritedLayerCount]}
}

// HasChecks reports whether the plan or the user has any check.
func (r *Record) HasChecks() bool { return r.Steps.HaveChecks() || len(r.Request.Checks) > 0 }

// GetMergedLayers returns all of the edict's files. Unfinished work goes last, so that it never hides finished work.
func (r *Record) GetMergedLayers() Layers {
	return r.buildLayers(r.Steps.sortFinishedFirst())
}

// RetainWork moves the finished work of the previous plan's steps to RetainedChanges, where it no longer
// depends on how the new plan orders them. Unfinished work stays with the step of the same ID. It returns
// the steps that had finished and are not in the new plan.
func (r *Record) RetainWork(previous Steps) (removed []StepID) {
	for _, old := range previous.sortFinishedFirst() {
		step := r.Steps.Get(old.ID)
		if old.Report != "" && (step == nil || step.Report != old.Report) {
			r.RetainedReports = append(slices.Clip(r.RetainedReports), old.Report)
		}
		switch {
		case old.Changes == "" || step == nil && old.Report == "":
			continue
		case step == nil:
			removed = append(removed, old.ID)
		case old.State != StepDone:
			// Report marks the changes as finished, in case a later amendment drops the step.
			step.Changes, step.Report = old.Changes, old.Report
			continue
		default:
			step.Changes = ""
		}
		r.RetainedChanges = append(slices.Clip(r.RetainedChanges), old.Changes)
	}
	return removed
}

func (r *Record) buildLayers(steps Steps) Layers {
	layers := Layers{Base: r.Request.Base, Changes: slices.Clone(r.RetainedChanges)}
	for _, step := range steps {
		if step.Changes != "" {
			layers.Changes = append(layers.Changes, step.Changes)
		}
	}
	return layers
}
