package store

import (
	"context"
	"database/sql"
	"math"
	"time"

	"sansheng/internal/edict"
)

// OrgStore holds the versions, reviews and statistics of organisations.
type OrgStore struct{ db *Store }

// List returns the id of every organisation, in order.
func (s OrgStore) List(ctx context.Context) ([]edict.OrgID, error) {
	return s.db.queryValues[edict.OrgID](ctx, `SELECT org FROM org_versions WHERE number = 1 ORDER BY org`)
}

// AddVersion saves a version, which is opaque to the store. It reports false if number is taken, or if a version with
// idempotencyKey exists.
func (s OrgStore) AddVersion(ctx context.Context, org edict.OrgID, number int, idempotencyKey string, version any) (added bool, err error) {
	return s.db.execAndReportChange(ctx, `INSERT INTO org_versions (org, number, effect, body) VALUES ($1, $2, NULLIF($3, ''), $4) ON CONFLICT DO NOTHING`,
		org, number, idempotencyKey, asJSON{version})
}

// ListVersions returns an organisation's versions up to maxNumber, or all if maxNumber is 0, oldest first.
func (s OrgStore) ListVersions[T any](ctx context.Context, org edict.OrgID, maxNumber int) ([]T, error) {
	if maxNumber == 0 {
		maxNumber = math.MaxInt32
	}
	return s.db.queryJSON[T](ctx, `SELECT body FROM org_versions WHERE org = $1 AND number <= $2 ORDER BY number`, org, maxNumber)
}

// FindVersionByIdempotencyKey returns the version that was added with idempotencyKey, if any.
func (s OrgStore) FindVersionByIdempotencyKey[T any](ctx context.Context, org edict.OrgID, idempotencyKey string) ([]T, error) {
	return s.db.queryJSON[T](ctx, `SELECT body FROM org_versions WHERE org = $1 AND effect = $2`, org, idempotencyKey)
}

// AddReview saves a review, unless a review with idempotencyKey exists.
func (s OrgStore) AddReview(ctx context.Context, org edict.OrgID, idempotencyKey string, review any) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO org_reviews (org, seq, effect, body) VALUES ($1, $2, NULLIF($3, ''), $4) ON CONFLICT DO NOTHING`, org, t.nextSeq(1), idempotencyKey, asJSON{review})
	})
}

// ListReviews returns an organisation's latest reviews, newest first.
func (s OrgStore) ListReviews[T any](ctx context.Context, org edict.OrgID, limit int) ([]T, error) {
	return s.db.queryJSON[T](ctx, `SELECT body FROM org_reviews WHERE org = $1 ORDER BY seq DESC LIMIT $2`, org, limit)
}

// FindReviewByIdempotencyKey returns the review that was added with idempotencyKey, if any.
func (s OrgStore) FindReviewByIdempotencyKey[T any](ctx context.Context, org edict.OrgID, idempotencyKey string) ([]T, error) {
	return s.db.queryJSON[T](ctx, `SELECT body FROM org_reviews WHERE org = $1 AND effect = $2`, org, idempotencyKey)
}

// ListNotes returns the notes of all of an organisation's agents, oldest first.
func (s OrgStore) ListNotes(ctx context.Context, org edict.OrgID) ([]Note, error) {
	prefix := string(org.AgentID(""))
	agents, err := s.db.queryValues[edict.AgentID](ctx, `SELECT DISTINCT agent FROM memory WHERE SUBSTR(agent, 1, $2) = $1 ORDER BY agent`, prefix, len(prefix))
	all := []Note{}
	for i := 0; i < len(agents) && err == nil; i++ {
		var notes []Note
		notes, err = s.db.Memory.ListNotes(ctx, agents[i])
		all = append(all, notes...)
	}
	return all, err
}

// SkillStats is the call statistics of one version of a skill agent for one caller.
type SkillStats struct {
	Skill string `json:"skill"`
	// Version is the digest of the skill's files.
	Version      edict.Hash    `json:"version"`
	Agent        edict.AgentID `json:"agent"`
	CallCount    int           `json:"calls"`
	FailureCount int           `json:"failures"`
	Seconds      float64       `json:"seconds"`
	LastCalledAt time.Time     `json:"last"`
	LastError    string        `json:"last_error,omitempty"`
}

// RecordSkillCall adds one call to the totals. A non-empty failure counts it as failed.
func (s OrgStore) RecordSkillCall(ctx context.Context, skill string, version edict.Hash, agent edict.AgentID, duration time.Duration, failure string) error {
	return s.db.exec(ctx, `INSERT INTO skill_calls (skill, version, agent, calls, failures, micros, called, last_error) VALUES ($1, $2, $3, 1, $4, $5, $6, $7)
		ON CONFLICT (skill, version, agent) DO UPDATE SET calls = skill_calls.calls + 1, failures = skill_calls.failures + $4,
			micros = skill_calls.micros + $5, called = $6, last_error = COALESCE(NULLIF($7, ''), skill_calls.last_error)`,
		skill, version, agent, boolToInt(failure != ""), duration.Microseconds(), time.Now().UnixMicro(), failure)
}

// ListSkillStats returns the totals by skill, most recently called first.
func (s OrgStore) ListSkillStats(ctx context.Context) ([]SkillStats, error) {
	return s.db.queryAll(ctx, func(rows *sql.Rows, stats *SkillStats) error {
		var micros int64
		err := rows.Scan(&stats.Skill, &stats.Version, &stats.Agent, &stats.CallCount, &stats.FailureCount, &micros, asTime{&stats.LastCalledAt}, &stats.LastError)
		stats.Seconds = float64(micros) / 1e6
		return err
	}, `SELECT skill, version, agent, calls, failures, micros, called, last_error FROM skill_calls ORDER BY skill, called DESC`)
}
