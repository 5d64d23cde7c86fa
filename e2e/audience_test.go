package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

func TestTriageChatAndEdict(t *testing.T) {
	t.Parallel()
	const task = "  就照这个办：写 \"todo.py\" & <测试>\n"
	c := harness.New(t, oneStepScript.WithStage(edict.StageTriage, func(call fake.Call) fake.Reply {
		if strings.Contains(call.LatestText(), task) {
			return fake.ReplyText(`{"kind": "edict", "title": "待办工具", "earlier": 1}`)
		}
		return fake.ReplyText(`{"kind": "chat", "reply": "臣在。", "remember": "皇上用 Python"}`)
	}).WithStage(edict.StageAudience, fake.ReplyInSequence(
		fake.CallTools(
			fake.NewToolCall("open_edict", "id", "e1"),
			fake.NewToolCall("read_file", "path", "todo.py"),
			fake.WriteFile("todo.py", "changed"),
		), fake.ReplyText("臣已看过。"),
	)))
	require.Equal(t, "臣在。\n", c.Run(exitOK, "say", "我想要个待办工具").Stdout())
	require.Equal(t, 1, c.Model.RequestCount())

	require.Equal(t, edict.Done, c.RunForEdict(exitOK, "say", task, "--id", "e1").State)
	require.Contains(t, c.Model.Calls(edict.StageTriage)[1].Text(), "皇上用 Python")
	draft := c.Model.Calls(edict.StageDraft)[0].Text()
	require.Contains(t, draft, task)
	require.Contains(t, draft, "我想要个待办工具")
	require.Equal(t, "made by s1\n", c.ReadFile("edicts/e1/todo.py"))

	requestCount := c.Model.RequestCount()
	require.EqualValues(t, "e1", c.RunForEdict(exitOK, "say", task, "--id", "e1").ID)
	require.Regexp(t, "## 兵部\n\n- 暂无在办差事\n- 已完成 · `e1`", c.Run(exitOK, "say", "六部汇报").Stdout())
	var report court.Report
	c.RunJSON(exitOK, &report, "report")
	require.Len(t, report.Ministries, 6)
	require.Equal(t, requestCount, c.Model.RequestCount())

	c.Run(exitOK, "say", "办得如何？", "--conversation", "other")
	triagePrompt := c.Model.Calls(edict.StageTriage)[2].Text()
	require.Contains(t, triagePrompt, "e1 | done")
	require.NotContains(t, triagePrompt, "我想要个待办工具")

	require.Equal(t, "臣已看过。\n", c.Run(exitOK, "say", "--to", "兵部", "看看你写的").Stdout())
	audienceCall := c.Model.Calls(edict.StageAudience)[1]
	require.EqualValues(t, "bingbu", audienceCall.Agent)
	for _, expected := range []string{
		"report of s1",
		"made by s1",
		`no tool "write_file"; yours are: list_files, read_file, search, open_edict`,
	} {
		require.Contains(t, audienceCall.LatestText(), expected)
	}
	require.Contains(t, c.Run(exitOK, "say", "--history").Stdout(), "臣在。")
	c.Run(exitOK, "say", "--forget")
	require.NotContains(t, c.Run(exitOK, "say", "--history").Stdout(), "臣在")
}

func TestStagePhrases(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	require.Contains(t, c.Run(exitUsage, "say", "门下省审核").Stderr(), "没有暂停的旨意")
	c.StartWorker()
	c.Run(exitOK, "say", "启动朝廷")
	id := c.RunForEdict(exitWaiting, "say", "中书省起草：写一个工具").ID
	require.Equal(t, 1, c.Model.RequestCount())
	require.Equal(t, id, c.RunForEdict(exitWaiting, "say", "门下省审核").ID)
	require.Equal(t, 2, c.Model.RequestCount())
	require.Equal(t, edict.Done, c.RunForEdict(exitOK, "say", "尚书省执行 "+string(id)).State)
	require.Equal(t, 4, c.Model.RequestCount())
	require.Contains(t, c.Run(exitOK, "say", "退朝").Stdout(), string(id))
	require.Equal(t, 4, c.Model.RequestCount())
}

