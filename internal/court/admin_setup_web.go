package court

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sansheng/agents"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/tools"
	"sansheng/internal/tools/mcp"
)

// WebSetupResult describes a search or browser server that has been tested and granted.
type WebSetupResult struct {
	Server     string          `json:"server"`
	Tools      []string        `json:"tools"`
	Ministries []edict.AgentID `json:"ministries"`
}

// HasMCPServer reports whether mcp.json has an enabled server called name.
func (s *AdminService) HasMCPServer(name string) (bool, error) {
	pool := mcp.NewPool(s.settings.Home, s.settings.Env)
	defer pool.Close()
	names, err := pool.ListServers()
	return slices.Contains(names, name), err
}

// SetUpWebServer tests and installs preset, and grants its tools, without approval, to the ministries that have fetch. A
// key that is not empty is stored as the value of preset.KeyVariable. Nothing is saved if the test fails.
func (s *AdminService) SetUpWebServer(ctx context.Context, preset mcp.Preset, key string) (WebSetupResult, error) {
	result := WebSetupResult{Server: preset.Server}
	settings, err := s.settings.Reload()
	if err != nil {
		return result, err
	}
	roster, err := agents.Load(settings, i18n.English)
	if err != nil {
		return result, err
	}
	result.Ministries = slices.DeleteFunc(slices.Clone(roster.Ministries()), func(id edict.AgentID) bool { return !slices.Contains(roster.Get(id).Tools, tools.Fetch) })
	if len(result.Ministries) == 0 {
		return result, i18n.WebSetupNoMinistry.Invalid(preset.Name)
	}
	getEnv := func(name string) string {
		if name == preset.KeyVariable {
			return cmp.Or(key, strings.TrimSpace(settings.Env(name)), settings.Home.ReadKey(name))
		}
		return settings.Env(name)
	}
	if preset.KeyVariable != "" && getEnv(preset.KeyVariable) == "" {
		return result, i18n.WebSetupKeyMissing.Invalid(preset.KeyVariable)
	}
	granted, err := preset.Install(ctx, settings.Home, getEnv)
	if err != nil {
		return result, cmp.Or(ctx.Err(), i18n.WebSetupFailed.Err(preset.Name, err))
	}
	if key != "" {
		if err := settings.Home.WriteKey(preset.KeyVariable, key); err != nil {
			return result, fmt.Errorf("store %s: %w", preset.KeyVariable, err)
		}
	}
	var preapproved []string
	for _, tool := range granted {
		result.Tools = append(result.Tools, tool.Name)
		if tool.IsNavigation() { // Playwright does not annotate it as read-only
			preapproved = append(preapproved, tool.Name)
		}
	}
	return result, settings.GrantMCPTools(result.Ministries, result.Tools, preapproved)
}
