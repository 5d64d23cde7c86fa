// Package chaos runs edicts through a court while it injects faults, and then audits each edict.
//
//	run := chaos.New(t, 200)
//	run.Workers = ...
//	run.Execute(faults...)
//
// The seed determines each edict's user action, the order of the faults and the number of model calls before each. What the
// processes are doing at that time depends on scheduling.
package chaos

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/store"
)

const (
	// concurrency is the number of edicts that run at the same time.
	concurrency = 12
	// initialFaultInterval is the maximum number of model calls between faults, until every fault has been injected once.
	initialFaultInterval = 10
	// longRunFaultInterval is the maximum number of model calls between the further faults of a long run.
	longRunFaultInterval = 80
)

// Fault causes a failure and then reverts it. Workers that it kills are restarted.
type Fault struct {
	Name   string
	Inject func()
}

// Run is one chaos run.
type Run struct {
	Court   *harness.Court
	Workers []*harness.WorkerNode
	// UseCommands lets steps run commands in the sandbox.
	UseCommands bool
	// Random is for use by the faults, which are injected one at a time.
	Random *rand.Rand

	t      *testing.T
	seed   uint64
	db     *store.Store
	edicts map[edict.ID]*testEdict
	// allInjected is closed once every fault has been injected.
	allInjected chan struct{}
	// requestCount counts the requests that reached the provider, failedCount those that got an injected failure, and
	// checkedCount those for which checkNotRepeated could read the store.
	requestCount, failedCount, checkedCount atomic.Int64
}

// New returns a run of edictCount edicts, on a court that has no workers yet.
func New(t *testing.T, edictCount int) *Run {
	r := &Run{t: t, seed: harness.GetSeed(t), edicts: map[edict.ID]*testEdict{}, allInjected: make(chan struct{})}
	require.GreaterOrEqual(t, edictCount, len(userActions), "a run needs an edict for each user action")
	r.Random = rand.New(rand.NewPCG(r.seed, 0))
	for i, index := range r.Random.Perm(edictCount) {
		e := &testEdict{
			id:               formatEdictID(i),
			action:           userActions[index%len(userActions)],
			haltAfterCalls:   r.Random.IntN(callsBeforeLastStep),
			lastStepReleased: make(chan struct{}),
		}
		r.edicts[e.id] = e
	}
	r.Court = harness.New(t, r.buildReply)
	r.Court.Model.DiscardCalls = true
	provider := httptest.NewServer(r.injectProviderFaults(r.Court.Model))
	t.Cleanup(provider.Close)
	r.Court.Env["OPENAI_BASE_URL"] = provider.URL + "/v1"
	return r
}

func formatEdictID(i int) edict.ID { return edict.ID(fmt.Sprint("e", i)) }

// Execute returns when every edict has stopped and been audited. Each fault is injected at least once.
func (r *Run) Execute(faults ...Fault) {
	r.db = r.Court.OpenStore()
	ctx, cancel := context.WithCancel(r.t.Context())
	var users sync.WaitGroup
	defer users.Wait()
	defer cancel()
	var finished atomic.Bool
	users.Go(func() {
		defer finished.Store(true)
		var group errgroup.Group
		group.SetLimit(concurrency)
		for i := range len(r.edicts) {
			group.Go(func() error {
				r.simulateUser(ctx, r.edicts[formatEdictID(i)])
				return nil
			})
		}
		_ = group.Wait()
	})
	defer r.logUnfinishedEdicts()

	injectionCounts := map[string]int{}
	inject := func(fault Fault) {
		r.t.Logf("%s after call %d: %s", time.Now().Format(time.TimeOnly), r.requestCount.Load(), fault.Name)
		fault.Inject()
		injectionCounts[fault.Name]++
	}
	// No edict can finish before each fault has been injected once.
	for _, i := range r.Random.Perm(len(faults)) {
		r.waitForRequests(int64(len(injectionCounts)*initialFaultInterval+1+r.Random.IntN(initialFaultInterval)), &finished)
		inject(faults[i])
	}
	close(r.allInjected)
	for harness.IsLongRun() && r.waitForRequests(r.requestCount.Load()+int64(1+r.Random.IntN(longRunFaultInterval)), &finished) {
		inject(faults[r.Random.IntN(len(faults))])
	}
	r.waitForRequests(math.MaxInt64, &finished)

	for _, e := range r.edicts {
		r.auditEdict(e)
	}
	require.Greater(r.t, r.checkedCount.Load(), r.requestCount.Load()/2, "most requests must be checked against the store")
	r.t.Logf("seed %d: %d edicts, %d requests, %d of them failed by the provider, %v", r.seed, len(r.edicts),
		r.requestCount.Load(), r.failedCount.Load(), injectionCounts)
}

// waitForRequests keeps the workers running until targetCount requests have been made. It returns false if the edicts finish
// first.
func (r *Run) waitForRequests(targetCount int64, finished *atomic.Bool) bool {
	for {
		for _, worker := range r.Workers {
			r.Court.WaitUntil("the worker starts", worker.EnsureRunning)
		}
		previousCount := r.requestCount.Load()
		if finished.Load() || previousCount >= targetCount {
			return !finished.Load()
		}
		r.Court.WaitUntil("the next call", func() bool { return r.requestCount.Load() > previousCount || finished.Load() })
	}
}

// PickWorker returns a random worker.
func (r *Run) PickWorker() *harness.WorkerNode { return r.Workers[r.Random.IntN(len(r.Workers))] }

// SleepRandom sleeps for between half of maxDuration and maxDuration.
func (r *Run) SleepRandom(maxDuration time.Duration) {
	time.Sleep(maxDuration/2 + time.Duration(r.Random.Int64N(int64(maxDuration/2))))
}

func (r *Run) logUnfinishedEdicts() {
	for _, e := range r.edicts {
		if status := e.lastStatus.Load(); status != nil && r.t.Failed() {
			r.t.Logf("%s (%s): %s", e.id, e.action, *status)
		}
	}
}
