package store

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"sansheng/internal/edict"
)

// ListEvents returns an edict's events after seq, oldest first.
func (s *Store) ListEvents(ctx context.Context, id edict.ID, seq int64) ([]edict.Event, error) {
	return s.queryJSON[edict.Event](ctx, `SELECT body FROM events WHERE edict = $1 AND seq > $2 ORDER BY seq`, id, seq)
}

func (t *tx) addEvents(id edict.ID, events []edict.Event) {
	if len(events) == 0 || id.IsUsageScope() {
		return
	}
	firstSeq := t.nextSeq(len(events))
	for i, event := range events {
		event.Seq = firstSeq + int64(i)
		t.exec(`INSERT INTO events (edict, seq, number, body) VALUES ($1, $2, $3, $4)`, id, event.Seq, event.Number, asJSON{event})
		t.commit.Events = append(t.commit.Events, EdictEvent{id, event})
	}
}

// EdictEvent is an event with the ID of its edict.
type EdictEvent struct {
	Edict edict.ID `json:"edict"`
	edict.Event
}

func scanEdictEvent(rows *sql.Rows, event *EdictEvent) error {
	return rows.Scan(&event.Edict, asJSON{&event.Event})
}

// ListEventsAfter returns up to limit events of all edicts after seq, oldest first.
func (s *Store) ListEventsAfter(ctx context.Context, seq int64, limit int) ([]EdictEvent, error) {
	return s.queryAll(ctx, scanEdictEvent, `SELECT edict, body FROM events WHERE seq > $1 ORDER BY seq LIMIT $2`, seq, limit)
}

type latestEventCache struct {
	mu     sync.Mutex
	seq    int64
	readAt time.Time
}

// GetLatestEventSeq returns the Seq of the latest event, cached for up to maxAge. Callers share the cache, so the database
// load does not grow with the number of viewers.
func (s *Store) GetLatestEventSeq(ctx context.Context, maxAge time.Duration) (int64, error) {
	cache := &s.watchers.latestEvent
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if now := time.Now(); now.Sub(cache.readAt) >= maxAge {
		if err := s.queryRow(ctx, `SELECT COALESCE(MAX(seq), 0) FROM events`).scan(&cache.seq); err != nil {
			return 0, err
		}
		cache.readAt = now
	}
	return cache.seq, nil
}
