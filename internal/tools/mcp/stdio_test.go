package mcp

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
)

func TestToolsAreListedAndCalled(t *testing.T) {
	pool := newTestPool(t, newStdioEntry(t, "server", object{}), nil)
	tools, err := pool.ListTools(t.Context(), "s")
	require.NoError(t, err)
	require.Equal(t, []string{"mcp__s__crash", "mcp__s__echo", "mcp__s__env", "mcp__s__fail", "mcp__s__pid"}, listToolNames(tools))
	require.Equal(t, "你好", mustCall(t, pool, "echo", "你好"))

	_, err = callTool(t.Context(), pool, "fail", "no such city")
	require.EqualError(t, err, "no such city")
	_, err = callTool(t.Context(), pool, "gone", "")
	require.EqualError(t, err, "the call was not made: the server no longer has mcp__s__gone")
	_, err = pool.Call(t.Context(), tools[1], json.RawMessage(`["a"]`))
	require.ErrorContains(t, err, "JSON object")
	_, err = pool.Call(t.Context(), tools[1], json.RawMessage(`{"text": 1}`))
	require.ErrorContains(t, err, "string")
	require.NotErrorIs(t, err, ErrUnknownOutcome)

	long := mustCall(t, pool, "echo", strings.Repeat("长", MaxResultBytes))
	require.LessOrEqual(t, len(long), MaxResultBytes)
	require.True(t, utf8.ValidString(long))
	require.Contains(t, long, "the result has 196608 bytes")
}

func TestProcessIsReusedUntilConfigChanges(t *testing.T) {
	pool := newTestPool(t, newStdioEntry(t, "server", object{}), nil)
	pids := make([]string, 8)
	var calls sync.WaitGroup
	for i := range pids {
		calls.Go(func() { pids[i], _ = callTool(t.Context(), pool, "pid", "") })
	}
	calls.Wait()
	writeServers(t, pool, object{"s": newStdioEntry(t, "server", object{}), "other": object{"command": 1}})
	for _, pid := range pids {
		require.Equal(t, mustCall(t, pool, "pid", ""), pid)
	}
	writeServers(t, pool, object{"s": newStdioEntry(t, "server", object{"MODE": "new"})})
	require.Contains(t, mustCall(t, pool, "env", ""), "MODE=new")
}

func TestRestartAfterIdleCrash(t *testing.T) {
	pool := newTestPool(t, newStdioEntry(t, "server", object{}), nil)
	first := mustCall(t, pool, "pid", "")
	pid, err := strconv.Atoi(first)
	require.NoError(t, err)
	process, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, process.Kill())
	require.NotEqual(t, first, mustCall(t, pool, "pid", ""))
}

func TestNoRetryAfterServerCrash(t *testing.T) {
	pool := newTestPool(t, newStdioEntry(t, "server", object{}), nil)
	logPath := filepath.Join(t.TempDir(), "calls")
	_, err := callTool(t.Context(), pool, "crash", logPath)
	require.ErrorIs(t, err, ErrUnknownOutcome)
	require.Equal(t, "back", mustCall(t, pool, "echo", "back"))
	calls, err := os.ReadFile(logPath)
	require.NoError(t, err)
	require.Equal(t, "called\n", string(calls))
}

func TestServerEnvironmentIsolation(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-of-the-court")
	env := map[string]string{"OPENAI_API_KEY": "sk-of-the-court", "PATH": "/some/bin", "MINE": "s3cr3t/of+the+server"}
	pool := newTestPool(t, newStdioEntry(t, "server", object{"SERVICE": "${MINE}", "PORT": 8080, "REGION": "${UNSET:-cn-beijing}"}), env)
	serverEnv := mustCall(t, pool, "env", "")
	require.Subset(t, strings.Split(serverEnv, "\n"), []string{"PATH=/some/bin", "SERVICE=[secret]", "PORT=8080", "REGION=cn-beijing"})
	require.NotContains(t, serverEnv, "OPENAI")
	_, err := callTool(t.Context(), pool, "fail", "GET /?k=s3cr3t%2Fof%2Bthe%2Bserver")
	require.EqualError(t, err, "GET /?k=[secret]")
}

func TestConnectErrorMessages(t *testing.T) {
	for cause, server := range map[string]object{
		"the key [secret] has expired": newStdioEntry(t, "broken", object{"SERVICE": "${MINE}"}),
		"install the program":          {"command": "npx -y some-server"},
		"no response within":           newStdioEntry(t, "unresponsive", object{}),
	} {
		pool := newTestPool(t, server, map[string]string{"MINE": "0123456789"})
		if env, _ := server["env"].(object); env["ROLE"] == "unresponsive" {
			pool.connectTimeout = time.Millisecond
		}
		_, err := pool.ListTools(t.Context(), "s")
		require.ErrorContains(t, err, pool.configPath()+`: server "s": `)
		require.ErrorContains(t, err, cause)
		_, err = callTool(t.Context(), pool, "echo", "")
		require.ErrorContains(t, err, "the call was not made")
	}
}

