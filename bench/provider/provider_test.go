package provider

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

// postRequest sends a request as a peer would, with a finish tool, and returns the status code.
func postRequest(p *Provider, text string, turnCount int) int {
	messages := []jsonObject{{"role": "user", "content": text}}
	for range turnCount {
		messages = append(messages, jsonObject{"role": "assistant", "content": nil}, jsonObject{"role": "tool", "content": "ok"})
	}
	response := httptest.NewRecorder()
	body := encodeJSON(jsonObject{"tools": []string{"finish"}, "messages": messages})
	p.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", strings.NewReader(body)))
	return response.Code
}

func TestVerify(t *testing.T) {
	p, job := New(), Job{}.AddStep(2).AddStep(1, 1)
	session, files := p.StartSession(job, Latency{}), fstest.MapFS{}
	for path, content := range job.ExpectedFiles() {
		files[path] = &fstest.MapFile{Data: []byte(content)}
	}
	require.ErrorContains(t, session.Verify("a", files), "made no call")
	postRequest(p, "@job:a @stage:execute @step:s1", 0)
	require.ErrorContains(t, session.Verify("a", files), "not inspected")
	postRequest(p, "@job:a @stage:inspect", 0)
	require.ErrorContains(t, session.Verify("a", files), "1 of the 2 turns")
	postRequest(p, "@job:a @stage:execute @step:s1", 1)
	postRequest(p, "@job:a @stage:execute @step:s2", 0)
	require.NoError(t, session.Verify("a", files))
	files["s2.md"].Data = []byte("something else")
	require.ErrorContains(t, session.Verify("a", files), "s2.md missing or wrong")

	require.Equal(t, http.StatusBadRequest, postRequest(p, "@job:b @stage:execute @step:s2", 0))
	require.ErrorContains(t, session.Verify("b", files), "began before s1")
}

func TestPrefixCache(t *testing.T) {
	p := New()
	session, longPrompt := p.StartSession(NewParallelJob(1, 1), Latency{}), strings.Repeat("word", 1000)
	countUncached := func(text string) int {
		before := session.Totals().UncachedTokens
		postRequest(p, text, 0)
		return session.Totals().UncachedTokens - before
	}
	require.Greater(t, countUncached(longPrompt), 1000)
	require.LessOrEqual(t, countUncached(longPrompt+"tail"), 1+bytesPerBlock/bytesPerToken)
	require.Greater(t, countUncached("head"+longPrompt), 1000)
}

func TestCriticalPathLength(t *testing.T) {
	require.Equal(t, 4, NewParallelJob(6, 1).CriticalPathLength())
	require.Equal(t, 3+5, Job{}.AddStep(1).AddStep(3).AddStep(2, 1, 2).AddStep(4).CriticalPathLength())
	require.Equal(t, 8, Job{WithRework: true}.AddStep(1).CriticalPathLength())
}

func TestRandomJobsAreValid(t *testing.T) {
	for seed := range uint64(50) {
		plan := NewRandomJob(seed).Plan()
		require.NoError(t, plan.Validate([]edict.AgentID{"hubu", "libu", "bingbu", "xingbu", "gongbu", "libu_hr"}))
		require.Equal(t, plan, NewRandomJob(seed).Plan())
	}
}
