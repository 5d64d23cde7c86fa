package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"sansheng/e2e/harness"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/llmtest"
)

// interceptRequests starts a proxy in front of the court's model. intercept returns true if it has responded.
func interceptRequests(c *harness.Court, intercept func(w http.ResponseWriter, r *http.Request, body []byte) bool) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !intercept(w, r, body) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			c.Model.ServeHTTP(w, r)
		}
	}))
	c.T.Cleanup(gateway.Close)
	c.Env["OPENAI_BASE_URL"] = gateway.URL + "/v1"
}

// rejectRequest sends an error response. It always returns true, the result with which an interceptor reports a response.
func rejectRequest(w http.ResponseWriter, status int, message string) bool {
	http.Error(w, fmt.Sprintf(`{"error": {"message": %q}}`, message), status)
	return true
}

func findScenario(name string) *llmtest.Scenario {
	index := slices.IndexFunc(llmtest.Scenarios, func(scenario llmtest.Scenario) bool { return scenario.Name == name })
	return &llmtest.Scenarios[index]
}

func encodePNG(t *testing.T, sideLength int) string {
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, sideLength, sideLength))))
	return file.String()
}

func countImages(call fake.Call) (imageCount int) {
	for _, message := range call.Messages {
		imageCount += len(message.Images)
	}
	return imageCount
}

var twoTurnScript = oneStepScript.WithStage(edict.StageExecute, fake.ReplyInSequence(
	fake.CallTools(fake.WriteFile("todo.py", "print(1)\n")),
	fake.CallTools(fake.Finish("done")),
))

func TestEdictInEachAPI(t *testing.T) {
	t.Parallel()
	for _, api := range config.APIs {
		t.Run(api, func(t *testing.T) {
			c := harness.New(t, twoTurnScript)
			c.Model.Scenario = findScenario("12 signed reasoning replayed")
			c.Env["WORKSPACE"], c.Env["TZ"] = "wrkspc_1", "Asia/Shanghai"
			c.Configure("providers: {default: {api: %s, headers: {anthropic-workspace-id: '${WORKSPACE}'}}}", api)
			view := c.RunForEdict(exitOK, "issue", "Write the agenda for next Tuesday", "--id", "e1")
			require.Equal(t, 5, view.Usage.Calls)
			zone, err := time.LoadLocation("Asia/Shanghai")
			require.NoError(t, err)
			for _, call := range c.Model.Calls() {
				require.EqualValues(t, api, call.API)
				require.Equal(t, "e1 wrkspc_1", string(call.Edict)+" "+call.Header.Get("Anthropic-Workspace-Id"))
				require.Contains(t, call.Messages[1].Content, view.IssuedAt.In(zone).Format("Monday 2006-01-02 15:04")+" (Asia/Shanghai UTC+08:00)")
				require.NotContains(t, call.Messages[0].Content, view.IssuedAt.Format("2006"), "the system prompt is the same every day")
			}
		})
	}
}

func TestFallbackToAnotherAPIWithinAStep(t *testing.T) {
	t.Parallel()
	c := harness.New(t, twoTurnScript)
	c.Model.Scenario = findScenario("12 signed reasoning replayed")
	interceptRequests(c, func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
		return bytes.Contains(body, []byte("function_call_output")) && rejectRequest(w, http.StatusPaymentRequired, "top up")
	})
	fallback, fallbackURL := c.StartProvider(twoTurnScript)
	c.Configure("providers: {default: {api: responses}, claude: {api: anthropic, base_url: %q}}\nagents: {bingbu: {fallbacks: [{provider: claude}]}}", fallbackURL)
	c.Run(exitOK, "issue", "Write a tool")
	calls := fallback.Calls()
	require.Len(t, calls, 1)
	require.Contains(t, calls[0].LatestText(), "Wrote todo.py")
}

