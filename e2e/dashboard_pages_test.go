package e2e

import (
	"fmt"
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

// newConversationScript classifies a message that ends in "please" as an edict. In a debate only bingbu agrees, and hubu
// blocks until releaseHubu is closed.
func newConversationScript(hubuReleased <-chan struct{}) fake.Script {
	return oneStepScript.WithStage(edict.StageTriage, func(call fake.Call) fake.Reply {
		if strings.HasSuffix(call.LatestText(), "please\n") {
			return fake.ReplyText(`{"kind": "edict"}`)
		}
		return fake.ReplyText(fmt.Sprintf(`{"kind": "chat", "reply": %q}`, "All is well "+xssPayload))
	}).WithStage(edict.StageAudience, fake.RepeatReply(fake.ReplyText("The books balance"))).
		WithStage(edict.StageDebate, func(call fake.Call) fake.Reply {
			switch call.Agent {
			case edict.Taizi:
				return fake.ReplyText(`{"conclusion": "Move in stages", "agree": ["bingbu"]}`)
			case "hubu":
				select {
				case <-hubuReleased:
				case <-call.Disconnected:
				}
			}
			return fake.ReplyText("Speech of " + string(call.Agent) + " " + xssPayload)
		})
}

func TestDashboardPagesInABrowser(t *testing.T) {
	t.Parallel()
	browser := openBrowser(t)
	hubuReleased := make(chan struct{})
	c := harness.New(t, newConversationScript(hubuReleased))
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(webhook.Close)
	c.Env["HOOK_URL"], c.Env["HOOK_SECRET"] = webhook.URL, "shared"
	c.Configure("notify:\n  mine: {via: webhook, url_env: HOOK_URL, secret_env: HOOK_SECRET}\n")
	c.WriteFile("sales.csv", "July,412")
	c.StartWorker()
	env := c.GetConnectionEnv()
	browser.navigate(env["SANSHENG_URL"] + "/?token=" + env["SANSHENG_TOKEN"])
	openPage := func(path string) {
		t.Helper()
		browser.navigate(env["SANSHENG_URL"] + path)
	}
	getLastStagePrompt := func(stage edict.Stage) string {
		calls := c.Model.Calls(stage)
		return calls[len(calls)-1].Text()
	}

	t.Log("memory")
	openPage("/officials/hubu")
	browser.typeText("#remember input", "Amounts are in yuan\r")
	browser.typeText(".note textarea", " or yen\r")
	browser.waitForText("#toast", "Saved")

	t.Log("audiences")
	browser.click("main a[href^='/audience']")
	browser.typeText("#say textarea", "Do the books balance?\r")
	browser.waitForText("#thread", "The books balance")
	require.Contains(t, getLastStagePrompt(edict.StageAudience), "yuan or yen")
	browser.click("#forget button")
	browser.waitForText("#thread", "Nothing has been said")
	openPage("/officials/hubu")
	browser.click(".note .remove")
	browser.waitForText("#toast", "Deleted")
	require.Contains(t, c.Run(exitOK, "agents", "memory", "hubu").Stdout(), "No notes")

	openPage("/audience")
	browser.typeText("#say textarea", "How are things?\r")
	browser.requireEscaped("#thread")
	browser.typeText("#say textarea", "Write the January page, please\r")
	browser.waitForText("#thread .card", "done")

	t.Log("a template from an edict, and a schedule from the template")
	browser.click("#thread .card a")
	browser.click("#keep summary")
	browser.typeText("#keep [name=name]", "monthly")
	browser.typeText("#keep [name=blanks]", "January")
	browser.typeText("#blank-0", "month")
	browser.click("#keep button")
	browser.waitForText(".source", "Write the {{month}} page")
	browser.click("#repeat summary")
	browser.typeText("#repeat [name=name]", "pages")
	browser.typeText("#repeat [name=when]", "monthly 1 09:00")
	browser.click("#later")
	browser.click("#schedule-pages .run")
	browser.waitForText("#schedule-pages .runs", "done")
	require.Contains(t, getLastStagePrompt(edict.StageDraft), "Write the January page")
	browser.click("#schedule-pages .hold")
	browser.waitForText("#schedule-pages .times", "Paused")
	browser.click("#schedule-pages .remove")
	browser.waitForText("#results", "No schedules yet")
	browser.typeText("#add [name=name]", "morning")
	browser.typeText("#add [name=when]", "daily 07:30")
	browser.click("#add [name=brief]")
	browser.click("#add button")
	browser.waitForText("#schedule-morning", "Morning brief")

	t.Log("a template's form")
	openPage("/templates")
	browser.click("#template-data-report a")
	browser.attachFile("#fill [type=file]", filepath.Join(c.Dir, "sales.csv"))
	browser.click("#now")
	browser.waitForText("#state", "done")
	browser.waitForText("aside blockquote", "inputs/sales.csv")
	require.Contains(t, getLastStagePrompt(edict.StageDraft), "July,412")
	openPage("/templates")
	browser.waitForText("#template-data-report", "≈")

	t.Log("a debate")
	openPage("/debates")
	browser.typeText("#motion textarea", "Which database?")
	browser.click(".picks label:has([value=libu])")
	browser.click("#motion button")
	browser.requireEscaped("#speech-1-bingbu") // during the round
	browser.typeText("#interject input", "We have no servers\r")
	browser.waitForText("#hall .mine", "We have no servers")
	close(hubuReleased)
	browser.waitForText("#chair:not([aria-busy])", "Conclude")
	browser.click("#conclude")
	browser.waitForText(".conclusion", "Speech of hubu")
	require.NotContains(t, browser.evaluate(`document.querySelector(".conclusion").innerText`), "Speech of bingbu")
	require.Len(t, c.Model.Calls(edict.StageDebate), 5, "four officials, and the conclusion")
	browser.click("#enact")
	browser.waitForText("#state", "done")
	browser.waitForText("aside blockquote", "We have no servers")

	t.Log("the briefing, the report, health and adjournment")
	openPage("/briefs")
	browser.click("#make button")
	browser.waitForText("#paper", "Finished")
	browser.click("#paper li a")
	browser.waitForText("#state", "done")
	openPage("/report")
	browser.waitForText("main", "Recent")
	openPage("/health")
	browser.waitForText("#channels", "notify.mine")
	browser.click("#doctor button")
	browser.waitForText("#doctor li:last-child", "passed\nstore")
	browser.click("#backup button")
	browser.waitForText("#backup ul", ".tar.gz")
	require.FileExists(t, browser.evaluate(`document.querySelector("#backup code").innerText`))
	openPage("/diary")
	browser.click("#adjourn")
	browser.waitForText("#paper", "二、已完成事项")
	openPage("/")
	browser.click("#adjourned button")
	c.WaitUntil("the notice is removed", func() bool { return browser.evaluate(`document.querySelector("#adjourned")`) == "null" })
}
