package store

import (
	"context"
	"database/sql"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// SessionStore holds the sessions and their adjournments.
type SessionStore struct{ db *Store }

// SessionState is the lifecycle state of a [Session].
type SessionState string

// The states of a session.
const (
	SessionOpen    SessionState = "open"
	SessionClosing SessionState = "closing"
	SessionClosed  SessionState = "closed"
)

// Session is the period from one adjournment to the next.
type Session struct {
	Number         int64        `json:"number"`
	State          SessionState `json:"state"`
	StateChangedAt time.Time    `json:"moved,omitzero"`
}

// Adjournment is the report that closed a session.
type Adjournment struct {
	// Seq is from the store's sequence.
	Seq           int64     `json:"seq"`
	SessionNumber int64     `json:"sitting"`
	Time          time.Time `json:"time"`
	Lang          i18n.Lang `json:"lang"`
	// Text is the 退朝奏报, in Markdown.
	Text string `json:"text"`
	// Closures are in the order of closing.
	Closures []edict.Closure `json:"closures"`
	// DiaryPath is the file that the report was appended to. If it is empty, DiaryError has the reason.
	DiaryPath  string `json:"diary,omitempty"`
	DiaryError string `json:"diary_error,omitempty"`
}

// GetLatest returns the latest session, or a closed one with number 0 if there is none.
func (s SessionStore) GetLatest(ctx context.Context) (Session, error) {
	latest, err := s.db.queryAll(ctx, func(rows *sql.Rows, session *Session) error {
		var changedAt int64
		err := rows.Scan(&session.Number, &session.State, &changedAt)
		session.StateChangedAt = time.UnixMicro(changedAt)
		return err
	}, `SELECT number, state, moved FROM sittings ORDER BY number DESC LIMIT 1`)
	if len(latest) == 0 {
		return Session{State: SessionClosed}, err
	}
	return latest[0], nil
}

// Open opens the session with number and clears the adjournment pauses. It reports false if that session already
// exists.
func (s SessionStore) Open(ctx context.Context, number int64) (opened bool, err error) {
	err = s.db.write(ctx, func(t *tx) {
		t.lockSequence()
		opened = t.exec(`INSERT INTO sittings (number, state, moved) VALUES ($1, 'open', $2) ON CONFLICT DO NOTHING`, number, time.Now().UnixMicro())
		if opened {
			t.exec(`DELETE FROM parked`)
		}
	})
	return opened, err
}

// BeginClosing returns the number of the session that is now closing. If no session is open, it creates one that covers the
// activity since the previous adjournment.
func (s SessionStore) BeginClosing(ctx context.Context) (number int64, err error) {
	err = s.db.write(ctx, func(t *tx) {
		t.lockSequence()
		t.scan([]any{&number}, `SELECT COALESCE(MAX(number), 0) + 1 FROM sittings WHERE state = 'closed'`)
		t.exec(`INSERT INTO sittings (number, state, moved) VALUES ($1, 'closing', $2)
			ON CONFLICT (number) DO UPDATE SET state = 'closing', moved = $2`, number, time.Now().UnixMicro())
	})
	return number, err
}

// ListEdictsForReport returns the edicts that a session reports on, newest first: the unfinished ones, and those with
// workflow events since the previous report. throughSeq is the store's sequence number just before the edicts were read.
func (s SessionStore) ListEdictsForReport(ctx context.Context, number int64) (edicts []Entry, throughSeq int64, err error) {
	var sinceSeq int64
	err = s.db.queryRow(ctx, `SELECT seq, (SELECT COALESCE(MAX(through), 0) FROM sittings WHERE number < $1) FROM clock`, number).scan(&throughSeq, &sinceSeq)
	if err != nil {
		return nil, 0, err
	}
	edicts, err = s.db.queryEntries(ctx, `edicts e WHERE state NOT IN ($1, $2, $3) OR id IN (SELECT edict FROM events WHERE seq > $4 AND number > 0)`,
		edict.Done, edict.Incomplete, edict.Cancelled, sinceSeq)
	return edicts, throughSeq, err
}

// SaveDraftReport saves the report of a closing session, unless a report is already saved, and returns the stored report.
func (s SessionStore) SaveDraftReport(ctx context.Context, report Adjournment, throughSeq int64) (stored Adjournment, err error) {
	err = s.db.write(ctx, func(t *tx) {
		t.exec(`UPDATE sittings SET report = $2, through = $3 WHERE number = $1 AND report IS NULL`, report.SessionNumber, asJSON{report}, throughSeq)
		t.scan([]any{asJSON{&stored}}, `SELECT report FROM sittings WHERE number = $1`, report.SessionNumber)
	})
	return stored, err
}

// Close publishes report, unless the session is already closed.
func (s SessionStore) Close(ctx context.Context, report Adjournment) error {
	return s.db.write(ctx, func(t *tx) {
		report.Seq = t.nextSeq(1)
		t.exec(`UPDATE sittings SET state = 'closed', moved = $2, report = $3, seq = $4 WHERE number = $1 AND seq IS NULL`,
			report.SessionNumber, time.Now().UnixMicro(), asJSON{report}, report.Seq)
	})
}

// ListAdjournments returns the reports after seq, oldest first.
func (s SessionStore) ListAdjournments(ctx context.Context, seq int64) ([]Adjournment, error) {
	return s.db.queryJSON[Adjournment](ctx, `SELECT report FROM sittings WHERE seq > $1 ORDER BY seq`, seq)
}

// GetAdjournment returns the report of a session, or nil if it has not closed.
func (s SessionStore) GetAdjournment(ctx context.Context, number int64) (report *Adjournment, err error) {
	err = s.db.queryRow(ctx, `SELECT report FROM sittings WHERE number = $1 AND state = 'closed'`, number).scanOptional(asJSON{&report})
	return report, err
}

// RecordAdjournmentPauses records the edicts that adjournment is about to pause.
func (s SessionStore) RecordAdjournmentPauses(ctx context.Context, assignments []edict.EdictAssignment) error {
	return s.db.write(ctx, func(t *tx) {
		for _, assignment := range assignments {
			t.exec(`INSERT INTO parked (edict, orders) VALUES ($1, $2) ON CONFLICT (edict) DO UPDATE SET orders = $2`, assignment.Edict, assignment.OrderCount+1)
		}
	})
}

// ListAdjournmentPauses maps each edict that adjournment has paused to its order count, including the pause order.
func (s SessionStore) ListAdjournmentPauses(ctx context.Context) (map[edict.ID]int, error) {
	return s.db.queryCounts[edict.ID](ctx, `SELECT edict, orders FROM parked`)
}
