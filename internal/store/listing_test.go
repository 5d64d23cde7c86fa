package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestRetryUnarchivesEdict(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		record := createEdict(t, s, "e1", "text")
		createEdict(t, s, "e2", "text")
		record.State, record.Steps = edict.Cancelled, edict.Steps{{Ministry: "libu_hr", Outputs: []string{"Roster.md"}}}
		require.NoError(t, s.Save(t.Context(), record, nil, nil))
		require.NoError(t, s.SetArchived(t.Context(), "e1", true, edict.Event{Text: "once"}))
		require.NoError(t, s.SetArchived(t.Context(), "e1", true, edict.Event{Text: "twice"}))
		countEdicts := func(filter Filter) int {
			n, err := s.Count(t.Context(), filter)
			require.NoError(t, err)
			entries, err := s.List(t.Context(), filter)
			require.NoError(t, err)
			require.Len(t, entries, n)
			return n
		}
		require.Equal(t, 1, countEdicts(Filter{Archived: new(true), Ministry: "libu_hr", Search: "roster"}))
		require.Zero(t, countEdicts(Filter{Ministry: "libu"}))

		all, err := s.ListEventsAfter(t.Context(), 0, 10)
		require.NoError(t, err)
		latestSeq, err := s.GetLatestEventSeq(t.Context(), 0)
		require.NoError(t, err)
		require.Equal(t, []EdictEvent{{"e1", edict.Event{Seq: latestSeq, Text: "once"}}}, all)

		record.State = edict.Drafting
		require.NoError(t, s.Save(t.Context(), record, nil, nil))
		require.Equal(t, 2, countEdicts(Filter{Archived: new(false)}))
	})
}

func TestListDailyUsage(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		createEdict(t, s, "e1", "text")
		beginCall(t, s, edict.Spend{Calls: 1})
		beginCall(t, s, edict.Spend{Calls: 1})
		days, err := s.Calls.ListDailyUsage(t.Context(), time.Now().Add(-50*time.Hour))
		require.NoError(t, err)
		require.Len(t, days, 1)
		require.Equal(t, []int{2, 2}, []int{days[0].DayIndex, days[0].Calls})
		open, err := s.Calls.ListRemoteOpen(t.Context(), "another home")
		require.NoError(t, err)
		require.Len(t, open, 2)
	})
}
