package store

import (
	"context"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// DebateStore holds the debates and their remarks.
type DebateStore struct{ db *Store }

// Debate is a court debate (朝堂议政).
type Debate struct {
	ID        string          `json:"id"`
	Topic     string          `json:"topic"`
	Lang      i18n.Lang       `json:"lang"`
	Officials []edict.AgentID `json:"officials"`
	OpenedAt  time.Time       `json:"opened"`
	// Remarks are oldest first. [DebateStore.List] omits them.
	Remarks []Remark `json:"remarks,omitempty"`
}

// RemarkKind classifies a [Remark].
type RemarkKind string

// The kinds of remark.
const (
	Speech       RemarkKind = "speech"
	Absence      RemarkKind = "absence" // an official's model failed, and Text has the reason
	Interjection RemarkKind = "interjection"
	Conclusion   RemarkKind = "conclusion"
)

// Remark is one message in a debate.
type Remark struct {
	Kind      RemarkKind    `json:"kind"`
	Agent     edict.AgentID `json:"agent"`
	Round     int           `json:"round"`
	Text      string        `json:"text"`
	CreatedAt time.Time     `json:"said"`
	// Dissent is, in a conclusion, the last speech of each official who disagrees with it.
	Dissent []Remark `json:"dissent,omitempty"`
}

// Create adds a debate that has no remarks.
func (s DebateStore) Create(ctx context.Context, debate Debate) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO debates (id, seq, body) VALUES ($1, $2, $3)`, debate.ID, t.nextSeq(1), asJSON{debate})
	})
}

// AddRemark appends remark to a debate.
func (s DebateStore) AddRemark(ctx context.Context, debateID string, remark Remark) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO remarks (debate, seq, body) VALUES ($1, $2, $3)`, debateID, t.nextSeq(1), asJSON{remark})
	})
}

// Get returns one debate with its remarks.
func (s DebateStore) Get(ctx context.Context, id string) (Debate, error) {
	debates, err := s.db.queryJSON[Debate](ctx, `SELECT body FROM debates WHERE id = $1`, id)
	if err != nil {
		return Debate{}, err
	}
	if len(debates) == 0 {
		return Debate{}, i18n.UnknownDebate.Err(id)
	}
	debates[0].Remarks, err = s.db.queryJSON[Remark](ctx, `SELECT body FROM remarks WHERE debate = $1 ORDER BY seq`, id)
	return debates[0], err
}

// List returns the latest debates, newest first.
func (s DebateStore) List(ctx context.Context, limit int) ([]Debate, error) {
	debates, err := s.db.queryJSON[Debate](ctx, `SELECT body FROM debates ORDER BY seq DESC LIMIT $1`, limit)
	return append([]Debate{}, debates...), err
}
