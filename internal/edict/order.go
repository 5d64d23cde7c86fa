package edict

import (
	"cmp"
	"slices"
	"strings"

	"sansheng/internal/i18n"
)

// Verb is what an order asks for. Each is also the name of a signal.
type Verb string

// The orders that an unfinished edict accepts.
const (
	Pause        Verb = "pause"
	Resume       Verb = "resume"
	Cancel       Verb = "cancel"
	SubmitRuling Verb = "rule"
	Steer        Verb = "steer"
)

// Ruling is the user's decision on a third veto, a question, a gate, or a tool call that requires approval.
type Ruling string

// The rulings.
const (
	RulingApprove Ruling = "approve"
	RulingRedraft Ruling = "redraft"
	RulingAnswer  Ruling = "answer"
	RulingAbandon Ruling = "abandon"
)

// Rulings lists every ruling.
var Rulings = []Ruling{RulingApprove, RulingRedraft, RulingAnswer, RulingAbandon}

// Order is a command from the user to an unfinished edict.
type Order struct {
	// ID, if set, identifies the order's [OrderResult].
	ID        string `json:"order_id,omitempty"`
	Verb      Verb   `json:"verb,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Ruling    Ruling `json:"ruling,omitempty"`
	Text      string `json:"text,omitempty"`
	Amendment string `json:"amend,omitempty"`
	// PauseCause is set only by adjournment.
	PauseCause PauseCause `json:"pause_cause,omitempty"`
	// FullTextHash, if set, addresses the whole text, of which Amendment (resume) or Text (ruling) is only a prefix.
	FullTextHash Hash `json:"full_text,omitempty"`
	// PauseAfterStage makes a resumed edict pause again after that stage.
	PauseAfterStage Stage `json:"until,omitempty"`
	// RulingRequestNumber, if set, is the [Record.RulingRequestCount] at which the user was shown the request.
	RulingRequestNumber int `json:"seen,omitempty"`
	// Route is the default provider and model of whoever resumes the edict.
	Route Route `json:"route,omitzero"`
	// Budget replaces the caps that it sets.
	Budget Budget `json:"budget,omitzero"`
	// AllowNet makes a resume grant network access to commands. False leaves the access unchanged.
	AllowNet bool `json:"allow_net,omitempty"`
}

// Halts reports whether the order stops work rather than starting any.
func (o Order) Halts() bool {
	return o.Verb == Pause || o.Verb == Cancel || o.Verb == SubmitRuling && o.Ruling == RulingAbandon
}

// IsAmendment reports whether the order returns the edict to drafting with new text.
func (o Order) IsAmendment() bool { return o.Verb == Resume && o.Amendment != "" }

// MayCallModel reports whether the edict's model calls may start or continue.
func (r *Record) MayCallModel() bool { return r.State.IsWorking() && r.PendingHalt == "" }

// MayFinishCommands reports whether running commands may continue, as they do during a pause.
func (r *Record) MayFinishCommands() bool { return !r.State.IsEnded() && r.PendingHalt != Cancel }

// FindBlockedStep returns the step that has finished as blocked and awaits the user's answer to Question, or nil.
func (r *Record) FindBlockedStep() *Step {
	if r.Question == "" {
		return nil
	}
	return r.Steps.Get(r.StepAwaitingRuling)
}

// AllowedRulings returns the rulings that the edict accepts in its current state.
func (r *Record) AllowedRulings() []Ruling {
	switch {
	case r.State != AwaitingRuling:
		return nil
	case r.FindBlockedStep() != nil && r.Request.Org.ID == "": // an organisation's new draft could drop a gate
		return []Ruling{RulingAnswer, RulingRedraft, RulingAbandon}
	case r.Question != "":
		return []Ruling{RulingAnswer, RulingAbandon}
	case r.StepAwaitingRuling != "" && r.FindGatedStep() == nil:
		return []Ruling{RulingApprove, RulingAnswer, RulingAbandon}
	default:
		return []Ruling{RulingApprove, RulingRedraft, RulingAbandon}
	}
}

// ValidateOrder returns an error if the edict cannot accept the order now. The workflow enforces it; front ends call it
// first, so that they can show the reason.
func (r *Record) ValidateOrder(o Order) error {
	if o.Verb == Steer {
		return r.validateSteering(o.Text)
	}
	if r.State.IsEnded() {
		return i18n.AlreadyEnded.Err(r.ID, r.State.Name())
	}
	for _, text := range []string{o.Text, o.Amendment} {
		if err := ValidateText(text); err != nil && text != "" {
			return err
		}
	}
	switch o.Verb {
	case Pause, Cancel:
		return nil
	case Resume:
		return cmp.Or(o.Budget.Validate(), r.validateResume(o))
	case SubmitRuling:
		return r.validateRuling(o)
	default:
		return i18n.UnknownOrder.Invalid(o.Verb)
	}
}

func (r *Record) validateResume(o Order) error {
	switch {
	case r.State == AwaitingRuling:
		return i18n.NeedsRuling.Err(r.ID)
	case !r.State.IsHalted() && !o.IsAmendment():
		return i18n.NotHalted.Err(r.ID, r.State.Name())
	case o.Amendment != "" && r.Request.Org.ID != "": // a new draft could drop a gate
		return i18n.OrgNoAmending.Invalid(r.ID, r.Request.Org.ID)
	case o.PauseAfterStage != "" && o.PauseAfterStage != StageDraft && o.PauseAfterStage != StageReview:
		return i18n.BadUntil.Invalid(o.PauseAfterStage)
	case o.Amendment == "" && (o.PauseAfterStage != "" && r.PlanApproval != "" || o.PauseAfterStage == StageDraft && r.ResumeState == Reviewing):
		return i18n.StagePassed.Err(r.ID, o.PauseAfterStage)
	}
	return nil
}

func (r *Record) validateRuling(o Order) error {
	allowed := r.AllowedRulings()
	switch {
	case allowed == nil:
		return i18n.NoRulingPending.Err(r.ID, r.State.Name())
	case o.RulingRequestNumber != 0 && o.RulingRequestNumber != r.RulingRequestCount:
		return i18n.RulingIsStale.Err(r.ID)
	case !slices.Contains(allowed, o.Ruling):
		return i18n.WrongRuling.Invalid(o.Ruling, r.ID, i18n.JoinList(i18n.English, allowed))
	case o.Ruling == RulingAnswer && strings.TrimSpace(o.Text) == "":
		return i18n.AnswerIsEmpty.Invalid()
	case o.Ruling == RulingRedraft && r.FindGatedStep() != nil && strings.TrimSpace(o.Text) == "":
		return i18n.GuidanceRequired.Invalid(r.ID)
	}
	return nil
}

// maxOrderResults is how many of the latest order results the record retains.
const maxOrderResults = 16

// OrderResult is the result of one order. Its sender uses OrderID to distinguish it from those of concurrent orders.
type OrderResult struct {
	OrderID string `json:"order_id,omitempty"`
	// RejectionReason is empty if the order was applied.
	RejectionReason string `json:"refusal,omitempty"`
}

// AddOrderResult records an order that has been applied or rejected, and increments OrderCount.
func (r *Record) AddOrderResult(result OrderResult) {
	r.OrderCount++
	retained := r.OrderResults[max(len(r.OrderResults)-maxOrderResults+1, 0):]
	r.OrderResults = append(slices.Clone(retained), result) // a snapshot may share the old slice
}

// FindOrderResult returns the result of the order with orderID, which was sent when OrderCount was orderCount, and reports
// whether it has been handled. A result that is no longer retained is zero.
func (r *Record) FindOrderResult(orderID string, orderCount int) (result OrderResult, isHandled bool) {
	index := slices.IndexFunc(r.OrderResults, func(result OrderResult) bool { return result.OrderID == orderID })
	if index >= 0 {
		return r.OrderResults[index], true
	}
	return OrderResult{}, r.OrderCount-orderCount > len(r.OrderResults)
}
