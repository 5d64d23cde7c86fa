package court_test

import (
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

var (
	// writeTodoScript completes an edict with one step, in which 兵部 writes todo.py.
	writeTodoScript = fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"))
	errTemporalDown = errors.New("connection refused")
)

func requireErrorCode(t *testing.T, code i18n.Code, err error) {
	t.Helper()
	require.True(t, code.Is(err), "expected %v, actual %v", code, err)
}

// storeEdictInState records an edict that has no workflow.
func storeEdictInState(t *testing.T, c *courttest.Court, id edict.ID, state edict.State, steps ...edict.Step) {
	t.Helper()
	text := "Work on " + string(id)
	record := edict.New(id, text, time.Now())
	record.State, record.Steps = state, steps
	_, err := c.Store.Create(t.Context(), record, text)
	require.NoError(t, err)
}

// createFileTree returns a new directory with files, which maps paths to contents.
func createFileTree(t *testing.T, files map[string]string) string {
	t.Helper()
	directory := t.TempDir()
	for path, content := range files {
		require.NoError(t, config.WriteText(filepath.Join(directory, path), []byte(content)))
	}
	return directory
}

// startStalledEdict returns an edict whose step gets no reply from the model until allowReplies is called.
func startStalledEdict(t *testing.T) (c *courttest.Court, id edict.ID, allowReplies func()) {
	t.Helper()
	var isReplying atomic.Bool
	c = courttest.New(t, writeTodoScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if isReplying.Load() {
			return writeTodoScript(call)
		}
		return courttest.WaitForDisconnect(call)
	}))
	id = c.Issue(court.Request{Text: "Write a TODO tool"}).ID
	c.WaitForCalls(edict.StageExecute, 1)
	return c, id, func() { isReplying.Store(true) }
}

func mustSendOrder(t *testing.T, c *courttest.Court, id edict.ID, order edict.Order) court.View {
	t.Helper()
	view, err := c.Edicts.SendOrder(t.Context(), id, order, false)
	require.NoError(t, err)
	return view
}

func TestRejectedIssueRecordsNothing(t *testing.T) {
	c := courttest.New(t, writeTodoScript, courttest.WithoutLongRunningWorker())
	storeEdictInState(t, c, "open", edict.Paused)
	regularFile := filepath.Join(createFileTree(t, map[string]string{"file": "text"}), "file")
	for name, test := range map[string]struct {
		request  court.Request
		expected i18n.Code
	}{
		"unknown stage":              {court.Request{PauseAfterStage: "lunch"}, i18n.BadUntil},
		"invalid ID":                 {court.Request{ID: "a/b"}, i18n.BadID},
		"detached without a worker":  {court.Request{Detach: true}, i18n.NeedsWorker},
		"cost cap without a price":   {court.Request{Budget: edict.Budget{Cost: 1}}, i18n.PriceNeeded},
		"output below a file":        {court.Request{OutputDir: filepath.Join(regularFile, "out")}, i18n.OutNotWritable},
		"follow-up to an open edict": {court.Request{After: "open"}, i18n.FollowUpNotTerminal},
		"follow-up to no edict":      {court.Request{After: "missing"}, i18n.UnknownEdict},
	} {
		t.Run(name, func(t *testing.T) {
			test.request.Text = "Write a TODO tool"
			_, err := c.Edicts.Issue(t.Context(), test.request)
			requireErrorCode(t, test.expected, err)
		})
	}
	page, err := c.Records.List(t.Context(), court.Query{})
	require.NoError(t, err)
	require.Len(t, page.Edicts, 1)
	require.Empty(t, c.Model.Calls())
}

func TestIssueIsIdempotentByID(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	request := court.Request{ID: "todo", Text: "Write a TODO tool"}
	c.Run(request)
	require.Equal(t, edict.Done, c.Issue(request).State)
	require.Len(t, c.Model.Calls(edict.StageDraft), 1)

	request.Text = "Write another tool"
	_, err := c.Edicts.Issue(t.Context(), request)
	requireErrorCode(t, i18n.IDTaken, err)
}

func TestUnconfirmedEdictStartsWhenReconciled(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	c.Temporal.SetRequestError(errTemporalDown)
	_, err := c.Edicts.Issue(t.Context(), court.Request{ID: "todo", Text: "Write a TODO tool"})
	unconfirmed, ok := errors.AsType[*court.UnconfirmedError](err)
	require.True(t, ok, err)
	require.Equal(t, edict.ID("todo"), unconfirmed.ID)
	require.ErrorIs(t, err, errTemporalDown)
	require.ErrorContains(t, err, "todo")

	c.Temporal.SetRequestError(nil)
	require.NoError(t, c.Workflows.Reconcile(t.Context(), "todo", court.ModeExecute))
	c.WaitForState("todo", edict.Done)
}

func TestCheckReadinessReportsInvalidSettings(t *testing.T) {
	c := courttest.New(t, nil)
	require.NoError(t, c.Edicts.CheckReadiness(t.Context()))
	c.WriteHomeFile(config.FileName, "no_such_setting: 1")
	require.ErrorContains(t, c.Edicts.CheckReadiness(t.Context()), "no_such_setting")
}

func TestFollowReportsEachEventOnce(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	id := c.Issue(court.Request{Text: "Write a TODO tool"}).ID
	var followed []edict.Event
	view, err := c.Edicts.Follow(t.Context(), id, 0, func(_ court.View, events []edict.Event) { followed = append(followed, events...) })
	require.NoError(t, err)
	require.Equal(t, edict.Done, view.State)
	stored, err := c.Records.ListEvents(t.Context(), id, 0)
	require.NoError(t, err)
	require.Equal(t, stored, followed)
}

