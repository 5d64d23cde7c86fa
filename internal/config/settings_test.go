package config

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func loadSettings(t *testing.T, file string, env map[string]string) (*Settings, error) {
	home := Home(t.TempDir())
	require.NoError(t, os.WriteFile(home.Path(FileName), []byte(file), 0o600))
	return Load(func(name string) string {
		if name == "SANSHENG_HOME" {
			return string(home)
		}
		return env[name]
	})
}

func TestLoadAcceptsEncodingsAndStyles(t *testing.T) {
	utf16File, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("agents:\r\n  hubu: {name: 度支}\r\n")
	require.NoError(t, err)
	for _, file := range []string{utf16File, "\ufeff# 注释\n\nagents:\r\n    hubu:\r\n        name: '度支'", "---\n{\"agents\": {\"hubu\": {\"name\": \"度支\"}}}"} {
		settings, err := loadSettings(t, file, nil)
		require.NoError(t, err)
		require.Equal(t, "度支", settings.Agents["hubu"].Name)
	}
}

func TestInvalidFileErrorsOmitSecrets(t *testing.T) {
	for file, expected := range map[string]string{
		"providers:\n  x:\n    api_key: sk-secret":                         "line 3",
		"providers:\n  x: {base_url: 'http://x', api_key_env: sk-secret}":  "not the secret itself",
		"providers:\n  x: {base_url: 'http://me:sk-secret@x'}":             "no user or password",
		"agents:\n  hubu:\n    fallbacks: [{provider: nowhere, model: m}]": `provider "nowhere"`,
		"budget:\n  day: {calls: -1}":                                      "above zero",
		"budget:\n  day: {calls: many}":                                    "line 2",
		"model: a\nmodel: b":                                               "line 2",
		"model: \xd6\xd0\xce\xc4":                                          "not UTF-8",
	} {
		_, err := loadSettings(t, file, nil)
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "sk-secret")
		require.True(t, i18n.IsInvalid(err))
	}
}

func TestAPIKeyIsBoundToBaseURL(t *testing.T) {
	file := "providers:\n  default: {base_url: 'https://a.example/v1', api_key_env: A_KEY}\n  local: {base_url: 'http://localhost:1/v1/chat/completions'}"
	env := map[string]string{"A_KEY": "a", "OPENAI_API_KEY": "openai"}
	settings, err := loadSettings(t, file, env)
	require.NoError(t, err)
	resolveURLAndKey := func(name string) string {
		provider, key, err := settings.ResolveProvider(name)
		require.NoError(t, err)
		return provider.BaseURL + " " + key
	}
	require.Equal(t, "https://a.example/v1 a", resolveURLAndKey(DefaultProvider))
	require.Equal(t, "http://localhost:1/v1 ", resolveURLAndKey("local"))
	env["OPENAI_BASE_URL"] = "https://b.example/v1/"
	require.Equal(t, "https://b.example/v1 openai", resolveURLAndKey(DefaultProvider))
}

func TestSetModelPreservesOtherContent(t *testing.T) {
	for _, file := range []string{"", "# only a comment\n", "agents:\n"} {
		settings, err := loadSettings(t, file, nil)
		require.NoError(t, err)
		require.NoError(t, settings.SetModel("hubu", "", "m"))
		saved, err := ReadText(settings.Home.Path(FileName))
		require.NoError(t, err)
		require.Contains(t, string(saved), file)
	}
	settings, err := loadSettings(t, "# my court\nagents:\n  hubu: {model: old, extra: {temperature: 0.5, stop: null}}\n  libu:\n    model: kept # cheap\n", nil)
	require.NoError(t, err)
	require.Error(t, settings.SetModel("hubu", "nowhere", "m"))
	require.NoError(t, settings.SetModel("hubu", "", "1.10: #x"))
	after, err := settings.Reload()
	require.NoError(t, err)
	require.Equal(t, ModelConfig{Model: "1.10: #x", Extra: map[string]any{"temperature": 0.5, "stop": nil}}, after.Agents["hubu"].ModelConfig)
	require.Regexp(t, `(?s)# my court.*kept # cheap`, string(after.source))
}

func TestResolveProviderExpandsHeaders(t *testing.T) {
	env := map[string]string{}
	settings, err := loadSettings(t, "providers:\n  x: {base_url: 'https://a.example', headers: {X-Key: 'Token ${X_KEY}'}}", env)
	require.NoError(t, err)
	_, _, err = settings.ResolveProvider("x")
	require.ErrorContains(t, err, "X_KEY")

	env["X_KEY"] = "secret"
	provider, _, err := settings.ResolveProvider("x")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"X-Key": "Token secret"}, provider.Headers)
}

func TestLoadRejectsInvalidEnvironment(t *testing.T) {
	for name, value := range map[string]string{"SANSHENG_SLOTS": "0", "SANSHENG_LISTEN": "7891", "SANSHENG_TEMPORAL": "cloud", "OPENAI_BASE_URL": "a.example"} {
		_, err := loadSettings(t, "", map[string]string{name: value})
		require.ErrorContains(t, err, name)
	}
}

func TestLoadValidatesFeeds(t *testing.T) {
	for category, expected := range map[string]string{"{keywords: [a]}": "feeds is needed", "{feeds: ['file:///feed']}": "http"} {
		_, err := loadSettings(t, "brief: {news: "+category+"}", nil)
		require.ErrorContains(t, err, expected)
	}
	_, err := loadSettings(t, "brief: {news: {feeds: [' https://a.example/feed']}}", nil)
	require.NoError(t, err)
}

func TestResolveBudgetsPrecedence(t *testing.T) {
	settings, err := loadSettings(t, "budget: {edict: {calls: 5, cost: 2}}", nil)
	require.NoError(t, err)
	budgets := settings.ResolveBudgets(edict.Budget{Calls: 7})
	require.Equal(t, edict.Budget{Calls: 7, Cost: 2, Tokens: defaultBudgets.Edict.Tokens}, budgets.Edict)
	require.Equal(t, defaultBudgets.Day, budgets.Day)
}

func TestFindPricePrefersProviderEntry(t *testing.T) {
	settings, err := loadSettings(t, "prices: {m: {input: 1}, relay/m: {input: 2}}", nil)
	require.NoError(t, err)
	require.Equal(t, &edict.Price{Input: 2}, settings.FindPrice("relay", "m"))
	require.Equal(t, &edict.Price{Input: 1}, settings.FindPrice(DefaultProvider, "m"))
	require.Nil(t, settings.FindPrice("relay", "other"))
}

func TestGetLanguage(t *testing.T) {
	for _, test := range []struct {
		env      map[string]string
		expected i18n.Lang
	}{
		{map[string]string{"LANG": "en_US.UTF-8"}, ""},
		{map[string]string{"LANG": "zh_CN.UTF-8"}, i18n.Chinese},
		{map[string]string{"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, ""},
		{map[string]string{"LANG": "zh_CN.UTF-8", "SANSHENG_LANG": "en"}, i18n.English},
	} {
		require.Equal(t, test.expected, GetLanguage(func(name string) string { return test.env[name] }), test.env)
	}
}

func TestHomeTokenIsCreatedOnce(t *testing.T) {
	home := Home(t.TempDir())
	require.NoError(t, home.Prepare())
	token, err := home.GetToken()
	require.NoError(t, err)
	reloaded, err := home.GetToken()
	require.NoError(t, err)
	require.Equal(t, token, reloaded)
	identity, err := home.GetIdentity()
	require.NoError(t, err)
	require.NotEqual(t, token, identity)
}
