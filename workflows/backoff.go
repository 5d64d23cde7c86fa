package workflows

import (
	"errors"
	"math"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

// automaticResumeChange is the change ID of the timers and activities below, which histories of v0.1.0 do not have.
const automaticResumeChange = "automatic-resume"

const (
	// dayBudgetPollInterval is how soon a change to the day's budget is noticed.
	dayBudgetPollInterval = 15 * time.Second
	// maxCauseLength limits a block's reason, so that the time of the next attempt fits within maxReasonLength.
	maxCauseLength = maxReasonLength - 200
)

// canResumeAutomatically reports whether block is temporary and the history's version supports resuming.
func (r *run) canResumeAutomatically(block *edict.Block) bool {
	return block.Temporary != nil && workflow.GetVersion(r.ctx, automaticResumeChange, workflow.DefaultVersion, 1) == 1
}

// blockTemporarily blocks the edict and schedules its next attempt.
func (r *run) blockTemporarily(block *edict.Block) {
	backoff := r.Backoff
	isRepeated := backoff.Cause == block.Cause
	if !isRepeated || backoff.State != r.State {
		backoff = edict.Backoff{Cause: block.Cause, State: r.State}
	}
	backoff.DayBudget = block.Temporary.DayBudget
	backoff.RetryAt = workflow.Now(r.ctx).Add(backoff.GetDelay()).UTC()
	if block.Temporary.NotBefore.After(backoff.RetryAt) {
		backoff.RetryAt = block.Temporary.NotBefore.UTC()
	}

	reason := r.localize(i18n.NextAttemptAt, textutil.Truncate(block.Reason, maxCauseLength), r.formatTime(backoff.RetryAt))
	r.transition(edict.Blocked, edict.Shangshu, reason)
	r.unsavedEvents[len(r.unsavedEvents)-1].Repeated = isRepeated
	if backoff.EventCheckpoint == 0 {
		backoff.EventCheckpoint = r.EventCount
	}
	r.Cause = block.Cause
	r.Backoff = backoff
}

// formatTime uses the time zone in which the edict was issued, or UTC if that is unknown.
func (r *run) formatTime(instant time.Time) string {
	if zone, err := time.LoadLocation(r.Request.Zone); err == nil {
		instant = instant.In(zone)
	}
	return instant.Format("2006-01-02 15:04:05 -07:00")
}

// awaitNextAttempt returns when an order arrives, or after resuming the edict for its next attempt.
func (r *run) awaitNextAttempt() {
	ctx, cancel := workflow.WithCancel(r.ctx)
	defer cancel()
	isDue := false
	awaitActivity := func(delay time.Duration, activity string, args ...any) {
		workflow.Go(ctx, func(ctx workflow.Context) {
			if workflow.Sleep(ctx, delay) == nil && executeOnWorker(ctx, activity, args...) == nil {
				isDue = true
			}
		})
	}
	awaitActivity(max(r.Backoff.RetryAt.Sub(workflow.Now(ctx)), 0), edict.ActivityAwaitWorker)
	if r.Backoff.DayBudget != (edict.Budget{}) {
		awaitActivity(dayBudgetPollInterval, edict.ActivityAwaitDayBudget, r.Backoff.DayBudget)
	}
	await(r.ctx, func() bool { return isDue || len(r.orders) > 0 })
	if len(r.orders) == 0 {
		r.beginAttempt()
	}
}

// executeOnWorker retries an activity until it succeeds, on the task queue that only long-running workers poll. Unlike a
// loop of timers, retries add nothing to the history.
func executeOnWorker(ctx workflow.Context, activity string, args ...any) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           edict.ScheduleQueue,
		StartToCloseTimeout: 30 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: dayBudgetPollInterval, BackoffCoefficient: 1, MaximumAttempts: math.MaxInt32},
	})
	return workflow.ExecuteActivity(ctx, activity, args...).Get(ctx, nil)
}

func (r *run) beginAttempt() {
	if r.Backoff.EventCheckpoint > 0 {
		r.EventCount = r.Backoff.EventCheckpoint // the store replaces events by number, so an outage does not grow the log
	}
	r.Backoff.AttemptCount++
	r.transition(r.ResumeState, edict.Shangshu, r.localize(i18n.ResumedAutomatically, r.Backoff.AttemptCount))
}

// resetBackoff records that a turn has succeeded, which gives later calls their usual retries again.
func (r *run) resetBackoff(ctx workflow.Context) {
	if r.Backoff.AttemptCount == 0 {
		return
	}
	r.Backoff.AttemptCount, r.Backoff.EventCheckpoint = 0, 0
	ctx, _ = workflow.NewDisconnectedContext(ctx) // a halt must not cancel the save
	r.saveWithContext(ctx)
}

// newFailureBlock returns the block for an activity that has used all its attempts.
func (r *run) newFailureBlock(err error) *edict.Block {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == edict.StoreOutageError {
		return &edict.Block{Cause: edict.CauseInternal, Reason: failure.Message(), Temporary: &edict.TemporaryBlock{}}
	}
	return &edict.Block{Cause: edict.CauseInternal, Reason: r.localize(i18n.CourtFailure, err)}
}
