package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/gateway"
	"sansheng/internal/store"
)

// GatewayRequest configures the gateway of one step. Record, Turn, JobID and LoadSettings are as in [CallRequest].
type GatewayRequest struct {
	Record       *edict.Record
	Turn         edict.Turn
	JobID        string
	LoadSettings func() (*config.Settings, error)
	// AllowNetwork and MaskText are as in [gateway.Options]. MaskText must be safe for concurrent use.
	AllowNetwork bool
	MaskText     func(string) string
	// BeforeCall, if set, runs once for each valid model request before budget is reserved, possibly concurrently. Its ctx ends
	// with the gateway, not with the request. An error refuses the request and becomes [Gateway.Err]. Otherwise wait, if not
	// nil, is called once, before the first byte of the response.
	BeforeCall func(ctx context.Context) (wait func(), err error)
}

// Gateway is the HTTP handler through which a third-party agent calls its models, with the limits, budgets and retries of
// [Caller.CallModel]. It is safe for concurrent use.
type Gateway struct {
	caller  *Caller
	request GatewayRequest
	// client keeps what it learns from the agent's requests apart from the dialects of the court's own calls.
	client *llm.Client
	token  string
	// modelConfigs is fixed when the gateway opens, because the agent is configured with a model's name.
	modelConfigs []config.ModelConfig
	primary      *target

	ctx          context.Context
	cancel       context.CancelFunc
	requestSlots chan struct{}
	openRequests sync.WaitGroup
	failed       chan struct{}

	mu          sync.Mutex
	err         error
	callCount   int
	hasAnswered bool
	// interruptedCalls has the failed calls of the last request, if its stream broke. The agent's next request is the retry, so
	// these calls count toward its attempts.
	interruptedCalls []store.Call
}

// NewGateway resolves the agent's models, and makes no model call. Its errors are those of [Caller.CallModel]. When ctx ends,
// all provider streams close and the token becomes invalid. The caller must call [Gateway.Close].
func (c *Caller) NewGateway(ctx context.Context, request GatewayRequest) (*Gateway, error) {
	g := &Gateway{
		caller: c, request: request, client: c.client.NewChild(), token: "sansheng-" + rand.Text(),
		requestSlots: make(chan struct{}, maxGatewayRequests), failed: make(chan struct{}),
	}
	callRequest := g.newCallRequest()
	settings, err := c.loadSettings(callRequest)
	if err != nil {
		return nil, err
	}
	g.modelConfigs = settings.GetTurnModelConfigs(request.Turn)
	selected, err := c.selectTarget(ctx, settings, callRequest, g.modelConfigs, nil)
	if err != nil {
		return nil, err
	}
	for i, modelConfig := range g.modelConfigs {
		// A fallback that cannot be resolved is an error only when a request needs it.
		if t, err := c.resolveTarget(ctx, settings, modelConfig, request.Record.Route.Model); err == nil {
			g.modelConfigs[i].Model = t.endpoint.Model
			g.primary = cmp.Or(g.primary, t)
		}
	}
	g.primary = cmp.Or(g.primary, selected)
	g.ctx, g.cancel = context.WithCancel(ctx)
	return g, nil
}

// Token returns the API key that the agent must send.
func (g *Gateway) Token() string { return g.token }

// Model returns the name of the agent's primary model.
func (g *Gateway) Model() string { return g.primary.endpoint.Model }

// API returns the wire format of the primary model's provider.
func (g *Gateway) API() llm.API { return g.primary.endpoint.Codec.API() }

// ContextTokens returns the primary model's context setting, or 0 if it has none.
func (g *Gateway) ContextTokens() int { return g.primary.modelConfig.MaxPromptTokens }

// Failed returns a channel that is closed when [Gateway.Err] is set. All later model requests are refused.
func (g *Gateway) Failed() <-chan struct{} { return g.failed }

// Err returns the first failure that ends the step: a [PermanentError], a store error, or the error of BeforeCall.
func (g *Gateway) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

// CallCount returns the number of calls for which budget was reserved, including retries.
func (g *Gateway) CallCount() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.callCount
}

// Close invalidates the token, aborts the open calls, and waits until every call is settled.
func (g *Gateway) Close() {
	g.updateState(g.cancel)
	g.openRequests.Wait()
}

