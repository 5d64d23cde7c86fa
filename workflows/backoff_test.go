package workflows_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
)

var singleStepScript = fake.ApproveAll(fake.NewTask("a", "hubu", "a.md"))

func replyWith(script fake.Script) func(*workflowRun, fake.Call) fake.Reply {
	return func(_ *workflowRun, call fake.Call) fake.Reply { return script(call) }
}

// refuseConnections moves the provider to a closed port, and returns the function that opens it.
func (env *testEnv) refuseConnections(t *testing.T) (startProvider func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	env.variables["OPENAI_BASE_URL"] = "http://" + listener.Addr().String()
	return func() {
		reopened, err := net.Listen("tcp", listener.Addr().String())
		require.NoError(t, err)
		server := &httptest.Server{Listener: reopened, Config: &http.Server{Handler: env.model}}
		server.Start()
		t.Cleanup(server.Close)
	}
}

// rejectRequests fails the requests of stage with the HTTP status in the returned variable, until that is set to 0.
func (env *testEnv) rejectRequests(t *testing.T, stage edict.Stage, status int64, message string) *atomic.Int64 {
	var current atomic.Int64
	current.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := current.Load(); status != 0 && r.Header.Get("X-Sansheng-Stage") == string(stage) {
			http.Error(w, fmt.Sprintf(`{"error": {"message": %q}}`, message), int(status))
			return
		}
		env.model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	env.variables["OPENAI_BASE_URL"] = server.URL
	return &current
}

func countNotifiedBlocks(events []edict.Event) (count int) {
	for _, event := range events {
		if event.To == string(edict.Blocked) && !event.Repeated {
			count++
		}
	}
	return count
}

// requireConsistentLog checks that replacing the events of failed attempts has left no gap.
func requireConsistentLog(t *testing.T, record edict.Record, events []edict.Event) {
	eventCount, state := 0, ""
	for _, event := range events {
		if event.Number > 0 {
			eventCount++
			require.Equal(t, eventCount, event.Number)
		}
		if event.Kind == edict.EventStateChange {
			require.Equal(t, state, event.From)
			state = event.To
		}
	}
	require.Equal(t, record.EventCount, eventCount)
}

func TestScheduleSurvivesProviderOutage(t *testing.T) {
	for name, test := range map[string]struct {
		outage time.Duration
		model  string
	}{
		"16 seconds":               {16 * time.Second, fake.ModelName},
		"7 hours":                  {7 * time.Hour, fake.ModelName},
		"7 hours, no model chosen": {7 * time.Hour, ""},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			env.variables["SANSHENG_MODEL"] = test.model
			startProvider := env.refuseConnections(t)
			service := env.newCourt(&testEngine{})
			const callsPerRun = 4
			job := court.Job{Kind: court.EdictJob, Edict: court.Request{Text: "Compare prices", Budget: edict.Budget{Calls: callsPerRun}}}
			_, err := env.db.Schedules.Add(t.Context(), "prices", court.Schedule{Name: "prices", When: "every 2h", Zone: "UTC", Job: job})
			require.NoError(t, err)
			fireSchedule := func(due time.Time) court.ScheduleRun {
				require.NoError(t, service.Schedules.Fire(t.Context(), "prices", due, false))
				view, err := service.Schedules.Get(t.Context(), "prices")
				require.NoError(t, err)
				return view.Runs[0]
			}
			prepareRun := func(run court.ScheduleRun) *workflowRun {
				require.Empty(t, run.Problem)
				env.scripts.Store(run.Edict, singleStepScript)
				edictRun := &workflowRun{env: env, id: run.Edict}
				edictRun.prepare()
				return edictRun
			}

			start := time.Now()
			first := prepareRun(fireSchedule(start))
			first.runWhenBlocked(t, test.outage, startProvider)
			if test.outage > 2*time.Hour {
				first.runWhenBlocked(t, 2*time.Hour, func() {
					require.Contains(t, fireSchedule(start.Add(2*time.Hour)).Problem, "blocked", "runs do not pile up")
				})
			}
			entry, events := first.execute(t, edict.Input{})
			require.Equal(t, edict.Done, entry.State)
			require.Equal(t, 1, countNotifiedBlocks(events))
			require.Equal(t, callsPerRun, entry.Usage.Calls-entry.Usage.UnservedCalls)
			require.Less(t, len(events), 30)
			requireConsistentLog(t, entry.Record, events)

			entry, _ = prepareRun(fireSchedule(start.Add(8*time.Hour))).execute(t, edict.Input{})
			require.Equal(t, edict.Done, entry.State)
			require.Equal(t, edict.Reused, entry.PlanApproval)
		})
	}
}