func TestOfficeReplySchemas(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage(edict.StageInspect, fake.ReplyInSequence(
		fake.CallTools(fake.NewToolCall("read_file", "path", "todo.py")),
		fake.ReplyText("Looks fine to me."),
		fake.Accept("Good."),
	)))
	c.Configure("agents: {gongbu: {remove: true}}")
	c.Run(exitOK, "issue", "Write a tool")
	validate := func(call fake.Call, reply string) error {
		var schema jsonschema.Schema
		var value any
		require.NoError(t, json.Unmarshal(call.ReplySchema, &schema))
		require.NoError(t, json.Unmarshal([]byte(reply), &value))
		resolved, err := schema.Resolve(nil)
		require.NoError(t, err)
		return resolved.Validate(value)
	}
	const planFormat = `{"title":"","background":"","goal":"","constraints":[],"criteria":[],"steps":[{"id":"s1","ministry":%q,"task":"","after":[],"outputs":[],"checks":[]}]}`
	draft := c.Model.Calls(edict.StageDraft)[0]
	require.ErrorContains(t, validate(draft, fmt.Sprintf(planFormat, "gongbu")), "gongbu")
	require.Contains(t, string(draft.ReplySchema), `"bingbu"`)

	inspections := c.Model.Calls(edict.StageInspect)
	require.Contains(t, inspections[1].LatestText(), "made by s1", "an office still has its tools")
	require.Empty(t, inspections[2].Tools)
	require.NoError(t, validate(inspections[2], `{"summary":"","rework":[{"step":"s1","reason":""}],"verdict":"rework"}`))
	require.Error(t, validate(inspections[2], `{"summary":"","rework":[{"step":"s2","reason":""}],"verdict":"rework"}`))
}

