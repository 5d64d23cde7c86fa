package config

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
)

const gatewayConfigYAML = "model: old\nproviders:\n  default: {base_url: 'https://a.example/v1', api_key_env: A_KEY, headers: {X-Key: secret}}\n"

// saveSetup resolves and saves setup, and returns the reloaded settings.
func saveSetup(t *testing.T, settings *Settings, setup Setup) *Settings {
	t.Helper()
	setup, err := settings.ResolveSetup(setup)
	require.NoError(t, err)
	require.NoError(t, settings.SaveSetup(setup))
	saved, err := settings.Reload()
	require.NoError(t, err)
	return saved
}

func TestResolveSetup(t *testing.T) {
	settings, err := loadSettings(t, gatewayConfigYAML, map[string]string{"A_KEY": "a"})
	require.NoError(t, err)
	for setup, expected := range map[Setup]Setup{
		{}:                   {BaseURL: "https://a.example/v1", APIKeyEnv: "A_KEY", Model: "old"},
		{Preset: "DeepSeek"}: {Preset: "deepseek", BaseURL: "https://api.deepseek.com/v1", APIKeyEnv: "DEEPSEEK_API_KEY"},
		{BaseURL: "https://a.example/v1/responses"}:    {BaseURL: "https://a.example/v1", APIKeyEnv: "A_KEY"},
		{BaseURL: "https://b.example"}:                 {BaseURL: "https://b.example", APIKeyEnv: noAPIKey},
		{BaseURL: "https://b.example", APIKey: " b\n"}: {BaseURL: "https://b.example", APIKeyEnv: "SANSHENG_API_KEY", APIKey: "b"},
	} {
		actual, err := settings.ResolveSetup(setup)
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	}
	for _, setup := range []Setup{{Preset: "unknown"}, {API: "grpc"}, {BaseURL: "b.example"}, {APIKeyEnv: "../token", APIKey: "b"}} {
		_, err := settings.ResolveSetup(setup)
		require.True(t, i18n.IsInvalid(err), "%+v: %v", setup, err)
	}
}

func TestSaveSetupStoresKeyOutsideFile(t *testing.T) {
	env := map[string]string{}
	settings, err := loadSettings(t, "", env)
	require.NoError(t, err)
	saved := saveSetup(t, settings, Setup{Preset: "kimi", APIKey: "typed-key", Model: "m"})

	require.Equal(t, "m", saved.Model)
	require.NotContains(t, string(saved.source), "typed-key")
	_, key, err := saved.ResolveProvider(DefaultProvider)
	require.NoError(t, err)
	require.Equal(t, "typed-key", key)
	if runtime.GOOS != "windows" {
		info, err := os.Stat(saved.Home.DataPath(keysDirectory, "MOONSHOT_API_KEY"))
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode())
	}

	env["MOONSHOT_API_KEY"] = "exported-key"
	_, key, err = saved.ResolveProvider(DefaultProvider)
	require.NoError(t, err)
	require.Equal(t, "exported-key", key)
}

func TestSetupSendsSecretsOnlyToTheirAddress(t *testing.T) {
	for baseURL, expected := range map[string]struct{ key, header string }{"https://a.example/v1": {"a", "secret"}, "https://b.example/v1": {}} {
		settings, err := loadSettings(t, gatewayConfigYAML, map[string]string{"A_KEY": "a", "OPENAI_API_KEY": "openai"})
		require.NoError(t, err)
		setup, err := settings.ResolveSetup(Setup{BaseURL: baseURL})
		require.NoError(t, err)
		for _, candidate := range []*Settings{settings.PreviewSetup(setup), saveSetup(t, settings, setup)} {
			provider, key, err := candidate.ResolveProvider(DefaultProvider)
			require.NoError(t, err)
			require.Equal(t, baseURL, provider.BaseURL)
			require.Equal(t, expected.key, key)
			require.Equal(t, expected.header, provider.Headers["X-Key"])
		}
	}
}

func TestListOverrides(t *testing.T) {
	settings, err := loadSettings(t, "", map[string]string{"OPENAI_BASE_URL": "https://a.example/", "SANSHENG_MODEL": "m", "A_KEY": "a"})
	require.NoError(t, err)
	require.Empty(t, settings.ListOverrides(Setup{BaseURL: "https://a.example", Model: "m", APIKeyEnv: "A_KEY"}))
	require.Equal(t, []string{"A_KEY", "OPENAI_BASE_URL", "SANSHENG_MODEL"},
		settings.ListOverrides(Setup{BaseURL: "https://b.example", Model: "n", APIKeyEnv: "A_KEY", APIKey: "b"}))
}
