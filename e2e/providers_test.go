package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/edict"
	"sansheng/internal/llm"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
)

// TestEveryProviderScenario runs one edict for each scenario in one open court. Each has its own model name, because the
// court stores dialect adaptations by model.
func TestEveryProviderScenario(t *testing.T) {
	t.Parallel()
	script := oneStepScript.WithStage(edict.StageExecute, fake.ReplyInSequence(
		fake.CallTools(fake.WriteFile("todo.py", "print('你好')\n"), fake.NewToolCall("list_files")), fake.CallTools(fake.Finish("done"))))
	models := map[string]*fake.Model{}
	scenarios := slices.DeleteFunc(slices.Clone(llmtest.Scenarios), func(scenario llmtest.Scenario) bool {
		return !scenario.AppliesTo(llm.ChatCompletions)
	})
	for i, scenario := range scenarios {
		models[fmt.Sprint("e", i)] = &fake.Model{Scenario: &scenario, Script: func(call fake.Call) fake.Reply {
			reply := script(call)
			reply.Unfragmented = false
			return reply
		}}
	}
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		models[cmp.Or(r.Header.Get("X-Sansheng-Edict"), "e0")].ServeHTTP(w, r)
	}))
	defer gateway.Close()
	c := harness.New(t, nil)
	c.Env["OPENAI_BASE_URL"] = gateway.URL + "/v1"
	c.Env["OPENAI_API_KEY"] = "sk-scenario-key-0123456789"
	c.Configure("providers: {default: {tries: 2}}")
	c.StartWorker()

	db := c.OpenStore()
	issueEdict := func(i int) {
		c.Env["SANSHENG_MODEL"] = fmt.Sprint("model-e", i)
		c.Run(exitOK, "issue", "Write a tool", "--id", fmt.Sprint("e", i), "--detach")
	}
	checkEdict := func(i int) {
		scenario := scenarios[i]
		id := fmt.Sprint("e", i)
		var record edict.Record
		c.WaitUntil(scenario.Name+" has stopped", func() bool {
			record, _ = db.GetRecord(t.Context(), edict.ID(id))
			return !record.State.IsWorking()
		})
		if scenario.FinalFailure == "" {
			assert.Equal(t, edict.Done, record.State, "%s: %s", scenario.Name, record.Reason)
			assert.Equal(t, "print('你好')\n", c.ReadFile("edicts/"+id+"/todo.py"), scenario.Name)
			return
		}
		assert.NotEqual(t, edict.Done, record.State, scenario.Name)
		assert.Contains(t, record.Reason, "model-"+id, scenario.Name)
		assert.LessOrEqual(t, models[id].RequestCount(), 8, scenario.Name)
	}
	for _, phase := range []func(int){issueEdict, checkEdict} {
		for i, scenario := range scenarios {
			if scenario.Extra == nil {
				phase(i)
			}
		}
	}
	for i, scenario := range scenarios { // extra fields are configured per agent, so these run sequentially
		if scenario.Extra != nil {
			extra, err := json.Marshal(scenario.Extra)
			require.NoError(t, err)
			c.Configure("agents: {zhongshu: {extra: %s}, menxia: {extra: %[1]s}, bingbu: {extra: %[1]s}}", extra)
			issueEdict(i)
			checkEdict(i)
		}
	}
}

// startFlakyProvider starts a provider that responds with status and body while isDown is set, except to drafts.
func startFlakyProvider(c *harness.Court, model *fake.Model, status int, body string) (url string, isDown *atomic.Bool) {
	isDown = new(atomic.Bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDown.Load() && r.Header.Get("X-Sansheng-Stage") != "draft" {
			http.Error(w, strings.ReplaceAll(body, "$KEY", r.Header.Get("Authorization")), status)
			return
		}
		model.ServeHTTP(w, r)
	}))
	c.T.Cleanup(server.Close)
	isDown.Store(true)
	return server.URL + "/v1", isDown
}

func TestInvalidKeyBlocksWithoutLeaking(t *testing.T) {
	t.Parallel()
	const canary = "sk-canary-3f9a7c1e5b2d8046"
	c := harness.New(t, oneStepScript)
	url, isDown := startFlakyProvider(c, c.Model, 401, `{"error": {"message": "Incorrect API key provided: $KEY"}}`)
	c.Env["OPENAI_BASE_URL"], c.Env["OPENAI_API_KEY"] = url, canary
	worker := c.StartWorker()
	issue := c.Run(exitWaiting, "issue", "Write a tool", "--id", "e1")
	require.Contains(t, issue.Stdout(), "rejected the API key")
	doctor := c.Run(exitFailed, "doctor")
	require.Contains(t, doctor.Stdout(), "set a valid key")

	isDown.Store(false)
	c.Run(exitOK, "resume", "e1")
	require.Equal(t, 4, c.Model.RequestCount())
	worker.Signal(syscall.SIGTERM).RequireExitCode(exitOK)
	for _, p := range []*harness.Process{issue, doctor, worker} {
		require.NotContains(t, p.Stdout()+p.Stderr(), canary)
	}
	for _, dir := range []string{c.Home, c.Dir} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(path)
			require.False(t, bytes.Contains(content, []byte(canary)), path)
			return err
		}))
	}
}

func TestFallbackReceivesOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	fallback, fallbackURL := c.StartProvider(oneStepScript)
	c.Env["OPENAI_BASE_URL"], _ = startFlakyProvider(c, c.Model, 402, `{"error": {"message": "top up first"}}`)
	c.Env["OPENAI_API_KEY"] = "sk-default"
	c.Configure("providers: {spare: {base_url: %q}}\nagents:\n  menxia: {fallbacks: [{provider: spare, model: backup}]}\n", fallbackURL)
	require.Contains(t, c.RunForEdict(exitWaiting, "issue", "Write a tool", "--id", "e1").Reason, "no credit")
	require.Empty(t, fallback.Calls()[0].Header.Get("Authorization"))

	c.Run(exitOK, "agents", "set-model", "bingbu", "coder", "--provider", "spare")
	c.Run(exitOK, "resume", "e1")
	require.Equal(t, "coder", fallback.Calls(edict.StageExecute)[0].Model)
	require.Contains(t, c.Run(exitOK, "log", "e1").Stdout(), "now on spare/coder instead of default/scripted")
}

func TestProviderChangeBlocksEdict(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	c.Env["SANSHENG_MODEL"] = "" // use the endpoint's only model
	c.Run(exitWaiting, "issue", "Write a tool", "--id", "e1", "--until", "draft")
	other, url := c.StartProvider(oneStepScript)
	c.Env["OPENAI_BASE_URL"] = url
	require.Contains(t, c.RunForEdict(exitWaiting, "resume", "e1").Reason, "was issued for")
	require.Zero(t, other.RequestCount())
	c.Run(exitOK, "resume", "e1")
}

func TestBudgetsWithParallelSteps(t *testing.T) {
	t.Parallel()
	c := harness.New(t, fake.ApproveAll(fake.NewMinistryTasks()...))
	c.Configure("prices: {scripted: {input: 1, output: 2}}\nbudget: {day: {calls: 11}}\n")
	view := c.RunForEdict(exitWaiting, "issue", "Write six files", "--id", "e1", "--max-calls", "5")
	require.Equal(t, 5, c.Model.RequestCount())
	require.Len(t, view.Files, 3)
	require.Contains(t, view.Reason, "starter resume e1 --max-calls")

	view = c.RunForEdict(exitOK, "resume", "e1", "--max-calls", "9")
	require.InDelta(t, float64(view.Usage.InputTokens+2*view.Usage.OutputTokens)/1e6, *view.Usage.Cost, 1e-9)
	require.Contains(t, c.RunForEdict(exitWaiting, "issue", "Write six more").Reason, "today's budget")
	require.Equal(t, 11, c.Model.RequestCount())
}

func TestStepRequestsHaveStablePrefix(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage(edict.StageExecute, func(call fake.Call) fake.Reply {
		if call.Turn == 9 {
			return fake.CallTools(fake.Finish("done"))
		}
		return fake.CallTools(fake.WriteFile("todo.py", fmt.Sprint("<版本> ", call.Turn)), fake.NewToolCall("read_file", "path", "todo.py"))
	}))
	c.Run(exitOK, "issue", "Write a tool")
	calls := c.Model.Calls(edict.StageExecute)
	require.Len(t, calls, 10)
	for i, call := range calls[1:] {
		require.Equal(t, calls[i].Fields["tools"], call.Fields["tools"])
		require.True(t, bytes.HasPrefix(call.Fields["messages"], bytes.TrimSuffix(calls[i].Fields["messages"], []byte("]"))), "turn %d", i+1)
	}
}

func TestCompactionOnContextOverflow(t *testing.T) {
	t.Parallel()
	var turnCount atomic.Int64
	c := harness.New(t, oneStepScript.WithStage(edict.StageExecute, func(fake.Call) fake.Reply {
		if turn := turnCount.Add(1); turn < 12 {
			return fake.CallTools(fake.WriteFile("todo.py", strings.Repeat(fmt.Sprintf("line %d of the tool\n", turn), 200)))
		}
		return fake.CallTools(fake.Finish("done"))
	}))
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 25_000 {
			http.Error(w, `{"error": {"message": "this passes the maximum context length"}}`, http.StatusBadRequest)
			return
		}
		c.Model.ServeHTTP(w, r)
	}))
	defer gateway.Close()
	c.Env["OPENAI_BASE_URL"] = gateway.URL + "/v1"
	view := c.RunForEdict(exitOK, "issue", "Write a very particular tool")
	require.Equal(t, 1, view.Usage.Calls-c.Model.RequestCount(), "only the first oversized request is rejected")
	lastPrompt := c.Model.Calls(edict.StageExecute)[11].Text()
	require.Contains(t, lastPrompt, "Write a very particular tool")
	require.Contains(t, lastPrompt, "in outline")
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	harness.RequireSandbox(t)
	var supportsTools, dropped atomic.Bool
	c := harness.New(t, func(call fake.Call) fake.Reply {
		if supportsTools.Load() && !dropped.Swap(true) {
			panic(http.ErrAbortHandler) // one lost connection is not a configuration error
		}
		if len(call.Tools) > 0 && supportsTools.Load() {
			return fake.CallTools(fake.Finish("ready"))
		}
		return fake.ReplyText(`{"ok": true}`)
	})
	require.Regexp(t, `✓ model default/scripted json.*\n✗ model default/scripted tools.*tool parser`,
		c.Run(exitFailed, "doctor").Stdout())
	supportsTools.Store(true)
	require.Regexp(t, `(?s)✓ sandbox.*✓ temporal.*✓ store`, c.Run(exitOK, "doctor").Stdout())
}
