// Package provider is the fake model that every system under test calls. It replies according to a job, records usage, and
// simulates latency and a prefix cache.
//
//	p := provider.New()
//	server := httptest.NewServer(p)
//	session := p.StartSession(job, provider.Latency{PerCall: time.Second})
//	// Have a system execute provider.FormatJobText("j1"), and then:
//	err := session.Verify("j1", files)
package provider

import (
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"sansheng/internal/llm/fake"
)

// Latency is the delay of a reply: per call, per uncached input token and per output token.
type Latency struct{ PerCall, PerInputToken, PerOutputToken time.Duration }

// Provider is an OpenAI-compatible endpoint.
type Provider struct {
	session    atomic.Pointer[Session]
	replyCount atomic.Int64
}

// New returns a provider that serves a one-step job until StartSession is called.
func New() *Provider {
	p := &Provider{}
	p.StartSession(NewParallelJob(1, 1), Latency{})
	return p
}

// StartSession resets the usage totals and the cache. All later requests are answered according to job.
func (p *Provider) StartSession(job Job, latency Latency) *Session {
	s := &Session{job: job, latency: latency, progress: map[string]*jobProgress{}, cache: newPrefixCache()}
	p.session.Store(s)
	return s
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		writeJSON(w, jsonObject{"data": []jsonObject{{"id": fake.ModelName}}})
		return
	}
	startTime, s := time.Now(), p.session.Load()
	var request request
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	prompt, info := request.serializePrompt(), request.parseCallInfo(r.Header)
	blocks := s.cache.hashBlocks(prompt)
	usage := usage{input: len(prompt) / bytesPerToken, cached: s.cache.getCachedLength(blocks) / bytesPerToken}
	reply, blocked, err := s.handleRequest(info, len(body), usage)
	defer s.inFlightCount.Add(-1)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	usage.output = countReplyBytes(reply) / bytesPerToken
	delay := s.latency.PerCall + time.Duration(usage.input-usage.cached)*s.latency.PerInputToken + time.Duration(usage.output)*s.latency.PerOutputToken
	timer := time.After(delay - time.Since(startTime))
	if blocked {
		timer = nil
	}
	select {
	case <-timer:
		s.cache.add(blocks)
		s.recordReply(info, usage, delay)
		writeCompletion(w, request.Stream, p.replyCount.Add(1), reply, usage)
	case <-r.Context().Done():
	}
}
