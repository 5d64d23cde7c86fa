package egress

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// getVariable returns the variable name, or else its lowercase form.
func getVariable(env func(string) string, name string) string {
	return cmp.Or(strings.TrimSpace(env(name)), strings.TrimSpace(env(strings.ToLower(name))))
}

// GetProxyVariable returns the variable that selects the proxy for scheme. value is empty if there is no proxy.
func GetProxyVariable(env func(string) string, scheme string) (name, value string) {
	name = strings.ToUpper(scheme) + "_PROXY"
	if getVariable(env, name) == "" {
		name = "ALL_PROXY"
	}
	return name, getVariable(env, name)
}

// GetNoProxy returns the value of NO_PROXY.
func GetNoProxy(env func(string) string) string { return getVariable(env, "NO_PROXY") }

// BypassesProxy reports whether address, a host:port, is a loopback address or matches noProxy.
func BypassesProxy(noProxy, address string) bool {
	// httpproxy ignores an invalid proxy URL, which would bypass the proxy, so it only evaluates noProxy.
	matcher := httpproxy.Config{HTTPProxy: "placeholder", NoProxy: noProxy}
	match, _ := matcher.ProxyFunc()(&url.URL{Scheme: "http", Host: address}) // fails only if matcher.CGI is set
	return match == nil
}

// ParseProxyURL returns value with an explicit scheme and port. An error names source, because value can have a credential.
func ParseProxyURL(source, value string) (*url.URL, error) {
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	proxyURL, err := url.Parse(value)
	if err != nil || proxyURL.Hostname() == "" || defaultPorts[proxyURL.Scheme] == "" {
		return nil, fmt.Errorf("the user's %s is not a valid http, https, socks5 or socks5h URL", source)
	}
	proxyURL.Host = net.JoinHostPort(proxyURL.Hostname(), cmp.Or(proxyURL.Port(), defaultPorts[proxyURL.Scheme]))
	return proxyURL, nil
}
