// Package temporalserver runs a Temporal server inside this process, on SQLite:
//
//	server, err := temporalserver.Start(ctx, temporalserver.Options{Dir: dir, Log: log})
//	defer server.Stop()
//
//	credentials, err := temporalserver.LoadCredentials(dir)
//	tlsConfig, err := credentials.LoadTLSConfig()
//	c, err := client.Dial(client.Options{
//		HostPort:          server.Address(),
//		Namespace:         temporalserver.Namespace,
//		ConnectionOptions: client.ConnectionOptions{TLS: tlsConfig},
//	})
//
// It listens on loopback only, and every port requires the certificate stored in dir, so read access to dir grants access to
// the server.
//
// Temporal documents SQLite as meant for development. This is the mode for one machine; a team should use a cluster.
package temporalserver

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// Namespace is the one namespace that the server holds.
const Namespace = "default"

// Options configures a Server.
type Options struct {
	// Dir holds the databases and the certificate. It must be private to its
	// owner, and the caller must hold an exclusive lock on it until Stop returns.
	Dir string
	// Port is the preferred port for clients. If it is 0 or taken, any free one is used.
	Port int
	// RelaxedSync skips the fsync at each commit, so a power failure may lose the latest commits.
	RelaxedSync bool
	// OnDatabasesReplaced, if set, is called with the new location of databases that had another schema version. The server
	// then starts with no workflows and no schedules.
	OnDatabasesReplaced func(previousDir string)
	// Log receives the server's errors. Nil discards them.
	Log *zap.Logger
}

// Server is a running Temporal server.
type Server struct {
	listeners listeners
	databases databases
	log       *errorLogger
	canceller *callCanceller
	transport inProcessTransport
	services  temporal.Server  // nil until started
	conn      *grpc.ClientConn // this process's connection to the frontend
	stop      func() error
}

// Start creates the databases if they are missing or have another schema version. It returns once a workflow can be started
// and polled without delay. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Server, error) {
	if options.Dir == "" {
		return nil, errors.New("start embedded Temporal: Options.Dir is empty")
	}
	s := &Server{log: newErrorLogger(options.Log), canceller: newCallCanceller(), transport: inProcessTransport{methods: map[string]methodHandler{}}}
	s.stop = sync.OnceValue(s.shutDown)
	if err := s.start(ctx, options); err != nil {
		return nil, fmt.Errorf("start embedded Temporal in %s: %w", options.Dir, errors.Join(err, s.Stop()))
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, options Options) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	creds, err := LoadCredentials(options.Dir)
	if err != nil {
		return err
	}
	tlsConfig, err := creds.LoadTLSConfig()
	if err != nil {
		return err
	}
	if s.databases, err = openDatabases(options); err != nil {
		return err
	}
	if s.listeners, err = listen(options.Port); err != nil {
		return err
	}
	services, err := s.buildServices(tlsConfig)
	if err != nil {
		return err
	}
	if err := services.Start(); err != nil {
		return err
	}
	s.services = services
	s.transport.open(s.canceller.ctx)
	s.conn, err = grpc.NewClient("passthrough:///"+s.Address(), grpc.WithTransportCredentials(credentials.NewTLS(tlsConfig)))
	if err != nil {
		return err
	}
	return s.waitUntilReady(ctx)
}

// Address is the host and port that clients dial.
func (s *Server) Address() string {
	return s.listeners.frontend.Addr().String()
}

// Stop cancels in-flight calls, stops the services and closes the ports and the databases. Stop workers first, so that they
// can report their results. Later calls return the first result.
func (s *Server) Stop() error {
	return s.stop()
}

// shutDown also undoes a start that failed halfway.
func (s *Server) shutDown() error {
	s.log.mute()
	s.canceller.cancel()
	s.transport.close()
	var err error
	if s.conn != nil {
		err = s.conn.Close()
	}
	if s.services != nil {
		err = errors.Join(err, s.services.Stop())
	}
	s.listeners.close()
	return errors.Join(err, s.databases.close())
}
