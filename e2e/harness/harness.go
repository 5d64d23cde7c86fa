// Package harness runs the real programs against a fake model, with a separate home for each test.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	c := harness.New(t, fake.ApproveAll(fake.NewMinistryTasks()...))
//	view := c.RunForEdict(0, "issue", "write six files")
package harness

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	_ "sansheng/internal/app" // compiled before the test timeout starts, so that building the programs only links
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	_ "sansheng/internal/frontend/terminal" // likewise precompiled
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/sandbox"
)

// Timeout limits every wait in a test. It detects hangs and is not a performance requirement.
const Timeout = 2 * time.Minute

const pollInterval = 5 * time.Millisecond

// programsDirEnv is the environment variable that names a directory with starter and worker prebuilt.
const programsDirEnv = "SANSHENG_TEST_PROGRAMS"

var binDir string

// Main runs a package's tests, and removes the programs that they built.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "sansheng-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	// Most tests wait for other processes more than they compute. A -parallel flag, parsed later, still applies.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	m.Run()
}

var buildPrograms = newBuildOnce("sansheng/starter", "sansheng/worker")

// newBuildOnce returns a function that builds packages once. Without debug information they link in a third of the time.
func newBuildOnce(packages ...string) func() error {
	return sync.OnceValue(func() error {
		output, err := exec.Command("go", append([]string{"build", "-ldflags=-s -w", "-o", binDir}, packages...)...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	})
}

// BuildProgram returns the path of starter or worker, built from the tree under test.
func BuildProgram(t testing.TB, name string) string {
	if dir := os.Getenv(programsDirEnv); dir != "" {
		return filepath.Join(dir, name)
	}
	require.NoError(t, buildPrograms())
	return filepath.Join(binDir, name)
}

// Court is a home, a working directory and a fake provider.
type Court struct {
	T         testing.TB
	Home, Dir string
	Model     *fake.Model
	// Env overrides the test process's environment, from which the user's settings have been removed.
	Env map[string]string

	db *store.Store
}

// New returns a court on which nothing is running yet.
func New(t testing.TB, script fake.Script) *Court {
	c := &Court{T: t, Home: filepath.Join(t.TempDir(), "home"), Dir: t.TempDir()}
	var baseURL string
	c.Model, baseURL = c.StartProvider(script)
	c.Env = map[string]string{
		"SANSHENG_HOME": c.Home, "SANSHENG_LISTEN": "127.0.0.1:0", "OPENAI_BASE_URL": baseURL, "SANSHENG_MODEL": fake.ModelName,
		"PIP_NO_INDEX": "1", // otherwise a step with a document output would download the skill's packages
	}
	return c
}

// StartProvider starts a fake provider, and returns its model and base URL.
func (c *Court) StartProvider(script fake.Script) (*fake.Model, string) {
	model := &fake.Model{Script: script}
	server := httptest.NewServer(model)
	c.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return model, server.URL + "/v1"
}

func (c *Court) buildEnv() []string {
	removedPrefixes := []string{"SANSHENG_", "OPENAI_", "ANTHROPIC_", "TEMPORAL_", "LANG=", "LC_"}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return slices.ContainsFunc(removedPrefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// Configure writes config.yaml.
func (c *Court) Configure(format string, args ...any) {
	c.WriteFile(filepath.Join(c.Home, "config.yaml"), fmt.Sprintf(format, args...))
}

func (c *Court) resolvePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

// WriteFile writes a file. A relative name is resolved against the working directory.
func (c *Court) WriteFile(name, content string) {
	require.NoError(c.T, config.WriteText(c.resolvePath(name), []byte(content)))
}

// ReadFile reads a file. A relative name is resolved against the working directory.
func (c *Court) ReadFile(name string) string {
	c.T.Helper()
	content, err := os.ReadFile(c.resolvePath(name))
	require.NoError(c.T, err)
	return string(content)
}

// ReadMemorial returns the memorial that was delivered to the edict's default output directory.
func (c *Court) ReadMemorial(id edict.ID) string {
	c.T.Helper()
	return c.ReadFile(fmt.Sprintf("edicts/%s/records/%[1]s-memorial.md", id))
}

// Run runs starter, and requires exitCode.
func (c *Court) Run(exitCode int, args ...string) *Process {
	c.T.Helper()
	return c.Start(args...).RequireExitCode(exitCode)
}

// RunJSON runs starter with --json, and decodes its output into value.
func (c *Court) RunJSON(exitCode int, value any, args ...string) {
	c.T.Helper()
	p := c.Run(exitCode, append(args, "--json")...)
	require.NoError(c.T, json.Unmarshal([]byte(p.Stdout()), value), p.Stdout())
}

// RunForEdict is RunJSON for a command that prints an edict.
func (c *Court) RunForEdict(exitCode int, args ...string) (view court.View) {
	c.T.Helper()
	c.RunJSON(exitCode, &view, args...)
	return view
}

// StartWorker starts a worker, and returns once it is the host or on standby.
func (c *Court) StartWorker() *Process {
	c.T.Helper()
	p := c.Launch(exec.Command(BuildProgram(c.T, "worker")))
	c.WaitUntil("the worker is up", func() bool { return p.Stdout() != "" || p.HasExited() })
	require.False(c.T, p.HasExited(), p.Stderr())
	return p
}

// GetConnectionEnv returns the variables that `starter env` prints.
func (c *Court) GetConnectionEnv() (env map[string]string) {
	c.T.Helper()
	c.RunJSON(0, &env, "env")
	return env
}

// OpenStore opens the court's store.
func (c *Court) OpenStore() *store.Store {
	c.T.Helper()
	if databaseURL := c.Env["SANSHENG_DATABASE_URL"]; databaseURL != "" {
		if c.db == nil { // reuse the pool: PostgreSQL limits connections
			c.db = c.closeOnCleanup(store.OpenPostgres(context.Background(), databaseURL))
		}
		return c.db
	}
	home := config.Home(c.Home)
	require.NoError(c.T, home.Prepare())
	return c.closeOnCleanup(store.OpenSQLite(context.Background(), home.DataPath("store.db")))
}

func (c *Court) closeOnCleanup(db *store.Store, err error) *store.Store {
	c.T.Helper()
	require.NoError(c.T, err)
	c.T.Cleanup(func() { _ = db.Close() })
	return db
}

// WaitUntil polls condition until it returns true, and fails the test after Timeout.
func (c *Court) WaitUntil(description string, condition func() bool) {
	c.T.Helper()
	deadline := time.Now().Add(Timeout)
	for !condition() {
		require.True(c.T, time.Now().Before(deadline), "timed out waiting until %s", description)
		time.Sleep(pollInterval)
	}
}

// WaitForState waits until the edict is in state, and returns its record.
func (c *Court) WaitForState(id edict.ID, state edict.State) (record edict.Record) {
	c.T.Helper()
	db := c.OpenStore()
	c.WaitUntil(fmt.Sprintf("%s is %s", id, state), func() bool {
		record, _ = db.GetRecord(context.Background(), id)
		return record.State == state
	})
	return record
}

// RequireSandbox ends the test if this machine has no working sandbox.
func RequireSandbox(t testing.TB) { testutil.SkipOnError(t, checkSandbox()) }

var checkSandbox = sync.OnceValue(func() error { return sandbox.New(sandbox.Options{}).CheckReady(context.Background()) })
