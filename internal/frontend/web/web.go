// Package web serves a running court over HTTP, to clients that have its token.
//
//	handler := web.New(web.Options{Court: c, Token: token, Log: log})
//	fmt.Println(web.LoginLink(url, token))
//
// This package does authentication and routing. Package api is the JSON API, and package pages is the dashboard, which
// changes state only through that API.
package web

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"go.uber.org/zap"

	"sansheng/internal/court"
	"sansheng/internal/frontend/web/api"
	"sansheng/internal/frontend/web/httputil"
	"sansheng/internal/frontend/web/pages"
	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach"
)

// Options configures the handler.
type Options struct {
	Court *court.Court
	Token string
	// ListensExternally is set if the server listens on a non-loopback address, where any Host is accepted.
	ListensExternally bool
	// NewTemporalUI creates Temporal's web UI, served at [pages.TemporalPath]. Namespace is the edicts' Temporal namespace.
	NewTemporalUI func() (http.Handler, error)
	Namespace     string
	// Mounts are other front ends, by path, to be served behind the same login.
	Mounts map[string]http.Handler
	Log    *zap.Logger
}

// New returns the court's handler.
func New(options Options) http.Handler {
	site := pages.New(options.Court, options.Namespace, options.Log)
	apiHandler := newLazyHandler(func() (http.Handler, error) { return api.New(options.Court, options.Log), nil })

	privateMux := http.NewServeMux()
	privateMux.Handle("/", site)
	privateMux.Handle("/api/", apiHandler)
	privateMux.Handle("/openapi.json", apiHandler)
	if options.NewTemporalUI != nil {
		privateMux.Handle(pages.TemporalPath+"/", newLazyHandler(options.NewTemporalUI))
	}
	for path, handler := range options.Mounts {
		privateMux.Handle(path, handler)
	}

	publicMux := http.NewServeMux()
	publicMux.Handle("/", authHandler{token: options.Token, next: privateMux, serveLoginRequired: site.ServeLoginRequired})
	publicMux.Handle("GET /static/", pages.StaticHandler())
	publicMux.Handle("GET /favicon.ico", http.RedirectHandler("/static/seal.svg", http.StatusFound))
	publicMux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"status":"ok"}`+"\n")
	})
	return rejectCrossSite(options.ListensExternally, publicMux)
}

// newLazyHandler builds a handler on its first request, because most commands that host a court serve no requests.
func newLazyHandler(build func() (http.Handler, error)) http.Handler {
	getHandler := sync.OnceValues(build)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler, err := getHandler()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// contentSecurityPolicy restricts a page to this server, and forbids inline scripts and styles.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// rejectCrossSite rejects requests from other sites. Through the user's browser, a site can reach a loopback port directly
// (detected by the Origin header) or by DNS rebinding (detected by the Host header).
func rejectCrossSite(listensExternally bool, next http.Handler) http.Handler {
	next = http.MaxBytesHandler(next, attach.MaxFileSize)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !listensExternally && !isLoopback(r.Host):
			api.WriteError(w, http.StatusForbidden, i18n.WebHostNotAllowed.Format(httputil.GetLanguage(r), r.Host))
		case isCrossOrigin(r):
			api.WriteError(w, http.StatusForbidden, i18n.WebOriginNotAllowed.Format(httputil.GetLanguage(r), r.Header.Get("Origin")))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// isCrossOrigin trusts Sec-Fetch-Site: same-origin, since a proxy may have rewritten Host.
func isCrossOrigin(r *http.Request) bool {
	if r.Header.Get("Origin") == "" || r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return false
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err != nil || origin.Host != r.Host
}
