package e2e

import (
	"archive/zip"
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
	"sansheng/internal/support/testutil"
)

// apiClient calls the HTTP API of an open court.
type apiClient struct {
	t   testing.TB
	env map[string]string
}

func newAPIClient(c *harness.Court) apiClient { return apiClient{c.T, c.GetConnectionEnv()} }

// sendRequest sends body to route, such as "GET /api/v1/edicts". header holds pairs of a name and a value.
func (a apiClient) sendRequest(route, body string, header ...string) *http.Response {
	a.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.env["SANSHENG_URL"]+path, strings.NewReader(body))
	require.NoError(a.t, err)
	request.Header.Set("Authorization", "Bearer "+a.env["SANSHENG_TOKEN"])
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(a.t, err)
	return response
}

// requireStatus sends a request, requires status, and returns the response body.
func (a apiClient) requireStatus(status int, route, body string, headerPairs ...string) string {
	a.t.Helper()
	response := a.sendRequest(route, body, headerPairs...)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	require.Equal(a.t, status, response.StatusCode, "%s: %s", route, responseBody)
	return string(responseBody)
}

// requireJSON sends a request, requires status 200, and decodes the response body into value.
func (a apiClient) requireJSON(value any, route, body string) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.requireStatus(http.StatusOK, route, body)), value))
}

// readEventSequences returns the sequence numbers that the event stream sends, from after (exclusive) to last.
func (a apiClient) readEventSequences(after, last int64) (sequences []int64) {
	response := a.sendRequest("GET /api/v1/events", "", "Last-Event-ID", fmt.Sprint(after))
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); after < last && lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			var event store.EdictEvent
			require.NoError(a.t, json.Unmarshal([]byte(data), &event))
			after = event.Seq
			sequences = append(sequences, event.Seq)
		}
	}
	return sequences
}

func TestAPIEdictLifecycle(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.ApproveAll(fake.NewTask("s1", "libu", "page.html")))
	c.StartWorker()
	api := newAPIClient(c)

	var upload court.Upload
	api.requireJSON(&upload, "POST /api/v1/uploads", "七月,412")
	formatIssueBody := func(name string, hash edict.Hash) string {
		return fmt.Sprintf(`{"id": "e1", "text": "写一份周报", "budget": {"calls": 2}, "attachments": [{"name": %q, "hash": %q}]}`, name, hash)
	}
	api.requireStatus(400, "POST /api/v1/edicts", formatIssueBody("../销售.csv", upload.Hash))
	api.requireStatus(400, "POST /api/v1/edicts", formatIssueBody("销售.csv", edict.HashOf([]byte("never sent"))))
	api.requireStatus(422, "POST /api/v1/edicts", `{"text": "x", "out": "results"}`)
	api.requireStatus(400, "POST /api/add-remote-skill", fmt.Sprintf(`{"agentId": "libu", "skillName": "x", "sourceUrl": %q}`, c.Dir))
	require.Contains(t, api.requireStatus(404, "GET /api/v1/edicts/e1", "", "Accept-Language", "zh-CN"), "没有编号")

	api.requireStatus(200, "POST /api/v1/edicts", formatIssueBody("销售.csv", upload.Hash))
	api.requireStatus(200, "POST /api/v1/edicts", formatIssueBody("销售.csv", upload.Hash))
	require.Empty(t, c.WaitForState("e1", edict.Blocked).Request.OutputDir)
	require.Contains(t, c.Model.Calls()[0].Text(), "七月,412")
	api.requireStatus(409, "POST /api/v1/edicts/e1/archive", "")
	api.requireStatus(200, "POST /api/v1/edicts/e1/resume", `{"budget": {"calls": 10}}`)
	c.WaitForState("e1", edict.Done)
	api.requireStatus(409, "POST /api/v1/edicts/e1/pause", "")

	file := api.sendRequest("GET /api/v1/edicts/e1/file?path=page.html", "")
	require.NoError(t, file.Body.Close())
	require.Equal(t, "application/octet-stream", file.Header.Get("Content-Type"))
	require.Contains(t, file.Header.Get("Content-Security-Policy"), "sandbox")
	api.requireStatus(404, "GET /api/v1/edicts/e1/file?path=other.html", "")
	export := api.requireStatus(200, "GET /api/v1/edicts/e1/export", "")
	archive, err := zip.NewReader(strings.NewReader(export), int64(len(export)))
	require.NoError(t, err)
	require.Len(t, archive.File, 5, "the file and four documents")
	require.Contains(t, api.requireStatus(200, "GET /api/v1/edicts/e1/conversations", ""), `"name":"write_file"`)

	api.requireStatus(200, "POST /api/v1/edicts/e1/archive", "")
	require.NotContains(t, api.requireStatus(200, "GET /api/v1/board", ""), `"e1"`)
	require.Contains(t, api.requireStatus(200, "GET /api/v1/edicts?search=%E5%91%A8%E6%8A%A5&ministry=libu", ""), `"e1"`)

	api.requireStatus(200, "PUT /api/v1/agents/libu/persona", `{"persona": "You are brief."}`)
	require.Contains(t, c.Run(exitOK, "agents", "show", "libu").Stdout(), "You are brief.")
	var roster struct{ Agents []court.Official }
	api.requireJSON(&roster, "GET /api/v1/agents", "")
	menxia := roster.Agents[2]
	require.Equal(t, []any{edict.Menxia, court.HealthIdle, 2, 1, 0}, []any{
		menxia.ID,
		menxia.Health,
		menxia.Usage.Calls,
		menxia.ReviewedCount,
		menxia.RejectedCount,
	})

	events, err := c.OpenStore().ListEvents(t.Context(), "e1", 0)
	require.NoError(t, err)
	var sequences []int64
	for _, event := range events {
		sequences = append(sequences, event.Seq)
	}
	firstStream := api.readEventSequences(0, sequences[3])
	resumedStream := api.readEventSequences(sequences[3], sequences[len(sequences)-1])
	require.Equal(t, sequences, append(firstStream, resumedStream...), "a resumed stream has no gaps or duplicates")

	t.Run("fuzzed requests cause no server error", func(t *testing.T) {
		// The paths are an allowlist, so that no handler fetches a URL that the fuzzer generated.
		const fuzzedPaths = `edicts|board|uploads|folders|agents|memory|model-changes|skills/.name.$|messages|debates|templates|schedules|briefs|report|sitting|diary|channels|import|orgs|skill-agents`
		fuzz := exec.Command(testutil.RequireProgram(t, "schemathesis"), "run", api.env["SANSHENG_URL"]+"/openapi.json",
			"--header", "Authorization: Bearer "+api.env["SANSHENG_TOKEN"], "--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", "10",
			"--generation-deterministic", "--include-path-regex", `^/api/(v1/(`+fuzzedPaths+`)|remote-skills-list)`)
		c.Launch(fuzz).RequireExitCode(exitOK)
	})
}
