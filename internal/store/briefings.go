package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// BriefingStore holds the briefings.
type BriefingStore struct{ db *Store }

// Briefing is one morning briefing.
type Briefing struct {
	// Seq is from the store's sequence, so a reader that uses it as a cursor misses no briefing.
	Seq       int64     `json:"seq"`
	CreatedAt time.Time `json:"made"`
	Lang      i18n.Lang `json:"lang"`
	// Text is Markdown.
	Text string `json:"text"`
	// ItemCount and EdictCount count the briefing's feed items and edicts. If both are 0, there was nothing new.
	ItemCount  int `json:"items"`
	EdictCount int `json:"edicts"`
	// FailedFeeds names the feeds that could not be read.
	FailedFeeds []string `json:"dead,omitempty"`
	// ThroughSeq is the sequence number after which the next briefing's activity summary starts.
	ThroughSeq int64 `json:"-"`
}

// Save assigns briefing a sequence number, saves it and marks items as reported, in one transaction. If the latest
// briefing's Seq is no longer previousSeq, it changes nothing and reports false.
func (s BriefingStore) Save(ctx context.Context, briefing *Briefing, previousSeq int64, items []edict.Hash) (saved bool, err error) {
	err = s.db.write(ctx, func(t *tx) {
		var latestSeq int64
		briefing.Seq = t.nextSeq(1)
		t.scan([]any{&latestSeq}, `SELECT COALESCE(MAX(seq), 0) FROM briefs`)
		saved = latestSeq == previousSeq
		if !saved {
			return
		}
		t.exec(`INSERT INTO briefs (seq, covers, body) VALUES ($1, $2, $3)`, briefing.Seq, briefing.ThroughSeq, asJSON{briefing})
		for _, item := range items {
			t.exec(`INSERT INTO told (item) VALUES ($1) ON CONFLICT DO NOTHING`, item)
		}
	})
	return saved && err == nil, err
}

// ListAfter returns up to limit briefings after seq, oldest first.
func (s BriefingStore) ListAfter(ctx context.Context, seq int64, limit int) ([]Briefing, error) {
	return s.queryBriefings(ctx, `WHERE seq > $1 ORDER BY seq LIMIT $2`, seq, limit)
}

// ListLatest returns the last limit briefings, oldest first.
func (s BriefingStore) ListLatest(ctx context.Context, limit int) ([]Briefing, error) {
	briefings, err := s.queryBriefings(ctx, `ORDER BY seq DESC LIMIT $1`, limit)
	slices.Reverse(briefings)
	return briefings, err
}

func (s BriefingStore) queryBriefings(ctx context.Context, clause string, args ...any) ([]Briefing, error) {
	briefings, err := s.db.queryAll(ctx, func(rows *sql.Rows, b *Briefing) error { return rows.Scan(asJSON{b}, &b.ThroughSeq) },
		`SELECT body, covers FROM briefs `+clause, args...)
	return append([]Briefing{}, briefings...), err
}

// maxInListLength is how many items one query looks up.
const maxInListLength = 200

// FindReportedItems returns the subset of items that a saved briefing has reported.
func (s BriefingStore) FindReportedItems(ctx context.Context, items []edict.Hash) (map[edict.Hash]bool, error) {
	reported := map[edict.Hash]bool{}
	for batch := range slices.Chunk(items, maxInListLength) {
		list, args := buildInList(batch, 0)
		found, err := s.db.queryValues[edict.Hash](ctx, `SELECT item FROM told WHERE item IN (`+list+`)`, args...)
		if err != nil {
			return nil, err
		}
		for _, item := range found {
			reported[item] = true
		}
	}
	return reported, nil
}

// ActivitySummary is what the court has done since a sequence number.
type ActivitySummary struct {
	// ThroughSeq is the sequence number after which the next summary starts.
	ThroughSeq int64
	// Edicts are those with new events, and those that wait for the user, newest first.
	Edicts []Entry
	Usage  edict.Usage
}

// GetActivitySince returns the activity after seq. Consecutive summaries may share an edict, but never a model call.
func (s BriefingStore) GetActivitySince(ctx context.Context, seq int64) (summary ActivitySummary, err error) {
	if err := s.db.queryRow(ctx, `SELECT seq FROM clock`).scan(&summary.ThroughSeq); err != nil {
		return summary, err
	}
	summary.Edicts, err = s.db.queryEntries(ctx, `edicts e WHERE archived = 0 AND (state IN ($2, $3, $4) OR id IN (SELECT edict FROM events WHERE seq > $1))`,
		seq, edict.AwaitingRuling, edict.Paused, edict.Blocked)
	if err == nil {
		err = s.db.queryRow(ctx, `SELECT `+usageSumsSQL+` FROM calls c WHERE seq > $1 AND seq <= $2`, seq, summary.ThroughSeq).scan(listUsageFields(&summary.Usage)...)
	}
	return summary, err
}
