package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"regexp"
)

// virtualConn is the connection that database/sql sees. All virtualConns of a database use the same sharedConn.
type virtualConn struct {
	shared *sharedConn
	inTx   bool
}

func (c *virtualConn) Begin() (driver.Tx, error) {
	err := c.shared.beginTx()
	c.inTx = err == nil
	return c, err
}

func (c *virtualConn) Commit() error   { return c.endTx(true) }
func (c *virtualConn) Rollback() error { return c.endTx(false) }

func (c *virtualConn) endTx(shouldCommit bool) error {
	c.inTx = false
	return c.shared.endTx(shouldCommit)
}

// writePattern matches the statements that may join a batch. VACUUM and some pragmas cannot run in a transaction.
var writePattern = regexp.MustCompile(`^\s*(INSERT|REPLACE|UPDATE|DELETE)\b`)

func (c *virtualConn) ExecContext(_ context.Context, query string, args []driver.NamedValue) (result driver.Result, err error) {
	switch {
	case c.inTx:
	case writePattern.MatchString(query):
		if err := c.shared.beginTx(); err != nil {
			return nil, err
		}
		defer func() {
			if endErr := c.shared.endTx(err == nil); endErr != nil {
				err = errors.Join(err, endErr)
			}
		}()
	default:
		if err := c.shared.acquireOutsideBatch(); err != nil {
			return nil, err
		}
		defer c.shared.mutex.Unlock()
	}
	return c.shared.conn.ExecContext(context.Background(), query, args)
}

// selectPattern matches the queries that do not need the write connection.
var selectPattern = regexp.MustCompile(`^\s*SELECT\b`)

func (c *virtualConn) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.inTx {
		return c.shared.conn.QueryContext(context.Background(), query, args)
	}
	if selectPattern.MatchString(query) {
		return c.shared.reader.query(c.shared.dsn, query, args)
	}
	if err := c.shared.acquireOutsideBatch(); err != nil {
		return nil, err
	}
	result, err := c.shared.conn.QueryContext(context.Background(), query, args)
	if err != nil {
		c.shared.mutex.Unlock()
		return nil, err
	}
	return rows{result, c.shared.mutex.Unlock}, nil
}

func (*virtualConn) Prepare(string) (driver.Stmt, error) {
	return nil, errors.New("a shared SQLite connection prepares statements by itself")
}

func (*virtualConn) Close() error { return nil }
