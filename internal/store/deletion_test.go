package store

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// createDoneEdict adds a finished edict whose base tree contains files.
func createDoneEdict(t *testing.T, s *Store, id edict.ID, files ...[]byte) edict.Record {
	record, tree := createEdict(t, s, id, "the text of "+string(id)), map[string]edict.Hash{}
	for i, file := range files {
		tree[fmt.Sprint(id, i)] = edict.HashOf(file)
	}
	require.NoError(t, s.PutBlobs(t.Context(), files...))
	base, err := s.PutJSON(t.Context(), tree)
	require.NoError(t, err)
	record.Request.Base, record.State = base, edict.Done
	require.NoError(t, s.Save(t.Context(), record, []edict.Event{record.AssignEventNumber(edict.Event{Kind: edict.EventNote})}, nil))
	return record
}

func hasBlob(t *testing.T, s *Store, content []byte) bool {
	stored, err := s.GetBlob(t.Context(), edict.HashOf(content))
	return err == nil && bytes.Equal(stored, content)
}

func sweepSince(t *testing.T, s *Store, claimedSince time.Time) SweepResult {
	result, err := s.Sweep(t.Context(), claimedSince)
	require.NoError(t, err)
	return result
}

func TestDeleteSweepsOnlyUnsharedBlobs(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		ctx, unshared, shared, roster := t.Context(), randomBytes(2*blobPartBytes+5), []byte("shared"), []byte(`{"agents": []}`)
		require.NoError(t, s.PutBlobs(ctx, roster))
		first := createDoneEdict(t, s, "e1", unshared, shared)
		first.Roster = edict.HashOf(roster)
		require.NoError(t, s.Save(ctx, first, nil, nil))
		createDoneEdict(t, s, "e2", shared)
		call := Call{Edict: "e1", Agent: "hubu"}
		require.NoError(t, s.Calls.Begin(ctx, &call, func(Ledger) ([]edict.Event, error) { return nil, nil }))
		_, err := s.Turns.SaveReply(ctx, call, edict.Thread{Name: "t"}, "a reply", nil)
		require.NoError(t, err)

		require.NoError(t, s.Delete(ctx, "e1"))
		require.Greater(t, sweepSince(t, s, time.Now()).FreedBytes, int64(len(unshared)))
		require.Equal(t, []bool{false, false, true, true},
			[]bool{hasBlob(t, s, unshared), hasBlob(t, s, []byte("the text of e1")), hasBlob(t, s, shared), hasBlob(t, s, roster)})
		require.True(t, i18n.UnknownEdict.Is(s.Delete(ctx, "e1")))
		matchCount, err := s.Count(ctx, Filter{Search: "of e1"})
		require.NoError(t, err)
		require.Zero(t, matchCount)
		usage, err := s.Calls.ListAgentUsage(ctx, "hubu")
		require.NoError(t, err)
		require.Len(t, usage, 1, "the usage of a deleted edict is retained")

		createEdict(t, s, "e1", "a new edict with the same ID")
		recreated, err := s.GetEdict(ctx, "e1")
		require.NoError(t, err)
		require.Zero(t, recreated.Usage.Calls)
		require.True(t, i18n.DeleteNotTerminal.Is(s.Delete(ctx, "e1")))

		require.NoError(t, s.Delete(ctx, "e2"))
		sweepSince(t, s, time.Now())
		require.False(t, hasBlob(t, s, shared))
	})
}

func TestSweepDefersClaimedBlobs(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		ctx, startTime, small, large := t.Context(), time.Now(), []byte("small"), randomBytes(maxBatchBytes+1)
		createDoneEdict(t, s, "e1", small, large)
		require.NoError(t, s.PutBlobs(ctx, small, large)) // for an edict that is not in the store yet
		require.NoError(t, s.Delete(ctx, "e1"))
		require.Equal(t, 2, sweepSince(t, s, startTime).DeferredCount)
		require.True(t, hasBlob(t, s, small) && hasBlob(t, s, large))
		require.Zero(t, sweepSince(t, s, time.Now()).DeferredCount)
		require.False(t, hasBlob(t, s, small) || hasBlob(t, s, large), "no edict references the blobs")

		for i := range 20 {
			id, content := edict.ID(fmt.Sprint("race", i)), randomBytes(100+i)
			createDoneEdict(t, s, id, content)
			require.NoError(t, s.Delete(ctx, id))
			var group errgroup.Group
			group.Go(func() error { _, err := s.Sweep(ctx, startTime); return err })
			time.Sleep(time.Duration(i) * 200 * time.Microsecond) // varies the interleaving; every order must pass
			group.Go(func() error { return s.PutBlobs(ctx, content) })
			require.NoError(t, group.Wait())
			require.True(t, hasBlob(t, s, content))
		}
	})
}
