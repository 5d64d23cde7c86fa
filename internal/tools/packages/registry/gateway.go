// Package registry is a read-only gateway from a sandboxed package manager to the user's registries. The gateway applies the
// user's credentials, proxy and certificates on the host, so the package manager needs no network access and no secret.
package registry

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"sansheng/internal/edict"
)

const maxPathBytes = 1024

// errInvalidPath means that the client's path is neither a package path nor a link that a registry listed.
var errInvalidPath = errors.New("the path is not a package path or a listed file")

// protocol serves the paths of one ecosystem.
type protocol interface {
	// serve writes a successful response, or returns an error without writing.
	serve(w http.ResponseWriter, r *http.Request) error
	// listRegistries describes the registries in their order of precedence.
	listRegistries() []string
}

// Gateway is the [http.Handler] for one ecosystem. It serves /simple/ and /extra/N/simple/ for pip, or /npm/, /go/ or /cargo/.
type Gateway struct {
	protocol protocol
	client   *client
}

// NewGateway reads the user's settings for ecosystem, and sends no request. env returns an environment variable of the user, and
// also locates the home directory. An error names the file or variable, and never has its value.
func NewGateway(ecosystem edict.Ecosystem, env func(string) string) (*Gateway, error) {
	gateway := &Gateway{client: newClient()}
	config := newSettings(env)
	var err error
	switch ecosystem {
	case edict.Pip:
		gateway.protocol, err = loadPipProtocol(config, gateway.client)
	case edict.Npm:
		gateway.protocol, err = loadNpmProtocol(config, gateway.client)
	case edict.Go:
		gateway.protocol, err = loadGoProtocol(config, gateway.client)
	case edict.Cargo:
		gateway.protocol, err = loadCargoProtocol(config, gateway.client)
	default:
		return nil, fmt.Errorf("unknown ecosystem %q", ecosystem)
	}
	if err == nil {
		err = gateway.client.configure(config)
	}
	if err != nil {
		return nil, fmt.Errorf("read the %s settings: %w", ecosystem, err)
	}
	return gateway, nil
}

// ServeHTTP answers GET and HEAD requests.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the registry gateway is read-only", http.StatusMethodNotAllowed)
		return
	}
	err := errInvalidPath
	if r.URL.RawQuery == "" && len(r.URL.Path) <= maxPathBytes {
		err = g.protocol.serve(w, r)
	}
	if err == nil {
		return
	}
	failure, isFailure := errors.AsType[*requestError](err)
	if !isFailure {
		http.Error(w, errInvalidPath.Error(), http.StatusNotFound)
		return
	}
	if r.Context().Err() == nil {
		g.client.failures.add(failure.Failure)
	}
	// The URL is omitted because some registries have an access token in the path.
	http.Error(w, failure.Answer, failure.status)
}

// Identity returns the registries' URLs without credentials, for a cache key.
func (g *Gateway) Identity() string {
	return g.client.redactMessage(strings.Join(g.protocol.listRegistries(), " "))
}

// ListFailures returns the last 100 distinct failures, oldest first. It omits a request that succeeded when repeated, and a 404
// from one pip index for a project that another index has. A successful installation can have failures: the go command requests
// every prefix of an import path.
func (g *Gateway) ListFailures() []Failure { return g.client.failures.list() }

// ListIndexPaths returns the paths of pip's indexes: "/simple/" first, then "/extra/N/simple/" with N from 1. It returns nil for
// another ecosystem.
func (g *Gateway) ListIndexPaths() []string {
	if pip, ok := g.protocol.(*pipProtocol); ok {
		return pip.listIndexPaths()
	}
	return nil
}

// ListEnv returns NAME=VALUE settings for a go command whose GOPROXY is the gateway. It returns nil for another ecosystem.
func (g *Gateway) ListEnv() []string {
	if golang, ok := g.protocol.(*goProtocol); ok {
		return golang.listEnv()
	}
	return nil
}

// Close closes the idle connections to registries.
func (g *Gateway) Close() { g.client.transport.closeIdleConnections() }
