package llm_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
)

func formatError(text string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, text) }

func TestErrorsAreClassified(t *testing.T) {
	for _, c := range []struct {
		status   int
		body     string
		expected llm.Kind
	}{
		{400, formatError("Range of input length should be [1, 30720]"), llm.Overflow},
		{400, formatError("invalid params, context window exceeds limit (2013)"), llm.Overflow},
		{400, formatError("Your request exceeded model token limit: 8192"), llm.Overflow},
		{400, `{"error":{"code":"1261","message":"太长"}}`, llm.Overflow},
		{500, formatError("Context size has been exceeded."), llm.Overflow},
		{400, `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum"}}]`, llm.Overflow},
		{400, formatError("maximum context length is 8192 tokens. However, you requested 17000 tokens (9000 in the messages, 8000 in the completion)"), llm.Overflow},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, llm.Overflow},
		{429, formatError("input token count per minute is used up"), llm.Temporary},
		{422, `{"detail":[{"msg":"bad role","input":"maximum context length"}]}`, llm.Rejected},
		{422, "missing field `content`", llm.Rejected},
		{400, formatError("invalid temperature"), llm.Rejected},
		{429, formatError("suspended due to insufficient balance"), llm.NoCredit},
		{400, formatError("Your credit balance is too low"), llm.NoCredit},
		{429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota, see error-code#token-limit"}}`, llm.Temporary},
		{400, `[{"error":{"message":"API key not valid."}}]`, llm.BadKey},
		{429, `{"error":{"message":"RateLimitError - 请先充值","type":"throttling_error","code":"429"}}`, llm.NoCredit},
		{429, `{"error":{"message":"You exceeded your current quota","type":"throttling_error","code":"429"}}`, llm.MaybeNoCredit},
		{429, `[{"error":{"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED"}}]`, llm.Temporary},
		{400, `{"error":{"message":"No connected db.","type":"no_db_connection"}}`, llm.BadKey},
		{403, "", llm.BadKey},
		{404, `{"error":"model \"qwen\" not found, try pulling it first"}`, llm.NoModel},
		{404, `{"object":"error","message":"The model 'x' does not exist.","code":404}`, llm.NoModel},
		{404, `{"error":{"code":"DeploymentNotFound"}}`, llm.NoModel},
		{404, `{"detail":"Not Found"}`, llm.BadURL},
		{200, `{"error":"Unexpected endpoint or method."}`, llm.BadURL},
		{200, "<!doctype html>", llm.BadURL},
		{200, "Ollama is running", llm.BadURL},
		{200, `{"code":401,"msg":"expired","success":false}`, llm.BadKey},
		{200, "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n", llm.Temporary},
		{200, ": hello\n\ndata: {\"error\":{\"code\":\"data_inspection_failed\"}}\n\n", llm.Filtered},
		{404, `{"type":"error","error":{"type":"not_found_error","message":"model: claude-0"}}`, llm.NoModel},
		{413, `{"type":"error","error":{"type":"request_too_large","message":"too many bytes"}}`, llm.Overflow},
		{400, formatError("this key needs the anthropic-workspace-id header"), llm.BadKey},
		{529, formatError("Overloaded"), llm.Temporary},
	} {
		for _, codec := range allCodecs {
			reply, err := llm.NewClient().Complete(t.Context(), newRequest(t, codec, respondWith(c.status, c.body)))
			require.Equal(t, c.expected, getKind(err), "%s, %s: %v", codec.API(), c.body, err)
			require.Zero(t, reply.Usage, c.body)
		}
	}
}

func TestCapIsLoweredOnce(t *testing.T) {
	for text, expected := range map[string]int{
		"max_tokens is too large: 8000. This model supports at most 4000 completion tokens":                   4000,
		"max_tokens: 8000 > 2048, which is the maximum allowed number of output tokens for claude-3-20240307": 2048,
		"maxOutputTokens value of 8000 but the supported range is from 1 (inclusive) to 2049 (exclusive)":     2048,
		"max_tokens is too large": 4096,
		"input length and `max_tokens` exceed context limit: 198000 + 8000 > 200000":                                        1936,
		"'max_tokens' is too large: 8000. The maximum context length is 8192 tokens and your request has 5000 input tokens": 3128,
	} {
		var sent struct {
			Cap int `json:"max_tokens"`
		}
		request := newRequest(t, chatCodec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = json.NewDecoder(r.Body).Decode(&sent)
			respondWith(400, formatError(text))(w, r)
		}))
		client := llm.NewClient()
		_, err := client.Complete(t.Context(), request)
		require.Equal(t, llm.Adjusted, getKind(err), text)
		_, err = client.Complete(t.Context(), request)
		require.Equal(t, expected, sent.Cap, text)
		require.Contains(t, []llm.Kind{llm.Rejected, llm.Overflow}, getKind(err), text)
	}
}

func TestRetryAfter(t *testing.T) {
	for header, expected := range map[string]time.Duration{
		"Retry-After=20":                            20 * time.Second,
		"Retry-After-Ms=1500":                       1500 * time.Millisecond,
		"Retry-After=Mon, 02 Jan 2006 15:04:35 GMT": 30 * time.Second,
		"Retry-After=99999999999999":                llm.MaxRetryAfter,
		"Retry-After=-1":                            7 * time.Second,
		"Retry-After=soon":                          7 * time.Second,
	} {
		_, err := llm.NewClient().Complete(t.Context(), newRequest(t, chatCodec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			name, value, _ := strings.Cut(header, "=")
			w.Header().Set(name, value)
			w.Header().Set("Date", "Mon, 02 Jan 2006 15:04:05 GMT")
			respondWith(429, formatError("Please try again in 7s."))(w, r)
		})))
		failure, _ := errors.AsType[*llm.Error](err)
		require.Equal(t, llm.Error{Kind: llm.Temporary, Status: 429, Detail: "Please try again in 7s.", RetryAfter: expected}, *failure, header)
	}
}

