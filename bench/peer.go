package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"sansheng/bench/provider"
	"sansheng/internal/edict"
)

// peer is a framework in a long-lived process, which reads requests and reports completions as JSON Lines.
type peer struct {
	*process
	command, env []string
	dir, variant string
	encoder      *json.Encoder

	mu sync.Mutex
	// pendingRequests holds the unfinished requests, and failures the error messages of finished ones, by ID.
	pendingRequests map[string]peerRequest
	failures        map[string]string
	description     string
}

type peerRequest struct {
	Op   string      `json:"op"`
	ID   string      `json:"id"`
	Text string      `json:"text"`
	Plan *edict.Plan `json:"plan,omitempty"`
}

func newPeer(command []string, dir, variant string, env []string) *peer {
	return &peer{command: command, dir: dir, variant: variant, pendingRequests: map[string]peerRequest{}, failures: map[string]string{}, env: append(env,
		"HOME="+dir, "CREWAI_STORAGE_DIR="+dir, "CREWAI_DISABLE_TELEMETRY=true", "OTEL_SDK_DISABLED=true", "CREWAI_TRACING_ENABLED=false",
		"CREWAI_DISABLE_VERSION_CHECK=true", "ANONYMIZED_TELEMETRY=false", "LANGSMITH_TRACING=false")}
}

func (p *peer) start(ctx context.Context) (description string, err error) {
	command := exec.Command(p.command[0], p.command[1], p.variant)
	command.Dir, command.Env = p.dir, p.env
	stdin, err := command.StdinPipe()
	if err != nil {
		return "", err
	}
	p.encoder, p.description = json.NewEncoder(stdin), ""
	if p.process, err = startProcess(command, p.handleLine); err != nil {
		return "", err
	}
	err = p.waitForCondition(ctx, func() bool {
		description = p.description
		return description != ""
	})
	return description, err
}

func (p *peer) handleLine(line string) {
	var message struct {
		Description string `json:"description"`
		ID          string `json:"id"`
		Error       string `json:"error"`
	}
	if line, isMessage := strings.CutPrefix(line, "@bench "); isMessage && json.Unmarshal([]byte(line), &message) == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.description += message.Description
		p.failures[message.ID] = message.Error
		delete(p.pendingRequests, message.ID)
	}
}

func (p *peer) waitForCondition(ctx context.Context, condition func() bool) error {
	return p.waitUntil(ctx, time.Millisecond, func() (bool, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		return condition(), nil
	})
}

func (p *peer) submitJob(id, job string, plan edict.Plan, includePlan bool) error {
	request := peerRequest{Op: "run", ID: id, Text: provider.FormatJobText(job)}
	if includePlan || p.variant == "managed" {
		request.Plan = &plan
	}
	p.mu.Lock()
	p.pendingRequests[id] = request
	p.mu.Unlock()
	return p.encoder.Encode(request)
}

func (p *peer) submit(_ context.Context, plan edict.Plan, ids ...string) (err error) {
	for _, id := range ids {
		err = errors.Join(err, p.submitJob(id, id, plan, false))
	}
	return err
}

// submitRecurring passes the plan to every run after the first, as a programmer would for a job known to repeat.
func (p *peer) submitRecurring(_ context.Context, plan edict.Plan, job string, runIndex int) (string, error) {
	id := fmt.Sprint(job, runIndex)
	return id, p.submitJob(id, job, plan, runIndex > 0)
}

func (p *peer) waitForJobs(ctx context.Context) error {
	return p.waitForCondition(ctx, func() bool { return len(p.pendingRequests) == 0 })
}

func (p *peer) pause(_ context.Context, id string) error {
	return p.encoder.Encode(peerRequest{Op: "pause", ID: id})
}

func (p *peer) resume(id string) error {
	p.mu.Lock()
	request := p.pendingRequests[id]
	p.mu.Unlock()
	request.Op = "resume"
	return p.encoder.Encode(request)
}

func (p *peer) getFiles(_ context.Context, id string) (fs.FS, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if failure := p.failures[id]; failure != "" {
		return nil, errors.New(failure)
	}
	return os.DirFS(filepath.Join(p.dir, "out", id)), nil
}
