package workflows

import (
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// steeringChange is the change ID of accepting the signal "steer", which v0.1.0 rejected as unknown.
const steeringChange = "steering"

// receiveSteering records or rejects order. It neither cancels the current stage nor wakes a waiting edict: each turn reads
// the texts from the saved record.
func (r *run) receiveSteering(ctx workflow.Context, order edict.Order) {
	r.isReceivingSteering = true
	defer func() { r.isReceivingSteering = false }()
	await(ctx, func() bool { return len(r.orders) == 0 || r.State.IsEnded() }) // orders apply in the order sent
	if err := r.recordSteering(ctx, order); err != nil {
		r.rejectOrder(order, err)
	}
	r.saveWithContext(ctx)
}

func (r *run) recordSteering(ctx workflow.Context, order edict.Order) error {
	if err := r.validateOrder(order); err != nil {
		return err
	}
	var hash edict.Hash
	must(executeLocal(ctx, edict.ActivityStoreText, order.Text).Get(ctx, &hash))
	if r.isEnding || r.State.IsEnded() { // the stage continues while the text is stored
		return i18n.SteeringTooLate.Err(r.ID)
	}
	r.UserInputs = append(r.UserInputs, edict.UserInput{Kind: edict.Steering, Text: hash})
	r.HasUnseenSteering = true
	r.ReworkCount = min(r.ReworkCount, edict.MaxReworks-1) // the inspector may need a round to pass the text on
	r.AddOrderResult(edict.OrderResult{OrderID: order.ID})
	r.Backoff.EventCheckpoint = 0 // the next attempt must not replace this event
	r.recordIssue()
	r.addEvent(edict.Event{Kind: edict.EventSteering, Actor: edict.Emperor, Text: r.localize(i18n.OrderSteered, order.Text)})
	return nil
}

// acceptConclusion marks all steering as seen if the request for conclusion contained it. Otherwise it returns false, and
// the conversation needs another turn.
func (r *run) acceptConclusion(ctx workflow.Context, conclusion *edict.Conclusion) bool {
	await(ctx, func() bool { return !r.isReceivingSteering }) // the next turn reads the saved record
	if conclusion.SteeringCount < len(r.ListSteering()) {
		return false
	}
	r.HasUnseenSteering = false
	return true
}

// revokeAcceptance has the result judged again, with the steering that arrived after its acceptance.
func (r *run) revokeAcceptance() {
	r.Accepted = false
	if r.Request.Org.Purpose == edict.PurposeAlignment { // has no inspector
		reason := r.localize(i18n.SteeredAfterStep)
		r.transition(edict.Executing, edict.Shangshu, reason)
		r.reworkSteps([]edict.Rework{{Step: r.Steps[0].ID, Reason: reason}})
	}
}
