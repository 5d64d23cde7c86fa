package router

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/gateway"
	"sansheng/internal/store"
)

const (
	providerKey  = "real-key-0123456789"
	headerSecret = "header/secret-9876"
	testTimeout  = time.Minute
)

var gatewayPaths = map[llm.API]string{llm.ChatCompletions: "/v1/chat/completions", llm.Responses: "/v1/responses", llm.Anthropic: "/v1/messages"}

// gatewayFixture is a gateway on a server of its own, in front of a provider.
type gatewayFixture struct {
	*Gateway
	tb               testing.TB
	url, providerURL string
	cancelStep       context.CancelFunc
}

type gatewaySetup struct {
	provider http.Handler
	// providerFields are added to the default provider's settings, and file to config.yaml.
	providerFields, file string
	request              GatewayRequest
	isDurable            bool
}

func startGateway(tb testing.TB, setup gatewaySetup) *gatewayFixture {
	provider := httptest.NewServer(setup.provider)
	tb.Cleanup(provider.Close)
	home := config.Home(tb.TempDir())
	file := fmt.Sprintf("model: scripted\n%s\nproviders:\n  default: {base_url: '%s/v1', headers: {X-Secret: %s}, %s}\n  backup: {base_url: '%[2]s/backup/v1'}",
		setup.file, provider.URL, headerSecret, setup.providerFields)
	require.NoError(tb, config.WriteText(home.Path(config.FileName), []byte(file)))
	env := map[string]string{"SANSHENG_HOME": string(home), "OPENAI_API_KEY": providerKey}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(tb, err)
	openStore := store.OpenSQLiteRelaxedSync
	if setup.isDurable {
		openStore = store.OpenSQLite
	}
	db, err := openStore(tb.Context(), home.DataPath("store.db"))
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = db.Close() })

	request := setup.request
	request.Record = &edict.Record{ID: "e1", Route: edict.Route{BaseURL: settings.DefaultBaseURL()}}
	_, err = db.Create(tb.Context(), *request.Record, "text")
	require.NoError(tb, err)
	request.Turn, request.JobID = edict.Turn{Edict: "e1", Agent: testAgent, Stage: edict.StageExecute, Step: "s1"}, "job"
	ctx, cancel := context.WithCancel(tb.Context())
	tb.Cleanup(cancel)
	g, err := New(settings, db, "home").NewGateway(ctx, request)
	require.NoError(tb, err)
	server := httptest.NewServer(g)
	tb.Cleanup(server.Close)
	tb.Cleanup(g.Close)
	return &gatewayFixture{Gateway: g, tb: tb, url: server.URL, providerURL: provider.URL, cancelStep: cancel}
}

func newAgentBody(api llm.API, text string) string {
	field := "messages"
	if api == llm.Responses {
		field = "input"
	}
	return fmt.Sprintf(`{"model":"scripted","stream":true,%q:[{"role":"user","content":%q}]}`, field, text)
}

func (f *gatewayFixture) newRequest(method, path, body string) *http.Request {
	request, err := http.NewRequestWithContext(f.tb.Context(), method, f.url+path, strings.NewReader(body))
	require.NoError(f.tb, err)
	if strings.HasPrefix(path, "/v1/messages") {
		request.Header.Set("X-Api-Key", f.Token())
	} else {
		request.Header.Set("Authorization", "Bearer "+f.Token())
	}
	return request
}

