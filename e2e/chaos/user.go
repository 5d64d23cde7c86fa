package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
)

// userAction is what the simulated user does to an edict.
type userAction string

const (
	actionNone        userAction = "no action"
	actionPause       userAction = "paused and resumed"
	actionCancel      userAction = "cancelled"
	actionRetry       userAction = "cancelled and retried"
	actionLimitCalls  userAction = "given too few calls"
	actionLimitTokens userAction = "given too few tokens"
	actionRunCommand  userAction = "runs a command"
)

var userActions = []userAction{
	actionNone, actionPause, actionCancel, actionRetry, actionLimitCalls, actionLimitTokens, actionRunCommand,
	actionPause,
}

var budgetsByAction = map[userAction]edict.Budget{actionLimitCalls: {Calls: 6}, actionLimitTokens: {Tokens: 6000}}

// testEdict is one edict of a run.
type testEdict struct {
	id     edict.ID
	action userAction
	// haltAfterCalls is the number of model calls after which the user pauses or cancels the edict. The last step blocks
	// until lastStepReleased is closed, so that the edict cannot finish before that order arrives.
	haltAfterCalls   int
	lastStepReleased chan struct{}
	releaseOnce      sync.Once

	requestCount atomic.Int64
	// lastStatus describes the most recently polled state. It is nil once the edict has stopped.
	lastStatus atomic.Pointer[string]
}

// getNextRequest returns the API path that the user posts to next, or "", and whether the edict has stopped.
func (e *testEdict) getNextRequest(record edict.Record) (path string, stopped bool) {
	shouldHalt := e.action == actionPause || e.action == actionCancel || e.action == actionRetry
	if !shouldHalt || record.State == edict.Paused || record.State == edict.Cancelled {
		e.releaseOnce.Do(func() { close(e.lastStepReleased) })
	}
	select {
	case <-e.lastStepReleased:
		shouldHalt = false
	default:
	}
	edictPath := "/edicts/" + string(e.id)
	haltDue := shouldHalt && int(e.requestCount.Load()) >= e.haltAfterCalls
	switch {
	case record.State == edict.Paused:
		return edictPath + "/resume", false
	case record.State == edict.Cancelled && e.action == actionRetry && record.Attempt == 1:
		return edictPath + "/retry", false
	case !record.State.IsWorking():
		return "", true
	case haltDue && e.action == actionPause:
		return edictPath + "/pause", false
	case haltDue:
		return edictPath + "/cancel", false
	}
	return "", false
}

// simulateUser issues and controls an edict through random workers, and retries after any failure.
func (r *Run) simulateUser(ctx context.Context, e *testEdict) {
	post := func(path string, body any) error {
		ctx, cancel := context.WithTimeout(ctx, harness.Timeout/2)
		defer cancel()
		return r.Workers[rand.IntN(len(r.Workers))].Post(ctx, path, body)
	}
	isIssued := false
	// advance sends the next request for the edict, if one is due.
	sendNextRequest := func() (record edict.Record, stopped bool, err error) {
		if !isIssued {
			err = post("/edicts", map[string]any{"id": e.id, "text": "Write three files", "budget": budgetsByAction[e.action]})
			isIssued = err == nil
			return record, false, err
		}
		if record, err = r.db.GetRecord(ctx, e.id); err != nil {
			return record, false, err
		}
		path, stopped := e.getNextRequest(record)
		if path != "" {
			err = post(path, nil)
		}
		return record, stopped, err
	}
	for ctx.Err() == nil {
		record, stopped, err := sendNextRequest()
		if stopped {
			e.lastStatus.Store(nil)
			return
		}
		if ctx.Err() == nil {
			e.lastStatus.Store(new(fmt.Sprintf("%s, halting %q, %v", record.State, record.PendingHalt, err)))
		}
		time.Sleep(100 * time.Millisecond)
	}
}
