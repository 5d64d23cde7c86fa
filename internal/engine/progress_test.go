package engine

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestTrackTurnCancelsOnHalt(t *testing.T) {
	tracker := newProgressTracker()
	ctx, untrack := tracker.TrackTurn(t.Context(), edict.Turn{Edict: "e1"}, (*edict.Record).MayCallModel)

	tracker.notifyTurns(&edict.Record{ID: "e1", State: edict.Executing})
	tracker.notifyTurns(&edict.Record{ID: "e2", State: edict.Paused})
	require.NoError(t, ctx.Err())
	tracker.notifyTurns(&edict.Record{ID: "e1", State: edict.Paused})
	require.ErrorIs(t, ctx.Err(), context.Canceled)

	require.Len(t, tracker.ListTurns("e1"), 1)
	untrack()
	require.Empty(t, tracker.ListTurns("e1"))
}

func TestLiveTextIsPublishedOnlyForWatchedEdicts(t *testing.T) {
	viewer, worker, turn := newProgressTracker(), newProgressTracker(), edict.Turn{Edict: "e1"}
	_, untrack := worker.TrackTurn(t.Context(), turn, (*edict.Record).MayCallModel)
	defer untrack()
	worker.appendText(turn, "partial reply")
	require.Empty(t, worker.ExchangeStatus([]WorkerStatus{viewer.ExchangeStatus(nil)}).Turns)

	require.Empty(t, viewer.ListRemoteTurns("e1"))
	viewer.ExchangeStatus([]WorkerStatus{worker.ExchangeStatus([]WorkerStatus{viewer.ExchangeStatus(nil)})})

	require.Equal(t, "partial reply", viewer.ListRemoteTurns("e1")[0].Text)
	require.Empty(t, viewer.ListRemoteTurns("e2"))
}

func TestHaltSavedByAnotherProcessCancelsTurn(t *testing.T) {
	f := newFixture(t)
	ctx, untrack := f.Progress.TrackTurn(t.Context(), edict.Turn{Edict: f.record.ID}, (*edict.Record).MayCallModel)
	defer untrack()
	require.NoError(t, f.CancelHaltedActivities(t.Context()))
	require.NoError(t, ctx.Err())
	f.record.PendingHalt = edict.Pause
	require.NoError(t, f.Store.Save(t.Context(), f.record, nil, nil))

	require.NoError(t, f.CancelHaltedActivities(t.Context()))

	require.ErrorIs(t, ctx.Err(), context.Canceled)
}
