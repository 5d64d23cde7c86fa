package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestStoppedCandidateLosesBackgroundProcesses(t *testing.T) {
	f := newFixture(t, startDaemonReply)
	f.requireSandbox()
	turn := f.startCandidates()
	f.runTurn(turn)
	livenessFD := f.openLivenessFIFO()

	f.record.Steps[0].Candidates[1].State = edict.CandidateStopped
	require.NoError(t, f.SaveRecord(t.Context(), f.record, nil, edict.HistoryPosition{}))
	require.True(t, isDaemonAlive(livenessFD))

	f.record.Steps[0].Candidates[0].State = edict.CandidateStopped
	require.NoError(t, f.SaveRecord(t.Context(), f.record, nil, edict.HistoryPosition{}))
	require.False(t, isDaemonAlive(livenessFD))
}
