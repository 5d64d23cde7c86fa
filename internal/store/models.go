package store

import (
	"context"
	"time"

	"sansheng/internal/edict"
)

// ModelChange is one switch of an agent's model. From and To are provider/model.
type ModelChange struct {
	Time  time.Time     `json:"time"`
	Agent edict.AgentID `json:"agent"`
	From  string        `json:"from"`
	To    string        `json:"to"`
}

// AddModelChange adds to the log of model changes.
func (s CallStore) AddModelChange(ctx context.Context, change ModelChange) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO model_changes (seq, body) VALUES ($1, $2)`, t.nextSeq(1), asJSON{change})
	})
}

// ListModelChanges returns the latest changes, newest first.
func (s CallStore) ListModelChanges(ctx context.Context, limit int) ([]ModelChange, error) {
	return s.db.queryJSON[ModelChange](ctx, `SELECT body FROM model_changes ORDER BY seq DESC LIMIT $1`, limit)
}

// GetDialect returns the endpoint's API dialect as JSON, or "" if none was saved within maxAge.
func (s CallStore) GetDialect(ctx context.Context, endpointID string, maxAge time.Duration) (body string, err error) {
	err = s.db.queryRow(ctx, `SELECT body FROM dialects WHERE endpoint = $1 AND updated > $2`, endpointID, time.Now().Add(-maxAge).UnixMicro()).scanOptional(&body)
	return body, err
}

// SaveDialect replaces the endpoint's API dialect with the JSON in body.
func (s CallStore) SaveDialect(ctx context.Context, endpointID, body string) error {
	return s.db.exec(ctx, `INSERT INTO dialects (endpoint, body, updated) VALUES ($1, $2, $3) ON CONFLICT (endpoint) DO UPDATE SET body = $2, updated = $3`,
		endpointID, body, time.Now().UnixMicro())
}