func TestDebateDissentAndIssue(t *testing.T) {
	t.Parallel()
	var barrier sync.WaitGroup
	barrier.Add(2)
	c := harness.New(t, oneStepScript.WithStage(edict.StageDebate, func(call fake.Call) fake.Reply {
		if call.Agent == edict.Taizi {
			return fake.ReplyText(`{"conclusion": "Use SQLite.", "agree": ["bingbu"]}`)
		}
		speechCount := strings.Count(call.Text(), "speech in round")
		if speechCount == 0 {
			barrier.Done()
			barrier.Wait()
		}
		return fake.ReplyText(fmt.Sprintf("%s on %s has heard %d", call.Agent, call.Model, speechCount))
	}))
	c.Configure("providers:\n  locked: {base_url: %q, api_key_env: SANSHENG_UNSET}\nagents:\n  hubu: {model: thrifty}\n  libu: {provider: locked, model: m}\n", c.Env["OPENAI_BASE_URL"])
	var view court.DebateView
	c.RunJSON(exitOK, &view, "debate", "Which database?", "--with", "bingbu,户部,libu")
	require.Equal(t, 5, c.Model.RequestCount())
	require.Equal(t, store.Absence, view.Remarks[2].Kind)
	require.Len(t, view.Conclusion.Dissent, 1)
	require.Equal(t, "hubu on thrifty has heard 2", view.Conclusion.Dissent[0].Text)

	require.Contains(t, c.Run(exitOK, "debate", "--resume", view.ID, "We have no server.").Stdout(),
		"# Dissent\n[Revenue, round 3]\nhubu on thrifty has heard 4")
	require.Contains(t, c.Model.Calls()[5].Text(), "We have no server.")

	c.Configure("")
	id := c.RunForEdict(exitOK, "debate", "--resume", view.ID, "--issue").ID
	require.Equal(t, id, c.RunForEdict(exitOK, "debate", "--resume", view.ID, "--issue").ID)
	require.Len(t, c.Model.Calls(edict.StageDebate), 8)
	for _, expected := range []string{"Which database?", "We have no server.", "Use SQLite.", "hubu on thrifty has heard 4"} {
		require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), expected)
	}
}

func TestMemoryCommands(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.RepeatReply(fake.ReplyText("Yes.")))
	var memory court.Memory
	c.RunJSON(exitOK, &memory, "agents", "memory", "add", "hubu", "Count in dollars")
	id := fmt.Sprint(memory.Notes[0].ID)
	c.Run(exitOK, "agents", "memory", "correct", "hubu", id, "Count in yuan")
	require.Contains(t, c.Run(exitOK, "agents", "memory").Stdout(), "Count in yuan")
	c.Run(exitOK, "say", "--to", "hubu", "Ready?")
	require.Contains(t, c.Model.Calls()[0].Text(), "Count in yuan")
	c.Run(exitUsage, "agents", "memory", "delete", "hubu")
	c.Run(exitUsage, "agents", "memory", "delete", "libu", id)
	c.RunJSON(exitOK, &memory, "agents", "memory", "delete", "hubu", id)
	require.Empty(t, memory.Notes)
}

func TestBriefingStorageAndInvalidFeed(t *testing.T) {
	t.Parallel()
	feedServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w,
			`<rss version="2.0"><channel><item><title>漕运</title><link>https://news.example/1</link></item></channel></rss>`)
	}))
	defer feedServer.Close()
	c := harness.New(t, fake.RepeatReply(fake.ReplyText(`{"stories": [{"items": [1], "summary": "漕运改道。"}]}`)))
	c.Configure("brief:\n  时政:\n    feeds: [%q]\n", feedServer.URL)
	var first court.Briefing
	c.RunJSON(exitOK, &first, "brief")
	require.Contains(t, first.Text, "## 时政\n\n- 漕运改道。 [漕运](https://news.example/1)")
	require.Contains(t, c.Run(exitOK, "brief").Stdout(), "今日无新事")
	require.Contains(t, c.Run(exitOK, "brief", "show", fmt.Sprint(first.Seq)).Stdout(), first.Text)
	c.Configure("brief:\n  时政:\n    feeds: [news.example]\n")
	require.Contains(t, c.Run(exitUsage, "brief").Stderr(), "line 3")
}
