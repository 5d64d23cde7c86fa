package sandbox

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"golang.org/x/net/netutil"

	"sansheng/internal/tools/egress"
)

const (
	proxyTimeout = 30 * time.Second
	// maxConnections keeps a command from using up the court's file descriptors.
	maxConnections = 256
)

// newEgressClient returns a client that reaches only ports 80 and 443 of public addresses.
func newEgressClient(options egress.Options) *egress.Client {
	options.Ports, options.DisableCompression = []string{"80", "443"}, true
	return egress.New(options)
}

// serveHTTP serves a command's only network egress. It closes listener and every connection when ctx ends.
func (j *job) serveHTTP(ctx context.Context, listener net.Listener) {
	discardLogger := log.New(io.Discard, "", 0)
	httpProxy := &httputil.ReverseProxy{
		Rewrite:      func(*httputil.ProxyRequest) {},
		Transport:    j.egress,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { writeProxyError(w, err) },
		ErrorLog:     discardLogger,
	}
	server := &http.Server{
		Handler: j.routeRequests(listener.Addr().String(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				serveTunnel(ctx, w, r.Host, j.egress)
				return
			}
			httpProxy.ServeHTTP(w, r)
		})),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: proxyTimeout,
		ErrorLog:          discardLogger,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(netutil.LimitListener(listener, maxConnections)) // always ends in an error
}

func serveTunnel(ctx context.Context, w http.ResponseWriter, address string, egressClient *egress.Client) {
	upstream, err := egressClient.DialTunnel(ctx, address)
	if err != nil {
		writeProxyError(w, err)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = upstream.Close() })
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = client.Close() })
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go func() {
		defer cancel()
		_, _ = io.Copy(upstream, buffered.Reader)
	}()
	_, _ = io.Copy(client, upstream)
}

func writeProxyError(w http.ResponseWriter, err error) {
	http.Error(w, "The sandbox reaches only ports 80 and 443 of the public internet: "+err.Error(), http.StatusBadGateway)
}
