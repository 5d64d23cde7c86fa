package store

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"sansheng/internal/i18n"
)

const (
	maxPostgresConnections = 16
	// migrationLockKey is an arbitrary key for PostgreSQL's advisory lock.
	migrationLockKey = 0x53616e7368656e67
)

// OpenPostgres opens the store in a PostgreSQL database, and creates or migrates its tables.
func OpenPostgres(ctx context.Context, dsn string) (*Store, error) {
	db, err := newPostgresPool(dsn)
	if err != nil {
		return nil, err
	}
	s := newStore(db, db)
	return s.closeOnError(s.write(ctx, func(t *tx) {
		t.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`) // this transaction only holds the lock, for the whole migration
		t.exec(`SELECT pg_advisory_xact_lock($1)`, int64(migrationLockKey))
		if t.err == nil {
			t.err = s.migrate(ctx, goose.DialectPostgres, func(int64) error { return nil })
		}
	}), "SANSHENG_DATABASE_URL")
}

// newPostgresPool returns a pool that connects lazily.
func newPostgresPool(dsn string) (*sql.DB, error) {
	settings, err := pgx.ParseConfig(dsn)
	if err != nil { // err is not returned, because its text may quote the password
		return nil, i18n.BadDatabaseURL.Invalid()
	}
	settings.ConnectTimeout = cmp.Or(settings.ConnectTimeout, 10*time.Second)
	db := stdlib.OpenDB(*settings, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// A worker that hangs or disconnects inside a transaction holds the sequence lock, and blocks every other worker.
		_, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '20s'`)
		return err
	}))
	db.SetMaxOpenConns(maxPostgresConnections)
	db.SetMaxIdleConns(maxPostgresConnections)
	return db, nil
}
