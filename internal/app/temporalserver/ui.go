package temporalserver

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"io/fs"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// maxUIMessageBytes is the largest response that the UI accepts from Temporal. A history may be 50 MiB.
const maxUIMessageBytes = 64 << 20

// UIOptions configures the mount path of Temporal's web UI, and the server that it connects to.
type UIOptions struct {
	// Path has no trailing slash.
	Path               string
	Address, Namespace string
	// TLS is nil for a plaintext server. APIKey is optional.
	TLS    *tls.Config
	APIKey string
}

// NewUIHandler returns Temporal's web UI, for the embedded server or any other. It has full client access and no
// authentication, so it gets no port of its own: the caller must serve it behind a login and an Origin check.
func NewUIHandler(options UIOptions) (http.Handler, error) {
	transport := insecure.NewCredentials()
	if options.TLS != nil {
		transport = credentials.NewTLS(options.TLS)
	}
	conn, err := grpc.NewClient(options.Address, grpc.WithTransportCredentials(transport), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxUIMessageBytes)))
	if err != nil {
		return nil, err
	}
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress: options.Address, DefaultNamespace: options.Namespace, PublicPath: options.Path, EnableUI: true, DisableNewsFetch: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	index, err := newIndexHandler(assets, options.Path)
	if err != nil {
		return nil, err
	}

	router := echo.New()
	router.GET("/api/v1/settings", api.GetSettings(settings))
	router.GET("/api/v1/releases", api.GetLatestReleases(settings, api.NewReleaseChecker())) // makes no request, because notifications are disabled
	router.GET("/api/v1/ui-extensions", api.GetUIExtensions(settings, api.TemporalAccessCheck(conn, nil)))
	router.GET("/api/v1"+api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	router.Any("/api/v1/*", api.TemporalAPIHandler(settings, nil, conn))
	route.SetRenderRoute(router, "/")
	files := http.FileServerFS(assets)
	router.GET("/*", echo.WrapHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, err := fs.Stat(assets, strings.TrimPrefix(r.URL.Path, "/")); err != nil || info.IsDir() {
			index(w, r)
			return
		}
		w.Header().Set("Cache-Control", "private, max-age=86400")
		files.ServeHTTP(w, r)
	})))
	return http.StripPrefix(options.Path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The gateway forwards these headers, and the court's credentials must not reach Temporal.
		r.Header.Del("Cookie")
		r.Header.Del("Authorization")
		if options.APIKey != "" {
			r.Header.Set("Authorization", "Bearer "+options.APIKey)
		}
		router.ServeHTTP(w, r)
	})), nil
}

// newIndexHandler serves the UI's index page under path. Changing the base path changes the inline script's hash. ui-server
// handles that by dropping the content security policy; this handler recomputes the hash instead.
func newIndexHandler(assets fs.FS, path string) (http.HandlerFunc, error) {
	original, err := fs.ReadFile(assets, "index.html")
	page := strings.NewReplacer(
		`base: ""`, `base: "`+path+`"`, `"/_app/`, `"`+path+`/_app/`, `http-equiv="content-security-policy"`, `name="former-policy"`,
	).Replace(string(original))
	_, script, _ := strings.Cut(page, "<script>")
	script, _, _ = strings.Cut(script, "</script>")
	hash := sha256.Sum256([]byte(script))
	policy := "default-src 'self'; script-src 'self' 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; " +
		"style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; manifest-src data:; base-uri 'none'; frame-ancestors 'none'"
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write([]byte(page))
	}, err
}
