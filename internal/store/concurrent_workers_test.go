package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestSaveAtIgnoresStalePosition(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		startTime, first := time.Now(), createEdict(t, s, "e1", "text")
		trySave := func(position edict.HistoryPosition, reason string) bool {
			record := first
			event, err := record.Transition(edict.Drafting, edict.Taizi, reason, startTime)
			require.NoError(t, err)
			require.NoError(t, s.SaveAt(t.Context(), position, record, []edict.Event{event}, nil))
			stored, err := s.GetRecord(t.Context(), "e1")
			require.NoError(t, err)
			events, err := s.ListEvents(t.Context(), "e1", 0)
			require.NoError(t, err)
			require.Equal(t, stored.Reason, events[0].Text)
			return stored.Reason == reason
		}
		require.True(t, trySave(edict.HistoryPosition{RunID: "a", StartTime: startTime, Length: 13}, "the successor"))
		require.False(t, trySave(edict.HistoryPosition{RunID: "a", StartTime: startTime, Length: 10}, "the stale task"))
		require.True(t, trySave(edict.HistoryPosition{RunID: "a", StartTime: startTime, Length: 13}, "the same task again"))
		require.True(t, trySave(edict.HistoryPosition{RunID: "b", StartTime: startTime.Add(time.Second), Length: 3}, "a new run"))
		require.False(t, trySave(edict.HistoryPosition{RunID: "a", StartTime: startTime, Length: 99}, "the old run"))
		require.True(t, trySave(edict.HistoryPosition{}, "no workflow"))
	})
}

func TestCallHeartbeatAndIdempotentSettlement(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		createEdict(t, s, "e1", "text")
		var day edict.Spend
		startCall := func() (call Call, openCount int) {
			call = Call{Edict: "e1", Provider: "p"}
			require.NoError(t, s.Calls.Begin(t.Context(), &call, func(ledger Ledger) ([]edict.Event, error) {
				openCount, _ = ledger.GetProviderLoad(time.Now())
				day, call.Reserved = ledger.DaySpend, edict.Spend{Calls: 1, Tokens: 100}
				return nil, nil
			}))
			return call, openCount
		}
		alive, _ := startCall()
		startCall()
		require.NoError(t, s.write(t.Context(), func(t *tx) { t.exec(`UPDATE calls SET heard = heard - $1`, CallHeartbeatTimeout.Microseconds()) }))
		require.NoError(t, s.Calls.Heartbeat(t.Context(), []int64{alive.Seq}))
		_, openCount := startCall()
		require.Equal(t, 1, openCount)

		alive.Usage.InputTokens = 30
		for range 2 { // as after a commit whose response was lost
			require.NoError(t, s.Calls.Settle(t.Context(), alive, edict.Event{Kind: edict.EventCall}))
		}
		startCall()
		require.Equal(t, edict.Spend{Calls: 3, Tokens: 230}, day)
		events, err := s.ListEvents(t.Context(), "e1", 0)
		require.NoError(t, err)
		require.Len(t, events, 1)
	})
}
