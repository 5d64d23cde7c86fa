package e2e

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/frontend/chat/chattest"
	"sansheng/internal/llm/fake"
)

// TestFleet runs on one cluster, with a database and a namespace for each case.
func TestFleet(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t)
	for name, test := range map[string]func(*testing.T, fleetFactory){
		"recovers from worker loss":      testFleetRecoversFromWorkerLoss,
		"shares home and token":          testFleetSharesHome,
		"streams and halts remote calls": testFleetStreamsAndHaltsRemoteCalls,
		"shares budget and limit":        testFleetSharesBudgetAndLimit,
		"replies once in a chat":         testFleetRepliesOnce,
		"detects termination":            testFleetDetectsTermination,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(script fake.Script) *harness.Court {
				c := harness.New(t, script)
				cluster.ConfigureCourt(c)
				return c
			})
		})
	}
}

// fleetFactory returns a court of a new fleet that has no workers yet.
type fleetFactory func(fake.Script) *harness.Court

func testFleetRecoversFromWorkerLoss(t *testing.T, newFleet fleetFactory) {
	harness.RequireSandbox(t)
	var blocked atomic.Bool
	c := newFleet(oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Turn == 1 && !blocked.Swap(true) {
			<-call.Disconnected
		}
		return fake.ReplyInSequence(
			newCommandReply("echo first > todo.py"),
			fake.CallTools(fake.NewToolCall("run", "command", "echo second >> todo.py"), fake.Finish("done")),
		)(call)
	}))
	// The lost call holds the provider's only concurrency slot, which must be released without its worker.
	c.Configure("providers: {default: {concurrency: 1}}")
	first := c.NewMachine().StartWorkerNode()
	delete(c.Env, "OPENAI_BASE_URL") // the client needs no provider
	issue := c.Start("issue", "Write a tool", "--id", "e1")
	c.WaitUntil("the second turn is blocked", blocked.Load)
	second := first.NewMachine().StartWorkerNode()
	first.Process.Kill()
	require.NoError(t, os.RemoveAll(first.Home))

	issue.RequireExitCode(exitOK)
	require.Equal(t, "first\nsecond\n", c.ReadFile("edicts/e1/todo.py"))
	require.Equal(t, 3, countStepCalls(c, "s1"), "only the call in flight is made again")
	c.WaitUntil("the working directories are removed", func() bool { return len(listWorkDirs(second.Court)) == 0 })
}

// listWorkDirs lists the working directories in a home, except the one for the worker's sandbox probe.
func listWorkDirs(c *harness.Court) []string {
	dirs, err := filepath.Glob(config.Home(c.Home).DataPath("work", "d-*-*"))
	require.NoError(c.T, err)
	return dirs
}

func testFleetSharesHome(t *testing.T, newFleet fleetFactory) {
	c := newFleet(oneStepScript)
	first := c.NewMachine().StartWorkerNode()
	second := c.NewMachine().StartWorkerNode()
	require.Equal(t, first.Token, second.Token)
	require.Equal(t, first.Token, second.GetConnectionEnv()["SANSHENG_TOKEN"])

	c.WriteFile("haiku/SKILL.md", "---\nname: haiku\ndescription: Counts syllables\n---\nFive, seven, five.")
	c.Run(exitOK, "skills", "add", filepath.Join(c.Dir, "haiku"))
	c.WriteFile(filepath.Join(c.Home, "agents/bingbu/SOUL.md"), "You answer in verse.")
	c.Run(exitOK, "agents", "set-model", "bingbu", "poet")
	view := c.RunForEdict(exitOK, "issue", "Write a tool")
	call := c.Model.Calls(edict.StageExecute)[0]
	require.Equal(t, "poet", call.Model)
	require.Contains(t, call.Text(), "You answer in verse.")
	require.Contains(t, call.Text(), "Counts syllables")

	c.Run(exitOK, "templates", "save", string(view.ID), "tool")
	require.Contains(t, c.NewMachine().Run(exitOK, "templates", "show", "tool").Stdout(), "Write a tool")

	hasSkill := func(home string) bool {
		_, err := os.Stat(filepath.Join(home, "skills/haiku/SKILL.md"))
		return err == nil
	}
	c.WaitUntil("both workers have the skill", func() bool { return hasSkill(first.Home) && hasSkill(second.Home) })
	require.NoError(t, os.RemoveAll(filepath.Join(first.Home, "skills/haiku")))
	c.WaitUntil("a manual edit has reached the other worker", func() bool { return !hasSkill(second.Home) })
	require.NotContains(t, c.Run(exitOK, "skills").Stdout(), "haiku")
}

