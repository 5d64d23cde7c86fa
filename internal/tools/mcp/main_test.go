package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
)

// TestMain lets the test binary act as a server, a server's child process or a court, selected by ROLE.
func TestMain(m *testing.M) {
	ctx := context.Background()
	switch os.Getenv("ROLE") {
	case "server":
		fmt.Println("[info] listening\n{\"level\":\"info\"}")
		fmt.Println(`{"error": "no cache yet"}`) // every test of this server depends on such lines being skipped
		_ = newTestServer().Run(ctx, &sdk.StdioTransport{})
	case "ignore-eof":
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), "ROLE=child")
		if child.Start() == nil {
			go func() { _ = newTestServer().Run(ctx, &sdk.StdioTransport{}) }()
			holdWatcherConnection()
		}
	case "child":
		holdWatcherConnection()
	case "unresponsive":
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "broken":
		fmt.Fprintln(os.Stderr, "the key", os.Getenv("SERVICE"), "has expired")
		os.Exit(3)
	case "court":
		if _, err := NewPool(config.Home(os.Args[1]), os.Getenv).ListTools(ctx, "s"); err == nil {
			holdWatcherConnection()
		}
	default:
		os.Exit(m.Run())
	}
}

// holdWatcherConnection keeps a connection to the test open, so that the test detects when this process exits.
func holdWatcherConnection() {
	if conn, err := net.Dial("tcp", os.Getenv("WATCHER")); err == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

type textArgs struct {
	Text string `json:"text,omitempty"`
}

func addTool(server *sdk.Server, name string, run func(ctx context.Context, text string) (string, error)) {
	sdk.AddTool(server, &sdk.Tool{Name: name}, func(ctx context.Context, _ *sdk.CallToolRequest, args textArgs) (*sdk.CallToolResult, any, error) {
		text, err := run(ctx, args.Text)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
	})
}

func newTestServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{PageSize: 2})
	addTool(server, "echo", func(_ context.Context, text string) (string, error) { return text, nil })
	addTool(server, "fail", func(_ context.Context, text string) (string, error) { return "", errors.New(text) })
	addTool(server, "pid", func(context.Context, string) (string, error) { return strconv.Itoa(os.Getpid()), nil })
	addTool(server, "env", func(context.Context, string) (string, error) { return strings.Join(os.Environ(), "\n"), nil })
	addTool(server, "crash", func(_ context.Context, logPath string) (string, error) {
		file, err := os.OpenFile(logPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err == nil {
			_, _ = file.WriteString("called\n")
			os.Exit(1)
		}
		return "", err
	})
	return server
}

type object = map[string]any

func newStdioEntry(t *testing.T, role string, env object) object {
	self, err := os.Executable()
	require.NoError(t, err)
	env["ROLE"], env["GORACE"] = role, "atexit_sleep_ms=0"
	return object{"command": self, "env": env}
}

// newTestPool returns a pool with one server, named s.
func newTestPool(t *testing.T, server object, env map[string]string) *Pool {
	pool := NewPool(config.Home(t.TempDir()), func(name string) string { return env[name] })
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	writeServers(t, pool, object{"s": server})
	return pool
}

func writeServers(t *testing.T, pool *Pool, servers object) {
	file, err := json.Marshal(object{"mcpServers": servers})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(pool.configPath(), file, 0o600))
}

func callTool(ctx context.Context, pool *Pool, tool, text string) (string, error) {
	arguments, _ := json.Marshal(textArgs{text})
	return pool.Call(ctx, Tool{Name: formatToolName("s", tool), Server: "s", RemoteName: tool}, arguments)
}

func mustCall(t *testing.T, pool *Pool, tool, text string) string {
	t.Helper()
	result, err := callTool(t.Context(), pool, tool, text)
	require.NoError(t, err)
	return result
}

func listToolNames(tools []Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}
