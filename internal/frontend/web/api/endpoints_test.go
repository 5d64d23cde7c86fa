package api

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/agents/org"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

func TestAgentModelAndPersona(t *testing.T) {
	c := newTestClient(t, nil)
	c.requireOK("PUT /agents/hubu/model", `{"model": "larger-model"}`)
	c.requireOK("PUT /agents/hubu/persona", `{"persona": "Count everything twice."}`)
	agent := c.requireJSON[court.AgentView]("GET /agents/hubu", "")
	require.Equal(t, "larger-model", agent.Model)
	require.Contains(t, agent.Persona, "Count everything twice.")
	require.Contains(t, c.requireOK("GET /agents", ""), "larger-model")
	require.Len(t, c.requireJSON[modelChanges]("GET /model-changes", "").Changes, 1)
}

func TestMemoryNotes(t *testing.T) {
	c := newTestClient(t, nil)
	notePath := fmt.Sprint("/agents/hubu/memory/", c.requireJSON[court.Memory]("POST /agents/hubu/memory", `{"text": "Use euros"}`).Notes[0].ID)
	c.requireOK("PUT "+notePath, `{"text": "Use yuan"}`)
	require.Equal(t, "Use yuan", c.requireJSON[court.Memory]("GET /agents/hubu/memory", "").Notes[0].Text)
	require.Empty(t, c.requireJSON[court.Memory]("DELETE "+notePath, "").Notes)

	c.requireOK("POST /agents/hubu/memory", `{"text": "Round to cents"}`)
	c.requireOK("POST /agents/libu/memory", `{"text": "Be brief"}`)
	c.requireOK("DELETE /agents/hubu/memory", "")
	notes := c.requireJSON[court.Memory]("GET /memory", "").Notes
	require.Len(t, notes, 1)
	require.Equal(t, "Be brief", notes[0].Text)
}

func TestAudienceConversationsAreSeparate(t *testing.T) {
	c := newTestClient(t, fake.RepeatReply(fake.ReplyText("The books balance")))
	response := c.requireJSON[court.MessageResponse]("POST /messages", `{"text": "How are the accounts?", "to": "hubu", "conversation": "audit"}`)
	require.Equal(t, "The books balance", response.Reply)
	require.Empty(t, c.requireJSON[exchanges]("GET /messages?to=hubu", "").Exchanges)
	require.Len(t, c.requireJSON[exchanges]("GET /messages?to=hubu&conversation=audit", "").Exchanges, 1)
	c.requireOK("DELETE /messages?to=hubu&conversation=audit", "")
	require.Empty(t, c.requireJSON[exchanges]("GET /messages?to=hubu&conversation=audit", "").Exchanges)
}

func TestDebateConclusionBecomesOneEdict(t *testing.T) {
	c := newTestClient(t, approveAll.WithStage(edict.StageDebate, func(call fake.Call) fake.Reply {
		if call.Agent == edict.Taizi {
			return fake.ReplyText(`{"conclusion": "Migrate in stages", "agree": ["hubu", "bingbu"]}`)
		}
		return fake.ReplyText("I agree")
	}))
	path := "/debates/" + c.requireJSON[court.DebateView]("POST /debates", `{"topic": "Migrate?", "officials": ["hubu", "bingbu"]}`).ID
	c.requireOK("POST "+path+"/interject", `{"text": "Consider the downtime"}`)
	require.Equal(t, 1, c.requireJSON[court.DebateView]("POST "+path+"/argue", "").RoundCount)
	require.Contains(t, c.Model.Calls(edict.StageDebate)[0].Text(), "Consider the downtime")
	c.requireOK("POST "+path+"/conclude", "")
	require.Equal(t, "Migrate in stages", c.requireJSON[court.DebateView]("GET "+path, "").Conclusion.Text)
	require.Len(t, c.requireJSON[debates]("GET /debates", "").Debates, 1)

	id := c.requireJSON[court.View]("POST "+path+"/issue", "").ID
	require.Equal(t, id, c.requireJSON[court.View]("POST "+path+"/issue", "").ID)
}

func TestSchedules(t *testing.T) {
	c := newTestClient(t, approveAll)
	require.Equal(t, court.BriefingJob, c.requireJSON[court.ScheduleView]("POST /schedules", `{"name": "morning", "when": "weekdays 09:00", "brief": true}`).Job.Kind)
	require.Equal(t, court.EdictJob, c.requireJSON[court.ScheduleView]("POST /schedules", `{"name": "weekly", "when": "fri 09:00", "text": "Write a tool"}`).Job.Kind)
	c.WaitForState(c.requireJSON[court.ScheduleRun]("POST /schedules/weekly/run", "").Edict, edict.Done)
	c.requireOK("POST /schedules/weekly/pause", "")
	require.True(t, c.requireJSON[court.ScheduleView]("GET /schedules/weekly", "").Paused)
	c.requireOK("DELETE /schedules/weekly", "")
	require.Len(t, c.requireJSON[scheduleList]("GET /schedules", "").Schedules, 1)
}

