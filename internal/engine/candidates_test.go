package engine

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/edict"
)

// startCandidates returns the first turn of the first of two candidates.
func (f *fixture) startCandidates() edict.Turn {
	turn := f.startPlan(fileWriteTask)
	f.record.Request.CandidateCount, turn.Candidate = 2, 1
	f.record.Steps[0].AddCandidates(2)
	return turn
}

func TestOnlyWinnerHasToolsWithSideEffects(t *testing.T) {
	f, server := newMCPFixture(t, "mcp_allow: ['mcp__web__send']")
	turn := f.startCandidates()
	f.loadAttempt(turn).Snapshot.LoadRoster().Get(turn.Agent).Methods = make([]org.Method, 1)

	require.Empty(t, f.loadAttempt(turn).Agent.Methods)
	require.NotNil(t, f.runConversation(turn).Conclusion)
	require.Contains(t, f.model.Calls()[0].Tools, "mcp__web__search")
	require.NotContains(t, f.model.Calls()[0].Tools, "mcp__web__send")
	require.Zero(t, server.SendCount())

	f.record.Steps[0].SetWinner(1)
	require.Len(t, f.loadAttempt(turn).Agent.Methods, 1)
	require.Len(t, f.loadAttempt(turn).Agent.MCP, 2)
}

func TestCandidateStoppedByAnotherProcessIsCancelled(t *testing.T) {
	f := newFixture(t)
	turn := f.startCandidates()
	leaderCtx, untrackLeader := f.Progress.TrackTurn(t.Context(), turn, (*edict.Record).MayFinishCommands)
	defer untrackLeader()
	turn.Candidate = 2
	loserCtx, untrackLoser := f.Progress.TrackTurn(t.Context(), turn, (*edict.Record).MayFinishCommands)
	defer untrackLoser()
	f.record.Steps[0].Candidates[1].State = edict.CandidateStopped
	require.NoError(t, f.Store.Save(t.Context(), f.record, nil, nil))

	require.NoError(t, f.CancelHaltedActivities(t.Context()))

	require.NoError(t, leaderCtx.Err())
	require.ErrorIs(t, loserCtx.Err(), context.Canceled)
}

func TestListRunnersRotatesModelsAndExecutors(t *testing.T) {
	f := newFixture(t)
	f.applySettings("agents: {bingbu: {executor: [builtin, builtin, codex], fallbacks: [{model: second}]}}")
	f.startCandidates()
	f.record.Route.Model = "first"
	listRunners := func() []edict.Runner {
		require.NoError(t, f.Store.Save(t.Context(), f.record, nil, nil))
		runners, err := f.ListRunners(t.Context(), f.record.ID, "bingbu", 3)
		require.NoError(t, err)
		return runners
	}

	require.Equal(t, []edict.Runner{{Model: "first"}, {Model: "second"}, {Executor: "codex", Model: "first"}}, listRunners())
	f.record.PlanApproval = edict.FastTrack
	require.Equal(t, edict.Runner{Model: "first"}, listRunners()[2], "a plan with no review uses the built-in executor")
}
