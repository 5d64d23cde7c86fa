package sandbox

import (
	"bytes"
	"os"
)

// certificateVariables are the environment variables that name a file of CA certificates.
var certificateVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// exposeCertificates exposes the user's CA certificates, which a proxy that intercepts TLS requires. It skips a file that
// also has a private key.
func (h *host) exposeCertificates(env func(string) string) {
	for _, name := range certificateVariables {
		path := env(name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, _ := os.ReadFile(path) // an unreadable file has no certificate
		if !bytes.Contains(content, []byte("CERTIFICATE-----")) || bytes.Contains(content, []byte("PRIVATE KEY")) {
			continue
		}
		if h.expose(path) {
			h.env = append(h.env, name+"="+path)
		}
	}
}