func TestDialectIsSharedBetweenProcesses(t *testing.T) {
	t.Parallel()
	c := harness.New(t, twoTurnScript)
	var failedCallCount atomic.Int64
	interceptRequests(c, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		switch {
		case bytes.Contains(body, []byte("json_schema")):
			rejectRequest(w, http.StatusBadRequest, "This response_format type is unavailable")
		case r.Header.Get("X-Sansheng-Stage") == "execute" && bytes.Contains(body, []byte(`"max_tokens":8192`)):
			_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"Let me"},"finish_reason":"length"}]}`+"\n\n")
		default:
			return false
		}
		failedCallCount.Add(1)
		return true
	})
	c.Run(exitOK, "issue", "Write a tool")
	c.Run(exitOK, "issue", "Write another")
	require.EqualValues(t, 2, failedCallCount.Load(), "one rejected schema and one truncated reply")

	c.Configure("providers: {default: {max_tokens: 12345}}")
	c.Run(exitOK, "issue", "Write a third")
	require.Equal(t, 12345, c.Model.Calls(edict.StageDraft)[2].OutputCap)
}

func TestImages(t *testing.T) {
	t.Parallel()
	t.Run("attached and generated images reach the model", func(t *testing.T) {
		harness.RequireSandbox(t)
		c := harness.New(t, fake.ApproveAll(fake.NewTask("s1", "bingbu", "chart.png")).WithStage(edict.StageExecute, fake.ReplyInSequence(
			fake.CallTools(fake.NewToolCall("run", "command",
				"cp inputs/shot.png chart.png")), fake.CallTools(fake.NewToolCall("read_file", "path",
				"chart.png")), fake.CallTools(fake.Finish("done")))))
		c.WriteFile("shot.png", encodePNG(t, 100))
		require.Empty(t, c.RunForEdict(exitOK, "issue", "Redraw this", "--file", "shot.png").Warnings)
		require.Equal(t, 1, countImages(c.Model.Calls(edict.StageDraft)[0]))
		require.Equal(t, 2, countImages(c.Model.Calls(edict.StageExecute)[2]))
		require.Equal(t, 2, countImages(c.Model.Calls(edict.StageInspect)[0]))
	})
	t.Run("a text-only model is reported before the first call", func(t *testing.T) {
		c := harness.New(t, oneStepScript)
		interceptRequests(c, func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
			return bytes.Contains(body,
				[]byte("image_url")) && rejectRequest(w, http.StatusBadRequest, "unknown variant `image_url`, expected `text`")
		})
		c.WriteFile("shot.png", encodePNG(t, 100))
		progress := c.Run(exitOK, "issue", "Redraw this", "--file", "shot.png").Stderr()
		require.Regexp(t, `(?s)scripted does not accept images, so Secretariat.*inputs/shot.png.*drafting`, progress)
		require.Contains(t, c.Model.Calls(edict.StageDraft)[0].Text(), "inputs/shot.png is not shown")
	})
}

func TestWrongModelOrAPI(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript)
	interceptRequests(c, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		if r.Method == http.MethodPost && !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			http.NotFound(w, r)
			return true
		}
		return bytes.Contains(body, []byte(`"model":"retired"`)) && rejectRequest(w, http.StatusBadRequest, "Model Not Exist")
	})
	c.Configure("agents: {bingbu: {model: retired}}")
	require.Contains(t, c.Run(exitUsage, "issue", "Write a tool").Stderr(), "Its models are: scripted")
	c.Configure("providers: {other: {api: anthropic, base_url: %q}}\nagents: {bingbu: {provider: other}}", c.Env["OPENAI_BASE_URL"])
	require.Regexp(t, `does not serve the anthropic API.*providers.other.api`, c.Run(exitUsage, "issue", "Write a tool").Stderr())
	c.Configure("providers:\n  default: {api: response}")
	require.Regexp(t, `line 2: api is "response"; choose from: chat_completions, responses, anthropic`,
		c.Run(exitUsage, "issue", "Write a tool").Stderr())

	c.Configure("providers: {default: {api: responses}}")
	require.Regexp(t, `does not serve the responses API.*providers.default.api`,
		c.RunForEdict(exitWaiting, "issue", "Write a tool", "--id", "e1").Reason)
	c.Configure("")
	c.Env["SANSHENG_MODEL"] = "retired"
	require.Contains(t, c.RunForEdict(exitWaiting, "resume", "e1").Reason, "Its models are: scripted")
	require.Zero(t, c.Model.RequestCount())
	c.Env["SANSHENG_MODEL"] = fake.ModelName
	c.Run(exitOK, "resume", "e1")
}

// replyToProbes answers the tool-call and JSON checks of starter doctor.
func replyToProbes(call fake.Call) fake.Reply {
	if len(call.Tools) > 0 {
		return fake.CallTools(fake.Finish("ready"))
	}
	return fake.ReplyText(`{"ok": true}`)
}

func TestOllamaContextWindow(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage("doctor", replyToProbes))
	interceptRequests(c, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		if r.URL.Path == "/api/ps" {
			_, _ = io.WriteString(w, `{"models":[{"name":"scripted:latest","context_length":4096}]}`)
		}
		return r.URL.Path == "/api/ps"
	})
	require.Contains(t, c.RunForEdict(exitWaiting, "issue", strings.Repeat("Write a long tool. ", 2000)).Reason, "OLLAMA_CONTEXT_LENGTH")
	require.Zero(t, c.Model.RequestCount())
	require.Regexp(t, `✗ model default/scripted context.*4096.*OLLAMA_CONTEXT_LENGTH`, c.Run(exitFailed, "doctor").Stdout())
}

func TestInit(t *testing.T) {
	t.Parallel()
	c := harness.New(t, oneStepScript.WithStage("doctor", replyToProbes))
	baseURL := c.Env["OPENAI_BASE_URL"]
	c.Env["OPENAI_BASE_URL"], c.Env["SANSHENG_MODEL"] = "", ""
	require.Contains(t, c.Run(exitUsage, "issue", "Write a tool").Stderr(), "starter init")
	initWithoutKey := c.Run(exitUsage, "init", "--provider", "deepseek", "--base-url", baseURL, "--api-key-env", "UNSET_KEY")
	require.Contains(t, initWithoutKey.Stderr(), "UNSET_KEY")

	c.Env["OPENAI_API_KEY"] = "sk-for-openai"
	c.Configure("# mine\nlisten: 127.0.0.1:0\n")
	require.Contains(t, c.Run(exitOK, "init", "--base-url", baseURL, "--api", "responses").Stdout(), "✓ model default/scripted tools")
	require.Contains(t, c.ReadFile(filepath.Join(c.Home, "config.yaml")), "# mine")
	c.Run(exitOK, "issue", "Write a tool")
	for _, call := range c.Model.Calls() {
		require.EqualValues(t, "responses", call.API)
		require.Empty(t, call.Header.Get("Authorization"), "OPENAI_API_KEY was set for another address")
	}
}
