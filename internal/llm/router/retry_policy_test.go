package router

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/store"
)

func TestTemporaryFailureBackoff(t *testing.T) {
	target, failure := &target{isLastModel: true}, &llm.Error{Kind: llm.Temporary}
	var totalDelay time.Duration
	failedCall := store.Call{FailureKind: string(llm.Temporary)}
	target.failedCalls = []store.Call{failedCall}
	for !target.isExhausted() {
		totalDelay += target.getRetryDelay(failure)
		target.failedCalls = append(target.failedCalls, failedCall)
	}
	require.InDelta(t, 66, totalDelay.Seconds(), 4)

	failure.RetryAfter = 90 * time.Second
	require.GreaterOrEqual(t, target.getRetryDelay(failure), failure.RetryAfter)
}
