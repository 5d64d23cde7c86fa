package court_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

func listViewIDs(views []court.View) (ids []edict.ID) {
	for _, view := range views {
		ids = append(ids, view.ID)
	}
	return ids
}

func TestListEdictsFiltersAndPages(t *testing.T) {
	c := courttest.New(t, nil)
	storeEdictInState(t, c, "alpha", edict.Done)
	storeEdictInState(t, c, "beta", edict.Paused)
	storeEdictInState(t, c, "gamma", edict.Done)
	listPage := func(query court.Query) court.Page {
		page, err := c.Records.List(t.Context(), query)
		require.NoError(t, err)
		return page
	}

	firstPage := listPage(court.Query{Limit: 2})
	require.Equal(t, []edict.ID{"gamma", "beta"}, listViewIDs(firstPage.Edicts))
	lastPage := listPage(court.Query{Limit: 2, Cursor: firstPage.NextCursor})
	require.Equal(t, []edict.ID{"alpha"}, listViewIDs(lastPage.Edicts))
	require.Empty(t, lastPage.NextCursor)
	require.Equal(t, []edict.ID{"gamma", "alpha"}, listViewIDs(listPage(court.Query{State: string(edict.Done)}).Edicts))
	require.Equal(t, []edict.ID{"beta"}, listViewIDs(listPage(court.Query{Search: " beta "}).Edicts))

	_, err := c.Records.List(t.Context(), court.Query{Cursor: "-1"})
	requireErrorCode(t, i18n.BadCursor, err)
	_, err = c.Records.List(t.Context(), court.Query{State: "asleep"})
	require.ErrorContains(t, err, "asleep")
}

func TestBoardCountsUnarchivedEdicts(t *testing.T) {
	c := courttest.New(t, nil)
	storeEdictInState(t, c, "paused", edict.Paused)
	for i := range court.ColumnSize + 2 {
		storeEdictInState(t, c, edict.ID(fmt.Sprint("done", i)), edict.Done)
	}
	_, err := c.Records.SetArchived(t.Context(), "paused", true)
	requireErrorCode(t, i18n.WebArchiveNotTerminal, err)
	archived, err := c.Records.SetArchived(t.Context(), "done0", true)
	require.NoError(t, err)
	require.True(t, archived.Archived)

	columns, err := c.Records.GetBoard(t.Context())
	require.NoError(t, err)
	require.Equal(t, []edict.ID{"paused"}, listViewIDs(columns[0].Edicts))
	ended := columns[len(columns)-1]
	require.Len(t, ended.Edicts, court.ColumnSize)
	require.Equal(t, court.ColumnSize+1, ended.Total)
}

func TestStreamEventsDeliversOnlyLaterEvents(t *testing.T) {
	c := courttest.New(t, nil)
	storeEdictInState(t, c, "todo", edict.Done)
	_, err := c.Records.SetArchived(t.Context(), "todo", true)
	require.NoError(t, err)
	seq, err := c.Records.GetLatestEventSeq(t.Context())
	require.NoError(t, err)
	_, err = c.Records.SetArchived(t.Context(), "todo", false)
	require.NoError(t, err)

	errFinished := errors.New("finished")
	var texts []string
	err = c.Records.StreamEvents(t.Context(), seq, func(batch []store.EdictEvent) error {
		if len(batch) == 0 && len(texts) > 0 {
			return errFinished
		}
		for _, event := range batch {
			texts = append(texts, event.Text)
		}
		return nil
	})
	require.ErrorIs(t, err, errFinished)
	require.Equal(t, []string{i18n.WebUnarchived.Format(i18n.English)}, texts)
}