func TestListGrantedTools(t *testing.T) {
	pool := newTestPool(t, nil, nil)
	writeServers(t, pool, object{"s": newStdioEntry(t, "server", object{}), "高德 地图": newStdioEntry(t, "server", object{}), "unused": object{}})
	tools, err := pool.ListGrantedTools(t.Context(), []string{"mcp__s__pid", "mcp__s__echo", "mcp__s__pid"})
	require.NoError(t, err)
	require.Equal(t, []string{"mcp__s__echo", "mcp__s__pid"}, listToolNames(tools))

	tools, err = pool.ListGrantedTools(t.Context(), []string{"mcp__高德 地图"})
	require.NoError(t, err)
	require.Len(t, tools, 5)
	regranted, err := pool.ListGrantedTools(t.Context(), listToolNames(tools))
	require.NoError(t, err)
	require.Equal(t, tools, regranted)

	for pattern, code := range map[string]i18n.Code{"s": i18n.MCPBadPattern, "mcp__t": i18n.MCPUnknownServer, "mcp__s__eco": i18n.MCPUnknownTool} {
		_, err := pool.ListGrantedTools(t.Context(), []string{pattern})
		require.True(t, code.Is(err), err)
	}
}

func TestProcessesExitWithParent(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no process groups")
	}
	// newWatchedPool returns a pool, the watcher's address, and a function that waits for processCount processes to start.
	// That function returns another, which waits for them to exit.
	newWatchedPool := func(t *testing.T) (*Pool, string, func(int) func()) {
		watcher, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = watcher.Close() })
		address := watcher.Addr().String()
		return newTestPool(t, newStdioEntry(t, "ignore-eof", object{"WATCHER": address}), nil), address, func(processCount int) func() {
			var conns []io.Reader
			for range processCount {
				conn, err := watcher.Accept()
				require.NoError(t, err)
				t.Cleanup(func() { _ = conn.Close() })
				conns = append(conns, conn)
			}
			return func() {
				_, err := io.Copy(io.Discard, io.MultiReader(conns...))
				require.NoError(t, err)
			}
		}
	}
	t.Run("closed", func(t *testing.T) {
		pool, _, waitForStart := newWatchedPool(t)
		mustCall(t, pool, "pid", "")
		waitForExit := waitForStart(2)
		require.NoError(t, pool.Close())
		waitForExit()
		_, err := callTool(t.Context(), pool, "pid", "")
		require.ErrorContains(t, err, "the call was not made")
	})
	t.Run("killed", func(t *testing.T) {
		pool, address, waitForStart := newWatchedPool(t)
		court := exec.Command(os.Args[0], string(pool.home))
		court.Env = append(os.Environ(), "ROLE=court", "WATCHER="+address)
		require.NoError(t, court.Start())
		waitForExit := waitForStart(3)
		require.NoError(t, court.Process.Kill())
		require.Error(t, court.Wait())
		waitForExit()
	})
}

func TestReferenceServer(t *testing.T) {
	program, dir := testutil.RequireProgram(t, "mcp-server-filesystem"), t.TempDir()
	pool := newTestPool(t, object{"command": program, "args": []string{"${DOCS}"}}, map[string]string{"PATH": os.Getenv("PATH"), "DOCS": dir})
	tools, err := pool.ListGrantedTools(t.Context(), []string{"mcp__s__read_text_file", "mcp__s__write_file", "mcp__s__move_file"})
	require.NoError(t, err)
	move, read, write := tools[0], tools[1], tools[2]
	require.Equal(t, []bool{false, true, false, true}, []bool{move.IsRetryable(), read.ReadOnly, write.ReadOnly, write.Idempotent})

	note := filepath.Join(dir, "note.txt")
	arguments, err := json.Marshal(object{"path": note, "content": "茶园"})
	require.NoError(t, err)
	_, err = pool.Call(t.Context(), read, arguments)
	require.ErrorContains(t, err, "ENOENT")
	text, err := pool.Call(t.Context(), write, arguments)
	require.NoError(t, err)
	require.Contains(t, text, note, "a path must not be redacted")
	text, err = pool.Call(t.Context(), read, arguments)
	require.NoError(t, err)
	require.Equal(t, "茶园", text)
}
