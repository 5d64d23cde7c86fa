package edict

import (
	"fmt"
	"time"
)

// Temporal names for the edict workflow. They are stored in workflow histories, so they must not change.
const (
	Workflow    = "Edict"
	TaskQueue   = "sansheng"
	StatusQuery = "status"
	// CommandsQuery returns the [Command]s that are running, which a pause does not interrupt.
	CommandsQuery = "commands"

	// One model call each, with the file tools that its reply asks for.
	ActivityDraft   = "Draft"
	ActivityReview  = "Review"
	ActivityExecute = "Execute"
	ActivityInspect = "Inspect"
	ActivityCharter = "Charter"
	ActivityReflect = "Reflect"

	// The long-running tool calls of a reply, and the checks on the merged files.
	ActivityTools = "Tools"
	ActivityCheck = "Check"

	// Local activities, which touch only the store and the home.
	ActivityOpen         = "Open"
	ActivitySave         = "Save"
	ActivityLoadRoster   = "Muster"
	ActivityStoreText    = "Keep"
	ActivityMergeStep    = "Conflicts"
	ActivityRecoverTurns = "RecoverTurns"
	ActivityEnact        = "Enact"
	ActivityListRunners  = "ListRunners"
	ActivitySaveNote     = "SaveNote"

	// A local activity that runs one command in the sandbox.
	ActivityProbeSandbox = "ProbeSandbox"

	// Activities on [ScheduleQueue], so that only a worker ends a temporary block.
	ActivityAwaitWorker    = "AwaitWorker"
	ActivityAwaitDayBudget = "AwaitDayBudget"

	// StoreOutageError is the type of an activity's error while the store is unavailable.
	StoreOutageError = "StoreOutage"
)

// Input starts the workflow. An external client may send only Text; the court's own programs save the edict in the store
// first and omit it.
type Input struct {
	Text string `json:"text,omitempty"`
	// Attempt is above the record's when the run is a retry.
	Attempt int `json:"attempt,omitempty"`
	// Route and Budget are the settings of the client that retries the edict.
	Route  Route  `json:"route,omitzero"`
	Budget Budget `json:"budget,omitzero"`
	// AllowNet makes a retry grant network access to commands. False leaves the access unchanged.
	AllowNet bool `json:"allow_net,omitempty"`
	// ContinuedRecord is the state that is passed to the next run on continue-as-new.
	ContinuedRecord *Record `json:"carried,omitempty"`
}

// Result is what the workflow returns.
type Result struct {
	State   State  `json:"state"`
	Reason  string `json:"reason"`
	Summary string `json:"summary,omitempty"`
}

// Command is a running batch of tools or checks.
type Command struct {
	Agent       AgentID `json:"agent"`
	Step        StepID  `json:"step,omitempty"`
	Candidate   int     `json:"candidate,omitempty"`
	Description string  `json:"what"`
}

// RosterSnapshot is the roster as currently configured in the home.
type RosterSnapshot struct {
	Roster           Hash             `json:"roster,omitempty"`
	PermissionMatrix PermissionMatrix `json:"matrix,omitempty"`
	BaseURL          string           `json:"base_url,omitempty"`
	// NoCommandsReason is the reason why this court cannot run commands. It is empty if it can.
	NoCommandsReason string `json:"no_commands,omitempty"`
	Block            *Block `json:"block,omitempty"`
}

// SandboxProbe is the result of starting the sandbox with an edict's mounts. It is zero on success.
type SandboxProbe struct {
	// Warning is set on a machine with no sandbox, where an edict that needs no commands still runs.
	Warning string `json:"warning,omitempty"`
	Block   *Block `json:"block,omitempty"`
}

// Turn asks an agent for its next reply. The rest is in the record, which is saved before any turn.
type Turn struct {
	Edict  ID      `json:"edict"`
	Agent  AgentID `json:"agent"`
	Stage  Stage   `json:"stage"`
	Step   StepID  `json:"step,omitempty"`
	Thread Thread  `json:"thread"`
	// Changes is the step's work on its files before this turn.
	Changes Hash `json:"changes,omitempty"`
	// Candidate numbers the parallel attempts at a step from 1. It is 0 if the step has only one.
	Candidate int `json:"candidate,omitempty"`
}

// GetRotation returns the index of the candidate's item among itemCount models or executors.
func (t Turn) GetRotation(itemCount int) int {
	if t.Stage == StageReview { // every candidate's request for packages has the same reviewer
		return 0
	}
	return max(t.Candidate-1, 0) % itemCount
}

// candidateSeparator cannot occur in a step's ID.
const candidateSeparator = "#"

// GetWorkKey identifies the step's working directory and processes, which candidates do not share.
func (t Turn) GetWorkKey() string { return FormatWorkKey(t.Step, t.Candidate) }

// FormatWorkKey returns step, followed by candidate unless that is 0, as in "s1#2".
func FormatWorkKey(step StepID, candidate int) string {
	if candidate == 0 {
		return string(step)
	}
	return fmt.Sprintf("%s%s%d", step, candidateSeparator, candidate)
}

