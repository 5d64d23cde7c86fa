package api

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

var approveAll = fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"), fake.NewTask("write", "libu", "article.md"))

// testClient calls the API of a test court. A route is "METHOD /path", and its path is relative to /api/v1.
type testClient struct {
	*courttest.Court
	t       *testing.T
	handler http.Handler
}

func newTestClient(t *testing.T, script fake.Script) *testClient {
	t.Parallel()
	c := courttest.New(t, script)
	return &testClient{c, t, New(c.Court, zap.NewNop())}
}

func (c *testClient) sendRequest(route, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	response := httptest.NewRecorder()
	c.handler.ServeHTTP(response, httptest.NewRequest(method, "/api/v1"+path, strings.NewReader(body)))
	return response
}

// requireStatus returns the body of a response that must have status.
func (c *testClient) requireStatus(status int, route, body string) string {
	c.t.Helper()
	response := c.sendRequest(route, body)
	require.Equal(c.t, status, response.Code, "%s: %s", route, response.Body)
	return response.Body.String()
}

func (c *testClient) requireOK(route, body string) string {
	c.t.Helper()
	return c.requireStatus(http.StatusOK, route, body)
}

func (c *testClient) requireJSON[T any](route, body string) (result T) {
	c.t.Helper()
	require.NoError(c.t, json.Unmarshal([]byte(c.requireOK(route, body)), &result))
	return result
}

func (c *testClient) listZipEntries(route string) (names []string) {
	c.t.Helper()
	content := c.requireOK(route, "")
	archive, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	require.NoError(c.t, err)
	for _, file := range archive.File {
		names = append(names, file.Name)
	}
	return names
}

func TestIssueReadArchiveAndDeleteEdict(t *testing.T) {
	c := newTestClient(t, approveAll)
	hash := c.requireJSON[uploadResponse]("POST /uploads", "region,total").Hash
	c.requireOK("POST /edicts", fmt.Sprintf(`{"id": "e1", "text": "Write a tool", "attachments": [{"name": "sales.csv", "hash": %q}]}`, hash))
	c.WaitForState("e1", edict.Done)
	require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), "inputs/sales.csv")

	require.Contains(t, c.requireJSON[court.View]("GET /edicts/e1", "").Files, "todo.py")
	require.Contains(t, c.requireOK("GET /board", ""), `"id":"e1"`)
	require.Contains(t, c.requireOK("GET /edicts/e1/documents", ""), "All is in order.")
	require.Contains(t, c.requireOK("GET /edicts/e1/conversations", ""), "write_file")
	require.Contains(t, strings.Join(c.listZipEntries("GET /edicts/e1/export"), " "), "todo.py")
	events := c.requireJSON[edictLog]("GET /edicts/e1/log", "").Events
	require.Equal(t, events[1], c.requireJSON[edictLog](fmt.Sprint("GET /edicts/e1/log?after=", events[0].Seq), "").Events[0])

	download := c.sendRequest("GET /edicts/e1/file?path=todo.py", "")
	require.Equal(t, "made by s1\n", download.Body.String())
	require.Equal(t, "attachment; filename=todo.py", download.Header().Get("Content-Disposition"))
	require.Contains(t, download.Header().Get("Content-Security-Policy"), "sandbox")
	c.requireStatus(http.StatusNotFound, "GET /edicts/e1/file?path=missing.py", "")

	c.requireOK("POST /templates", `{"edict": "e1", "name": "tool", "blanks": {"subject": "tool"}}`)
	require.Contains(t, c.requireOK("GET /templates/tool", ""), "{{subject}}")
	require.Contains(t, c.requireOK("GET /templates", ""), `"name":"tool"`)

	require.True(t, c.requireJSON[court.View]("POST /edicts/e1/archive", "").Archived)
	require.Len(t, c.requireJSON[court.Page]("GET /edicts?archived=true", "").Edicts, 1)
	require.Empty(t, c.requireJSON[court.Page]("GET /edicts?archived=false", "").Edicts)
	c.requireOK("DELETE /edicts/e1", "")
	c.requireStatus(http.StatusNotFound, "GET /edicts/e1", "")
}

