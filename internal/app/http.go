package app

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"

	"sansheng/internal/config"
	"sansheng/internal/court"
	"sansheng/internal/frontend/mcpserver"
	"sansheng/internal/frontend/rpc"
	"sansheng/internal/frontend/web"
	"sansheng/internal/i18n"
	"sansheng/internal/store"
)

const (
	maxConnections = 2048
	// maxHeaderBytes allows for the Markdown that Temporal's UI puts in URLs.
	maxHeaderBytes = 256 << 10
)

// listenHTTP listens on address. If that fails and allowAnyPort is set, as for a short-lived command, it uses a free port.
func listenHTTP(address string, allowAnyPort bool) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil && allowAnyPort {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, i18n.CannotListen.Invalid(address, err)
	}
	return listener, nil
}

func formatListenerURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// httpService serves the dashboard, the APIs and the metrics.
type httpService struct {
	court   *court.Court
	store   *store.Store
	dialer  *temporalDialer
	metrics *metricsRecorder
	fleet   *fleetMember // nil outside a fleet
	tasks   *supervisor
}

// start serves on listener until the returned server is closed.
func (s httpService) start(listener net.Listener) (*http.Server, error) {
	token, err := loadToken(s.court.Settings)
	if err != nil {
		return nil, fmt.Errorf("load the API token: %w", err)
	}
	log := s.tasks.log
	handler := web.New(web.Options{
		Court: s.court, Token: token, ListensExternally: !listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
		NewTemporalUI: s.dialer.newTemporalUI, Namespace: s.dialer.namespace(), Log: log,
		Mounts: map[string]http.Handler{
			"/rpc":     rpc.Handler(s.court.Orgs.Call, log),
			"/metrics": s.metrics.newHandler(s.store, s.court.Progress),
			"/mcp":     mcpserver.Handler(s.court),
		},
	})
	if s.fleet != nil {
		handler = s.fleet.withHomeSync(handler)
	}
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: zap.NewStdLog(log),
	}
	go func() {
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			s.tasks.fail(err)
		}
	}()
	return server, nil
}

// loadToken returns the HTTP API token. In a fleet it is the shared token that [fleetMember.saveToken] saved.
func loadToken(settings *config.Settings) (string, error) {
	if !settings.IsFleet() {
		return settings.Home.GetToken()
	}
	data, err := os.ReadFile(settings.Home.DataPath(fleetTokenFile))
	return string(data), err
}

// BuildLoginLink returns the dashboard login URL of the court at address.
func (h *Host) BuildLoginLink(address Address) string {
	token, _ := loadToken(h.settings) // the HTTP server has already loaded the token successfully
	return web.LoginLink(address.URL, token)
}
