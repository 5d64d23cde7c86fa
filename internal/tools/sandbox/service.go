package sandbox

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
)

// ServiceURLVariable is the environment variable that has the base URL of [Command.Service], with no trailing slash.
const ServiceURLVariable = "SANSHENG_SERVICE_URL"

type serviceURLKey struct{}

// GetServiceURL returns the value of [ServiceURLVariable] in the command that sent request to its service.
func GetServiceURL(request *http.Request) string {
	url, _ := request.Context().Value(serviceURLKey{}).(string)
	return url
}

// newServicePath returns an unguessable URL path. On macOS the listener is on the host's loopback interface, where other users
// could connect to it.
func newServicePath() string { return "/" + strings.ToLower(rand.Text()) }

// needsListener reports whether the command can send HTTP requests to the court.
func (j *job) needsListener() bool { return j.AllowNetwork || j.Service != nil }

// routeRequests returns a handler that passes direct requests to j.Service, and the others to proxy if j.AllowNetwork is set.
func (j *job) routeRequests(address string, proxy http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isProxyRequest := r.Method == http.MethodConnect || r.URL.IsAbs()
		switch {
		case isProxyRequest && j.AllowNetwork:
			proxy.ServeHTTP(w, r)
		case !isProxyRequest && j.Service != nil && strings.HasPrefix(r.URL.Path, j.servicePath+"/"):
			ctx := context.WithValue(r.Context(), serviceURLKey{}, "http://"+address+j.servicePath)
			http.StripPrefix(j.servicePath, j.Service).ServeHTTP(w, r.WithContext(ctx))
		default:
			http.Error(w, "This command has no access to that address.", http.StatusForbidden)
		}
	})
}
