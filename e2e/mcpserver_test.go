package e2e

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
)

type mcpClient struct {
	*mcp.ClientSession
	t *testing.T
}

type mcpArgs = map[string]any

type mcpResult struct {
	State        edict.State `json:"state"`
	Text         string      `json:"text"`
	Files        []string    `json:"files"`
	NextOffset   int         `json:"next_offset"`
	ErrorMessage string      `json:"-"`
}

func connectMCP(t *testing.T, transport mcp.Transport) mcpClient {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return mcpClient{session, t}
}

func (m mcpClient) callTool(tool string, args mcpArgs) (decoded mcpResult) {
	result, err := m.CallTool(m.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return mcpResult{ErrorMessage: err.Error()}
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return mcpResult{ErrorMessage: text}
	}
	require.NoError(m.t, json.Unmarshal([]byte(text), &decoded))
	return decoded
}

type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestMCPServerEdictLifecycle(t *testing.T) {
	t.Parallel()
	longContent := "x" + strings.Repeat("三省六部", 10_000)
	c := harness.New(t, oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Edict == "slow" {
			<-call.Disconnected
		}
		return fake.CallTools(fake.WriteFile("todo.py", longContent), fake.Finish("written"))
	}))
	c.WriteFile("notes.txt", "mine")
	notesPath := filepath.Join(c.Dir, "notes.txt")

	// With no worker, starter mcp hosts the court itself.
	command := exec.Command(harness.BuildProgram(t, "starter"), "mcp")
	for name, value := range c.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	local := connectMCP(t, &mcp.CommandTransport{Command: command})
	require.Empty(t, local.callTool("issue_edict", mcpArgs{
		"text":  "Write a tool",
		"id":    "local",
		"files": []string{notesPath},
	}).ErrorMessage)
	require.Equal(t, edict.Done, local.callTool("get_edict", mcpArgs{"id": "local", "wait_seconds": 50}).State)
	require.Empty(t, local.callTool("export_edict", mcpArgs{"id": "local", "dir": c.Dir}).ErrorMessage)
	require.Equal(t, longContent, c.ReadFile("todo.py"))

	env := c.GetConnectionEnv()
	httpClient := &http.Client{Transport: bearerTransport(env["SANSHENG_TOKEN"])}
	remote := connectMCP(t, &mcp.StreamableClientTransport{Endpoint: env["SANSHENG_URL"] + "/mcp", HTTPClient: httpClient})
	require.Contains(t, remote.callTool("issue_edict", mcpArgs{"text": "Read it", "files": []string{notesPath}}).ErrorMessage, "files")
	require.Contains(t, remote.callTool("issue_edict", mcpArgs{"text": "Read it", "repo": c.Dir}).ErrorMessage, "repo")
	require.Contains(t, remote.callTool("export_edict", mcpArgs{"id": "local", "dir": c.Dir}).ErrorMessage, "unknown tool")
	require.Contains(t, remote.callTool("read_file", mcpArgs{"id": "local", "name": notesPath}).ErrorMessage, "it has: todo.py")

	remote.callTool("issue_edict", mcpArgs{
		"text":        "Write a tool",
		"id":          "remote",
		"attachments": []mcpArgs{{"name": "../../spec.md", "text": "be brief"}},
	})
	require.Equal(t, []string{"todo.py"}, remote.callTool("get_edict", mcpArgs{"id": "remote", "wait_seconds": 50}).Files)
	require.Contains(t, c.Model.Calls(edict.StageDraft)[1].Text(), "inputs/spec.md")
	var actual string
	for offset := 0; ; {
		page := remote.callTool("read_file", mcpArgs{"id": "remote", "name": "todo.py", "offset": offset})
		require.NotEmpty(t, page.Text)
		actual += page.Text
		if page.NextOffset == 0 {
			break
		}
		offset = page.NextOffset
	}
	require.Equal(t, longContent, actual)
	require.Contains(t, remote.callTool("read_document", mcpArgs{"id": "remote", "kind": "memorial"}).Text, "All is in order.")

	remote.callTool("issue_edict", mcpArgs{"text": "Write a tool", "id": "slow"})
	require.True(t, remote.callTool("get_edict", mcpArgs{"id": "slow", "wait_seconds": 1}).State.IsWorking())
	require.Equal(t, edict.Paused, remote.callTool("pause_edict", mcpArgs{"id": "slow"}).State)
	require.Equal(t, edict.Cancelled, remote.callTool("cancel_edict", mcpArgs{"id": "slow"}).State)
	for tool, err := range local.Tools(t.Context(), nil) {
		require.NoError(t, err)
		require.NotRegexp(t, "rule|resume|retry", tool.Name)
	}
}
