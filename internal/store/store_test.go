package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
)

// forEachDatabase runs test on SQLite and on PostgreSQL.
func forEachDatabase(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Run("SQLite", func(t *testing.T) { test(t, newSQLiteStore(t)) })
	t.Run("PostgreSQL", func(t *testing.T) {
		s, err := OpenPostgres(t.Context(), testutil.CreatePostgresDatabase(t))
		require.NoError(t, err)
		defer s.Close()
		test(t, s)
	})
}

func createEdict(t *testing.T, s *Store, id edict.ID, text string) edict.Record {
	record := edict.New(id, text, time.Now().UTC())
	created, err := s.Create(t.Context(), record, text)
	require.NoError(t, err)
	require.True(t, created)
	return record
}

func TestCreateRejectsDuplicateID(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		first := createEdict(t, s, "e1", "first\x00")
		created, err := s.Create(t.Context(), edict.New("e1", "second", time.Now()), "second")
		require.NoError(t, err)
		require.False(t, created)
		entry, err := s.GetEdict(t.Context(), "e1")
		require.NoError(t, err)
		require.Equal(t, first, entry.Record)
		text, err := s.GetText(t.Context(), entry.Request.Text)
		require.NoError(t, err)
		require.Equal(t, "first\x00", text)
		_, err = s.GetRecord(t.Context(), "e2")
		require.True(t, i18n.UnknownEdict.Is(err))
	})
}

func TestSearchEscapesWildcards(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		for i, text := range []string{"整理茶园销量", "Grow 100% of SALES", "a_b"} {
			createEdict(t, s, edict.ID(fmt.Sprint("e", i)), text)
		}
		for search, expected := range map[string]int{"茶园": 1, "sales": 1, "0% ": 1, "%": 1, "_": 1, "' OR 1=1 --": 0, "": 3} {
			found, err := s.List(t.Context(), Filter{Search: search})
			require.NoError(t, err)
			require.Len(t, found, expected, search)
		}
	})
}

func TestRepeatedSaveReplacesEvents(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		record := createEdict(t, s, "e1", "text")
		require.NoError(t, s.Save(t.Context(), record, []edict.Event{{Number: 1, Text: "a"}, {Number: 2, Text: "lost"}, {Number: 3, Text: "lost"}}, []string{"x"}))
		require.NoError(t, s.Save(t.Context(), record, []edict.Event{{Number: 2, Text: "b"}}, nil))
		events, err := s.ListEvents(t.Context(), "e1", 0)
		require.NoError(t, err)
		require.Len(t, events, 2)
		require.Equal(t, "ab", events[0].Text+events[1].Text)
		entry, err := s.GetEdict(t.Context(), "e1")
		require.NoError(t, err)
		require.Equal(t, []string{"x"}, entry.Files)
	})
}

func beginCall(t *testing.T, s *Store, reserved edict.Spend) (Call, Ledger) {
	call, observed := Call{Edict: "e1", Job: "j", Home: "h", Agent: "hubu", Provider: "p", Model: "m", PromptTokens: 40, Reserved: reserved}, Ledger{}
	require.NoError(t, s.Calls.Begin(t.Context(), &call, func(ledger Ledger) ([]edict.Event, error) { observed = ledger; return nil, nil }))
	observed.GetProviderLoad = nil // functions are not comparable
	return call, observed
}

func TestTurnRetainsFirstReplyAndResponse(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		createEdict(t, s, "e1", "text")
		thread := edict.Thread{Name: "t"}
		for i, text := range []string{"first", "second"} {
			call, _ := beginCall(t, s, edict.Spend{Calls: 1})
			saved, err := s.Turns.SaveReply(t.Context(), call, thread, text, nil)
			require.NoError(t, err)
			require.Equal(t, i == 0, saved)
			saved, err = s.Turns.SaveResponse(t.Context(), "e1", thread, text, nil, []edict.Event{{Text: text}})
			require.NoError(t, err)
			require.Equal(t, i == 0, saved)
		}
		turns, err := s.Turns.ListTurns(t.Context(), "e1", thread)
		require.NoError(t, err)
		require.Equal(t, []Turn{{[]byte(`"first"`), []byte(`"first"`)}}, turns)
	})
}

func TestOpenCallIsChargedAtReservation(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		createEdict(t, s, "e1", "text")
		reserved := edict.Spend{Calls: 1, Tokens: 1000, Cost: 2}
		first, _ := beginCall(t, s, reserved)
		_, ledger := beginCall(t, s, reserved)
		require.Equal(t, Ledger{EdictSpend: reserved, DaySpend: reserved, EdictHasOpenCalls: true, DayHasOpenCalls: true, LastModel: "p/m"}, ledger)

		first.Usage = edict.Usage{InputTokens: 30, OutputTokens: 10, CachedTokens: new(5), Cost: new(0.5)}
		require.NoError(t, s.Calls.Settle(t.Context(), first))
		require.NoError(t, s.Calls.CloseAbandoned(t.Context(), "h"))
		entry, err := s.GetEdict(t.Context(), "e1")
		require.NoError(t, err)
		require.Equal(t, edict.Usage{Calls: 2, InputTokens: 70, OutputTokens: 10, CachedTokens: new(5), Estimated: true}, entry.Usage)
		_, ledger = beginCall(t, s, reserved)
		charged := edict.Spend{Calls: 2, Tokens: 1040, Cost: 2.5}
		require.Equal(t, Ledger{EdictSpend: charged, DaySpend: charged, LastModel: "p/m"}, ledger)
	})
}

func TestBeginCallIsSerialized(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		var admittedCount atomic.Int64
		var group sync.WaitGroup
		for range 20 {
			group.Go(func() {
				err := s.Calls.Begin(t.Context(), &Call{Edict: "e1", Reserved: edict.Spend{Calls: 1}}, func(ledger Ledger) ([]edict.Event, error) {
					if ledger.EdictSpend.Calls == 5 {
						return nil, errors.New("call limit reached")
					}
					return nil, nil
				})
				if err == nil {
					admittedCount.Add(1)
				}
			})
		}
		group.Wait()
		require.EqualValues(t, 5, admittedCount.Load())
	})
}

func TestBeginEffectReturnsPreviousState(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, s *Store) {
		createEdict(t, s, "e1", "text")
		var result string
		for _, expected := range []EffectState{EffectNotStarted, EffectStarted, EffectFinished} {
			previous, err := s.Turns.BeginEffect(t.Context(), "e1", "send", &result)
			require.NoError(t, err)
			require.Equal(t, expected, previous)
			if previous == EffectStarted {
				require.NoError(t, s.Turns.FinishEffect(t.Context(), "e1", "send", "sent", nil))
			}
		}
		require.Equal(t, "sent", result)
	})
}

func TestOpenRejectsNewerSchema(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	s, err := OpenSQLite(t.Context(), path)
	require.NoError(t, err)
	_, err = s.writer.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	require.NoError(t, errors.Join(err, s.Close()))
	_, err = OpenSQLite(t.Context(), path)
	require.True(t, i18n.StoreTooNew.Is(err), err)
}
