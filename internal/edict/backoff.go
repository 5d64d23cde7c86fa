package edict

import "time"

// The delay before an automatic attempt starts at initialBackoff, and doubles up to maxBackoff.
const (
	initialBackoff = 10 * time.Second
	maxBackoff     = 10 * time.Minute
)

// TemporaryBlock describes a [Block] that can end without the user.
type TemporaryBlock struct {
	// NotBefore is the earliest useful attempt: the end of a Retry-After, or the start of the next day.
	NotBefore time.Time `json:"not_before,omitzero"`
	// DayBudget is the daily budget, if it is exhausted. Changing that setting allows an attempt before NotBefore.
	DayBudget Budget `json:"day_budget,omitzero"`
}

// Backoff is the state of an edict's automatic attempts since the user's last order.
type Backoff struct {
	// RetryAt is when the next attempt is due. It is zero unless the edict is blocked by a temporary cause.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// DayBudget is copied from [TemporaryBlock.DayBudget].
	DayBudget Budget `json:"day_budget,omitzero"`
	// Cause and State are those of the last temporary block, and the state that it interrupted.
	Cause Cause `json:"cause,omitempty"`
	State State `json:"state,omitempty"`
	// AttemptCount counts the attempts since a turn last succeeded.
	AttemptCount int `json:"attempt_count,omitempty"`
	// EventCheckpoint is the EventCount to which each attempt rewinds, to replace a failed attempt's events. 0 is unset.
	EventCheckpoint int `json:"kept_event_count,omitempty"`
}

// GetDelay returns how long to wait before the next attempt.
func (b Backoff) GetDelay() time.Duration {
	const maxShift = 16 // beyond maxBackoff, and far from an overflow
	return min(initialBackoff<<min(b.AttemptCount, maxShift), maxBackoff)
}

// WillResume reports whether a worker will resume the edict without an order.
func (r *Record) WillResume() bool { return !r.Backoff.RetryAt.IsZero() }

// IsActive reports whether the edict is working, or will be again without an order.
func (r *Record) IsActive() bool { return r.State.IsWorking() || r.WillResume() }
