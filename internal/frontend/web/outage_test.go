package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// newDisconnectedCourt returns a court that has the edict e1, and whose connections to Temporal fail with connectErr.
func newDisconnectedCourt(t *testing.T, connectErr error) *court.Court {
	c := courttest.New(t, nil)
	c.Temporal.SetConnectError(connectErr)
	_, err := c.Store.Create(t.Context(), edict.New("e1", "text", time.Now()), "text")
	require.NoError(t, err)
	return c.Court
}

func TestStoreOutageIsLoggedAndAnsweredWith503(t *testing.T) {
	for _, outage := range []error{i18n.StoreUnavailable.Err("connection refused"), i18n.DiskFull.Err("home"), fmt.Errorf("write: %w", syscall.ENOSPC)} {
		core, logs := observer.New(zap.ErrorLevel)
		handler := New(Options{Court: newDisconnectedCourt(t, outage), Token: token, Log: zap.New(core)})
		request := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:7891/api/v1/edicts/e1/cancel", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, request)
		require.Equal(t, http.StatusServiceUnavailable, response.Code, outage)
		require.Equal(t, 1, logs.Len(), outage)
	}
}

func TestPagesOpenWhileSettingsAreInvalid(t *testing.T) {
	c := newDisconnectedCourt(t, i18n.NoCourtOpen.Err())
	require.NoError(t, config.WriteText(c.Settings.Home.Path(config.FileName), []byte("\nbudgte: {}")))
	handler := New(Options{Court: c, Token: token, Log: zap.NewNop()})
	for _, path := range []string{
		"/", "/edicts/e1", "/officials", "/officials/hubu", "/skills", "/debates", "/audience", "/memorials", "/schedules", "/templates", "/orgs",
		"/briefs", "/report", "/diary", "/health", "/api/v1/edicts/e1", "/api/v1/agents",
	} {
		require.Equal(t, http.StatusOK, sendAuthorizedGet(handler, path).Code, path)
	}
	require.Contains(t, sendAuthorizedGet(handler, "/").Body.String(), "config.yaml line 2")
}
