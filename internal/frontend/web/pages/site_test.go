package pages

import (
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
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

var approveAll = fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"), fake.NewTask("write", "libu", "article.md", "s1"))

// testSite is the dashboard of a test court.
type testSite struct {
	*courttest.Court
	t    *testing.T
	site *Site
}

func newTestSite(t *testing.T, script fake.Script) *testSite {
	t.Parallel()
	c := courttest.New(t, script)
	return &testSite{c, t, New(c.Court, "default", zap.NewNop())}
}

func (s *testSite) sendGet(path string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header = header
	s.site.ServeHTTP(response, request)
	return response
}

// requirePage returns the HTML of a page that must load and contain each of expectedParts.
func (s *testSite) requirePage(path string, expectedParts ...string) string {
	s.t.Helper()
	response := s.sendGet(path, nil)
	require.Equal(s.t, http.StatusOK, response.Code, "%s: %s", path, response.Body)
	for _, part := range expectedParts {
		require.Contains(s.t, response.Body.String(), part, path)
	}
	return response.Body.String()
}

func TestPagesOfCompletedEdict(t *testing.T) {
	s := newTestSite(t, approveAll)
	s.requirePage("/", `class="primer"`)
	s.Run(court.Request{ID: "e1", Text: "Write a <b>tool</b>"})

	s.requirePage("/", `id="e-e1"`)
	s.requirePage("/?state=done", `id="e-e1"`)
	s.requirePage("/memorials", `href="/edicts/e1/memorial"`)
	s.requirePage("/edicts/e1", "Write a &lt;b&gt;tool&lt;/b&gt;", `class="met"`, `id="timeline"`, "/temporal/namespaces/default/workflows/e1")
	s.requirePage("/edicts/e1/activity", "write_file")
	s.requirePage("/edicts/e1/files", "made by write")
	s.requirePage("/edicts/e1/files?path=todo.py", "made by s1")
	s.requirePage("/edicts/e1/memorial", "All is in order.")
	s.requirePage("/officials", `id="agent-bingbu"`)
	s.requirePage("/report", `href="/edicts/e1"`)

	for _, path := range []string{"/edicts/e1/files?path=missing.py", "/edicts/e2", "/diary?seq=9", "/missing"} {
		require.Equal(t, http.StatusNotFound, s.sendGet(path, nil).Code, path)
	}
}

func TestVetoedEdictShowsObjectionsAndDraftChanges(t *testing.T) {
	s := newTestSite(t, approveAll.WithStage(edict.StageReview, fake.RepeatReply(fake.Veto("It has no rollback"))).
		WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
			if strings.Contains(call.Text(), "It has no rollback") {
				return fake.DraftSteps(fake.NewTask("s1", "bingbu", "second.py"))
			}
			return fake.DraftSteps(fake.NewTask("s1", "bingbu", "first.py"))
		}))
	s.Run(court.Request{ID: "e1", Text: "Write a tool"})
	s.requirePage("/", "<title>(1) ", `id="waiting"`)
	s.requirePage("/edicts/e1", "<li>It has no rollback</li>", `name="ruling" value="approve"`)
	s.requirePage("/edicts/e1/drafts", `<span class="removed">-s1 → first.py`, `<span class="added">&#43;s1 → second.py`)
}

func TestAudienceShowsRepliesAndIssuedEdicts(t *testing.T) {
	s := newTestSite(t, approveAll.WithStage(edict.StageTriage, fake.RepeatReply(fake.ReplyText(`{"kind": "edict"}`))).
		WithStage(edict.StageAudience, fake.RepeatReply(fake.ReplyText("The books **balance**"))))
	for _, message := range []court.Message{{Text: "How are the accounts?", To: "hubu"}, {Text: "Write a tool", EdictRequest: court.Request{ID: "e1"}}} {
		_, err := s.Audiences.HandleMessage(t.Context(), message)
		require.NoError(t, err)
	}
	s.requirePage("/audience?to=hubu", "<strong>balance</strong>")
	require.NotContains(t, s.requirePage("/audience", `id="e-e1"`), "How are the accounts?")
}

func TestDebateGroupsSpeechesByRound(t *testing.T) {
	s := newTestSite(t, fake.RepeatReply(fake.ReplyText("I agree")))
	debate, err := s.Debates.Open(t.Context(), court.DebateRequest{Topic: "Migrate now", Officials: []edict.AgentID{"hubu", "bingbu"}})
	require.NoError(t, err)
	for range 2 {
		_, err = s.Debates.RunRound(t.Context(), debate.ID, nil)
		require.NoError(t, err)
	}
	s.requirePage("/debates", "Migrate now", `value="menxia" data-many checked`)
	html := s.requirePage("/debates/"+debate.ID, `id="speech-1-hubu"`, `id="speech-2-bingbu"`)
	require.Equal(t, 2, strings.Count(html, `id="passage-`))
}

