package router

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/llm"
)

// retryPolicy defines how one kind of failure is retried.
type retryPolicy struct {
	maxAttempts int
	// usesBackoff is set if the failure may be transient, and startsCooldown if it would also affect the next call.
	usesBackoff, startsCooldown bool
	reason                      i18n.Code
}

// Seven attempts span just over a minute, which is longer than a per-minute rate limit.
var retryPolicies = map[llm.Kind]retryPolicy{
	llm.Temporary:     {maxAttempts: 7, usesBackoff: true, startsCooldown: true, reason: i18n.ProviderDown},
	llm.MaybeNoCredit: {maxAttempts: 7, usesBackoff: true, startsCooldown: true, reason: i18n.ProviderNoCredit},
	llm.Unreachable:   {maxAttempts: 5, usesBackoff: true, startsCooldown: true, reason: i18n.ProviderUnreachable},
	llm.NoRoute:       {maxAttempts: 3, usesBackoff: true, startsCooldown: true, reason: i18n.ProviderNoModel},
	llm.BadKey:        {maxAttempts: 1, startsCooldown: true, reason: i18n.ProviderBadKey},
	llm.NoCredit:      {maxAttempts: 1, startsCooldown: true, reason: i18n.ProviderNoCredit},
	llm.NoModel:       {maxAttempts: 1, startsCooldown: true, reason: i18n.ProviderNoModel},
	llm.BadURL:        {maxAttempts: 1, startsCooldown: true},
	llm.Adjusted:      {maxAttempts: 8, reason: i18n.ProviderRejected},
	llm.Rejected:      {maxAttempts: 1, reason: i18n.ProviderRejected},
	llm.Overflow:      {maxAttempts: 3, reason: i18n.ProviderContextOverflow},
	llm.Filtered:      {maxAttempts: 1, reason: i18n.ProviderFiltered},
	llm.Truncated:     {maxAttempts: 2, reason: i18n.ProviderTruncated},
	llm.TooLarge:      {maxAttempts: 1, reason: i18n.ProviderTooLarge},
	llm.Empty:         {maxAttempts: 3, reason: i18n.ProviderEmpty},
	llm.TextToolCall:  {maxAttempts: 2, reason: i18n.ProviderNoTools},
}

// maxAttemptsBeforeFallback limits the backoff on a model that has a fallback.
const maxAttemptsBeforeFallback = 2

func (t *target) countFailures(kind llm.Kind) (count int) {
	for _, failedCall := range t.failedCalls {
		if failedCall.FailureKind == string(kind) {
			count++
		}
	}
	return count
}

func (t *target) isExhausted() bool {
	for kind, policy := range retryPolicies {
		maxAttempts := policy.maxAttempts
		switch {
		case t.isOutageRetry && isOutageKind(kind):
			maxAttempts = 1 // the workflow has its own backoff
		case policy.usesBackoff && t.provider.MaxAttempts > 0:
			maxAttempts = t.provider.MaxAttempts
		case policy.usesBackoff && !t.isLastModel:
			maxAttempts = maxAttemptsBeforeFallback
		}
		if t.countFailures(kind) >= maxAttempts {
			return true
		}
	}
	return false
}

func (t *target) getRetryDelay(failure *llm.Error) time.Duration {
	if !retryPolicies[failure.Kind].usesBackoff {
		return time.Millisecond
	}
	const maxDoublings = 6
	return addJitter(cmp.Or(failure.RetryAfter, min(time.Second<<min(t.countFailures(failure.Kind)-1, maxDoublings), time.Minute)))
}

// addJitter lengthens delay by up to a tenth, so that parallel calls do not retry together.
func addJitter(delay time.Duration) time.Duration { return delay + rand.N(delay/10+1) }

// sleep waits for delay, and returns ctx.Err() early if ctx is cancelled.
func sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
	return ctx.Err()
}
