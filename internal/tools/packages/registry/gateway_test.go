package registry

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
	"sansheng/internal/tools/packages/packagestest"
)

const password = "correct-horse-battery"

var (
	basicAuth     = "Basic " + base64.StdEncoding.EncodeToString([]byte("alice:"+password))
	crateDownload = "/cargo/download/Demo/1.0.0/" + strings.Repeat("a", 64)
)

type variables map[string]string

func (v variables) get(name string) string { return v[name] }

func openGateway(t testing.TB, ecosystem edict.Ecosystem, env func(string) string) *Gateway {
	t.Helper()
	gateway, err := NewGateway(ecosystem, env)
	require.NoError(t, err)
	t.Cleanup(gateway.Close)
	return gateway
}

func openPipGateway(t testing.TB, indexURL string) *Gateway {
	t.Helper()
	return openGateway(t, edict.Pip, variables{"PIP_CONFIG_FILE": os.DevNull, "PIP_INDEX_URL": indexURL}.get)
}

func getPath(gateway *Gateway, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	gateway.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func addUserinfo(address string) string {
	return strings.Replace(address, "://", "://alice:"+password+"@", 1)
}

// upstream is a server that records its requests' headers by URI.
type upstream struct {
	*httptest.Server
	mutex   sync.Mutex
	headers map[string]http.Header
}

// startUpstream serves routes, which maps a URI to a body. "HOST" in a body is the server's address, and "-> URL" is a redirect.
func startUpstream(t testing.TB, routes map[string]string) *upstream {
	server := &upstream{headers: map[string]http.Header{}}
	server.Server = startServer(t, func(w http.ResponseWriter, r *http.Request) {
		server.mutex.Lock()
		server.headers[r.RequestURI] = r.Header.Clone()
		server.mutex.Unlock()
		body, exists := routes[r.RequestURI]
		w.Header().Set("Set-Cookie", "session="+password)
		if location, isRedirect := strings.CutPrefix(body, "-> "); isRedirect {
			http.Redirect(w, r, location, http.StatusFound)
		} else if exists {
			fmt.Fprint(w, strings.ReplaceAll(body, "HOST", r.Host))
		} else {
			http.Error(w, "no access for "+r.Header.Get("Authorization"), http.StatusNotFound)
		}
	})
	return server
}

func (u *upstream) getHeader(uri string) http.Header {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	return u.headers[uri]
}

func startServer(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestGatewayServesEachEcosystemWithCredentials(t *testing.T) {
	paths := map[edict.Ecosystem][]string{
		edict.Pip: {"/simple/demo/", "/files/0/demo/demo-1.0.0-py3-none-any.whl", "/files/0/demo/demo-1.0.0-py3-none-any.whl.metadata"},
		edict.Npm: {"/npm/@acme/demo/-/demo-1.0.0.tgz", "/npm/@acme/demo/-/@acme/demo-1.0.0.tgz", "/npm/@acme%2fdemo"},
		edict.Go:  {"/go/example.com/!demo/@v/list", "/go/example.com/!demo/@v/v1.0.0.mod", "/go/example.com/!demo/@v/v1.0.0.zip"},

		edict.Cargo: {"/cargo/config.json", "/cargo/de/mo/demo", crateDownload},
	}
	for _, options := range []packagestest.Options{{}, {Username: "alice", Password: password}, {Token: password}} {
		index := packagestest.NewIndex(t, options)
		index.AddWheel(packagestest.Package{Name: "demo", Version: "1.0.0"})
		index.AddNpmPackage(packagestest.Package{Name: "@acme/demo", Version: "1.0.0"})
		index.AddGoModule(packagestest.Package{Name: "example.com/Demo", Version: "v1.0.0"})
		index.AddCrate(packagestest.Package{Name: "Demo", Version: "1.0.0"})
		for _, ecosystem := range edict.Ecosystems {
			gateway := openGateway(t, ecosystem, index.Getenv)
			for _, path := range paths[ecosystem] {
				response := getPath(gateway, path)
				assert.Equal(t, http.StatusOK, response.Code, path)
				assert.NotContains(t, response.Body.String(), index.URL, path)
			}
			assert.Empty(t, gateway.ListFailures())
			assert.True(t, strings.HasPrefix(gateway.Identity(), index.URL+"/"), gateway.Identity())
		}
	}
}

func TestInvalidRequestsReachNoRegistry(t *testing.T) {
	index := packagestest.NewIndex(t, packagestest.Options{})
	paths := []string{
		"/", "/admin/", "/simple/", "/simple/../", "/simple/%2e%2e/", "/simple/a/b/", "/simple/a/?q=1", "/simple/a%3Fq/", "/extra/1/simple/a/",
		"/simple/" + strings.Repeat("a", maxPathBytes) + "/", "/files/0/a/a-1.whl", "/files/0/a/a-1.whl.metadata",
		"/npm/", "/npm/..", "/npm/-/whoami", "/npm/@a/..", "/npm/@a%2f..%2f..", "/npm/a/-/../../b.tgz", "/npm/a?write=true", "/npm/a%252f",
		"/go/../a.com/@v/list", "/go/a.com/../@v/list", "/go/a.com/@v/../x.zip", "/go/a.com/@v/v1%3F.zip", "/go/a.com/x", "/go/sumdb/off/latest",
		"/cargo/../../....", "/cargo/me", "/cargo/api/v1/me", "/cargo/aa/bb/demo", "/cargo/download/a/../" + strings.Repeat("a", 64),
	}
	for _, ecosystem := range edict.Ecosystems {
		gateway := openGateway(t, ecosystem, index.Getenv)
		for _, path := range paths {
			assert.Equal(t, http.StatusNotFound, getPath(gateway, path).Code, path)
		}
		response := httptest.NewRecorder()
		gateway.ServeHTTP(response, httptest.NewRequest(http.MethodPut, "/npm/a", nil))
		assert.Equal(t, http.StatusMethodNotAllowed, response.Code)
	}
	assert.Empty(t, index.ListRequests())
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	cdn := startUpstream(t, map[string]string{"/a?signature=1": "first", "/a-2.whl": "second"})
	registry := startUpstream(t, map[string]string{
		"/simple/a/": `<a href="/blobs/a-1.whl"></a><a href="` + cdn.URL + `/a-2.whl"></a>`, "/blobs/a-1.whl": "-> " + cdn.URL + "/a?signature=1",
	})
	gateway := openPipGateway(t, addUserinfo(registry.URL)+"/simple")
	getPath(gateway, "/simple/a/")
	response := getPath(gateway, "/files/0/a/a-1.whl")
	assert.Equal(t, "first", response.Body.String())
	assert.Equal(t, http.Header{"Content-Type": {"application/octet-stream"}, "Content-Length": {"5"}}, response.Header())
	assert.Equal(t, "second", getPath(gateway, "/files/0/a/a-2.whl").Body.String())
	assert.Equal(t, basicAuth, registry.getHeader("/blobs/a-1.whl").Get("Authorization"))
	for _, uri := range []string{"/a?signature=1", "/a-2.whl"} {
		assert.Equal(t, http.Header{"Accept-Encoding": {"identity"}, "User-Agent": {"sansheng"}}, cdn.getHeader(uri))
	}
}

func TestEchoedCredentialsReachNoClientOrFailure(t *testing.T) {
	registry := startUpstream(t, map[string]string{
		"/simple/a/": `<a data-yanked="` + password + `" href="http://alice:` + password + `@HOST/a-1.whl?key=signature#` + password + `">` + basicAuth,
		"/simple/b/": "-> http://alice:" + password + "@HOST:invalid/",
	})
	gateway := openPipGateway(t, addUserinfo(registry.URL)+"/simple")
	var output string
	for _, path := range []string{"/simple/a/", "/files/0/a/a-1.whl", "/simple/b/", "/simple/missing/"} {
		response := getPath(gateway, path)
		output += fmt.Sprint(response.Header(), response.Body)
	}
	failures := gateway.ListFailures()
	require.Len(t, failures, 3)
	assert.Equal(t, Failure{Package: "a", URL: registry.URL + "/a-1.whl", Answer: "404 Not Found"}, failures[0])
	for _, secret := range []string{password, basicAuth[len("Basic "):], "signature"} {
		assert.NotContains(t, fmt.Sprint(output, failures, gateway.Identity()), secret)
	}
}

func TestOnlyAcceptIsForwarded(t *testing.T) {
	registry := startUpstream(t, map[string]string{"/a": "{}"})
	request := httptest.NewRequest(http.MethodGet, "/npm/a", nil)
	request.Header = http.Header{"Accept": {"application/json"}, "Authorization": {"x"}, "Cookie": {"x"}, "User-Agent": {"x"}}
	openGateway(t, edict.Npm, variables{"npm_config_registry": registry.URL}.get).ServeHTTP(httptest.NewRecorder(), request)
	assert.Equal(t, http.Header{"Accept": {"application/json"}, "Accept-Encoding": {"gzip"}, "User-Agent": {"sansheng"}}, registry.getHeader("/a"))
}

func TestFailuresAreBoundedAndConnectionsReused(t *testing.T) {
	var connectionCount atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusUnauthorized) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connectionCount.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	gateway := openPipGateway(t, server.URL)
	for number := range 4 * maxFailures {
		assert.Equal(t, http.StatusForbidden, getPath(gateway, fmt.Sprintf("/simple/p%d/", number/2)).Code)
	}
	failures := gateway.ListFailures()
	require.Len(t, failures, maxFailures)
	assert.Equal(t, Failure{Package: "p100", URL: server.URL + "/p100/", Answer: "401 Unauthorized"}, failures[0])
	assert.Less(t, int(connectionCount.Load()), maxFailures)
}

func TestMetadataSizeLimitAndRedirectLimit(t *testing.T) {
	registry := startUpstream(t, map[string]string{"/a/": "1234", "/b/": "12345", "/c/": "-> /c/"})
	gateway := openPipGateway(t, registry.URL)
	gateway.client.maxMetadataBytes = 4
	assert.Equal(t, http.StatusOK, getPath(gateway, "/simple/a/").Code)
	assert.Contains(t, getPath(gateway, "/simple/b/").Body.String(), "limit of 4 bytes")
	assert.Contains(t, getPath(gateway, "/simple/c/").Body.String(), "more than 10 redirects")
}

func TestStalledRegistryTimesOut(t *testing.T) {
	server := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body/" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	})
	gateway := openPipGateway(t, server.URL)
	gateway.client.idleTimeout = 50 * time.Millisecond
	for _, path := range []string{"/simple/headers/", "/simple/body/"} {
		assert.Contains(t, getPath(gateway, path).Body.String(), errIdleTimeout.Error())
	}
}

func TestFilesAreStreamedAndTruncationIsReported(t *testing.T) {
	received := make(chan struct{})
	registry := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, 1<<20))
		select {
		case <-received:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	})
	gateway := openGateway(t, edict.Go, variables{"GOPROXY": registry.URL}.get)
	response, err := http.Get(startServer(t, gateway.ServeHTTP).URL + "/go/example.com/a/@v/v1.0.0.zip")
	require.NoError(t, err)
	defer response.Body.Close()
	close(received)
	_, err = io.Copy(io.Discard, response.Body)
	require.Error(t, err)
	assert.Len(t, gateway.ListFailures(), 1)
}

func FuzzGatewayPath(f *testing.F) {
	for _, path := range []string{"/simple/a/", "/npm/@a/b/-/b-1.tgz", "/go/a.com/b/@v/list", "/cargo/3/a/abc", "/npm/@a/.."} {
		f.Add(path)
	}
	index := packagestest.NewIndex(f, packagestest.Options{})
	var gateways []*Gateway
	for _, ecosystem := range edict.Ecosystems {
		gateways = append(gateways, openGateway(f, ecosystem, index.Getenv))
	}
	f.Fuzz(func(t *testing.T, path string) {
		for _, gateway := range gateways {
			gateway.ServeHTTP(httptest.NewRecorder(), &http.Request{Method: http.MethodGet, URL: &url.URL{Path: path}})
			for _, failure := range gateway.ListFailures() {
				require.True(t, strings.HasPrefix(failure.URL, gateway.Identity()), failure.URL)
				require.NotContains(t, failure.URL, "/../")
			}
		}
	})
}
