package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

const (
	// reconcileInterval bounds how long an externally terminated edict still appears to be running.
	reconcileInterval = 5 * time.Second
	// idleEdictDelay is the pause between edicts in a periodic pass, which limits the load on Temporal.
	idleEdictDelay = 20 * time.Millisecond
	// reconcilerLease is held by the one worker of a fleet that runs the reconciler.
	reconcilerLease = "upkeep"
)

// reconciler makes Temporal match the store: it starts missing workflows and schedules, and cancels edicts whose workflow
// was terminated. It is safe for two workers to run reconcilers concurrently.
type reconciler struct {
	court                     *court.Court
	store                     *store.Store
	tasks                     *supervisor
	isLongRunning, needsLease bool

	// initialIDs are the edicts for the first pass. It is nil afterwards.
	initialIDs          []edict.ID
	schedulesReconciled bool
}

// run reconciles initialIDs. A long-running process then reconciles periodically, until it closes.
func (r *reconciler) run() {
	ctx := r.tasks.lifetimeCtx
	if !r.isLongRunning {
		r.tasks.warnOnError("could not reconcile an edict with its workflow", r.reconcileEdicts(ctx, r.initialIDs, 0))
		return
	}
	r.tasks.runPeriodically(ctx, reconcileInterval, "could not reconcile edicts and schedules with Temporal", r.runPass)
	if r.needsLease {
		_, _ = r.store.Fleet.AcquireLease(r.tasks.workCtx, reconcilerLease, r.court.HomeID, 0) // a TTL of 0 releases the lease; on failure it expires
	}
}

func (r *reconciler) runPass(ctx context.Context) (err error) {
	initialIDs := r.initialIDs
	r.initialIDs = nil
	if !r.acquireLease(ctx) {
		r.schedulesReconciled = false
		return nil
	}
	if !r.schedulesReconciled {
		err = r.court.Schedules.Reconcile(ctx)
		r.schedulesReconciled = err == nil
	}
	if initialIDs != nil {
		return errors.Join(err, r.reconcileEdicts(ctx, initialIDs, 0))
	}
	entries, listErr := r.store.List(ctx, store.Filter{States: slices.Concat(edict.WorkingStates, edict.WaitingStates)})
	var idleIDs []edict.ID
	for _, entry := range entries {
		if time.Since(entry.StateChangedAt) > reconcileInterval {
			idleIDs = append(idleIDs, entry.ID)
		}
	}
	return errors.Join(err, listErr, r.reconcileEdicts(ctx, idleIDs, idleEdictDelay))
}

// acquireLease acquires or renews reconcilerLease and then abandons stale model calls. It reports whether both succeeded.
func (r *reconciler) acquireLease(ctx context.Context) bool {
	if !r.needsLease {
		return true
	}
	acquired, _ := r.store.Fleet.AcquireLease(ctx, reconcilerLease, r.court.HomeID, workerTTL) // a database outage is reported elsewhere
	return acquired && r.store.Calls.CloseAbandoned(ctx, "") == nil
}

// reconcileEdicts reconciles each edict with its workflow and returns the first error. It sleeps for delay between edicts.
func (r *reconciler) reconcileEdicts(ctx context.Context, ids []edict.ID, delay time.Duration) (firstErr error) {
	lastRenewalTime := time.Now()
	for _, id := range ids {
		if time.Since(lastRenewalTime) > reconcileInterval {
			lastRenewalTime = time.Now()
			if !r.acquireLease(ctx) {
				break
			}
		}
		if err := r.court.Workflows.Reconcile(ctx, id, court.ModeExecute); err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%s: %w", id, err)
		}
		if ctx.Err() != nil {
			break
		}
		time.Sleep(delay)
	}
	return firstErr
}
