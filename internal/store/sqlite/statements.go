package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"

	modernc "modernc.org/sqlite"
)

// maxStatements is well above the number of distinct statements in use.
const maxStatements = 256

type (
	driverConn interface {
		driver.Conn
		driver.ConnBeginTx
		driver.SessionResetter
		driver.Validator
	}
	statement interface {
		driver.Stmt
		driver.StmtExecContext
		driver.StmtQueryContext
	}
)

// connection caches its prepared statements.
type connection struct {
	driverConn
	idleStatements map[string]statement
}

func connect(dsn string) (*connection, error) {
	conn, err := new(modernc.Driver).Open(dsn)
	if err != nil {
		return nil, err
	}
	return &connection{conn.(driverConn), map[string]statement{}}, nil
}

// acquireStatement removes a statement from the cache, so that a query can run again while its rows are still open.
func (c *connection) acquireStatement(query string) (statement, error) {
	if stmt, ok := c.idleStatements[query]; ok {
		delete(c.idleStatements, query)
		return stmt, nil
	}
	stmt, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.(statement), nil
}

func (c *connection) releaseStatement(query string, stmt statement) {
	if len(c.idleStatements) == maxStatements {
		c.clearCache()
	}
	if duplicate := c.idleStatements[query]; duplicate != nil {
		_ = duplicate.Close()
	}
	c.idleStatements[query] = stmt
}

func (c *connection) clearCache() {
	for _, stmt := range c.idleStatements {
		_ = stmt.Close() // Close only repeats the error of the statement's last execution
	}
	clear(c.idleStatements)
}

func (c *connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	stmt, err := c.acquireStatement(query)
	if err != nil {
		return nil, err
	}
	defer c.releaseStatement(query, stmt)
	return stmt.ExecContext(ctx, args)
}

func (c *connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	stmt, err := c.acquireStatement(query)
	if err != nil {
		return nil, err
	}
	result, err := stmt.QueryContext(ctx, args)
	if err != nil {
		return nil, errors.Join(err, stmt.Close())
	}
	return rows{result, func() { c.releaseStatement(query, stmt) }}, nil
}

func (c *connection) exec(query string) error {
	_, err := c.ExecContext(context.Background(), query, nil)
	return err
}

func (c *connection) Close() error {
	c.clearCache()
	return c.driverConn.Close()
}

type rows struct {
	driver.Rows
	onClose func()
}

func (r rows) Close() error {
	defer r.onClose()
	return r.Rows.Close()
}
