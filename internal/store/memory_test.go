package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func newRelaxedSyncStore(t *testing.T) *Store {
	db, err := OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestNoteLimitsAndCorrection(t *testing.T) {
	db, ctx := newRelaxedSyncStore(t), t.Context()
	require.NoError(t, db.Memory.AddNote(ctx, "libu", "note of libu", "e0"))
	for i := range MaxNotes + 5 {
		require.NoError(t, db.Memory.AddNote(ctx, "hubu", fmt.Sprintf("%0100d", i), "e1"))
	}
	notes, err := db.Memory.ListNotes(ctx, "hubu")
	require.NoError(t, err)
	require.Len(t, notes, MaxNotes)
	require.Equal(t, fmt.Sprintf("%0100d", 5), notes[0].Text)
	require.False(t, notes[0].InPrompt)

	found, err := db.Memory.CorrectNote(ctx, "libu", notes[0].ID, "note of another agent")
	require.NoError(t, err)
	require.False(t, found)
	found, err = db.Memory.CorrectNote(ctx, "hubu", notes[0].ID, notes[1].Text)
	require.NoError(t, err)
	require.True(t, found, "a correction may repeat another note")
	promptNotes, err := db.Memory.ListPromptNotes(ctx, "hubu")
	require.NoError(t, err)
	require.Equal(t, notes[1].Text, promptNotes[len(promptNotes)-1])
	require.Len(t, strings.Join(promptNotes, ""), MaxPromptNoteBytes)

	promptNotes, err = db.Memory.ListPromptNotes(ctx, "libu")
	require.NoError(t, err)
	require.Equal(t, []string{"note of libu"}, promptNotes)
}

func TestAgentNotesDoNotEvictUserNotes(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db *Store) {
		require.NoError(t, db.Memory.AddNote(t.Context(), "hubu", "Amounts are in dollars", "e1"))
		notes, err := db.Memory.ListNotes(t.Context(), "hubu")
		require.NoError(t, err)
		_, err = db.Memory.CorrectNote(t.Context(), "hubu", notes[0].ID, "Amounts are in yuan")
		require.NoError(t, err)
		require.NoError(t, db.Memory.AddUserNote(t.Context(), "hubu", "Round to two decimals"))
		for i := range MaxNotes + 5 {
			require.NoError(t, db.Memory.AddNote(t.Context(), "hubu", fmt.Sprintf("%0100d", i), "e2"))
		}
		promptNotes, err := db.Memory.ListPromptNotes(t.Context(), "hubu")
		require.NoError(t, err)
		require.Subset(t, promptNotes, []string{"Amounts are in yuan", "Round to two decimals"})
	})
}

func TestAddExchangeEvictsOldest(t *testing.T) {
	db, ctx := newRelaxedSyncStore(t), t.Context()
	for i := range MaxExchanges + 2 {
		require.NoError(t, db.Memory.AddExchange(ctx, "c", edict.Taizi, Exchange{Message: fmt.Sprint(i, "\x00")}))
	}
	exchanges, err := db.Memory.ListExchanges(ctx, "c", edict.Taizi)
	require.NoError(t, err)
	require.Len(t, exchanges, MaxExchanges)
	require.Equal(t, "2", exchanges[0].Message)
}

func TestSaveBriefingRejectsStaleSeq(t *testing.T) {
	db, ctx := newRelaxedSyncStore(t), t.Context()
	for _, item := range []edict.Hash{"first", "second"} {
		saved, err := db.Briefings.Save(ctx, &Briefing{}, 0, []edict.Hash{item})
		require.NoError(t, err)
		require.Equal(t, item == "first", saved)
	}
	reported, err := db.Briefings.FindReportedItems(ctx, []edict.Hash{"first", "second"})
	require.NoError(t, err)
	require.Equal(t, map[edict.Hash]bool{"first": true}, reported)
}
