package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// ClaimTTL is how long a blob that was stored again is protected from a sweep. The writer saves its reference to the blob
// long before then.
const ClaimTTL = time.Hour

// claimBlob defers sweeps of a blob for [ClaimTTL]. Call it before storing the blob: it waits for a running deletion.
func (t *tx) claimBlob(hash edict.Hash) {
	t.exec(`INSERT INTO claimed_blobs (hash, claimed) SELECT hash, $2 FROM blobs WHERE hash = $1 AND part = 0
		ON CONFLICT (hash) DO UPDATE SET claimed = $2`, hash, time.Now().UnixMicro())
}

// Delete removes an edict that has ended, with its rows in every table that has a column named edict. Its blobs remain until
// [Store.Sweep]. Its calls stay in the usage totals, under an ID that no edict can have.
func (s *Store) Delete(ctx context.Context, id edict.ID) error {
	var tables []string
	referenced := hashSet{}
	err := s.withBlobScanner(ctx, func(scanner *blobScanner) {
		scanner.scanHashes(referenced, `SELECT * FROM edicts WHERE id = $1`, id)
		tables = scanner.listTables("edict")
		for _, table := range tables {
			scanner.scanHashes(referenced, `SELECT * FROM `+table+` WHERE edict = $1`, id)
		}
		scanner.followReferences(referenced)
	})
	if err != nil {
		return err
	}
	defer s.watchers.notify(id)
	return s.write(ctx, func(t *tx) {
		seq := t.nextSeq(1)
		var record edict.Record
		t.scan([]any{asJSON{&record}}, `SELECT record FROM edicts WHERE id = $1`, id)
		if errors.Is(t.err, sql.ErrNoRows) {
			t.err = i18n.UnknownEdict.Err(id)
		} else if t.err == nil && !record.State.IsEnded() {
			t.err = i18n.DeleteNotTerminal.Err(id, record.State.Name())
		}
		t.exec(`INSERT INTO rosters (hash) VALUES ($1) ON CONFLICT DO NOTHING`, record.Roster)
		t.exec(`UPDATE calls SET edict = $2, step = '' WHERE edict = $1`, id, edict.NewUsageScopeID("deleted"))
		for _, table := range tables {
			t.exec(`DELETE FROM `+table+` WHERE edict = $1`, id)
		}
		t.exec(`DELETE FROM edicts WHERE id = $1`, id)
		t.releaseBlobs(seq, slices.Sorted(maps.Keys(referenced)))
	})
}

// SweepResult is the result of [Store.Sweep].
type SweepResult struct {
	// FreedBytes is the size of the deleted content.
	FreedBytes int64 `json:"freed_bytes"`
	// DeferredCount counts the blobs that were left for a later sweep because they were claimed.
	DeferredCount int `json:"deferred"`
}

// Sweep deletes released blobs and those of deleted edicts, except those that are still referenced or have been claimed
// since claimedSince. It scans the whole store, unless there are no such blobs.
func (s *Store) Sweep(ctx context.Context, claimedSince time.Time) (result SweepResult, err error) {
	var released []releasedBlob
	referenced, claimed := hashSet{}, hashSet{}
	err = s.withBlobScanner(ctx, func(scanner *blobScanner) {
		released = scanner.listReleasedBlobs()
		if len(released) == 0 {
			return
		}
		for _, table := range scanner.listTables("") {
			if !slices.Contains([]string{"blobs", "loose_blobs", "claimed_blobs"}, table) {
				scanner.scanHashes(referenced, `SELECT * FROM `+table)
			}
		}
		scanner.scanHashes(claimed, `SELECT hash FROM claimed_blobs WHERE claimed >= $1`, claimedSince.UnixMicro())
		scanner.followReferences(referenced)
		scanner.followReferences(claimed)
	})
	if err != nil || len(released) == 0 {
		return result, err
	}
	for batch := range slices.Chunk(released, sweepBatchSize) {
		err := s.write(ctx, func(t *tx) {
			t.lockSequence()
			for _, blob := range batch {
				switch {
				case referenced[blob.hash]:
					t.exec(`DELETE FROM loose_blobs WHERE hash = $1 AND seq = $2`, blob.hash, blob.seq)
				case claimed[blob.hash] || !t.deleteBlob(blob.hash, claimedSince, &result.FreedBytes):
					result.DeferredCount++
				}
			}
		})
		if err != nil {
			return result, err
		}
	}
	return result, s.vacuum(ctx)
}

// sweepBatchSize is how many blobs one transaction deletes, while every other writer waits.
const sweepBatchSize = 200

// deleteBlob reports false if the blob was claimed since claimedSince. The upsert locks the claim row against claimBlob.
func (t *tx) deleteBlob(hash edict.Hash, claimedSince time.Time, freedBytes *int64) bool {
	var claimedAt, size int64
	t.scan([]any{&claimedAt}, `INSERT INTO claimed_blobs (hash, claimed) VALUES ($1, 0)
		ON CONFLICT (hash) DO UPDATE SET claimed = claimed_blobs.claimed RETURNING claimed`, hash)
	if claimedAt >= claimedSince.UnixMicro() {
		return false
	}
	t.scan([]any{&size}, `SELECT COALESCE(SUM(LENGTH(data)), 0) FROM blobs WHERE hash = $1`, hash)
	for _, table := range []string{"blobs", "loose_blobs", "claimed_blobs"} {
		t.exec(`DELETE FROM `+table+` WHERE hash = $1`, hash)
	}
	*freedBytes += size
	return true
}

// vacuum returns SQLite's free pages to the file system, and truncates the WAL, which has copies of them. PostgreSQL has
// autovacuum.
func (s *Store) vacuum(ctx context.Context) error {
	if s.inUseLock == nil {
		return nil
	}
	for _, pragma := range []string{`PRAGMA incremental_vacuum`, `PRAGMA wal_checkpoint(TRUNCATE)`} {
		rows, err := s.writer.QueryContext(ctx, pragma)
		if err != nil {
			return classifyError(err)
		}
		for rows.Next() { // the vacuum frees one page for each row
		}
		if err := errors.Join(rows.Err(), rows.Close()); err != nil {
			return classifyError(err)
		}
	}
	return nil
}
