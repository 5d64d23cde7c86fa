package router

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
)

// Default sizes, in tokens.
const (
	// defaultOutputCap is low because every call reserves its cap from the budget.
	defaultOutputCap   = 8192
	reasoningOutputCap = 32768
	maxOutputCap       = 65536
	defaultPromptLimit = 96_000
	// minContextWindow is the smallest window that Ollama has had.
	minContextWindow = 2048
)

const ollamaTimeout = 5 * time.Second

// getOutputCap returns the configured cap, or else a default raised to what the model has needed so far.
func (t *target) getOutputCap() int {
	defaultCap := defaultOutputCap
	if t.endpoint.Codec.API() != llm.ChatCompletions { // these APIs' current models reason by default
		defaultCap = reasoningOutputCap
	}
	return t.getOutputCapWithDefault(defaultCap)
}

func (t *target) getOutputCapWithDefault(defaultCap int) int {
	return cmp.Or(t.modelConfig.MaxTokens, t.provider.MaxTokens, max(defaultCap, t.dialect.NeededOutputTokens))
}

// raiseOutputCap records that a reply exceeded the target's cap.
func (c *Caller) raiseOutputCap(t *target) {
	needed := reasoningOutputCap
	if t.getOutputCap() >= reasoningOutputCap {
		needed = maxOutputCap
	}
	c.recordNeededOutputTokens(t.endpoint, needed)
}

func (c *Caller) recordNeededOutputTokens(endpoint llm.Endpoint, tokens int) {
	c.client.UpdateDialect(endpoint, func(dialect *llm.Dialect) { dialect.NeededOutputTokens = max(dialect.NeededOutputTokens, tokens) })
}

// getPromptLimit returns the size past which a conversation is compacted. It is below any prompt that has overflowed.
func (t *target) getPromptLimit() int {
	limit := cmp.Or(t.modelConfig.MaxPromptTokens, defaultPromptLimit)
	if t.contextWindow > 0 {
		limit = min(limit, t.contextWindow*3/4)
	}
	for _, failedCall := range t.failedCalls {
		if failedCall.FailureKind == string(llm.Overflow) {
			limit = min(limit, failedCall.PromptTokens*4/5)
		}
	}
	return limit
}

// composePrompt returns the conversation and its estimated size, compacted to fit the server's context window.
func (c *Caller) composePrompt(ctx context.Context, request CallRequest, t *target) (messages []llm.Message, size int, err error) {
	compose := func() {
		messages, err = request.Compose(t.getPromptLimit())
		size = llm.EstimateInput(messages, request.Tools)
	}
	compose()
	if err != nil || size <= minContextWindow {
		return messages, size, err
	}
	t.contextWindow = c.getOllamaWindow(ctx, t.endpoint)
	if t.contextWindow == 0 || size <= t.getPromptLimit() {
		return messages, size, nil
	}
	compose()
	if err != nil || size <= t.contextWindow {
		return messages, size, err
	}
	tooSmallErr := i18n.ContextTooSmall.Err(t.endpoint.Model, t.contextWindow, size)
	if t.isLastModel {
		return nil, 0, &PermanentError{Cause: edict.CauseProvider, Reason: tooSmallErr}
	}
	c.cooldownEndTimes.Store(t.name(), time.Now().Add(cooldownDuration))
	return nil, 0, &RetryableError{After: time.Millisecond, Cause: tooSmallErr}
}

// checkContextWindow rejects a reply to a prompt that Ollama truncated. Its window is known only once
// a call has loaded the model.
func (c *Caller) checkContextWindow(ctx context.Context, t *target, promptSize int, reply llm.Reply) error {
	if t.contextWindow == 0 && promptSize > minContextWindow {
		t.contextWindow = c.getOllamaWindow(ctx, t.endpoint)
	}
	if t.contextWindow == 0 || promptSize <= t.contextWindow && reply.Usage.Input < t.contextWindow {
		return nil
	}
	return llm.Errorf(llm.Overflow, "%s", i18n.ContextTooSmall.Err(t.endpoint.Model, t.contextWindow, max(promptSize, reply.Usage.Input+1)))
}

// mayBeLocalServer reports whether endpoint may be self-hosted. Only such servers silently truncate prompts.
func mayBeLocalServer(endpoint llm.Endpoint) bool {
	return strings.HasPrefix(endpoint.BaseURL, "http://") || strings.Contains(endpoint.BaseURL, ":11434")
}

// getOllamaWindow returns the model's context window, or 0 if the server is not Ollama or the model is not loaded.
func (c *Caller) getOllamaWindow(ctx context.Context, endpoint llm.Endpoint) int {
	if _, isOther := c.nonOllamaURLs.Load(endpoint.BaseURL); isOther || !mayBeLocalServer(endpoint) {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, ollamaTimeout)
	defer cancel()
	window, err := c.client.GetOllamaContextWindow(ctx, endpoint)
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Kind != llm.Unreachable {
		c.nonOllamaURLs.Store(endpoint.BaseURL, true)
	}
	return window
}
