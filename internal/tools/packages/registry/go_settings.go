package registry

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const defaultSumDB = "sum.golang.org"

var goProxyEntryPattern = regexp.MustCompile(`([^,|\s]+)\s*([,|]?)`)

// readGoEnv returns a lookup of a setting: its variable, or else the file that `go env -w` writes.
func readGoEnv(config *settings) (func(name string) setting, error) {
	path := cmp.Or(config.env("GOENV"), joinPath(config.getConfigDirectory(), "go", "env"))
	if path == "off" {
		path = ""
	}
	data, err := readOptionalFile(path)
	if err != nil {
		return nil, err
	}
	values := map[string]setting{}
	for line := range strings.Lines(string(data)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), "="); value != "" {
			values[name] = setting{value: value, source: name + " in " + path}
		}
	}
	return func(name string) setting { return cmp.Or(config.getVariable(name), values[name]) }, nil
}

func loadGoProtocol(config *settings, client *client) (*goProtocol, error) {
	getSetting, err := readGoEnv(config)
	if err != nil {
		return nil, err
	}
	golang := &goProtocol{
		client:  client,
		noProxy: cmp.Or(getSetting("GONOPROXY"), getSetting("GOPRIVATE")),
		noSumDB: cmp.Or(getSetting("GONOSUMDB"), getSetting("GOPRIVATE")).value,
	}
	if golang.proxies, err = parseGoProxies(config, cmp.Or(getSetting("GOPROXY"), setting{value: "https://proxy.golang.org"})); err != nil {
		return nil, err
	}
	sumDB := cmp.Or(getSetting("GOSUMDB"), setting{value: defaultSumDB})
	if sumDB.value == "sum.golang.google.cn" {
		sumDB.value = defaultSumDB + " https://sum.golang.google.cn"
	}
	fields := strings.Fields(sumDB.value)
	if len(fields) == 0 || len(fields) > 2 {
		return nil, fmt.Errorf("%s must be a name or key, and an optional URL", sumDB.source)
	}
	golang.sumDBKey = fields[0]
	if len(fields) == 2 {
		if golang.sumDBURL, err = config.addRegistry(setting{value: fields[1], source: sumDB.source}); err != nil {
			return nil, err
		}
	}
	// The go command sends netrc credentials only over HTTPS.
	var secureURLs []*url.URL
	for _, proxy := range append([]goProxy{{url: golang.sumDBURL}}, golang.proxies...) {
		if proxy.url != nil && proxy.url.Scheme == "https" {
			secureURLs = append(secureURLs, proxy.url)
		}
	}
	return golang, config.addNetrcCredentials(secureURLs)
}

// parseGoProxies returns the entries of list before "direct" or "off".
func parseGoProxies(config *settings, list setting) ([]goProxy, error) {
	var proxies []goProxy
	for _, entry := range goProxyEntryPattern.FindAllStringSubmatch(list.value, -1) {
		address := entry[1]
		if address == "direct" || address == "off" {
			break
		}
		if !strings.Contains(address, ":/") {
			address = "https://" + address
		}
		proxyURL, err := config.addRegistry(setting{value: address, source: list.source})
		if err != nil {
			return nil, err
		}
		proxies = append(proxies, goProxy{url: proxyURL, fallsBackOnError: entry[2] == "|"})
	}
	if len(proxies) == 0 {
		return nil, fmt.Errorf("%s lists no module proxy, and direct downloads are not supported", list.source)
	}
	return proxies, nil
}
