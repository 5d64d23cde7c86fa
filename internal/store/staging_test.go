package store

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSweepDeletesUnreferencedReleasedBlobs(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		var staging Staging
		ctx, startTime := t.Context(), time.Now()
		small, large, older, storedAgain := []byte("small"), randomBytes(2*blobPartBytes), []byte("older"), []byte("stored again")
		require.NoError(t, s.PutBlobs(ctx, older))
		require.NoError(t, s.PutBlobs(staging.Track(ctx), small, older, storedAgain))
		_, _, err := s.PutStream(staging.Track(ctx), bytes.NewReader(large))
		require.NoError(t, err)
		require.NoError(t, s.PutBlobs(ctx, storedAgain))

		require.NoError(t, s.Release(ctx, staging.ListHashes()...))

		require.Equal(t, SweepResult{FreedBytes: int64(len(small) + len(large)), DeferredCount: 1}, sweepSince(t, s, startTime))
		require.False(t, hasBlob(t, s, small) || hasBlob(t, s, large))
		require.True(t, hasBlob(t, s, older) && hasBlob(t, s, storedAgain))
	})
}

func TestReleaseLaterRetainsReferencedBlob(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		ctx, startTime, used, unused := t.Context(), time.Now(), []byte("used"), []byte("unused")
		for _, content := range [][]byte{used, unused} {
			hash, _, err := s.PutStream(ctx, bytes.NewReader(content))
			require.NoError(t, err)
			require.NoError(t, s.ReleaseLater(ctx, hash))
		}
		require.Equal(t, SweepResult{DeferredCount: 2}, sweepSince(t, s, startTime))

		createDoneEdict(t, s, "e1", used)
		sweepSince(t, s, time.Now())

		require.True(t, hasBlob(t, s, used))
		require.False(t, hasBlob(t, s, unused))
	})
}