func TestCanaryKeyIsNeverEchoed(t *testing.T) {
	const gateway = "Hj4gateway8Bd1Fs0Yc"
	for _, echo := range []string{
		canaryKey, "Bearer%20" + canaryKey, "密钥" + canaryKey + "无效", canaryKey[:11], canaryKey[6:18], strings.ToUpper(canaryKey), gateway,
		canaryKey[:5] + "****" + canaryKey[20:], canaryKey[:5] + "..." + canaryKey[20:], "ending in " + canaryKey[20:] + ".",
		canaryKey[:12] + "\x1b" + canaryKey[12:], base64.StdEncoding.EncodeToString([]byte(canaryKey)), strings.Repeat("x ", 190) + canaryKey,
	} {
		quoted, err := json.Marshal("bad\nkey " + echo)
		require.NoError(t, err)
		for _, handler := range []http.HandlerFunc{
			respondWith(401, `{"error":{"message":`+string(quoted)+`}}`),
			respondWith(500, "bad key "+echo),
			respondWith(200, `data: {"error":`+string(quoted)+`}`),
			respondWith(200, `{"choices":[{"message":{"refusal":`+string(quoted)+`}}]}`),
		} {
			request := newRequest(t, chatCodec, handler)
			request.Endpoint.Header = http.Header{"X-Gateway": {gateway}}
			_, err := llm.NewClient().Complete(t.Context(), request)
			require.ErrorContains(t, err, "bad key")
			_, listErr := llm.NewClient().ListModels(t.Context(), request.Endpoint)
			output := strings.ToLower(fmt.Sprintf("%#v %#v", err, listErr))
			for _, secret := range []string{canaryKey, gateway, base64.StdEncoding.EncodeToString([]byte(canaryKey))} {
				for i := range len(secret) - 4 {
					require.NotContains(t, output, strings.ToLower(secret[i:i+5]))
				}
			}
		}
	}
}

func TestRedirects(t *testing.T) {
	otherHost := newRequest(t, chatCodec, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	_, err := llm.NewClient().Complete(t.Context(), newRequest(t, chatCodec, http.RedirectHandler(otherHost.Endpoint.BaseURL, http.StatusTemporaryRedirect)))
	require.Equal(t, llm.BadURL, getKind(err))
	require.ErrorContains(t, err, otherHost.Endpoint.BaseURL)

	mux := http.NewServeMux()
	mux.Handle("/v1/chat/completions", http.RedirectHandler("/v2/chat", http.StatusPermanentRedirect))
	mux.Handle("POST /v2/chat", respondWith(200, helloStream))
	request, client := newRequest(t, chatCodec, mux), llm.NewClient()
	_, err = client.Complete(t.Context(), request)
	require.Equal(t, llm.Adjusted, getKind(err))
	_, err = client.Complete(t.Context(), request)
	require.NoError(t, err)
}

func TestListModels(t *testing.T) {
	for _, body := range []string{`{"data":[{"id":"b","created":"now"},{"id":"a"}]}`, `[{"id":"a"},{"id":"b"}]`, `{"models":[{"name":"a"},{"name":"b"}]}`} {
		r := newRequest(t, chatCodec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.String() == "/v1/models?api-version=1" {
				_, _ = io.WriteString(w, body)
			}
		}))
		r.Endpoint.BaseURL += "?api-version=1"
		models, err := llm.NewClient().ListModels(t.Context(), r.Endpoint)
		require.NoError(t, err)
		require.Equal(t, []llm.ModelInfo{{Name: "a"}, {Name: "b"}}, models)
	}
	_, err := llm.NewClient().ListModels(t.Context(), newRequest(t, chatCodec, respondWith(200, "<html>")).Endpoint)
	require.Equal(t, llm.BadURL, getKind(err))
}

func TestListModelsReadsImageSupport(t *testing.T) {
	const body = `{"data":[{"id":"a","capabilities":{"image_input":{"supported":true}}},{"id":"b","architecture":{"input_modalities":["text"]}},
		{"id":"c","capabilities":["completion"]},{"id":"d","lifecycle":"retired"}]}`
	forEachCodec(t, func(t *testing.T, codec llm.Codec) {
		models, err := llm.NewClient().ListModels(t.Context(), newRequest(t, codec, respondWith(200, body)).Endpoint)
		require.NoError(t, err)
		require.Equal(t, []llm.ModelInfo{{Name: "a", AcceptsImages: new(true)}, {Name: "b", AcceptsImages: new(false)}, {Name: "c"}}, models)
	})
}

func TestAttributionHeadersAreNotRedacted(t *testing.T) {
	request := newRequest(t, chatCodec, respondWith(400, formatError("failed to execute")))
	request.Header = http.Header{"X-Sansheng-Stage": {"execute"}}
	_, err := llm.NewClient().Complete(t.Context(), request)
	require.ErrorContains(t, err, "failed to execute")
}
