package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"sansheng/internal/i18n"
)

// writeRetryTimeout is how long writeWithRetry waits for an unavailable database.
const writeRetryTimeout = 30 * time.Minute

type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// IsUnavailable reports whether err is caused by an unreachable database or a full disk. Such an error is independent of the
// request, which may be retried.
func IsUnavailable(err error) bool {
	_, isUnavailableError := errors.AsType[unavailableError](err)
	// An error with any other i18n code is not an outage: a sandbox also fails with ENOSPC if user namespaces are disabled.
	code := i18n.GetCode(err)
	return isUnavailableError || errors.Is(err, syscall.ENOSPC) && (code.ID == "" || code.Kind == i18n.StorageFailure)
}

// classifyError wraps a driver error in unavailableError if it indicates an outage. An error with an i18n code does not come
// from the driver, so it is returned unchanged.
func classifyError(err error) error {
	if err == nil || i18n.GetCode(err).ID != "" || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	var isUnavailable bool
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		isUnavailable = slices.Contains([]int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY}, sqliteErr.Code()&0xff)
	} else if postgresErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A lost connection, an idle or deadlocked transaction, insufficient resources, or a shutdown.
		isUnavailable = slices.ContainsFunc([]string{"08", "25P03", "40", "53", "57"}, func(class string) bool { return strings.HasPrefix(postgresErr.Code, class) })
	} else {
		_, isNetworkErr := errors.AsType[net.Error](err)
		isUnavailable = isNetworkErr || pgconn.SafeToRetry(err) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	}
	if isUnavailable {
		// The cause is not wrapped, because a lost connection could then match io.EOF, and a missing socket fs.ErrNotExist.
		return unavailableError{i18n.StoreUnavailable.Err(err.Error())}
	}
	return err
}

// writeWithRetry retries statements for up to writeRetryTimeout while the database is unavailable, so that a billed model
// reply is not lost. The statements must be idempotent, because a commit whose response was lost is repeated.
func (s *Store) writeWithRetry(ctx context.Context, statements func(*tx)) error {
	for startTime := time.Now(); ; {
		err := s.write(ctx, statements)
		if !IsUnavailable(err) || time.Since(startTime) > writeRetryTimeout {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(min(100*time.Millisecond+time.Since(startTime)/4, 2*time.Second)):
		}
	}
}
