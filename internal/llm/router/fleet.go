package router

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

// openCalls sends heartbeats to the store for this process's open calls. The calls of a dead worker time out, and then no
// longer count toward a provider's concurrency limit or make others wait for a budget.
type openCalls struct {
	mu             sync.Mutex
	seqs           map[int64]bool
	isHeartbeating bool
}

func (o *openCalls) track(db *store.Store, seq int64) (release func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isHeartbeating {
		o.seqs, o.isHeartbeating = map[int64]bool{}, true
		go o.sendHeartbeats(db)
	}
	o.seqs[seq] = true
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.seqs, seq)
	}
}

// sendHeartbeats returns when no call is open.
func (o *openCalls) sendHeartbeats(db *store.Store) {
	const heartbeatsPerTimeout = 6
	for range time.Tick(store.CallHeartbeatTimeout / heartbeatsPerTimeout) {
		o.mu.Lock()
		seqs := slices.Collect(maps.Keys(o.seqs))
		o.isHeartbeating = len(seqs) > 0
		o.mu.Unlock()
		if len(seqs) == 0 {
			return
		}
		_ = db.Calls.Heartbeat(context.Background(), seqs) // the next tick tries again
	}
}

// rateLimitError reports that the fleet has reached a provider's limit. Its value is the delay before a retry.
type rateLimitError time.Duration

func (e rateLimitError) Error() string {
	return "the provider's fleet-wide rate or concurrency limit is reached; retry after " + time.Duration(e).String()
}

// checkFleetLimits enforces a provider's configured limits across the fleet, as fairLimiter does within one process.
func checkFleetLimits(limits config.Provider, ledger store.Ledger, now time.Time) error {
	interval := getRequestInterval(limits)
	openCount, latestStart := ledger.GetProviderLoad(now.Add(-interval))
	switch delay := latestStart.Add(interval).Sub(now); {
	case interval > 0 && delay > 0:
		return rateLimitError(min(delay, interval))
	case limits.Concurrency > 0 && openCount >= limits.Concurrency:
		return rateLimitError(budgetPollInterval)
	}
	return nil
}

func getRequestInterval(limits config.Provider) time.Duration {
	if limits.RequestsPerMinute <= 0 {
		return 0
	}
	return time.Duration(float64(time.Minute) / limits.RequestsPerMinute)
}

// beginCall records a call once the fleet-wide limits allow it. Only one call per worker polls at a time, which bounds the
// database load and is fair to all workers.
func (c *Caller) beginCall(ctx context.Context, limits config.Provider, call *store.Call, admit store.AdmitFunc) error {
	if !c.settings.IsFleet() || limits.Concurrency == 0 && limits.RequestsPerMinute == 0 {
		return c.store.Calls.Begin(ctx, call, admit)
	}
	fleetCheckLock := c.getLimiter(call.Provider).fleetCheckLock
	if err := fleetCheckLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer fleetCheckLock.Release(1)
	for {
		err := c.store.Calls.Begin(ctx, call, func(ledger store.Ledger) ([]edict.Event, error) {
			if err := checkFleetLimits(limits, ledger, call.StartedAt); err != nil {
				return nil, err
			}
			return admit(ledger)
		})
		delay, isLimited := errors.AsType[rateLimitError](err)
		if !isLimited {
			return err
		}
		if err := sleep(ctx, addJitter(time.Duration(delay))); err != nil {
			return err
		}
	}
}
