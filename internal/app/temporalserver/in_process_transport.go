package temporalserver

import (
	"context"
	"slices"
	"sync"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/api/historyservice/v1"
	"go.temporal.io/server/api/matchingservice/v1"
	"go.temporal.io/server/common/primitives"
	serverservice "go.temporal.io/server/service"
	"go.temporal.io/server/service/frontend"
	"go.temporal.io/server/service/history"
	"go.temporal.io/server/service/matching"
	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// inProcessTransport dispatches gRPC calls within this process, without a connection. Messages are still serialised, so
// client and server share no memory and wire semantics are preserved.
type inProcessTransport struct {
	// methods is fully populated before open is called.
	methods map[string]methodHandler

	mu          sync.Mutex
	lifetimeCtx context.Context // nil unless open
	activeCalls sync.WaitGroup
}

type methodHandler func(ctx context.Context, decode func(any) error) (any, error)

// InterceptInProcess is a client interceptor that calls this server directly, bypassing the network. It must be the
// innermost interceptor. While the server is not running, calls go to the network.
func (s *Server) InterceptInProcess(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	lifetimeCtx, accepted := s.transport.beginCall(method)
	if !accepted {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	defer s.transport.activeCalls.Done()

	serverCtx, cancel := newServerContext(ctx, lifetimeCtx, method)
	defer cancel()
	response, err := s.transport.methods[method](serverCtx, func(destination any) error { return copyMessage(request, destination) })
	switch {
	case err == nil:
		return copyMessage(response, reply)
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	case lifetimeCtx.Err() != nil:
		return status.Error(codes.Unavailable, stoppingMessage)
	}
	return status.Convert(err).Err()
}

// newServerContext derives the server-side context of a call. Only the metadata, deadline and cancellation of clientCtx
// propagate.
func newServerContext(clientCtx, lifetimeCtx context.Context, method string) (context.Context, context.CancelFunc) {
	headers, _ := metadata.FromOutgoingContext(clientCtx)
	ctx := grpc.NewContextWithServerTransportStream(metadata.NewIncomingContext(lifetimeCtx, headers), noopStream(method))
	var cancel context.CancelFunc
	if deadline, ok := clientCtx.Deadline(); ok {
		ctx, cancel = context.WithDeadline(ctx, deadline)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	stop := context.AfterFunc(clientCtx, cancel)
	return ctx, func() { stop(); cancel() }
}

func copyMessage(source, destination any) error {
	encoded, err := proto.Marshal(source.(proto.Message))
	if err == nil {
		err = proto.Unmarshal(encoded, destination.(proto.Message))
	}
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	return nil
}

func (t *inProcessTransport) beginCall(method string) (lifetimeCtx context.Context, accepted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	accepted = t.lifetimeCtx != nil && t.methods[method] != nil
	if accepted {
		t.activeCalls.Add(1)
	}
	return t.lifetimeCtx, accepted
}

// open accepts calls until close. They are cancelled when lifetimeCtx is done.
func (t *inProcessTransport) open(lifetimeCtx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lifetimeCtx = lifetimeCtx
}

func (t *inProcessTransport) close() {
	t.mu.Lock()
	t.lifetimeCtx = nil
	t.mu.Unlock()
	t.activeCalls.Wait()
}

// noopStream discards response headers and trailers, which carry only metrics.
type noopStream string

func (n noopStream) Method() string             { return string(n) }
func (noopStream) SetHeader(metadata.MD) error  { return nil }
func (noopStream) SendHeader(metadata.MD) error { return nil }
func (noopStream) SetTrailer(metadata.MD) error { return nil }

// inProcessOptions registers a service's handler with the in-process transport, which also carries its outgoing calls.
func (s *Server) inProcessOptions(name primitives.ServiceName) fx.Option {
	dialOptions := []grpc.DialOption{grpc.WithChainUnaryInterceptor(s.InterceptInProcess)}
	return fx.Options(
		fx.Replace(map[primitives.ServiceName][]grpc.DialOption{primitives.HistoryService: dialOptions, primitives.MatchingService: dialOptions}),
		fx.Invoke(map[primitives.ServiceName]any{
			primitives.FrontendService: func(handler frontend.Handler, options frontend.GrpcServerOptions) {
				s.transport.registerService(&workflowservice.WorkflowService_ServiceDesc, handler, options.UnaryInterceptors)
			},
			primitives.HistoryService: func(handler *history.Handler, params serverservice.GrpcServerOptionsParams) {
				s.transport.registerService(&historyservice.HistoryService_ServiceDesc, handler, internodeInterceptors(params))
			},
			primitives.MatchingService: func(handler *matching.Handler, params serverservice.GrpcServerOptionsParams) {
				s.transport.registerService(&matchingservice.MatchingService_ServiceDesc, handler, internodeInterceptors(params))
			},
		}[name]),
	)
}

// internodeInterceptors returns the server's interceptor chain, without those for rate limits and trailers.
func internodeInterceptors(params serverservice.GrpcServerOptionsParams) []grpc.UnaryServerInterceptor {
	return slices.Concat(
		[]grpc.UnaryServerInterceptor{params.ServiceErrorInterceptor.Intercept, params.TelemetryInterceptor.UnaryIntercept},
		params.AdditionalInterceptors,
		[]grpc.UnaryServerInterceptor{params.RetryableInterceptor.Intercept},
	)
}

func (t *inProcessTransport) registerService(service *grpc.ServiceDesc, handler any, interceptors []grpc.UnaryServerInterceptor) {
	chain := func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		for _, intercept := range slices.Backward(interceptors) {
			inner := handle
			handle = func(ctx context.Context, request any) (any, error) { return intercept(ctx, request, info, inner) }
		}
		return handle(ctx, request)
	}
	for _, method := range service.Methods {
		t.methods["/"+service.ServiceName+"/"+method.MethodName] = func(ctx context.Context, decode func(any) error) (any, error) {
			return method.Handler(handler, ctx, decode, chain)
		}
	}
}