// send may be called from any goroutine.
func (f *gatewayFixture) send(request *http.Request) (status int, body string) {
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(f.tb, err) {
		return 0, ""
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	assert.NoError(f.tb, err)
	return response.StatusCode, string(data)
}

func (f *gatewayFixture) postBody(api llm.API, body string) (int, string) {
	return f.send(f.newRequest(http.MethodPost, gatewayPaths[api], body))
}

func (f *gatewayFixture) postPrompt(api llm.API) (int, string) {
	return f.postBody(api, newAgentBody(api, "Ready?"))
}

// closeAndGetUsage returns the settled usage of the step's only model.
func (f *gatewayFixture) closeAndGetUsage() edict.Usage {
	f.Close()
	require.NoError(f.tb, f.Err())
	rows, err := f.caller.store.Calls.ListEdictUsage(f.tb.Context(), "e1")
	require.NoError(f.tb, err)
	require.Len(f.tb, rows, 1)
	return rows[0].Usage
}

func (f *gatewayFixture) requirePermanentError(cause edict.Cause, code i18n.Code) *PermanentError {
	var permanentErr *PermanentError
	require.ErrorAs(f.tb, f.Err(), &permanentErr)
	require.Equal(f.tb, cause, permanentErr.Cause)
	require.True(f.tb, code.Is(permanentErr.Reason), permanentErr.Reason)
	waitForClose(f.tb, f.Failed())
	return permanentErr
}

func waitForClose(tb testing.TB, channel <-chan struct{}) {
	select {
	case <-channel:
	case <-time.After(testTimeout):
		require.FailNow(tb, "the channel was not closed")
	}
}

func runForEachAPI(t *testing.T, test func(t *testing.T, api llm.API)) {
	for api := range gatewayPaths {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

func newFixedProvider(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestGatewayRelaysStreamAndSettlesUsage(t *testing.T) {
	runForEachAPI(t, func(t *testing.T, api llm.API) {
		model := newModel("00 plain")
		model.Script = fake.RepeatReply(fake.Reply{Text: "Writing.", Calls: fake.CallTools(fake.WriteFile("a", "b")).Calls})
		f := startGateway(t, gatewaySetup{
			provider: model, providerFields: "api: " + string(api), file: "agents: {hubu: {context: 50000, extra: {temperature: 0.5}}}",
			request: GatewayRequest{MaskText: strings.NewReplacer("hunter2", "[masked]").Replace},
		})
		require.Equal(t, []any{"scripted", api, 50000}, []any{f.Model(), f.API(), f.ContextTokens()})

		// The court's own client for the format stands in for the agent.
		reply, err := llm.NewClient().Complete(t.Context(), llm.Request{
			Endpoint: llm.Endpoint{Codec: codecs[api], BaseURL: f.url + "/v1", APIKey: f.Token(), Model: f.Model()},
			Messages: newPrompt("The password is hunter2."), Tools: []llm.Tool{{Name: "write_file"}}, MaxTokens: 128_000,
		})
		require.NoError(t, err)
		require.Equal(t, "Writing.", reply.Message.Content)
		require.JSONEq(t, `{"path":"a","content":"b"}`, string(reply.Message.Calls[0].Arguments))

		call := model.Calls()[0]
		require.Equal(t, []any{api, edict.ID("e1"), testAgent, edict.StepID("s1")}, []any{call.API, call.Edict, call.Agent, call.Step})
		require.Equal(t, reasoningOutputCap, call.OutputCap)
		require.Equal(t, []string{"write_file"}, call.Tools)
		require.Contains(t, call.Text(), "The password is [masked].")
		require.Equal(t, "0.5", string(call.Fields["temperature"]))
		require.Equal(t, headerSecret, call.Header.Get("X-Secret"))
		require.Contains(t, call.Header.Get("Authorization")+call.Header.Get("X-Api-Key"), providerKey)
		require.NotContains(t, fmt.Sprint(call.Header), f.Token())

		usage := f.closeAndGetUsage()
		require.Equal(t, []any{1, len(call.Body)/3 + 1, 20, false}, []any{usage.Calls, usage.InputTokens, usage.OutputTokens, usage.Estimated})
		events, err := f.caller.store.ListEvents(t.Context(), "e1", 0)
		require.NoError(t, err)
		require.Len(t, events, 1)
		require.Equal(t, edict.EventCall, events[0].Kind)
	})
}

func TestGatewayRelaysWholeResponseWithoutSecrets(t *testing.T) {
	bodies := map[llm.API]string{
		llm.ChatCompletions: `{"choices":[{"message":{"content":"TEXT"},"finish_reason":"stop"}],
			"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}`,
		llm.Responses: `{"status":"completed","error":null,"output":[{"type":"tool_search_call","arguments":{"query":"TEXT"}}],
			"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}`,
		llm.Anthropic: `{"type":"message","content":[{"type":"text","text":"TEXT"}],"stop_reason":"end_turn",
			"usage":{"input_tokens":10,"output_tokens":7,"cache_read_input_tokens":60,"cache_creation_input_tokens":30}}`,
	}
	runForEachAPI(t, func(t *testing.T, api llm.API) {
		secrets := providerKey + " " + strings.ReplaceAll(headerSecret, "/", `\/`)
		f := startGateway(t, gatewaySetup{provider: newFixedProvider(strings.Replace(bodies[api], "TEXT", secrets, 1))})
		status, body := f.postBody(api, `{"model":"scripted"}`)
		require.Equal(t, http.StatusOK, status)
		require.JSONEq(t, strings.Replace(bodies[api], "TEXT", "[redacted] [redacted]", 1), body)
		usage := f.closeAndGetUsage()
		require.Equal(t, []int{100, 7, 60, 30}, []int{usage.InputTokens, usage.OutputTokens, *usage.CachedTokens, *usage.CacheWriteTokens})
	})
}

func TestGatewayRedactsStreamsAndErrors(t *testing.T) {
	const secrets = providerKey + " " + headerSecret
	runForEachAPI(t, func(t *testing.T, api llm.API) {
		f := startGateway(t, gatewaySetup{provider: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "reject") {
				w.WriteHeader(http.StatusBadRequest)
			} else {
				_, _ = io.WriteString(w, `data: {"type":"ping","debug":"`+secrets+"\"}\n\ndata: ")
			}
			_, _ = io.WriteString(w, `{"error":{"message":"echo `+secrets+"\"}}\n\n")
		})})
		for prompt, expectedCount := range map[string]int{"reject": 2, "stream": 4} {
			_, body := f.postBody(api, newAgentBody(api, prompt))
			require.Equal(t, expectedCount, strings.Count(body, "[redacted]"), body)
			require.NotContains(t, body, providerKey)
			require.NotContains(t, body, headerSecret)
		}
	})
}

func TestGatewayAnswersLocally(t *testing.T) {
	model := newModel("00 plain")
	f := startGateway(t, gatewaySetup{provider: model, file: "agents: {hubu: {fallbacks: [{provider: backup, model: second}]}}", request: GatewayRequest{
		BeforeCall: func(context.Context) (func(), error) { return nil, errors.New("unexpected call") },
	}})
	for _, test := range []struct {
		method, path, body string
		status             int
		expected           string
	}{
		{"GET", "/v1/models", "", 200, `"id":"second"`},
		{"POST", "/v1/messages/count_tokens?beta=true", newAgentBody(llm.Anthropic, strings.Repeat("word ", 1000)), 200, `{"input_tokens":10`},
		{"GET", "/v1/responses", "", 404, "not_found_error"},
		{"POST", "/v1/embeddings", "{}", 404, "not_found_error"},
		{"POST", "/v1/responses", `{"model":"scripted:online"}`, 403, "use scripted or second"},
		{"POST", "/v1/responses", `{"model":"scripted","background":true}`, 400, "background"},
		{"POST", "/v1/responses", `{"model":`, 400, "not a valid JSON object"},
	} {
		status, body := f.send(f.newRequest(test.method, test.path, test.body))
		require.Equal(t, test.status, status, body)
		require.Contains(t, body, test.expected)
	}
	for _, authorization := range []string{"", "Bearer ", "Bearer " + providerKey, "Basic " + f.Token()} {
		request := f.newRequest("GET", "/v1/models", "")
		request.Header.Set("Authorization", authorization)
		status, _ := f.send(request)
		require.Equal(t, http.StatusUnauthorized, status)
	}
	for _, contentLength := range []int64{-1, gateway.MaxRequestBytes + 1} {
		request, recorder := f.newRequest("POST", "/v1/messages", strings.Repeat(" ", gateway.MaxRequestBytes+1)), httptest.NewRecorder()
		request.ContentLength = contentLength
		f.ServeHTTP(recorder, request)
		require.Equal(t, http.StatusRequestEntityTooLarge, recorder.Code)
	}
	require.NoError(t, f.Err())
	require.Zero(t, model.RequestCount())
}

func TestGatewayRecoversFromFirstFailure(t *testing.T) {
	for _, scenario := range []string{"29 throttled", "07 cap too high", "33 cap overflows"} {
		t.Run(scenario, func(t *testing.T) {
			runForEachAPI(t, func(t *testing.T, api llm.API) {
				model := newModel(scenario)
				var beforeCallCount, waitCount atomic.Int64
				f := startGateway(t, gatewaySetup{provider: model, providerFields: "api: " + string(api), request: GatewayRequest{
					BeforeCall: func(context.Context) (func(), error) {
						beforeCallCount.Add(1)
						return func() { waitCount.Add(int64(model.RequestCount())) }, nil
					},
				}})
				status, body := f.postPrompt(api)
				require.Equal(t, http.StatusOK, status, body)
				require.Contains(t, body, "Yes.")
				require.Equal(t, []int{2, 2}, []int{model.RequestCount(), f.CallCount()})
				require.EqualValues(t, 1, beforeCallCount.Load())
				require.EqualValues(t, 2, waitCount.Load(), "wait runs once, after the second request")
				require.Zero(t, f.caller.client.GetDialect(f.primary.endpoint), "the agent's requests do not change the court's dialect")
			})
		})
	}
}

func TestGatewayNormalizesStreamFraming(t *testing.T) {
	for _, scenario := range []string{"25 keep-alives", "25 CR alone", "25 JSON lines", "25 held open", "26 no finish reason", "07 new cap name", "28 no stream_options"} {
		f := startGateway(t, gatewaySetup{provider: newModel(scenario)})
		_, body := f.postPrompt(llm.ChatCompletions)
		require.True(t, strings.HasPrefix(body, "data: {") && strings.HasSuffix(body, "}\n\ndata: [DONE]\n\n"), "%s: %s", scenario, body)
		require.Contains(t, body, "Yes.")
	}
}

func TestGatewayLogsTruncatedPrompt(t *testing.T) {
	f := startGateway(t, gatewaySetup{provider: newModel("34 prompt truncated")})
	f.postBody(llm.ChatCompletions, newAgentBody(llm.ChatCompletions, strings.Repeat("word ", 5000)))
	f.Close()
	events, err := f.caller.store.ListEvents(t.Context(), "e1", 0)
	require.NoError(t, err)
	require.Len(t, events, 2)
	require.Equal(t, edict.EventNote, events[1].Kind)
}

func TestGatewayUsesFallback(t *testing.T) {
	primary, fallback, mux := newModel("24 wrong key"), newModel("00 plain"), http.NewServeMux()
	mux.Handle("/", primary)
	mux.Handle("/backup/", fallback)
	f := startGateway(t, gatewaySetup{provider: mux, file: "agents: {hubu: {fallbacks: [{provider: backup, model: second, max_tokens: 700}]}}"})
	for _, body := range []string{`{"model":"second","stream":true,"max_tokens":300}`, `{"model":"scripted","stream":true}`} {
		status, _ := f.postBody(llm.ChatCompletions, body)
		require.Equal(t, http.StatusOK, status)
	}
	calls := fallback.Calls()
	require.Equal(t, 1, primary.RequestCount())
	require.Equal(t, []any{300, "second", 700}, []any{calls[0].OutputCap, calls[1].Model, calls[1].OutputCap})
	require.NotContains(t, fmt.Sprint(calls[1].Header), providerKey)
	require.NoError(t, f.Err())
}

func TestGatewayPassesOverflowToAgent(t *testing.T) {
	runForEachAPI(t, func(t *testing.T, api llm.API) {
		model := newModel("33 prompt overflows")
		f := startGateway(t, gatewaySetup{provider: model})
		const requestCount = 4 // above the attempts that the court's own calls get
		for range requestCount {
			status, body := f.postPrompt(api)
			require.Equal(t, http.StatusBadRequest, status)
			require.JSONEq(t, `{"type":"error","error":{"type":"invalid_request_error","code":"context_length_exceeded",
				"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, body)
		}
		require.Equal(t, requestCount, model.RequestCount())
		require.NoError(t, f.Err())
	})
}

func TestGatewayEndsStepOnPermanentFailure(t *testing.T) {
	for scenario, code := range map[string]i18n.Code{
		"24 wrong key": i18n.ProviderBadKey, "24 wrong path": i18n.GatewayAPIUnsupported, "31 payment": i18n.ProviderNoCredit, "32 gateway page": i18n.ProviderDown,
	} {
		model := newModel(scenario)
		f := startGateway(t, gatewaySetup{provider: model, providerFields: "tries: 1"})
		for range 2 {
			status, body := f.postPrompt(llm.Anthropic)
			require.Equal(t, http.StatusFailedDependency, status, scenario)
			require.NotContains(t, body, providerKey)
		}
		permanentErr := f.requirePermanentError(edict.CauseProvider, code)
		require.Equal(t, scenario == "32 gateway page", permanentErr.Temporary != nil)
		require.Equal(t, scenario == "24 wrong path", strings.Contains(permanentErr.Error(), "a provider with api: anthropic"))
		require.Equal(t, 1, model.RequestCount())
	}
}

func TestGatewayCountsInterruptedStreamsAcrossRequests(t *testing.T) {
	runForEachAPI(t, func(t *testing.T, api llm.API) {
		model := newModel("26 interrupted always")
		f := startGateway(t, gatewaySetup{provider: model, providerFields: "tries: 2"})
		status, body := f.postPrompt(api)
		require.Equal(t, http.StatusOK, status)
		require.Contains(t, body, `"code":"server_error"`)
		require.Equal(t, 1, model.RequestCount(), "a stream that has started is not retried")
		require.NoError(t, f.Err())

		f.postPrompt(api)
		_ = f.requirePermanentError(edict.CauseProvider, i18n.ProviderDown)
	})
}

func TestGatewayEnforcesCallBudgetOnParallelRequests(t *testing.T) {
	const maxCalls, requestCount = 3, 2 * maxGatewayRequests
	model := newModel("00 plain")
	f := startGateway(t, gatewaySetup{provider: model, file: fmt.Sprintf("budget: {edict: {calls: %d}}", maxCalls)})
	var refusedCount atomic.Int64
	var group sync.WaitGroup
	for range requestCount {
		request := f.newRequest(http.MethodPost, "/v1/responses", newAgentBody(llm.Responses, "Ready?"))
		group.Go(func() {
			if status, _ := f.send(request); status == http.StatusPaymentRequired {
				refusedCount.Add(1)
			}
		})
	}
	group.Wait()
	require.Equal(t, maxCalls, model.RequestCount())
	require.EqualValues(t, requestCount-maxCalls, refusedCount.Load())
	_ = f.requirePermanentError(edict.CauseBudget, i18n.EdictBudgetExceeded)
}

func TestGatewayEndsStepWhenBudgetTruncatesReply(t *testing.T) {
	runForEachAPI(t, func(t *testing.T, api llm.API) {
		for file, isLowered := range map[string]bool{"budget: {edict: {tokens: 1000}}": true, "": false} {
			f := startGateway(t, gatewaySetup{provider: newModel("27 cap spent on reasoning"), file: file})
			status, _ := f.postPrompt(api)
			require.Equal(t, http.StatusOK, status)
			f.Close()
			if isLowered {
				_ = f.requirePermanentError(edict.CauseBudget, i18n.EdictBudgetExceeded)
			} else {
				require.NoError(t, f.Err())
			}
		}
	})
}

func TestGatewayRefusesRequestWhenBeforeCallFails(t *testing.T) {
	model, expectedErr := newModel("00 plain"), errors.New("the checkpoint failed")
	f := startGateway(t, gatewaySetup{provider: model, request: GatewayRequest{BeforeCall: func(context.Context) (func(), error) { return nil, expectedErr }}})
	status, _ := f.postPrompt(llm.ChatCompletions)
	require.Equal(t, http.StatusFailedDependency, status)
	require.ErrorIs(t, f.Err(), expectedErr)
	require.Zero(t, f.CallCount()+model.RequestCount())
}

func TestGatewayAbortsOpenStream(t *testing.T) {
	events := map[llm.API]string{
		llm.ChatCompletions: `{"choices":[{"delta":{"content":%q}}]}`,
		llm.Responses:       `{"type":"response.custom_tool_call_input.delta","delta":%q}`,
		llm.Anthropic:       `{"type":"content_block_delta","delta":{"partial_json":%q}}`,
	}
	runForEachAPI(t, func(t *testing.T, api llm.API) {
		for _, isStepCancelled := range []bool{true, false} {
			disconnected := make(chan struct{})
			f := startGateway(t, gatewaySetup{provider: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				_, _ = fmt.Fprintf(w, "data: "+events[api]+"\n\n", strings.Repeat("word ", 100))
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
				close(disconnected)
			})})
			response, err := http.DefaultClient.Do(f.newRequest(http.MethodPost, gatewayPaths[api], newAgentBody(api, "Ready?")))
			require.NoError(t, err)
			_, err = bufio.NewReader(response.Body).ReadString('}')
			require.NoError(t, err, "the event arrives while the provider's stream is open")
			if isStepCancelled {
				f.cancelStep()
				waitForClose(t, disconnected)
				status, _ := f.postPrompt(api)
				require.Equal(t, http.StatusUnauthorized, status)
			}
			_ = response.Body.Close()
			waitForClose(t, disconnected)

			usage := f.closeAndGetUsage()
			require.True(t, usage.Estimated)
			require.InDelta(t, 100, usage.OutputTokens, 10)
		}
	})
}

func TestGatewayCloseInterruptsStalledUpload(t *testing.T) {
	f := startGateway(t, gatewaySetup{provider: newModel("00 plain")})
	reader, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	request := f.newRequest(http.MethodPost, "/v1/responses", "")
	request.Body, request.ContentLength = reader, -1
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	_, err := io.WriteString(writer, "{")
	require.NoError(t, err)
	require.Eventually(t, func() bool { return len(f.requestSlots) == 1 }, testTimeout, time.Millisecond)
	closed := make(chan struct{})
	go func() {
		f.Close()
		close(closed)
	}()
	waitForClose(t, closed)
}

func TestNewGatewayRejectsChangedBaseURL(t *testing.T) {
	caller := newCaller(t, newModel("00 plain"), "")
	_, err := caller.NewGateway(t.Context(), GatewayRequest{Record: &edict.Record{ID: "e1"}, Turn: edict.Turn{Agent: testAgent}})
	var permanentErr *PermanentError
	require.ErrorAs(t, err, &permanentErr)
	require.Equal(t, edict.CauseBaseURL, permanentErr.Cause)
}

// BenchmarkGatewayOverhead alternates a 100 KB request between the provider and the gateway, and reports the mean difference.
// Each time includes the end of the response, and so both commits to the store. The target is below 10 ms.
func BenchmarkGatewayOverhead(b *testing.B) {
	model := &fake.Model{DiscardCalls: true, Script: fake.RepeatReply(fake.Reply{Text: strings.Repeat("word ", 200)})}
	f := startGateway(b, gatewaySetup{
		provider: model, file: "budget: {edict: {calls: 1000000, tokens: 2000000000}, day: {calls: 1000000, tokens: 2000000000}}", isDurable: true,
		request: GatewayRequest{MaskText: strings.NewReplacer(providerKey, "[masked]").Replace},
	})
	message := fmt.Sprintf(`{"role":"user","content":%q}`, strings.Repeat("value := compute(1)\n", 46))
	body := `{"model":"scripted","stream":true,"messages":[` + strings.Repeat(message+",", 100) + message + `]}`
	measureCall := func(baseURL string) time.Duration {
		target := *f
		target.url = baseURL
		startTime := time.Now()
		status, _ := target.postBody(llm.ChatCompletions, body)
		require.Equal(b, http.StatusOK, status)
		return time.Since(startTime)
	}
	var directTime, gatewayTime time.Duration
	for b.Loop() {
		directTime += measureCall(f.providerURL)
		gatewayTime += measureCall(f.url)
	}
	b.ReportMetric(directTime.Seconds()*1000/float64(b.N), "direct-ms/op")
	b.ReportMetric((gatewayTime-directTime).Seconds()*1000/float64(b.N), "added-ms/op")
}
