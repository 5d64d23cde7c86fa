package workflows_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/router"
)

// maxPayloadSize is the Temporal server's default limit.
const maxPayloadSize = 2 << 20

// testEngine connects a court to the SDK's test environment, in which the test itself starts each workflow.
type testEngine struct {
	client.Client
	signal func(verb string, order any) error
}

func (e *testEngine) Connect(context.Context, court.EngineMode) (client.Client, error) { return e, nil }
func (e *testEngine) IsRemote() bool                                                   { return false }
func (e *testEngine) HasLongRunningWorker() bool                                       { return true }

func (e *testEngine) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, nil
}

func (e *testEngine) SignalWorkflow(_ context.Context, _, _, verb string, order any) error {
	payload, err := converter.GetDefaultDataConverter().ToPayload(order)
	if err != nil {
		return err
	}
	if len(payload.GetData()) > maxPayloadSize {
		return errors.New("blob data size exceeds limit")
	}
	return e.signal(verb, order)
}

func (env *testEnv) newCourt(engine court.Engine) *court.Court {
	return court.New(court.Dependencies{Reader: snapshot.NewReader(env.db), Settings: env.settings, Engine: engine, Caller: router.New(env.settings, env.db, "home"), HomeID: "home"})
}

func (env *testEnv) writeConfig(t *testing.T, content string) {
	require.NoError(t, config.WriteText(env.settings.Home.Path(config.FileName), []byte(content)))
}

// executeSQL changes the store through a connection of its own.
func (env *testEnv) executeSQL(t *testing.T, statement string) {
	db, err := sql.Open("sqlite", "file:"+env.settings.Home.DataPath("store.db")+"?_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), statement)
	require.NoError(t, err)
}

func (r *workflowRun) loadRecord(t *testing.T) edict.Record {
	record, err := r.env.db.GetRecord(t.Context(), r.id)
	require.NoError(t, err)
	return record
}

// runWhenBlocked calls action at the first moment after delay, on the test clock, at which the edict is blocked.
func (r *workflowRun) runWhenBlocked(t *testing.T, delay time.Duration, action func()) {
	r.RegisterDelayedCallback(func() {
		if r.loadRecord(t).State == edict.Blocked {
			action()
			return
		}
		r.runWhenBlocked(t, time.Second, action)
	}, delay)
}

// throttleClock keeps an idle environment from skipping to the workflow's timeout before an order arrives.
func (r *workflowRun) throttleClock() {
	r.RegisterDelayedCallback(func() {
		time.Sleep(time.Millisecond)
		r.throttleClock()
	}, time.Minute)
}

// runConcurrently runs the workflow, and calls sendOrders once the edict is in state.
func (r *workflowRun) runConcurrently(t *testing.T, state edict.State, sendOrders func()) edict.Record {
	r.throttleClock()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		r.ExecuteWorkflow(edict.Workflow, edict.Input{})
	}()
	require.Eventually(t, func() bool { return r.loadRecord(t).State == state }, time.Minute, 5*time.Millisecond)
	sendOrders()
	<-finished
	require.NoError(t, r.GetWorkflowError())
	return r.loadRecord(t)
}
