//go:build realmodel

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/support/testutil"
)

// startServer starts program on a free port, and returns its base URL once healthPath responds with 200.
func startServer(c *harness.Court, healthPath, program string, args ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.T, err)
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	require.NoError(c.T, listener.Close())
	c.Launch(exec.Command(testutil.RequireProgram(c.T, program), append(args, "--host", "127.0.0.1", "--port", port)...))
	c.WaitUntil(program+" is up", func() bool {
		time.Sleep(200 * time.Millisecond)
		response, err := http.Get("http://127.0.0.1:" + port + healthPath)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return "http://127.0.0.1:" + port + "/v1"
}

func newLlamaCourt(t *testing.T) *harness.Court {
	model := os.Getenv("SANSHENG_TEST_GGUF")
	if model == "" {
		testutil.SkipOnError(t, errors.New("SANSHENG_TEST_GGUF does not name a model"))
	}
	args := []string{"--model", model, "--alias", "local", "--jinja", "--ctx-size", "8192", "--parallel", "1", "--seed", "1"}
	if template := os.Getenv("SANSHENG_TEST_TEMPLATE"); template != "" {
		args = append(args, "--chat-template-file", template)
	}
	c := harness.New(t, nil)
	c.Env["OPENAI_BASE_URL"] = startServer(c, "/health", "llama-server", args...)
	c.Env["SANSHENG_MODEL"] = ""
	agentSettings := "{max_tokens: 700, extra: {temperature: 0.2}}"
	c.Configure("agents: {zhongshu: %s, menxia: %[1]s, hubu: %[1]s, libu: %[1]s, bingbu: %[1]s, xingbu: %[1]s, gongbu: %[1]s, libu_hr: %[1]s}", agentSettings)
	return c
}

// requireValidTerminalState issues an edict to a weak model. It requires only that the edict stops, and that it is done only
// if its outputs exist.
func requireValidTerminalState(t *testing.T, c *harness.Court, args ...string) {
	issue := c.Start(append([]string{"issue", "--json", "--max-calls", "12"}, args...)...)
	for !issue.HasExited() { // go test -timeout detects a hang
		time.Sleep(time.Second)
	}
	t.Log(issue.Stderr())
	var view court.View
	require.NoError(t, json.Unmarshal([]byte(issue.Stdout()), &view))
	require.Positive(t, view.Usage.OutputTokens, "the model must have produced output")
	require.False(t, view.State.IsWorking())
	require.Equal(t, view.State == edict.Done, issue.Wait() == 0)
	if view.State == edict.Done {
		require.NotEmpty(t, view.Files)
		for _, step := range view.Steps {
			for _, output := range step.Outputs {
				require.FileExists(t, filepath.Join(view.ExportResult.Dir, output))
			}
		}
	}
}

func TestLlamaServer(t *testing.T) {
	c := newLlamaCourt(t)
	requireValidTerminalState(t, c, "Write a haiku about autumn to haiku.txt")
	requireValidTerminalState(t, c, "写一首关于秋天的五言绝句，存为 poem.txt")
}

func TestLiteLLM(t *testing.T) {
	c := newLlamaCourt(t)
	const key = "sk-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	c.WriteFile("litellm.yaml",
		fmt.Sprintf("model_list:\n- model_name: local\n  litellm_params: {model: openai/local, api_base: %q, api_key: none}\n",
			c.Env["OPENAI_BASE_URL"]))
	c.Env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
	c.Env["LITELLM_MASTER_KEY"] = key
	c.Env["OPENAI_API_KEY"] = key
	c.Env["OPENAI_BASE_URL"] = startServer(c, "/health/liveliness", "litellm", "--config", "litellm.yaml")
	requireValidTerminalState(t, c, "Write a haiku about autumn to haiku.txt", "--fast")
}
