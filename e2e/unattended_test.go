package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/chat"
	"sansheng/internal/llm/fake"
)

// startWebhook returns the function that lists the notifications so far, each as "TYPE ID".
func startWebhook(c *harness.Court) (listNotifications func() []string) {
	var mu sync.Mutex
	var notifications []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notification chat.Notification
		if json.NewDecoder(r.Body).Decode(&notification) == nil && notification.Edict != nil {
			mu.Lock()
			defer mu.Unlock()
			notifications = append(notifications, string(notification.Topic)+" "+string(notification.Edict.ID))
		}
	}))
	c.T.Cleanup(server.Close)
	c.Env["HOOK_URL"], c.Env["HOOK_SECRET"] = server.URL, "secret"
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(notifications)
	}
}

// failRequests has the provider answer 503 to the first failureCount requests of each edict in ids.
func failRequests(c *harness.Court, failureCount int64, ids ...string) {
	requestCounts := make([]atomic.Int64, len(ids))
	interceptRequests(c, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		index := slices.Index(ids, r.Header.Get("X-Sansheng-Edict"))
		return index >= 0 && requestCounts[index].Add(1) <= failureCount && rejectRequest(w, http.StatusServiceUnavailable, "overloaded")
	})
}

func TestWorkerResumesAfterOutageAndNotifiesOnce(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	failRequests(c, 2, "adjourned", "e1")
	listNotifications := startWebhook(c)
	c.Configure("providers: {default: {tries: 1}}\nnotify: {mine: {via: webhook, url_env: HOOK_URL, secret_env: HOOK_SECRET}}")
	c.StartWorker()
	require.NotZero(t, c.RunForEdict(exitWaiting, "issue", "Write a tool", "--id", "e1").RetryAt)
	c.WaitUntil("the done notification arrives", func() bool { return slices.Contains(listNotifications(), "done e1") })
	require.Equal(t, []string{"blocked e1", "done e1"}, listNotifications())

	c.Run(exitWaiting, "issue", "Write a tool", "--id", "adjourned")
	c.Run(exitOK, "adjourn")
	view := c.RunForEdict(exitOK, "show", "adjourned")
	require.Equal(t, edict.Paused, view.State)
	require.Zero(t, view.RetryAt)
}

func TestStarterDoesNotResumeAnotherEdict(t *testing.T) {
	t.Parallel()
	var retryAt atomic.Pointer[time.Time]
	c := harness.New(t, func(call fake.Call) fake.Reply {
		if call.Edict == "unrelated" { // keeps this starter as the host until the retry timer of e1 fires
			time.Sleep(time.Until(retryAt.Load().Add(2 * time.Second)))
		}
		return oneStepScript(call)
	})
	failRequests(c, 1, "e1")
	c.Configure("providers: {default: {tries: 1}}")
	retryAt.Store(new(c.RunForEdict(exitWaiting, "issue", "Write a tool", "--id", "e1").RetryAt))
	c.Run(exitOK, "issue", "Write another", "--id", "unrelated")
	view := c.RunForEdict(exitOK, "show", "e1")
	require.Equal(t, edict.Blocked, view.State)
	require.Equal(t, 1, view.Usage.Calls)

	c.StartWorker()
	c.WaitForState("e1", edict.Done)
}

func TestReadingAndHaltingWorkWhileSettingsAreInvalid(t *testing.T) {
	t.Parallel()
	settingsInvalidated := make(chan struct{})
	c := harness.New(t, oneStepScript.WithStage(edict.StageReview, func(call fake.Call) fake.Reply {
		select {
		case <-settingsInvalidated:
		case <-call.Disconnected:
		}
		if call.Edict != "running" {
			<-call.Disconnected
		}
		return fake.Approve()
	}))
	worker := c.StartWorker()
	for _, id := range []string{"running", "e1", "e2"} {
		c.Run(exitOK, "issue", "Write a tool", "--id", id, "--detach")
	}
	c.Configure("\nbudgte: {}")
	close(settingsInvalidated)
	c.WaitForState("running", edict.Done)
	newAPIClient(c).requireStatus(http.StatusOK, "GET /edicts/e1", "")
	c.Run(exitOK, "pause", "e1")
	require.Equal(t, edict.Cancelled, c.RunForEdict(exitOK, "cancel", "e2").State)
	worker.Signal(os.Interrupt).RequireExitCode(exitOK)

	for _, args := range [][]string{
		{"show", "e1"},
		{"list"},
		{"log", "e1"},
		{"export", "running", "--out", "exported"},
		{"backup", "backup.tar.gz"},
	} {
		require.Contains(t, c.Run(exitOK, args...).Stderr(), "config.yaml line 2", args)
	}
	for _, args := range [][]string{{"issue", "Write a tool"}, {"resume", "e1"}, {"retry", "e2"}, {"say", "Hello"}} {
		require.Contains(t, c.Run(exitUsage, args...).Stderr(), "config.yaml line 2", args)
	}
	require.Equal(t, edict.Cancelled, c.RunForEdict(exitOK, "cancel", "e1").State)
}

func TestLongestAmendmentIsAccepted(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.StartWorker()
	c.Run(exitWaiting, "issue", "Write a tool", "--id", "e1", "--until", "draft")
	amendment := strings.Repeat("<", edict.MaxTextBytes)
	body, err := json.Marshal(map[string]string{"amend": amendment})
	require.NoError(t, err)
	var view court.View
	newAPIClient(c).requireJSON(&view, "POST /api/v1/edicts/e1/resume", string(body))
	require.NotEqual(t, edict.Paused, view.State)
	require.Equal(t, edict.HashOf([]byte(amendment)), c.WaitForState("e1", edict.Done).UserInputs[0].Text)
}
