package api

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sansheng/internal/court"
)

var updateGolden = flag.Bool("update", false, "rewrite testdata/openapi.json")

// Schema names derive from Go package and type names, so a rename could change the API unnoticed.
func TestOpenAPIMatchesGoldenFile(t *testing.T) {
	const goldenPath = "testdata/openapi.json"
	response := httptest.NewRecorder()
	New(&court.Court{}, zap.NewNop()).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	require.Equal(t, http.StatusOK, response.Code)
	var actual bytes.Buffer
	require.NoError(t, json.Indent(&actual, response.Body.Bytes(), "", "\t"))

	if *updateGolden {
		require.NoError(t, os.WriteFile(goldenPath, actual.Bytes(), 0o644))
	}
	expected, err := os.ReadFile(goldenPath)
	require.NoError(t, err)
	require.JSONEq(t, string(expected), actual.String(), "after an intended change of the API, run this test with -update")
}
