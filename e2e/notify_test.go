package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/frontend/chat/chattest"
	"sansheng/internal/llm/fake"
)

func TestNotificationsAreSentOnceWhileChannelIsDown(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage(edict.StageReview, func(call fake.Call) fake.Reply {
		if call.Edict == "vetoed" {
			return fake.Veto("it has no rollback")
		}
		return fake.Approve()
	}))
	var mu sync.Mutex
	var received []string
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notification chat.Notification
		_ = json.NewDecoder(r.Body).Decode(&notification)
		mu.Lock()
		defer mu.Unlock()
		received = append(received, string(notification.Topic))
		if notification.Edict != nil {
			received[len(received)-1] += " " + string(notification.Edict.ID)
		}
	}))
	t.Cleanup(webhook.Close)
	waitForNotification := func(notification string) {
		c.WaitUntil(notification, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.Contains(received, notification)
		})
		waitForEmptyOutbox(c, "notify.mine")
	}
	// A failing proxy echoes the URL, including the token, in its error page.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "cannot reach "+r.URL.Path, http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	feishu := chattest.Start(t, config.Feishu)
	c.Env["HOOK_URL"], c.Env["HOOK_SECRET"] = webhook.URL, "shared"
	configureMessaging(c, config.Messaging{
		Channels: map[config.Platform]config.Channel{
			config.Feishu:   feishu.Channel,
			config.Telegram: {BaseURL: proxy.URL, TokenEnv: "BOT_TOKEN"},
		},
		Notify: map[string]config.Target{
			"down":  {Via: config.Telegram, Chat: "1"},
			"phone": {Via: config.Feishu, Chat: feishu.PrivateChat, Topics: []config.Topic{config.TopicWaiting}},
			"mine":  {Via: config.Webhook, URLEnv: "HOOK_URL", SecretEnv: "HOOK_SECRET"},
		},
	})
	c.Run(exitOK, "issue", "Write a tool", "--id", "before")
	firstWorker := c.StartWorker()
	c.WaitUntil("the channels run", func() bool { return strings.Contains(firstWorker.Stderr(), "telegram") })
	c.Run(exitWaiting, "issue", "Write a tool", "--id", "vetoed")
	waitForNotification("waiting vetoed")
	rulingRequest := feishu.WaitForPost("it has no rollback")
	feishu.Inject(chattest.Event{ReplyTo: rulingRequest.Ref, ButtonData: rulingRequest.Buttons["approve"]})
	waitForNotification("done vetoed")

	firstWorker.Kill()
	c.Run(exitOK, "issue", "Write a tool", "--id", "offline")
	c.Run(exitWaiting, "issue", "Write a tool", "--id", "over-budget", "--max-calls", "1")
	secondWorker := c.StartWorker()
	waitForNotification("blocked over-budget")
	c.Run(exitOK, "brief")
	waitForNotification("brief")
	require.Equal(t, []string{"waiting vetoed", "done vetoed", "done offline", "blocked over-budget", "brief"}, received)
	require.Empty(t, findPosts(feishu, "offline"))

	var doctor *harness.Process
	c.WaitUntil("Feishu has nothing left to send", func() bool {
		doctor = c.Run(exitFailed, "doctor")
		return regexp.MustCompile(`feishu.*up; 0 waiting`).MatchString(doctor.Stdout())
	})
	require.Regexp(t, `telegram.*502.*/bot\*\*\*/`, doctor.Stdout()+doctor.Stderr())
	require.NotContains(t, firstWorker.Stderr()+secondWorker.Stderr()+doctor.Stdout()+doctor.Stderr(), chattest.Token)
	for _, name := range []string{"store.db", "store.db-wal"} {
		require.NotContains(t, c.ReadFile(config.Home(c.Home).DataPath(name)), chattest.Token)
	}
}
