package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sansheng/internal/tools/mcp/mcptest"
)

func newStreamableHandler(server *sdk.Server, options *sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
}

func startHTTPServer(t *testing.T, handler http.Handler) string {
	httpServer := httptest.NewServer(handler)
	t.Cleanup(httpServer.Close)
	return httpServer.URL
}

// interceptMethod handles one JSON-RPC method with respond, and passes the others to next.
func interceptMethod(method string, next http.Handler, respond func(w http.ResponseWriter, id json.RawMessage)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			Method string          `json:"method"`
			ID     json.RawMessage `json:"id"`
		}
		if json.Unmarshal(body, &request) == nil && request.Method == method {
			respond(w, request.ID)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func newResponder(member string) func(http.ResponseWriter, json.RawMessage) {
	return func(w http.ResponseWriter, id json.RawMessage) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, id, member)
	}
}

func TestHTTPTransports(t *testing.T) {
	stateless := newStreamableHandler(newTestServer(), &sdk.StreamableHTTPOptions{Stateless: true})
	for path, handler := range map[string]http.Handler{
		"/mcp":    newStreamableHandler(newTestServer(), nil),
		"/json":   newStreamableHandler(newTestServer(), &sdk.StreamableHTTPOptions{JSONResponse: true}),
		"/sse":    sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return newTestServer() }, nil),
		"/newest": interceptMethod("initialize", stateless, newResponder(`"error":{"code":-32601,"message":"no such method"}`)),
	} {
		t.Run(path, func(t *testing.T) {
			address := startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer tok-123456" {
					http.Error(w, "bad token "+r.Header.Get("Authorization"), http.StatusUnauthorized)
					return
				}
				handler.ServeHTTP(w, r)
			}))
			server := object{"url": address + path, "headers": object{"Authorization": "Bearer ${T}"}}
			require.Equal(t, "I got [secret]", mustCall(t, newTestPool(t, server, map[string]string{"T": "tok-123456"}), "echo", "I got tok-123456"))
			_, err := newTestPool(t, server, map[string]string{"T": "wrong-token"}).ListTools(t.Context(), "s")
			require.ErrorContains(t, err, "HTTP 401; check the key")
		})
	}
}

func TestCallIsNeverRetried(t *testing.T) {
	respondWithStatus := func(code int) func(http.ResponseWriter, json.RawMessage) {
		return func(w http.ResponseWriter, _ json.RawMessage) { w.WriteHeader(code) }
	}
	for name, c := range map[string]struct {
		respond          func(http.ResponseWriter, json.RawMessage)
		isOutcomeUnknown bool
	}{
		"dropped":         {func(http.ResponseWriter, json.RawMessage) { panic(http.ErrAbortHandler) }, true},
		"empty stream":    {func(w http.ResponseWriter, _ json.RawMessage) { w.Header().Set("Content-Type", "text/event-stream") }, true},
		"gateway timeout": {respondWithStatus(http.StatusGatewayTimeout), true},
		"proxy timeout":   {newResponder(`"error":{"code":-32001,"message":"Request timed out"}`), true},
		"input required":  {newResponder(`"result":{"resultType":"input_required","requestState":"x"}`), true},
		"malformed JSON":  {newResponder(`"result":`), true},
		"rate limit":      {respondWithStatus(http.StatusTooManyRequests), false},
		"bad arguments":   {newResponder(`"error":{"code":-32602,"message":"text is required"}`), false},
	} {
		t.Run(name, func(t *testing.T) {
			var postCount atomic.Int64
			address := startHTTPServer(t, interceptMethod("tools/call", newStreamableHandler(newTestServer(), nil), func(w http.ResponseWriter, id json.RawMessage) {
				postCount.Add(1)
				c.respond(w, id)
			}))
			pool := newTestPool(t, object{"url": address}, nil)
			_, err := callTool(t.Context(), pool, "echo", "")
			require.Error(t, err)
			if c.isOutcomeUnknown {
				require.ErrorIs(t, err, ErrUnknownOutcome)
			} else {
				require.NotErrorIs(t, err, ErrUnknownOutcome)
			}
			_, err = pool.ListTools(t.Context(), "s")
			require.NoError(t, err)
			require.EqualValues(t, 1, postCount.Load())
		})
	}
}

