package registry

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/mod/module"
)

var (
	goModulePathPattern = regexp.MustCompile(`^/go/(([^@]+)/(?:@latest|@v/list|@v/[\w!][\w.+!~-]*\.(?:info|mod|zip)))$`)
	goSumDBPathPattern  = regexp.MustCompile(`^(?:supported|latest|lookup/([^@]+)@v[\w.+!-]+|tile/\d+/(?:\d+|data)(?:/x?\d{3})+(?:\.p/\d+)?)$`)
)

// goProxy is an entry of GOPROXY.
type goProxy struct {
	url *url.URL
	// fallsBackOnError is set if "|" follows the entry. After "," only a 404 or 410 selects the next entry.
	fallsBackOnError bool
}

// goProtocol serves the module proxy protocol, including the checksum database.
type goProtocol struct {
	client  *client
	proxies []goProxy
	// noProxy has the patterns of private modules, whose paths must not be sent to a proxy.
	noProxy setting
	noSumDB string
	// sumDBKey is the first field of GOSUMDB: "off", a known name or a public key.
	sumDBKey string

	mutex sync.Mutex
	// sumDBURL is nil until resolveSumDB succeeds, unless GOSUMDB has a URL.
	sumDBURL *url.URL
}

func (p *goProtocol) listRegistries() []string {
	var registries []string
	for _, proxy := range p.proxies {
		registries = append(registries, formatURL(proxy.url))
	}
	return registries
}

// listEnv omits the URL of GOSUMDB and clears GOPRIVATE, because either would make the go command bypass the gateway.
func (p *goProtocol) listEnv() []string {
	return []string{"GOSUMDB=" + p.sumDBKey, "GONOSUMDB=" + p.noSumDB, "GOPRIVATE=", "GONOPROXY=none"}
}

func (p *goProtocol) serve(w http.ResponseWriter, r *http.Request) error {
	sumDBName, _, _ := strings.Cut(p.sumDBKey, "+")
	if rest, ok := strings.CutPrefix(r.URL.Path, "/go/sumdb/"+sumDBName+"/"); ok && sumDBName != "off" {
		return p.serveSumDB(w, r, sumDBName, rest)
	}
	match := goModulePathPattern.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return errInvalidPath
	}
	modulePath, err := module.UnescapePath(match[2])
	if err != nil {
		return errInvalidPath
	}
	if module.MatchPrefixPatterns(p.noProxy.value, modulePath) {
		answer := "the module matches " + p.noProxy.source + ", and direct downloads are not supported"
		return &requestError{Failure: Failure{Package: modulePath, Answer: answer}, status: http.StatusNotFound}
	}
	return p.tryProxies(func(proxy *url.URL) error {
		target := resource{packageName: modulePath, url: proxy.JoinPath(match[1])}
		if strings.HasSuffix(match[1], ".zip") {
			return p.client.serveFile(w, r, target)
		}
		return p.client.serveMetadata(w, r, target)
	})
}

// tryProxies calls request with each proxy until one succeeds. As in the go command, another error takes precedence over a 404.
func (p *goProtocol) tryProxies(request func(proxy *url.URL) error) error {
	var reported error
	for _, proxy := range p.proxies {
		err := request(proxy.url)
		if err == nil || !isNotFound(err) && !proxy.fallsBackOnError {
			return err
		}
		if reported == nil || isNotFound(reported) {
			reported = err
		}
	}
	return reported
}

func (p *goProtocol) serveSumDB(w http.ResponseWriter, r *http.Request, name, path string) error {
	match := goSumDBPathPattern.FindStringSubmatch(path)
	if match == nil {
		return errInvalidPath
	}
	modulePath, err := module.UnescapePath(match[1])
	if match[1] != "" && err != nil {
		return errInvalidPath
	}
	if path == "supported" {
		return nil
	}
	base, err := p.resolveSumDB(r.Context(), name)
	if err != nil {
		return err
	}
	return p.client.serveMetadata(w, r, resource{packageName: modulePath, url: base.JoinPath(path)})
}

// resolveSumDB returns the URL in GOSUMDB, or else that of the first proxy that serves the database, or else the database's own.
func (p *goProtocol) resolveSumDB(ctx context.Context, name string) (*url.URL, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.sumDBURL != nil {
		return p.sumDBURL, nil
	}
	var base *url.URL
	err := p.tryProxies(func(proxy *url.URL) error {
		base = proxy.JoinPath("sumdb", name)
		_, err := p.client.fetchMetadata(ctx, resource{url: base.JoinPath("supported")})
		return err
	})
	if isNotFound(err) {
		base, err = parseRegistry(setting{value: "https://" + name, source: "GOSUMDB"})
	}
	if err != nil {
		return nil, err
	}
	p.sumDBURL = base
	return base, nil
}
