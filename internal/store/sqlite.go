package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"

	"sansheng/internal/i18n"
	"sansheng/internal/store/sqlite"
)

const (
	maxSQLiteReaders = 4
	// Every process that has the database open holds a shared lock on the file with this suffix.
	inUseLockSuffix = ".users"
)

// OpenSQLite opens the store in a file, and creates or migrates it.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	return openSQLite(ctx, path, "FULL")
}

// OpenSQLiteRelaxedSync is [OpenSQLite] without an fsync at each commit, so a power failure may lose the last commits.
func OpenSQLiteRelaxedSync(ctx context.Context, path string) (*Store, error) {
	return openSQLite(ctx, path, "NORMAL")
}

func openSQLite(ctx context.Context, path, syncMode string) (*Store, error) {
	// SQLite ignores busy_timeout while it switches a new file to WAL, so concurrent opens need a separate lock.
	openLock, err := acquireOpenLock(ctx, path)
	if err != nil {
		return nil, err
	}
	defer openLock.Close()

	pragmas := []string{"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(" + syncMode + ")", "foreign_keys(ON)", "secure_delete(FAST)"}
	reader := sqlite.OpenPool(buildSQLiteDSN(path, pragmas...), maxSQLiteReaders)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		pragmas = append(pragmas, "auto_vacuum(INCREMENTAL)") // auto_vacuum applies only to a new file, and setting it costs a write
	}
	s := newStore(reader, sqlite.OpenShared(buildSQLiteDSN(path, pragmas...)))
	s.inUseLock = flock.New(path + inUseLockSuffix)
	err = s.migrate(ctx, goose.DialectSQLite3, func(version int64) error {
		if err := checkNotInUse(path, i18n.UpgradeInUse); err != nil {
			return err
		}
		return s.CopyTo(ctx, fmt.Sprint(path, ".version-", version))
	})
	if err == nil {
		err = s.inUseLock.RLock()
	}
	return s.closeOnError(err, path)
}

func buildSQLiteDSN(path string, pragmas ...string) string {
	query := url.Values{"_pragma": pragmas}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}).String()
}

// acquireOpenLock blocks other processes from opening the database until the returned lock is closed.
func acquireOpenLock(ctx context.Context, path string) (*flock.Flock, error) {
	openLock := flock.New(path + ".lock")
	_, err := openLock.TryLockContext(ctx, time.Millisecond)
	return openLock, err
}

// checkNotInUse returns inUseCode as an error if any store has the file open. The caller must hold the open lock.
func checkNotInUse(path string, inUseCode i18n.Code) error {
	inUseLock := flock.New(path + inUseLockSuffix)
	defer inUseLock.Close()
	locked, err := inUseLock.TryLock()
	if err == nil && !locked {
		err = inUseCode.Err()
	}
	return err
}

// WithExclusiveLock calls fn while no process has the SQLite file open, and none can open it.
func WithExclusiveLock(ctx context.Context, path string, fn func() error) error {
	openLock, err := acquireOpenLock(ctx, path)
	if err != nil {
		return err
	}
	defer openLock.Close()
	if err := checkNotInUse(path, i18n.RestoreInUse); err != nil {
		return err
	}
	return fn()
}

// CopyTo writes a consistent snapshot of an SQLite store to path. It does not block writers.
func (s *Store) CopyTo(ctx context.Context, path string) error {
	if s.inUseLock == nil {
		return i18n.BackupOfPostgres.Invalid()
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	_, err := s.reader.ExecContext(ctx, `VACUUM INTO $1`, path)
	return err
}
