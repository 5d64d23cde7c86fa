package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"sansheng/internal/i18n"
)

// keysDirectory, under data/, has one file for each key that was typed during setup, named as its variable.
// It is in neither backups nor a fleet's shared files.
const keysDirectory = "keys"

// Preset is a well-known provider. It names no model, since providers retire model names.
type Preset struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	BaseURL string `json:"base_url"`
	// APIKeyEnv is empty for a server that needs no key.
	APIKeyEnv string `json:"api_key_env,omitempty"`
}

// Presets lists the providers that setup offers.
var Presets = []Preset{
	{"openai", "OpenAI", openAIBaseURL, "OPENAI_API_KEY"},
	{"anthropic", "Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"},
	{"deepseek", "DeepSeek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"},
	{"qwen", "Qwen (DashScope)", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"},
	{"kimi", "Kimi", "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY"},
	{"glm", "GLM", "https://open.bigmodel.cn/api/paas/v4", "ZHIPUAI_API_KEY"},
	{"gemini", "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"},
	{"openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	{"ollama", "Ollama", "http://127.0.0.1:11434/v1", ""},
	{"llama.cpp", "llama.cpp", "http://127.0.0.1:8080/v1", ""},
	{"lmstudio", "LM Studio", "http://127.0.0.1:1234/v1", ""},
}

// Setup is a choice of default provider and model.
type Setup struct {
	// Preset supplies BaseURL and APIKeyEnv where they are empty.
	Preset    string `json:"preset,omitempty"`
	BaseURL   string `json:"base_url,omitempty"`
	API       string `json:"api,omitempty"`
	APIKeyEnv string `json:"api_key_env,omitempty"`
	// APIKey, if set, is stored in the home as the value of APIKeyEnv.
	APIKey string `json:"api_key,omitempty"`
	Model  string `json:"model,omitempty"`
}

// ResolveSetup fills in the defaults of setup and validates it. With no preset and no address, it
// describes the present default provider.
func (s *Settings) ResolveSetup(setup Setup) (Setup, error) {
	var names []string
	for _, preset := range Presets {
		names = append(names, preset.Name)
	}
	setup.Preset, setup.API, setup.APIKey = strings.ToLower(setup.Preset), strings.ToLower(setup.API), strings.TrimSpace(setup.APIKey)
	switch index := slices.Index(names, setup.Preset); {
	case index >= 0:
		setup.BaseURL, setup.APIKeyEnv = cmp.Or(setup.BaseURL, Presets[index].BaseURL), cmp.Or(setup.APIKeyEnv, Presets[index].APIKeyEnv)
	case setup.Preset == "" && setup.BaseURL == "":
		current, _, err := s.ResolveProvider(DefaultProvider)
		if err != nil && setup.APIKeyEnv == "" {
			return setup, err
		}
		setup.BaseURL, setup.API, setup.APIKeyEnv = current.BaseURL, cmp.Or(setup.API, current.API), cmp.Or(setup.APIKeyEnv, current.APIKeyEnv)
		setup.Model = cmp.Or(setup.Model, s.Model)
	}
	setup.BaseURL = normalizeBaseURL(setup.BaseURL)
	switch {
	case setup.APIKey != "" && (setup.APIKeyEnv == "" || setup.APIKeyEnv == noAPIKey):
		setup.APIKeyEnv = "SANSHENG_API_KEY"
	case setup.APIKeyEnv == "" && setup.BaseURL != s.DefaultBaseURL(): // OPENAI_API_KEY was set for another address
		setup.APIKeyEnv = noAPIKey
	case setup.APIKeyEnv == "" && setup.BaseURL == normalizeBaseURL(s.Providers[DefaultProvider].BaseURL):
		setup.APIKeyEnv = s.Providers[DefaultProvider].APIKeyEnv
	}
	return setup, cmp.Or(
		checkChoice("provider", setup.Preset, names...), checkChoice("api", setup.API, APIs...),
		checkBaseURL("base_url", setup.BaseURL), checkVariableName("api_key_env", setup.APIKeyEnv, false))
}

// PreviewSetup returns the settings as they would be with setup saved and no variable overriding it.
func (s *Settings) PreviewSetup(setup Setup) *Settings {
	preview := *s
	provider := Provider{BaseURL: setup.BaseURL, API: setup.API, APIKeyEnv: setup.APIKeyEnv}
	if current := s.Providers[DefaultProvider]; s.isSameDefaultAddress(setup) {
		provider.Headers, provider.MaxTokens, provider.AcceptsImages = current.Headers, current.MaxTokens, current.AcceptsImages
	}
	preview.Providers, preview.Agents, preview.Model = map[string]Provider{DefaultProvider: provider}, nil, setup.Model
	preview.Env = func(name string) string {
		switch {
		case name == setup.APIKeyEnv && setup.APIKey != "":
			return setup.APIKey
		case name == "OPENAI_BASE_URL" || name == "SANSHENG_MODEL":
			return ""
		}
		return s.Env(name)
	}
	return &preview
}

func (s *Settings) isSameDefaultAddress(setup Setup) bool {
	return cmp.Or(normalizeBaseURL(s.Providers[DefaultProvider].BaseURL), s.DefaultBaseURL()) == setup.BaseURL
}

// SaveSetup makes setup the default provider and model in config.yaml.
func (s *Settings) SaveSetup(setup Setup) error {
	if setup.APIKey != "" {
		if err := s.Home.WriteKey(setup.APIKeyEnv, setup.APIKey); err != nil {
			return fmt.Errorf("store the API key: %w", err)
		}
	}
	values := map[string]string{"base_url": setup.BaseURL, "api": setup.API, "api_key_env": setup.APIKeyEnv}
	if !s.isSameDefaultAddress(setup) { // these settings belong to the previous address, and "headers" may hold its secrets
		maps.Copy(values, map[string]string{"headers": "", "max_tokens": "", "images": ""})
	}
	return s.editFile(func(_ *File, tree yaml.MapSlice) (yaml.MapSlice, error) {
		tree = setValue(tree, setup.Model, "model")
		for _, key := range slices.Sorted(maps.Keys(values)) {
			tree = setValue(tree, values[key], "providers", DefaultProvider, key)
		}
		return tree, nil
	})
}

// ListOverrides returns the variables that are set, and would override the saved setup.
func (s *Settings) ListOverrides(setup Setup) (names []string) {
	route := s.Route()
	for name, isDifferent := range map[string]bool{
		"OPENAI_BASE_URL": route.BaseURL != setup.BaseURL,
		"SANSHENG_MODEL":  route.Model != setup.Model,
		setup.APIKeyEnv:   setup.APIKey != "" && s.getEnv(setup.APIKeyEnv) != setup.APIKey,
	} {
		if isDifferent && name != "" && s.getEnv(name) != "" {
			names = append(names, name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// lookUpKey returns the value of variable, or else the key that setup stored under its name.
func (s *Settings) lookUpKey(providerName, variable string) (string, error) {
	if key := s.getEnv(variable); key != "" {
		return key, nil
	}
	stored, err := os.ReadFile(s.Home.DataPath(keysDirectory, variable))
	if errors.Is(err, fs.ErrNotExist) {
		return "", i18n.KeyNotSet.Invalid(providerName, variable)
	}
	return strings.TrimSpace(string(stored)), err
}
