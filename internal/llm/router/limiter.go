package router

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"sansheng/internal/config"
	"sansheng/internal/edict"
)

// defaultConcurrency limits the concurrent calls of one process to a provider, unless the settings override it.
const defaultConcurrency = 64

// fairLimiter enforces one provider's concurrency and rate limits. It serves waiting edicts round-robin, so that a large one
// cannot starve the others.
type fairLimiter struct {
	mu              sync.Mutex
	maxConcurrency  int
	interval        time.Duration
	activeCount     int
	nextAllowedTime time.Time
	timer           *time.Timer
	queues          []*waitQueue // in round-robin order

	// fleetCheckLock is held by the call that is checking the fleet-wide limits in the store.
	fleetCheckLock *semaphore.Weighted
}

type waitQueue struct {
	edictID edict.ID
	waiters []chan struct{}
}

func (c *Caller) getLimiter(provider string) *fairLimiter {
	l, _ := c.limiters.LoadOrStore(provider, &fairLimiter{fleetCheckLock: semaphore.NewWeighted(1)})
	return l.(*fairLimiter)
}

// acquire blocks until the call may be sent. The caller must call release when the call has ended.
func (l *fairLimiter) acquire(ctx context.Context, id edict.ID, limits config.Provider) (release func(), err error) {
	admitted := make(chan struct{})
	l.update(func() {
		l.maxConcurrency, l.interval = cmp.Or(limits.Concurrency, defaultConcurrency), getRequestInterval(limits)
		i := slices.IndexFunc(l.queues, func(queue *waitQueue) bool { return queue.edictID == id })
		if i < 0 {
			i = len(l.queues)
			l.queues = append(l.queues, &waitQueue{edictID: id})
		}
		l.queues[i].waiters = append(l.queues[i].waiters, admitted)
	})
	select {
	case <-admitted:
		return func() { l.update(func() { l.activeCount-- }) }, nil
	case <-ctx.Done():
		l.update(func() { l.cancelWait(admitted) })
		return nil, ctx.Err()
	}
}

func (l *fairLimiter) cancelWait(admitted chan struct{}) {
	select {
	case <-admitted:
		l.activeCount--
	default:
		l.queues = slices.DeleteFunc(l.queues, func(queue *waitQueue) bool {
			queue.waiters = slices.DeleteFunc(queue.waiters, func(c chan struct{}) bool { return c == admitted })
			return len(queue.waiters) == 0
		})
	}
}

// update applies change under the lock, and admits the waiters that the limits now allow.
func (l *fairLimiter) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	for len(l.queues) > 0 && l.activeCount < l.maxConcurrency {
		if wait := time.Until(l.nextAllowedTime); wait > 0 {
			if l.timer == nil {
				l.timer = time.AfterFunc(wait, func() { l.update(func() { l.timer = nil }) })
			}
			return
		}
		first := l.queues[0]
		close(first.waiters[0])
		l.activeCount++
		l.nextAllowedTime = time.Now().Add(l.interval)
		l.queues = l.queues[1:]
		first.waiters = first.waiters[1:]
		if len(first.waiters) > 0 {
			l.queues = append(l.queues, first)
		}
	}
}
