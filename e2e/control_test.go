package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/support/testutil"
)

// stalledCourt is a court whose model calls block, for every step except s1, until released is set.
type stalledCourt struct {
	*harness.Court
	released atomic.Bool
}

func newStalledCourt(t testing.TB) *stalledCourt {
	c := &stalledCourt{}
	sixStepScript := fake.ApproveAll(fake.NewMinistryTasks()...)
	c.Court = harness.New(t, sixStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Step != "s1" && !c.released.Load() {
			<-call.Disconnected
		}
		return sixStepScript(call)
	}))
	return c
}

func (c *stalledCourt) waitUntilStalled(id edict.ID) {
	db := c.OpenStore()
	c.WaitUntil("one step is done and five calls are open", func() bool {
		record, _ := db.GetRecord(c.T.Context(), id)
		return len(record.Steps.FilterByState(edict.StepDone)) == 1 && c.Model.InFlightCount() == 5
	})
}

func (c *stalledCourt) waitForNoOpenCalls() {
	c.WaitUntil("no call is open", func() bool { return c.Model.InFlightCount() == 0 })
}

func TestPauseAndResume(t *testing.T) {
	t.Parallel()
	c := newStalledCourt(t)
	issue := c.Start("issue", "Write six files", "--id", "e1")
	c.waitUntilStalled("e1")
	require.Equal(t, edict.Paused, c.RunForEdict(exitOK, "pause", "e1", "lunch").State)
	c.waitForNoOpenCalls()
	require.Contains(t, issue.RequireExitCode(exitWaiting).Stdout(), "lunch")
	c.Run(exitOK, "pause", "e1")
	c.Run(exitWaiting, "watch", "e1")
	require.Equal(t, 8, c.Model.RequestCount(), "no call starts while paused")

	c.released.Store(true)
	require.Equal(t, 14, c.RunForEdict(exitOK, "resume", "e1").Usage.Calls, "the usage includes aborted calls")
	require.Equal(t, 1, countStepCalls(c.Court, "s1"))
	require.Len(t, c.Model.Calls(edict.StageDraft, edict.StageReview), 2)
}

func TestInterruptIssueAndWatch(t *testing.T) {
	t.Parallel()
	c := newStalledCourt(t)
	issue := c.Start("issue", "Write six files", "--id", "e1")
	c.waitUntilStalled("e1")
	watch := c.Start("watch", "e1")
	c.WaitUntil("watch prints progress", func() bool { return watch.Stderr() != "" })
	watch.Signal(os.Interrupt).RequireExitCode(exitInterrupted)
	require.Equal(t, edict.Executing, c.RunForEdict(exitOK, "show", "e1").State)

	require.Contains(t, issue.Signal(os.Interrupt).RequireExitCode(exitInterrupted).Stdout(), "starter resume e1")
	require.Equal(t, edict.Paused, c.RunForEdict(exitOK, "show", "e1").State)
}

func TestAmendmentPreservesCompletedSteps(t *testing.T) {
	t.Parallel()
	c := newStalledCourt(t)
	issue := c.Start("issue", "Write six files", "--id", "e1")
	c.waitUntilStalled("e1")
	c.Run(exitOK, "pause", "e1")
	issue.RequireExitCode(exitWaiting)
	c.released.Store(true)
	require.Equal(t, 2, c.RunForEdict(exitOK, "resume", "e1", "--amend", "In French, please").RoundCount)
	require.Equal(t, 1, countStepCalls(c.Court, "s1"))
	for _, call := range c.Model.Calls()[8:] {
		require.Contains(t, call.Text(), "In French, please")
	}
}

func TestCancelAfterCrashMakesNoCall(t *testing.T) {
	t.Parallel()
	c := newStalledCourt(t)
	issue := c.Start("issue", "Write six files", "--id", "e1")
	c.waitUntilStalled("e1")
	issue.Kill()
	require.Equal(t, edict.Cancelled, c.RunForEdict(exitOK, "cancel", "e1").State)
	require.Equal(t, 8, c.Model.RequestCount())
	require.Equal(t, "made by s1\n", c.ReadFile("edicts/e1/hubu.md"))
	c.Run(exitCancelled, "watch", "e1")

	c.released.Store(true)
	c.Run(exitOK, "retry", "e1")
	require.Equal(t, 1, countStepCalls(c.Court, "s1"))
}

