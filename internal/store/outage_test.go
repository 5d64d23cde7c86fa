package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

// closedConnector simulates a server that closes each connection.
type closedConnector struct{ driver.Connector }

func (closedConnector) Connect(context.Context) (driver.Conn, error) { return nil, io.EOF }

func getError[T any](_ T, err error) error { return err }

func TestReadsReportOutage(t *testing.T) {
	ctx, db := t.Context(), sql.OpenDB(closedConnector{})
	defer db.Close()
	s := newStore(db, db)
	_, _, reportErr := s.Sessions.ListEdictsForReport(ctx, 1)
	for method, err := range map[string]error{
		"Count":               getError(s.Count(ctx, Filter{})),
		"CountUnsent":         getError(s.Chat.CountUnsent(ctx, "channel")),
		"GetActivitySince":    getError(s.Briefings.GetActivitySince(ctx, 0)),
		"GetBlob":             getError(s.GetBlob(ctx, "hash")),
		"Chat.GetState":       s.Chat.GetState(ctx, "name", new(int)),
		"GetLatestEventSeq":   getError(s.GetLatestEventSeq(ctx, 0)),
		"GetRecord":           getError(s.GetRecord(ctx, "e1")),
		"Schedules.HasRun":    getError(s.Schedules.HasRun(ctx, "name", "e1")),
		"IsLeased":            getError(s.Fleet.IsLeased(ctx, "name")),
		"List":                getError(s.List(ctx, Filter{})),
		"ListEdictsForReport": reportErr,
		"Sweep":               getError(s.Sweep(ctx, time.Now())),
		"withBlobScanner":     s.withBlobScanner(ctx, func(*blobScanner) {}),
	} {
		assert.True(t, IsUnavailable(err), "%s: %v", method, err)
		assert.NotErrorIs(t, err, io.EOF, method)
	}
}

func TestClassifyErrorKeepsCodedErrors(t *testing.T) {
	for _, err := range []error{i18n.BackupDamaged.Err(io.ErrUnexpectedEOF), classifyError(io.EOF)} {
		require.Equal(t, err, classifyError(err))
	}
}

func TestIsUnavailableIgnoresENOSPCOfSandbox(t *testing.T) {
	require.True(t, IsUnavailable(syscall.ENOSPC))
	require.False(t, IsUnavailable(i18n.SandboxStartFailed.Err(syscall.ENOSPC, "diagnosis")))
}
