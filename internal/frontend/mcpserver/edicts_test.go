package mcpserver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
)

func TestIssueEdictTakesChecksAndProtect(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	for _, client := range []testClient{connectOverStdio(t, c), connectOverHTTP(t, c)} {
		status := client.requireResult[edictStatus]("issue_edict", object{"text": "Fix it", "checks": []string{"make test"}, "protect": []string{"tests"}})
		record, err := c.Store.GetRecord(t.Context(), status.ID)
		require.NoError(t, err)
		require.Equal(t, []string{"make test"}, record.Request.Checks)
		require.Equal(t, []string{"tests"}, record.Request.ProtectedGlobs)
		require.Contains(t, status.Warnings[0], `"tests" matches no file`)

		text, isError := client.callTool("issue_edict", object{"text": "Fix it", "checks": []string{"echo ("}})
		require.True(t, isError)
		require.Contains(t, text, "not valid shell")
	}
}

func TestIssueEdictTakesCandidates(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	client := connectOverStdio(t, c)
	record, err := c.Store.GetRecord(t.Context(), client.requireResult[edictStatus]("issue_edict", object{"text": "Fix it", "candidates": 3}).ID)
	require.NoError(t, err)
	require.Equal(t, 3, record.Request.CandidateCount)

	text, isError := client.callTool("issue_edict", object{"text": "Fix it", "candidates": 0})
	require.True(t, isError)
	require.Contains(t, text, "must be from 1 to 8")

	c.StoreTestedEdict("e1", courttest.AddCandidates)
	require.True(t, client.requireResult[edictStatus]("get_edict", object{"id": "e1"}).Steps[0].Candidates[0].IsWinner)
}