func TestRateLimitOfParallelStepsKeepsBudgetAndLogSmall(t *testing.T) {
	env := newTestEnv(t)
	env.writeConfig(t, "providers: {default: {tries: 1}}\nbudget: {day: {calls: 9}}")
	status := env.rejectRequests(t, edict.StageExecute, http.StatusTooManyRequests, "slow down")
	edictRun := env.issue(t, edict.Budget{Calls: 9}, replyWith(fake.ApproveAll(fake.NewMinistryTasks()...)))
	var eventCounts []int
	for _, hour := range []time.Duration{1, 3} {
		edictRun.runWhenBlocked(t, hour*time.Hour, func() {
			view, err := env.newCourt(nil).Records.Get(t.Context(), edictRun.id)
			require.NoError(t, err)
			require.Equal(t, edict.Blocked, view.State)
			require.Contains(t, view.Reason, "next attempt at "+view.RetryAt.Format(time.DateTime))
			events, err := env.db.ListEvents(t.Context(), edictRun.id, 0)
			require.NoError(t, err)
			eventCounts = append(eventCounts, len(events))
		})
	}
	edictRun.RegisterDelayedCallback(func() { status.Store(0) }, 4*time.Hour)
	entry, events := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.Done, entry.State)
	require.Equal(t, eventCounts[0], eventCounts[1])
	require.Equal(t, 1, countNotifiedBlocks(events))
	require.Zero(t, entry.Backoff.RetryAt)
	requireConsistentLog(t, entry.Record, events)
}

func TestPermanentCauseWaitsForUser(t *testing.T) {
	for name, test := range map[string]struct {
		status  int64
		message string
		budget  edict.Budget
	}{
		"wrong key":      {status: http.StatusUnauthorized, message: "invalid api key"},
		"no credit":      {status: http.StatusPaymentRequired, message: "insufficient balance"},
		"wrong model":    {status: http.StatusNotFound, message: "the model does not exist"},
		"edict's budget": {budget: edict.Budget{Calls: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			env.rejectRequests(t, edict.StageDraft, test.status, test.message)
			edictRun := env.issue(t, test.budget, replyWith(singleStepScript))
			edictRun.sendOrderAtHour(48, edict.Cancel, nil)
			entry, events := edictRun.execute(t, edict.Input{})
			states := listStates(events)
			require.Equal(t, []edict.State{edict.Blocked, edict.Cancelled}, states[slices.Index(states, edict.Blocked):])
			require.Equal(t, 1, entry.Usage.Calls)
		})
	}
}

func TestPausedEdictDoesNotResume(t *testing.T) {
	env := newTestEnv(t)
	startProvider := env.refuseConnections(t)
	edictRun := env.issue(t, edict.Budget{}, replyWith(singleStepScript))
	var assignment edict.EdictAssignment
	edictRun.runWhenBlocked(t, time.Hour, func() {
		record := edictRun.loadRecord(t)
		assignment, _ = record.GetAssignment()
		require.True(t, assignment.Working, "adjournment pauses an edict that would resume by itself")
		edictRun.SignalWorkflow(string(edict.Pause), edict.NewAdjournmentPause(i18n.English))
		startProvider()
	})
	edictRun.RegisterDelayedCallback(func() {
		record := edictRun.loadRecord(t)
		require.Equal(t, edict.Paused, record.State)
		require.False(t, record.WillResume())
		require.True(t, record.IsPausedByAdjournment(assignment.OrderCount+1))
		require.Equal(t, edict.PausedByAdjournment, record.PauseCause)
		require.Zero(t, env.model.RequestCount())
	}, 47*time.Hour)
	edictRun.sendOrderAtHour(48, edict.Resume, nil)
	entry, _ := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.Done, entry.State)
}

