package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

func TestSayRepliesAndKeepsHistory(t *testing.T) {
	home, _ := newRunningHome(t, fake.RepeatReply(fake.ReplyText(`{"kind": "chat", "reply": "Good morning."}`)))
	require.Equal(t, "Good morning.\n", home.requireOutput("say Hello there"))
	require.Regexp(t, `User: Hello there\n.*: Good morning`, home.requireOutput("say --history"))
	home.requireOutput("say --forget")
	require.Contains(t, home.requireOutput("say --history"), "Nothing has been said")
}

func TestSayFollowsIssuedEdict(t *testing.T) {
	home, _ := newRunningHome(t, approveAll.WithStage(edict.StageTriage, fake.RepeatReply(fake.ReplyText(`{"kind": "edict", "title": "A tool"}`))))
	require.Contains(t, home.requireOutput("say Write a tool --id e1 --out results"), "e1 · done")
	require.FileExists(t, "results/todo.py")
}

func TestDebateResumeAndIssue(t *testing.T) {
	home, c := newRunningHome(t, approveAll.WithStage(edict.StageDebate, func(call fake.Call) fake.Reply {
		if call.Agent == edict.Taizi {
			return fake.ReplyText(`{"conclusion": "Use SQLite.", "agree": ["bingbu"]}`)
		}
		return fake.ReplyText("Opinion of " + string(call.Agent))
	}))
	require.Contains(t, home.requireOutput("debate --list"), "No debates")
	home.requireUsageError("rounds", "debate Which database? --rounds 0")

	result := home.requireStatus(exitOK, "debate Which database? --with bingbu，hubu --rounds 1 --json")
	require.Contains(t, result.stderr, "Opinion of bingbu")
	id := decodeJSON[court.DebateView](t, result.stdout).ID
	require.Regexp(t, id+".*Which database", home.requireOutput("debate --list"))
	require.Regexp(t, `(?s)We have no server.*Use SQLite.*# Dissent\n.*round 2\]\nOpinion of hubu`, home.requireOutput("debate We have no server --resume "+id))

	home.requireOutput("debate --issue --resume " + id)
	require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), "Use SQLite.")
}

func TestBriefingCommands(t *testing.T) {
	home, _ := newRunningHome(t, nil)
	require.Contains(t, home.requireOutput("brief list"), "No briefings")
	text := home.requireOutput("brief")
	require.Contains(t, text, "Morning briefing")
	require.Equal(t, text, home.requireOutput("brief show"))
	require.Equal(t, text, home.requireOutput("brief show 1"))
	require.Contains(t, home.requireOutput("brief list"), "0 items")
	require.Contains(t, home.runCommand(t.Context(), "brief show x").stderr, "no such briefing")
}

func TestAdjournSuspendsWork(t *testing.T) {
	home, c := newRunningHome(t, courttest.WaitForDisconnect)
	c.Issue(court.Request{ID: "e1", Text: "Write a tool"})
	c.WaitForCalls(edict.StageDraft, 1)
	result := home.requireStatus(exitOK, "退朝")
	require.Regexp(t, "e1.*suspended until the next session", result.stdout)
	require.Contains(t, result.stderr, "Added to the diary")
}
