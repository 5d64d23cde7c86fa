package chat_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/chattest"
	"sansheng/internal/frontend/chat/telegram"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

const (
	secondUser = "1002"
	// rejectedFile is a file name that testBot cannot send.
	rejectedFile = "rejected.txt"
)

// newScript returns a script that turns every message into an edict with one output.
func newScript(output string) fake.Script {
	return fake.ApproveAll(fake.NewTask("s1", "bingbu", output)).WithStage(edict.StageTriage, fake.RepeatReply(fake.ReplyText(`{"kind": "edict"}`)))
}

// testBot is a bot without a minimum interval between messages.
type testBot struct{ chat.Bot }

func (b testBot) Limits(chatID string) chat.Limits {
	limits := b.Bot.Limits(chatID)
	limits.MinInterval = 0
	return limits
}

func (b testBot) Send(ctx context.Context, message chat.OutgoingMessage) (string, error) {
	if message.File != nil && message.File.Name == rejectedFile {
		return "", &chat.APIError{Status: http.StatusBadRequest, Body: []byte("bad file for bot " + chattest.Token)}
	}
	return b.Bot.Send(ctx, message)
}

// testRelay is a court whose channels are running against a fake Telegram server.
type testRelay struct {
	*courttest.Court
	*chattest.Server
	t *testing.T
}

// startRelay returns once the bot answers. extraConfig is appended to config.yaml.
func startRelay(t *testing.T, script fake.Script, extraConfig string) *testRelay {
	t.Parallel()
	server := chattest.Start(t, config.Telegram)
	c := courttest.New(t, script, courttest.WithConfig(fmt.Sprintf("channels: {telegram: {token_env: BOT_TOKEN, allow: [%q, %q]}}\n%s", server.Owner, secondUser, extraConfig)))
	newSender := func(*config.Settings, string) (chat.Sender, []string, error) {
		return testBot{telegram.New(server.Channel, chattest.Token)}, []string{chattest.Token}, nil
	}
	var runner sync.WaitGroup
	t.Cleanup(runner.Wait)
	runner.Go(func() {
		chat.Run(t.Context(), c.Court, chat.Storage{Chat: c.Store.Chat, Blobs: c.Store, Leases: c.Store.Fleet}, newSender, zap.NewNop())
	})
	server.Inject(chattest.Event{Text: "/help"})
	server.WaitForPost("You: " + server.Owner)
	return &testRelay{c, server, t}
}

// sendReply answers post once the relay has stored the post's platform ID.
func (r *testRelay) sendReply(post chattest.Post, text string) {
	require.Eventually(r.t, func() bool {
		unsentCount, err := r.Store.Chat.CountUnsent(r.t.Context(), string(config.Telegram))
		return err == nil && unsentCount == 0
	}, time.Minute, 5*time.Millisecond)
	r.Inject(chattest.Event{Chat: post.Chat, ReplyTo: post.Ref, Text: text})
}

func (r *testRelay) pressButton(post chattest.Post, label, sender string) {
	require.Contains(r.t, post.Buttons, label)
	r.Inject(chattest.Event{Chat: post.Chat, Sender: sender, ReplyTo: post.Ref, ButtonData: post.Buttons[label]})
}

func extractEdictID(post chattest.Post) edict.ID {
	return edict.ID(regexp.MustCompile(`\bt-[0-9a-f]{12}\b`).FindString(post.Text))
}

func TestMessageBecomesOneEdictAndReceivesItsFiles(t *testing.T) {
	r := startRelay(t, newScript("todo.py"), "")
	r.Inject(chattest.Event{File: "sales.csv", Content: "east,3"})
	r.WaitForPost(i18n.ChatFilesReceived.En)
	request := r.Inject(chattest.Event{Text: "Write a tool"})
	r.Inject(request)

	require.Equal(t, "made by s1\n", r.WaitForFile("todo.py"))
	require.Contains(t, r.WaitForFile("-memorial.md"), "All is in order.")
	require.Len(t, r.Model.Calls(edict.StageTriage), 1)
	require.Contains(t, r.Model.Calls(edict.StageDraft)[0].Text(), "inputs/sales.csv")

	result := r.WaitForPost("All is in order.", "Files: todo.py")
	r.sendReply(result, "Add a delete command")
	followUp, err := r.Records.GetRecord(t.Context(), r.WaitForCalls(edict.StageDraft, 2)[1].Edict)
	require.NoError(t, err)
	require.Equal(t, extractEdictID(result), followUp.Request.After)
}

