package workflows

import (
	"cmp"
	"strings"

	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// Limits on OrderResult.RejectionReason and on the user's Order.Reason. They keep the often-saved record small.
const (
	maxRejectionLength  = 300
	maxUserReasonLength = 500
)

// amendRunningChange is the change ID of accepting an amendment in a working state, which v0.1.0 rejected.
const amendRunningChange = "amend-running"

// receiveOrders queues incoming orders. A halt or an amendment cancels the current stage immediately, but the state changes only in
// applyPendingOrders, after that stage has returned.
func (r *run) receiveOrders(ctx workflow.Context, cancelled workflow.ReceiveChannel) {
	enqueueOrder := func(ctx workflow.Context, order edict.Order) {
		isNext := r.State.IsWorking() && len(r.orders) == 0
		if isNext {
			if err := r.validateOrder(order); err != nil && !order.Halts() {
				r.rejectOrder(order, err)
				r.saveWithContext(ctx)
				return
			}
		}
		r.orders = append(r.orders, order)
		r.cancelStage()
		switch {
		case r.State.IsWorking() && order.Halts() && r.PendingHalt != edict.Cancel:
			r.PendingHalt = order.Verb
			r.saveWithContext(ctx)
		case isNext && order.IsAmendment():
			r.PendingHalt = edict.Pause
			r.saveWithContext(ctx)
		}
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		cancelled.Receive(ctx, nil)
		enqueueOrder(ctx, edict.Order{Verb: edict.Cancel})
	})
	for {
		var order edict.Order
		r.signals.Receive(ctx, &order)
		if order.Verb == edict.Steer && r.hasChange(steeringChange) {
			r.receiveSteering(ctx, order)
		} else {
			enqueueOrder(ctx, order)
		}
	}
}

// validateOrder is ValidateOrder, but also rejects what the version that began the history rejected.
func (r *run) validateOrder(order edict.Order) error {
	err := r.ValidateOrder(order)
	switch {
	case err != nil:
		return err
	case order.Verb == edict.Steer && !r.hasChange(steeringChange):
		return i18n.UnknownOrder.Invalid(order.Verb)
	case order.IsAmendment() && r.State.IsWorking() && !r.hasChange(amendRunningChange):
		return i18n.NotHalted.Err(r.ID, r.State.Name())
	}
	return nil
}

// hasChange reports false if the history reached this point before the change with changeID existed.
func (r *run) hasChange(changeID string) bool {
	return workflow.GetVersion(r.ctx, changeID, workflow.DefaultVersion, 1) == 1
}

func (r *run) awaitOrder() {
	r.save()
	if r.WillResume() {
		r.awaitNextAttempt()
	} else {
		await(r.ctx, func() bool { return len(r.orders) > 0 })
	}
	r.loadedRoster, r.sandboxProbed = nil, false
}

// applyPendingOrders applies the queued orders in the order in which they were sent.
func (r *run) applyPendingOrders() {
	for ; len(r.orders) > 0; r.orders = r.orders[1:] {
		order := r.orders[0]
		if err := r.validateOrder(order); err != nil {
			r.rejectOrder(order, err)
			continue
		}
		r.AddOrderResult(edict.OrderResult{OrderID: order.ID})
		r.Backoff = edict.Backoff{}
		switch order.Verb {
		case edict.Pause:
			if r.State != edict.Paused {
				r.transitionByUser(edict.Paused, i18n.OrderPaused, order.Reason)
				r.PauseCause = order.GetPauseCause(r.Lang)
			}
		case edict.Cancel:
			r.cancel(i18n.OrderCancelled, order.Reason)
		case edict.Resume:
			r.resume(order)
		case edict.SubmitRuling:
			r.applyRuling(order)
		}
	}
	r.PendingHalt = ""
}

