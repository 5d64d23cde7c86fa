package router

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
	"sansheng/internal/llm/anthropic"
	"sansheng/internal/llm/chatcompletions"
	"sansheng/internal/llm/responses"
	"sansheng/internal/store"
)

// cooldownDuration is how long the fallback is preferred to a model that has exhausted its attempts.
const cooldownDuration = time.Minute

// target is an agent's primary or fallback model, with the defaults filled in.
type target struct {
	modelConfig config.ModelConfig
	provider    config.Provider
	endpoint    llm.Endpoint
	price       *edict.Price
	// dialect is what had been learned about the endpoint when the target was resolved.
	dialect llm.Dialect
	// contextWindow is the size at which the server silently truncates prompts, or 0 if none is known.
	contextWindow int
	// failedCalls lists this job's failed calls to the target. isLastModel is set if the target has no fallback.
	failedCalls []store.Call
	isLastModel bool
	// isOutageRetry is set if the workflow resumed the edict only to test whether a provider outage has ended.
	isOutageRetry bool
}

func (t *target) name() string { return t.modelConfig.Provider + "/" + t.endpoint.Model }

func (t *target) convertUsage(reported llm.Usage) edict.Usage {
	usage := edict.Usage{
		Calls: 1, InputTokens: reported.Input, OutputTokens: reported.Output, Estimated: reported.Estimated,
		CachedTokens: reported.CacheRead, CacheWriteTokens: reported.CacheWrite,
	}
	if t.price != nil {
		usage.Cost = new(t.price.GetCost(usage))
	}
	return usage
}

// selectTarget returns the first of modelConfigs that has not exhausted its attempts in failedCalls.
func (c *Caller) selectTarget(ctx context.Context, settings *config.Settings, request CallRequest, modelConfigs []config.ModelConfig, failedCalls []store.Call) (*target, error) {
	route := request.Record.Route
	for i := 0; ; i++ {
		if baseURL := settings.DefaultBaseURL(); modelConfigs[i].Provider == config.DefaultProvider && baseURL != route.BaseURL {
			return nil, &PermanentError{Cause: edict.CauseBaseURL, Reason: i18n.ProviderMismatch.Err(route.BaseURL, baseURL)}
		}
		isLastModel := i == len(modelConfigs)-1
		t, err := c.resolveTarget(ctx, settings, modelConfigs[i], route.Model)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case store.IsUnavailable(err):
			return nil, err
		case isLastModel && IsOutage(err):
			return nil, &PermanentError{Cause: edict.CauseProvider, Reason: err, Temporary: &edict.TemporaryBlock{}}
		case err != nil && (isLastModel || !i18n.ModelListFailed.Is(err)):
			return nil, &PermanentError{Cause: edict.CauseProvider, Reason: err}
		case err != nil:
			continue
		}
		t.isLastModel = isLastModel
		t.isOutageRetry = request.Record.Backoff.AttemptCount > 0 && request.Record.Backoff.Cause == edict.CauseProvider
		t.failedCalls = slices.DeleteFunc(slices.Clone(failedCalls), func(call store.Call) bool { return call.Provider+"/"+call.Model != t.name() })
		cooldownEnd, hasCooldown := c.cooldownEndTimes.Load(t.name())
		if isLastModel || !t.isExhausted() && (!hasCooldown || time.Now().After(cooldownEnd.(time.Time))) {
			return t, nil
		}
	}
}

// resolveTarget fills in the model, price and dialect of modelConfig. edictModel is the default model with which the edict
// was issued, if any.
func (c *Caller) resolveTarget(ctx context.Context, settings *config.Settings, modelConfig config.ModelConfig, edictModel string) (*target, error) {
	t, err := newTarget(settings, modelConfig)
	if err != nil {
		return nil, err
	}
	settingName := "agents.ID.model"
	if modelConfig.Provider == config.DefaultProvider {
		settingName, t.endpoint.Model = "SANSHENG_MODEL", cmp.Or(modelConfig.Model, edictModel, settings.Model)
	}
	if t.endpoint.Model == "" {
		t.endpoint.Model, err = c.findOnlyModel(ctx, t.endpoint, settingName)
		if err != nil {
			return nil, err
		}
	}
	t.price = settings.FindPrice(modelConfig.Provider, t.endpoint.Model)
	t.dialect, err = c.loadDialect(ctx, t.endpoint)
	return t, err
}

