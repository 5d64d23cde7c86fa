package llm_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/internal/llm"
	"sansheng/internal/llm/llmtest"
)

const (
	firstEvent  = `data: {"choices":[{"delta":{"content":"Hello there"}}]}` + "\n\n"
	helloStream = firstEvent + "data: [DONE]\n\n"
)

// sendAndStall sends text, holds the stream open until the client disconnects, and then closes disconnected.
func sendAndStall(text string, disconnected chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, text)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(disconnected)
	}
}

func sendEndlessly(head, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, err := io.WriteString(w, head); err == nil; {
			_, err = io.WriteString(w, text)
		}
	}
}

func TestCancelClosesConnection(t *testing.T) {
	disconnected := make(chan struct{})
	request := newRequest(t, chatCodec, sendAndStall(firstEvent, disconnected))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request.Tools, request.OnText = nil, func(string) { cancel() }
	reply, err := llm.NewClient().Complete(ctx, request)
	<-disconnected
	require.Equal(t, context.Canceled, err)
	require.Equal(t, llm.Usage{Input: llm.EstimateInput(request.Messages, request.Tools), Output: 3, Estimated: true}, reply.Usage)
}

func TestTimeouts(t *testing.T) { forEachCodec(t, testTimeouts) }

func testTimeouts(t *testing.T, codec llm.Codec) {
	client := llm.NewClient()
	client.IdleTimeout = 50 * time.Millisecond
	_, err := client.Complete(t.Context(), newRequest(t, codec, sendAndStall(": ping\n\n", make(chan struct{}))))
	require.ErrorContains(t, err, "sent nothing for 50ms")

	client = llm.NewClient()
	client.RequestTimeout = 50 * time.Millisecond
	_, err = client.Complete(t.Context(), newRequest(t, codec, sendEndlessly("", ":\n")))
	require.ErrorContains(t, err, "not complete after 50ms")
}

func TestReplySizeLimits(t *testing.T) {
	filler := strings.Repeat("a", 1<<16)
	for limit, handler := range map[string]http.Handler{
		"one event of the reply exceeded 16 MiB": sendEndlessly(`data: {"choices":"`, filler),
		"reply exceeded 16 MiB":                  sendEndlessly("[\n", `"`+filler+"\",\n"),
		"the stream exceeded 64 MiB":             sendEndlessly("", ":"+filler+"\n"),
		"the reply exceeded 4 MiB":               sendEndlessly("", `data: {"choices":[{"delta":{"reasoning":"`+filler+"\"}}]}\n"),
		"more than 256 tool calls":               sendEndlessly("", `data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"a","arguments":"{}"}}]}}]}`+"\n"),
	} {
		_, err := llm.NewClient().Complete(t.Context(), newRequest(t, chatCodec, handler))
		require.Equal(t, llm.TooLarge, getKind(err), err)
		require.ErrorContains(t, err, limit)
	}
}

func TestTruncatedReplyIsRejected(t *testing.T) {
	for _, fullBody := range []string{firstEvent + `data: {"choices":[{"finish_reason":"stop"}]}`, `{"choices":[{"message":{"content":"Hello"}}]}`} {
		var length atomic.Int64
		request := newRequest(t, chatCodec, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, fullBody[:length.Load()]) }))
		client := llm.NewClient()
		for n := range len(fullBody) + 1 {
			length.Store(int64(n))
			_, err := client.Complete(t.Context(), request)
			require.Equal(t, n == len(fullBody), err == nil, fullBody[:n])
			if err != nil && n > len("data") {
				require.Equal(t, llm.Temporary, getKind(err), fullBody[:n])
			}
		}
	}
}

func TestToolDeltas(t *testing.T) {
	for expected, parts := range map[string][]string{
		`read{"a":1} list{"b":2} `: {
			`"index":0,"id":"x","function":{"name":"read","arguments":"{\"a\""}`, `"index":1,"id":"y","function":{"name":"list","arguments":"{\"b\""}`,
			`"index":0,"function":{"arguments":":1}"}`, `"index":1,"function":{"arguments":":2}"}`,
		},
		`read{"a":2} `:      {`"id":"x","function":{"name":"read","arguments":"{\"a\""}`, `"id":"y","function":{"arguments":":2}"}`},
		`read{"a":3} `:      {`"function":{"name":"read","arguments":"{\"a\""}`, `"function":{"name":"read","arguments":":3}"}`, `"function":{"name":"read"}`},
		`read{"a":4} `:      {`"function":{"name":"re"}`, `"function":{"name":"ad","arguments":"{}"}`, `"function":{"arguments":"{\"a\": 4,}"}`},
		`read{"a":5} `:      {`"function":{"name":"read","arguments":"\"{\\\"a\\\":5}\""}`},
		`list{} `:           {`"function":{"name":"list","arguments":""}`},
		`read{}invalid `:    {`"function":{"name":"read","arguments":"{\"path\":\"a"}`},
		`list{}invalid `:    {`"index":0,"function":{"name":"list","arguments":"{\"a\":1}"}`, `"index":0,"function":{"arguments":"{\"a\":2}"}`},
		`other{}invalid `:   {`"function":{"name":"other","arguments":[1]}`},
		`unnamed{}invalid `: {`"function":{"arguments":"{}"}`},
	} {
		var body, actual string
		for _, part := range parts {
			body += `data: {"choices":[{"delta":{"tool_calls":[{` + part + "}]}}]}\n\n"
		}
		reply, err := llm.NewClient().Complete(t.Context(), newRequest(t, chatCodec, respondWith(200, body+"data: [DONE]")))
		require.NoError(t, err)
		for _, call := range reply.Message.Calls {
			actual += call.Name + string(call.Arguments) + map[bool]string{true: "invalid"}[call.InvalidReason != ""] + " "
		}
		require.Equal(t, expected, actual)
	}
}