// updateState applies change under the lock.
func (g *Gateway) updateState(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func (g *Gateway) recordError(err error) {
	g.updateState(func() {
		if g.err == nil {
			g.err = err
			close(g.failed)
		}
	})
}

func (g *Gateway) listModelNames() (names []string) {
	for _, modelConfig := range g.modelConfigs {
		if modelConfig.Model != "" && !slices.Contains(names, modelConfig.Model) {
			names = append(names, modelConfig.Model)
		}
	}
	return names
}

func (g *Gateway) newCallRequest() CallRequest {
	record := *g.request.Record
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hasAnswered { // the outage has ended, so a new one gets the full number of attempts
		record.Backoff = edict.Backoff{}
	}
	return CallRequest{Record: &record, Turn: g.request.Turn, JobID: g.request.JobID, LoadSettings: g.request.LoadSettings}
}

// relayJob is one model request of the agent, over all its attempts.
type relayJob struct {
	request  *gateway.Request
	response *gateway.Response
	// modelConfigs has the requested model and the fallbacks after it.
	modelConfigs []config.ModelConfig
	failedCalls  []store.Call
}

// relayWithRetry makes attempts until the agent has its response, or returns the error that ends the step, or ctx.Err().
func (g *Gateway) relayWithRetry(ctx context.Context, job *relayJob) error {
	g.updateState(func() { job.failedCalls, g.interruptedCalls = g.interruptedCalls, nil })
	for {
		err := g.relayOnce(ctx, job)
		retry, isRetryable := errors.AsType[*RetryableError](err)
		if !isRetryable {
			return err
		}
		if failure, ok := errors.AsType[*llm.Error](retry.Cause); ok && job.response.HasStarted() {
			g.updateState(func() { g.interruptedCalls = job.failedCalls })
			job.response.WriteFailure(failure)
			return nil
		}
		if err := sleep(ctx, retry.After); err != nil {
			return err
		}
		if err := g.Err(); err != nil {
			return err
		}
	}
}

// relayOnce makes at most one budgeted call.
func (g *Gateway) relayOnce(ctx context.Context, job *relayJob) error {
	c, request := g.caller, g.newCallRequest()
	settings, err := c.loadSettings(request)
	if err != nil {
		return err
	}
	t, err := c.selectTarget(ctx, settings, request, job.modelConfigs, job.failedCalls)
	if err != nil {
		return err
	}
	release, err := c.getLimiter(t.modelConfig.Provider).acquire(ctx, request.Record.ID, t.provider)
	if err != nil {
		return err
	}
	defer release()

	call := c.newCall(request, t, job.request.Input.GetTotal())
	outputCap := t.getOutputCapWithDefault(reasoningOutputCap)
	reserved, err := c.reserveBudget(ctx, settings, request, t, &call, min(outputCap, cmp.Or(job.request.OutputCap, outputCap)))
	if err != nil {
		return err
	}
	defer c.openCalls.track(c.store, call.Seq)()
	g.updateState(func() { g.callCount++ })

	relayed := job.request.NewCall(t.endpoint, reserved.outputCap, job.response)
	maps.Copy(relayed.Header, newAttributionHeader(request.Turn))
	reply, err := g.client.Relay(ctx, relayed)
	call.Usage = t.convertUsage(reply.Usage)
	if err != nil {
		return g.handleFailure(ctx, request, job, t, call, err)
	}
	g.updateState(func() { g.hasAnswered = true })
	if reply.OutputTruncated && reserved.budgetErr != nil {
		g.recordError(reserved.budgetErr)
	}
	return c.store.Calls.Settle(ctx, call, request.newReplyEvents(call, reply)...)
}

// handleFailure records a failed call. It passes the failure to the agent and returns nil if a changed request may succeed.
func (g *Gateway) handleFailure(ctx context.Context, request CallRequest, job *relayJob, t *target, call store.Call, cause error) error {
	failure, err := g.caller.settleFailure(ctx, request, t, call, cause)
	if err != nil {
		return err
	}
	if failure.Kind == llm.Overflow || failure.Kind == llm.Rejected || failure.Kind == llm.Filtered {
		job.response.WriteFailure(failure)
		return nil
	}
	job.failedCalls = append(job.failedCalls, t.failedCalls[len(t.failedCalls)-1])
	err = g.caller.applyRetryPolicy(ctx, t, failure)
	if permanentErr, ok := errors.AsType[*PermanentError](err); ok && failure.Kind == llm.BadURL {
		// The provider's api setting does not change the format that the agent sends.
		permanentErr.Reason = i18n.GatewayAPIUnsupported.Err(t.endpoint.Model, t.endpoint.BaseURL, formatFailure(failure), job.request.API(), request.Turn.Agent)
	}
	return err
}
