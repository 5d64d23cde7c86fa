// Package packagestest is a local package index for tests. It serves generated pip, npm, Go and Cargo packages.
package packagestest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Options has the credentials that an [Index] requires. With the zero value it requires none.
type Options struct {
	// Username and Password are for basic authentication. They must need no escaping in a URL.
	Username, Password string
	// Token is a bearer token. pip and go send it as the password of basic authentication.
	Token string
}

// Request is a request that an [Index] received.
type Request struct {
	Method string
	// Path is unescaped.
	Path   string
	Header http.Header
}

// Index is a registry for every ecosystem. Call its Add methods from one goroutine.
type Index struct {
	// URL is the server's origin. The registries are at /pypi/simple/, /npm/, /go/ and /cargo/.
	URL string

	t           testing.TB
	options     Options
	env         map[string]string
	npmVersions map[string]map[string]any

	mutex    sync.Mutex
	files    map[string][]byte
	requests []Request
}

// NewIndex starts an empty index, which stops when the test ends.
func NewIndex(t testing.TB, options Options) *Index {
	t.Helper()
	index := &Index{t: t, options: options, files: map[string][]byte{}, npmVersions: map[string]map[string]any{}}
	server := httptest.NewServer(http.HandlerFunc(index.serveFile))
	t.Cleanup(server.Close)
	index.URL = server.URL
	index.setFile("/cargo/config.json", index.encodeJSON(map[string]any{"dl": index.URL + "/crates", "auth-required": options != Options{}}))
	index.writeSettings()
	return index
}

// ListEnv returns the NAME=VALUE variables that point a user's pip, npm, go and cargo at the index, with its credentials.
func (i *Index) ListEnv() []string {
	var variables []string
	for name, value := range i.env {
		variables = append(variables, name+"="+value)
	}
	slices.Sort(variables)
	return variables
}

// Getenv returns the value that [Index.ListEnv] has for name, or "".
func (i *Index) Getenv(name string) string { return i.env[name] }

// ListRequests returns the requests so far, including the refused ones.
func (i *Index) ListRequests() []Request {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return slices.Clone(i.requests)
}

func (i *Index) writeSettings() {
	host := strings.TrimPrefix(i.URL, "http://")
	var userinfo, npmrc, cargoToken string
	switch {
	case i.options.Token != "":
		userinfo = "__token__:" + i.options.Token + "@"
		npmrc = "//" + host + "/npm/:_authToken=" + i.options.Token + "\n"
		cargoToken = "Bearer " + i.options.Token
	case i.options != Options{}:
		pair := i.options.Username + ":" + i.options.Password
		encoded := base64.StdEncoding.EncodeToString([]byte(pair))
		userinfo = pair + "@"
		npmrc = "//" + host + "/npm/:_auth=" + encoded + "\n"
		cargoToken = "Basic " + encoded
	}
	directory := i.t.TempDir()
	cargoConfig := fmt.Sprintf("[source.crates-io]\nreplace-with = \"local\"\n[registries.local]\nindex = \"sparse+%s/cargo/\"\n"+
		"credential-provider = \"cargo:token\"\n", i.URL)
	require.NoError(i.t, os.WriteFile(filepath.Join(directory, "config.toml"), []byte(cargoConfig), 0o600))
	require.NoError(i.t, os.WriteFile(filepath.Join(directory, "npmrc"), []byte(npmrc), 0o600))
	i.env = map[string]string{
		"PIP_CONFIG_FILE":              os.DevNull,
		"PIP_NO_INDEX":                 "0",
		"PIP_INDEX_URL":                "http://" + userinfo + host + "/pypi/simple/",
		"npm_config_registry":          i.URL + "/npm/",
		"npm_config_userconfig":        filepath.Join(directory, "npmrc"),
		"GOPROXY":                      "http://" + userinfo + host + "/go",
		"GOSUMDB":                      "off",
		"CARGO_HOME":                   directory,
		"CARGO_REGISTRIES_LOCAL_TOKEN": cargoToken,
	}
}

func (i *Index) setFile(path string, content []byte) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.files[path] = content
}

func (i *Index) appendLine(path, line string) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.files[path] = append(i.files[path], line+"\n"...)
}

func (i *Index) isAuthorized(r *http.Request) bool {
	username, password, _ := r.BasicAuth()
	if i.options.Token != "" {
		return password == i.options.Token || r.Header.Get("Authorization") == "Bearer "+i.options.Token
	}
	return i.options == Options{} || username == i.options.Username && password == i.options.Password
}

func (i *Index) serveFile(w http.ResponseWriter, r *http.Request) {
	i.mutex.Lock()
	i.requests = append(i.requests, Request{Method: r.Method, Path: r.URL.Path, Header: r.Header.Clone()})
	content, exists := i.files[r.URL.Path]
	i.mutex.Unlock()
	switch {
	case !i.isAuthorized(r):
		http.Error(w, "missing or invalid credentials", http.StatusUnauthorized)
	case !exists:
		http.NotFound(w, r)
	default:
		if strings.HasPrefix(r.URL.Path, "/pypi/simple/") {
			w.Header().Set("Content-Type", "text/html")
		}
		_, _ = w.Write(content)
	}
}
