package courttest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"sansheng/activities"
	"sansheng/internal/court"
)

// Temporal is both a [court.Engine] and the [client.Client] that it connects to. It keeps the latest run of each workflow.
// A client method that the court does not use panics.
type Temporal struct {
	client.Client
	activities           *activities.Activities
	scheduleService      *court.ScheduleService
	isRemote             bool
	hasLongRunningWorker bool

	// startMutex serialises the starts of workflows with each other and with shutDown. It guards isShutDown.
	startMutex sync.Mutex
	isShutDown bool

	mutex        sync.Mutex
	connectError error
	requestError error
	runs         map[string]*workflowRun
	schedules    map[string]client.ScheduleOptions
}

func newTemporal() *Temporal {
	return &Temporal{hasLongRunningWorker: true, runs: map[string]*workflowRun{}, schedules: map[string]client.ScheduleOptions{}}
}

// SetConnectError makes Connect fail with err, until it is called with nil.
func (t *Temporal) SetConnectError(err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.connectError = err
}

// SetRequestError makes the client's requests fail with err, until it is called with nil. Connect still succeeds.
func (t *Temporal) SetRequestError(err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.requestError = err
}

func (t *Temporal) getRequestError() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.requestError
}

// Connect implements [court.Engine].
func (t *Temporal) Connect(context.Context, court.EngineMode) (client.Client, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.connectError != nil {
		return nil, t.connectError
	}
	return t, nil
}

// IsRemote implements [court.Engine].
func (t *Temporal) IsRemote() bool { return t.isRemote }

// HasLongRunningWorker implements [court.Engine].
func (t *Temporal) HasLongRunningWorker() bool { return t.hasLongRunningWorker }

func (t *Temporal) findRun(workflowID string) (*workflowRun, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.requestError != nil {
		return nil, t.requestError
	}
	if run := t.runs[workflowID]; run != nil {
		return run, nil
	}
	return nil, serviceerror.NewNotFoundf("workflow %q not found", workflowID)
}

// ExecuteWorkflow starts the workflow that is registered as name, subject to the ID policies in options.
func (t *Temporal) ExecuteWorkflow(_ context.Context, options client.StartWorkflowOptions, name any, args ...any) (client.WorkflowRun, error) {
	t.startMutex.Lock()
	defer t.startMutex.Unlock()
	if t.isShutDown {
		return nil, serviceerror.NewUnavailable("the test has ended")
	}
	previous, err := t.findRun(options.ID)
	if _, isNotFound := errors.AsType[*serviceerror.NotFound](err); err != nil && !isNotFound {
		return nil, err
	}
	if previous != nil {
		status := previous.getStatus()
		if status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING && options.WorkflowIDConflictPolicy != enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING {
			return previous, nil
		}
		if status == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED && options.WorkflowIDReusePolicy == enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY {
			return nil, serviceerror.NewWorkflowExecutionAlreadyStarted(fmt.Sprintf("workflow %q has completed", options.ID), "", previous.runID)
		}
		previous.terminate()
	}
	run := newWorkflowRun(t, options.ID)
	t.mutex.Lock()
	t.runs[options.ID] = run
	t.mutex.Unlock()
	go run.execute(name, args)
	return run, nil
}

// SignalWorkflow signals an open workflow.
func (t *Temporal) SignalWorkflow(_ context.Context, workflowID, _, signalName string, arg any) error {
	run, err := t.findRun(workflowID)
	if err != nil {
		return err
	}
	return run.signal(signalName, arg)
}

// TerminateWorkflow stops a workflow without notifying it, and waits for its activities to return.
func (t *Temporal) TerminateWorkflow(_ context.Context, workflowID, _, _ string, _ ...any) error {
	run, err := t.findRun(workflowID)
	if err != nil {
		return err
	}
	run.terminate()
	return nil
}

// DeleteHistory terminates a workflow and removes every trace of it, as when a store is restored without Temporal's data.
func (t *Temporal) DeleteHistory(workflowID string) error {
	run, err := t.findRun(workflowID)
	if err != nil {
		return err
	}
	run.terminate()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.runs, workflowID)
	return nil
}

// DescribeWorkflowExecution returns a workflow's IDs and status.
func (t *Temporal) DescribeWorkflowExecution(_ context.Context, workflowID, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	run, err := t.findRun(workflowID)
	if err != nil {
		return nil, err
	}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: run.describe()}, nil
}

// ListWorkflow supports only a query of the form `WorkflowId = "id"`.
func (t *Temporal) ListWorkflow(_ context.Context, request *workflowservice.ListWorkflowExecutionsRequest) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	var workflowID string
	if _, err := fmt.Sscanf(request.GetQuery(), "WorkflowId = %q", &workflowID); err != nil {
		return nil, fmt.Errorf("parse query %q: %w", request.GetQuery(), err)
	}
	response := &workflowservice.ListWorkflowExecutionsResponse{}
	if run, err := t.findRun(workflowID); err == nil {
		response.Executions = append(response.Executions, run.describe())
	}
	return response, t.getRequestError()
}

func (r *workflowRun) describe() *workflowpb.WorkflowExecutionInfo {
	return &workflowpb.WorkflowExecutionInfo{Execution: &common.WorkflowExecution{WorkflowId: r.workflowID, RunId: r.runID}, Status: r.getStatus()}
}

// DescribeTaskQueue reports one active poller.
func (t *Temporal) DescribeTaskQueue(context.Context, string, enums.TaskQueueType) (*workflowservice.DescribeTaskQueueResponse, error) {
	if err := t.getRequestError(); err != nil {
		return nil, err
	}
	return &workflowservice.DescribeTaskQueueResponse{Pollers: []*taskqueue.PollerInfo{{LastAccessTime: timestamppb.Now()}}}, nil
}

// CheckHealth fails only with the error of [Temporal.SetRequestError].
func (t *Temporal) CheckHealth(context.Context, *client.CheckHealthRequest) (*client.CheckHealthResponse, error) {
	return &client.CheckHealthResponse{}, t.getRequestError()
}

// WorkflowService supports only DeleteWorkflowExecution.
func (t *Temporal) WorkflowService() workflowservice.WorkflowServiceClient {
	return workflowService{temporal: t}
}

type workflowService struct {
	workflowservice.WorkflowServiceClient
	temporal *Temporal
}

func (s workflowService) DeleteWorkflowExecution(_ context.Context, request *workflowservice.DeleteWorkflowExecutionRequest, _ ...grpc.CallOption) (*workflowservice.DeleteWorkflowExecutionResponse, error) {
	return &workflowservice.DeleteWorkflowExecutionResponse{}, s.temporal.DeleteHistory(request.GetWorkflowExecution().GetWorkflowId())
}

// shutDown terminates every workflow, and rejects new ones.
func (t *Temporal) shutDown() {
	t.startMutex.Lock()
	t.isShutDown = true
	t.startMutex.Unlock()

	t.mutex.Lock()
	runs := slices.Collect(maps.Values(t.runs))
	t.mutex.Unlock()
	for _, run := range runs {
		run.terminate()
	}
}
