package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestMergeStepReportsOnlyConflictingPaths(t *testing.T) {
	f := newFixture(t)
	f.startPlan(fileWriteTask, fake.NewTask("s2", "hubu", "b.txt"))
	f.record.Steps[0].State, f.record.Steps[0].Changes = edict.StepDone, f.storeChanges("a.txt", "first\n")
	mergeFile := func(path string) *edict.MergeResult {
		f.record.Steps[1].Changes = f.storeChanges(path, "second\n")
		result, err := f.MergeStep(t.Context(), edict.MergeInput{Record: f.record, Step: "s2", Concurrent: f.record.Steps[:1]})
		require.NoError(t, err)
		return result
	}

	require.Nil(t, mergeFile("b.txt"))
	result := mergeFile("a.txt")
	require.Equal(t, []edict.StepID{"s1"}, result.Steps)
	require.Equal(t, []string{"a.txt"}, result.Paths)
}

func TestRecoverTurnsReturnsResultSavedDuringPause(t *testing.T) {
	f := newFixture(t, writeAndFinishReply)
	turn := f.startPlan(fileWriteTask, fake.NewTask("s2", "hubu", "b.txt"))
	outcome := f.runTurn(turn)
	f.record.Steps[0].Thread = turn.Thread

	steps, err := f.RecoverTurns(t.Context(), f.record.ID, f.record.Steps)

	require.NoError(t, err)
	require.Equal(t, outcome.Changes, steps[0].Changes)
	require.Equal(t, outcome.Conclusion.Document, steps[0].Report)
	require.Equal(t, f.record.Steps[1], steps[1])
}
