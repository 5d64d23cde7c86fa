package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
)

// maxBracketCount bounds the brackets in mcp.json, whose parser recurses on each.
const maxBracketCount = 10_000

// serverEntry is a server as it is written in mcp.json. It accepts the key variants of other clients, and ignores unknown
// keys.
type serverEntry struct {
	Type      string                  `json:"type"`
	Transport string                  `json:"transport"`
	Command   string                  `json:"command"`
	Args      []scalarString          `json:"args"`
	Env       map[string]scalarString `json:"env"`
	Cwd       string                  `json:"cwd"`
	URL       string                  `json:"url"`
	ServerURL string                  `json:"serverUrl"`
	HTTPURL   string                  `json:"httpUrl"`
	BaseURL   string                  `json:"baseUrl"`
	Headers   map[string]scalarString `json:"headers"`
	Disabled  bool                    `json:"disabled"`
	Enabled   *bool                   `json:"enabled"`

	DisabledTools []string `json:"disabledTools"`
	ExcludeTools  []string `json:"excludeTools"`
	IncludeTools  []string `json:"includeTools"`

	// parseErr is deferred until the server is used, so that one invalid entry does not disable the others.
	parseErr error
}

// scalarString is a string that also unmarshals from a JSON number or boolean.
type scalarString string

func (s *scalarString) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[:1], `"[{n`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalarString(data)
	return nil
}

// readConfigFile returns the servers that are not disabled. A missing file has none.
func readConfigFile(path string) (map[string]serverEntry, error) {
	source, err := config.ReadText(path)
	if err != nil || len(bytes.TrimSpace(source)) == 0 {
		return nil, err
	}
	entries, err := parseConfig(source)
	if err != nil {
		return nil, i18n.BadSettings.Invalid(path, err)
	}
	return entries, nil
}

// quotedLiteralPattern matches the part of a syntax error that quotes the file, and so may contain a secret.
var quotedLiteralPattern = regexp.MustCompile(`(?s)^hujson: |: invalid literal: .*`)

func parseConfig(source []byte) (map[string]serverEntry, error) {
	if bytes.Count(source, []byte("["))+bytes.Count(source, []byte("{")) > maxBracketCount {
		return nil, i18n.MCPNoServers.Invalid()
	}
	source, err := hujson.Standardize(source)
	if err != nil {
		return nil, i18n.MCPNotJSON.Invalid(quotedLiteralPattern.ReplaceAllString(err.Error(), ""))
	}
	var file map[string]json.RawMessage
	if json.Unmarshal(source, &file) != nil {
		return nil, i18n.MCPNoServers.Invalid()
	}
	list := file["mcpServers"]
	if list == nil {
		list = file["servers"]
	}
	var rawEntries map[string]json.RawMessage
	if len(file) > 0 && json.Unmarshal(list, &rawEntries) != nil {
		return nil, i18n.MCPNoServers.Invalid()
	}
	entries := map[string]serverEntry{}
	for name, raw := range rawEntries {
		var entry serverEntry
		entry.parseErr = json.Unmarshal(raw, &entry)
		if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](entry.parseErr); ok {
			entry.parseErr = i18n.MCPBadKey.Invalid(cmp.Or(typeErr.Field, name))
		}
		if !entry.Disabled && (entry.Enabled == nil || *entry.Enabled) {
			entries[name] = entry
		}
	}
	return entries, nil
}

// serverConfig is a serverEntry with its variables expanded. It has a command or an address, not both.
type serverConfig struct {
	command, dir string
	args         []string
	env          map[string]string

	address     *url.URL
	headers     map[string]string
	isLegacySSE bool

	secrets secretSet

	// includedTools is nil if every tool that is not in excludedTools is enabled.
	includedTools, excludedTools []string
}

func (s serverConfig) isToolEnabled(name string) bool {
	included := s.includedTools == nil || slices.Contains(s.includedTools, name)
	return included && !slices.Contains(s.excludedTools, name)
}

// inheritedEnvNames lists the only variables that a server's process inherits from the court.
var inheritedEnvNames = strings.Fields(`PATH HOME USER LOGNAME SHELL LANG LC_ALL TZ TMPDIR
	APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE`)

func (e serverEntry) resolve(home config.Home, env config.Env) (serverConfig, error) {
	if e.parseErr != nil {
		return serverConfig{}, e.parseErr
	}
	getVariable := func(name string) string { return cmp.Or(strings.TrimSpace(env(name)), home.ReadKey(name)) }
	variables := expander{env: getVariable, secrets: secretSet{}}
	server := serverConfig{command: variables.expand(e.Command), secrets: variables.secrets}
	server.includedTools, server.excludedTools = e.IncludeTools, slices.Concat(e.DisabledTools, e.ExcludeTools)
	address := variables.expand(cmp.Or(e.URL, e.ServerURL, e.HTTPURL, e.BaseURL))
	server.env, server.headers = variables.expandMap(e.Env), variables.expandMap(e.Headers)
	flag := ""
	for _, arg := range e.Args {
		server.args = append(server.args, variables.expand(string(arg)))
		flag = server.secrets.addArgument(flag, server.args[len(server.args)-1])
	}
	// Many servers operate on their working directory, so the default one contains none of the court's files.
	server.dir = cmp.Or(variables.expand(e.Cwd), home.DataPath("mcp"))
	if !filepath.IsAbs(server.dir) {
		server.dir = home.Path(server.dir)
	}
	switch {
	case variables.unsetErr != nil:
		return serverConfig{}, variables.unsetErr
	case (server.command == "") == (address == ""):
		return serverConfig{}, i18n.MCPCommandOrURL.Invalid()
	case server.command != "":
		for _, name := range inheritedEnvNames {
			if _, isSet := server.env[name]; !isSet && env(name) != "" {
				server.env[name] = env(name)
			}
		}
		return server, nil
	}
	server.address = config.ParseHTTPURL(address)
	if server.address == nil {
		return serverConfig{}, i18n.MCPBadURL.Invalid()
	}
	server.secrets.addIfSecret("url", address)
	transportType := cmp.Or(e.Type, e.Transport)
	server.isLegacySSE = strings.EqualFold(transportType, "sse") || transportType == "" && strings.HasSuffix(server.address.Path, "/sse")
	return server, nil
}

var variablePattern = regexp.MustCompile(`\$\{(?:env:)?([^{}]+?)(:-[^{}]*)?\}`)

// expander expands variable references, and records the secrets among their values.
type expander struct {
	env      config.Env
	secrets  secretSet
	unsetErr error
}

func (x *expander) expand(text string) string {
	return variablePattern.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variablePattern.FindStringSubmatch(reference)
		name, fallback := parts[1], parts[2]
		if value := x.env(name); value != "" {
			x.secrets.addVariable(name, value)
			return value
		}
		if fallback == "" {
			x.unsetErr = cmp.Or(x.unsetErr, i18n.MCPVariableUnset.Invalid(name))
		}
		return strings.TrimPrefix(fallback, ":-")
	})
}

func (x *expander) expandMap(values map[string]scalarString) map[string]string {
	expanded := map[string]string{}
	for name, value := range values {
		expanded[name] = x.expand(string(value))
		x.secrets.addIfSecret(name, expanded[name])
	}
	return expanded
}
