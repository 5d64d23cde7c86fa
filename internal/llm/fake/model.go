// Package fake serves a model whose replies come from a script. It is used by tests, benchmarks and the labelled demo, and
// is never a fallback.
//
//	model := &fake.Model{Script: fake.ApproveAll(fake.NewTask("s1", "bingbu", "todo.py"))}
//	server := httptest.NewServer(model)
package fake

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"sansheng/internal/edict"
	"sansheng/internal/llm/llmtest"
)

// ModelName is the only model that the server lists.
const ModelName = "scripted"

// Reply is the model's response to one request.
type Reply = llmtest.Intent

// Call is one request, as a gateway would see it.
type Call struct {
	llmtest.Request
	Edict edict.ID
	Agent edict.AgentID
	Stage edict.Stage
	Step  edict.StepID
	// Candidate is 0 unless the step is attempted several times.
	Candidate int
	// Turn counts the model's own replies in the request.
	Turn int
}

// Text returns the concatenated content of all messages.
func (c Call) Text() string {
	var text strings.Builder
	for _, message := range c.Messages {
		text.WriteString(message.Content + "\n")
	}
	return text.String()
}

// LatestText returns the content of the messages after the model's last reply.
func (c Call) LatestText() (text string) {
	for _, message := range slices.Backward(c.Messages) {
		if message.Role == "assistant" {
			break
		}
		text = message.Content + "\n" + text
	}
	return text
}

// Script returns the reply to a call. It is called from several goroutines, and may block until Call.Disconnected is closed.
type Script func(Call) Reply

// Model is an endpoint that serves all three wire formats.
type Model struct {
	Script Script
	// Scenario defaults to [llmtest.Plain].
	Scenario *llmtest.Scenario
	// DiscardCalls disables the recording of calls, to bound memory in a long run.
	DiscardCalls bool

	handler                     http.Handler
	once                        sync.Once
	mu                          sync.Mutex
	calls                       []Call
	inFlightCount, requestCount atomic.Int64
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/models") {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"data":[{"id":"`+ModelName+`"}]}`)
		return
	}
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	m.once.Do(func() {
		scenario := llmtest.Plain
		if m.Scenario != nil {
			scenario = *m.Scenario
		}
		m.handler = scenario.Handler(m.handleRequest)
	})
	m.requestCount.Add(1)
	m.inFlightCount.Add(1)
	defer m.inFlightCount.Add(-1)
	m.handler.ServeHTTP(w, r)
}

func (m *Model) handleRequest(request llmtest.Request) Reply {
	getHeader := func(name string) string { return request.Header.Get("X-Sansheng-" + name) }
	call := Call{
		Request: request, Edict: edict.ID(getHeader("Edict")), Agent: edict.AgentID(getHeader("Agent")),
		Stage: edict.Stage(getHeader("Stage")), Step: edict.StepID(getHeader("Step")),
	}
	call.Candidate, _ = strconv.Atoi(getHeader("Candidate")) // the header is optional
	for _, message := range request.Messages {
		if message.Role == "assistant" {
			call.Turn++
		}
	}
	if !m.DiscardCalls {
		m.mu.Lock()
		m.calls = append(m.calls, call)
		m.mu.Unlock()
	}
	return m.Script(call)
}

// Calls returns the calls that reached the script, in order, filtered by stages if any are given.
func (m *Model) Calls(stages ...edict.Stage) []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.calls), func(c Call) bool { return len(stages) > 0 && !slices.Contains(stages, c.Stage) })
}

// RequestCount returns the number of completion requests, including rejected ones.
func (m *Model) RequestCount() int { return int(m.requestCount.Load()) }

// InFlightCount returns the number of requests in progress.
func (m *Model) InFlightCount() int { return int(m.inFlightCount.Load()) }

func mustEncodeJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
