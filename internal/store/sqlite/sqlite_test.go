package sqlite

import (
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fixture is a shared writer, and an observer connection that sees only committed data.
type fixture struct {
	*sharedConn
	writer, observer *sql.DB
}

func newFixture(t *testing.T) fixture {
	dsn := "file:" + filepath.ToSlash(filepath.Join(t.TempDir(), "test.db")) + "?_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)"
	f := fixture{sharedConn: &sharedConn{dsn: dsn}, observer: OpenPool(dsn, 4)}
	f.writer = openDB(f.sharedConn, 2*maxBatchSize)
	t.Cleanup(func() {
		assert.NoError(t, f.observer.Close())
		assert.NoError(t, f.writer.Close())
	})
	_, err := f.writer.Exec(`CREATE TABLE items (n INTEGER PRIMARY KEY, data TEXT)`)
	require.NoError(t, err)
	return f
}

func countRows(t *testing.T, db *sql.DB, n int) (rowCount int) {
	assert.NoError(t, db.QueryRow(`SELECT COUNT(*) FROM items WHERE n = $1`, n).Scan(&rowCount))
	return rowCount
}

// commitWithWaiter commits item 1 while other is waiting for the connection, so that both are in one batch.
func (f fixture) commitWithWaiter(t *testing.T, other func()) error {
	tx, err := f.writer.Begin()
	require.NoError(t, err)
	_, err = tx.Exec(`INSERT INTO items (n) VALUES (1)`)
	require.NoError(t, err)
	var waiter sync.WaitGroup
	defer waiter.Wait()
	waiter.Go(other)
	for f.waiterCount.Load() == 0 {
		runtime.Gosched()
	}
	return tx.Commit()
}

func TestAcquireDiscardsConnectionIfPragmaFails(t *testing.T) {
	// SQLite rejects a change of temp_store in a transaction, once a temporary table exists.
	shared := &sharedConn{dsn: "file::memory:?_pragma=" + url.QueryEscape("temp_store(FILE); CREATE TEMP TABLE items (n); BEGIN")}
	require.ErrorContains(t, shared.acquire(), "temporary storage cannot be changed")
	require.Nil(t, shared.conn)

	shared.dsn = "file::memory:"
	require.NoError(t, shared.acquire())
	shared.mutex.Unlock()
	require.NoError(t, shared.Close())
}

func TestTransactionsCommitOrRollBackIndependently(t *testing.T) {
	f := newFixture(t)
	var callers sync.WaitGroup
	for n := range 500 {
		callers.Go(func() {
			tx, err := f.writer.Begin()
			if !assert.NoError(t, err) {
				return
			}
			_, err = tx.Exec(`INSERT INTO items (n) VALUES ($1)`, n)
			assert.NoError(t, err)
			end, expected := tx.Commit, 1
			if n%3 == 0 {
				end, expected = tx.Rollback, 0
			}
			assert.NoError(t, end())
			assert.Equal(t, expected, countRows(t, f.observer, n))
		})
	}
	callers.Wait()
}

func TestFailedStatementDoesNotAffectBatch(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commitWithWaiter(t, func() {
		_, err := f.writer.Exec(`INSERT INTO items (n) VALUES (2), (1)`)
		assert.ErrorContains(t, err, "UNIQUE")
	}))
	require.Equal(t, []int{1, 0}, []int{countRows(t, f.observer, 1), countRows(t, f.observer, 2)})
}

func TestBatchRollbackFailsEveryTransaction(t *testing.T) {
	f := newFixture(t)
	require.Error(t, f.commitWithWaiter(t, func() {
		_, err := f.writer.Exec(`INSERT OR ROLLBACK INTO items (n) VALUES (1)`)
		assert.Error(t, err)
	}))
	require.Zero(t, countRows(t, f.observer, 1))
	require.NoError(t, f.commitWithWaiter(t, func() {
		_, err := f.writer.Exec(`INSERT INTO items (n) VALUES (2)`)
		assert.NoError(t, err)
	}), "the next batch starts clean")
}

func TestSelectSeesOnlyCommittedData(t *testing.T) {
	f := newFixture(t)
	tx, err := f.writer.Begin()
	require.NoError(t, err)
	_, err = tx.Exec(`INSERT INTO items (n) VALUES (1)`)
	require.NoError(t, err)
	require.Zero(t, countRows(t, f.writer, 1))
	require.NoError(t, tx.Commit())
	require.Equal(t, 1, countRows(t, f.writer, 1))
}

func TestFullDatabaseReportsLostWrites(t *testing.T) {
	f := newFixture(t)
	_, err := f.writer.Exec(`PRAGMA max_page_count = 40`)
	require.NoError(t, err)
	var callers sync.WaitGroup
	failures := make([]error, 200)
	for n := range failures {
		callers.Go(func() {
			_, failures[n] = f.writer.Exec(`INSERT INTO items VALUES ($1, $2)`, n, strings.Repeat("x", 3000))
		})
	}
	callers.Wait()
	require.Contains(t, fmt.Sprint(failures), "full")
	for n, err := range failures {
		require.Equal(t, err == nil, countRows(t, f.observer, n) == 1, err)
	}
}

func TestNonSelectQueryEndsBatch(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commitWithWaiter(t, func() {
		rows, err := f.writer.Query(`WITH every AS (SELECT n FROM items) SELECT n FROM every`)
		if assert.NoError(t, err) {
			defer rows.Close()
			assert.True(t, rows.Next(), rows.Err())
			assert.Equal(t, 1, countRows(t, f.observer, 1))
		}
	}))
}

func TestNestedQuerySurvivesCacheEviction(t *testing.T) {
	f := newFixture(t)
	_, err := f.writer.Exec(`INSERT INTO items (n) VALUES (1), (2), (3)`)
	require.NoError(t, err)
	tx, err := f.writer.Begin()
	require.NoError(t, err)
	const query = `SELECT n FROM items ORDER BY n`
	outer, err := tx.Query(query)
	require.NoError(t, err)
	defer outer.Close()
	var actual []int
	for outer.Next() {
		var n, first int
		require.NoError(t, outer.Scan(&n))
		require.NoError(t, tx.QueryRow(query).Scan(&first))
		for i := range maxStatements {
			_, err := tx.Exec(fmt.Sprint("SELECT ", i))
			require.NoError(t, err)
		}
		actual = append(actual, n, first)
	}
	require.NoError(t, outer.Err())
	require.Equal(t, []int{1, 1, 2, 1, 3, 1}, actual)
	require.NoError(t, tx.Commit())
}