func TestPauseStopsWorkUntilResume(t *testing.T) {
	c, id, allowReplies := startStalledEdict(t)
	require.Len(t, c.Records.ListActiveWork(id), 1)
	require.Equal(t, edict.Paused, mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause}).State)
	require.Equal(t, edict.Paused, mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause}).State)
	require.NoError(t, c.Records.WaitForActiveWork(t.Context(), id))
	require.Empty(t, c.Records.ListActiveWork(id))

	_, err := c.Edicts.SendOrder(t.Context(), id, edict.Order{Verb: edict.Resume, Budget: edict.Budget{Cost: 1}}, false)
	requireErrorCode(t, i18n.PriceNeeded, err)

	allowReplies()
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume})
	c.WaitForState(id, edict.Done)
	_, err = c.Edicts.SendOrder(t.Context(), id, edict.Order{Verb: edict.Resume}, false)
	requireErrorCode(t, i18n.AlreadyEnded, err)
}

func TestResumeChangesBaseURLOnlyAfterBlocking(t *testing.T) {
	c, id, _ := startStalledEdict(t)
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause})
	otherModel := &fake.Model{Script: writeTodoScript}
	otherServer := httptest.NewServer(otherModel)
	t.Cleanup(otherServer.Close)
	c.SetEnv("OPENAI_BASE_URL", otherServer.URL+"/v1")

	mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume})
	blocked := c.WaitForState(id, edict.Blocked)
	require.Equal(t, edict.CauseBaseURL, blocked.Cause)
	require.Equal(t, c.ModelURL, blocked.Record.Route.BaseURL)
	require.Zero(t, otherModel.RequestCount())

	mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume})
	done := c.WaitForState(id, edict.Done)
	require.Equal(t, edict.Route{BaseURL: otherServer.URL + "/v1", Model: fake.ModelName}, done.Record.Route)
}

func TestResumeAndRetryAdoptModelOfProcess(t *testing.T) {
	c, id, _ := startStalledEdict(t)
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause})
	c.SetEnv("SANSHENG_MODEL", "second")
	resumed := mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume})
	require.Equal(t, edict.Route{BaseURL: c.ModelURL, Model: "second"}, resumed.Record.Route)

	mustSendOrder(t, c, id, edict.Order{Verb: edict.Cancel})
	c.SetEnv("SANSHENG_MODEL", "third")
	retried, err := c.Edicts.Retry(t.Context(), id, court.RetryOptions{}, false)
	require.NoError(t, err)
	require.Equal(t, edict.Route{BaseURL: c.ModelURL, Model: "third"}, retried.Record.Route)
}

func TestRetryContinuesCancelledEdict(t *testing.T) {
	c, id, allowReplies := startStalledEdict(t)
	_, err := c.Edicts.Retry(t.Context(), id, court.RetryOptions{}, false)
	requireErrorCode(t, i18n.NotRetryable, err)
	require.Equal(t, edict.Cancelled, mustSendOrder(t, c, id, edict.Order{Verb: edict.Cancel}).State)

	allowReplies()
	_, err = c.Edicts.Retry(t.Context(), id, court.RetryOptions{}, false)
	require.NoError(t, err)
	c.WaitForState(id, edict.Done)
	require.Len(t, c.Model.Calls(edict.StageDraft), 1, "the approved plan is kept")
}

func TestLongAnswerReachesDrafterInFull(t *testing.T) {
	const answerSuffix = "use SQLite"
	c := courttest.New(t, writeTodoScript.WithStage(edict.StageDraft, func(call fake.Call) fake.Reply {
		if strings.Contains(call.Text(), answerSuffix) {
			return writeTodoScript(call)
		}
		return fake.AskQuestion("Which database?")
	}))
	view := c.Run(court.Request{Text: "Write a TODO tool"})
	require.Equal(t, "Which database?", view.Question)

	answer := strings.Repeat("context ", 9000) + answerSuffix
	answered := mustSendOrder(t, c, view.ID, edict.Order{Verb: edict.SubmitRuling, Ruling: edict.RulingAnswer, Text: answer})
	require.Equal(t, edict.HashOf([]byte(answer)), answered.Record.UserInputs[0].Text)
	c.WaitForState(view.ID, edict.Done)
}

func TestOrderRestartsWorkflowWhoseHistoryIsLost(t *testing.T) {
	c, id, allowReplies := startStalledEdict(t)
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause})
	require.NoError(t, c.Temporal.DeleteHistory(string(id)))

	allowReplies()
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Resume})
	c.WaitForState(id, edict.Done)
}

func TestOrderToTerminatedWorkflowCancelsEdict(t *testing.T) {
	c, id, _ := startStalledEdict(t)
	mustSendOrder(t, c, id, edict.Order{Verb: edict.Pause})
	require.NoError(t, c.Temporal.TerminateWorkflow(t.Context(), string(id), "", "by an operator"))

	_, err := c.Edicts.SendOrder(t.Context(), id, edict.Order{Verb: edict.Resume}, false)
	requireErrorCode(t, i18n.AlreadyEnded, err)
	require.Contains(t, c.WaitForState(id, edict.Cancelled).Reason, enums.WORKFLOW_EXECUTION_STATUS_TERMINATED.String())
}

func TestOrderDuringOutageIsUnconfirmed(t *testing.T) {
	c, id, _ := startStalledEdict(t)
	c.Temporal.SetRequestError(errTemporalDown)
	_, err := c.Edicts.SendOrder(t.Context(), id, edict.Order{Verb: edict.Pause}, false)
	requireErrorCode(t, i18n.OrderUnconfirmed, err)
}

func requireFileContent(t *testing.T, expected, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, expected, string(content))
}
