// Package egresstest has a fake network and a proxy, which connect only to the servers of a test.
package egresstest

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Credentials is the user information that a [Proxy] requires.
const Credentials = "alice:proxy-password"

// Network implements egress.Network with tables.
type Network struct {
	// Hosts has the IP addresses of each name that resolves.
	Hosts map[string][]string
	// Servers maps an ip:port to the listener that receives its connections. Any other connection is refused.
	Servers       map[string]net.Listener
	LocalPrefixes []netip.Prefix
}

// LookupHost returns the addresses in Hosts.
func (n *Network) LookupHost(_ context.Context, host string) (addresses []netip.Addr, err error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	for _, text := range n.Hosts[host] {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	if addresses == nil {
		return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
	}
	return addresses, nil
}

// Dial connects to the server of the host's first address.
func (n *Network) Dial(ctx context.Context, address string, check func(netip.Addr) error) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	addresses, err := n.LookupHost(ctx, host)
	if err == nil && check != nil {
		err = check(addresses[0])
	}
	if err != nil {
		return nil, &net.OpError{Op: "dial", Err: err}
	}
	listener := n.Servers[net.JoinHostPort(addresses[0].String(), port)]
	if listener == nil {
		return nil, &net.OpError{Op: "dial", Addr: &net.IPAddr{IP: addresses[0].AsSlice()}, Err: syscall.ECONNREFUSED}
	}
	return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
}

// ListLocalPrefixes returns LocalPrefixes.
func (n *Network) ListLocalPrefixes() ([]netip.Prefix, error) { return n.LocalPrefixes, nil }

// Proxy is an HTTP proxy that serves every destination with one handler.
type Proxy struct {
	*httptest.Server
	// Origin is the TLS server at the end of each tunnel. Its certificate is valid for example.com and its subdomains.
	Origin   *httptest.Server
	mutex    sync.Mutex
	requests []string
}

// StartProxy starts a proxy with start, which is [httptest.NewServer] or [httptest.NewTLSServer], and adds it to n.
func (n *Network) StartProxy(t testing.TB, start func(http.Handler) *httptest.Server, origin http.Handler) *Proxy {
	p := &Proxy{Origin: httptest.NewTLSServer(origin)}
	t.Cleanup(p.Origin.Close)
	p.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mutex.Lock()
		p.requests = append(p.requests, r.Method+" "+r.RequestURI)
		p.mutex.Unlock()
		w.Header().Set("Via", "1.1 "+fmt.Sprint(r.Context().Value(http.LocalAddrContextKey)))
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(Credentials)):
			http.Error(w, w.Header().Get("Via"), http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			origin.ServeHTTP(w, r)
		default:
			if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
				Relay(client, p.Origin.Listener)
			}
		}
	}))
	t.Cleanup(p.Close)
	n.AddServer(p.Listener.Addr().String(), p.Listener)
	return p
}

// AddServer sends the connections for address, an ip:port, to listener.
func (n *Network) AddServer(address string, listener net.Listener) {
	if n.Servers == nil {
		n.Servers = map[string]net.Listener{}
	}
	n.Servers[address] = listener
}

// GetURL returns the proxy's URL with [Credentials].
func (p *Proxy) GetURL() string { return strings.Replace(p.URL, "://", "://"+Credentials+"@", 1) }

// ListRequests returns the method and target of each request so far.
func (p *Proxy) ListRequests() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.requests)
}

// Relay copies between client and a new connection to listener, until either closes.
func Relay(client net.Conn, listener net.Listener) {
	defer client.Close()
	server, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
