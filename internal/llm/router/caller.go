// Package router controls every model call: model selection, rate limits, budgets and retries.
//
//	result, err := caller.CallModel(ctx, request)
//
// CallModel makes at most one request. It returns [RetryableError] if Temporal should retry, and [PermanentError] if a retry
// cannot succeed.
package router

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/store"
)

const cacheKeyLength = 32

// Caller makes the model calls of one process. It is safe for concurrent use.
type Caller struct {
	settings *config.Settings
	store    *store.Store
	homeID   string
	client   *llm.Client

	openCalls        openCalls
	limiters         sync.Map // provider name → *fairLimiter
	cooldownEndTimes sync.Map // target name → time.Time until which its fallback is preferred

	// savedDialects maps an endpoint's ID to its stored dialect as JSON, or to "" before the endpoint's first reply.
	savedDialects sync.Map
	// nonOllamaURLs holds the base URLs that have no /api/ps.
	nonOllamaURLs sync.Map

	discoveryMu sync.Mutex
	onlyModels  map[string]cachedModel // by base URL
}

// New returns a caller for the worker whose home directory has the ID homeID.
func New(settings *config.Settings, db *store.Store, homeID string) *Caller {
	return &Caller{settings: settings.WithFallback(), store: db, homeID: homeID, client: llm.NewClient(), onlyModels: map[string]cachedModel{}}
}

// CallRequest requests one turn from an agent's model.
type CallRequest struct {
	Record *edict.Record
	Turn   edict.Turn
	// JobID is the same for every attempt at this turn, until the user resumes the edict.
	JobID string
	// LoadSettings, if set, returns the version of the settings that the rest of the turn uses.
	LoadSettings func() (*config.Settings, error)
	Tools        []llm.Tool
	// ForbidToolCalls and ReplySchema are as in [llm.Request].
	ForbidToolCalls bool
	ReplySchema     json.RawMessage
	// Compose returns the conversation, within limit tokens if possible.
	Compose func(limit int) ([]llm.Message, error)
	OnText  func(delta string)
}

// CallResult is a billed reply. The caller must save Message, Call and Events in one transaction.
type CallResult struct {
	Message llm.Message
	Call    store.Call
	Events  []edict.Event
}

// RetryableError requests another attempt once After has elapsed.
type RetryableError struct {
	After time.Duration
	Cause error
}

func (e *RetryableError) Error() string { return e.Cause.Error() }

// PermanentError ends the attempts. If Cause is empty, the user has nothing to fix and the step fails.
type PermanentError struct {
	Cause  edict.Cause
	Reason error
	// Temporary is as in [edict.Block].
	Temporary *edict.TemporaryBlock
}

func (e *PermanentError) Error() string { return e.Reason.Error() }

// CallModel makes one attempt at a turn. It reloads the settings, so a change applies from the next call.
func (c *Caller) CallModel(ctx context.Context, request CallRequest) (CallResult, error) {
	settings, err := c.loadSettings(request)
	if err != nil {
		return CallResult{}, err
	}
	failedCalls, err := c.store.Calls.ListFailed(ctx, request.Record.ID, request.JobID)
	if err != nil {
		return CallResult{}, err
	}
	t, err := c.selectTarget(ctx, settings, request, settings.GetTurnModelConfigs(request.Turn), failedCalls)
	if err != nil {
		return CallResult{}, err
	}
	release, err := c.getLimiter(t.modelConfig.Provider).acquire(ctx, request.Record.ID, t.provider)
	if err != nil {
		return CallResult{}, err
	}
	defer release()

	messages, promptSize, err := c.composePrompt(ctx, request, t)
	if err != nil {
		return CallResult{}, err
	}
	call := c.newCall(request, t, promptSize)
	reserved, err := c.reserveBudget(ctx, settings, request, t, &call, t.getOutputCap())
	if err != nil {
		return CallResult{}, err
	}
	defer c.openCalls.track(c.store, call.Seq)()
	reply, err := c.client.Complete(ctx, llm.Request{
		Endpoint: t.endpoint, Messages: messages, Tools: request.Tools, ForbidToolCalls: request.ForbidToolCalls, ReplySchema: request.ReplySchema,
		MaxTokens: reserved.outputCap, CacheKey: string(edict.HashOf([]byte(request.Record.ID))[:cacheKeyLength]), Header: newAttributionHeader(request.Turn), OnText: request.OnText,
		LoadImage: func(hash string) ([]byte, error) { return c.store.GetBlob(ctx, edict.Hash(hash)) },
	})
	call.Usage = t.convertUsage(reply.Usage)
	if err == nil {
		err = c.checkContextWindow(ctx, t, promptSize, reply)
	}
	if err != nil {
		return CallResult{}, c.handleFailure(ctx, request, t, call, reserved, err)
	}
	c.recordReply(ctx, t, reply.Message)
	result := CallResult{Message: reply.Message, Call: call, Events: request.newReplyEvents(call, reply)}
	if omittedImages := listNewImages(messages); omittedImages != nil && !t.dialect.AcceptsImages(t.endpoint) {
		result.Events = append(result.Events, request.newEvent(edict.EventNote, i18n.ImagesUnsupported, call.Model, i18n.JoinList(request.Record.Lang, omittedImages)))
	}
	return result, nil
}

