package router

import (
	"cmp"
	"context"
	"errors"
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
	// discoveryTTL is how long an endpoint's only model is cached.
	discoveryTTL      = 10 * time.Second
	discoveryTimeout  = 15 * time.Second
	maxListedModels   = 40
	maxModelListBytes = 1200
)

type cachedModel struct {
	model  string
	expiry time.Time
}

// ListModels returns the names of the models that the default provider of settings serves.
func (c *Caller) ListModels(ctx context.Context, settings *config.Settings) ([]string, error) {
	t, err := newTarget(settings, config.ModelConfig{Provider: config.DefaultProvider})
	if err != nil {
		return nil, err
	}
	names, err := c.listModelNames(ctx, t.endpoint)
	failure, _ := errors.AsType[*llm.Error](err)
	switch {
	case failure != nil && failure.Kind == llm.BadKey:
		return nil, i18n.SetupKeyRejected.Invalid(t.endpoint.BaseURL, formatFailure(failure))
	case failure != nil && failure.Kind == llm.Unreachable:
		return nil, i18n.SetupUnreachable.Invalid(t.endpoint.BaseURL, formatFailure(failure))
	}
	return names, err
}

func (c *Caller) listModels(ctx context.Context, endpoint llm.Endpoint) ([]llm.ModelInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	return c.client.ListModels(ctx, endpoint)
}

func (c *Caller) listModelNames(ctx context.Context, endpoint llm.Endpoint) (names []string, err error) {
	listed, err := c.listModels(ctx, endpoint)
	for _, model := range listed {
		names = append(names, model.Name)
	}
	return names, err
}

// findOnlyModel returns endpoint's model if it lists exactly one. Otherwise the error asks for settingName.
func (c *Caller) findOnlyModel(ctx context.Context, endpoint llm.Endpoint, settingName string) (string, error) {
	c.discoveryMu.Lock()
	defer c.discoveryMu.Unlock()
	cached := c.onlyModels[endpoint.BaseURL]
	if time.Now().Before(cached.expiry) {
		return cached.model, nil
	}
	names, err := c.listModelNames(ctx, endpoint)
	switch {
	case err != nil && cached.model != "":
		return cached.model, nil // the call itself fails during the outage, and is retried
	case isOutageFailure(err):
		return "", outageError{i18n.ModelListFailed.Invalid(settingName, endpoint.BaseURL, err)}
	case err != nil || len(names) == 0:
		return "", i18n.ModelListFailed.Invalid(settingName, endpoint.BaseURL, cmp.Or(err, errors.New("[]")))
	case len(names) > 1:
		return "", i18n.ChooseModel.Invalid(settingName, endpoint.BaseURL, FormatModelList(names, ""))
	}
	c.onlyModels[endpoint.BaseURL] = cachedModel{names[0], time.Now().Add(discoveryTTL)}
	return names[0], nil
}

// FormatModelList joins at most maxListedModels names, beginning with those that resemble requested.
func FormatModelList(names []string, requested string) string {
	countSharedPrefix := func(name string) (length int) {
		name = name[strings.LastIndexByte(name, '/')+1:]
		base := requested[strings.LastIndexByte(requested, '/')+1:]
		for length < min(len(name), len(base)) && name[length] == base[length] {
			length++
		}
		return length
	}
	names = slices.Clone(names)
	slices.SortStableFunc(names, func(a, b string) int { return countSharedPrefix(b) - countSharedPrefix(a) })
	if len(names) > maxListedModels {
		names = append(names[:maxListedModels], "…")
	}
	return textutil.TruncateLine(i18n.JoinList(i18n.English, names), maxModelListBytes)
}

// explainFailure returns the error that ends the attempts at t, with the cause and the fix.
func (c *Caller) explainFailure(ctx context.Context, t *target, failure *llm.Error) *PermanentError {
	model, address, api := t.endpoint.Model, t.endpoint.BaseURL, t.endpoint.Codec.API()
	permanentErr := &PermanentError{Cause: edict.CauseProvider, Reason: retryPolicies[failure.Kind].reason.Err(model, address, formatFailure(failure))}
	switch {
	case isOutageKind(failure.Kind):
		permanentErr.Temporary = &edict.TemporaryBlock{NotBefore: time.Now().Add(failure.RetryAfter)}
	case failure.Kind == llm.Filtered:
		permanentErr.Cause = "" // the same input would be filtered again
	case failure.RequiredAPI != "":
		permanentErr.Reason = i18n.ProviderWrongAPI.Err(model, address, formatFailure(failure), t.modelConfig.Provider, failure.RequiredAPI)
	case failure.Kind == llm.BadURL:
		others := slices.DeleteFunc(slices.Clone(config.APIs), func(name string) bool { return name == string(api) })
		permanentErr.Reason = i18n.ProviderBadURL.Err(model, address, formatFailure(failure), api, t.modelConfig.Provider, strings.Join(others, " / "))
	case failure.Kind == llm.NoModel || failure.Kind == llm.NoRoute:
		if names, _ := c.listModelNames(ctx, t.endpoint); len(names) > 0 { // the list is optional
			permanentErr.Reason = i18n.ProviderModelList.Err(permanentErr.Reason, FormatModelList(names, model))
		}
	}
	return permanentErr
}

// outageError marks a failure to list a provider's models during an outage.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

// IsOutage reports whether an error of [Caller.ValidateModels] is caused by an unavailable or rate-limited provider.
func IsOutage(err error) bool {
	_, ok := errors.AsType[outageError](err)
	return ok
}

func isOutageKind(kind llm.Kind) bool { return kind == llm.Temporary || kind == llm.Unreachable }

// isOutageFailure reports whether err, from llm.Client, has an outage kind or is a context timeout.
func isOutageFailure(err error) bool {
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return isOutageKind(failure.Kind)
	}
	return errors.Is(err, context.DeadlineExceeded)
}
