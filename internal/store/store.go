// Package store persists what must outlive a process and Temporal's retention: each edict's record, log, conversations and
// calls, and content-addressed files.
//
//	db, err := store.OpenSQLite(ctx, path)
//
// Its SQL is written once, in the dialect that SQLite and PostgreSQL share.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/gofrs/flock"
)

// Store holds edicts, their events and blobs; each exported field accesses another group of tables. It is safe for
// concurrent use, also by several processes.
type Store struct {
	Chat       ChatStore
	Briefings  BriefingStore
	Debates    DebateStore
	Deliveries DeliveryStore
	Fleet      FleetStore
	Memory     MemoryStore
	Orgs       OrgStore
	Schedules  ScheduleStore
	Sessions   SessionStore
	Calls      CallStore
	Turns      TurnStore

	reader, writer *sql.DB
	watchers       watchers
	observer       func(Commit)
	// inUseLock is a shared lock that marks the SQLite file as in use. It is nil for PostgreSQL.
	inUseLock *flock.Flock
}

func newStore(reader, writer *sql.DB) *Store {
	s := &Store{reader: reader, writer: writer}
	s.Chat, s.Briefings, s.Debates, s.Deliveries = ChatStore{s}, BriefingStore{s}, DebateStore{s}, DeliveryStore{s}
	s.Fleet, s.Memory, s.Orgs, s.Schedules = FleetStore{s}, MemoryStore{s}, OrgStore{s}, ScheduleStore{s}
	s.Sessions, s.Calls, s.Turns = SessionStore{s}, CallStore{s}, TurnStore{s}
	return s
}

// Close releases the store's connections.
func (s *Store) Close() error {
	err := errors.Join(s.reader.Close(), s.writer.Close())
	if s.inUseLock != nil {
		err = errors.Join(err, s.inUseLock.Close())
	}
	return err
}

// closeOnError returns s if err is nil. Otherwise it closes s, and returns err prefixed with name.
func (s *Store) closeOnError(err error, name string) (*Store, error) {
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

// tx is a transaction that retains its first error, so that a sequence of statements needs one check.
type tx struct {
	ctx    context.Context
	sql    *sql.Tx
	err    error
	commit Commit
}

// write runs one transaction. It ignores cancellation of ctx, because it may be saving a billed model reply.
func (s *Store) write(ctx context.Context, statements func(*tx)) error {
	t := &tx{ctx: context.WithoutCancel(ctx)}
	t.sql, t.err = s.writer.BeginTx(t.ctx, nil)
	if t.err != nil {
		return classifyError(t.err)
	}
	// Deferred, so that a panic releases the writer lock too. After a commit it has no effect.
	defer func() { _ = t.sql.Rollback() }()
	statements(t)
	if t.err != nil {
		return classifyError(t.err)
	}
	t.err = t.sql.Commit()
	if t.err == nil {
		s.notifyObserver(t.commit)
	}
	return classifyError(t.err)
}

// exec runs one statement in a transaction of its own.
func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	return s.write(ctx, func(t *tx) { t.exec(query, args...) })
}

// execAndReportChange is exec, and also reports whether a change to a row was committed.
func (s *Store) execAndReportChange(ctx context.Context, query string, args ...any) (changed bool, err error) {
	err = s.write(ctx, func(t *tx) { changed = t.exec(query, args...) })
	return changed && err == nil, err
}

// exec reports whether the statement changed a row.
func (t *tx) exec(query string, args ...any) bool {
	if t.err != nil {
		return false
	}
	var result sql.Result
	result, t.err = t.sql.ExecContext(t.ctx, query, args...)
	if t.err != nil {
		return false
	}
	var rowCount int64
	rowCount, t.err = result.RowsAffected()
	return rowCount > 0
}

// nextSeq reserves count consecutive sequence numbers and returns the first. It also locks the sequence.
func (t *tx) nextSeq(count int) int64 {
	var lastSeq int64
	t.scan([]any{&lastSeq}, `UPDATE clock SET seq = seq + $1 RETURNING seq`, count)
	return lastSeq - int64(count) + 1
}

// lockSequence must precede other locks in a transaction that needs the sequence: one lock order prevents deadlocks.
func (t *tx) lockSequence() { t.nextSeq(0) }

// scan reads the one row of a query into fields.
func (t *tx) scan(fields []any, query string, args ...any) {
	if t.err == nil {
		t.err = t.sql.QueryRowContext(t.ctx, query, args...).Scan(fields...)
	}
}
