package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"sansheng/internal/frontend/web/api"
	"sansheng/internal/frontend/web/httputil"
	"sansheng/internal/i18n"
)

const loginTTL = 30 * 24 * time.Hour

// LoginLink returns the URL at which a browser exchanges the token for a cookie.
func LoginLink(baseURL, token string) string { return baseURL + "/?token=" + url.QueryEscape(token) }

// authHandler passes on requests that have the token or the login cookie.
type authHandler struct {
	token string
	next  http.Handler
	// serveLoginRequired serves the HTML page for a request without a valid token or cookie.
	serveLoginRequired http.HandlerFunc
}

func (h authHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	expected, query := h.newCookie(), r.URL.Query()
	received, err := r.Cookie(expected.Name)
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case r.Method == http.MethodGet && matchesSecret(strings.TrimSpace(query.Get("token")), h.token):
		expected.Secure = r.Header.Get("X-Forwarded-Proto") == "https"
		http.SetCookie(w, expected)
		query.Del("token") // keeps the token out of the address bar and bookmarks
		http.Redirect(w, r, (&url.URL{Path: path.Clean(r.URL.Path), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
	case strings.EqualFold(scheme, "Bearer") && matchesSecret(bearer, h.token), err == nil && matchesSecret(received.Value, expected.Value):
		h.next.ServeHTTP(w, r)
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		if strings.Contains(r.Header.Get("Accept"), "text/html") {
			h.serveLoginRequired(w, r)
		} else {
			api.WriteError(w, http.StatusUnauthorized, i18n.WebLoginNeeded.Format(httputil.GetLanguage(r)))
		}
	}
}

// newCookie derives the cookie from the token, so it survives a restart and is invalidated with the token. Browsers do not
// separate cookies by port, so each court's cookie has its own name.
func (h authHandler) newCookie() *http.Cookie {
	name, value := sha256.Sum256([]byte("name "+h.token)), sha256.Sum256([]byte("value "+h.token))
	return &http.Cookie{
		Name: "sansheng-" + hex.EncodeToString(name[:4]), Value: hex.EncodeToString(value[:]),
		Path: "/", MaxAge: int(loginTTL.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
}

func matchesSecret(value, secret string) bool {
	return value != "" && subtle.ConstantTimeCompare([]byte(value), []byte(secret)) == 1
}
