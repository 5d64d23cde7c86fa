package sqlite

import (
	"context"
	"database/sql/driver"
	"sync"
)

// reader is a second connection, for SELECTs outside a transaction. It sees only committed data, so it need not end a batch
// early, nor wait for its fsync.
type reader struct {
	mutex sync.Mutex
	conn  *connection
}

func (r *reader) query(dsn, query string, args []driver.NamedValue) (result driver.Rows, err error) {
	r.mutex.Lock()
	if r.conn == nil {
		r.conn, err = connect(dsn)
	}
	if err == nil {
		result, err = r.conn.QueryContext(context.Background(), query, args)
	}
	if err != nil {
		r.mutex.Unlock()
		return nil, err
	}
	return rows{result, r.mutex.Unlock}, nil
}

func (r *reader) close() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	conn := r.conn
	r.conn = nil
	if conn == nil {
		return nil
	}
	return conn.Close()
}