func TestOfficialShowsNotesAndSkills(t *testing.T) {
	s := newTestSite(t, nil)
	s.WriteHomeFile("skills/audit/SKILL.md", "---\nname: audit\ndescription: Audits accounts\n---\nAdd the columns.\n")
	_, err := s.Memory.SaveNote(t.Context(), court.SaveNoteRequest{Agent: "hubu", Text: "Round to cents"})
	require.NoError(t, err)
	s.requirePage("/officials/hubu", "Round to cents", `href="/skills/audit`)
	s.requirePage("/skills", "Audits accounts")
	s.requirePage("/skills/audit", "Add the columns.")
	s.requirePage("/health", `id="doctor"`)
}

func TestOnlyTemplateWithoutRequiredFileCanBeScheduled(t *testing.T) {
	s := newTestSite(t, nil)
	s.requirePage("/templates", `href="/templates/data-report"`)
	s.requirePage("/templates/code-review", `id="repeat"`, s.Uploads.SharedDirectoryRoot())
	require.NotContains(t, s.requirePage("/templates/data-report", `<option value="yes" selected>`), `id="repeat"`)

	_, err := s.Schedules.Add(t.Context(), court.Schedule{Name: "morning", When: "weekdays 09:00", Job: court.Job{Kind: court.BriefingJob}})
	require.NoError(t, err)
	job := court.Job{Kind: court.EdictJob, Edict: court.Request{Text: "Sum <sales>", Checks: []string{"make", "make test"}}}
	_, err = s.Schedules.Add(t.Context(), court.Schedule{Name: "sales", When: "hourly", Job: job})
	require.NoError(t, err)
	s.requirePage("/schedules", `id="schedule-morning"`, `data-api="PATCH /api/v1/schedules/sales"`, ">Sum &lt;sales&gt;</textarea>", ">make\nmake test\n</textarea>")
}

func TestBriefingAndDiaryLinkEdicts(t *testing.T) {
	s := newTestSite(t, approveAll)
	s.Run(court.Request{ID: "e1", Text: "Write a tool"})
	briefing, err := s.Briefings.Create(t.Context(), i18n.English)
	require.NoError(t, err)
	_, err = s.Sessions.Adjourn(t.Context(), i18n.English)
	require.NoError(t, err)
	for _, path := range []string{"/briefs", fmt.Sprint("/briefs?seq=", briefing.Seq), "/diary"} {
		s.requirePage(path, `<a href="/edicts/e1"><code>e1</code></a>`)
	}
	s.requirePage("/", `id="adjourned"`)
}

func TestOrganisationShowsMembersRunAndReferenceFiles(t *testing.T) {
	s := newTestSite(t, approveAll)
	_, err := s.Orgs.Import(t.Context(), "../testdata/newsroom", "", "")
	require.NoError(t, err)
	_, err = s.Orgs.Run(t.Context(), court.OrgRunRequest{Org: "newsroom", Request: court.Request{ID: "run1"}})
	require.NoError(t, err)
	s.WaitForState("run1", edict.Done)
	s.requirePage("/edicts/run1", "Staff writer")
	s.requirePage("/orgs", "Publish a weekly article")
	s.requirePage("/orgs/newsroom", "Staff writer", `class="node done"`, "Use short sentences.")
}

func TestRefreshUsesLanguageAndThemeCookies(t *testing.T) {
	s := newTestSite(t, nil)
	html := s.sendGet("/", http.Header{"Cookie": {"sansheng-lang=zh; sansheng-theme=dark"}, "Sansheng-Event": {"1"}}).Body.String()
	require.Regexp(t, `<html lang="zh[^"]*" data-theme="dark">`, html)
}

func TestLoginPageDoesNotReadTheCourt(t *testing.T) {
	response := httptest.NewRecorder()
	New(nil, "default", zap.NewNop()).ServeLoginRequired(response, httptest.NewRequest(http.MethodGet, "/?token=wrong", nil))
	require.Equal(t, http.StatusUnauthorized, response.Code)
	require.Contains(t, response.Body.String(), `name="token"`)
}

func TestStaticFilesAreRevalidatedByETag(t *testing.T) {
	request, first := httptest.NewRequest(http.MethodGet, "/static/app.js", nil), httptest.NewRecorder()
	StaticHandler().ServeHTTP(first, request)
	require.Equal(t, "text/javascript; charset=utf-8", first.Header().Get("Content-Type"))

	request.Header.Set("If-None-Match", first.Header().Get("ETag"))
	second := httptest.NewRecorder()
	StaticHandler().ServeHTTP(second, request)
	require.Equal(t, http.StatusNotModified, second.Code)
}
