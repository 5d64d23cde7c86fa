package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"maps"
	"slices"

	"sansheng/internal/edict"
)

type hashSet map[edict.Hash]bool

// blobScanner finds the referenced blobs in one snapshot of the store. It is independent of the schema: a blob is referenced
// if its hash appears in a row, or in a referenced JSON blob. So a new table or field needs no change here. Like [tx], it
// retains its first error.
type blobScanner struct {
	tx
	isSQLite bool
}

func (s *Store) withBlobScanner(ctx context.Context, fn func(*blobScanner)) error {
	snapshot, err := s.reader.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return classifyError(err)
	}
	defer func() { _ = snapshot.Rollback() }()
	scanner := &blobScanner{tx{ctx: ctx, sql: snapshot}, s.inUseLock != nil}
	fn(scanner)
	return classifyError(scanner.err)
}

func (scanner *blobScanner) forEachRow(visit func(*sql.Rows) error, query string, args ...any) {
	if scanner.err != nil {
		return
	}
	var rows *sql.Rows
	rows, scanner.err = scanner.sql.QueryContext(scanner.ctx, query, args...)
	if scanner.err != nil {
		return
	}
	defer rows.Close()
	for scanner.err == nil && rows.Next() {
		scanner.err = visit(rows)
	}
	if scanner.err == nil {
		scanner.err = rows.Err()
	}
}

// listTables returns the tables that have column, or all tables if column is empty. It is the only query that differs
// between the two databases.
func (scanner *blobScanner) listTables(column string) (names []string) {
	columnsQuery := `SELECT CAST(table_name AS TEXT) AS t, CAST(column_name AS TEXT) AS c FROM information_schema.columns WHERE table_schema = current_schema()`
	if scanner.isSQLite {
		columnsQuery = `SELECT t.name AS t, c.name AS c FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'`
	}
	scanner.forEachRow(func(rows *sql.Rows) error {
		names = append(names, "")
		return rows.Scan(&names[len(names)-1])
	}, `SELECT DISTINCT t FROM (`+columnsQuery+`) known WHERE $1 IN (c, '') ORDER BY t`, column)
	return names
}

type releasedBlob struct {
	hash edict.Hash
	seq  int64
}

func (scanner *blobScanner) listReleasedBlobs() (blobs []releasedBlob) {
	scanner.forEachRow(func(rows *sql.Rows) error {
		var blob releasedBlob
		err := rows.Scan(&blob.hash, &blob.seq)
		blobs = append(blobs, blob)
		return err
	}, `SELECT hash, seq FROM loose_blobs ORDER BY hash`)
	return blobs
}

// scanHashes adds to found the hashes that appear anywhere in a query's rows.
func (scanner *blobScanner) scanHashes(found hashSet, query string, args ...any) {
	var columns []any
	scanner.forEachRow(func(rows *sql.Rows) error {
		if columns == nil {
			names, _ := rows.Columns() // Scan reports the error
			for range names {
				columns = append(columns, new(sql.RawBytes))
			}
		}
		err := rows.Scan(columns...)
		for _, column := range columns {
			found.addFromText(*column.(*sql.RawBytes))
		}
		return err
	}, query, args...)
}

// followReferences adds to found the hashes that its blobs reference, transitively, and removes those that have no blob.
func (scanner *blobScanner) followReferences(found hashSet) {
	var absent []edict.Hash
	for queue := slices.Collect(maps.Keys(found)); len(queue) > 0 && scanner.err == nil; queue = queue[1:] {
		var exists bool
		var content []byte
		// A non-JSON blob yields one row with no content. A JSON blob yields one row for each part.
		scanner.forEachRow(func(rows *sql.Rows) error {
			var part sql.RawBytes
			err := rows.Scan(&part)
			exists = true
			content = append(content, part...)
			return err
		}, `SELECT b.data FROM blobs head LEFT JOIN blobs b ON b.hash = head.hash AND SUBSTR(head.data, 1, 1) IN ($2, $3)
			WHERE head.hash = $1 AND head.part = 0 ORDER BY b.part`, queue[0], []byte("{"), []byte("["))
		if !exists {
			absent = append(absent, queue[0])
		}
		queue = append(queue, found.addFromText(content)...)
	}
	for _, hash := range absent {
		delete(found, hash)
	}
}

// addFromText adds each token of text that has the form of a hash, and returns those that are new.
func (h hashSet) addFromText(text []byte) (added []edict.Hash) {
	for token := range bytes.FieldsFuncSeq(text, func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }) {
		if len(token) == 2*sha256.Size && !h[edict.Hash(token)] {
			h[edict.Hash(token)] = true
			added = append(added, edict.Hash(token))
		}
	}
	return added
}
