package mcp

import (
	"errors"
	"net"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sansheng/internal/i18n"
)

// openHTTP leaves the SDK's retries enabled: they resume a response stream, and never repost a call.
func openHTTP(conn *connection) (sdk.Transport, func(), error) {
	base := http.DefaultTransport.(*http.Transport).Clone()
	client := &http.Client{Transport: &headerTransport{conn.server, base}}
	endpoint := conn.server.address.String()
	if conn.server.isLegacySSE {
		return &sdk.SSEClientTransport{Endpoint: endpoint, HTTPClient: client}, base.CloseIdleConnections, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: client, DisableStandaloneSSE: true}, base.CloseIdleConnections, nil
}

// headerTransport adds a server's headers to the requests for that server, but not to redirects to another origin.
type headerTransport struct {
	server serverConfig
	base   http.RoundTripper
}

func (h *headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if target, origin := request.URL, h.server.address; target.Scheme == origin.Scheme && target.Host == origin.Host {
		request = request.Clone(request.Context())
		for name, value := range h.server.headers {
			if request.Header.Get(name) == "" { // the protocol's headers take precedence
				request.Header.Set(name, value)
			}
		}
	}
	response, err := h.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		_ = response.Body.Close()
		return nil, i18n.MCPRequestRejected.Err(response.StatusCode)
	}
	// The SDK bounds the events of a stream, but not a plain body.
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, sdk.DefaultMaxEventSize)
	}
	return response, nil
}

// isUndelivered reports whether err proves that the request did not reach the tool.
func isUndelivered(err error) bool {
	cause, ok := errors.AsType[*net.OpError](err)
	return ok && cause.Op == "dial" || i18n.MCPRequestRejected.Is(err)
}