// hangingCallCounts counts the model calls of steps, which stream one chunk and never finish.
type hangingCallCounts struct{ totalCount, inFlightCount atomic.Int64 }

func (h *hangingCallCounts) allClosed() bool { return h.inFlightCount.Load() == 0 }

// startWorkerPair returns two workers: callingWorker has a hanging call of edict e1 in flight, and otherWorker started later.
func startWorkerPair(newFleet fleetFactory) (callingWorker, otherWorker *harness.WorkerNode, calls *hangingCallCounts) {
	c := newFleet(oneStepScript)
	calls = &hangingCallCounts{}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Sansheng-Step") == "" {
			c.Model.ServeHTTP(w, r)
			return
		}
		calls.inFlightCount.Add(1)
		defer calls.inFlightCount.Add(-1)
		calls.totalCount.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, `data: {"choices":[{"index":0,"delta":{"content":"I am thinking aloud, at length"}}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	c.T.Cleanup(provider.Close)
	c.Env["OPENAI_BASE_URL"] = provider.URL + "/v1"
	callingWorker = c.StartWorkerNode()
	require.NoError(c.T, callingWorker.Post(c.T.Context(), "/edicts", map[string]string{"text": "Write a tool", "id": "e1"}))
	c.WaitUntil("the step calls the model", func() bool { return calls.totalCount.Load() == 1 })
	return callingWorker, c.NewMachine().StartWorkerNode(), calls
}

func testFleetStreamsAndHaltsRemoteCalls(t *testing.T, newFleet fleetFactory) {
	callingWorker, otherWorker, calls := startWorkerPair(newFleet)
	stream, err := otherWorker.SendRequest(t.Context(), http.MethodGet, "/api/v1/events?edict=e1&work=true", nil)
	require.NoError(t, err)
	defer time.AfterFunc(harness.Timeout, func() { _ = stream.Close() }).Stop()
	lines := bufio.NewScanner(stream)
	for !strings.Contains(lines.Text(), "thinking aloud") {
		require.True(t, lines.Scan(), "the other worker did not stream the text")
	}

	// A draining worker keeps its call but stops running the workflow, so the other worker saves the pause.
	callingWorker.Process.Signal(os.Interrupt)
	callingWorker.WaitUntil("the worker is draining", func() bool { return strings.Count(callingWorker.Process.Stdout(), "\n") > 2 })
	require.NoError(t, otherWorker.Post(t.Context(), "/edicts/e1/pause", nil))
	callingWorker.Process.RequireExitCode(exitOK)
	events, err := otherWorker.OpenStore().ListEvents(t.Context(), "e1", 0)
	require.NoError(t, err)
	require.Equal(t, string(edict.Paused), events[len(events)-1].To)
	require.Contains(t, otherWorker.Run(exitOK, "log", "e1").Stdout(), "was stopped")
	require.EqualValues(t, 1, calls.totalCount.Load())
}

func testFleetSharesBudgetAndLimit(t *testing.T, newFleet fleetFactory) {
	var mu sync.Mutex
	var openCount, peakCount int
	script := fake.ApproveAll(fake.NewMinistryTasks()...)
	c := newFleet(func(call fake.Call) fake.Reply {
		mu.Lock()
		openCount++
		peakCount = max(peakCount, openCount)
		mu.Unlock()
		time.Sleep(100 * time.Millisecond) // lets calls overlap if the limit allows it
		mu.Lock()
		defer mu.Unlock()
		openCount--
		return script(call)
	})
	c.Configure("providers: {default: {concurrency: 2}}\nbudget: {day: {calls: 20}}")
	c.Env["SANSHENG_SLOTS"] = "2" // so that every worker gets tasks
	workers := []*harness.WorkerNode{c.StartWorkerNode(), c.NewMachine().StartWorkerNode(), c.NewMachine().StartWorkerNode()}
	for i, worker := range workers {
		require.NoError(t, worker.Post(t.Context(), "/edicts", map[string]string{"text": "Write six files", "id": fmt.Sprint("e", i)}))
	}
	db := c.OpenStore()
	for i := range workers {
		c.WaitUntil("each edict has stopped", func() bool {
			record, err := db.GetRecord(t.Context(), edict.ID(fmt.Sprint("e", i)))
			return err == nil && (record.State == edict.Done || record.Cause == edict.CauseBudget)
		})
	}
	require.Equal(t, 20, c.Model.RequestCount())
	require.Equal(t, 2, peakCount)
}

func testFleetRepliesOnce(t *testing.T, newFleet fleetFactory) {
	var callCount atomic.Int64
	c := newFleet(func(fake.Call) fake.Reply {
		return fake.ReplyText(fmt.Sprintf(`{"kind": "chat", "reply": "answer %d"}`, callCount.Add(1)))
	})
	server := chattest.Start(t, config.Discord)
	configureMessaging(c, config.Messaging{Channels: map[config.Platform]config.Channel{config.Discord: server.Channel}})
	first := c.StartWorkerNode()
	server.Inject(chattest.Event{Text: "Good morning"})
	server.WaitForPost("answer 1")
	c.NewMachine().StartWorkerNode()
	server.Inject(chattest.Event{Text: "Good day"})
	server.WaitForPost("answer 2")
	waitForEmptyOutbox(c, config.Discord)
	first.Process.Signal(os.Interrupt).RequireExitCode(exitOK)
	server.Inject(chattest.Event{Text: "Good evening"})
	server.WaitForPost("answer 3")
	waitForEmptyOutbox(c, config.Discord)
	require.Len(t, server.Posts(), 3)
	require.EqualValues(t, 3, callCount.Load())
}

func testFleetDetectsTermination(t *testing.T, newFleet fleetFactory) {
	callingWorker, otherWorker, calls := startWorkerPair(newFleet)
	runTemporalCLI(otherWorker.Court, nil, "workflow", "terminate", "--workflow-id", "e1")
	require.Contains(t, otherWorker.WaitForState("e1", edict.Cancelled).Reason, "Terminated")
	callingWorker.WaitUntil("the call is closed", calls.allClosed)
	require.Contains(t, otherWorker.Get("/api/v1/edicts?state=cancelled"), `"e1"`)
}

func TestExternalTemporalTLS(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.StartWorker()
	remote := c.NewMachine()
	maps.Copy(remote.Env, c.GetConnectionEnv())
	remote.Env["SANSHENG_TEMPORAL"] = "external"
	remote.Run(exitOK, "schedule", "add", "daily", "--at", "0 3 1 1 *", "Write a tool")
	delete(remote.Env, "TEMPORAL_TLS_SERVER_CA_CERT_PATH")
	require.Contains(t, remote.Run(exitFailed, "schedule", "delete", "daily").Stderr(), "certificate")
}

// BenchmarkHaltOnAnotherWorker measures the time from a pause request until another worker's call is closed.
func BenchmarkHaltOnAnotherWorker(b *testing.B) {
	cluster := harness.NewCluster(b)
	var totalDuration time.Duration
	for b.Loop() {
		callingWorker, otherWorker, calls := startWorkerPair(func(script fake.Script) *harness.Court {
			c := harness.New(b, script)
			cluster.ConfigureCourt(c)
			return c
		})
		callingWorker.Process.Signal(os.Interrupt)
		time.Sleep(time.Second)
		startTime := time.Now()
		go func() { _ = otherWorker.Post(b.Context(), "/edicts/e1/pause", nil) }()
		callingWorker.WaitUntil("the call is closed", calls.allClosed)
		totalDuration += time.Since(startTime)
		otherWorker.Process.Kill()
	}
	b.ReportMetric(totalDuration.Seconds()*1000/float64(b.N), "ms/halt")
}

// BenchmarkThreeWorkersAgainstOne gives each worker four slots and each call a latency of one second, so that throughput is
// I/O-bound.
func BenchmarkThreeWorkersAgainstOne(b *testing.B) {
	const edictCount = 36
	cluster := harness.NewCluster(b)
	measureThroughput := func(workerCount int) float64 {
		c := harness.New(b, func(call fake.Call) fake.Reply {
			time.Sleep(time.Second)
			return oneStepScript(call)
		})
		cluster.ConfigureCourt(c)
		c.Env["SANSHENG_SLOTS"] = "4"
		var workers []*harness.WorkerNode
		for range workerCount {
			workers = append(workers, c.NewMachine().StartWorkerNode())
			defer workers[len(workers)-1].Process.Kill()
		}
		c.Run(exitOK, "issue", "Warm up")
		startTime := time.Now()
		for i := range edictCount {
			require.NoError(b, workers[i%workerCount].Post(b.Context(), "/edicts",
				map[string]string{"text": "Write a tool", "id": fmt.Sprint("e", i)}))
		}
		for i := range edictCount {
			c.WaitForState(edict.ID(fmt.Sprint("e", i)), edict.Done)
		}
		return edictCount / time.Since(startTime).Minutes()
	}
	var oneWorkerRate, threeWorkerRate float64
	for b.Loop() {
		oneWorkerRate += measureThroughput(1)
		threeWorkerRate += measureThroughput(3)
	}
	b.ReportMetric(oneWorkerRate/float64(b.N), "edicts/min-on-one")
	b.ReportMetric(threeWorkerRate/float64(b.N), "edicts/min-on-three")
	b.ReportMetric(threeWorkerRate/oneWorkerRate, "times")
}