func (r *run) rejectOrder(order edict.Order, err error) {
	r.AddOrderResult(edict.OrderResult{OrderID: order.ID, RejectionReason: textutil.Truncate(i18n.LocalizeError(err, r.Lang), maxRejectionLength)})
	r.Backoff.EventCheckpoint = 0 // the next attempt must not replace this event
	r.addEvent(edict.Event{Kind: edict.EventRejection, Actor: edict.Emperor, Text: r.localize(i18n.OrderIgnored.Phrase, order.Verb, err)})
}

// transitionByUser changes the state for a user's order, and records reason if it is not empty.
func (r *run) transitionByUser(to edict.State, phrase i18n.Phrase, reason string) {
	r.transition(to, edict.Emperor, r.formatReason(phrase, reason))
}

func (r *run) formatReason(phrase i18n.Phrase, reason string) string {
	if line := textutil.TruncateLine(reason, maxUserReasonLength); line != "" {
		return r.localize(i18n.WithReason, phrase, line)
	}
	return r.localize(phrase)
}

func (r *run) cancel(phrase i18n.Phrase, reason string) {
	r.stopCommands()
	r.transitionByUser(edict.Cancelled, phrase, reason)
}

func (r *run) stopCommands() {
	r.cancelCommands()
	if len(r.runningCommands) > 0 {
		r.PendingHalt = edict.Cancel
		r.save()
	}
	await(r.ctx, func() bool { return len(r.runningCommands) == 0 })
	r.commandCtx, r.cancelCommands = workflow.WithCancel(r.ctx)
}

func (r *run) resume(order edict.Order) {
	r.Budget, r.PauseAfterStage = order.Budget.WithDefaults(r.Budget), cmp.Or(order.PauseAfterStage, r.PauseAfterStage)
	r.updateRoute(order.Route)
	if order.AllowNet {
		r.grantNetwork()
	}
	if r.Cause == edict.CauseHandOffForbidden && r.loadRoster() == nil {
		r.PermissionMatrix = r.loadedRoster.PermissionMatrix
		if r.ResumeState == edict.Dispatched {
			r.Roster = r.loadedRoster.Roster
		}
	}
	if strings.TrimSpace(order.Amendment) == "" {
		r.transitionByUser(r.ResumeState, i18n.OrderResumed, order.Reason)
		return
	}
	r.stopCommands()
	r.redraft(edict.Amendment, order.Amendment, order.FullTextHash, i18n.OrderAmended)
}

// grantNetwork lets commands reach the public internet for the rest of the edict.
func (r *run) grantNetwork() {
	if !r.Request.AllowNet {
		r.Request.AllowNet = true
		r.addEvent(edict.Event{Kind: edict.EventNote, Actor: edict.Emperor, Text: r.localize(i18n.NetworkGranted)})
	}
}

// updateRoute adopts the model of the process that resumes the edict. The base URL changes only if the edict was blocked by
// a base URL mismatch or a provider failure, which the user has seen.
func (r *run) updateRoute(route edict.Route) {
	if r.Cause != edict.CauseBaseURL && r.Cause != edict.CauseProvider {
		r.Route.Model = cmp.Or(route.Model, r.Route.Model)
		return
	}
	previousURL := r.Route.BaseURL
	if r.Cause == edict.CauseProvider {
		route.BaseURL = cmp.Or(route.BaseURL, previousURL)
	}
	r.Route = route
	if r.loadRoster() == nil && r.Route.BaseURL != previousURL {
		r.addEvent(edict.Event{Kind: edict.EventNote, Actor: edict.Emperor, Text: r.localize(i18n.Rerouted, r.Route.BaseURL, previousURL)})
	}
}