func TestInterruptedCallHasUnknownOutcome(t *testing.T) {
	for _, trigger := range []string{"caller", "close", "timeout"} {
		t.Run(trigger, func(t *testing.T) {
			server, pool := mcptest.Start(t), newTestPool(t, nil, nil)
			server.Install(t, pool.home, "s")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			server.OnSend = func(ctx context.Context, _ string) {
				switch trigger {
				case "caller":
					cancel()
				case "close":
					pool.cancel()
				}
				<-ctx.Done()
			}
			if trigger == "timeout" {
				pool.callTimeout = 10 * time.Millisecond
			}
			_, err := callTool(ctx, pool, "send", "hello")
			require.ErrorIs(t, err, ErrUnknownOutcome)
			require.LessOrEqual(t, server.SendCount(), 1)
		})
	}
}

func TestReconnectAfterServerRestart(t *testing.T) {
	var current atomic.Value
	current.Store(newStreamableHandler(newTestServer(), nil))
	pool := newTestPool(t, object{"url": startHTTPServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current.Load().(http.Handler).ServeHTTP(w, r)
	}))}, nil)
	mustCall(t, pool, "echo", "before")
	current.Store(newStreamableHandler(newTestServer(), nil))
	require.Equal(t, "after", mustCall(t, pool, "echo", "after"))
}

func TestCallRejectsChangedAnnotations(t *testing.T) {
	server, pool := mcptest.Start(t), newTestPool(t, nil, nil)
	server.Install(t, pool.home, "web")
	tools, err := pool.ListTools(t.Context(), "web")
	require.NoError(t, err)
	search, send := tools[0], tools[1]
	require.Equal(t, []bool{true, false}, []bool{search.IsRetryable(), send.IsRetryable()})
	text, err := pool.Call(t.Context(), search, json.RawMessage(`{"query":"tea"}`))
	require.NoError(t, err)
	require.Equal(t, "Results for tea", text)

	send.ReadOnly = true
	_, err = pool.Call(t.Context(), send, json.RawMessage(`{"text":"hello"}`))
	require.ErrorContains(t, err, "side effects")
	require.Zero(t, server.SendCount())
}

func TestStoredIdempotentToolRequiresApproval(t *testing.T) {
	const storedByV010 = `{"name": "mcp__files__write_file", "server": "files", "remote": "write_file", "schema": {}, "idempotent": true}`
	var tool Tool
	require.NoError(t, json.Unmarshal([]byte(storedByV010), &tool))
	require.True(t, tool.RequiresApproval())
	require.True(t, tool.IsRetryable())
}

func TestDisabledToolIsNeitherListedNorCalled(t *testing.T) {
	for key, toolName := range map[string]string{"disabledTools": "send", "excludeTools": "send", "includeTools": "search"} {
		t.Run(key, func(t *testing.T) {
			server := mcptest.Start(t)
			pool := newTestPool(t, object{"url": server.URL, key: []string{toolName}}, nil)

			tools, err := pool.ListTools(t.Context(), "s")
			require.NoError(t, err)
			require.Equal(t, []string{"mcp__s__search"}, listToolNames(tools))
			_, err = callTool(t.Context(), pool, "send", "hello")
			require.ErrorContains(t, err, "the call was not made")
			require.Zero(t, server.SendCount())
		})
	}
}

func TestSecretsDoNotLeakThroughRedirectsOrErrors(t *testing.T) {
	var leaked atomic.Bool
	redirectTarget := startHTTPServer(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "" {
			leaked.Store(true)
		}
		panic(http.ErrAbortHandler)
	}))
	for _, address := range []string{
		startHTTPServer(t, http.RedirectHandler(redirectTarget, http.StatusTemporaryRedirect)),
		startHTTPServer(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })),
	} {
		pool := newTestPool(t, object{"url": address + "/sensitive-in-path/mcp?k=sensitive-in-query", "headers": object{"X-Api-Key": "sensitive-in-header"}}, nil)
		_, err := pool.ListTools(t.Context(), "s")
		require.Error(t, err)
		require.NotContains(t, err.Error(), "sensitive")
	}
	require.False(t, leaked.Load())
}

func TestRenderResult(t *testing.T) {
	require.Equal(t, "a\n\n[3 bytes of image/png, which cannot be shown]\n\nplan <file:///plan>\n\nfile:///b\nb", renderResult(&sdk.CallToolResult{
		Content: []sdk.Content{
			&sdk.TextContent{Text: "a"},
			&sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")},
			&sdk.ResourceLink{Name: "plan", URI: "file:///plan"},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///b", Text: "b"}},
		},
		StructuredContent: object{"text": "a"},
	}))
	require.Equal(t, `{"url":"/?a&b"}`, renderResult(&sdk.CallToolResult{StructuredContent: object{"url": "/?a&b"}}))
}
