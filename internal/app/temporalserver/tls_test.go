package temporalserver

import (
	"crypto/tls"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

func loadClientTLS(t *testing.T, dir string) *tls.Config {
	t.Helper()
	creds, err := LoadCredentials(dir)
	require.NoError(t, err)
	tlsConfig, err := creds.LoadTLSConfig()
	require.NoError(t, err)
	return tlsConfig
}

func TestAllPortsRequireClientCertificate(t *testing.T) {
	dir := t.TempDir()
	server := startTestServer(t, Options{Dir: dir})

	anonymous := loadClientTLS(t, dir)
	anonymous.Certificates = nil
	untrusted := loadClientTLS(t, dir)
	untrusted.Certificates = loadClientTLS(t, t.TempDir()).Certificates

	for _, caller := range []struct {
		name      string
		transport credentials.TransportCredentials
		expected  codes.Code
	}{
		{"our certificate", credentials.NewTLS(loadClientTLS(t, dir)), codes.OK},
		{"plaintext", insecure.NewCredentials(), codes.Unavailable},
		{"no certificate", credentials.NewTLS(anonymous), codes.Unavailable},
		{"another certificate", credentials.NewTLS(untrusted), codes.Unavailable},
	} {
		t.Run(caller.name, func(t *testing.T) {
			for _, listener := range server.listeners.all() {
				address := listener.Addr().(*net.TCPAddr)
				require.True(t, address.IP.IsLoopback())

				conn, err := grpc.NewClient(address.String(), grpc.WithTransportCredentials(caller.transport))
				require.NoError(t, err)
				_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
				require.NoError(t, conn.Close())
				require.Equal(t, caller.expected, status.Code(err), "%s: %v", address, err)
			}
		})
	}
}
