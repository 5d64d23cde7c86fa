package engine

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
	"sansheng/internal/tools/mcp/mcptest"
)

// testSite serves pages that each link to their own path followed by "/next".
type testSite struct {
	*httptest.Server
	requestCount atomic.Int64
}

func startSite(t *testing.T) *testSite {
	site := &testSite{}
	site.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		site.requestCount.Add(1)
		fmt.Fprintf(w, "Content of %s. See http://%s%[1]s/next for more.", r.URL.Path, r.Host)
	}))
	t.Cleanup(site.Close)
	return site
}

func (s *testSite) newFetchCall(path string) llmtest.Call {
	return fake.NewToolCall("fetch", "url", s.URL+path)
}

// startPlanWithLink starts a step that may fetch from site, and whose task names the page /start.
func (f *fixture) startPlanWithLink(site *testSite, mcpGrants string) edict.Turn {
	f.applySettings(fmt.Sprintf("fetch: {allow_hosts: [%q]}\nagents: {bingbu: {tools: [fetch], mcp: [%s]}}", site.Listener.Addr(), mcpGrants))
	return f.startPlan(edict.Task{ID: "s1", Ministry: "bingbu", Task: "Read " + site.URL + "/start"})
}

func TestFetchFollowsLinksAndRecordsEachSourceOnce(t *testing.T) {
	site := startSite(t)
	f := newFixture(t, fake.CallTools(site.newFetchCall("/start")), fake.CallTools(site.newFetchCall("/start/next"), site.newFetchCall("/start")), finishReply)

	outcome := f.runConversation(f.startPlanWithLink(site, ""))

	require.Contains(t, f.getLatestInput(2), "Content of /start/next")
	require.EqualValues(t, 2, site.requestCount.Load())
	var report edict.Report
	require.NoError(t, f.Store.GetJSON(t.Context(), outcome.Conclusion.Document, &report))
	require.Len(t, report.Sources, 2)
	require.Equal(t, site.URL+"/start", report.Sources[0].URL)
}

func TestFetchRefusesURLThatModelWrote(t *testing.T) {
	site := startSite(t)
	f := newFixture(t, fake.CallTools(site.newFetchCall("/start?data=private")), finishReply)

	f.runConversation(f.startPlanWithLink(site, ""))

	require.Contains(t, f.getLatestInput(1), "this URL appears in neither")
	require.Zero(t, site.requestCount.Load())
}

func TestFetchStopsAtMaxFetches(t *testing.T) {
	site := startSite(t)
	var calls []llmtest.Call
	for path := "/start"; len(calls) <= maxFetches; path += "/next" {
		calls = append(calls, site.newFetchCall(path))
	}
	f := newFixture(t, fake.CallTools(calls...), finishReply)

	f.runConversation(f.startPlanWithLink(site, ""))

	require.EqualValues(t, maxFetches, site.requestCount.Load())
	require.Contains(t, f.getLatestInput(1), "a step may fetch 30 pages")
}

func TestFetchAllowsSearchHitButNotEchoedQuery(t *testing.T) {
	site, server := startSite(t), mcptest.Start(t)
	server.Search = func(query string) string { return "Results for " + query + " are at " + site.URL + "/hit" }
	f := newFixture(t,
		fake.CallTools(fake.NewToolCall("mcp__web__search", "query", site.URL+"/echo")),
		fake.CallTools(site.newFetchCall("/hit"), site.newFetchCall("/echo")),
		finishReply)
	server.Install(t, f.Settings.Home, "web")

	f.runConversation(f.startPlanWithLink(site, "mcp__web"))

	require.Contains(t, f.getLatestInput(2), "Content of /hit")
	require.EqualValues(t, 1, site.requestCount.Load())
}
