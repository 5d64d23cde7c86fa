package config

import (
	"cmp"

	"github.com/goccy/go-yaml"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

// Agent is the user's overrides for an agent. Omitted fields keep their built-in values.
type Agent struct {
	Name              string           `yaml:"name"`
	Duty              string           `yaml:"duty"`
	Tools             *[]string        `yaml:"tools"`
	MCP               []string         `yaml:"mcp"`
	AllowedRecipients *[]edict.AgentID `yaml:"may_address"`
	Remove            bool             `yaml:"remove"`
	MaxTurns          int              `yaml:"max_turns"`
	Executors         ExecutorNames    `yaml:"executor"`

	ModelConfig `yaml:",inline"`
	Fallbacks   []ModelConfig `yaml:"fallbacks"`
}

// ModelConfig is a model at a provider, and its request options. Empty fields use the defaults.
type ModelConfig struct {
	Provider  string `yaml:"provider"`
	Model     string `yaml:"model"`
	MaxTokens int    `yaml:"max_tokens"`
	// MaxPromptTokens is the prompt size above which a conversation is compacted.
	MaxPromptTokens int `yaml:"context"`
	// AcceptsImages overrides the detection of image support, if it is not nil.
	AcceptsImages *bool `yaml:"images"`
	// Extra is merged into the body of each request.
	Extra map[string]any `yaml:"extra"`
}

// GetModelConfigs returns an agent's model, followed by its fallbacks.
func (f *File) GetModelConfigs(id edict.AgentID) []ModelConfig {
	configs := append([]ModelConfig{f.Agents[id].ModelConfig}, f.Agents[id].Fallbacks...)
	for i := range configs {
		configs[i].Provider = cmp.Or(configs[i].Provider, DefaultProvider)
	}
	return configs
}

func (f *File) checkAgent(id edict.AgentID) error {
	overrides := f.Agents[id]
	errs := []error{
		f.LocateError(f.checkProviderName(overrides.Provider), "agents", string(id), "provider"),
		f.checkNonNegative(float64(overrides.MaxTurns), "agents", string(id), "max_turns"),
		f.checkNonNegative(float64(overrides.MaxTokens), "agents", string(id), "max_tokens"),
		f.checkNonNegative(float64(overrides.MaxPromptTokens), "agents", string(id), "context"),
	}
	for _, fallback := range overrides.Fallbacks {
		errs = append(errs, f.LocateError(f.checkProviderName(fallback.Provider), "agents", string(id), "fallbacks"))
		if fallback.MaxTokens < 0 || fallback.MaxPromptTokens < 0 {
			errs = append(errs, f.LocateError(i18n.NotPositive.Invalid("max_tokens, context"), "agents", string(id), "fallbacks"))
		}
	}
	return cmp.Or(errs...)
}

// SetExecutor writes an agent's executor to config.yaml.
func (s *Settings) SetExecutor(id edict.AgentID, name string) error {
	return s.editFile(func(_ *File, tree yaml.MapSlice) (yaml.MapSlice, error) {
		return setValue(tree, name, "agents", string(id), "executor"), nil
	})
}

// SetModel writes an agent's provider and model to config.yaml. An empty value restores the default.
func (s *Settings) SetModel(id edict.AgentID, provider, model string) error {
	return s.editFile(func(file *File, tree yaml.MapSlice) (yaml.MapSlice, error) {
		tree = setValue(tree, provider, "agents", string(id), "provider")
		return setValue(tree, model, "agents", string(id), "model"), file.checkProviderName(provider)
	})
}
