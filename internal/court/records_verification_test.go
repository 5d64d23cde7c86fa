package court_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

func requireVerificationJSON(t *testing.T, expected string, view court.View) {
	t.Helper()
	encoded, err := json.Marshal(view)
	require.NoError(t, err)
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(encoded, &fields))
	require.JSONEq(t, expected, string(fields["verification"]))
}

func TestVerificationIsInGetAndListButNotOnTheBoard(t *testing.T) {
	const expected = `{"level": "tested", "checks": [
		{"command": "make lint", "before": "not_run", "after": "passed", "source": "user"},
		{"command": "pytest -q", "before": "failed", "after": "failed", "source": "plan", "step": "s1",
		 "tests_before": {"passed": 40, "failed": 3, "skipped": 0}, "tests_after": {"passed": 42, "failed": 1, "skipped": 0}}],
		"findings": [{"id": "f1", "kind": "preexisting_failure", "detail": "test_pager failed before the change", "waiver": "The pager is unrelated."}]}`
	c := courttest.New(t, nil)
	requireVerificationJSON(t, expected, c.StoreTestedEdict("e1"))

	page, err := c.Records.List(t.Context(), court.Query{})
	require.NoError(t, err)
	requireVerificationJSON(t, expected, page.Edicts[0])

	columns, err := c.Records.GetBoard(t.Context())
	require.NoError(t, err)
	require.Nil(t, columns[len(columns)-1].Edicts[0].Verification)
}

func TestVerificationWithoutEvidenceHasEmptyLists(t *testing.T) {
	c := courttest.New(t, nil)
	for _, state := range []edict.State{edict.Executing, edict.Paused, edict.Done} {
		storeEdictInState(t, c, edict.ID(state), state)
		view, err := c.Records.Get(t.Context(), edict.ID(state))
		require.NoError(t, err)
		requireVerificationJSON(t, `{"level": "none", "checks": [], "findings": []}`, view)
	}
}
