package temporalserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"time"
)

const (
	credentialsDirName = "tls"
	certFile           = "cert.pem"
	keyFile            = "key.pem"
	serverName         = "localhost"
)

// Credentials locate the self-signed certificate that the server and all of
// its clients both present and trust.
type Credentials struct {
	CertPath, KeyPath, ServerName string
}

// LoadCredentials returns the credentials stored in dir, creating them if they are missing. It needs no lock: concurrent
// callers all get the same credentials.
func LoadCredentials(dir string) (Credentials, error) {
	credentialsDir, err := filepath.Abs(filepath.Join(dir, credentialsDirName))
	if err == nil {
		err = ensureDir(credentialsDir, writeCertificate)
	}
	if err != nil {
		return Credentials{}, fmt.Errorf("create the certificate in %s: %w", dir, err)
	}
	return Credentials{
		CertPath:   filepath.Join(credentialsDir, certFile),
		KeyPath:    filepath.Join(credentialsDir, keyFile),
		ServerName: serverName,
	}, nil
}

// LoadTLSConfig returns the TLS configuration for a client of the server.
func (c Credentials) LoadTLSConfig() (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(c.CertPath, c.KeyPath)
	if err != nil {
		return nil, fmt.Errorf("read the certificate: %w; delete %s to have a new one made", err, filepath.Dir(c.CertPath))
	}
	rootCAs := x509.NewCertPool()
	rootCAs.AddCert(pair.Leaf)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{pair},
		RootCAs:      rootCAs,
		ServerName:   c.ServerName,
	}, nil
}

// Env returns the environment variables that the Temporal CLI needs, in addition to TEMPORAL_ADDRESS.
func (c Credentials) Env() map[string]string {
	return map[string]string{
		"TEMPORAL_TLS_CLIENT_CERT_PATH":    c.CertPath,
		"TEMPORAL_TLS_CLIENT_KEY_PATH":     c.KeyPath,
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH": c.CertPath,
		"TEMPORAL_TLS_SERVER_NAME":         c.ServerName,
	}
}

func writeCertificate(dir string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Sansheng embedded Temporal"},
		DNSNames:    []string{serverName},
		IPAddresses: []net.IP{net.ParseIP(loopbackIP)},
		// Always valid, so neither age nor a wrong clock locks the owner out.
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return writeFiles(dir, map[string][]byte{
		certFile: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyFile:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	})
}