func TestToolCallMarkupDetection(t *testing.T) {
	for text, isCall := range map[string]bool{
		"Qwen ends with `</think>` and writes `<tool_call>`.": false,
		"The <tool_call> tag opens a call.":                   false,
		"Like so:\n```\n<tool_call>\n{}\n</think>\n```":       false,
		`{"text":"a <tool_call>{} and a </think>"}`:           false,
		"Let me see.\n<function=read>\n<parameter=path>":      true,
		`{"name":"read","arguments":{"path":"a"}}`:            true,
		"[TOOL_CALLS]read{}":                                  true,
	} {
		reply, err := llm.NewClient().Complete(t.Context(), newRequest(t, chatCodec, llmtest.Plain.Handler(func(llmtest.Request) llmtest.Intent { return llmtest.Intent{Text: text} })))
		require.Equal(t, isCall, getKind(err) == llm.TextToolCall, text)
		require.Equal(t, !isCall, reply.Message.Content == text, text)
	}
}

func TestPreviewOmitsThinkBlock(t *testing.T) {
	request := newRequest(t, chatCodec, findScenario("01 think block").Handler(func(llmtest.Request) llmtest.Intent { return llmtest.Intent{Text: answerText} }))
	var deltas []string
	request.OnText = func(delta string) { deltas = append(deltas, delta) }
	_, err := llm.NewClient().Complete(t.Context(), request)
	require.NoError(t, err)
	require.Equal(t, answerText, strings.Join(deltas, ""))
	require.Greater(t, len(deltas), 1)
}

func TestUsage(t *testing.T) {
	for counts, expected := range map[string]llm.Usage{
		`"prompt_tokens":9000,"completion_tokens":4`:                                           {Input: 9000, Output: 4},
		`"prompt_tokens":"9000","completion_tokens":4.0,"total_tokens":9050,"cached_tokens":0`: {Input: 9000, Output: 50, CacheRead: new(0)},
		`"prompt_tokens":9000,"prompt_cache_hit_tokens":64,"prompt_tokens_details":{}`:         {Input: 9000, Output: 3, CacheRead: new(64), Estimated: true},
		`"prompt_tokens":4090,"completion_tokens":6,"prompt_tokens_details":[]`:                {Input: 4090, Output: 6},
	} {
		usage := `data: {"usage":{` + counts + "}}\n\n"
		request := newRequest(t, chatCodec, respondWith(200, usage+usage+`data: {"usage":{"prompt_tokens":0}}`+"\n"+helloStream))
		request.Messages[1].Content = strings.Repeat("word ", 7000)
		reply, err := llm.NewClient().Complete(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, expected, reply.Usage)
		require.Equal(t, expected.Input == 4090, reply.PromptTruncated)
	}
}

func TestUnusableEndpoints(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	liveURL := newRequest(t, chatCodec, respondWith(200, helloStream)).Endpoint.BaseURL
	for _, c := range []struct {
		url, key string
		expected llm.Kind
	}{
		{closed.URL, "", llm.Unreachable},
		{strings.TrimPrefix(liveURL, "http://"), "", llm.BadURL},
		{strings.Replace(liveURL, "http", "https", 1), "", llm.BadURL},
		{liveURL, "two\nlines", llm.BadKey},
	} {
		for _, codec := range allCodecs {
			reply, err := llm.NewClient().Complete(t.Context(), llm.Request{Endpoint: llm.Endpoint{Codec: codec, BaseURL: c.url, APIKey: c.key}})
			require.Equal(t, c.expected, getKind(err), "%s: %v", codec.API(), err)
			require.Zero(t, reply.Usage)
		}
	}
}

func TestConcurrentConnectionsAreReused(t *testing.T) {
	const parallel = 200
	var connections atomic.Int64
	var barrier sync.WaitGroup
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		barrier.Done()
		barrier.Wait()
		respondWith(200, helloStream)(w, r)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	client := llm.NewClient()
	for range 3 {
		barrier.Add(parallel)
		errs := make(chan error)
		for range parallel {
			go func() {
				_, err := client.Complete(t.Context(), llm.Request{Endpoint: llm.Endpoint{Codec: chatCodec, BaseURL: server.URL}})
				errs <- err
			}()
		}
		for range parallel {
			require.NoError(t, <-errs)
		}
	}
	require.Less(t, connections.Load(), int64(2*parallel))
}

func BenchmarkComplete(b *testing.B) {
	for _, size := range []struct{ events, turns int }{{1, 1}, {1000, 1}, {1, 100}} {
		b.Run(fmt.Sprintf("events=%d/turns=%d", size.events, size.turns), func(b *testing.B) {
			body := strings.Repeat(firstEvent, size.events-1) + helloStream
			r := newRequest(b, chatCodec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				_, _ = io.WriteString(w, body)
			}))
			for range size.turns {
				r.Messages = append(r.Messages, llm.Message{Role: llm.User, Content: strings.Repeat("word ", 400)})
			}
			client := llm.NewClient()
			b.ReportAllocs()
			for b.Loop() {
				_, err := client.Complete(b.Context(), r)
				require.NoError(b, err)
			}
		})
	}
}
