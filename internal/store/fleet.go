package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"time"

	"sansheng/internal/edict"
)

// FleetStore holds what the workers of a fleet share: their token, leases and home files.
type FleetStore struct{ db *Store }

// GetToken returns the secret that every worker's HTTP API requires, and creates it on first use.
func (s FleetStore) GetToken(ctx context.Context) (token string, err error) {
	err = s.db.write(ctx, func(t *tx) {
		t.exec(`UPDATE fleet SET token = $1 WHERE token = ''`, rand.Text())
		t.scan([]any{&token}, `SELECT token FROM fleet`)
	})
	return token, err
}

// UpsertWorker registers the worker of home, with the status that it publishes to the others.
func (s FleetStore) UpsertWorker(ctx context.Context, home string, status any) error {
	return s.db.exec(ctx, `INSERT INTO workers (home, seen, body) VALUES ($1, $2, $3) ON CONFLICT (home) DO UPDATE SET seen = $2, body = $3`,
		home, time.Now().UnixMicro(), asJSON{status})
}

// DeleteWorker unregisters the worker of home, and any worker that has sent no heartbeat for a day.
func (s FleetStore) DeleteWorker(ctx context.Context, home string) error {
	return s.db.exec(ctx, `DELETE FROM workers WHERE home = $1 OR seen < $2`, home, time.Now().AddDate(0, 0, -1).UnixMicro())
}

// ListOtherWorkers returns the status of each worker of another home whose last heartbeat is after since.
func (s FleetStore) ListOtherWorkers[T any](ctx context.Context, home string, since time.Time) ([]T, error) {
	return s.db.queryJSON[T](ctx, `SELECT body FROM workers WHERE home <> $1 AND seen > $2 ORDER BY home`, home, since.UnixMicro())
}

// ListHalted returns the records of the edicts in ids that are halting or not working.
func (s FleetStore) ListHalted(ctx context.Context, ids []edict.ID) ([]edict.Record, error) {
	list, args := buildInList(ids, 0)
	return s.db.queryJSON[edict.Record](ctx, `SELECT record FROM edicts WHERE halted = 1 AND id IN (`+list+`)`, args...)
}

// HomeFile is a file that all homes of a fleet share. An empty Hash marks a deleted file.
type HomeFile struct {
	Path       string
	Hash       edict.Hash
	Executable bool
	Data       []byte
}

// GetHomeVersion returns a number that changes whenever a shared file does.
func (s FleetStore) GetHomeVersion(ctx context.Context) (version int64, err error) {
	err = s.db.queryRow(ctx, `SELECT version FROM fleet`).scan(&version)
	return version, err
}

// ListHomeFiles lists the shared files, without their content.
func (s FleetStore) ListHomeFiles(ctx context.Context) ([]HomeFile, error) {
	return s.db.queryAll(ctx, func(rows *sql.Rows, f *HomeFile) error { return rows.Scan(&f.Path, &f.Hash) }, `SELECT path, hash FROM home_files`)
}

// GetHomeFile returns one shared file.
func (s FleetStore) GetHomeFile(ctx context.Context, path string) (HomeFile, error) {
	f := HomeFile{Path: path}
	err := s.db.queryRow(ctx, `SELECT hash, executable, data FROM home_files WHERE path = $1`, path).scan(&f.Hash, &f.Executable, &f.Data)
	return f, err
}

// PutHomeFiles updates shared files atomically, unless any has changed since version.
func (s FleetStore) PutHomeFiles(ctx context.Context, version int64, files []HomeFile) (saved bool, err error) {
	err = s.db.write(ctx, func(t *tx) {
		saved = t.exec(`UPDATE fleet SET version = version + 1 WHERE version = $1`, version)
		if !saved {
			return
		}
		for _, f := range files {
			t.exec(`INSERT INTO home_files (path, hash, executable, data) VALUES ($1, $2, $3, $4)
				ON CONFLICT (path) DO UPDATE SET hash = $2, executable = $3, data = $4`, f.Path, f.Hash, boolToInt(f.Executable), append([]byte{}, f.Data...))
		}
	})
	return saved && err == nil, err
}

// AcquireLease acquires or renews a lease, unless another holder has it. A ttl of zero releases it.
func (s FleetStore) AcquireLease(ctx context.Context, name, holder string, ttl time.Duration) (held bool, err error) {
	err = s.db.write(ctx, func(t *tx) {
		now := time.Now() // read with the writer lock held, so that the wait for the lock does not shorten the lease
		held = t.exec(`INSERT INTO leases (name, holder, expires) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET holder = $2, expires = $3 WHERE leases.holder = $2 OR leases.expires <= $4`,
			name, holder, now.Add(ttl).UnixMicro(), now.UnixMicro())
	})
	return held && err == nil, err
}

// IsLeased reports whether the lease has a holder.
func (s FleetStore) IsLeased(ctx context.Context, name string) (bool, error) {
	var holderCount int
	err := s.db.queryRow(ctx, `SELECT COUNT(*) FROM leases WHERE name = $1 AND expires > $2`, name, time.Now().UnixMicro()).scan(&holderCount)
	return holderCount > 0, err
}
