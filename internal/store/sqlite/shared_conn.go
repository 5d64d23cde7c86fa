package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	modernc "modernc.org/sqlite"
)

// maxBatchSize bounds how long the first transaction of a batch waits for the last.
const maxBatchSize = 64

// sharedConn is one connection on which each transaction is a savepoint in a batch (group commit). A transaction that ends
// with no caller waiting commits the batch, so a single caller is not delayed.
type sharedConn struct {
	dsn         string
	waiterCount atomic.Int32

	mutex sync.Mutex
	conn  *connection
	batch *batch

	reader reader
}

type batch struct {
	size int
	done chan struct{}
	err  error
}

func (s *sharedConn) Connect(context.Context) (driver.Conn, error) {
	return &virtualConn{shared: s}, nil
}
func (*sharedConn) Driver() driver.Driver { return &modernc.Driver{} }

// Close is called by [sql.DB.Close].
func (s *sharedConn) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	err := s.reader.close()
	s.endBatch(nil)
	if s.conn == nil {
		return err
	}
	conn := s.conn
	s.conn = nil
	return errors.Join(err, conn.Close())
}

// acquire locks the connection, and opens it if necessary. Unless it fails, the caller must unlock mutex.
func (s *sharedConn) acquire() (err error) {
	s.waiterCount.Add(1)
	s.mutex.Lock()
	s.waiterCount.Add(-1)
	if s.conn == nil {
		err = s.open()
	}
	if err != nil {
		s.mutex.Unlock()
	}
	return err
}

// open sets conn only if the connection is fully configured.
func (s *sharedConn) open() error {
	conn, err := connect(s.dsn)
	if err != nil {
		return err
	}
	if err := conn.exec("PRAGMA temp_store = MEMORY"); err != nil { // otherwise each savepoint could create a temporary file
		return errors.Join(err, conn.Close())
	}
	s.conn = conn
	return nil
}

// acquireOutsideBatch is acquire with no batch open, so that the caller sees no uncommitted data.
func (s *sharedConn) acquireOutsideBatch() error {
	err := s.acquire()
	if err == nil {
		s.endBatch(nil)
	}
	return err
}

func (s *sharedConn) beginTx() (err error) {
	if err := s.acquire(); err != nil {
		return err
	}
	if s.batch == nil {
		s.batch = &batch{done: make(chan struct{})}
		err = s.conn.exec("BEGIN IMMEDIATE")
	}
	if err == nil {
		err = s.conn.exec("SAVEPOINT member")
	}
	if err != nil {
		s.endBatch(err)
		s.mutex.Unlock()
	}
	return err
}

// endTx waits for the batch and returns its result. Even a transaction that is rolled back waits, because it may have failed
// on uncommitted data from another transaction in the batch.
func (s *sharedConn) endTx(shouldCommit bool) (err error) {
	if !shouldCommit {
		err = s.conn.exec("ROLLBACK TO member")
	}
	// RELEASE fails if SQLite has rolled back the whole batch, as it may on a full disk.
	err = errors.Join(err, s.conn.exec("RELEASE member"))
	if s.waiterCount.Load() == 0 {
		runtime.Gosched() // under load, this lets another transaction join the batch; when idle it costs nothing
	}
	current := s.batch
	current.size++
	if err != nil || current.size == maxBatchSize || s.waiterCount.Load() == 0 {
		s.endBatch(err)
	}
	s.mutex.Unlock()
	<-current.done
	return current.err
}

// endBatch commits the open batch, or rolls it back if failure is not nil.
func (s *sharedConn) endBatch(failure error) {
	if s.batch == nil {
		return
	}
	if failure == nil {
		failure = s.conn.exec("COMMIT")
	}
	if failure != nil {
		_ = s.conn.exec("ROLLBACK") // there may be nothing left to roll back
	}
	s.batch.err = failure
	close(s.batch.done)
	s.batch = nil
}
