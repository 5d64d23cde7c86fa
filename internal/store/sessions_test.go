package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestClosingSessionIsIdempotent(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		createEdict(t, s, "live", "Write a tool")
		for range 2 {
			number, err := s.Sessions.BeginClosing(ctx)
			require.NoError(t, err)
			require.EqualValues(t, 1, number)
			require.NoError(t, s.Sessions.RecordAdjournmentPauses(ctx, []edict.EdictAssignment{{Edict: "live"}}))
		}
		edicts, throughSeq, err := s.Sessions.ListEdictsForReport(ctx, 1)
		require.NoError(t, err)
		require.Len(t, edicts, 1)
		for _, text := range []string{"first", "second"} {
			stored, err := s.Sessions.SaveDraftReport(ctx, Adjournment{SessionNumber: 1, Text: text}, throughSeq)
			require.NoError(t, err)
			require.Equal(t, "first", stored.Text)
			require.NoError(t, s.Sessions.Close(ctx, stored))
		}
		reports, err := s.Sessions.ListAdjournments(ctx, 0)
		require.NoError(t, err)
		require.Len(t, reports, 1)

		for _, isFirst := range []bool{true, false} {
			pauses, err := s.Sessions.ListAdjournmentPauses(ctx)
			require.NoError(t, err)
			require.Equal(t, isFirst, pauses["live"] == 1)
			opened, err := s.Sessions.Open(ctx, 2)
			require.NoError(t, err)
			require.Equal(t, isFirst, opened)
		}
	})
}

func TestScheduleRunsDeduplicateAndCascade(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		for _, isFirst := range []bool{true, false} {
			added, err := s.Schedules.Add(ctx, "daily", "body")
			require.NoError(t, err)
			require.Equal(t, isFirst, added)
			require.NoError(t, s.Schedules.AddRun(ctx, "daily", "e1", isFirst))
			require.NoError(t, s.Schedules.AddSource(ctx, "schedule:daily", "e1"))
		}
		runs, err := s.Schedules.ListRuns[bool](ctx, "daily", 10)
		require.NoError(t, err)
		require.Equal(t, []bool{true}, runs)

		createEdict(t, s, "e1", "Write a tool")
		require.NoError(t, s.Schedules.Delete(ctx, "daily"))
		require.NoError(t, s.Schedules.AddRun(ctx, "daily", "e1", true))
		exists, err := s.Schedules.HasRun(ctx, "daily", "e1")
		require.NoError(t, err)
		require.False(t, exists)
		edicts, err := s.Schedules.ListEdictsBySource(ctx, "schedule:daily", 10)
		require.NoError(t, err)
		require.Len(t, edicts, 1)
	})
}
