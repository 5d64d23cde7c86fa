package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/proxy"
)

// proxyIdentityHeaders are the response headers in which a proxy names itself.
var proxyIdentityHeaders = []string{"Via", "X-Cache", "X-Cache-Lookup", "Cache-Status", "Proxy-Status"}

// proxyServer is the user's proxy.
type proxyServer struct {
	// variable is the environment variable that has url. Errors name the proxy by variable.
	variable string
	url      *url.URL
	options  Options
}

// findProxy returns the proxy for a request to address with scheme, or nil if the connection is direct.
func findProxy(options Options, scheme, address string) (*proxyServer, error) {
	variable, value := GetProxyVariable(options.Env, scheme)
	if value == "" || BypassesProxy(GetNoProxy(options.Env), address) {
		return nil, nil
	}
	proxyURL, err := ParseProxyURL(variable, value)
	if err != nil {
		return nil, err
	}
	return &proxyServer{variable, proxyURL, options}, nil
}

func (p *proxyServer) isSOCKS() bool { return strings.HasPrefix(p.url.Scheme, "socks5") }

// Dial implements [proxy.Dialer].
func (p *proxyServer) Dial(network, address string) (net.Conn, error) {
	return p.DialContext(context.Background(), network, address)
}

// DialContext connects to the proxy itself, whose address may be private. It ignores network and address.
func (p *proxyServer) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := p.options.Network.Dial(ctx, p.url.Host, nil)
	if err != nil {
		return nil, err
	}
	if p.url.Scheme != "https" {
		return redactingConn{conn}, nil
	}
	tlsConn := tls.Client(redactingConn{conn}, &tls.Config{ServerName: p.url.Hostname(), RootCAs: p.options.RootCAs})
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return tlsConn, nil
}

// dialTunnel returns a connection to address, whose host the proxy resolves.
func (p *proxyServer) dialTunnel(ctx context.Context, address string) (net.Conn, error) {
	dial := p.dialConnect
	if p.isSOCKS() {
		dial = p.dialSOCKS
	}
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, p.redactError(cmp.Or(ctx.Err(), err))
	}
	return conn, nil
}

func (p *proxyServer) dialSOCKS(ctx context.Context, address string) (net.Conn, error) {
	var auth *proxy.Auth
	if p.url.User != nil {
		password, _ := p.url.User.Password()
		auth = &proxy.Auth{User: p.url.User.Username(), Password: password}
	}
	dialer, err := proxy.SOCKS5("tcp", p.url.Host, auth, p)
	if err != nil {
		return nil, err
	}
	return dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
}

func (p *proxyServer) dialConnect(ctx context.Context, address string) (net.Conn, error) {
	conn, err := p.DialContext(ctx, "", "")
	if err != nil {
		return nil, err
	}
	stopClosing := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = p.sendConnect(conn, address)
	if !stopClosing() {
		return nil, ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (p *proxyServer) sendConnect(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if p.url.User != nil {
		password, _ := p.url.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(p.url.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// A TLS or HTTP server sends nothing before the client does, so the buffer holds no data of the tunnel.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode/100 != 2 {
		return proxyStatusError(response.StatusCode)
	}
	return err
}

// forwardRequest sends a plain HTTP request to the proxy, with an absolute URI.
func (p *proxyServer) forwardRequest(transport *http.Transport, request *http.Request) (*http.Response, error) {
	if strings.EqualFold(request.Method, http.MethodTrace) { // the response would echo Proxy-Authorization
		closeRequestBody(request)
		return nil, errors.New("the method TRACE is not allowed through a proxy")
	}
	request = request.Clone(request.Context())
	request.Host = request.URL.Host // the transport builds the URI from Host, and only URL.Host was checked
	transport.DialContext = p.DialContext
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: p.url.Host, User: p.url.User}) // DialContext adds any TLS
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, p.redactError(err)
	}
	for _, name := range proxyIdentityHeaders {
		response.Header.Del(name)
	}
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	// A proxy's error page can quote its address and the request's headers, and is indistinguishable from the server's.
	_ = response.Body.Close()
	if response.StatusCode == http.StatusProxyAuthRequired {
		return nil, p.redactError(proxyStatusError(response.StatusCode))
	}
	for name := range response.Header {
		if !slices.Contains([]string{"Www-Authenticate", "Retry-After"}, name) {
			delete(response.Header, name)
		}
	}
	response.Body, response.ContentLength, response.TransferEncoding, response.Trailer = http.NoBody, 0, nil, nil
	return response, nil
}
