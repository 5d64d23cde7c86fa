package snapshot

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestHistoryKeepsFirstAndLatestEdicts(t *testing.T) {
	var history History
	for _, id := range []edict.ID{"a", "b", "c", "d", "e", "f"} {
		history.Append(EarlierEdict{ID: id})
	}

	require.Equal(t, History{Edicts: []EarlierEdict{{ID: "a"}, {ID: "d"}, {ID: "e"}, {ID: "f"}}, OmittedCount: 2}, history)
}

func TestDescribeForFollowUpHasAmendmentsAndOnlyOpenFindings(t *testing.T) {
	snap := openSnapshot(t)
	require.NoError(t, snap.Store.PutBlobs(t.Context(), []byte("Use Go")))
	snap.UserInputs = []edict.UserInput{{Kind: edict.Amendment, Text: edict.HashOf([]byte("Use Go"))}}
	snap.State, snap.Reason, snap.Summary = edict.Incomplete, "out of rework", "Half works."
	var err error
	snap.Plan, err = snap.Store.PutJSON(t.Context(), edict.Plan{Criteria: []string{"It runs", "It is short"}})
	require.NoError(t, err)
	snap.CheckResults.Verification, err = snap.Store.PutJSON(t.Context(), edict.Verification{Findings: []edict.Finding{
		{Detail: "a test fails"}, {Detail: "a test was edited", Waiver: "as requested"},
	}})
	require.NoError(t, err)

	require.Equal(t, EarlierEdict{
		ID: "e1", Request: "Write a script", UserInputs: "Use Go", Criteria: "It runs\nIt is short",
		Outcome: "incomplete\nout of rework", Summary: "Half works.", OpenFindings: "a test fails",
	}, snap.DescribeForFollowUp())
	require.NoError(t, snap.Err())
}
