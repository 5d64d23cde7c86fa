package snapshot

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/store"
)

func openSnapshot(t *testing.T) *Snapshot {
	db, err := store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	require.NoError(t, db.PutBlobs(t.Context(), []byte("Write a script")))
	return NewReader(db).Open(t.Context(), edict.New("e1", "Write a script", time.Now()))
}

func TestSnapshotLoadsReferencedBlobs(t *testing.T) {
	snap, plan := openSnapshot(t), edict.Plan{Title: "Script"}
	hash, err := snap.Store.PutJSON(t.Context(), plan)
	require.NoError(t, err)
	snap.Plan = hash

	require.Equal(t, plan, snap.LoadApprovedPlan())
	require.Equal(t, "Write a script", snap.LoadText(snap.Request.Text))
	require.Equal(t, "Write", string(snap.LoadPrefix(snap.Request.Text, 5)))
	require.NoError(t, snap.Err())
}

func TestEmptyHashesAreNotErrors(t *testing.T) {
	snap := openSnapshot(t)

	require.Nil(t, snap.LoadRepo())
	require.Nil(t, snap.LoadMasker())
	require.Nil(t, snap.LoadReview(&edict.Draft{}))
	require.Empty(t, snap.LoadRoster().Agents)
	require.NoError(t, snap.Err())
}

func TestErrReturnsFirstError(t *testing.T) {
	snap := openSnapshot(t)
	require.Empty(t, snap.LoadText(edict.HashOf([]byte("absent"))))
	firstErr := snap.Err()
	require.Error(t, firstErr)

	snap.RecordError(errors.New("second"))
	snap.LoadText(snap.Request.Text)

	require.Equal(t, firstErr, snap.Err())
}

func TestUnreadableRosterIsNotCached(t *testing.T) {
	snap, roster := openSnapshot(t), []byte(`{"agents": [{"id": "bingbu"}]}`)
	snap.Roster = edict.HashOf(roster)
	require.Empty(t, snap.LoadRoster().Agents)
	require.Error(t, snap.Err())

	require.NoError(t, snap.Store.PutBlobs(t.Context(), roster))

	require.NotNil(t, snap.Open(t.Context(), snap.Record).LoadRoster().Get("bingbu"))
}
