// Package courttest provides a real court for tests, with a scripted model and no Temporal server.
//
//	c := courttest.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py")))
//	id := c.Issue(court.Request{Text: "write a TODO tool"}).ID
//	view := c.WaitForState(id, edict.Done)
//
// The store, the workflows and the activities are the real ones. Each workflow runs in the SDK's test environment, behind
// [Temporal]. Timers and retries take real time, so a test should block an edict with a failure that is not retried.
// A script that waits must return when [fake.Call].Disconnected is closed, as [WaitForDisconnect] does.
//
// The package imports court, so court's own tests use it from package court_test.
package courttest

import (
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/activities"
	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/engine/snapshot"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

const (
	waitTimeout  = time.Minute
	pollInterval = 5 * time.Millisecond
)

// Court is a [court.Court] on a temporary home, with what a test needs to arrange and inspect it. It is shut down when the
// test ends, even if edicts are still open. Its helpers fail the test, so call them from the test's goroutine.
type Court struct {
	*court.Court
	Store    *store.Store
	Temporal *Temporal
	// Model is served at ModelURL, which is the default value of OPENAI_BASE_URL.
	Model    *fake.Model
	ModelURL string

	t          testing.TB
	configYAML string
	env        sync.Map
}

// Option configures a [Court] before its settings are loaded.
type Option func(*Court)

// WithEnv sets an environment variable. The court does not see the environment of the process.
func WithEnv(name, value string) Option { return func(c *Court) { c.SetEnv(name, value) } }

// WithConfig sets the content of config.yaml.
func WithConfig(yaml string) Option { return func(c *Court) { c.configYAML = yaml } }

// WithoutLongRunningWorker makes the engine report that work stops when the command exits.
func WithoutLongRunningWorker() Option {
	return func(c *Court) { c.Temporal.hasLongRunningWorker = false }
}

// WithRemoteEngine makes the engine report that another process does the work.
func WithRemoteEngine() Option { return func(c *Court) { c.Temporal.isRemote = true } }

// New returns a court whose model replies with script. script may be nil if the test calls no model.
func New(t testing.TB, script fake.Script, options ...Option) *Court {
	t.Helper()
	c := &Court{t: t, Model: &fake.Model{Script: script}, Temporal: newTemporal()}
	c.SetEnv("SANSHENG_HOME", t.TempDir())
	server := httptest.NewServer(c.Model)
	t.Cleanup(server.Close)
	c.ModelURL = server.URL + "/v1"
	c.SetEnv("OPENAI_BASE_URL", c.ModelURL)
	c.SetEnv("SANSHENG_MODEL", fake.ModelName)
	c.SetEnv("PIP_NO_INDEX", "1") // otherwise a step with a document output would download the skill's packages
	for _, option := range options {
		option(c)
	}
	if c.configYAML != "" {
		require.NoError(t, config.WriteText(config.Home(c.GetEnv("SANSHENG_HOME")).Path(config.FileName), []byte(c.configYAML)))
	}

	settings, err := config.LoadForReading(c.GetEnv, agents.ValidateSettings)
	require.NoError(t, err)
	homeID, err := settings.Home.GetIdentity()
	require.NoError(t, err)
	c.Store, err = store.OpenSQLiteRelaxedSync(t.Context(), settings.Home.DataPath("store.db"))
	require.NoError(t, err)
	reader, caller := snapshot.NewReader(c.Store), router.New(settings, c.Store, homeID)
	acts := activities.New(settings, reader, caller, homeID)
	c.Court = court.New(court.Dependencies{Reader: reader, Settings: settings, Engine: c.Temporal, Caller: caller, Progress: acts.Progress, HomeID: homeID})
	c.Temporal.activities, c.Temporal.scheduleService = acts, c.Schedules
	t.Cleanup(func() {
		c.Temporal.shutDown()
		require.NoError(t, acts.Close())
		_ = c.Store.Close() // a test may have closed it to simulate an outage
	})
	return c
}

// GetEnv returns a variable of the court's environment. It is a [config.Env].
func (c *Court) GetEnv(name string) string {
	value, _ := c.env.Load(name)
	text, _ := value.(string)
	return text
}

// SetEnv sets a variable of the court's environment. It takes effect when the settings are next reloaded.
func (c *Court) SetEnv(name, value string) { c.env.Store(name, value) }

// WriteHomeFile writes a file such as [config.FileName]. path is relative to the home.
func (c *Court) WriteHomeFile(path, content string) {
	c.t.Helper()
	require.NoError(c.t, config.WriteText(c.Settings.Home.Path(path), []byte(content)))
}

// Issue issues an edict, and does not wait for it.
func (c *Court) Issue(request court.Request) court.View {
	c.t.Helper()
	view, err := c.Edicts.Issue(c.t.Context(), request)
	require.NoError(c.t, err)
	return view
}

// Run issues an edict, and returns it once it has ended or needs the user.
func (c *Court) Run(request court.Request) court.View {
	c.t.Helper()
	view, err := c.Edicts.Follow(c.t.Context(), c.Issue(request).ID, 0, nil)
	require.NoError(c.t, err)
	return view
}

// WaitForState returns the edict once it is in state. It fails the test as soon as the edict ends in another state.
func (c *Court) WaitForState(id edict.ID, state edict.State) court.View {
	c.t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(pollInterval) {
		view, err := c.Records.Get(c.t.Context(), id)
		require.NoError(c.t, err)
		if view.State == state {
			return view
		}
		if view.State.IsEnded() || time.Now().After(deadline) {
			c.t.Fatalf("edict %s is %s, expected %s: %s", id, view.State, state, view.Reason)
		}
	}
}

// WaitForCalls returns the model's calls for stage once there are at least count.
func (c *Court) WaitForCalls(stage edict.Stage, count int) []fake.Call {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return len(c.Model.Calls(stage)) >= count }, waitTimeout, pollInterval, "expected %d calls for stage %s", count, stage)
	return c.Model.Calls(stage)
}

// WaitForDisconnect is a [fake.Script] that never replies, which keeps an edict working until it is halted.
func WaitForDisconnect(call fake.Call) fake.Reply {
	<-call.Disconnected
	return fake.Reply{}
}
