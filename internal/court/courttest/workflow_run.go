package courttest

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"sansheng/internal/edict"
	"sansheng/workflows"
)

const (
	// maxRunDuration is longer than any test.
	maxRunDuration    = 24 * time.Hour
	heartbeatInterval = 5 * time.Second
	// activityAwaitTermination runs for as long as its workflow, because the test environment skips timers whenever no
	// activity is running.
	activityAwaitTermination = "AwaitTermination"
)

var errTerminated = errors.New("the workflow was terminated")

// workflowRun is one run in a test environment of its own. As an interceptor it adds what the environment lacks: termination,
// signals between workflows, and the cancellation of activities.
type workflowRun struct {
	client.WorkflowRun
	interceptor.WorkerInterceptorBase
	temporal          *Temporal
	env               *testsuite.TestWorkflowEnvironment
	workflowID, runID string

	// activityCtx is the parent of every activity's context. Cancelling it terminates the run.
	activityCtx      context.Context
	cancelActivities context.CancelFunc
	// started is closed when the workflow can receive signals. finished is closed when it and its activities have returned,
	// and err is set by then.
	started, finished chan struct{}
	err               error

	mutex sync.Mutex
	// activityStoppers maps an activity ID to a function that cancels the activity and waits until it returns.
	activityStoppers  map[string]func()
	runningActivities sync.WaitGroup
}

func newWorkflowRun(t *Temporal, workflowID string) *workflowRun {
	r := &workflowRun{
		temporal: t, workflowID: workflowID, runID: rand.Text(),
		started: make(chan struct{}), finished: make(chan struct{}), activityStoppers: map[string]func(){},
	}
	r.activityCtx, r.cancelActivities = context.WithCancel(context.Background())

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r.env = suite.NewTestWorkflowEnvironment()
	r.env.SetTestTimeout(maxRunDuration)
	r.env.SetStartTime(time.Now())
	r.env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: workflowID})
	r.env.SetWorkerOptions(worker.Options{
		Interceptors:              []interceptor.WorkerInterceptor{r, &workflows.SignalOrderInterceptor{}},
		BackgroundActivityContext: r.activityCtx,
		DeadlockDetectionTimeout:  waitTimeout,
	})
	r.env.SetOnActivityCanceledListener(r.stopActivity)
	r.registerDefinitions()
	return r
}

func (r *workflowRun) registerDefinitions() {
	for name, definition := range map[string]any{
		edict.Workflow:         workflows.Edict,
		edict.AdjournWorkflow:  workflows.Adjournment,
		edict.ConveneWorkflow:  workflows.Convening,
		edict.ScheduleWorkflow: workflows.Scheduled,
	} {
		r.env.RegisterWorkflowWithOptions(definition, workflow.RegisterOptions{Name: name})
	}
	r.temporal.activities.Register(r.env, heartbeatInterval)
	r.temporal.activities.RegisterAdjournment(r.env)
	r.temporal.activities.RegisterBackoff(r.env)
	r.env.RegisterActivityWithOptions(r.fireSchedule, activity.RegisterOptions{Name: edict.ActivityFireSchedule})
	r.env.RegisterActivityWithOptions(awaitTermination, activity.RegisterOptions{Name: activityAwaitTermination})
}

func (r *workflowRun) fireSchedule(ctx context.Context, name string, scheduledTime time.Time) error {
	const isLastAttempt = true
	return r.temporal.scheduleService.Fire(ctx, name, scheduledTime, isLastAttempt)
}

func awaitTermination(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (r *workflowRun) execute(name any, args []any) {
	defer close(r.finished)
	r.env.ExecuteWorkflow(name, args...)
	r.err = r.env.GetWorkflowError()
	if r.err != nil && r.activityCtx.Err() != nil {
		r.err = errTerminated
	}
	r.mutex.Lock() // with the mutex held, no activity can start between the cancellation and Wait
	r.cancelActivities()
	r.mutex.Unlock()
	r.runningActivities.Wait()
}

func (r *workflowRun) terminate() {
	r.cancelActivities()
	<-r.finished
}

func (r *workflowRun) getStatus() enums.WorkflowExecutionStatus {
	select {
	case <-r.finished:
	default:
		return enums.WORKFLOW_EXECUTION_STATUS_RUNNING
	}
	switch {
	case r.err == nil:
		return enums.WORKFLOW_EXECUTION_STATUS_COMPLETED
	case errors.Is(r.err, errTerminated):
		return enums.WORKFLOW_EXECUTION_STATUS_TERMINATED
	}
	return enums.WORKFLOW_EXECUTION_STATUS_FAILED
}

func (r *workflowRun) signal(name string, arg any) error {
	select {
	case <-r.started:
	case <-r.finished:
	}
	if r.getStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return serviceerror.NewNotFoundf("workflow %q has closed", r.workflowID)
	}
	r.env.SignalWorkflow(name, arg)
	return nil
}

