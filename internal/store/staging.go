package store

import (
	"context"
	"slices"
	"sync"

	"sansheng/internal/edict"
)

// Staging lists the blobs that one operation added to the store, so that they can be swept if it fails.
// Its zero value is empty. It is safe for concurrent use.
type Staging struct {
	mutex  sync.Mutex
	hashes []edict.Hash
}

type stagingKey struct{}

// Track returns a context under which [Store.PutBlobs], [Store.PutStream] and [Store.PutJSON] add new blobs to s.
func (s *Staging) Track(ctx context.Context) context.Context {
	return context.WithValue(ctx, stagingKey{}, s)
}

// ListHashes returns the blobs that have been added.
func (s *Staging) ListHashes() []edict.Hash {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.hashes)
}

func addToStaging(ctx context.Context, hashes ...edict.Hash) {
	if s, ok := ctx.Value(stagingKey{}).(*Staging); ok {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.hashes = append(s.hashes, hashes...)
	}
}

// Release lets [Store.Sweep] remove the blobs at hashes, unless they are referenced or claimed by then.
func (s *Store) Release(ctx context.Context, hashes ...edict.Hash) error {
	for batch := range slices.Chunk(slices.Sorted(slices.Values(hashes)), maxBatchBlobs) {
		if err := s.write(ctx, func(t *tx) { t.releaseBlobs(t.nextSeq(1), batch) }); err != nil {
			return err
		}
	}
	return nil
}

// ReleaseLater is [Store.Release] for a blob that must be retained for [ClaimTTL] first.
func (s *Store) ReleaseLater(ctx context.Context, hash edict.Hash) error {
	return s.write(ctx, func(t *tx) {
		seq := t.nextSeq(1)
		t.claimBlob(hash)
		t.releaseBlobs(seq, []edict.Hash{hash})
	})
}

func (t *tx) releaseBlobs(seq int64, hashes []edict.Hash) {
	for _, hash := range hashes {
		t.exec(`INSERT INTO loose_blobs (hash, seq) VALUES ($1, $2) ON CONFLICT (hash) DO UPDATE SET seq = $2`, hash, seq)
	}
}
