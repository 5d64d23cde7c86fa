package temporalserver

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// pollTask takes a workflow task and never completes it, to simulate a worker crash.
func (server testServer) pollTask(t *testing.T) *workflowservice.PollWorkflowTaskQueueResponse {
	t.Helper()
	task, err := server.client.WorkflowService().PollWorkflowTaskQueue(newLongPollContext(t), &workflowservice.PollWorkflowTaskQueueRequest{
		Namespace: Namespace,
		TaskQueue: &taskqueuepb.TaskQueue{Name: testTaskQueue},
	})
	require.NoError(t, err)
	require.NotEmpty(t, task.GetTaskToken())
	return task
}

// newLongPollContext returns a context with a deadline, which the server requires for long polls.
func newLongPollContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestRetryWorkflowTaskAfterWorkerCrash(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	first := startTestServer(t, options)
	first.startWorkflow(t, "interrupted")
	first.pollTask(t)
	require.NoError(t, first.Stop())

	second := startTestServer(t, options)
	require.NoError(t, second.RetryWorkflowTask(t.Context(), "interrupted"))
	for _, event := range second.pollTask(t).GetHistory().GetEvents() {
		require.NotEqual(t, enumspb.EVENT_TYPE_WORKFLOW_TASK_TIMED_OUT, event.GetEventType())
	}

	// Temporal does not write a task's second attempt to the history, but RetryWorkflowTask must still find it.
	require.NoError(t, second.RetryWorkflowTask(t.Context(), "interrupted"))
	second.startWorker(t)
	second.requireEchoed(t, "interrupted")
}

func TestRetryIgnoresMissingAndClosedWorkflows(t *testing.T) {
	server := startTestServer(t, Options{Dir: t.TempDir()})
	server.startWorker(t)
	server.startWorkflow(t, "closed")
	server.requireEchoed(t, "closed")

	require.NoError(t, server.RetryWorkflowTask(t.Context(), "closed"))
	require.NoError(t, server.RetryWorkflowTask(t.Context(), "missing"))
}