func (c *Caller) loadSettings(request CallRequest) (*config.Settings, error) {
	load := request.LoadSettings
	if load == nil {
		load = c.settings.Reload
	}
	settings, err := load()
	if err != nil {
		return nil, &PermanentError{Cause: edict.CauseSettings, Reason: err, Temporary: &edict.TemporaryBlock{}}
	}
	return settings, nil
}

func (c *Caller) newCall(request CallRequest, t *target, promptTokens int) store.Call {
	return store.Call{
		Edict: request.Record.ID, Job: request.JobID, Home: c.homeID, Agent: request.Turn.Agent, Stage: request.Turn.Stage, Step: request.Turn.Step,
		Provider: t.modelConfig.Provider, Model: t.endpoint.Model, PromptTokens: promptTokens,
	}
}

// newReplyEvents returns the log events of a call that returned reply.
func (r CallRequest) newReplyEvents(call store.Call, reply llm.Reply) []edict.Event {
	events := []edict.Event{r.newEvent(edict.EventCall, i18n.CallAnswered, call.Model, call.Usage.InputTokens, call.Usage.OutputTokens)}
	if reply.PromptTruncated {
		events = append(events, r.newEvent(edict.EventNote, i18n.PromptTruncated.Phrase, call.Model))
	}
	return events
}

// listNewImages returns the names of the images since the model's last reply.
func listNewImages(messages []llm.Message) (names []string) {
	for _, message := range messages {
		if message.Role == llm.Assistant {
			names = nil
		}
		for _, image := range message.Images {
			names = append(names, image.Name)
		}
	}
	return names
}

// handleFailure records a failed call, and returns an error that determines whether it is retried.
func (c *Caller) handleFailure(ctx context.Context, request CallRequest, t *target, call store.Call, reserved reservation, cause error) error {
	failure, err := c.settleFailure(ctx, request, t, call, cause)
	if err != nil {
		return err
	}
	if failure.Kind == llm.Truncated && reserved.budgetErr != nil {
		return reserved.budgetErr
	}
	if failure.Kind == llm.Truncated {
		c.raiseOutputCap(t)
	}
	if failure.Kind == llm.Overflow && t.isLastModel {
		smaller, err := request.Compose(t.getPromptLimit())
		if err == nil && llm.EstimateInput(smaller, request.Tools) >= call.PromptTokens {
			return c.explainFailure(ctx, t, failure)
		}
	}
	return c.applyRetryPolicy(ctx, t, failure)
}

// settleFailure records a call that ended with cause, and appends it to t.failedCalls. It returns an error instead of the
// provider's failure if the call was aborted or cannot be recorded.
func (c *Caller) settleFailure(ctx context.Context, request CallRequest, t *target, call store.Call, cause error) (*llm.Error, error) {
	failure, isClassified := errors.AsType[*llm.Error](cause)
	if ctx.Err() != nil || !isClassified {
		return nil, cmp.Or(c.store.Calls.Settle(ctx, call, request.newEvent(edict.EventFailure, i18n.CallAborted, call.Model)), ctx.Err(), cause)
	}
	call.FailureKind = string(failure.Kind)
	var events []edict.Event
	if !t.isOutageRetry || !isOutageKind(failure.Kind) { // the log already shows the outage
		events = append(events, request.newEvent(edict.EventFailure, i18n.CallFailed, call.Model, formatFailure(failure)))
	}
	if err := c.store.Calls.Settle(ctx, call, events...); err != nil {
		return nil, err
	}
	t.failedCalls = append(t.failedCalls, call)
	return failure, nil
}

// applyRetryPolicy returns a [RetryableError] or a [PermanentError] for failure, which is the last of t.failedCalls.
func (c *Caller) applyRetryPolicy(ctx context.Context, t *target, failure *llm.Error) error {
	switch {
	case t.isLastModel && t.isExhausted():
		return c.explainFailure(ctx, t, failure)
	case t.isExhausted():
		if retryPolicies[failure.Kind].startsCooldown {
			c.cooldownEndTimes.Store(t.name(), time.Now().Add(cooldownDuration))
		}
		return &RetryableError{After: time.Millisecond, Cause: failure}
	}
	return &RetryableError{After: t.getRetryDelay(failure), Cause: failure}
}

func formatFailure(failure *llm.Error) string {
	if failure.Status == 0 || failure.Status == http.StatusOK {
		return failure.Detail
	}
	return fmt.Sprintf("HTTP %d: %s", failure.Status, failure.Detail)
}

func (r CallRequest) newEvent(kind edict.EventKind, phrase i18n.Phrase, args ...any) edict.Event {
	return r.Turn.NewEvent(kind, phrase.Format(r.Record.Lang, args...))
}

// newAttributionHeader returns the headers with which a gateway can attribute a call's cost.
func newAttributionHeader(turn edict.Turn) http.Header {
	header := http.Header{}
	header.Set("X-Sansheng-Edict", string(turn.Edict))
	header.Set("X-Sansheng-Agent", string(turn.Agent))
	header.Set("X-Sansheng-Stage", string(turn.Stage))
	if turn.Step != "" {
		header.Set("X-Sansheng-Step", url.PathEscape(string(turn.Step))) // an id may be in Chinese
	}
	if turn.Candidate != 0 {
		header.Set("X-Sansheng-Candidate", strconv.Itoa(turn.Candidate))
	}
	return header
}
