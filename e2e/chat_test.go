package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/documents"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/chattest"
	"sansheng/internal/llm/fake"
)

var edictTriageReply = fake.ReplyText(`{"kind": "edict", "title": "A task"}`)

func configureMessaging(c *harness.Court, messaging config.Messaging) {
	text, err := yaml.MarshalWithOptions(messaging, yaml.JSON())
	require.NoError(c.T, err)
	c.Env["BOT_TOKEN"] = chattest.Token
	c.Configure("%s", text)
}

func newChatCourt(t testing.TB, platform config.Platform, script fake.Script) (*harness.Court, *chattest.Server) {
	c := harness.New(t, script)
	server := chattest.Start(t, platform)
	configureMessaging(c, config.Messaging{Channels: map[config.Platform]config.Channel{platform: server.Channel}})
	return c, server
}

// waitForEmptyOutbox waits until the court has stored the message reference of every post to channel.
func waitForEmptyOutbox(c *harness.Court, channel config.Platform) {
	db := c.OpenStore()
	c.WaitUntil("the outbox is empty", func() bool {
		unsentCount, err := db.Chat.CountUnsent(c.T.Context(), string(channel))
		return err == nil && unsentCount == 0
	})
}

func findPosts(server *chattest.Server, text string) []chattest.Post {
	return slices.DeleteFunc(server.Posts(), func(p chattest.Post) bool { return !strings.Contains(p.Text+p.File, text) })
}

func extractEdictID(post chattest.Post) edict.ID {
	return edict.ID(regexp.MustCompile(`\b[a-z]-[0-9a-f]{12}\b`).FindString(post.Text))
}

func TestChatEdictRoundTrip(t *testing.T) {
	t.Parallel()
	const title = "**粗** <b>体</b> `码` [链](http://x) @everyone <at id=all></at>"
	var memorial, longReply strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&memorial, "第%04d条已办。\n\n", i)
	}
	for i := range 500 {
		fmt.Fprintf(&longReply, "其%03d😀<*>。", i)
	}
	baseScript := fake.ApproveAll(fake.NewTask("s1", "bingbu", "奏折.md")).
		WithStage(edict.StageDraft, fake.RepeatReply(fake.DraftPlan(edict.Plan{
			Title:    title,
			Criteria: []string{"齐全"},
			Steps:    []edict.Task{fake.NewTask("s1", "bingbu", "奏折.md")},
		}))).
		WithStage(edict.StageExecute, fake.RepeatReply(fake.CallTools(fake.WriteFile("奏折.md", memorial.String()), fake.Finish("已写好")))).
		WithStage(edict.StageInspect, fake.RepeatReply(fake.Accept(memorial.String())))

	for _, platform := range chattest.Platforms {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			var once sync.Once
			triageStarted := make(chan struct{})
			draftReleased := make(chan struct{})
			c, server := newChatCourt(t, platform, baseScript.WithStage(edict.StageTriage, func(call fake.Call) fake.Reply {
				if strings.Contains(call.LatestText(), "闲聊") {
					return fake.ReplyText(fmt.Sprintf(`{"kind": "chat", "reply": %q}`, longReply.String()))
				}
				once.Do(func() {
					close(triageStarted)
					<-call.Disconnected
				})
				return edictTriageReply
			}).WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
				select {
				case <-draftReleased:
				case <-call.Disconnected:
				}
				return baseScript(call)
			}))

			// Inject an unauthorised sender, a group message without a mention, and a crash before any acknowledgement arrives.
			crashedWorker := c.StartWorker()
			server.SetDropAcknowledgements(true)
			server.Inject(chattest.Event{Sender: server.UnauthorizedUser, Text: "陌生人的话"})
			server.Inject(chattest.Event{Chat: server.GroupChat, Text: "群里的私语"})
			server.Inject(chattest.Event{File: "../账目.csv", Content: "店,数\n东,3\n"})
			taskEvent := server.Inject(chattest.Event{Text: "请整理账目"})
			<-triageStarted
			waitForEmptyOutbox(c, platform)
			standbyWorker := c.StartWorker()
			crashedWorker.Kill()
			server.SetDropAcknowledgements(false)
			require.Contains(t, crashedWorker.Stderr(), fmt.Sprintf(`add \"%s\" to channels.%s.allow`, server.UnauthorizedUser, platform))

			// Inject a duplicate event, a dropped connection and a 429.
			id := extractEdictID(server.WaitForPost(" · "))
			server.Inject(taskEvent)
			server.DropConnections()
			server.RateLimitNextPost()
			close(draftReleased)
			require.Equal(t, memorial.String(), server.WaitForFile("奏折.md"))
			server.Inject(chattest.Event{Text: "闲聊几句"})
			server.WaitForPost("其499")
			waitForEmptyOutbox(c, platform)

			var page court.Page
			c.RunJSON(exitOK, &page, "list")
			require.Len(t, page.Edicts, 1)
			require.Equal(t, id, page.Edicts[0].ID)
			require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), "inputs/账目.csv")
			for _, call := range c.Model.Calls() {
				require.NotRegexp(t, "陌生人|私语", call.Text())
			}
			var postedText strings.Builder
			for _, post := range server.Posts() {
				require.Equal(t, server.PrivateChat, post.Chat)
				postedText.WriteString(strings.ReplaceAll(post.Text, chat.WordJoiner, ""))
			}
			require.Contains(t, postedText.String(), "已完成 · "+title)
			require.Contains(t, postedText.String(), documents.QuoteText(page.Edicts[0].Summary))
			require.Contains(t, postedText.String(), longReply.String())
			require.Len(t, findPosts(server, "第0000条"), 1)
			require.Len(t, findPosts(server, "-memorial.md"), 1)
			if progress := findPosts(server, string(id))[0]; platform != config.Signal {
				require.Contains(t, progress.Text, "✓")
				require.Positive(t, progress.EditCount)
			}
			require.NotContains(t, crashedWorker.Stderr()+standbyWorker.Stderr()+standbyWorker.Stdout(), chattest.Token)
		})
	}
}

