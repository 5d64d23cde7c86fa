package registry

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/ini.v1"
)

var npmVariablePattern = regexp.MustCompile(`\$\{[^${}?]+\??\}`)

// npmOptions is npm's configuration: environment variables, then the user's npmrc, then the global one.
type npmOptions struct {
	config *settings
	values map[string]setting
}

func (o npmOptions) get(key string) setting {
	name := "npm_config_" + key
	if !strings.HasPrefix(key, "//") {
		name = strings.ReplaceAll(name, "-", "_")
	}
	option := cmp.Or(o.config.getVariable(name, strings.ToUpper(name), "NPM_CONFIG_"+key), o.values[key])
	if option.value == "" || option.value == "null" {
		return setting{}
	}
	return option
}

// expandVariables replaces ${NAME} and ${NAME?}. As in npm, only the second form is removed if the variable is unset.
func (o npmOptions) expandVariables(text string) string {
	return npmVariablePattern.ReplaceAllStringFunc(text, func(reference string) string {
		name, isOptional := strings.CutSuffix(reference[2:len(reference)-1], "?")
		if value := o.config.env(name); value != "" || isOptional {
			return value
		}
		return reference
	})
}

// readFile adds the options in path that have no value yet.
func (o npmOptions) readFile(path string) error {
	file, err := readINI(path, ini.LoadOptions{KeyValueDelimiters: "=", AllowBooleanKeys: true, UnescapeValueDoubleQuotes: true})
	if err != nil {
		return err
	}
	for _, key := range file.Section("").Keys() {
		name := o.expandVariables(key.Name())
		o.values[name] = cmp.Or(o.values[name], setting{value: o.expandVariables(key.Value()), source: key.Name() + " in " + path})
	}
	return nil
}

// getAuthorization returns the header for a key prefix such as "//host/path/", or "".
func (o npmOptions) getAuthorization(prefix string) (string, error) {
	if token := o.get(prefix + ":_authToken").value; token != "" {
		return "Bearer " + token, nil
	}
	if encoded := o.get(prefix + ":_auth").value; encoded != "" {
		return "Basic " + encoded, nil
	}
	username, encoded := o.get(prefix+":username"), o.get(prefix+":_password")
	if username.value == "" || encoded.value == "" {
		return "", nil
	}
	password, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded.value, "="))
	if err != nil {
		return "", fmt.Errorf("%s is not base64", encoded.source)
	}
	return o.config.encodeBasicAuth(url.UserPassword(username.value, string(password))), nil
}

// addRegistry adds the registry at address, with the credentials for its path, the parents of its path, and other paths of its host.
func (o npmOptions) addRegistry(address setting) (*url.URL, error) {
	registry, err := o.config.addRegistry(address)
	if err != nil {
		return nil, err
	}
	host := "//" + registry.Host
	var prefixes []string
	for prefix := host + registry.EscapedPath(); len(prefix) > len(host); {
		trimmed := strings.TrimSuffix(prefix, "/")
		prefixes = append(prefixes, prefix, trimmed)
		prefix = trimmed[:strings.LastIndex(trimmed, "/")+1]
	}
	for _, key := range slices.Sorted(maps.Keys(o.values)) {
		if prefix := key[:max(0, strings.LastIndex(key, ":"))]; strings.HasPrefix(prefix, host+"/") && !slices.Contains(prefixes, prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	for _, prefix := range prefixes {
		authorization, err := o.getAuthorization(prefix)
		if err != nil {
			return nil, err
		}
		if scope := resolveLink(registry, strings.TrimSuffix(prefix, "/")+"/"); scope != nil && authorization != "" {
			o.config.addCredential(scope, authorization)
		}
		if certificate := o.get(prefix + ":certfile"); certificate.value != "" {
			if err := o.config.addClientCertificate(certificate, o.get(prefix+":keyfile")); err != nil {
				return nil, err
			}
		}
	}
	return registry, nil
}

func loadNpmProtocol(config *settings, client *client) (*npmProtocol, error) {
	options := npmOptions{config: config, values: map[string]setting{}}
	getPath := func(key string) string { return config.expandHome(options.get(key)).value }
	if err := options.readFile(cmp.Or(getPath("userconfig"), joinPath(config.home, ".npmrc"))); err != nil {
		return nil, err
	}
	if err := options.readFile(cmp.Or(getPath("globalconfig"), joinPath(getPath("prefix"), "etc", "npmrc"))); err != nil {
		return nil, err
	}
	registry, err := options.addRegistry(cmp.Or(options.get("registry"), setting{value: "https://registry.npmjs.org"}))
	if err != nil {
		return nil, err
	}
	npm := &npmProtocol{client: client, options: options, registry: registry, scopes: map[string]*url.URL{}}
	for _, key := range slices.Sorted(maps.Keys(options.values)) {
		if scope, ok := strings.CutSuffix(key, ":registry"); ok && strings.HasPrefix(scope, "@") && options.get(key).value != "" {
			if npm.scopes[scope], err = options.addRegistry(options.get(key)); err != nil {
				return nil, err
			}
		}
	}
	if proxy := cmp.Or(options.get("https-proxy"), options.get("proxy")); proxy.value != "false" {
		config.proxy = proxy
	}
	config.noProxy = options.get("noproxy").value
	config.exclusiveRoots = config.expandHome(options.get("cafile"))
	config.skipsVerification = options.get("strict-ssl").value == "false"
	return npm, nil
}
