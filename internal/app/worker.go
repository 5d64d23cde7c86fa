package app

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"sansheng/activities"
	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/support/version"
	"sansheng/workflows"
)

const (
	// activityHeartbeatInterval can be long, because activities learn of a halt from the stored record.
	activityHeartbeatInterval = 10 * time.Second
	// clusterPollerCount keeps every partition of a cluster's task queue polled. The default is four partitions.
	clusterPollerCount = 8
	// deadlockTimeout is longer than the default, to avoid false positives on a loaded machine.
	deadlockTimeout = 10 * time.Second
)

// edictWorker polls the task queue of edicts and adjournments.
type edictWorker struct {
	worker           worker.Worker
	cancelActivities context.CancelFunc
}

// edictWorkerOptions configures an edictWorker.
type edictWorkerOptions struct {
	// mode is [court.ModeControl] for a process that is only halting an edict. It polls for no activities, so it calls no model.
	mode         court.EngineMode
	settings     *config.Settings
	fleet        *fleetMember // nil outside a fleet
	onFatalError func(error)
}

func startEdictWorker(temporalClient client.Client, edictActivities *activities.Activities, options edictWorkerOptions) (*edictWorker, error) {
	interceptors, pollerCount := []interceptor.WorkerInterceptor{&workflows.SignalOrderInterceptor{}}, 0
	if options.settings.Temporal == config.External {
		pollerCount = clusterPollerCount
	}
	if options.fleet != nil {
		interceptors = append(interceptors, &homeSyncInterceptor{homeSync: options.fleet.homeSync})
	}
	worker.SetBinaryChecksum(version.String()) // otherwise the SDK hashes the executable at every start
	activityCtx, cancelActivities := context.WithCancel(context.Background())
	w := worker.New(temporalClient, edict.TaskQueue, worker.Options{
		Interceptors:                       interceptors,
		LocalActivityWorkerOnly:            options.mode != court.ModeExecute,
		BackgroundActivityContext:          activityCtx,
		WorkerStopTimeout:                  24 * time.Hour, // edictWorker.stop enforces the real timeout
		MaxHeartbeatThrottleInterval:       activityHeartbeatInterval / 2,
		MaxConcurrentActivityExecutionSize: options.settings.Slots,
		MaxConcurrentActivityTaskPollers:   pollerCount,
		MaxConcurrentWorkflowTaskPollers:   pollerCount,
		DeadlockDetectionTimeout:           deadlockTimeout,
		OnFatalError:                       options.onFatalError,

		MaxEagerActivityReservationsPerWorkflowTask: new(16),
	})
	w.RegisterWorkflowWithOptions(workflows.Edict, workflow.RegisterOptions{Name: edict.Workflow})
	w.RegisterWorkflowWithOptions(workflows.Adjournment, workflow.RegisterOptions{Name: edict.AdjournWorkflow})
	w.RegisterWorkflowWithOptions(workflows.Convening, workflow.RegisterOptions{Name: edict.ConveneWorkflow})
	edictActivities.Register(w, activityHeartbeatInterval)
	edictActivities.RegisterAdjournment(w)
	if err := w.Start(); err != nil {
		cancelActivities()
		return nil, fmt.Errorf("start the worker: %w", err)
	}
	return &edictWorker{worker: w, cancelActivities: cancelActivities}, nil
}

// stop waits for the running activities. It cancels them after gracePeriod, or when ctx is done.
func (w *edictWorker) stop(ctx context.Context, gracePeriod time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, max(gracePeriod, time.Second))
	defer cancel()
	context.AfterFunc(ctx, w.cancelActivities)
	w.worker.Stop()
}

const (
	// maxScheduledRunAttempts is the number of attempts of one scheduled run. With backoff they span about five minutes.
	maxScheduledRunAttempts = 10
	// scheduledRunGracePeriod lets the model's reply for a scheduled briefing arrive before the worker stops.
	scheduledRunGracePeriod       = time.Minute
	scheduledRunHeartbeatInterval = 5 * time.Second
)

// scheduleWorker executes scheduled runs, and resumes temporarily blocked edicts. It runs only on a long-running host.
type scheduleWorker struct {
	schedules  *court.ScheduleService
	activities *activities.Activities
	tasks      *supervisor
}

// run polls for tasks until the process closes.
func (s scheduleWorker) run(temporalClient client.Client) {
	w := worker.New(temporalClient, edict.ScheduleQueue, worker.Options{WorkerStopTimeout: scheduledRunGracePeriod, DeadlockDetectionTimeout: deadlockTimeout, OnFatalError: s.tasks.fail})
	w.RegisterWorkflowWithOptions(workflows.Scheduled, workflow.RegisterOptions{Name: edict.ScheduleWorkflow})
	w.RegisterActivityWithOptions(s.fireSchedule, activity.RegisterOptions{Name: edict.ActivityFireSchedule})
	s.activities.RegisterBackoff(w)
	if err := w.Start(); err != nil {
		s.tasks.fail(fmt.Errorf("start the schedule worker: %w", err))
		return
	}
	<-s.tasks.lifetimeCtx.Done()
	w.Stop()
}

func (s scheduleWorker) fireSchedule(ctx context.Context, name string, scheduledTime time.Time) error {
	result := make(chan error, 1)
	go func() {
		result <- s.schedules.Fire(ctx, name, scheduledTime, activity.GetInfo(ctx).Attempt >= maxScheduledRunAttempts)
	}()
	for heartbeats := time.Tick(scheduledRunHeartbeatInterval); ; {
		select {
		case err := <-result:
			return err
		case <-heartbeats:
			activity.RecordHeartbeat(ctx)
		}
	}
}
