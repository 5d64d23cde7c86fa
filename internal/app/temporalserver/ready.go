package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	readyTimeout      = time.Minute
	readyPollInterval = 2 * time.Millisecond
)

// waitUntilReady returns once a call has passed through each service. The health check is insufficient: it passes before
// history has loaded its shard, and a client that connects then backs off for longer than startup takes.
func (s *Server) waitUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		err := s.probe(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for the server to be ready: %w", errors.Join(ctx.Err(), err))
		case <-time.After(readyPollInterval):
		}
	}
}

// probe sends one read-only request each to the history and matching services.
func (s *Server) probe(ctx context.Context) error {
	frontend := workflowservice.NewWorkflowServiceClient(s.conn)
	_, err := frontend.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: Namespace,
		Execution: &commonpb.WorkflowExecution{WorkflowId: "readiness-probe"},
	})
	if err != nil && status.Code(err) != codes.NotFound {
		return err
	}
	_, err = frontend.ListWorkers(ctx, &workflowservice.ListWorkersRequest{Namespace: Namespace})
	return err
}
