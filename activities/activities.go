// Package activities adapts the engine to Temporal: it registers its operations, sends heartbeats and maps errors to retries.
//
//	acts := activities.New(settings, reader, caller, homeID)
//	acts.Register(worker, heartbeatInterval)
package activities

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"sansheng/internal/config"
	"sansheng/internal/court/registry"
	"sansheng/internal/edict"
	"sansheng/internal/engine"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/internal/tools/skills"
)

// Activities runs an engine's operations as Temporal activities.
type Activities struct {
	*engine.Engine
	// failureCounts has the number of internal errors of each activity, by run ID and activity ID. Temporal's attempt number
	// also counts provider retries, halts and crashes.
	failureCounts *lru.Cache[string, int]
}

// New returns the activities of the worker whose home directory has the ID homeID.
func New(settings *config.Settings, reader *snapshot.Reader, caller *router.Caller, homeID string) *Activities {
	orgs := orgRegistry{registry.Registry{Store: reader.Store, ModelCaller: caller, Skills: skills.Open(settings.Home)}}
	failureCounts, _ := lru.New[string, int](config.MaxSlots) // fails only for a size below one
	return &Activities{Engine: engine.New(settings, reader, caller, orgs, homeID), failureCounts: failureCounts}
}

// Register adds every activity to w. Turn activities send a heartbeat every heartbeatInterval.
func (a *Activities) Register(w worker.ActivityRegistry, heartbeatInterval time.Duration) {
	turnActivity := a.wrapTurnActivity(heartbeatInterval, (*edict.Record).MayCallModel, a.RunTurn)
	registerAll(w, map[string]any{
		edict.ActivityDraft:   turnActivity,
		edict.ActivityReview:  turnActivity,
		edict.ActivityExecute: turnActivity,
		edict.ActivityInspect: turnActivity,
		edict.ActivityCharter: turnActivity,
		edict.ActivityReflect: turnActivity,
		edict.ActivityTools:   a.wrapTurnActivity(heartbeatInterval, (*edict.Record).MayFinishCommands, a.RunSlowTools),
		edict.ActivityCheck:   a.wrapTurnActivity(heartbeatInterval, (*edict.Record).MayFinishCommands, a.RunMergedChecks),

		edict.ActivityOpen:         a.openRecord,
		edict.ActivitySave:         a.saveRecord,
		edict.ActivityLoadRoster:   a.LoadRoster,
		edict.ActivityStoreText:    a.StoreText,
		edict.ActivityMergeStep:    a.MergeStep,
		edict.ActivityRecoverTurns: a.RecoverTurns,
		edict.ActivityEnact:        a.CommitApprovedChange,
		edict.ActivityListRunners:  a.ListRunners,
		edict.ActivitySaveNote:     a.SaveNote,

		edict.ActivityProbeSandbox: a.ProbeSandbox,
	})
}

func registerAll(w worker.ActivityRegistry, activitiesByName map[string]any) {
	for name, activityFunc := range activitiesByName {
		w.RegisterActivityWithOptions(activityFunc, activity.RegisterOptions{Name: name})
	}
}

// The types of application errors. They are stored in workflow histories.
const (
	retryErrorType     = "Retry"
	rejectionErrorType = "Refused"
)

// maxInternalFailures is the number of internal errors of one activity after which the edict blocks.
const maxInternalFailures = 5

// outageDelayStep is added to the retry delay for each attempt during a store outage, so that an activity's 200 attempts
// span more than an hour.
const outageDelayStep = 250 * time.Millisecond

// wrapTurnActivity returns an activity that calls run, and cancels it once isAllowed is false for the edict's record.
func (a *Activities) wrapTurnActivity(heartbeatInterval time.Duration, isAllowed func(*edict.Record) bool, run func(context.Context, *engine.Attempt) (edict.Outcome, error)) any {
	return func(ctx context.Context, turn edict.Turn) (outcome edict.Outcome, err error) {
		defer startHeartbeats(ctx, heartbeatInterval)()
		// Tracking starts before the record is read, so that a halt is either in that record or cancels ctx later.
		ctx, untrack := a.Progress.TrackTurn(ctx, turn, isAllowed)
		defer untrack()
		info := activity.GetInfo(ctx)
		jobID := info.WorkflowExecution.RunID + "/" + info.ActivityID
		attempt, err := a.LoadAttempt(ctx, turn, jobID)
		if err == nil {
			err = errHalted
			if isAllowed(&attempt.Snapshot.Record) && !attempt.Snapshot.IsWorkStopped(turn.GetWorkKey()) {
				outcome, err = run(ctx, attempt)
			}
		}
		errorType := retryErrorType
		retry, isRetryable := errors.AsType[*router.RetryableError](err)
		switch {
		case err == nil:
			return outcome, nil
		case temporal.IsCanceledError(context.Cause(ctx)):
			return outcome, temporal.NewCanceledError()
		case ctx.Err() != nil: // the edict is halting, or the worker is stopping and another worker should retry promptly
			err, retry = errHalted, errHalted
		case store.IsUnavailable(err): // not counted as an internal failure: a block could not be saved during the outage
			errorType = edict.StoreOutageError
			retry = &router.RetryableError{After: min(time.Duration(info.Attempt)*outageDelayStep, time.Minute)}
		case !isRetryable:
			failureCount := a.recordFailure(jobID)
			if attempt != nil && failureCount >= maxInternalFailures {
				return attempt.NewBlockedOutcome(edict.CauseInternal, i18n.CourtFailure, err), nil
			}
			return outcome, err
		}
		return outcome, temporal.NewApplicationErrorWithOptions(err.Error(), errorType, temporal.ApplicationErrorOptions{
			NextRetryDelay: retry.After, Category: temporal.ApplicationErrorCategoryBenign,
		})
	}
}

// recordFailure counts an internal error of the activity jobID, and returns its total in this process.
func (a *Activities) recordFailure(jobID string) int {
	failureCount, _ := a.failureCounts.Get(jobID)
	a.failureCounts.Add(jobID, failureCount+1)
	return failureCount + 1
}

var errHalted = &router.RetryableError{After: 50 * time.Millisecond, Cause: errors.New("stopped")}

// startHeartbeats sends heartbeats from a ticker, because a model or a command may produce no output for minutes.
func startHeartbeats(ctx context.Context, interval time.Duration) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}

func (a *Activities) openRecord(ctx context.Context, input edict.Input) (edict.Record, error) {
	record, err := a.OpenRecord(ctx, edict.ID(activity.GetInfo(ctx).WorkflowExecution.ID), input)
	if rejection, ok := errors.AsType[engine.RejectionError](err); ok {
		return record, temporal.NewNonRetryableApplicationError(rejection.Error(), rejectionErrorType, nil)
	}
	return record, err
}

func (a *Activities) saveRecord(ctx context.Context, record edict.Record, events []edict.Event, position edict.HistoryPosition) error {
	if err := a.SaveRecord(ctx, record, events, position); err != nil || !record.State.IsEnded() {
		return err
	}
	if err := a.RemoveWorkDirs(record.ID); err != nil {
		activity.GetLogger(ctx).Warn("could not remove an edict's working directories", "error", err)
	}
	return nil
}
