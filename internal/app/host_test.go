package app

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

const (
	waitTimeout      = time.Minute
	waitPollInterval = 10 * time.Millisecond
	// questionEdictID is the edict for which the model asks a question until it has received userAnswer.
	questionEdictID = edict.ID("question")
	userAnswer      = "Use the second quarter."
)

// testHome is an empty home and a scripted model.
type testHome struct {
	t     *testing.T
	env   map[string]string
	model *fake.Model
}

func newTestHome(t *testing.T) *testHome {
	approve := fake.ApproveAll(fake.NewTask("s1", "libu", "report.md"))
	model := &fake.Model{Script: func(call fake.Call) fake.Reply {
		if call.Edict == questionEdictID && call.Stage == edict.StageDraft && !strings.Contains(call.Text(), userAnswer) {
			return fake.AskQuestion("Which quarter?")
		}
		return approve(call)
	}}
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	return &testHome{t: t, model: model, env: map[string]string{
		"SANSHENG_HOME": t.TempDir(), "SANSHENG_LISTEN": "127.0.0.1:0", "SANSHENG_MODEL": fake.ModelName, "OPENAI_BASE_URL": server.URL + "/v1",
	}}
}

// testHost is a long-running process on a testHome.
type testHost struct {
	*Host
	t *testing.T
	// close may be called before the test ends.
	close   func()
	notices chan error
	// addresses receives the address once, when this process becomes the host.
	addresses chan Address
}

func (home *testHome) startHost() *testHost {
	t := home.t
	t.Helper()
	settings, err := config.Load(func(name string) string { return home.env[name] })
	require.NoError(t, err)
	h := &testHost{t: t, notices: make(chan error, 16), addresses: make(chan Address, 1)}
	h.Host, err = Open(t.Context(), settings, Options{
		Log: zap.NewNop(), IsLongRunning: true,
		OnNotice:  func(notice error) { h.notices <- notice },
		OnHosting: func(address Address, _ []edict.ID) { h.addresses <- address },
	})
	require.NoError(t, err)
	h.close = sync.OnceFunc(func() { assert.NoError(t, h.Close(context.WithoutCancel(t.Context()), waitTimeout)) })
	t.Cleanup(h.close)
	_, err = h.Connect(t.Context(), court.ModeExecute)
	require.NoError(t, err)
	return h
}

func (h *testHost) issueEdict(id edict.ID, stopAfterStage edict.Stage) {
	h.t.Helper()
	_, err := h.Court.Edicts.Issue(h.t.Context(), court.Request{ID: id, Text: "Write a report", PauseAfterStage: stopAfterStage})
	require.NoError(h.t, err)
}

func (h *testHost) sendOrder(id edict.ID, order edict.Order) {
	h.t.Helper()
	_, err := h.Court.Edicts.SendOrder(h.t.Context(), id, order, false)
	require.NoError(h.t, err)
}

func (h *testHost) waitForState(id edict.ID, expected edict.State) {
	h.t.Helper()
	require.EventuallyWithT(h.t, func(t *assert.CollectT) {
		record, err := h.store.GetRecord(h.t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, expected, record.State, record.Reason)
	}, waitTimeout, waitPollInterval)
}

func TestHomeSurvivesTemporalSchemaChange(t *testing.T) {
	home := newTestHome(t)
	originalHost := home.startHost()
	originalHost.issueEdict("paused", edict.StageReview)
	originalHost.issueEdict(questionEdictID, "")
	_, err := originalHost.Court.Schedules.Add(t.Context(), court.Schedule{Name: "leap-day", When: "0 0 29 2 *", Zone: "UTC", Job: court.Job{Kind: court.BriefingJob}})
	require.NoError(t, err)
	originalHost.waitForState("paused", edict.Paused)
	originalHost.waitForState(questionEdictID, edict.AwaitingRuling)
	originalHost.close()
	require.Empty(t, originalHost.notices)
	temporalPath := originalHost.settings.Home.DataPath(temporalDir)
	require.NoError(t, os.WriteFile(filepath.Join(temporalPath, "db", "schema-version"), []byte("0.0 0.0\n"), 0o600))

	upgradedHost := home.startHost()
	previousFiles, err := filepath.Glob(filepath.Join(temporalPath, "db-before-*", "history.db"))
	require.NoError(t, err)
	require.Len(t, previousFiles, 1)
	require.Len(t, upgradedHost.notices, 1)
	notice := <-upgradedHost.notices
	require.True(t, i18n.TemporalDatabasesReplaced.Is(notice), notice)
	require.ErrorContains(t, notice, filepath.Dir(previousFiles[0]))
	require.EventuallyWithT(t, func(collector *assert.CollectT) {
		_, err := upgradedHost.client.ScheduleClient().GetHandle(t.Context(), "sansheng-leap-day").Describe(t.Context())
		require.NoError(collector, err)
	}, waitTimeout, waitPollInterval)
	upgradedHost.sendOrder("paused", edict.Order{Verb: edict.Resume})
	upgradedHost.waitForState("paused", edict.Done)
	require.Len(t, home.model.Calls(edict.StageDraft), 2, "each edict has had one draft call, and neither was repeated")
	upgradedHost.close()

	restartedHost := home.startHost()
	require.Empty(t, restartedHost.notices)
	restartedHost.waitForState(questionEdictID, edict.AwaitingRuling)
	restartedHost.sendOrder(questionEdictID, edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingAnswer, Text: userAnswer})
	restartedHost.waitForState(questionEdictID, edict.Done)
}

func TestClientTakesOverWhenHostCloses(t *testing.T) {
	home := newTestHome(t)
	first, second := home.startHost(), home.startHost()
	require.Len(t, first.addresses, 1)
	second.issueEdict("paused", edict.StageReview)
	second.waitForState("paused", edict.Paused)
	require.Empty(t, second.addresses, "only one process hosts")

	first.close()
	_, err := first.Connect(t.Context(), court.ModeExecute)
	require.ErrorContains(t, err, "the court is closing")
	second.sendOrder("paused", edict.Order{Verb: edict.Resume})
	second.waitForState("paused", edict.Done)
	env, err := GetClientEnv(t.Context(), second.settings)
	require.NoError(t, err)
	require.Equal(t, (<-second.addresses).URL, env["SANSHENG_URL"])

	second.close()
	_, err = GetClientEnv(t.Context(), second.settings)
	require.True(t, i18n.NoCourtOpen.Is(err), err)
}

func TestMetricsCountSavedChanges(t *testing.T) {
	host := newTestHome(t).startHost()
	host.issueEdict("paused", edict.StageReview)
	host.waitForState("paused", edict.Paused)
	env, err := GetClientEnv(t.Context(), host.settings)
	require.NoError(t, err)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, env["SANSHENG_URL"]+"/metrics", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+env["SANSHENG_TOKEN"])
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(body), `sansheng_edicts{state="paused"} 1`)
	require.Contains(t, string(body), `sansheng_model_calls_total{agent="zhongshu",model="scripted",outcome="ok",provider="default"} 1`)
}