func TestChatRulingRequiresIssuerAndCurrentDraft(t *testing.T) {
	t.Parallel()
	for _, platform := range chattest.Platforms {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			c, server := newChatCourt(t, platform, oneStepScript.WithStage(edict.StageTriage, fake.RepeatReply(edictTriageReply)).
				WithStage(edict.StageReview, func(call fake.Call) fake.Reply {
					if strings.Contains(call.Text(), "keep it small") {
						return fake.Veto("it is still too large")
					}
					return fake.Veto("it has no rollback")
				}))
			otherUser := server.UnauthorizedUser
			server.Channel.AllowedSenders = append(server.Channel.AllowedSenders, otherUser)
			configureMessaging(c, config.Messaging{Channels: map[config.Platform]config.Channel{platform: server.Channel}})
			c.StartWorker()
			// Telegram limits groups to one message every three seconds, which would make this test slow.
			group := server.GroupChat
			if platform == config.Telegram {
				group = "2002"
			}
			approve := func(sender string, post chattest.Post) {
				event := chattest.Event{Chat: group, Sender: sender, ReplyTo: post.Ref, ButtonData: post.Buttons["approve"], Mention: true}
				if event.ButtonData == "" {
					require.Equal(t, config.Signal, platform, "only Signal has no buttons")
					event.Text = "approve"
				}
				server.Inject(event)
			}

			server.Inject(chattest.Event{Chat: group, Mention: true, Text: "Write a tool for @someone"})
			firstPrompt := server.WaitForPost("it has no rollback", "Reply to this message")
			id := extractEdictID(firstPrompt)
			require.Contains(t, server.WaitForFile("-review.md"), "it has no rollback")
			approve(otherUser, firstPrompt)
			server.WaitForPost("Only the user who issued")
			server.Inject(chattest.Event{Text: "/cancel " + string(id)})
			require.Equal(t, server.PrivateChat, server.WaitForPost("no edict in this chat").Chat)

			server.Inject(chattest.Event{Chat: group, Mention: true, ReplyTo: firstPrompt.Ref, Text: "redraft: keep it small"})
			server.WaitForPost("still too large", "Reply to this message")
			approve(server.Owner, firstPrompt)
			server.WaitForPost("request failed", "has changed")
			server.Inject(chattest.Event{Chat: group, Mention: true, Text: "/approve"})
			repeatedPrompt := server.WaitForPost("must answer what you were shown", "still too large")
			require.Empty(t, c.Model.Calls(edict.StageExecute))

			waitForEmptyOutbox(c, platform)
			approve(server.Owner, repeatedPrompt)
			require.Equal(t, edict.Overruled, c.WaitForState(id, edict.Done).PlanApproval)
		})
	}
}

