package temporalserver

import (
	"context"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc"
)

const stoppingMessage = "the embedded Temporal server is stopping"

// callCanceller cancels the frontend's in-flight calls on shutdown. Otherwise the frontend waits a full second for any long
// poll, and this process cannot close the clients of other processes.
type callCanceller struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func newCallCanceller() *callCanceller {
	ctx, cancel := context.WithCancel(context.Background())
	return &callCanceller{ctx: ctx, cancel: cancel}
}

func (c *callCanceller) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	response, err := handle(ctx, request)
	if err != nil && c.ctx.Err() != nil {
		// Clients retry Unavailable, but would mistake Canceled for their own cancellation.
		return nil, serviceerror.NewUnavailable(stoppingMessage)
	}
	return response, err
}
