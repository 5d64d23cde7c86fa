package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestEdictLifecycleInABrowser(t *testing.T) {
	t.Parallel()
	browser := openBrowser(t)
	const xssFileName = "<img src=x onerror=xss=1>.md"
	step := fake.NewTask("s1", "bingbu", xssFileName)
	resumed := make(chan struct{})
	c := harness.New(t, fake.ApproveAll(step).WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
		select {
		case <-resumed:
		case <-call.Disconnected:
		}
		return fake.DraftPlan(edict.Plan{Title: "Title " + xssPayload, Steps: []edict.Task{step}})
	}).
		WithStage(edict.StageReview, fake.RepeatReply(fake.Veto("No rollback "+xssPayload))).
		WithStage(edict.StageExecute, fake.RepeatReply(fake.CallTools(
			fake.WriteFile(xssFileName, "**结论：**通过 "+xssPayload+" ![logo](http://127.0.0.1:1/logo.png)"),
			fake.Finish(xssPayload),
		))).
		WithStage(edict.StageInspect, fake.RepeatReply(fake.Accept("Summary "+xssPayload))))
	c.WriteFile("notes.txt", "the attached text")
	worker := c.StartWorker()
	env := c.GetConnectionEnv()
	address := env["SANSHENG_URL"]

	c.WaitUntil("the link is printed", func() bool { return strings.Contains(worker.Stdout(), "?token=") })
	_, link, _ := strings.Cut(worker.Stdout(), "Dashboard: ")
	browser.navigate(strings.Fields(link)[0])
	require.Equal(t, address+"/", browser.evaluate("location.href"), "the token is removed from the URL")
	browser.waitForText("main", "No edicts yet")

	browser.typeText("#composer textarea", "Write a tool")
	browser.attachFile("#composer [type=file]", filepath.Join(c.Dir, "notes.txt"))
	browser.click("#composer .primary")
	browser.waitForText("#work", "Secretariat")
	// A page reload would clear window.edictID.
	id := browser.evaluate("window.edictID = location.pathname.split('/')[2]")
	c.WaitUntil("the draft is requested", func() bool { return len(c.Model.Calls()) > 0 })
	require.Contains(t, c.Model.Calls()[0].Text(), "the attached text")

	browser.click("#pause")
	browser.waitForText("#state", "paused")
	browser.click("#halt-paused details:last-of-type summary")
	browser.typeText("[name=amend]", "Keep it small")

	// The worker is killed, and the edict reaches its third veto while the page is disconnected.
	worker.Kill()
	browser.waitForText("#offline:not([hidden])", "not answering")
	require.Equal(t, "Keep it small", browser.evaluate(`document.querySelector("[name=amend]").value`))
	close(resumed)
	c.Run(exitWaiting, "resume", id)
	c.Env["SANSHENG_LISTEN"] = strings.TrimPrefix(address, "http://")
	c.StartWorker()
	browser.requireEscaped(".notice.urgent")
	for _, consoleError := range browser.takeErrors() {
		require.Contains(t, consoleError, "net::ERR_", "only connection errors are expected")
	}

	browser.click("[name=ruling][value=approve]")
	browser.waitForText("#state", "done")
	require.Equal(t, id, browser.evaluate("window.edictID"), "the page was not reloaded")
	browser.requireEscaped("h1")
	browser.requireEscaped("#outcome")

	browser.click("#outcome .chip")
	browser.requireEscaped("#file")
	browser.waitForText("#file header", xssFileName)
	browser.waitForText("#file strong", "结论：")
	for tab, selector := range map[string]string{"drafts": "#round-3", "activity": ".log", "memorial": "#memorial"} {
		browser.navigate(address + "/edicts/" + id + "/" + tab)
		browser.requireEscaped(selector)
	}

	browser.click("#history")
	browser.waitForText("body", "COMPLETED")
	browser.waitForText("body", id)

	browser.navigate(address + "/officials")
	browser.waitForText("#agent-zhongshu", "100%") // the veto rate of its drafts
	browser.click("#agent-menxia a")
	browser.typeText("#model [name=model]", "-large")
	browser.click("#model button")
	browser.waitForText("#changes", "-large")
	require.Contains(t, c.ReadFile(filepath.Join(c.Home, "config.yaml")), "-large")

	skillServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("---\nname: tea\ndescription: Brews tea\n---\nBoil water. " + xssPayload))
	}))
	defer skillServer.Close()
	browser.navigate(address + "/skills")
	browser.typeText("#add [name=source]", skillServer.URL+"/SKILL.md")
	browser.click("#add button")
	browser.click(".list h2 a")
	browser.requireEscaped("article.prose")

	browser.navigate(address + "/memorials")
	browser.requireEscaped(".list")
	browser.typeText("[type=search]", "nothing of the kind")
	browser.waitForText("#results", "No edict matches")
	browser.click("[data-lang]")
	browser.waitForText("#results", "没有符合条件的旨意")

	browser.navigate(address + "/edicts/" + id)
	browser.click("#delete")
	browser.waitForText("#results", "尚无旨意")
}
