// Package mcptest is a small MCP server for tests.
//
//	server := mcptest.Start(t)
//	server.Install(t, home, "web") // mcp__web__search and mcp__web__send
package mcptest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
)

// Server offers search(query), which is read-only, and send(text), which has a side effect.
type Server struct {
	URL string
	// Search returns the result for query. Set it before the first call.
	Search func(query string) string
	// OnSend runs after a send is counted and before its response, so that a test can delay the response.
	OnSend func(ctx context.Context, text string)

	sendCount atomic.Int64
}

type searchArgs struct {
	Query string `json:"query"`
}

type sendArgs struct {
	Text string `json:"text"`
}

// Start serves over HTTP until the test ends.
func Start(t testing.TB) *Server { return StartWithAnnotations(t, nil) }

// StartWithAnnotations is [Start] with sendAnnotations, which may be nil, on the tool send.
func StartWithAnnotations(t testing.TB, sendAnnotations *sdk.ToolAnnotations) *Server {
	s := &Server{
		Search: func(query string) string { return "Results for " + query },
		OnSend: func(context.Context, string) {},
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "mcptest", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "search", Description: "Search the web.", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *sdk.CallToolRequest, args searchArgs) (*sdk.CallToolResult, any, error) {
			return newTextResult(s.Search(args.Query)), nil, nil
		})
	sdk.AddTool(server, &sdk.Tool{Name: "send", Description: "Send a message.", Annotations: sendAnnotations},
		func(ctx context.Context, _ *sdk.CallToolRequest, args sendArgs) (*sdk.CallToolResult, any, error) {
			s.sendCount.Add(1)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(t.Context(), cancel)()
			s.OnSend(ctx, args.Text)
			return newTextResult("Sent."), nil, nil
		})
	httpServer := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(func() {
		httpServer.CloseClientConnections()
		httpServer.Close()
	})
	s.URL = httpServer.URL
	return s
}

// SendCount returns the number of calls of send that have arrived.
func (s *Server) SendCount() int { return int(s.sendCount.Load()) }

// Install writes an mcp.json with this server alone.
func (s *Server) Install(t testing.TB, home config.Home, name string) {
	t.Helper()
	file, err := json.Marshal(map[string]any{"mcpServers": map[string]any{name: map[string]string{"url": s.URL}}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(home.Path("mcp.json"), file, 0o600))
}

func newTextResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