func TestHostFailover(t *testing.T) {
	t.Parallel()
	c := newStalledCourt(t)
	host := c.Start("issue", "Write six files", "--id", "e1")
	c.waitUntilStalled("e1")
	worker := c.StartWorker()
	watch := c.Start("watch", "e1")
	c.released.Store(true)
	host.Kill()
	watch.RequireExitCode(exitOK)

	c.Run(exitOK, "issue", "Again", "--id", "e2", "--detach")
	c.WaitForState("e2", edict.Done)
	require.Contains(t, c.ReadMemorial("e2"), "All is in order.", "a worker also delivers the results")
	worker.Signal(syscall.SIGTERM).RequireExitCode(exitOK)

	var issues []*harness.Process
	for i := range 4 {
		issues = append(issues, c.Start("issue", fmt.Sprint("Edict ", i)))
	}
	for _, issue := range issues {
		issue.RequireExitCode(exitOK)
	}
}

func runTemporalCLI(c *harness.Court, env map[string]string, args ...string) string {
	c.T.Helper()
	command := exec.Command(testutil.RequireProgram(c.T, "temporal"), args...)
	for name, value := range env {
		command.Env = append(command.Env, name+"="+value)
	}
	return c.Launch(command).RequireExitCode(exitOK).Stdout()
}

func TestTemporalCLIControlsEdict(t *testing.T) {
	t.Parallel()
	testutil.RequireProgram(t, "temporal")
	c := newStalledCourt(t)
	c.StartWorker()
	env := c.GetConnectionEnv()
	runWorkflowCommand := func(subcommand, id string, args ...string) string {
		return runTemporalCLI(c.Court, env, append([]string{"workflow", subcommand, "--workflow-id", id}, args...)...)
	}
	runWorkflowCommand("start", "e1", "--type", "Edict", "--task-queue", "sansheng", "--input", `{"text": "Write six files"}`)
	c.waitUntilStalled("e1")
	runWorkflowCommand("signal", "e1", "--name", "pause", "--input", `"lunch"`)
	c.waitForNoOpenCalls()
	require.Contains(t, c.WaitForState("e1", edict.Paused).Reason, "lunch")
	require.Contains(t, runWorkflowCommand("query", "e1", "--type", "status"), `"paused"`)
	runWorkflowCommand("signal", "e1", "--name", "resume")
	c.waitUntilStalled("e1")
	runWorkflowCommand("cancel", "e1")
	c.waitForNoOpenCalls()
	c.WaitForState("e1", edict.Cancelled)

	c.Run(exitOK, "retry", "e1", "--detach")
	c.waitUntilStalled("e1")
	runWorkflowCommand("terminate", "e1")
	var view court.View
	c.RunJSON(exitCancelled, &view, "watch", "e1")
	require.Contains(t, view.Reason, "terminated externally")
	c.waitForNoOpenCalls()
}

func TestCourtRequiresCredentials(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.StartWorker()
	env := c.GetConnectionEnv()
	getStatus := func(path, token string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, env["SANSHENG_URL"]+path, nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	require.Equal(t, []int{200, 401, 200}, []int{
		getStatus("/healthz", ""),
		getStatus("/api/v1/edicts", "wrong-token"),
		getStatus("/api/v1/edicts", env["SANSHENG_TOKEN"]),
	})
	info, err := os.Stat(c.Home)
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode().Perm())

	other := harness.New(t, oneStepScript)
	other.Env["SANSHENG_TEMPORAL"] = "external"
	other.Env["TEMPORAL_ADDRESS"] = env["TEMPORAL_ADDRESS"]
	require.Contains(t, other.Run(exitFailed, "issue", "Write a tool").Stderr(), "cannot reach Temporal")
}

func TestExternalTemporalHasNoEmbeddedFallback(t *testing.T) {
	t.Parallel()
	temporal := testutil.RequireProgram(t, "temporal")
	c := newStalledCourt(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	c.Env["SANSHENG_TEMPORAL"] = "external"
	c.Env["TEMPORAL_ADDRESS"] = address
	server := c.Launch(exec.Command(temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port",
		strings.TrimPrefix(address, "127.0.0.1:")))
	c.WaitUntil("the server is up", func() bool { return strings.Contains(server.Stdout(), "Server: ") })

	issue := c.Start("issue", "Write six files", "--id", "e1")
	c.waitUntilStalled("e1")
	c.Run(exitOK, "pause", "e1")
	c.waitForNoOpenCalls()
	issue.RequireExitCode(exitWaiting)
	c.released.Store(true)
	c.Run(exitOK, "resume", "e1")

	server.Kill()
	require.Contains(t, c.Run(exitFailed, "issue", "Again").Stderr(), "cannot reach Temporal at "+address)
	require.NoDirExists(t, c.Home+"/data/temporal")
}