func TestBriefingsAndSessions(t *testing.T) {
	c := newTestClient(t, approveAll)
	briefing := c.requireJSON[court.Briefing]("POST /briefs", "")
	require.Equal(t, briefing.Text, c.requireJSON[court.Briefing](fmt.Sprint("GET /briefs/", briefing.Seq), "").Text)
	require.Len(t, c.requireJSON[briefs]("GET /briefs", "").Briefs, 1)
	require.Empty(t, c.requireJSON[briefs](fmt.Sprint("GET /briefs?after=", briefing.Seq), "").Briefs)
	require.Contains(t, c.requireOK("GET /report", ""), "hubu")

	c.requireOK("POST /sitting/convene", "")
	c.requireOK("POST /sitting/adjourn", "")
	require.Equal(t, store.SessionClosed, c.requireJSON[store.Session]("GET /sitting", "").State)
	require.Len(t, c.requireJSON[diary]("GET /diary", "").Adjournments, 1)
}

func TestSkillsThroughBothAPIs(t *testing.T) {
	c := newTestClient(t, nil)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "---\nname: audit\ndescription: Audits accounts\n---\nAdd the columns.\n")
	}))
	defer source.Close()
	sendUnversioned := func(method, path, body string) string {
		response := httptest.NewRecorder()
		c.handler.ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader(body)))
		require.Equal(t, http.StatusOK, response.Code, response.Body)
		return response.Body.String()
	}
	sendUnversioned(http.MethodPost, "/api/add-remote-skill", fmt.Sprintf(`{"agentId": "hubu", "skillName": "audit", "sourceUrl": "%s/SKILL.md"}`, source.URL))
	require.Contains(t, sendUnversioned(http.MethodGet, "/api/remote-skills-list", ""), `"agentId":"hubu","skillName":"audit"`)

	c.requireOK("POST /skills/audit/update?agent=hubu", "")
	require.Contains(t, c.requireOK("GET /skills/audit?agent=hubu", ""), "Add the columns.")
	c.requireOK("DELETE /skills/audit?agent=hubu", "")
	require.Empty(t, c.requireJSON[skillList]("GET /skills?remote=true", "").Skills)
}

func TestOrganisationLifecycle(t *testing.T) {
	c := newTestClient(t, approveAll)
	require.NoError(t, os.CopyFS(filepath.Join(c.Uploads.SharedDirectoryRoot(), "newsroom"), os.DirFS("../testdata/newsroom")))
	require.JSONEq(t, `{"folders": ["newsroom"]}`, c.requireOK("GET /folders", ""))
	c.requireOK("POST /orgs/import", `{"folder": "newsroom"}`)
	require.Len(t, c.requireJSON[court.OrgList]("GET /orgs", "").Orgs, 1)

	c.requireOK("PUT /orgs/newsroom/reference", `{"path": "style.md", "text": "Avoid jargon."}`)
	require.Equal(t, "Avoid jargon.", c.requireOK("GET /orgs/newsroom/reference?path=style.md", ""))
	c.requireOK("PUT /orgs/newsroom/reference", `{"path": "style.md", "remove": true}`)
	require.Equal(t, "restore", c.requireJSON[org.Version]("POST /orgs/newsroom/rollback", `{"version": 1, "reason": "restore"}`).Reason)
	require.Equal(t, "Use short sentences.\n", c.requireOK("GET /orgs/newsroom/reference?path=style.md", ""))
	require.Len(t, c.requireJSON[court.OrgHistory]("GET /orgs/newsroom/versions", "").Versions, 4)
	require.Contains(t, strings.Join(c.listZipEntries("GET /orgs/newsroom/export"), " "), org.DefinitionFile)

	c.requireOK("POST /orgs/newsroom/runs", `{"id": "run1", "inputs": {"write": "Cover the election"}}`)
	c.WaitForState("run1", edict.Done)
	require.Contains(t, c.Model.Calls(edict.StageExecute)[0].Text(), "Cover the election")
	require.Equal(t, court.OrgAlignJob, c.requireJSON[court.ScheduleView]("POST /orgs/newsroom/schedules", `{"when": "fri 09:00", "align": true}`).Job.Kind)

	c.requireOK("POST /orgs/newsroom/dissolve", "")
	require.Equal(t, org.Dissolved, c.requireJSON[court.OrgView]("GET /orgs/newsroom", "").State)
}

func TestBackupIsWrittenToHome(t *testing.T) {
	c := newTestClient(t, nil)
	c.requireOK("POST /backups", "")
	entries, err := os.ReadDir(c.Settings.Home.Path("backups"))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