func (r *run) applyRuling(order edict.Order) {
	switch {
	case order.Ruling == edict.RulingAbandon:
		r.cancel(i18n.OrderAbandoned, order.Text)
	case r.FindGatedStep() != nil:
		r.applyGateRuling(r.FindGatedStep(), order)
	case r.FindBlockedStep() != nil && order.Ruling == edict.RulingAnswer:
		r.addUserInput(edict.Answer, order.Text, order.FullTextHash)
		r.Question, r.StepAwaitingRuling = "", ""
		r.transitionByUser(edict.Executing, i18n.OrderAnswered, order.Text)
	case r.StepAwaitingRuling != "" && r.FindBlockedStep() == nil:
		r.applyToolApproval(order)
	case order.Ruling == edict.RulingAnswer:
		r.redraft(edict.Answer, order.Text, order.FullTextHash, i18n.OrderAnswered)
	case order.Ruling == edict.RulingRedraft:
		if r.FindBlockedStep() != nil && strings.TrimSpace(order.Text) == "" {
			order.Text = r.localize(i18n.RedraftForBlockedStep) // without an input, 中书省 would not see the step's question
		}
		r.redraft(edict.Guidance, order.Text, order.FullTextHash, i18n.OrderRedraft)
	default:
		r.addUserInput(edict.Guidance, order.Text, order.FullTextHash)
		r.loadRoster() // if the settings are now invalid, the reviewed roster stays in effect
		r.LastDraft().Overruled = true
		r.approve(edict.Overruled, edict.Emperor, r.formatReason(i18n.OrderOverruled, order.Text))
	}
}

func (r *run) applyToolApproval(order edict.Order) {
	step, phrase := r.Steps.Get(r.StepAwaitingRuling), i18n.OrderGranted
	step.ToolApproval = edict.ToolApproval{Thread: step.Thread, Granted: order.Ruling == edict.RulingApprove}
	r.StepAwaitingRuling = ""
	if !step.ToolApproval.Granted {
		step.ToolApproval.DenialReasonHash, phrase = r.storeText(order.Text, order.FullTextHash), i18n.OrderDenied
	}
	r.transitionByUser(edict.Executing, phrase, order.Text)
}

// redraft returns the edict to 中书省 with the user's new input, and resets the veto and rework counts.
func (r *run) redraft(kind edict.UserInputKind, text string, fullTextHash edict.Hash, phrase i18n.Phrase) {
	r.addUserInput(kind, text, fullTextHash)
	r.Question, r.StepAwaitingRuling, r.PlanApproval = "", "", ""
	r.VetoCount, r.ReworkCount = 0, 0
	r.OfficeThread, r.loadedRoster = edict.Thread{}, nil
	r.transitionByUser(r.getPlanningState(), phrase, text)
}

// getPlanningState returns the state in which a new plan starts.
func (r *run) getPlanningState() edict.State {
	if r.NeedsCharter() {
		return edict.Triage
	}
	return edict.Drafting
}

func (r *run) addUserInput(kind edict.UserInputKind, text string, fullTextHash edict.Hash) {
	if strings.TrimSpace(text) != "" {
		r.UserInputs = append(r.UserInputs, edict.UserInput{Kind: kind, Question: r.Question, Text: r.storeText(text, fullTextHash)})
	}
}

// retry starts a new attempt of an incomplete or cancelled edict, and keeps its finished steps.
func (r *run) retry(input edict.Input) {
	r.Attempt, r.Budget = input.Attempt, input.Budget.WithDefaults(r.Budget)
	r.ReworkCount, r.ReflectedAgents, r.Backoff = 0, nil, edict.Backoff{}
	r.updateRoute(input.Route)
	if input.AllowNet {
		r.grantNetwork()
	}
	wasRejected := r.State == edict.Incomplete && len(r.Steps.FilterByState(edict.StepDone)) == len(r.Steps)
	to := r.ResumeState
	switch {
	case r.State == edict.Incomplete || r.StepAwaitingRuling != "":
		to = edict.Executing
	case to == edict.AwaitingRuling:
		to, r.VetoCount = r.getPlanningState(), 0
	}
	r.Question, r.StepAwaitingRuling = "", ""
	r.transitionByUser(to, i18n.OrderRetried, "")
	if wasRejected {
		r.reworkSteps(r.Inspections[len(r.Inspections)-1].Rework)
	}
	for i := range r.Steps {
		switch step := &r.Steps[i]; step.State {
		case edict.StepFailed:
			r.resetStep(step, step.Reason)
			step.RestartFailedCandidates()
		case edict.StepSkipped:
			r.resetStep(step, "")
		}
	}
}
