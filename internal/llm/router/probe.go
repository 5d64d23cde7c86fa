package router

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/support/textutil"
)

const (
	probeTimeout = 3 * time.Minute
	// minUsableWindow holds a step's opening prompt and a few tool results.
	minUsableWindow = 16384
	// longPromptWords makes a prompt of about 6,000 tokens, which exceeds the usual default window of 4,096.
	longPromptWords     = 6000
	maxQuotedReplyBytes = 100
)

// probe tests one capability that the court needs of a model.
type probe struct {
	name     string
	request  llm.Request
	validate func(llm.Message) error
}

func newPrompt(text string) []llm.Message { return []llm.Message{{Role: llm.User, Content: text}} }

var probes = []probe{
	{name: "streaming", request: llm.Request{Messages: newPrompt("Reply with the word: ready")}, validate: func(llm.Message) error { return nil }},
	{
		name: "json",
		request: llm.Request{
			Messages:    newPrompt(`Reply with exactly this JSON object and nothing else: {"ok": true}`),
			ReplySchema: json.RawMessage(`{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}`),
		},
		validate: func(reply llm.Message) error {
			if _, err := llm.Extract[struct{}](reply.Content, nil); err != nil {
				return i18n.ProbeNoJSON.Err(textutil.TruncateLine(reply.Content, maxQuotedReplyBytes))
			}
			return nil
		},
	},
	{
		name: "tools",
		request: llm.Request{Messages: newPrompt(`Call the tool finish, with the summary "ready".`), Tools: []llm.Tool{{
			Name: "finish", Description: "End the step.",
			Schema: json.RawMessage(`{"type":"object","properties":{"summary":{"type":"string"}},"required":["summary"]}`),
		}}},
		validate: func(reply llm.Message) error {
			if len(reply.Calls) == 0 || reply.Calls[0].InvalidReason != "" {
				return i18n.ProbeNoTools.Err(textutil.TruncateLine(reply.Content, maxQuotedReplyBytes))
			}
			return nil
		},
	},
}

// Probe tests each model that agents use, including fallbacks, with a few calls that no budget counts. It relearns each
// model's dialect, and calls report with each result.
func (c *Caller) Probe(ctx context.Context, settings *config.Settings, agents []edict.AgentID, report func(name, detail string, err error)) {
	var probed []string
	for _, agent := range agents {
		for _, modelConfig := range settings.GetModelConfigs(agent) {
			name := modelConfig.Provider + "/" + modelConfig.Model
			if slices.Contains(probed, name) {
				continue
			}
			probed = append(probed, name)
			t, err := c.resolveTarget(ctx, settings, modelConfig, "")
			if err != nil {
				report("model "+name, "", err)
				continue
			}
			c.probeTarget(ctx, t, agent, func(name, detail string, err error) { report("model "+t.name()+" "+name, detail, err) })
		}
	}
}

func (c *Caller) probeTarget(ctx context.Context, t *target, agent edict.AgentID, report func(name, detail string, err error)) {
	c.client.UpdateDialect(t.endpoint, func(dialect *llm.Dialect) { *dialect = llm.Dialect{NeededOutputTokens: dialect.NeededOutputTokens} })
	for i, probe := range probes {
		startTime := time.Now()
		probe.request.MaxTokens = t.getOutputCap()
		reply, err := c.sendProbe(ctx, t, agent, probe.request)
		if err != nil {
			err = c.explainProbeError(ctx, t, err)
		} else {
			c.recordReply(ctx, t, reply.Message)
			err = probe.validate(reply.Message)
		}
		report(probe.name, time.Since(startTime).Round(time.Millisecond).String(), err)
		if err != nil && i == 0 {
			return // the others would fail in the same way
		}
	}
	if mayBeLocalServer(t.endpoint) {
		report("context", "", c.probeContextWindow(ctx, t, agent))
	}
}

// probeContextWindow finds a server that silently truncates prompts of an ordinary size.
func (c *Caller) probeContextWindow(ctx context.Context, t *target, agent edict.AgentID) error {
	if window := c.getOllamaWindow(ctx, t.endpoint); window >= minUsableWindow {
		return nil
	} else if window > 0 {
		return i18n.ContextTooSmall.Err(t.endpoint.Model, window, minUsableWindow)
	}
	prompt := strings.Repeat("word ", longPromptWords) + "\nReply with the word: ready"
	reply, err := c.sendProbe(ctx, t, agent, llm.Request{Messages: newPrompt(prompt), MaxTokens: t.getOutputCap()})
	switch {
	case err != nil:
		return c.explainProbeError(ctx, t, err)
	case reply.PromptTruncated:
		return i18n.PromptTruncated.Err(t.endpoint.Model)
	}
	return nil
}

// sendProbe sends request to t, and repeats it after each adaptation and after one temporary failure.
func (c *Caller) sendProbe(ctx context.Context, t *target, agent edict.AgentID, request llm.Request) (llm.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request.Endpoint, request.Header = t.endpoint, http.Header{"X-Sansheng-Agent": {string(agent)}, "X-Sansheng-Stage": {"doctor"}}
	for attempt := 1; ; attempt++ {
		reply, err := c.client.Complete(ctx, request)
		failure, isClassified := errors.AsType[*llm.Error](err)
		if !isClassified {
			return reply, err
		}
		isLostConnection := failure.Kind == llm.Temporary && attempt == 1 // such as an idle connection that the server has just closed
		if !isLostConnection && (failure.Kind != llm.Adjusted || attempt == retryPolicies[llm.Adjusted].maxAttempts) {
			return reply, err
		}
	}
}

func (c *Caller) explainProbeError(ctx context.Context, t *target, err error) error {
	if failure, isClassified := errors.AsType[*llm.Error](err); isClassified {
		return c.explainFailure(ctx, t, failure).Reason
	}
	return i18n.ProviderUnreachable.Err(t.endpoint.Model, t.endpoint.BaseURL, err)
}
