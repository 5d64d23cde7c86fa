package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/stretchr/testify/require"
)

// NewMachine returns a copy of c with its own home and working directory, as on another machine.
func (c *Court) NewMachine() *Court {
	other := &Court{T: c.T, Home: filepath.Join(c.T.TempDir(), "home"), Dir: c.T.TempDir(), Model: c.Model, Env: maps.Clone(c.Env)}
	other.Env["SANSHENG_HOME"] = other.Home
	return other
}

// WorkerNode is a worker whose address and token persist across restarts.
type WorkerNode struct {
	*Court
	Process    *Process
	URL, Token string
}

var loginTokenPattern = regexp.MustCompile(`\?token=(\w+)\s`)

// StartWorkerNode starts a worker in this home.
func (c *Court) StartWorkerNode() *WorkerNode {
	c.T.Helper()
	c.Env["SANSHENG_LISTEN"] = "127.0.0.1:" + allocatePort()
	n := &WorkerNode{Court: c, URL: "http://" + c.Env["SANSHENG_LISTEN"]}
	require.True(c.T, n.EnsureRunning(), "the worker did not start")
	n.Token = loginTokenPattern.FindStringSubmatch(n.Process.Stdout())[1]
	return n
}

// EnsureRunning starts the worker unless it is running, and reports whether it has opened the court.
func (n *WorkerNode) EnsureRunning() bool {
	if n.Process == nil || n.Process.HasExited() {
		n.Process = n.Launch(exec.Command(BuildProgram(n.T, "worker")))
	}
	n.WaitUntil("the worker is up", func() bool { return loginTokenPattern.MatchString(n.Process.Stdout()) || n.Process.HasExited() })
	return !n.Process.HasExited()
}

// SendRequest sends one request with the bearer token, and returns the response body. A status of 300 or above is an error.
func (n *WorkerNode) SendRequest(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // on failure the body is empty, which the server rejects
	}
	request, err := http.NewRequestWithContext(ctx, method, n.URL+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + n.Token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		reason, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reason)
	}
	return response.Body, nil
}

// Post sends a POST request to path under /api/v1, and discards the response body.
func (n *WorkerNode) Post(ctx context.Context, path string, body any) error {
	responseBody, err := n.SendRequest(ctx, http.MethodPost, "/api/v1"+path, body)
	if err != nil {
		return err
	}
	defer responseBody.Close()
	_, err = io.Copy(io.Discard, responseBody)
	return err
}

// Get returns the response body of a GET request to path.
func (n *WorkerNode) Get(path string) string {
	n.T.Helper()
	responseBody, err := n.SendRequest(n.T.Context(), http.MethodGet, path, nil)
	require.NoError(n.T, err)
	defer responseBody.Close()
	text, err := io.ReadAll(responseBody)
	require.NoError(n.T, err)
	return string(text)
}
