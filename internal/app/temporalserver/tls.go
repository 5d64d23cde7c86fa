package temporalserver

import (
	"crypto/tls"
	"time"

	"go.temporal.io/server/common/rpc/encryption"
)

// mutualTLS configures every port of the server, and every call between its services, to present and require the same
// certificate.
type mutualTLS struct {
	clientConfig *tls.Config
}

func (m mutualTLS) serverConfig() *tls.Config {
	return &tls.Config{
		MinVersion:   m.clientConfig.MinVersion,
		Certificates: m.clientConfig.Certificates,
		ClientCAs:    m.clientConfig.RootCAs,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}
}

func (m mutualTLS) GetFrontendServerConfig() (*tls.Config, error)  { return m.serverConfig(), nil }
func (m mutualTLS) GetInternodeServerConfig() (*tls.Config, error) { return m.serverConfig(), nil }
func (m mutualTLS) GetFrontendClientConfig() (*tls.Config, error)  { return m.clientConfig.Clone(), nil }
func (m mutualTLS) GetInternodeClientConfig() (*tls.Config, error) {
	return m.clientConfig.Clone(), nil
}

// GetRemoteClusterClientConfig trusts only this server's certificate, so no other cluster can be joined. It does not return
// an error instead, because the server would treat that as fatal.
func (m mutualTLS) GetRemoteClusterClientConfig(string) (*tls.Config, error) {
	return m.clientConfig.Clone(), nil
}

// GetExpiringCerts returns none: the certificate is valid until the year 9999.
func (mutualTLS) GetExpiringCerts(time.Duration) (expiring, expired encryption.CertExpirationMap, err error) {
	return nil, nil, nil
}
