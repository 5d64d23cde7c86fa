package court_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

func TestSaveNoteAddsAndRewrites(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	memory, err := c.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: "户部", Text: "Count\ntwice.", Lang: i18n.Chinese})
	require.NoError(t, err)
	require.Equal(t, "Count twice.", memory.Notes[0].Text)
	id := memory.Notes[0].ID

	_, err = c.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: "hubu", ID: id, Text: "Count once."})
	require.NoError(t, err)

	for _, test := range []struct {
		request     court.SaveNoteRequest
		expectedErr i18n.Code
	}{
		{court.SaveNoteRequest{Agent: "hubu", Text: " "}, i18n.NoteEmpty},
		{court.SaveNoteRequest{Agent: "hubu", Text: strings.Repeat("a", store.MaxNoteBytes+1)}, i18n.TextTooLong},
		{court.SaveNoteRequest{Agent: "libu", ID: id, Text: "The note of another agent"}, i18n.UnknownNote},
		{court.SaveNoteRequest{Agent: "nobody", Text: "A note"}, i18n.NoSuchAgent},
		{court.SaveNoteRequest{Agent: "studio.writer", Text: "A note"}, i18n.UnknownOrg},
	} {
		_, err := c.Memory.SaveNote(ctx, test.request)
		requireErrorCode(t, test.expectedErr, err)
	}
	memory, err = c.Memory.Get(ctx, "", i18n.English)
	require.NoError(t, err)
	require.Len(t, memory.Notes, 1)
	require.Equal(t, "Count once.", memory.Notes[0].Text)
}

func TestDeleteNotesIsAtomic(t *testing.T) {
	c, ctx := courttest.New(t, nil), t.Context()
	var ids []int64
	for i, text := range []string{"first", "second"} {
		memory, err := c.Memory.SaveNote(ctx, court.SaveNoteRequest{Agent: "master", Text: text})
		require.NoError(t, err)
		ids = append(ids, memory.Notes[i].ID)
	}
	_, err := c.Memory.DeleteNotes(ctx, court.DeleteNotesRequest{Agent: "master"})
	requireErrorCode(t, i18n.NoteSelectionRequired, err)
	_, err = c.Memory.DeleteNotes(ctx, court.DeleteNotesRequest{Agent: "master", IDs: []int64{ids[1], ids[1] + 1}})
	requireErrorCode(t, i18n.UnknownNote, err)

	memory, err := c.Memory.DeleteNotes(ctx, court.DeleteNotesRequest{Agent: "master", IDs: ids[:1]})
	require.NoError(t, err)
	require.Len(t, memory.Notes, 1)
	require.Equal(t, "second", memory.Notes[0].Text)

	memory, err = c.Memory.DeleteNotes(ctx, court.DeleteNotesRequest{Agent: "master", All: true})
	require.NoError(t, err)
	require.Empty(t, memory.Notes)
}
