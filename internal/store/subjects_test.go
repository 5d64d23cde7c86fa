package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func TestAddVersionRejectsDuplicateNumberOrKey(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		for _, version := range []struct {
			number    int
			key, body string
			isAdded   bool
		}{{1, "", "founding", true}, {2, "amend", "amended", true}, {2, "other", "same number", false}, {3, "amend", "same effect", false}} {
			added, err := s.Orgs.AddVersion(ctx, "studio", version.number, version.key, version.body)
			require.NoError(t, err)
			require.Equal(t, version.isAdded, added, version.body)
		}
		for maxNumber, expected := range map[int][]string{0: {"founding", "amended"}, 1: {"founding"}} {
			versions, err := s.Orgs.ListVersions[string](ctx, "studio", maxNumber)
			require.NoError(t, err)
			require.Equal(t, expected, versions)
		}
		found, err := s.Orgs.FindVersionByIdempotencyKey[string](ctx, "studio", "amend")
		require.NoError(t, err)
		require.Equal(t, []string{"amended"}, found)
		ids, err := s.Orgs.List(ctx)
		require.NoError(t, err)
		require.Equal(t, []edict.OrgID{"studio"}, ids)
	})
}

func TestMissingOptionalRowsAreZeroValues(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		require.NoError(t, s.Calls.SaveDialect(ctx, "endpoint", "{}"))
		for maxAge, expected := range map[time.Duration]string{time.Hour: "{}", -time.Hour: ""} {
			dialect, err := s.Calls.GetDialect(ctx, "endpoint", maxAge)
			require.NoError(t, err)
			require.Equal(t, expected, dialect)
		}
		status, err := s.Deliveries.GetDeliveryStatus(ctx, "e1")
		require.NoError(t, err)
		require.Zero(t, status)

		number, err := s.Sessions.BeginClosing(ctx)
		require.NoError(t, err)
		report, err := s.Sessions.GetAdjournment(ctx, number)
		require.NoError(t, err)
		require.Nil(t, report)
		require.NoError(t, s.Sessions.Close(ctx, Adjournment{SessionNumber: number, Text: "report"}))
		report, err = s.Sessions.GetAdjournment(ctx, number)
		require.NoError(t, err)
		require.Equal(t, "report", report.Text)
	})
}

func TestDebateReturnsRemarksInOrder(t *testing.T) {
	s, ctx := newRelaxedSyncStore(t), t.Context()
	expected := []Remark{{Kind: Speech, Text: "first"}, {Kind: Conclusion, Text: "second"}}
	require.NoError(t, s.Debates.Create(ctx, Debate{ID: "d1"}))
	for _, remark := range expected {
		require.NoError(t, s.Debates.AddRemark(ctx, "d1", remark))
	}
	debate, err := s.Debates.Get(ctx, "d1")
	require.NoError(t, err)
	require.Equal(t, expected, debate.Remarks)
	_, err = s.Debates.Get(ctx, "d2")
	require.True(t, i18n.UnknownDebate.Is(err), err)
}

func TestListOtherWorkersOmitsOwnAndDeletedWorkers(t *testing.T) {
	s, ctx := newRelaxedSyncStore(t), t.Context()
	for _, home := range []string{"own", "other", "deleted"} {
		require.NoError(t, s.Fleet.UpsertWorker(ctx, home, "status of "+home))
	}
	require.NoError(t, s.Fleet.DeleteWorker(ctx, "deleted"))
	statuses, err := s.Fleet.ListOtherWorkers[string](ctx, "own", time.Now().Add(-time.Hour))
	require.NoError(t, err)
	require.Equal(t, []string{"status of other"}, statuses)
}

func TestSaveSignalsWatcherAndChangesCounts(t *testing.T) {
	s := newRelaxedSyncStore(t)
	record := createEdict(t, s, "e1", "text")
	saved, stop := s.Watch("e1")
	defer stop()
	for state, expected := range map[edict.State]map[edict.State]int{edict.Paused: {edict.Paused: 1}, edict.Done: {}} {
		record.State = state
		require.NoError(t, s.Save(t.Context(), record, nil, nil))
		require.Len(t, saved, 1)
		<-saved
		counts, err := s.CountUnfinishedByState(t.Context())
		require.NoError(t, err)
		require.Equal(t, expected, counts)
	}
}