func TestOnlyWorkerQueueEndsBlock(t *testing.T) {
	env := newTestEnv(t)
	startProvider := env.refuseConnections(t)
	edictRun := env.issue(t, edict.Budget{}, replyWith(singleStepScript))
	var taskQueues []string
	edictRun.SetOnActivityStartedListener(func(info *activity.Info, _ context.Context, _ converter.EncodedValues) {
		if info.ActivityType.Name == edict.ActivityAwaitWorker {
			taskQueues = append(taskQueues, info.TaskQueue)
		}
	})
	edictRun.runWhenBlocked(t, time.Minute, startProvider)
	edictRun.execute(t, edict.Input{})
	require.Equal(t, []string{edict.ScheduleQueue}, slices.Compact(taskQueues))
}

func TestSpentDayBudgetResumes(t *testing.T) {
	for name, removeCause := range map[string]func(*testing.T, *workflowRun) (maxDelay time.Duration){
		"on the next day": func(t *testing.T, edictRun *workflowRun) time.Duration {
			edictRun.env.executeSQL(t, `UPDATE days SET day = '2000-01-01'`) // the store does not follow the test clock
			return 26 * time.Hour
		},
		"when the cap is raised": func(t *testing.T, edictRun *workflowRun) time.Duration {
			edictRun.env.writeConfig(t, "budget: {day: {calls: 4}}")
			return time.Minute
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			env.writeConfig(t, "budget: {day: {calls: 2}}")
			edictRun := env.issue(t, edict.Budget{}, replyWith(singleStepScript))
			edictRun.runWhenBlocked(t, time.Second, func() {
				record := edictRun.loadRecord(t)
				require.Equal(t, edict.CauseBudget, record.Cause)
				require.True(t, record.WillResume())
				edictRun.RegisterDelayedCallback(edictRun.CancelWorkflow, removeCause(t, edictRun))
			})
			entry, events := edictRun.execute(t, edict.Input{})
			require.Equal(t, edict.Done, entry.State)
			require.Equal(t, 4, entry.Usage.Calls)
			require.Equal(t, 1, countNotifiedBlocks(events))
		})
	}
}

func TestWorkContinuesWithLastValidSettings(t *testing.T) {
	for name, invalid := range map[string]string{"syntax": "budget: [", "unknown tool": "agents: {hubu: {tools: [wheel]}}"} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			env.writeConfig(t, "budget: {edict: {calls: 3}}")
			edictRun := env.issue(t, edict.Budget{}, func(_ *workflowRun, call fake.Call) fake.Reply {
				env.writeConfig(t, invalid)
				return singleStepScript(call)
			})
			edictRun.sendOrderAtHour(1, edict.Resume, edict.Order{Budget: edict.Budget{Calls: 4}})
			entry, events := edictRun.execute(t, edict.Input{})
			require.Equal(t, edict.Done, entry.State)
			blocks := slices.DeleteFunc(events, func(event edict.Event) bool { return event.To != string(edict.Blocked) })
			require.Len(t, blocks, 1)
			require.Contains(t, blocks[0].Text, "budget of 3", "the cap is the last valid one, not the default")
		})
	}
}

func TestInvalidSettingsWithNoValidVersionBlockUntilCorrected(t *testing.T) {
	env := newTestEnv(t)
	env.writeConfig(t, "budget: [")
	edictRun := env.issue(t, edict.Budget{}, replyWith(singleStepScript))
	edictRun.runWhenBlocked(t, time.Hour, func() {
		require.Equal(t, edict.CauseSettings, edictRun.loadRecord(t).Cause)
		require.Zero(t, env.model.RequestCount())
		env.writeConfig(t, "")
	})
	entry, events := edictRun.execute(t, edict.Input{})
	require.Equal(t, edict.Done, entry.State)
	require.Equal(t, 1, countNotifiedBlocks(events))
	requireConsistentLog(t, entry.Record, events)
}