func TestUnauthorizedAndUnaddressedMessagesAreIgnored(t *testing.T) {
	r := startRelay(t, fake.RepeatReply(fake.ReplyText(`{"kind": "chat", "reply": "Good morning"}`)), "")
	r.Inject(chattest.Event{Sender: r.UnauthorizedUser, Text: "Write a tool"})
	r.Inject(chattest.Event{Chat: r.GroupChat, Text: "Write a tool"})
	r.Inject(chattest.Event{Text: "Cancel the second step of my morning routine"})
	r.WaitForPost("Good morning")

	require.Len(t, r.Model.Calls(), 1)
	channels, err := r.Admin.ListChannels(t.Context(), i18n.English)
	require.NoError(t, err)
	require.Contains(t, channels[0].Notice, r.UnauthorizedUser)
}

func TestRulingRequiresIssuerAndReply(t *testing.T) {
	r := startRelay(t, newScript("todo.py").WithStage(edict.StageReview, fake.RepeatReply(fake.Veto("It has no rollback"))), "")
	r.Inject(chattest.Event{Text: "Write a tool"})
	prompt := r.WaitForPost(i18n.ChatReplyWith.En)
	require.Contains(t, r.WaitForFile("-review.md"), "It has no rollback")

	r.pressButton(prompt, "approve", secondUser)
	r.WaitForPost("Only the user who issued")
	r.Inject(chattest.Event{Text: "/approve"})
	prompt = r.WaitForPost(i18n.ChatRuleByReply.En)
	require.Empty(t, r.Model.Calls(edict.StageExecute))

	r.pressButton(prompt, "approve", r.Owner)
	require.Equal(t, edict.Overruled, r.WaitForState(extractEdictID(prompt), edict.Done).Approval)
}

func TestReplyToQuestionIsItsAnswer(t *testing.T) {
	script := newScript("todo.py")
	r := startRelay(t, script.WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
		if !strings.Contains(call.Text(), "Use Fortran") {
			return fake.AskQuestion("Which language?")
		}
		return script(call)
	}), "")
	r.Inject(chattest.Event{Text: "Write a tool"})
	question := r.WaitForPost("Which language?", i18n.ChatReplyWith.En)
	r.sendReply(question, "Use Fortran")
	r.WaitForState(extractEdictID(question), edict.Done)
}

func TestCommandsSelectTheirEdict(t *testing.T) {
	r := startRelay(t, newScript("todo.py").WithStage(edict.StageExecute, courttest.WaitForDisconnect), "")
	r.Inject(chattest.Event{Text: "/pause"})
	r.WaitForPost(i18n.ChatNoEdicts.En)

	r.Inject(chattest.Event{Text: "Write a tool"})
	id := r.WaitForCalls(edict.StageExecute, 1)[0].Edict
	r.Inject(chattest.Event{Text: "Write another tool"})
	otherID := r.WaitForCalls(edict.StageExecute, 2)[1].Edict
	r.Inject(chattest.Event{Text: "/pause"})
	r.WaitForPost("Which one?", string(id), string(otherID))

	r.Inject(chattest.Event{Text: "/pause " + string(id)})
	r.WaitForState(id, edict.Paused)
	r.Inject(chattest.Event{Text: "/status " + string(id)})
	r.pressButton(r.WaitForPost("To resume"), "cancel", r.Owner)
	r.WaitForState(id, edict.Cancelled)

	r.Inject(chattest.Event{Text: "/retry"}) // only one edict can be retried
	require.Equal(t, id, r.WaitForCalls(edict.StageExecute, 3)[2].Edict)
	r.WaitForState(otherID, edict.Executing)
}

func TestRejectedFileIsReportedWithoutToken(t *testing.T) {
	r := startRelay(t, newScript(rejectedFile), "")
	r.Inject(chattest.Event{Text: "Write a tool"})
	r.WaitForPost(rejectedFile+" could not be sent", "bad file for bot ***")
}

func TestRateLimitedMessageIsRetried(t *testing.T) {
	r := startRelay(t, nil, "")
	r.RateLimitNextPost() // the server fails the test if the retry is early
	r.Inject(chattest.Event{Text: "/status"})
	r.WaitForPost(i18n.ChatNoEdicts.En)
}

func TestNotificationsFollowSubscribedTopics(t *testing.T) {
	r := startRelay(t, newScript("todo.py"), `notify:
  results: {via: telegram, chat: "1", events: [done]}
  reports: {via: telegram, chat: "2", events: [brief, adjournment]}`)
	r.Run(court.Request{ID: "e1", Text: "Write a tool"})
	require.Equal(t, "1", r.WaitForPost("/files e1").Chat)

	briefing, err := r.Briefings.Create(t.Context(), i18n.English)
	require.NoError(t, err)
	require.Equal(t, "2", r.WaitForPost(strings.TrimSpace(briefing.Text)).Chat)
	adjournment, err := r.Sessions.Adjourn(t.Context(), i18n.English)
	require.NoError(t, err)
	require.Equal(t, "2", r.WaitForPost(strings.TrimSpace(adjournment.Text)).Chat)
}
