// Package workflows implements the court's rules as Temporal workflows. Models are called only in activities. State
// transitions, round counts and permissions are decided here, without model calls.
//
// Start with [Edict], which shows the whole lifecycle of an edict.
package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
)

// Edict runs one edict from its issue to a terminal state.
//
// Each stage runs until it changes the state or an order halts it. All progress is in the record, so resuming, retrying and
// continuing as new all restart this loop from the record.
func Edict(root workflow.Context, input edict.Input) (edict.Result, error) {
	r, err := newRun(root, input)
	if err != nil {
		return edict.Result{}, err
	}
	for r.applyPendingOrders(); !r.State.IsEnded(); r.applyPendingOrders() {
		if r.shouldContinueAsNew() && r.prepareContinueAsNew() {
			return edict.Result{}, workflow.NewContinueAsNewError(r.ctx, edict.Workflow, edict.Input{ContinuedRecord: &r.Record})
		}
		if r.needsSandboxProbe() {
			r.probeSandbox()
			continue // an order may have arrived during the probe
		}
		switch ctx := r.newStageContext(); r.State {
		case edict.Triage:
			r.triage(ctx)
		case edict.Drafting:
			r.draft(ctx)
		case edict.Reviewing:
			r.review(ctx)
		case edict.Dispatched:
			r.dispatch()
		case edict.Executing:
			r.execute(ctx)
		case edict.Inspecting:
			r.inspect(ctx)
		default:
			r.awaitOrder()
		}
	}
	r.save()
	await(r.ctx, func() bool { return !r.isReceivingSteering }) // a late text is logged as rejected
	result := edict.Result{State: r.State, Reason: r.Reason, Summary: r.Summary}
	if root.Err() != nil && r.State == edict.Cancelled {
		return result, temporal.NewCanceledError(result)
	}
	return result, nil
}
