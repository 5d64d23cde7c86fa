package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"sansheng/internal/edict"
)

// TurnStore holds the conversations of edicts, and the side effects of their tool calls.
type TurnStore struct{ db *Store }

// Turn is one round of a conversation: a model's reply, and the court's response to it. Both are opaque to the store.
type Turn struct {
	Reply    json.RawMessage
	Response json.RawMessage // nil until the reply has been processed
}

// ListTurns returns the saved turns of thread, up to and including thread.Turn.
func (s TurnStore) ListTurns(ctx context.Context, id edict.ID, thread edict.Thread) ([]Turn, error) {
	scan := func(rows *sql.Rows, turn *Turn) error {
		return rows.Scan((*[]byte)(&turn.Reply), (*[]byte)(&turn.Response))
	}
	return s.db.queryAll(ctx, scan, `SELECT reply, response FROM turns WHERE edict = $1 AND thread = $2 AND turn <= $3 ORDER BY turn`,
		id, thread.Name, thread.Turn)
}

// SaveReply settles a call and saves its reply, in one transaction. If another attempt has saved a reply for the turn, that
// one is retained and SaveReply reports false.
func (s TurnStore) SaveReply(ctx context.Context, call Call, thread edict.Thread, reply any, events []edict.Event) (saved bool, err error) {
	err = s.db.writeWithRetry(ctx, func(t *tx) {
		t.settleCall(call, events)
		saved = t.insertReply(call.Edict, thread, reply)
	})
	return saved, err
}

// SaveReplyWithoutCall is SaveReply for a reply whose model calls are already settled.
func (s TurnStore) SaveReplyWithoutCall(ctx context.Context, id edict.ID, thread edict.Thread, reply any, events []edict.Event) (saved bool, err error) {
	err = s.db.writeWithRetry(ctx, func(t *tx) {
		saved = t.insertReply(id, thread, reply)
		if saved {
			t.addEvents(id, events)
		}
	})
	return saved, err
}

func (t *tx) insertReply(id edict.ID, thread edict.Thread, reply any) (isInserted bool) {
	return t.exec(`INSERT INTO turns (edict, thread, turn, reply) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, id, thread.Name, thread.Turn, asJSON{reply})
}

// SaveResponse saves the response to a turn's reply with the blobs that it refers to. If another attempt has saved a
// response, that one is retained and SaveResponse reports false.
func (s TurnStore) SaveResponse(ctx context.Context, id edict.ID, thread edict.Thread, response any, blobs [][]byte, events []edict.Event) (saved bool, err error) {
	err = s.db.writeWithRetry(ctx, func(t *tx) {
		saved = t.exec(`UPDATE turns SET response = $4 WHERE edict = $1 AND thread = $2 AND turn = $3 AND response IS NULL`,
			id, thread.Name, thread.Turn, asJSON{response})
		if saved {
			t.addEvents(id, events)
			t.putBlobs(blobs)
		}
	})
	return saved, err
}

// ListThreads returns each conversation of an edict at its last saved turn, in unspecified order.
func (s TurnStore) ListThreads(ctx context.Context, id edict.ID) ([]edict.Thread, error) {
	return s.db.queryAll(ctx, func(rows *sql.Rows, thread *edict.Thread) error { return rows.Scan(&thread.Name, &thread.Turn) },
		`SELECT thread, MAX(turn) FROM turns WHERE edict = $1 GROUP BY thread`, id)
}

// EffectState is the state of a side effect before this attempt.
type EffectState int

// An effect in the state EffectStarted may or may not have happened.
const (
	EffectNotStarted EffectState = iota
	EffectStarted
	EffectFinished
)

// BeginEffect marks an effect as started, and returns its previous state. The result of a finished effect is decoded into
// result.
func (s TurnStore) BeginEffect(ctx context.Context, id edict.ID, name string, result any) (previous EffectState, err error) {
	err = s.db.write(ctx, func(t *tx) {
		if t.exec(`INSERT INTO effects (edict, name) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, name) {
			return
		}
		var saved sql.NullString
		t.scan([]any{&saved}, `SELECT result FROM effects WHERE edict = $1 AND name = $2`, id, name)
		previous = EffectStarted
		if saved.Valid {
			previous = EffectFinished
			t.err = asJSON{result}.Scan(saved.String)
		}
	})
	return previous, err
}

// FinishEffect saves the result of a started effect.
func (s TurnStore) FinishEffect(ctx context.Context, id edict.ID, name string, result any, events []edict.Event) error {
	return s.db.write(ctx, func(t *tx) {
		t.addEvents(id, events)
		t.exec(`UPDATE effects SET result = $3 WHERE edict = $1 AND name = $2`, id, name, asJSON{result})
	})
}