// NewEvent returns a log entry for this turn, with the current time.
func (t Turn) NewEvent(kind EventKind, text string) Event {
	return Event{Time: time.Now(), Kind: kind, Actor: t.Agent, Step: t.Step, Candidate: t.Candidate, Text: text}
}

// Outcome is the result of a turn. If Block and Conclusion are nil, the conversation continues.
type Outcome struct {
	Changes Hash `json:"changes,omitempty"`
	// ChangedLineCount is the size of Changes. It is set only for a candidate of a step that has no winner.
	ChangedLineCount int `json:"changed_lines,omitempty"`
	// PendingTools names the slow tool calls that must run before the turn is over.
	PendingTools string `json:"tools,omitempty"`
	// NeedsModelCall is set if the turn's activity must run again, for a review that its reply has caused.
	NeedsModelCall bool        `json:"needs_model_call,omitempty"`
	Block          *Block      `json:"block,omitempty"`
	Conclusion     *Conclusion `json:"conclusion,omitempty"`
}

// Conclusion ends a conversation.
type Conclusion struct {
	// Document is the plan, the review or the step's report, and Summary is its title or beginning.
	Document Hash   `json:"document,omitempty"`
	Summary  string `json:"gist,omitempty"`

	Question             string       `json:"question,omitempty"`
	Steps                Steps        `json:"steps,omitempty"`
	Approved             bool         `json:"approved,omitempty"`
	Inspection           *Inspection  `json:"inspection,omitempty"`
	CheckResults         CheckResults `json:"proof,omitzero"`
	WroteUndeclaredPaths bool         `json:"strayed,omitempty"`
	// SkipGate is set if the step produced nothing to approve.
	SkipGate bool `json:"moot,omitempty"`
	// ProposesSkills is set if the step's report has skill proposals, which require the user's approval.
	ProposesSkills bool `json:"proposes_skills,omitempty"`
	// HasFindings is set if the step ended with findings that only the inspector can waive.
	HasFindings bool `json:"has_findings,omitempty"`
	// IsBlocked is set if the step cannot continue without the user. Summary is its question.
	IsBlocked bool `json:"blocked,omitempty"`
	// SteeringCount is the number of steering texts that the agent had received when it concluded.
	SteeringCount int `json:"steering_count,omitempty"`
	// Failure is the reason why a step did not finish.
	Failure string `json:"failure,omitempty"`

	// These are set only for a candidate of a step that has no winner. Executor and Model, as in [Runner], wrote the last reply.
	// MemoryNote is not yet saved.
	Score      *Score `json:"score,omitempty"`
	Executor   string `json:"executor,omitempty"`
	Model      string `json:"model,omitempty"`
	MemoryNote string `json:"memory_note,omitempty"`
}

// EnactResult reports whether the changes that an organisation's edict proposed were applied, with a description or the
// reason why not.
type EnactResult struct {
	Done   bool   `json:"done,omitempty"`
	Reason string `json:"reason"`
}

// Block is a condition that stops the edict and that the user can resolve.
type Block struct {
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason"`
	Step   StepID `json:"step,omitempty"`
	// Temporary is nil if only the user can remove the cause.
	Temporary *TemporaryBlock `json:"temporary,omitempty"`
	// NeedsRedraft is set if another plan could avoid the cause.
	NeedsRedraft bool `json:"needs_redraft,omitempty"`
}

// Cause classifies blocks by what a resume must do about them.
type Cause string

// The causes of a block.
const (
	CauseSettings         Cause = "settings"
	CauseProvider         Cause = "provider"
	CauseBaseURL          Cause = "address" // resuming accepts another base URL
	CauseReply            Cause = "reply"   // resuming restarts the conversation
	CauseHandOffForbidden Cause = "matrix"  // resuming reloads the permission matrix
	CauseChecks           Cause = "checks"
	CauseSandbox          Cause = "sandbox"
	CausePackages         Cause = "packages"
	CauseExecutor         Cause = "executor"
	CauseBudget           Cause = "budget"
	CauseToolApproval     Cause = "leave" // the edict waits for a ruling, not a resume
	CauseStepBlocked      Cause = "step"  // waits for a ruling instead
	CauseInternal         Cause = "fault"
)

// MergeInput asks for a step's changes to be merged with those of the Concurrent steps, which have finished.
type MergeInput struct {
	Record     Record `json:"record"`
	Step       StepID `json:"step"`
	Concurrent Steps  `json:"concurrent"`
}

// MergeResult describes a merge with the Steps that changed the same files.
type MergeResult struct {
	Steps []StepID `json:"steps,omitempty"`
	// FirstStep replaces Steps in the histories of v0.1.0.
	FirstStep StepID `json:"step,omitempty"`
	// Paths lists the conflicting files. If it is empty, Changes is the step's work rebased on that of Steps.
	Paths   []string `json:"paths"`
	Changes Hash     `json:"rest,omitempty"`
}

// HistoryPosition is the position in an edict's workflow history at which the record was saved. A worker that has lost its
// task without noticing saves from an earlier position than its successor, so that save can be ignored.
type HistoryPosition struct {
	RunID     string    `json:"run"`
	StartTime time.Time `json:"began"`
	// Length is the length of the run's history.
	Length int `json:"length"`
}
