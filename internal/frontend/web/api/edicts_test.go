package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court/courttest"
)

func TestChecksAndProtectFields(t *testing.T) {
	c := newTestClient(t, courttest.WaitForDisconnect)
	const fields = `"checks":["make test"],"protect":["tests"]`
	c.requireOK("POST /edicts", `{"id": "e1", "text": "Fix it", `+fields+`}`)
	record, err := c.Store.GetRecord(t.Context(), "e1")
	require.NoError(t, err)
	require.Equal(t, []string{"make test"}, record.Request.Checks)
	require.Equal(t, []string{"tests"}, record.Request.ProtectedGlobs)

	c.requireOK("POST /schedules", `{"name": "fix", "when": "09:00", "text": "Fix it", `+fields+`}`)
	require.Contains(t, c.requireOK("GET /schedules/fix", ""), fields)

	require.Contains(t, c.requireStatus(http.StatusBadRequest, "POST /edicts", `{"text": "Fix it", "checks": ["echo ("]}`), "not valid shell")
	require.Contains(t, c.requireStatus(http.StatusBadRequest, "POST /edicts", `{"text": "Fix it", "protect": ["../a"]}`), "outside the repository")
}

func TestCandidatesField(t *testing.T) {
	c := newTestClient(t, courttest.WaitForDisconnect)
	c.requireOK("POST /edicts", `{"id": "e1", "text": "Fix it", "candidates": 3}`)
	record, err := c.Store.GetRecord(t.Context(), "e1")
	require.NoError(t, err)
	require.Equal(t, 3, record.Request.CandidateCount)

	c.requireOK("POST /schedules", `{"name": "fix", "when": "09:00", "text": "Fix it", "candidates": 3}`)
	require.Contains(t, c.requireOK("GET /schedules/fix", ""), `"candidates":3`)

	require.Contains(t, c.requireStatus(http.StatusBadRequest, "POST /edicts", `{"text": "Fix it", "candidates": 0}`), "must be from 1 to 8")
	require.Contains(t, c.requireStatus(http.StatusBadRequest, "POST /schedules", `{"name": "b", "when": "09:00", "text": "Fix it", "candidates": 9}`), "must be from 1 to 8")
}
