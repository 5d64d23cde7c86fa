package workflows_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"sansheng/activities"
	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
	"sansheng/workflows"
)

// testEnv runs the workflow in the SDK's test environment, with the real activities and store.
type testEnv struct {
	home     config.Home
	db       *store.Store
	settings *config.Settings
	// model is served at the base URL in variables, which a test may change before it issues an edict.
	model       *fake.Model
	variables   map[string]string
	activities  *activities.Activities
	scripts     sync.Map // by edict
	issuedCount int
}

func newTestEnv(t *testing.T) *testEnv {
	env := &testEnv{}
	env.model = &fake.Model{DiscardCalls: true, Script: func(call fake.Call) fake.Reply {
		script, _ := env.scripts.Load(call.Edict)
		return script.(fake.Script)(call)
	}}
	server := httptest.NewServer(env.model)
	t.Cleanup(server.Close)
	variables := map[string]string{"SANSHENG_HOME": t.TempDir(), "OPENAI_BASE_URL": server.URL, "SANSHENG_MODEL": fake.ModelName}
	settings, err := config.Load(func(name string) string { return variables[name] })
	require.NoError(t, err)
	require.NoError(t, config.WriteText(settings.Home.Path("config.yaml"), []byte("prices: {scripted: {input: 2, output: 8}}")))
	env.home = settings.Home
	env.db, err = store.OpenSQLiteRelaxedSync(t.Context(), settings.Home.DataPath("store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = env.db.Close() })
	settings.Validate = agents.ValidateSettings
	env.settings, env.variables = settings, variables
	env.activities = activities.New(settings, snapshot.NewReader(env.db), router.New(settings, env.db, "home"), "home")
	return env
}

// workflowRun is one edict in a testEnv.
type workflowRun struct {
	*testsuite.TestWorkflowEnvironment
	env *testEnv
	id  edict.ID
}

func (env *testEnv) issue(t require.TestingT, budget edict.Budget, script func(*workflowRun, fake.Call) fake.Reply) *workflowRun {
	env.issuedCount++
	edictRun := &workflowRun{env: env, id: edict.ID(fmt.Sprint("e", env.issuedCount))}
	env.scripts.Store(edictRun.id, fake.Script(func(call fake.Call) fake.Reply { return script(edictRun, call) }))
	record := edict.New(edictRun.id, "Do the work", time.Now())
	record.Budget = budget
	_, err := env.db.Create(context.Background(), record, "Do the work")
	require.NoError(t, err)
	edictRun.prepare()
	return edictRun
}

func (r *workflowRun) prepare() {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r.TestWorkflowEnvironment = suite.NewTestWorkflowEnvironment().SetTestTimeout(2 * time.Minute).
		SetStartWorkflowOptions(client.StartWorkflowOptions{ID: string(r.id)}).
		SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{&workflows.SignalOrderInterceptor{}}, DeadlockDetectionTimeout: time.Minute})
	r.RegisterWorkflowWithOptions(workflows.Edict, workflow.RegisterOptions{Name: edict.Workflow})
	r.env.activities.Register(r, time.Hour)
	r.env.activities.RegisterBackoff(r)
}

// sendOrderAtHour sends an order at that hour of the test clock, which advances only while the workflow is idle.
func (r *workflowRun) sendOrderAtHour(hour int, verb edict.Verb, argument any) {
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(string(verb), argument) }, time.Duration(hour)*time.Hour)
}

func (r *workflowRun) execute(t require.TestingT, input edict.Input) (store.Entry, []edict.Event) {
	r.ExecuteWorkflow(edict.Workflow, input)
	entry, err := r.env.db.GetEdict(context.Background(), r.id)
	require.NoError(t, err)
	events, err := r.env.db.ListEvents(context.Background(), r.id, 0)
	require.NoError(t, err)
	return entry, events
}

func listStates(events []edict.Event) (states []edict.State) {
	for _, event := range events {
		if event.Kind == edict.EventStateChange {
			states = append(states, edict.State(event.To))
		}
	}
	return states
}
