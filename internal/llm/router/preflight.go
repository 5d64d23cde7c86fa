package router

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"slices"
	"time"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm"
)

const (
	// preflightOutputCap keeps a request that only tests for a rejection nearly free.
	preflightOutputCap = 16
	preflightTimeout   = 30 * time.Second
)

// ValidateModels returns the error that an agent's first call would cause: no provider, no model, a cost cap with no price,
// or a rejected model name or API. agents[0] must be the agent that is called first; it gets no preflight request, because
// its first real call tests its model.
func (c *Caller) ValidateModels(ctx context.Context, agents []edict.AgentID, route edict.Route, budget edict.Budget) error {
	settings, err := c.settings.Reload()
	if err != nil {
		return err
	}
	var targets []*target
	for i, agent := range agents {
		modelConfigs := settings.GetModelConfigs(agent)
		for j, modelConfig := range modelConfigs {
			t, err := c.resolveTarget(ctx, settings, modelConfig, route.Model)
			switch {
			case i18n.ModelListFailed.Is(err) && len(modelConfigs) > 1: // fallbacks handle an outage
			case err != nil:
				return err
			case t.price == nil && settings.ResolveBudgets(budget).HasCostCap():
				return i18n.PriceNeeded.Invalid(t.endpoint.Model)
			case j == 0 && (i == 0 || len(modelConfigs) == 1) && !slices.ContainsFunc(targets, t.hasSameEndpoint):
				targets = append(targets, t)
			}
		}
	}
	for _, t := range targets[min(1, len(targets)):] {
		if err := c.verifyEndpoint(ctx, t, t.modelConfig.Provider != targets[0].modelConfig.Provider); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) hasSameEndpoint(other *target) bool { return other.endpoint.ID() == t.endpoint.ID() }

// verifyEndpoint returns an error only for a rejected model name or API. A name that the provider does not
// list may be an alias, so a minimal request decides.
func (c *Caller) verifyEndpoint(ctx context.Context, t *target, isOtherProvider bool) error {
	if c.hasAnswered(t.endpoint) {
		return nil
	}
	names, _ := c.listModelNames(ctx, t.endpoint) // the list is optional
	isUnlisted := len(names) > 0 && !slices.Contains(names, t.endpoint.Model)
	hasUntestedAPI := isOtherProvider && t.provider.API != ""
	if !isUnlisted && !hasUntestedAPI {
		return nil
	}
	failure := c.sendPreflight(ctx, t, llm.Message{Role: llm.User, Content: "Reply with: ok"}, nil)
	if failure == nil || failure.Kind != llm.NoModel && failure.Kind != llm.BadURL {
		return nil
	}
	return i18n.BadSettings.Invalid("providers."+t.modelConfig.Provider, c.explainFailure(ctx, t, failure).Reason)
}

// sendPreflight returns the provider's rejection of message, or nil if it was accepted or ctx ended.
func (c *Caller) sendPreflight(ctx context.Context, t *target, message llm.Message, imageFile []byte) *llm.Error {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()
	_, err := c.sendProbe(ctx, t, edict.Shangshu, llm.Request{
		Messages: []llm.Message{message}, MaxTokens: preflightOutputCap,
		LoadImage: func(string) ([]byte, error) { return imageFile, nil },
	})
	failure, _ := errors.AsType[*llm.Error](err)
	if err == nil || failure != nil && (failure.Kind == llm.Truncated || failure.Kind == llm.Empty) {
		c.client.UpdateDialect(t.endpoint, func(dialect *llm.Dialect) { dialect.ImagesVerified = dialect.ImagesVerified || imageFile != nil })
		c.saveDialect(ctx, t.endpoint)
		return nil
	}
	return failure
}

// FindTextOnlyAgents returns those of agents whose first model does not accept images, by model name.
func (c *Caller) FindTextOnlyAgents(ctx context.Context, agents []edict.AgentID, route edict.Route) map[string][]edict.AgentID {
	settings, err := c.settings.Reload()
	if err != nil {
		return nil // ValidateModels reports invalid settings
	}
	textOnly, acceptsImages := map[string][]edict.AgentID{}, map[string]bool{}
	for _, agent := range agents {
		t, err := c.resolveTarget(ctx, settings, settings.GetModelConfigs(agent)[0], route.Model)
		if err != nil {
			continue // the key may be set only where the worker runs
		}
		accepts, isKnown := acceptsImages[t.endpoint.ID()]
		if t.endpoint.AcceptsImages != nil {
			accepts = *t.endpoint.AcceptsImages
		} else if !isKnown {
			accepts = c.detectImageSupport(ctx, t)
			acceptsImages[t.endpoint.ID()] = accepts
		}
		if !accepts {
			textOnly[t.endpoint.Model] = append(textOnly[t.endpoint.Model], agent)
		}
	}
	return textOnly
}

// detectImageSupport uses the model list if that reports image support, and otherwise sends a small image.
func (c *Caller) detectImageSupport(ctx context.Context, t *target) bool {
	if t.dialect.RejectsImages || t.dialect.ImagesVerified {
		return !t.dialect.RejectsImages
	}
	listed, _ := c.listModels(ctx, t.endpoint) // the list is optional
	index := slices.IndexFunc(listed, func(model llm.ModelInfo) bool { return model.Name == t.endpoint.Model })
	if index >= 0 && listed[index].AcceptsImages != nil {
		accepts := *listed[index].AcceptsImages
		c.client.UpdateDialect(t.endpoint, func(dialect *llm.Dialect) { dialect.ImagesVerified, dialect.RejectsImages = accepts, !accepts })
		c.saveDialect(ctx, t.endpoint)
		return accepts
	}
	const side = 64
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, side, side))) // a buffer cannot fail
	message := llm.Message{Role: llm.User, Content: "Reply with: ok", Images: []llm.Image{{Name: "test.png", Hash: "preflight", Width: side, Height: side}}}
	_ = c.sendPreflight(ctx, t, message, file.Bytes()) // a rejection of the image changes the dialect
	return !c.client.GetDialect(t.endpoint).RejectsImages
}
