package router

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
)

// runQueuedCalls sends a one-second call through a limiter for each letter of edicts. It returns the order in which they
// were admitted, and the duration on the synctest clock.
func runQueuedCalls(t *testing.T, limits config.Provider, edicts string) (order string, duration time.Duration) {
	limiter, admitted, startTime := &fairLimiter{}, make(chan string, len(edicts)), time.Now()
	for id := range strings.SplitSeq(edicts, "") {
		go func() {
			if release, err := limiter.acquire(t.Context(), edict.ID(id), limits); err == nil {
				admitted <- id
				time.Sleep(time.Second)
				release()
			}
		}()
		synctest.Wait()
	}
	for range edicts {
		order += <-admitted
	}
	duration = time.Since(startTime)
	time.Sleep(time.Second)
	return order, duration
}

func TestLimiterIsFairAcrossEdicts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order, duration := runQueuedCalls(t, config.Provider{Concurrency: 1}, "aaaaabc")
		require.Equal(t, "aabcaaa", order)
		require.Equal(t, 6*time.Second, duration)
	})
}

func TestLimiterEnforcesRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order, duration := runQueuedCalls(t, config.Provider{RequestsPerMinute: 6}, "aaab")
		require.Equal(t, "aaba", order)
		require.Equal(t, 30*time.Second, duration)
	})
}

func TestLimiterRemovesCancelledWaiter(t *testing.T) {
	limiter, limits := &fairLimiter{}, config.Provider{Concurrency: 1}
	release, err := limiter.acquire(t.Context(), "a", limits)
	require.NoError(t, err)
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = limiter.acquire(cancelledCtx, "b", limits)
	require.ErrorIs(t, err, context.Canceled)
	release()
	require.Zero(t, limiter.activeCount)
	require.Empty(t, limiter.queues)
}
