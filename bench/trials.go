package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sansheng/bench/provider"
	"sansheng/internal/edict"
)

// result holds the measurements of one system on one workload.
type result struct {
	Workload, System string
	// Failure is set if the jobs did not finish or their output was wrong.
	Failure  string
	JobCount int
	// Duration is from the first submission to the last completion. For a crash or a pause it is the reaction time.
	Duration time.Duration
	// ModelTime is the model's latency on the critical path.
	ModelTime time.Duration
	// PeakMB is set only for exclusive workloads.
	PeakMB float64
	// RepeatedCallCount counts the calls that were answered before a crash and made again after it.
	RepeatedCallCount int
	provider.Totals
}

type trialFunc func(ctx context.Context, inst *instance, w workload) (result, error)

func generateJobIDs(name string, count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprint(name, "-", i+1)
	}
	return ids
}

// runBatch submits all the jobs at once.
func runBatch(ctx context.Context, inst *instance, w workload) (result, error) {
	if getFramework(inst.name) == crewAI {
		w.jobCount = max(w.jobCount/crewJobDivisor, 1)
	}
	ids := generateJobIDs(w.name, w.jobCount)
	session, startTime := inst.provider.StartSession(w.job, w.latency), time.Now()
	err := inst.submit(ctx, w.job.Plan(), ids...)
	if err == nil {
		err = inst.waitForJobs(ctx)
	}
	r := result{JobCount: len(ids), Duration: time.Since(startTime), ModelTime: time.Duration(w.job.CriticalPathLength()) * w.latency.PerCall, Totals: session.Totals()}
	switch {
	case err != nil:
		return r, fmt.Errorf("%w, after %d calls", err, r.CallCount)
	case w.latency.PerOutputToken > 0:
		r.ModelTime = r.Latency // such a job has one step, so its calls are sequential
	case inst.name == crewManaged:
		r.ModelTime = 0 // its calls do not follow the plan's critical path
	}
	if w.exclusive {
		r.PeakMB = inst.readPeakMB()
	}
	return r, verifyJobs(ctx, inst, session, ids...)
}

// runRecurring runs the same job several times sequentially, with one prefix cache.
func runRecurring(ctx context.Context, inst *instance, w workload) (result, error) {
	session, r := inst.provider.StartSession(w.job, w.latency), result{JobCount: w.jobCount}
	for runIndex := range w.jobCount {
		startTime := time.Now()
		id, err := inst.submitRecurring(ctx, w.job.Plan(), w.name, runIndex)
		if err != nil {
			return r, err
		}
		err = inst.waitForJobs(ctx)
		r.Duration, r.Totals = r.Duration+time.Since(startTime), session.Totals()
		files, filesErr := inst.getFiles(ctx, id)
		if err := cmp.Or(err, filesErr); err != nil {
			return r, err
		}
		if err := session.Verify(w.name, files); err != nil {
			return r, err
		}
		session.ResetJob(w.name)
	}
	return r, nil
}

func verifyJobs(ctx context.Context, inst *instance, session *provider.Session, ids ...string) error {
	for _, id := range ids {
		files, err := inst.getFiles(ctx, id)
		if err == nil {
			err = session.Verify(id, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// startStalledJob starts a job, and returns once each running step is blocked in model call number turnIndex.
func startStalledJob(ctx context.Context, inst *instance, w workload, turnIndex int) (*provider.Session, error) {
	session := inst.provider.StartSession(w.job, w.latency)
	session.BlockCalls(func(info provider.CallInfo) bool { return info.Stage == edict.StageExecute && info.Turn == turnIndex })
	if err := inst.submit(ctx, w.job.Plan(), w.name); err != nil {
		return nil, err
	}
	stepCount := len(w.job.Steps)
	if inst.name == crewSequential || inst.name == crewManaged {
		stepCount = 1
	}
	err := inst.waitUntil(ctx, time.Millisecond, func() (bool, error) { return session.BlockedCount() >= stepCount, nil })
	// Let background checkpoint writes finish, as they would during a real call.
	time.Sleep(300 * time.Millisecond)
	return session, err
}

// pauseTimeout is ten times the target for the pause latency, 200 ms.
const pauseTimeout = 2 * time.Second

// measurePause times a pause, from the request until the provider has seen every connection closed.
func measurePause(ctx context.Context, inst *instance, w workload) (result, error) {
	session, err := startStalledJob(ctx, inst, w, 0)
	if err != nil {
		return result{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pauseTimeout, fmt.Errorf("calls were still open after %s", pauseTimeout))
	defer cancel()
	startTime, pauseErr := time.Now(), make(chan error, 1)
	go func() { pauseErr <- inst.pause(ctx, w.name) }()
	err = inst.waitUntil(ctx, time.Millisecond, func() (bool, error) { return session.InFlightCount() == 0, nil })
	r := result{JobCount: 1, Duration: time.Since(startTime), Totals: session.Totals()}
	return r, cmp.Or(<-pauseErr, err)
}

// measureCrashRecovery kills the process halfway through every step, and times its restart until the first model call.
func measureCrashRecovery(ctx context.Context, inst *instance, w workload) (result, error) {
	baseline, err := runBatch(ctx, inst, w)
	if err != nil {
		return result{}, err
	}
	session, err := startStalledJob(ctx, inst, w, w.job.Steps[0].TurnCount/2)
	if err != nil {
		return result{}, err
	}
	inst.kill()
	startTime, firstCallDelay := time.Now(), make(chan time.Duration, 1)
	session.BlockCalls(func(provider.CallInfo) bool {
		if len(firstCallDelay) == 0 {
			firstCallDelay <- time.Since(startTime)
		}
		return false
	})
	if _, err := inst.start(ctx); err != nil {
		return result{}, err
	}
	if err := errors.Join(inst.resume(w.name), inst.waitForJobs(ctx)); err != nil {
		return result{}, err
	}
	if err := verifyJobs(ctx, inst, session, w.name); err != nil {
		return result{}, err
	}
	r := result{JobCount: 1, Duration: <-firstCallDelay, Totals: session.Totals()}
	r.RepeatedCallCount = r.CallCount - session.BlockedCount() - baseline.CallCount
	return r, nil
}
