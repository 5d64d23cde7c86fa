package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sansheng/internal/app/temporalserver"
	"sansheng/internal/config"
	"sansheng/internal/frontend/web/pages"
	"sansheng/internal/i18n"
)

const (
	dialTimeout = 10 * time.Second
	// maxUnavailableAttempts is enough retries, lockPollInterval apart, to outlast a host failover.
	maxUnavailableAttempts = 100
)

// temporalDialer connects to the configured Temporal server, embedded or external.
type temporalDialer struct {
	settings *config.Settings
	// identityPrefix starts the Temporal client identity of every process on this home.
	identityPrefix string
	log            *zap.Logger
	metrics        *metricsRecorder
	// localServer is set once this process runs the embedded server.
	localServer atomic.Pointer[temporalserver.Server]
}

func (d *temporalDialer) namespace() string {
	if d.settings.Temporal == config.External {
		options, _ := loadExternalOptions() // dial has already reported any error
		return options.Namespace
	}
	return temporalserver.Namespace
}

func loadExternalOptions() (client.Options, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return options, i18n.BadSettings.Invalid("TEMPORAL_*", err)
	}
	options.HostPort, options.Namespace = cmp.Or(options.HostPort, client.DefaultHostPort), cmp.Or(options.Namespace, client.DefaultNamespace)
	return options, nil
}

// dial returns a client for the configured Temporal server. It never falls back to another server.
func (d *temporalDialer) dial(ctx context.Context) (client.Client, error) {
	loadOptions := d.loadEmbeddedOptions
	if d.settings.Temporal == config.External {
		loadOptions = loadExternalOptions
	}
	options, err := loadOptions()
	if err != nil {
		return nil, err
	}
	options.Identity, options.Logger = fmt.Sprint(d.identityPrefix, os.Getpid()), sdkLogger{d.log.Sugar()}
	options.MetricsHandler = sdkMetricsHandler{recorder: d.metrics}
	if d.settings.Temporal == config.Embedded {
		return client.NewLazyClient(options) // the server may not be listening yet, or this process may be about to start it
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	temporalClient, err := client.DialContext(timeoutCtx, options)
	if err != nil {
		return nil, i18n.TemporalUnreachable.Err(options.HostPort, err)
	}
	timeoutCtx, cancel = context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := ensureNamespace(timeoutCtx, temporalClient, options.Namespace); err != nil {
		temporalClient.Close()
		return nil, err
	}
	return temporalClient, nil
}

// loadEmbeddedOptions returns client options that connect to the current host. Calls block while no host is running.
func (d *temporalDialer) loadEmbeddedOptions() (client.Options, error) {
	credentials, err := temporalserver.LoadCredentials(d.settings.Home.DataPath(temporalDir))
	if err != nil {
		return client.Options{}, err
	}
	tlsConfig, err := credentials.LoadTLSConfig()
	return client.Options{
		HostPort: "passthrough:///court", Namespace: temporalserver.Namespace,
		ConnectionOptions: client.ConnectionOptions{TLS: tlsConfig, GetSystemInfoTimeout: time.Minute, DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
				address, err := readAddress(d.settings.Home)
				if err != nil {
					return nil, err
				}
				return new(net.Dialer).DialContext(ctx, "tcp", address.TemporalHostPort)
			}),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff: backoff.Config{BaseDelay: lockPollInterval, Multiplier: 1.2, MaxDelay: 200 * time.Millisecond}, MinConnectTimeout: dialTimeout,
			}),
			grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
			grpc.WithChainUnaryInterceptor(retryUnavailable, d.interceptInProcess),
		}},
	}, err
}

// newTemporalUI returns the web UI handler for the configured Temporal server.
func (d *temporalDialer) newTemporalUI() (http.Handler, error) {
	if d.settings.Temporal == config.Embedded {
		options, err := d.loadEmbeddedOptions()
		if err != nil {
			return nil, err
		}
		return temporalserver.NewUIHandler(temporalserver.UIOptions{Path: pages.TemporalPath, Address: d.localServer.Load().Address(), Namespace: options.Namespace, TLS: options.ConnectionOptions.TLS})
	}
	options, err := loadExternalOptions()
	if err != nil {
		return nil, err
	}
	ui := temporalserver.UIOptions{
		Path: pages.TemporalPath, Address: options.HostPort, Namespace: options.Namespace,
		TLS: options.ConnectionOptions.TLS, APIKey: d.settings.Env("TEMPORAL_API_KEY"),
	}
	if ui.APIKey != "" && ui.TLS == nil && !options.ConnectionOptions.TLSDisabled {
		ui.TLS = &tls.Config{MinVersion: tls.VersionTLS12} // the SDK also enables TLS when an API key is set
	}
	return temporalserver.NewUIHandler(ui)
}

// interceptInProcess bypasses the network once this process runs the embedded server.
func (d *temporalDialer) interceptInProcess(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if server := d.localServer.Load(); server != nil {
		return server.InterceptInProcess(ctx, method, request, reply, conn, invoke, options...)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// retryUnavailable retries a call that reached a starting or stopping server. The SDK does not retry a client's first call,
// and for other calls its backoff is longer than a host failover.
func retryUnavailable(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	for attempt := 1; ; attempt++ {
		if err := invoke(ctx, method, request, reply, conn, options...); status.Code(err) != codes.Unavailable || attempt == maxUnavailableAttempts {
			return err
		}
		time.Sleep(lockPollInterval)
	}
}

// sdkLogger adapts zap to the SDK's logger. The SDK's info messages are logged at debug level.
type sdkLogger struct{ log *zap.SugaredLogger }

func (l sdkLogger) Debug(message string, fields ...any) { l.log.Debugw(message, fields...) }
func (l sdkLogger) Info(message string, fields ...any)  { l.log.Debugw(message, fields...) }
func (l sdkLogger) Warn(message string, fields ...any)  { l.log.Warnw(message, fields...) }
func (l sdkLogger) Error(message string, fields ...any) { l.log.Errorw(message, fields...) }
