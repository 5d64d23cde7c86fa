package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// row is the result of a query for one row.
type row struct{ sql *sql.Row }

// queryRow runs a query outside a transaction.
func (s *Store) queryRow(ctx context.Context, query string, args ...any) row {
	return row{s.reader.QueryRowContext(ctx, query, args...)}
}

// scan returns sql.ErrNoRows if there is no row.
func (r row) scan(fields ...any) error { return classifyError(r.sql.Scan(fields...)) }

// scanOptional is scan, but leaves fields unchanged if there is no row.
func (r row) scanOptional(fields ...any) error {
	if err := r.scan(fields...); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return nil
}

func (s *Store) queryAll[T any](ctx context.Context, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := s.reader.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, classifyError(err)
	}
	defer rows.Close()
	var items []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, classifyError(err)
		}
		items = append(items, item)
	}
	return items, classifyError(rows.Err())
}

// queryValues runs a query that selects one column.
func (s *Store) queryValues[T any](ctx context.Context, query string, args ...any) ([]T, error) {
	return s.queryAll(ctx, func(rows *sql.Rows, value *T) error { return rows.Scan(value) }, query, args...)
}

// queryJSON runs a query that selects one column of JSON, and decodes each row.
func (s *Store) queryJSON[T any](ctx context.Context, query string, args ...any) ([]T, error) {
	return s.queryAll(ctx, func(rows *sql.Rows, value *T) error { return rows.Scan(asJSON{value}) }, query, args...)
}

// queryCounts runs a query that selects a key and an integer.
func (s *Store) queryCounts[K comparable](ctx context.Context, query string, args ...any) (map[K]int, error) {
	counts := map[K]int{}
	_, err := s.queryAll(ctx, func(rows *sql.Rows, key *K) error {
		var count int
		err := rows.Scan(key, &count)
		counts[*key] = count
		return err
	}, query, args...)
	return counts, err
}

// buildInList returns the placeholders and arguments of an IN list that follows offset other parameters.
func buildInList[T any](values []T, offset int) (string, []any) {
	placeholders, args := []string{"NULL"}, make([]any, len(values))
	for i, value := range values {
		placeholders = append(placeholders, fmt.Sprint("$", offset+i+1))
		args[i] = value
	}
	return strings.Join(placeholders, ", "), args
}

// asJSON writes a value to a text column, and scans one into a pointer. NULL leaves the value unchanged.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.value)
	return string(data), err
}

func (j asJSON) Scan(column any) error {
	switch column := column.(type) {
	case nil:
		return nil
	case string:
		return json.Unmarshal([]byte(column), j.value)
	default:
		return fmt.Errorf("expected JSON text, found %T", column)
	}
}

// asTime scans a column of Unix microseconds.
type asTime struct{ time *time.Time }

func (t asTime) Scan(column any) error {
	var micros sql.NullInt64
	err := micros.Scan(column)
	*t.time = time.UnixMicro(micros.Int64).UTC()
	return err
}

// boolToInt converts value for an integer column, which both databases can sum and compare.
func boolToInt(value bool) int {
	if value {
		return 1
	}
	return 0
}
