package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

const token = "the-token"

// newTestHandler returns the handler and the store of a court whose default model is model, or unset if model is "".
func newTestHandler(t testing.TB, model string) (http.Handler, *store.Store) {
	c := courttest.New(t, nil, courttest.WithEnv("SANSHENG_MODEL", model), func(c *courttest.Court) {
		if model == "" {
			c.SetEnv("OPENAI_BASE_URL", "")
		}
	})
	mount := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	return New(Options{Court: c.Court, Token: token, Mounts: map[string]http.Handler{"/rpc": mount}, Log: zap.NewNop()}), c.Store
}

// sendGet sends a GET request. header alternates names and values.
func sendGet(handler http.Handler, path string, header ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:7891"+path, nil)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
		if header[i] == "Host" {
			request.Host = header[i+1]
		}
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func sendAuthorizedGet(handler http.Handler, path string) *httptest.ResponseRecorder {
	return sendGet(handler, path, "Authorization", "Bearer "+token)
}

// seedEdicts adds count edicts typical of a year of use: most have ended, and the newest are in every state.
func seedEdicts(t testing.TB, db *store.Store, count int) {
	all := make([]store.CreateParams, count)
	for i := range all {
		text := fmt.Sprintf("第 %d 号：整理本季度各地区的销售数据，写成一份报告, with a table for each region and a summary that a busy reader can finish in a minute.", i)
		record := edict.New(edict.ID(fmt.Sprint("e", i)), text, time.Now())
		record.State = edict.Done
		if count-i <= 120 {
			record.State = edict.States[i%len(edict.States)]
		}
		record.Summary = "报告已写成，各地区的数字均已核对。The figures were checked against the source."
		for j, ministry := range []edict.AgentID{"hubu", "libu", "xingbu"} {
			hash := edict.HashOf([]byte(text))
			record.Steps = append(record.Steps, edict.Step{
				ID: edict.StepID(fmt.Sprint("s", j)), Ministry: ministry, Title: "Total the sales by region", State: edict.StepDone,
				Outputs: []string{string(ministry) + ".md"}, Digest: hash, Changes: hash, Report: hash,
			})
		}
		all[i] = store.CreateParams{Record: record, Text: text}
	}
	_, err := db.CreateAll(t.Context(), all...)
	require.NoError(t, err)
}

func TestOnlyHealthAndAssetsArePublic(t *testing.T) {
	handler, _ := newTestHandler(t, "m")
	for _, path := range []string{"/", "/edicts/e1", "/api/v1/edicts", "/api/v1/events", "/openapi.json", "/temporal/", "/rpc", "/other", "/?token=wrong", "/?token="} {
		require.Equal(t, http.StatusUnauthorized, sendGet(handler, path).Code, path)
		require.Equal(t, http.StatusUnauthorized, sendGet(handler, path, "Authorization", "Bearer wrong", "Accept", "text/html").Code, path)
	}
	require.Equal(t, http.StatusOK, sendGet(handler, "/healthz").Code)
	require.Equal(t, http.StatusOK, sendGet(handler, "/static/app.js").Code)
	require.Equal(t, http.StatusTeapot, sendAuthorizedGet(handler, "/rpc").Code)
}

func TestLoginLinkSetsCookie(t *testing.T) {
	handler, _ := newTestHandler(t, "m")
	response := sendGet(handler, "/memorials?search=tea&token="+token)
	require.Equal(t, "/memorials?search=tea", response.Header().Get("Location"))
	cookie, err := http.ParseSetCookie(response.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	require.True(t, cookie.HttpOnly)
	require.NotContains(t, cookie.Value, token)
	require.Equal(t, http.StatusOK, sendGet(handler, "/memorials", "Cookie", cookie.Name+"="+cookie.Value).Code)
	require.Equal(t, http.StatusUnauthorized, sendGet(handler, "/memorials", "Cookie", cookie.Name+"=x").Code)
}

func TestCrossSiteRequestsAreRejected(t *testing.T) {
	handler, _ := newTestHandler(t, "m")
	for header, status := range map[[2]string]int{
		{"Host", "localhost:7891"}: 200, {"Host", "[::1]:7891"}: 200, {"Origin", "http://127.0.0.1:7891"}: 200,
		{"Host", "other.example:7891"}: 403, {"Origin", "http://other.example"}: 403, {"Origin", "http://127.0.0.1:8000"}: 403, {"Origin", "null"}: 403,
	} {
		require.Equal(t, status, sendGet(handler, "/api/v1/edicts", "Authorization", "Bearer "+token, header[0], header[1]).Code, header)
	}
}

func TestBoardShowsHintWithoutModel(t *testing.T) {
	withoutModel, _ := newTestHandler(t, "")
	require.Contains(t, sendAuthorizedGet(withoutModel, "/").Body.String(), "SANSHENG_MODEL")
	withModel, _ := newTestHandler(t, "m")
	require.NotContains(t, sendAuthorizedGet(withModel, "/").Body.String(), "SANSHENG_MODEL")
}

func TestBoardFiltersAndPagination(t *testing.T) {
	handler, db := newTestHandler(t, "m")
	seedEdicts(t, db, 130)
	require.NoError(t, db.SetArchived(t.Context(), "e129", true, edict.Event{}))
	for path, expected := range map[string]bool{
		"/": false, "/?state=done": false, "/?archived=on": true, "/?search=%E9%94%80%E5%94%AE": true, "/memorials": true,
		"/memorials?ministry=libu": true, "/memorials?ministry=lib": false, "/memorials?search=%25": false, "/memorials?cursor=100": false,
	} {
		response := sendAuthorizedGet(handler, path)
		require.Equal(t, http.StatusOK, response.Code, path)
		if expected {
			require.Contains(t, response.Body.String(), `id="e-e129"`, path)
		} else {
			require.NotContains(t, response.Body.String(), `id="e-e129"`, path)
		}
	}
	require.Contains(t, sendAuthorizedGet(handler, "/memorials").Body.String(), `href="?cursor=`)
	require.Equal(t, http.StatusBadRequest, sendAuthorizedGet(handler, "/?state=asleep").Code)
	require.Equal(t, http.StatusNotFound, sendAuthorizedGet(handler, "/edicts/none").Code)
}
