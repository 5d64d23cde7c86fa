package registry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sansheng/internal/tools/egress"
)

const connectTimeout = 30 * time.Second

// transport adds credentials to each request separately, so a redirect cannot carry them to another origin.
type transport struct {
	verified, unverified *http.Transport
	credentials          []credential
	trustedHosts         []string
	skipsVerification    bool
}

func newTransport(config *settings) (*transport, error) {
	selectProxy, err := loadProxy(config)
	if err != nil {
		return nil, err
	}
	roots, err := loadRoots(config)
	if err != nil {
		return nil, err
	}
	verified := &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return selectProxy(r.URL) },
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, Certificates: config.clientCertificates},
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     90 * time.Second,
	}
	unverified := verified.Clone()
	unverified.TLSClientConfig.InsecureSkipVerify = true
	return &transport{
		verified: verified, unverified: unverified,
		credentials: config.credentials, trustedHosts: config.trustedHosts, skipsVerification: config.skipsVerification,
	}, nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "sansheng")
	if authorization := findAuthorization(t.credentials, request.URL); authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	isRequestHost := func(host string) bool {
		return strings.EqualFold(strings.Trim(host, "[]"), request.URL.Hostname()) || strings.EqualFold(host, formatAddress(request.URL))
	}
	if t.skipsVerification || slices.ContainsFunc(t.trustedHosts, isRequestHost) {
		return t.unverified.RoundTrip(request)
	}
	return t.verified.RoundTrip(request)
}

func (t *transport) closeIdleConnections() {
	t.verified.CloseIdleConnections()
	t.unverified.CloseIdleConnections()
}

// loadProxy prefers the package manager's own proxy setting to the standard variables.
func loadProxy(config *settings) (func(*url.URL) (*url.URL, error), error) {
	proxies := map[string]*url.URL{}
	for _, scheme := range []string{"http", "https"} {
		name, value := egress.GetProxyVariable(config.env, scheme)
		proxy := cmp.Or(config.proxy, setting{value: value, source: name})
		if proxy.value == "" {
			continue
		}
		proxyURL, err := egress.ParseProxyURL(proxy.source, proxy.value)
		if err != nil {
			return nil, err
		}
		if proxyURL.User != nil {
			config.encodeBasicAuth(proxyURL.User)
		}
		proxies[scheme] = proxyURL
	}
	noProxy := cmp.Or(config.noProxy, egress.GetNoProxy(config.env))
	return func(target *url.URL) (*url.URL, error) {
		if egress.BypassesProxy(noProxy, formatAddress(target)) {
			return nil, nil
		}
		return proxies[target.Scheme], nil
	}, nil
}

func loadRoots(config *settings) (*x509.CertPool, error) {
	if config.exclusiveRoots.value != "" {
		roots := x509.NewCertPool()
		return roots, addRoots(roots, config.exclusiveRoots)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if config.extraRoots.value != "" {
		if err := addRoots(roots, config.extraRoots); err != nil {
			return nil, err
		}
	}
	loadedPaths := map[string]bool{"": true, config.extraRoots.value: true}
	for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"} {
		if path := config.getVariable(name); !loadedPaths[path.value] {
			loadedPaths[path.value] = true
			// A stale variable that was set for another program must not prevent an installation.
			_ = addRoots(roots, path)
		}
	}
	return roots, nil
}

// addRoots adds the PEM certificates in the file or directory at path.
func addRoots(roots *x509.CertPool, path setting) error {
	files := []string{path.value}
	entries, _ := os.ReadDir(path.value)
	for _, entry := range entries {
		files = append(files, filepath.Join(path.value, entry.Name()))
	}
	hasCertificate := false
	for _, file := range files {
		if data, err := os.ReadFile(file); err == nil && roots.AppendCertsFromPEM(data) {
			hasCertificate = true
		}
	}
	if !hasCertificate {
		return fmt.Errorf("%s is not the path of a readable PEM certificate", path.source)
	}
	return nil
}
