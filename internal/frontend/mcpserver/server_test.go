package mcpserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
	"sansheng/internal/engine/delivery"
	"sansheng/internal/llm/fake"
)

var approveAll = fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"))

type object = map[string]any

// testClient is an MCP client of the server under test.
type testClient struct {
	t *testing.T
	*mcp.ClientSession
}

func connectClient(t *testing.T, transport mcp.Transport) testClient {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return testClient{t, session}
}

func connectOverStdio(t *testing.T, c *courttest.Court) testClient {
	serverInput, clientOutput := io.Pipe()
	clientInput, serverOutput := io.Pipe()
	done := make(chan error, 1)
	go func() { done <- ServeStdio(context.Background(), c.Court, serverInput, serverOutput) }()
	t.Cleanup(func() { require.NoError(t, <-done, "the server stops when the client disconnects") })
	return connectClient(t, &mcp.IOTransport{Reader: clientInput, Writer: clientOutput})
}

func connectOverHTTP(t *testing.T, c *courttest.Court) testClient {
	server := httptest.NewServer(Handler(c.Court))
	t.Cleanup(server.Close)
	return connectClient(t, &mcp.StreamableClientTransport{Endpoint: server.URL})
}

func (c testClient) callTool(name string, args object) (text string, isError bool) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	require.NoError(c.t, err)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func (c testClient) requireResult[Result any](name string, args object) (result Result) {
	c.t.Helper()
	text, isError := c.callTool(name, args)
	require.False(c.t, isError, text)
	require.NoError(c.t, json.Unmarshal([]byte(text), &result))
	return result
}

func (c testClient) requireError(expectedMessage, name string, args object) {
	c.t.Helper()
	text, isError := c.callTool(name, args)
	require.True(c.t, isError, text)
	require.Contains(c.t, text, expectedMessage)
}

func TestIssueReadAndExport(t *testing.T) {
	c := courttest.New(t, approveAll)
	client := connectOverStdio(t, c)
	attachments := []attachment{{Name: "a.txt", Text: "plain content"}, {Name: "b.txt", Base64: base64.StdEncoding.EncodeToString([]byte("encoded content"))}}
	client.requireResult[edictStatus]("issue_edict", object{"id": "e1", "text": "Write a tool", "attachments": attachments})

	status := client.requireResult[edictStatus]("get_edict", object{"id": "e1", "wait_seconds": maxWaitSeconds})
	require.Equal(t, edict.Done, status.State)
	require.Equal(t, []stepStatus{{ID: "s1", Ministry: "bingbu", State: edict.StepDone}}, status.Steps)
	require.Regexp(t, "(?s)plain content.*encoded content", c.Model.Calls(edict.StageDraft)[0].Text())

	require.Len(t, client.requireResult[edictPage]("list_edicts", object{"state": "done"}).Edicts, 1)
	require.Empty(t, client.requireResult[edictPage]("list_edicts", object{"state": "paused"}).Edicts)
	require.Equal(t, fileChunk{Text: "by s1\n", Size: 11}, client.requireResult[fileChunk]("read_file", object{"id": "e1", "name": "todo.py", "offset": 5}))
	require.Contains(t, client.requireResult[fileChunk]("read_document", object{"id": "e1", "kind": "memorial"}).Text, "All is in order.")
	client.requireError("todo.py", "read_file", object{"id": "e1", "name": "missing.py"})
	client.requireError("memorial, draft", "read_document", object{"id": "e1", "kind": "unknown"})
	client.requireError(`no edict "missing"`, "get_edict", object{"id": "missing"})

	outputDir := t.TempDir()
	client.requireError("absolute path", "export_edict", object{"id": "e1", "dir": "relative"})
	client.requireResult[delivery.ExportResult]("export_edict", object{"id": "e1", "dir": outputDir})
	require.FileExists(t, filepath.Join(outputDir, "todo.py"))
}

func TestPauseAndCancel(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect)
	client := connectOverHTTP(t, c)
	c.Issue(court.Request{ID: "e1", Text: "Write a tool"})
	c.WaitForCalls(edict.StageDraft, 1)
	require.Contains(t, client.requireResult[edictStatus]("get_edict", object{"id": "e1"}).Next, "wait_seconds")

	paused := client.requireResult[edictStatus]("pause_edict", object{"id": "e1", "reason": "wrong task"})
	require.Equal(t, edict.Paused, paused.State)
	require.Contains(t, paused.Reason, "wrong task")
	require.Contains(t, paused.Next, "Only the user")
	require.Equal(t, edict.Cancelled, client.requireResult[edictStatus]("cancel_edict", object{"id": "e1"}).State)
}

func TestAgentCannotRaiseCallLimit(t *testing.T) {
	c := courttest.New(t, courttest.WaitForDisconnect, courttest.WithConfig("budget: {edict: {calls: 10}}"))
	client := connectOverHTTP(t, c)
	for requestedLimit, expectedLimit := range map[int]int{5: 5, 500: 10} {
		status := client.requireResult[edictStatus]("issue_edict", object{"text": "Write a tool", "max_calls": requestedLimit})
		record, err := c.Records.GetRecord(t.Context(), status.ID)
		require.NoError(t, err)
		require.Equal(t, expectedLimit, record.Budget.Calls)
	}
	client.requireError("above zero", "issue_edict", object{"text": "Write a tool", "max_calls": -1})
}

func TestRemoteClientCannotUseLocalPaths(t *testing.T) {
	client := connectOverHTTP(t, courttest.New(t, nil))
	path := filepath.Join(t.TempDir(), "local.txt")
	require.NoError(t, os.WriteFile(path, []byte("local"), 0o600))
	client.requireError("files", "issue_edict", object{"text": "Read it", "files": []string{path}})

	var toolNames []string
	for tool, err := range client.Tools(t.Context(), nil) {
		require.NoError(t, err)
		toolNames = append(toolNames, tool.Name)
	}
	require.ElementsMatch(t, []string{"issue_edict", "get_edict", "list_edicts", "read_file", "read_document", "pause_edict", "cancel_edict"}, toolNames)
}

func TestReadChunkSplitsAtRuneBoundary(t *testing.T) {
	content := "a" + strings.Repeat("旨", maxChunkBytes/2)
	size := int64(len(content))
	first, err := readChunk(strings.NewReader(content), size, 0)
	require.NoError(t, err)
	second, err := readChunk(strings.NewReader(content), size, first.Next)
	require.NoError(t, err)
	require.Equal(t, content, first.Text+second.Text)
	require.Zero(t, second.Next)
}

func TestReadChunkEncodesBinaryContent(t *testing.T) {
	chunk, err := readChunk(strings.NewReader("\xff\x00"), 2, 0)
	require.NoError(t, err)
	require.Equal(t, fileChunk{Base64: "/wA=", Size: 2}, chunk)
}
