package temporalserver

import (
	"crypto/tls"
	"net"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.temporal.io/server/chasm"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resource"
	"go.temporal.io/server/service/frontend"
	"go.temporal.io/server/service/history"
	"go.temporal.io/server/service/history/replication"
	"go.temporal.io/server/service/matching"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
	"google.golang.org/grpc"
)

const clusterName = "sansheng"

// buildServices wires the three services that workflows need.
//
// It replaces temporal.NewServer, which binds the ports itself and exits the process if one was taken meanwhile, and which
// exports traces to any collector configured in the environment. Compare it with temporal.TopLevelModule when upgrading the
// server.
func (s *Server) buildServices(tlsConfig *tls.Config) (temporal.Server, error) {
	interceptors := []grpc.UnaryServerInterceptor{s.canceller.intercept}
	module := fx.Options(
		fx.RecoverFromPanics(),
		fx.Provide(
			temporal.NewServerFxImpl,
			temporal.ServerOptionsProvider,
			temporal.ApplyClusterMetadataConfigProvider,
			temporal.TaskCategoryRegistryProvider,
			resource.ArchivalMetadataProvider,
			s.newServiceProvider(primitives.MatchingService, s.listeners.matching, matching.Module),
			s.newServiceProvider(primitives.HistoryService, s.listeners.history, history.QueueModule, history.Module, replication.Module),
			s.newServiceProvider(primitives.FrontendService, s.listeners.frontend, frontend.Module, fx.Supply(interceptors)),
		),
		fx.Supply([]sdktrace.SpanExporter{}),
		dynamicconfig.Module,
		chasm.Module,
		serialization.Module,
		temporal.FxLogAdapter,
		fx.Invoke(temporal.ServerLifetimeHooks),
	)
	return temporal.NewServerFx(module,
		temporal.WithConfig(s.buildConfig()),
		temporal.ForServices([]string{string(primitives.FrontendService), string(primitives.HistoryService), string(primitives.MatchingService)}),
		temporal.WithStaticHosts(s.staticHosts()),
		temporal.WithDynamicConfigClient(newDynamicConfig()),
		temporal.WithTLSConfigFactory(mutualTLS{tlsConfig}),
		temporal.WithLogger(s.log),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		// The client certificate grants full access.
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	)
}

// newServiceProvider returns the constructor of one service that serves on an open listener.
func (s *Server) newServiceProvider(name primitives.ServiceName, listener net.Listener, modules ...fx.Option) func(temporal.ServiceProviderParamsCommon) (temporal.ServicesGroupOut, error) {
	return func(params temporal.ServiceProviderParamsCommon) (temporal.ServicesGroupOut, error) {
		app := fx.New(
			params.GetCommonServiceOptions(name),
			fx.Options(modules...),
			fx.Decorate(func() net.Listener { return listener }),
			s.inProcessOptions(name),
		)
		return temporal.NewService(app, name, params.Logger), app.Err()
	}
}

// staticHosts replaces membership gossip, which would open more ports and take seconds to converge.
func (s *Server) staticHosts() map[primitives.ServiceName]static.Hosts {
	return map[primitives.ServiceName]static.Hosts{
		primitives.FrontendService: static.SingleLocalHost(s.Address()),
		primitives.HistoryService:  static.SingleLocalHost(s.listeners.history.Addr().String()),
		primitives.MatchingService: static.SingleLocalHost(s.listeners.matching.Addr().String()),
		// The worker service does not run, but the server requires an address for it.
		primitives.WorkerService: static.SingleLocalHost(s.Address()),
	}
}

func (s *Server) buildConfig() *config.Config {
	return &config.Config{
		Persistence: config.Persistence{
			DefaultStore:    "history",
			VisibilityStore: "visibility",
			// SQLite allows one writer at a time, so more shards would only contend for the write lock.
			NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{
				"history":    {SQL: s.databases.history},
				"visibility": {SQL: s.databases.visibility},
			},
		},
		ClusterMetadata: &cluster.Config{
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			FailoverVersionIncrement: 10,
			ClusterInformation: map[string]cluster.ClusterInformation{
				// Only other clusters would use RPCAddress. A constant avoids a database write when the port changes.
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: loopbackIP + ":0"},
			},
		},
		// With no HTTP port given, the frontend opens none.
		Services: map[string]config.Service{
			string(primitives.FrontendService): {RPC: config.RPC{BindOnIP: loopbackIP}},
			string(primitives.HistoryService):  {RPC: config.RPC{BindOnIP: loopbackIP}},
			string(primitives.MatchingService): {RPC: config.RPC{BindOnIP: loopbackIP}},
		},
		PublicClient: config.PublicClient{HostPort: s.Address()},
	}
}
