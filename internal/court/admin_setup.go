package court

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/router"
)

// SetupResult describes a default provider and model that have been probed and saved.
type SetupResult struct {
	File    string    `json:"file"`
	BaseURL string    `json:"base_url"`
	Model   string    `json:"model"`
	Checks  []Finding `json:"checks"`
	// Overrides names the environment variables that are set and take precedence over the saved values.
	Overrides []string `json:"overrides,omitempty"`
}

// resolveSetup returns the current settings, and setup with its defaults filled in.
func (s *AdminService) resolveSetup(setup config.Setup) (*config.Settings, config.Setup, error) {
	settings, err := s.settings.Reload()
	if err == nil {
		setup, err = settings.ResolveSetup(setup)
	}
	return settings, setup, err
}

// ListSetupModels returns the models that the provider of setup serves.
func (s *AdminService) ListSetupModels(ctx context.Context, setup config.Setup) ([]string, error) {
	settings, setup, err := s.resolveSetup(setup)
	if err != nil {
		return nil, err
	}
	return s.caller.ListModels(ctx, settings.PreviewSetup(setup))
}

// CompleteSetup probes the model of setup, calling report with each result, and saves it as the default if it responds at
// all. An empty model selects the provider's only model.
func (s *AdminService) CompleteSetup(ctx context.Context, setup config.Setup, lang i18n.Lang, report func(Finding)) (SetupResult, error) {
	settings, setup, err := s.resolveSetup(setup)
	if err == nil && setup.Model == "" {
		setup.Model, err = s.findOnlySetupModel(ctx, settings, setup)
	}
	if err != nil {
		return SetupResult{}, err
	}
	result := SetupResult{File: settings.Home.Path(config.FileName), BaseURL: setup.BaseURL, Model: setup.Model, Overrides: settings.ListOverrides(setup)}
	s.caller.Probe(ctx, settings.PreviewSetup(setup), []edict.AgentID{edict.Zhongshu}, newFindingReporter(lang, func(finding Finding) {
		result.Checks = append(result.Checks, finding)
		report(finding)
	}))
	if err := ctx.Err(); err != nil {
		return SetupResult{}, err
	}
	if !result.Checks[0].OK {
		return SetupResult{}, i18n.SetupNotSaved.Invalid(result.Checks[0].Detail)
	}
	if err := settings.SaveSetup(setup); err != nil {
		return SetupResult{}, fmt.Errorf("save %s: %w", result.File, err)
	}
	return result, nil
}

func (s *AdminService) findOnlySetupModel(ctx context.Context, settings *config.Settings, setup config.Setup) (string, error) {
	names, err := s.caller.ListModels(ctx, settings.PreviewSetup(setup))
	switch {
	case i18n.IsInvalid(err):
		return "", err
	case len(names) == 0:
		return "", i18n.ModelListFailed.Invalid("--model", setup.BaseURL, cmp.Or(err, errors.New("[]")))
	case len(names) > 1:
		return "", i18n.ChooseModel.Invalid("--model", setup.BaseURL, router.FormatModelList(names, ""))
	}
	return names[0], nil
}
