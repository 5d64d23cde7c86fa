// Package egress connects to the public internet for a model or a command, through the user's proxy if there is one.
//
// Its errors are shown to models and commands, so none contains the proxy's address or credentials.
package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"
)

const (
	connectTimeout = 30 * time.Second
	maxHeaderBytes = 256 << 10
)

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// Options configures a [Client].
type Options struct {
	// Env looks up HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. Nil means no proxy.
	Env func(name string) string
	// Ports lists the allowed destination ports. Empty means all.
	Ports []string
	// IsExempt, if set, reports whether a host:port is dialed directly and with no check.
	IsExempt func(address string) bool
	// DisableCompression is that of [http.Transport].
	DisableCompression bool
	// RootCAs verifies servers and HTTPS proxies. Nil means the system's certificates.
	RootCAs *x509.CertPool
	// Network is the operating system's if nil.
	Network Network
}

// Client rejects private destinations, and routes the others. It is safe for concurrent use, and keeps no idle connection.
type Client struct{ options Options }

// New returns a client. An invalid proxy variable is an error of each request that needs the variable.
func New(options Options) *Client {
	if options.Env == nil {
		options.Env = func(string) string { return "" }
	}
	if options.Network == nil {
		options.Network = systemNetwork{}
	}
	return &Client{options}
}

// DialTunnel returns a TCP connection to address, a host:port, on the route of an HTTPS request.
func (c *Client) DialTunnel(ctx context.Context, address string) (net.Conn, error) {
	selected, err := c.selectRoute(ctx, "https", address)
	if err != nil {
		return nil, err
	}
	return c.dial(ctx, selected)
}

// RoundTrip implements [http.RoundTripper].
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	target := request.URL
	selected, err := c.selectRoute(request.Context(), target.Scheme, net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), defaultPorts[target.Scheme])))
	if err != nil {
		closeRequestBody(request)
		return nil, err
	}
	transport := &http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx, selected) },
		TLSClientConfig:        &tls.Config{RootCAs: c.options.RootCAs},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		DisableKeepAlives:      true,
		DisableCompression:     c.options.DisableCompression,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	// Many HTTP proxies allow CONNECT only to port 443.
	if target.Scheme == "http" && selected.proxy != nil && !selected.proxy.isSOCKS() {
		return selected.proxy.forwardRequest(transport, request)
	}
	return transport.RoundTrip(request)
}

func closeRequestBody(request *http.Request) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
}

// route is how to reach one host:port.
type route struct {
	address string
	// proxy is nil for a direct connection.
	proxy *proxyServer
	// checkAddress validates each IP address of a direct connection. Nil allows all.
	checkAddress AddressCheck
}

// selectRoute returns an error if address is not allowed.
func (c *Client) selectRoute(ctx context.Context, scheme, address string) (route, error) {
	host, port, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return route{}, err
	case c.options.IsExempt != nil && c.options.IsExempt(address):
		return route{address: address}, nil
	case len(c.options.Ports) > 0 && !slices.Contains(c.options.Ports, port):
		return route{}, fmt.Errorf("port %q is not allowed", port)
	}
	localPrefixes, err := c.options.Network.ListLocalPrefixes()
	if err != nil {
		return route{}, fmt.Errorf("list the network interfaces: %w", err)
	}
	guard := newAddressGuard(localPrefixes)
	isName, err := guard.checkHost(host)
	if err != nil {
		return route{}, err
	}
	proxy, err := findProxy(c.options, scheme, address)
	if err == nil && proxy != nil && isName {
		err = guard.checkProxiedName(ctx, c.options.Network, host)
	}
	return route{address: address, proxy: proxy, checkAddress: guard.checkResolvedAddress}, err
}

func (c *Client) dial(ctx context.Context, selected route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if selected.proxy != nil {
		return selected.proxy.dialTunnel(ctx, selected.address)
	}
	return c.options.Network.Dial(ctx, selected.address, selected.checkAddress)
}
