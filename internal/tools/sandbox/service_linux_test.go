package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
)

func TestServiceIsTheOnlyReachableAddress(t *testing.T) {
	testutil.RequireProgram(t, "curl")
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the command reached another server") }))
	defer other.Close()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.URL.Path, " ", GetServiceURL(r)) })
	f := newFixture(t)
	run := func(script string) Result {
		return f.run(Command{Script: script, Service: service, Env: []string{"OTHER=" + other.URL}})
	}

	result := run(`test "$(curl -fsS "$SANSHENG_SERVICE_URL/a/b")" = "/a/b $SANSHENG_SERVICE_URL"`)
	require.Zero(t, result.ExitCode, result.Output)
	require.Contains(t, run(`curl -fsS "${SANSHENG_SERVICE_URL%/*}/a/b"`).Output, "403")
	require.Contains(t, run(`curl -fsS --proxy "${SANSHENG_SERVICE_URL%/*}" "$OTHER"`).Output, "403")
	require.Contains(t, run(`curl -fsS --proxytunnel --proxy "${SANSHENG_SERVICE_URL%/*}" "$OTHER"`).Output, "403")
	require.NotZero(t, run(`curl -fsS "$OTHER"`).ExitCode)
}
