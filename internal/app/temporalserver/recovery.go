package temporalserver

import (
	"context"
	"fmt"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/api/adminservice/v1"
	persistencepb "go.temporal.io/server/api/persistence/v1"
	tokenpb "go.temporal.io/server/api/token/v1"
	"go.temporal.io/server/common"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// RetryWorkflowTask reschedules a pending workflow task that was assigned to a dead worker. Otherwise the workflow waits for
// the task to time out, because the client API can only address tasks that the client polled.
//
// Call it after Start and before polling, for each workflow that may be open. It is a no-op for a workflow that is missing,
// closed or between tasks. It does not affect activities: clients can fail those by id.
func (s *Server) RetryWorkflowTask(ctx context.Context, workflowID string) error {
	if err := s.retryWorkflowTask(ctx, workflowID); err != nil && status.Code(err) != codes.NotFound {
		return fmt.Errorf("retry the task of workflow %s: %w", workflowID, err)
	}
	return nil
}

func (s *Server) retryWorkflowTask(ctx context.Context, workflowID string) error {
	execution := &commonpb.WorkflowExecution{WorkflowId: workflowID}
	description, err := adminservice.NewAdminServiceClient(s.conn).DescribeMutableState(ctx,
		&adminservice.DescribeMutableStateRequest{Namespace: Namespace, Execution: execution})
	if err != nil {
		return err
	}
	state := description.GetDatabaseMutableState()
	execution.RunId = state.GetExecutionState().GetRunId()

	switch info := state.GetExecutionInfo(); {
	case info.GetWorkflowTaskScheduledEventId() == common.EmptyEventID:
		return nil
	case info.GetWorkflowTaskStartedEventId() != common.EmptyEventID:
		return s.failStartedTask(ctx, execution, info)
	case info.GetStickyTaskQueue() != "":
		return s.moveStickyTask(ctx, execution, info)
	default:
		return nil // the task is already in the non-sticky queue, which any worker polls
	}
}

// failStartedTask fails the task on behalf of the dead worker. The server then schedules another task.
func (s *Server) failStartedTask(ctx context.Context, execution *commonpb.WorkflowExecution, info *persistencepb.WorkflowExecutionInfo) error {
	token, err := (&tokenpb.Task{
		NamespaceId:      info.GetNamespaceId(),
		WorkflowId:       execution.GetWorkflowId(),
		RunId:            execution.GetRunId(),
		ScheduledEventId: info.GetWorkflowTaskScheduledEventId(),
		StartedEventId:   info.GetWorkflowTaskStartedEventId(),
		Attempt:          info.GetWorkflowTaskAttempt(),
	}).Marshal()
	if err != nil {
		return err
	}
	_, err = workflowservice.NewWorkflowServiceClient(s.conn).RespondWorkflowTaskFailed(ctx,
		&workflowservice.RespondWorkflowTaskFailedRequest{
			Namespace: Namespace,
			TaskToken: token,
			Cause:     enumspb.WORKFLOW_TASK_FAILED_CAUSE_RESET_STICKY_TASK_QUEUE,
			Failure:   &failurepb.Failure{Message: "the worker that held this task has stopped"},
		})
	return err
}

// moveStickyTask requeues a task from the dead worker's sticky queue.
func (s *Server) moveStickyTask(ctx context.Context, execution *commonpb.WorkflowExecution, info *persistencepb.WorkflowExecutionInfo) error {
	_, err := adminservice.NewAdminServiceClient(s.conn).RefreshWorkflowTasks(ctx,
		&adminservice.RefreshWorkflowTasksRequest{NamespaceId: info.GetNamespaceId(), Execution: execution})
	return err
}