func TestOrders(t *testing.T) {
	c := newTestClient(t, approveAll.WithStage(edict.StageExecute, courttest.WaitForDisconnect).WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
		if !strings.Contains(call.Text(), "Use Fortran") {
			return fake.AskQuestion("Which language?")
		}
		return approveAll(call)
	}))
	c.requireOK("POST /edicts", `{"id": "e1", "text": "Write a tool"}`)
	c.WaitForState("e1", edict.AwaitingRuling)
	c.requireStatus(http.StatusConflict, "POST /edicts/e1/rule", `{"ruling": "answer", "text": "Use Fortran", "seen": 2}`)
	c.requireOK("POST /edicts/e1/rule", `{"ruling": "answer", "text": "Use Fortran", "seen": 1}`)
	c.WaitForState("e1", edict.Executing)

	c.requireOK("POST /edicts/e1/pause", `{"reason": "lunch break"}`)
	require.Contains(t, c.WaitForState("e1", edict.Paused).Reason, "lunch break")
	c.requireOK("POST /edicts/e1/resume", `{"budget": {"calls": 77}}`)
	require.EqualValues(t, 77, c.WaitForState("e1", edict.Executing).Record.Budget.Calls)
	c.requireOK("POST /edicts/e1/cancel", "")
	c.WaitForState("e1", edict.Cancelled)
	c.requireOK("POST /edicts/e1/retry", "")
	c.WaitForState("e1", edict.Executing)
}

func TestUnconfirmedIssueReturns503WithLocation(t *testing.T) {
	c := newTestClient(t, approveAll)
	c.Temporal.SetRequestError(errors.New("connection reset"))
	response := c.sendRequest("POST /edicts", `{"text": "Write a tool"}`)
	require.Equal(t, http.StatusServiceUnavailable, response.Code, response.Body)
	path, found := strings.CutPrefix(response.Header().Get("Location"), "/api/v1")
	require.True(t, found)
	require.Equal(t, "Write a tool", c.requireJSON[court.View]("GET "+path, "").Title)
}

func TestInvalidRequestsAreRejected(t *testing.T) {
	c := newTestClient(t, nil)
	directory := t.TempDir()
	for _, test := range []struct {
		route, body string
		status      int
	}{
		{"POST /edicts", fmt.Sprintf(`{"text": "Review", "repo": %q}`, directory), http.StatusBadRequest},
		{"POST /edicts", `{"text": "Review", "until": "never"}`, http.StatusUnprocessableEntity},
		{"POST /import", fmt.Sprintf(`{"folder": %q}`, directory), http.StatusBadRequest},
		{"POST /orgs/import", `{"folder": ""}`, http.StatusBadRequest},
		{"POST /skills", fmt.Sprintf(`{"source": %q}`, directory), http.StatusBadRequest},
		{"POST /skills/import", fmt.Sprintf(`{"source": %q}`, "file://"+directory), http.StatusBadRequest},
		{"POST /schedules", `{"name": "daily", "when": "daily 09:00", "brief": true, "text": "Review"}`, http.StatusBadRequest},
		{"PUT /orgs/newsroom/reference", `{"path": "a.md", "text": "a", "remove": true}`, http.StatusBadRequest},
	} {
		c.requireStatus(test.status, test.route, test.body)
	}
}

func TestUploadOverBodyLimitReturns413(t *testing.T) {
	c := newTestClient(t, nil)
	c.handler = http.MaxBytesHandler(c.handler, 3)
	c.requireStatus(http.StatusRequestEntityTooLarge, "POST /uploads", "four")
}

func TestErrorsAreLocalized(t *testing.T) {
	c := newTestClient(t, nil)
	request, response := httptest.NewRequest(http.MethodGet, "/api/v1/edicts/e1", nil), httptest.NewRecorder()
	request.Header.Set("Accept-Language", "zh-CN")
	c.handler.ServeHTTP(response, request)
	require.Regexp(t, `"detail":"[^"]*\p{Han}`, response.Body.String())
}
