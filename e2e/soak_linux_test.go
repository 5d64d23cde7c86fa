package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"golang.org/x/sync/errgroup"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/store"
)

// Temporal warns at these history sizes for one run, and terminates the run at five times as much.
const maxHistoryEvents, maxHistoryBytes = 10_240, 10 << 20

func TestLongEdictHistoryLimits(t *testing.T) {
	t.Parallel()
	const stepCount = 10
	turnCount := harness.GetTestSize(t, 60, 1000) / stepCount
	var plan []edict.Task
	for i := range stepCount {
		plan = append(plan, fake.NewTask(edict.StepID(fmt.Sprint("s", i)), "libu", fmt.Sprint("s", i, ".md")))
	}
	c := harness.New(t, fake.ApproveAll(plan...).WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Turn+1 < turnCount {
			return fake.CallTools(fake.WriteFile(string(call.Step)+".md", fmt.Sprint("turn ", call.Turn+1)))
		}
		return fake.CallTools(fake.WriteFile(string(call.Step)+".md", "last turn"), fake.Finish("done"))
	}))
	c.Model.DiscardCalls = true
	c.Configure("agents: {libu: {max_turns: 1000}}\nbudget: {edict: {calls: 100000, tokens: 1000000000}}")
	worker := c.StartWorkerNode()
	issue := c.Start("issue", "Write ten files", "--id", "e1")
	// The timeout applies to each call, because the whole edict may take longer.
	for !issue.HasExited() {
		previousCount := c.Model.RequestCount()
		c.WaitUntil("the next call", func() bool { return c.Model.RequestCount() > previousCount || issue.HasExited() })
	}
	issue.RequireExitCode(exitOK)
	const officeCallCount = 3 // draft, review and inspection
	require.Equal(t, stepCount*turnCount+officeCallCount, c.Model.RequestCount())
	require.Equal(t, "last turn", c.ReadFile("edicts/e1/s9.md"))

	temporal := dialTemporal(c)
	runCount := 0
	for runID := ""; runCount == 0 || runID != ""; runCount++ {
		description, err := temporal.DescribeWorkflowExecution(t.Context(), "e1", runID)
		require.NoError(t, err)
		info := description.GetWorkflowExecutionInfo()
		t.Logf("a run of %d events and %d KiB", info.GetHistoryLength(), info.GetHistorySizeBytes()>>10)
		require.Less(t, info.GetHistoryLength(), int64(maxHistoryEvents))
		require.Less(t, info.GetHistorySizeBytes(), int64(maxHistoryBytes))
		firstEvent, err := temporal.GetWorkflowHistory(t.Context(), "e1", runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT).Next()
		require.NoError(t, err)
		runID = firstEvent.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	t.Logf("%d calls in %d runs, at most %.0f MB resident", c.Model.RequestCount(), runCount, readResidentMB(t, worker.Process, "VmHWM"))
}

// TestSoakLeaksNothing compares an idle worker's resource usage after the first and last quarters of its edicts.
func TestSoakLeaksNothing(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	const batchCount, callsPerEdict = 4, 4
	batchSize := harness.GetTestSize(t, 80, 10_000) / batchCount
	c := harness.New(t, oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if strings.HasSuffix(string(call.Edict), "0") {
			return fake.CallTools(fake.NewToolCall("run", "command", "sleep 600 & echo made > todo.py"), fake.Finish("done"))
		}
		return oneStepScript(call)
	}))
	c.Model.DiscardCalls = true
	c.Env["TMPDIR"] = t.TempDir()
	c.Env["SANSHENG_LOG"] = "warn"
	c.Configure("budget: {day: {calls: 10000000}}")
	worker := c.StartWorkerNode()
	db := c.OpenStore()

	var samples []resourceUsage
	for batch := range batchCount {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range batchSize {
			group.Go(func() error {
				return runEdictToCompletion(t.Context(), worker, db, edict.ID(fmt.Sprint("e", batch*batchSize+i)))
			})
		}
		require.NoError(t, group.Wait())
		samples = append(samples, measureResourceUsage(worker))
		t.Logf("after %d edicts: %+v", (batch+1)*batchSize, samples[batch])
	}
	require.Equal(t, batchCount*batchSize*callsPerEdict, c.Model.RequestCount())

	// Connection pool sizes vary slightly. A leak of one goroutine or file per edict would exceed the tolerance.
	const tolerance = 40
	c.WaitUntil("resource usage is back to the baseline", func() bool {
		current := measureResourceUsage(worker)
		return current.Goroutines <= samples[0].Goroutines+tolerance && current.OpenFiles <= samples[0].OpenFiles+tolerance &&
			current.ChildProcesses == 0 && len(listWorkDirs(c)) == 0
	})
	remaining, err := os.ReadDir(c.Env["TMPDIR"])
	require.NoError(t, err)
	require.Empty(t, remaining)
	if harness.IsLongRun() { // a short run ends while the caches are still filling
		require.Less(t, samples[3].LiveHeapMB, 1.25*samples[1].LiveHeapMB)
	}
}

// runEdictToCompletion returns an error instead of failing the test, so that any goroutine can call it.
func runEdictToCompletion(ctx context.Context, worker *harness.WorkerNode, db *store.Store, id edict.ID) error {
	if err := worker.Post(ctx, "/edicts", map[string]any{"text": "Write tool " + id, "id": id}); err != nil {
		return err
	}
	deadline := time.Now().Add(harness.Timeout)
	for {
		record, err := db.GetRecord(ctx, id)
		if err != nil || record.State == edict.Done {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s is still %s: %s", id, record.State, record.Reason)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

type resourceUsage struct{ Goroutines, OpenFiles, ChildProcesses, LiveHeapMB, ResidentMB float64 }

func measureResourceUsage(worker *harness.WorkerNode) (usage resourceUsage) {
	metrics := worker.Get("/metrics")
	readGauge := func(name string) (value float64) {
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		_, err := fmt.Sscan(rest, &value)
		require.NoError(worker.T, err, name)
		return value
	}
	// LiveHeapMB is derived from the GC's next heap target, which fluctuates less than the current heap size.
	usage = resourceUsage{
		Goroutines: readGauge("go_goroutines"), OpenFiles: readGauge("process_open_fds"), ResidentMB: readGauge("process_resident_memory_bytes") / (1 << 20),
		LiveHeapMB: readGauge("go_memstats_next_gc_bytes") / (1 + readGauge("go_gc_gogc_percent")/100) / (1 << 20),
	}
	processes, err := filepath.Glob("/proc/[0-9]*/status")
	require.NoError(worker.T, err)
	for _, process := range processes {
		if status, _ := os.ReadFile(process); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", worker.Process.Process.Pid)) {
			usage.ChildProcesses++
		}
	}
	return usage
}
