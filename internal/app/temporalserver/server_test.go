package temporalserver

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

const testTaskQueue = "test"

// testServer is a server and a connected client. Both stop when the test ends.
type testServer struct {
	*Server
	client client.Client
}

func startTestServer(t *testing.T, options Options) testServer {
	t.Helper()
	server, err := Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })

	c, err := client.Dial(client.Options{
		HostPort:          server.Address(),
		Namespace:         Namespace,
		ConnectionOptions: client.ConnectionOptions{TLS: loadClientTLS(t, options.Dir)},
		Logger:            log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return testServer{Server: server, client: c}
}

func (server testServer) startWorker(t *testing.T) worker.Worker {
	t.Helper()
	w := worker.New(server.client, testTaskQueue, worker.Options{})
	w.RegisterWorkflow(echoWorkflow)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return w
}

func (server testServer) startWorkflow(t *testing.T, id string) {
	t.Helper()
	_, err := server.client.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: testTaskQueue}, echoWorkflow, id)
	require.NoError(t, err)
}

func (server testServer) requireEchoed(t *testing.T, id string) {
	t.Helper()
	var result string
	require.NoError(t, server.client.GetWorkflow(t.Context(), id, "").Get(t.Context(), &result))
	require.Equal(t, id, result)
}

func echoWorkflow(_ workflow.Context, text string) (string, error) { return text, nil }

func TestWorkflowsPersistAcrossRestart(t *testing.T) {
	name := "三省 六部 #1 %41"
	if runtime.GOOS != "windows" {
		name += "?mode=ro"
	}
	core, logs := observer.New(zap.DebugLevel)
	options := Options{Dir: filepath.Join(t.TempDir(), name), Log: zap.New(core)}

	first := startTestServer(t, options)
	w := first.startWorker(t)
	first.startWorkflow(t, "finished")
	first.requireEchoed(t, "finished")
	w.Stop()
	first.startWorkflow(t, "waiting")
	require.NoError(t, first.Stop())

	second := startTestServer(t, options)
	second.requireEchoed(t, "finished")
	second.startWorker(t)
	second.requireEchoed(t, "waiting")
	require.Empty(t, logs.All())
}

func TestNamespaceRetention(t *testing.T) {
	server := startTestServer(t, Options{Dir: t.TempDir()})
	namespace, err := server.client.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: Namespace})
	require.NoError(t, err)
	require.InDelta(t, 30*24, namespace.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration().Hours(), 0)
}

func TestStopClosesTheDatabases(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, startTestServer(t, Options{Dir: dir}).Stop())

	// SQLite removes its log when the last connection closes.
	require.NoFileExists(t, filepath.Join(dir, databasesDirName, historyFile+"-wal"))
	require.NoFileExists(t, filepath.Join(dir, databasesDirName, visibilityFile+"-wal"))
}

func TestStartFallsBackToFreePort(t *testing.T) {
	existingListener, err := listenOn(0)
	require.NoError(t, err)
	defer func() { require.NoError(t, existingListener.Close()) }()

	server := startTestServer(t, Options{Dir: t.TempDir(), Port: existingListener.Addr().(*net.TCPAddr).Port})
	require.NotEqual(t, existingListener.Addr().String(), server.Address())
}

func TestStartMovesIncompatibleDatabasesOnce(t *testing.T) {
	var previousDirs []string
	options := Options{Dir: t.TempDir(), OnDatabasesReplaced: func(dir string) { previousDirs = append(previousDirs, dir) }}
	files := map[string][]byte{versionFile: []byte("9.0 0.1\n"), historyFile: []byte("other tables"), historyFile + "-wal": []byte("log")}
	require.NoError(t, ensureDir(filepath.Join(options.Dir, databasesDirName), func(dir string) error { return writeFiles(dir, files) }))

	for range 2 {
		require.NoError(t, startTestServer(t, options).Stop())
	}
	require.Len(t, previousDirs, 1)
	for name, expected := range files {
		actual, err := os.ReadFile(filepath.Join(previousDirs[0], name))
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	}
}

func TestStartRemovesTempDirs(t *testing.T) {
	dir := t.TempDir()
	tempDir := filepath.Join(dir, tempDirPrefix+databasesDirName+"123")
	require.NoError(t, os.Mkdir(tempDir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(tempDir, historyFile), []byte("half a database"), 0o600))

	startTestServer(t, Options{Dir: dir})
	require.NoDirExists(t, tempDir)
}

func TestStartWithCancelledContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Start(ctx, Options{Dir: t.TempDir()})
	require.ErrorIs(t, err, context.Canceled)
}
