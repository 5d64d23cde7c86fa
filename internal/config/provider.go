package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sansheng/internal/i18n"
)

// DefaultProvider names the provider that OPENAI_BASE_URL and OPENAI_API_KEY describe.
const DefaultProvider = "default"

const openAIBaseURL = "https://api.openai.com/v1"

// noAPIKey, as api_key_env, prevents OPENAI_API_KEY from being sent to a default provider that needs no key.
const noAPIKey = "none"

var variableNamePattern = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*)?$`)

// APIs lists the values of a provider's api setting.
var APIs = []string{"chat_completions", "responses", "anthropic"}

// Provider is a model endpoint. The file has the name of the variable that holds the key, never the key.
type Provider struct {
	BaseURL   string `yaml:"base_url"`
	APIKeyEnv string `yaml:"api_key_env"`
	// API is the wire format. If it is empty, it is inferred from the host.
	API string `yaml:"api"`
	// Headers are sent with every request. ${NAME} in a value expands to that variable.
	Headers map[string]string `yaml:"headers"`
	// MaxTokens and AcceptsImages are the defaults of the agents that use the provider.
	MaxTokens     int   `yaml:"max_tokens"`
	AcceptsImages *bool `yaml:"images"`
	// Concurrency and RequestsPerMinute limit the requests to the provider, across all workers.
	Concurrency       int     `yaml:"concurrency"`
	RequestsPerMinute float64 `yaml:"requests_per_minute"`
	// MaxAttempts limits the attempts of a call that fails with temporary errors.
	MaxAttempts int `yaml:"tries"`
}

// DefaultBaseURL returns the address of the default provider.
func (s *Settings) DefaultBaseURL() string {
	return cmp.Or(s.Route().BaseURL, normalizeBaseURL(s.Providers[DefaultProvider].BaseURL), openAIBaseURL)
}

// ResolveProvider returns a provider with its address and headers resolved, and its key.
func (s *Settings) ResolveProvider(name string) (provider Provider, key string, err error) {
	provider = s.Providers[name]
	provider.BaseURL, provider.API = normalizeBaseURL(provider.BaseURL), strings.ToLower(provider.API)
	if name == DefaultProvider {
		address := s.DefaultBaseURL()
		// The file's settings, especially the key, are dropped if OPENAI_BASE_URL names a different address.
		if provider.BaseURL != "" && provider.BaseURL != address {
			provider.APIKeyEnv, provider.API, provider.Headers, provider.MaxTokens, provider.AcceptsImages = "", "", nil, 0, nil
		}
		provider.BaseURL, key = address, s.getEnv("OPENAI_API_KEY")
	}
	if provider.APIKeyEnv == noAPIKey {
		key = ""
	} else if provider.APIKeyEnv != "" {
		key, err = s.lookUpKey(name, provider.APIKeyEnv)
		if err != nil {
			return provider, "", err
		}
	}
	if key == "" && provider.BaseURL == openAIBaseURL {
		return provider, "", i18n.NoProvider.Invalid()
	}
	provider.Headers, err = s.expandHeaders(name, provider.Headers)
	return provider, key, err
}

var variableReferencePattern = regexp.MustCompile(`\$\{\w+\}`)

func (s *Settings) expandHeaders(providerName string, headers map[string]string) (expanded map[string]string, err error) {
	expanded = make(map[string]string, len(headers))
	for name, value := range headers {
		expanded[name] = variableReferencePattern.ReplaceAllStringFunc(value, func(reference string) string {
			secret, lookUpErr := s.lookUpKey(providerName, reference[len("${"):len(reference)-1])
			err = cmp.Or(err, lookUpErr)
			return secret
		})
	}
	return expanded, err
}

func (f *File) checkProvider(name string) error {
	provider := f.Providers[name]
	if provider.BaseURL == "" && name != DefaultProvider {
		return f.LocateError(i18n.BadBaseURL.Invalid("base_url"), "providers", name)
	}
	if !variableNamePattern.MatchString(provider.APIKeyEnv) {
		return f.LocateError(i18n.NotAVariable.Invalid("api_key_env"), "providers", name, "api_key_env")
	}
	for _, header := range slices.Sorted(maps.Keys(provider.Headers)) {
		if !httpguts.ValidHeaderFieldName(header) || !httpguts.ValidHeaderFieldValue(provider.Headers[header]) {
			return f.LocateError(i18n.BadHeader.Invalid(header), "providers", name, "headers")
		}
	}
	return cmp.Or(
		f.LocateError(checkChoice("api", provider.API, APIs...), "providers", name, "api"),
		f.checkNonNegative(float64(provider.MaxTokens), "providers", name, "max_tokens"),
		f.LocateError(checkBaseURL("base_url", provider.BaseURL), "providers", name, "base_url"),
		f.checkNonNegative(float64(provider.Concurrency), "providers", name, "concurrency"),
		f.checkNonNegative(provider.RequestsPerMinute, "providers", name, "requests_per_minute"),
		f.checkNonNegative(float64(provider.MaxAttempts), "providers", name, "tries"))
}

func (f *File) checkProviderName(name string) error {
	names := append(slices.Sorted(maps.Keys(f.Providers)), DefaultProvider)
	if name != "" && !slices.Contains(names, name) {
		return i18n.UnknownProvider.Invalid(name, i18n.JoinList(i18n.English, names))
	}
	return nil
}

// checkBaseURL rejects a password in the address, because addresses are recorded and displayed.
func checkBaseURL(name, address string) error {
	if parsed := ParseHTTPURL(normalizeBaseURL(address)); address != "" && (parsed == nil || parsed.User != nil) {
		return i18n.BadBaseURL.Invalid(name)
	}
	return nil
}

// ParseHTTPURL returns nil unless address is an http or https URL with a host.
func ParseHTTPURL(address string) *url.URL {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil
	}
	return parsed
}

// normalizeBaseURL also accepts the full URL of an API endpoint, which is what many providers document.
func normalizeBaseURL(address string) string {
	address = strings.TrimRight(strings.TrimSpace(address), "/")
	for _, path := range []string{"/chat/completions", "/responses", "/messages"} {
		address = strings.TrimSuffix(address, path)
	}
	return address
}
