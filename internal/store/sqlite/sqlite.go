// Package sqlite opens SQLite files for the store and for the embedded Temporal server, both of which run the same few
// statements in many small transactions.
//
//	writer := sqlite.OpenShared(dsn)
//	reader := sqlite.OpenPool(dsn, 4)
//
// A statement is prepared once for each connection, and concurrent transactions share a commit. None returns before that
// commit, so each is as durable as it would be alone.
package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"

	modernc "modernc.org/sqlite"
)

// OpenPool returns a database with up to maxConnections connections.
func OpenPool(dsn string, maxConnections int) *sql.DB {
	return openDB(connector(func() (driver.Conn, error) { return connect(dsn) }), maxConnections)
}

// OpenShared returns a database whose callers are serialized on one connection. A running statement is not interrupted,
// since that would also roll back the other transactions in its batch.
func OpenShared(dsn string) *sql.DB {
	return openDB(&sharedConn{dsn: dsn}, 2*maxBatchSize) // twice the batch size, so that a batch can fill while the previous batch's callers resume
}

func openDB(source driver.Connector, maxConnections int) *sql.DB {
	db := sql.OpenDB(source)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	return db
}

type connector func() (driver.Conn, error)

func (c connector) Connect(context.Context) (driver.Conn, error) { return c() }
func (connector) Driver() driver.Driver                          { return &modernc.Driver{} }