var codecs = map[llm.API]llm.Codec{
	llm.ChatCompletions: chatcompletions.Codec{}, llm.Responses: responses.Codec{}, llm.Anthropic: anthropic.Codec{},
}

// newTarget returns the target of modelConfig. Its model name may still be empty.
func newTarget(settings *config.Settings, modelConfig config.ModelConfig) (*target, error) {
	provider, key, err := settings.ResolveProvider(modelConfig.Provider)
	if err != nil {
		return nil, err
	}
	endpoint := llm.Endpoint{
		Codec:   codecs[cmp.Or(llm.API(provider.API), llm.GetDefaultAPI(provider.BaseURL))],
		BaseURL: provider.BaseURL, APIKey: key, Model: modelConfig.Model, AcceptsImages: cmp.Or(modelConfig.AcceptsImages, provider.AcceptsImages),
		Extra: map[string]json.RawMessage{}, Header: http.Header{},
	}
	for name, value := range provider.Headers {
		endpoint.Header.Set(name, value)
	}
	for name, value := range modelConfig.Extra {
		endpoint.Extra[name], err = json.Marshal(value)
		if err != nil {
			return nil, i18n.BadSettings.Invalid("extra."+name, err)
		}
	}
	return &target{modelConfig: modelConfig, provider: provider, endpoint: endpoint}, nil
}

// dialectTTL is how long a stored dialect is valid, since providers change. The doctor command relearns it.
const dialectTTL = 7 * 24 * time.Hour

// loadDialect returns the client's dialect for endpoint, which it reads from the store on first use.
func (c *Caller) loadDialect(ctx context.Context, endpoint llm.Endpoint) (llm.Dialect, error) {
	id := endpoint.ID()
	if _, isLoaded := c.savedDialects.Load(id); !isLoaded {
		stored, err := c.store.Calls.GetDialect(ctx, id, dialectTTL)
		if err != nil {
			return llm.Dialect{}, fmt.Errorf("load the dialect of model %s: %w", endpoint.Model, err)
		}
		c.client.UpdateDialect(endpoint, func(dialect *llm.Dialect) {
			if _, isLoaded := c.savedDialects.LoadOrStore(id, stored); !isLoaded {
				_ = json.Unmarshal([]byte(stored), dialect) // with none stored, it is learned from rejections
			}
		})
	}
	return c.client.GetDialect(endpoint), nil
}

// hasAnswered reports whether endpoint has answered a request within dialectTTL.
func (c *Caller) hasAnswered(endpoint llm.Endpoint) bool {
	saved, _ := c.savedDialects.Load(endpoint.ID())
	return saved != nil && saved != ""
}

// recordReply learns from a successful reply, and saves the dialect that led to it.
func (c *Caller) recordReply(ctx context.Context, t *target, reply llm.Message) {
	if reply.HasReasoning() {
		c.recordNeededOutputTokens(t.endpoint, reasoningOutputCap)
	}
	c.saveDialect(ctx, t.endpoint)
}

// saveDialect ignores errors: without the row, the next process only repeats some rejected requests.
func (c *Caller) saveDialect(ctx context.Context, endpoint llm.Endpoint) {
	encoded, _ := json.Marshal(c.client.GetDialect(endpoint))
	if previous, _ := c.savedDialects.Swap(endpoint.ID(), string(encoded)); previous != string(encoded) {
		_ = c.store.Calls.SaveDialect(ctx, endpoint.ID(), string(encoded))
	}
}
