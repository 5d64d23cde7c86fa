package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// maxReasonLength limits a reason, because the record is saved often and reasons quote models.
const maxReasonLength = 2000

// storedTextChange is the change ID of skipping ActivityStoreText for text that its sender has stored.
const storedTextChange = "stored-text"

// run is the state of one workflow run.
type run struct {
	edict.Record
	// ctx is never cancelled, because a cancelled edict must still save its record.
	ctx workflow.Context

	unsavedEvents []edict.Event
	saveMutex     workflow.Mutex
	// loadedRoster is nil if no roster has been loaded since the edict last waited for the user.
	loadedRoster *edict.RosterSnapshot
	// sandboxProbed is set if the sandbox has passed its probe since the edict last waited for the user.
	sandboxProbed bool

	signals workflow.ReceiveChannel
	orders  []edict.Order
	// isReceivingSteering is set from the receipt of a steering order until its result is saved.
	isReceivingSteering bool
	// isEnding is set during the activities between the final decision and the terminal state, which steering cannot affect.
	isEnding bool
	// cancelStage cancels the current stage and its model calls.
	cancelStage workflow.CancelFunc
	// commandCtx is separate from the stage's context, because a pause lets running commands finish.
	commandCtx      workflow.Context
	cancelCommands  workflow.CancelFunc
	runningCommands []edict.Command
}

func newRun(root workflow.Context, input edict.Input) (*run, error) {
	ctx, _ := workflow.NewDisconnectedContext(root)
	r := &run{ctx: ctx, saveMutex: workflow.NewMutex(ctx), cancelStage: func() {}}
	r.commandCtx, r.cancelCommands = workflow.WithCancel(ctx)
	r.State = edict.Triage
	must(workflow.SetQueryHandler(ctx, edict.StatusQuery, func() (edict.State, error) { return r.State, nil }))
	must(workflow.SetQueryHandler(ctx, edict.CommandsQuery, func() ([]edict.Command, error) { return r.runningCommands, nil }))
	if input.ContinuedRecord != nil {
		r.Record = *input.ContinuedRecord
	} else if err := executeLocal(ctx, edict.ActivityOpen, input).Get(ctx, &r.Record); err != nil {
		return nil, err
	}
	r.Steps.SuspendRunning() // steps are still marked as running if the previous history was lost
	if input.Attempt > r.Attempt && r.State.IsRetryable() {
		r.retry(input)
	}
	r.signals = workflow.GetSignalChannel(ctx, orderChannel)
	workflow.Go(ctx, func(ctx workflow.Context) { r.receiveOrders(ctx, root.Done()) })
	return r, nil
}

// newStageContext returns the context that the next halting order cancels.
func (r *run) newStageContext() (ctx workflow.Context) {
	r.cancelStage()
	ctx, r.cancelStage = workflow.WithCancel(r.ctx)
	return ctx
}

// shouldContinueAsNew reports whether the history is near Temporal's limits.
func (r *run) shouldContinueAsNew() bool { return workflow.GetInfo(r.ctx).GetContinueAsNewSuggested() }

// prepareContinueAsNew waits for running commands, and reports whether the record holds all that the next run needs.
func (r *run) prepareContinueAsNew() bool {
	r.save()
	await(r.ctx, func() bool { return len(r.runningCommands) == 0 || len(r.orders) > 0 })
	return len(r.orders) == 0 && r.signals.Len() == 0 && !r.isReceivingSteering && len(r.unsavedEvents) == 0
}

func (r *run) localize(phrase i18n.Phrase, args ...any) string {
	return textutil.Truncate(phrase.Format(r.Lang, args...), maxReasonLength)
}

func (r *run) transition(to edict.State, actor edict.AgentID, reason string) {
	event, err := r.Transition(to, r.ResolveOffice(actor), reason, workflow.Now(r.ctx))
	must(err)
	r.unsavedEvents = append(r.unsavedEvents, event)
}

func (r *run) transitionStep(step *edict.Step, to edict.StepState, actor edict.AgentID, reason string) {
	r.addEvent(edict.Event{Kind: edict.EventStepChange, Actor: actor, Step: step.ID, From: string(step.State), To: string(to), Text: reason})
	step.State = to
}

func (r *run) addEvent(event edict.Event) {
	event.Time, event.Actor = workflow.Now(r.ctx), r.ResolveOffice(event.Actor)
	r.unsavedEvents = append(r.unsavedEvents, r.AssignEventNumber(event))
}

func (r *run) block(block *edict.Block) {
	if block.Cause == edict.CauseToolApproval {
		r.StepAwaitingRuling = block.Step
		r.transition(edict.AwaitingRuling, r.Steps.Get(block.Step).Ministry, block.Reason)
		return
	}
	if block.Cause == edict.CauseStepBlocked {
		r.StepAwaitingRuling, r.Question = block.Step, block.Reason
		r.transition(edict.AwaitingRuling, r.Steps.Get(block.Step).Ministry, r.localize(i18n.StepAsksUser, block.Step, block.Reason))
		return
	}
	if block.NeedsRedraft && r.canRedraftPackages() {
		r.redraftPackages(block.Reason)
		return
	}
	if r.canResumeAutomatically(block) {
		r.blockTemporarily(block)
		return
	}
	r.transition(edict.Blocked, edict.Shangshu, block.Reason)
	r.Cause = block.Cause
	if block.Cause == edict.CauseReply {
		r.OfficeThread = edict.Thread{} // the next attempt starts a new conversation
	}
}

// save writes the record and its new events to the store, where activities and front ends read them.
func (r *run) save() { r.saveWithContext(r.ctx) }

func (r *run) saveWithContext(ctx workflow.Context) {
	_ = r.saveMutex.Lock(ctx) // fails only if ctx is cancelled
	defer r.saveMutex.Unlock()
	// A local activity takes its arguments by reference, and the record may change while it runs.
	record, events := r.Snapshot(), r.unsavedEvents
	r.unsavedEvents = nil
	workflow.SetCurrentDetails(ctx, "**"+r.State.Name().Format(r.Lang)+"**")
	info := workflow.GetInfo(ctx)
	position := edict.HistoryPosition{RunID: info.WorkflowExecution.RunID, StartTime: info.WorkflowStartTime, Length: info.GetCurrentHistoryLength()}
	must(executeLocal(ctx, edict.ActivitySave, record, events, position).Get(ctx, nil))
}

// storeText saves a user's input as a blob, so that the record stays small. fullTextHash is as in [edict.Order].
func (r *run) storeText(text string, fullTextHash edict.Hash) (hash edict.Hash) {
	if fullTextHash != "" && workflow.GetVersion(r.ctx, storedTextChange, workflow.DefaultVersion, 1) == 1 {
		return fullTextHash
	}
	must(executeLocal(r.ctx, edict.ActivityStoreText, text).Get(r.ctx, &hash))
	return hash
}

// executeLocal runs an activity that uses only the store and the home directory. It retries until it succeeds, because with
// a full disk or no database a failure could not be recorded.
func executeLocal(ctx workflow.Context, name string, args ...any) workflow.Future {
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout:    10 * time.Minute,
		ScheduleToCloseTimeout: 365 * 24 * time.Hour,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 10 * time.Second},
	}), name, args...)
}

// must panics on a bug. The workflow task then fails and is retried, so the edict survives until the worker is fixed.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// await returns when condition holds or ctx is cancelled. The caller must check ctx.Err to tell these apart.
func await(ctx workflow.Context, condition func() bool) { _ = workflow.Await(ctx, condition) }