func TestChatAnswerPauseFollowUpAndAudience(t *testing.T) {
	t.Parallel()
	stepStarted := make(chan struct{})
	var once sync.Once
	c, server := newChatCourt(t, config.Feishu, oneStepScript.WithStage(edict.StageTriage, fake.RepeatReply(edictTriageReply)).
		WithStage(edict.StageAudience, fake.RepeatReply(fake.ReplyText("户部在此"))).
		WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
			if !strings.Contains(call.Text(), "用 Python") && !strings.Contains(call.Text(), "再加") {
				return fake.AskQuestion("用什么语言？")
			}
			return oneStepScript(call)
		}).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			once.Do(func() {
				close(stepStarted)
				<-call.Disconnected
			})
			return followUpScript(call)
		}))
	c.StartWorker()
	server.Inject(chattest.Event{Text: "写一个工具"})
	question := server.WaitForPost("用什么语言", "请回复")
	id := extractEdictID(question)
	require.ElementsMatch(t, []string{"作罢"}, slices.Collect(maps.Keys(question.Buttons)))
	waitForEmptyOutbox(c, config.Feishu)
	server.Inject(chattest.Event{ReplyTo: question.Ref, Text: "用 Python"})
	<-stepStarted
	server.Inject(chattest.Event{Text: "暂停"})
	c.WaitForState(id, edict.Paused)
	progress := server.WaitForPost("已暂停", "兵部")
	server.Inject(chattest.Event{ReplyTo: progress.Ref, ButtonData: progress.Buttons["继续"]})
	result := server.WaitForPost("All is in order.")
	waitForEmptyOutbox(c, config.Feishu)

	server.Inject(chattest.Event{ReplyTo: result.Ref, Text: "再加一个删除命令"})
	var page court.Page
	c.WaitUntil("the follow-up is issued", func() bool { return len(c.Model.Calls(edict.StageInspect)) == 2 })
	c.RunJSON(exitOK, &page, "list")
	require.Equal(t, id, c.WaitForState(page.Edicts[0].ID, edict.Done).Request.After)

	// A settings change needs no restart.
	server.Channel.AgentByChat = map[string]edict.AgentID{server.GroupChat: "hubu"}
	server.Channel.AllowedSenders = []string{server.Owner, server.UnauthorizedUser}
	configureMessaging(c, config.Messaging{Channels: map[config.Platform]config.Channel{config.Feishu: server.Channel}})
	c.WaitUntil("the new sender is allowed", func() bool {
		server.Inject(chattest.Event{Sender: server.UnauthorizedUser, Text: "/help"})
		server.WaitForAcknowledgements()
		return len(findPosts(server, "You: "+server.UnauthorizedUser)) > 0
	})
	server.Inject(chattest.Event{Chat: server.GroupChat, Mention: true, Text: "今年的账如何"})
	require.Equal(t, server.GroupChat, server.WaitForPost("户部在此").Chat)
	audience := c.Model.Calls(edict.StageAudience)[0]
	require.EqualValues(t, "hubu", audience.Agent)
	require.NotContains(t, audience.Text(), string(id), "the prompt omits the edicts of other chats")
}

// BenchmarkChatAcknowledgement measures the latency from the platform's sending a message to its acknowledgement, while 100
// edicts call a model with a latency of one second.
func BenchmarkChatAcknowledgement(b *testing.B) {
	c, server := newChatCourt(b, config.Feishu, oneStepScript.WithStage(edict.StageTriage, fake.RepeatReply(edictTriageReply)).
		WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
			time.Sleep(time.Second)
			return fake.CallTools(fake.WriteFile("todo.py", fmt.Sprint(time.Now())))
		}))
	c.StartWorker()
	for i := range 100 {
		server.Inject(chattest.Event{Chat: fmt.Sprint("oc_", i), Text: "Write a tool"})
	}
	c.WaitUntil("100 edicts run", func() bool {
		running := map[edict.ID]bool{}
		for _, call := range c.Model.Calls(edict.StageExecute) {
			running[call.Edict] = true
		}
		return len(running) == 100
	})
	var latencies []time.Duration
	for b.Loop() {
		startTime := time.Now()
		server.Inject(chattest.Event{Text: "/status"})
		server.WaitForAcknowledgements()
		latencies = append(latencies, time.Since(startTime))
	}
	slices.Sort(latencies)
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(latencies[len(latencies)*95/100].Seconds()*1000, "p95-ms")
	b.ReportMetric(latencies[len(latencies)-1].Seconds()*1000, "worst-ms")
}