// stopActivity runs before the workflow learns that an activity is cancelled, which implements WaitForCancellation.
func (r *workflowRun) stopActivity(info *activity.Info) {
	r.mutex.Lock()
	stop := r.activityStoppers[info.ActivityID]
	r.mutex.Unlock()
	if stop != nil {
		stop()
	}
}

// Get waits until the workflow has closed, and decodes its result into result unless that is nil.
func (r *workflowRun) Get(ctx context.Context, result any) error {
	select {
	case <-r.finished:
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.err != nil || result == nil {
		return r.err
	}
	return r.env.GetWorkflowResult(result)
}

func (r *workflowRun) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &workflowInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, r}
}

func (r *workflowRun) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInbound{interceptor.ActivityInboundInterceptorBase{Next: next}, r}
}

type workflowInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	run *workflowRun
}

func (w *workflowInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return w.Next.Init(&workflowOutbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, w.run.temporal})
}

// ExecuteWorkflow returns when the workflow does, or when the run is terminated.
func (w *workflowInbound) ExecuteWorkflow(ctx workflow.Context, input *interceptor.ExecuteWorkflowInput) (any, error) {
	workflow.GetInfo(ctx).WorkflowExecution.RunID = w.run.runID // the environment gives every run the same ID
	close(w.run.started)
	termination := workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, maxRunDuration), activityAwaitTermination)

	var result any
	var hasReturned bool
	err := errTerminated
	workflow.Go(ctx, func(ctx workflow.Context) {
		result, err = w.Next.ExecuteWorkflow(ctx, input)
		hasReturned = true
	})
	_ = workflow.Await(ctx, func() bool { return hasReturned || termination.IsReady() }) // ctx is never cancelled
	return result, err
}

type workflowOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	temporal *Temporal
}

func (w *workflowOutbound) SignalExternalWorkflow(ctx workflow.Context, workflowID, runID, signalName string, arg any) workflow.Future {
	future, settable := workflow.NewFuture(ctx)
	settable.Set(nil, w.temporal.SignalWorkflow(context.Background(), workflowID, runID, signalName, arg))
	return future
}

type activityInbound struct {
	interceptor.ActivityInboundInterceptorBase
	run *workflowRun
}

func (a *activityInbound) Init(next interceptor.ActivityOutboundInterceptor) error {
	return a.Next.Init(newActivityOutbound(next, next.GetClient, a.run.temporal))
}

// ExecuteActivity tracks the activity, so that the run can cancel it and wait for it.
func (a *activityInbound) ExecuteActivity(ctx context.Context, input *interceptor.ExecuteActivityInput) (any, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	returned := make(chan struct{})
	defer close(returned)

	a.run.mutex.Lock()
	if a.run.activityCtx.Err() != nil {
		a.run.mutex.Unlock()
		return nil, temporal.NewNonRetryableApplicationError(errTerminated.Error(), "Terminated", nil)
	}
	if info := activity.GetInfo(ctx); !info.IsLocalActivity {
		a.run.activityStoppers[info.ActivityID] = func() {
			cancel(temporal.NewCanceledError())
			<-returned
		}
	}
	a.run.runningActivities.Add(1)
	a.run.mutex.Unlock()
	defer a.run.runningActivities.Done()
	return a.Next.ExecuteActivity(ctx, input)
}

// activityOutbound gives activities a Temporal client, which the test environment does not provide.
type activityOutbound[Client any] struct {
	interceptor.ActivityOutboundInterceptorBase
	client Client
}

// newActivityOutbound infers Client from its second argument, because the SDK declares that type in an internal package.
func newActivityOutbound[Client any](next interceptor.ActivityOutboundInterceptor, _ func(context.Context) Client, t *Temporal) *activityOutbound[Client] {
	return &activityOutbound[Client]{interceptor.ActivityOutboundInterceptorBase{Next: next}, any(t).(Client)}
}

func (a *activityOutbound[Client]) GetClient(context.Context) Client { return a.client }
