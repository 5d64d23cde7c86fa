package egress

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/tools/egress/egresstest"
)

var pageHandler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/error" {
		w.Header().Set("X-Request", r.Header.Get("Proxy-Authorization"))
		http.Error(w, r.Header.Get("Proxy-Authorization"), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "page")
})

// fixture is a client on a fake network, with ALL_PROXY set.
type fixture struct {
	*Client
	t       *testing.T
	network *egresstest.Network
	proxy   *egresstest.Proxy
	env     map[string]string
}

func newFixture(t *testing.T, startProxy func(http.Handler) *httptest.Server) *fixture {
	f := &fixture{t: t, network: &egresstest.Network{
		Hosts: map[string][]string{
			"example.com": {"93.184.216.34"}, "fake.example.com": {"198.18.0.7", "fc00::7"}, "forged.example.com": {"93.184.216.34", "2001::1"},
			"private.example.com": {"10.0.0.1"}, "mixed.example.com": {"198.18.0.7", "::ffff:127.0.0.1"}, "tun.example.com": {"198.18.0.1"},
			"router.lan": {"198.18.0.7"}, "ula.example.com": {"fc00::7"},
		},
		LocalPrefixes: []netip.Prefix{netip.MustParsePrefix("198.18.0.1/16"), netip.MustParsePrefix("2abc::1/64")},
	}}
	f.proxy = f.network.StartProxy(t, startProxy, pageHandler)
	f.env = map[string]string{"ALL_PROXY": f.proxy.GetURL()}
	rootCAs := x509.NewCertPool()
	rootCAs.AddCert(f.proxy.Origin.Certificate())
	f.Client = New(Options{Env: func(name string) string { return f.env[name] }, RootCAs: rootCAs, Network: f.network})
	return f
}

// sendRequest returns the response's status code, headers and body as text.
func (f *fixture) sendRequest(method, url string) (string, error) {
	request, err := http.NewRequestWithContext(f.t.Context(), method, url, nil)
	require.NoError(f.t, err)
	response, err := f.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", response.Header, " ", string(body)), err
}

func (f *fixture) requirePage(url string) {
	f.t.Helper()
	response, err := f.sendRequest(http.MethodGet, url)
	require.NoError(f.t, err, url)
	require.Regexp(f.t, `^200 .* page$`, response)
	require.NotContains(f.t, response, "127.0.0.1")
}

func TestHTTPAndHTTPSProxies(t *testing.T) {
	for _, startProxy := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		f := newFixture(t, startProxy)
		var expected []string
		for _, host := range []string{"example.com", "unresolved.example.com", "fake.example.com", "forged.example.com"} {
			f.requirePage("http://" + host + "/a?b")
			f.requirePage("https://" + host + "/")
			expected = append(expected, "GET http://"+host+"/a?b", "CONNECT "+host+":443")
		}
		require.Equal(t, expected, f.proxy.ListRequests())
	}
}

func TestSOCKSProxy(t *testing.T) {
	f := newFixture(t, httptest.NewServer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	f.network.AddServer("127.0.0.1:1080", listener)
	// The messages of RFC 1928 and RFC 1929: method selection, authentication, and CONNECT to a name.
	exchanges := [][2]string{
		{"\x05\x02\x00\x02", "\x05\x02"},
		{"\x01\x03bob\x03p@s", "\x01\x00"},
		{"\x05\x01\x00\x03\x0bexample.com\x01\xbb", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
	}
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		for _, exchange := range exchanges {
			message := make([]byte, len(exchange[0]))
			if _, err := io.ReadFull(client, message); err != nil || string(message) != exchange[0] {
				return
			}
			_, _ = io.WriteString(client, exchange[1])
		}
		egresstest.Relay(client, f.proxy.Origin.Listener)
	}()
	f.env["ALL_PROXY"] = "socks5://bob:p%40s@127.0.0.1"

	f.requirePage("https://example.com/")
}

func TestProxySelection(t *testing.T) {
	for _, testCase := range []struct {
		env              map[string]string
		scheme, expected string
	}{
		{map[string]string{"HTTPS_PROXY": "a:1", "https_proxy": "b:1", "ALL_PROXY": "c:1"}, "https", "http://a:1"},
		{map[string]string{"http_proxy": " https://a ", "HTTPS_PROXY": "b:1"}, "http", "https://a:443"},
		{map[string]string{"HTTPS_PROXY": "a:1", "all_proxy": "socks5h://b"}, "http", "socks5h://b:1080"},
		{map[string]string{"HTTP_PROXY": "a:1"}, "https", ""},
		{map[string]string{"ALL_PROXY": "a:1", "no_proxy": "other.org, .example.com"}, "https", ""},
		{map[string]string{"ALL_PROXY": "a:1", "NO_PROXY": "ample.com"}, "https", "http://a:1"},
	} {
		proxy, err := findProxy(Options{Env: func(name string) string { return testCase.env[name] }}, testCase.scheme, "www.example.com:443")
		require.NoError(t, err)
		var actual string
		if proxy != nil {
			actual = proxy.url.String()
		}
		require.Equal(t, testCase.expected, actual, testCase.env)
	}
}

// The fake network opens no connection to any of these hosts.
func TestPrivateDestinationsAreRejected(t *testing.T) {
	f := newFixture(t, httptest.NewServer)
	for _, noProxy := range []string{"", "*"} {
		f.env["NO_PROXY"] = noProxy
		for _, host := range []string{
			"127.0.0.1", "10.0.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "198.18.0.7", "::1", "fd00::1", "fe80::1%eth0", "2abc::2",
			"::ffff:10.0.0.1", "64:ff9b::a00:1", "localhost", "LocalHost.", "a.localhost", "nas", "router.lan", "a.INTERNAL", "2001::1",
			"private.example.com", "ula.example.com", "tun.example.com",
		} {
			_, err := f.DialTunnel(t.Context(), net.JoinHostPort(host, "443"))
			require.ErrorIs(t, err, ErrPrivateAddress, host)
		}
		for _, host := range []string{"127.1", "2130706433", "0X7F000001", "0177.0.0.1", "127.0.0.0x1", "127.0.0.1.", "127。0。0。1", "a.com@b", "a.com\n", ""} {
			_, err := f.DialTunnel(t.Context(), net.JoinHostPort(host, "443"))
			require.ErrorContains(t, err, fmt.Sprintf("host %q is not", host))
		}
	}
	f.env["NO_PROXY"] = ""
	_, err := f.sendRequest(http.MethodGet, "http://mixed.example.com/")
	require.ErrorIs(t, err, ErrPrivateAddress)
	f.options.Ports = []string{"443"}
	_, err = f.DialTunnel(t.Context(), "example.com:22")
	require.ErrorContains(t, err, `port "22"`)
	require.Empty(t, f.proxy.ListRequests())
}

func TestDirectConnectionAcceptsFakeIP(t *testing.T) {
	f := newFixture(t, httptest.NewServer)
	clear(f.env)
	f.network.AddServer("198.18.0.7:443", f.proxy.Origin.Listener)

	f.requirePage("https://fake.example.com/")
}

func TestProxyIsNotDisclosed(t *testing.T) {
	f := newFixture(t, httptest.NewServer)
	response, err := f.sendRequest(http.MethodGet, "http://example.com/error")
	require.NoError(t, err)
	require.Equal(t, "503 map[] ", response)
	_, err = f.sendRequest(http.MethodTrace, "http://example.com/")
	require.ErrorContains(t, err, "TRACE")

	f.network.Hosts["secret.test"] = []string{"127.0.0.1"}
	f.network.AddServer("127.0.0.1:443", f.proxy.Origin.Listener)
	for proxyURL, expected := range map[string]string{
		strings.Replace(f.proxy.GetURL(), "proxy-password", "secret", 1): "407 Proxy Authentication Required",
		"http://alice:secret@127.0.0.1:1":                                "connection refused",
		"socks5://alice:secret@127.0.0.1:1":                              "connection refused",
		"socks5://unresolved.secret.test":                                "does not resolve",
		"https://secret.test":                                            "not trusted",
		"ftp://alice:secret@127.0.0.1":                                   "not a valid",
		"http://alice:secret%zz@127.0.0.1":                               "not a valid",
	} {
		f.env["ALL_PROXY"] = proxyURL
		for _, url := range []string{"http://example.com/", "https://example.com/"} {
			_, err := f.sendRequest(http.MethodGet, url)
			require.ErrorContains(t, err, expected, proxyURL)
			require.ErrorContains(t, err, "ALL_PROXY")
			require.NotRegexp(t, `alice|secret|127\.0`, err.Error())
		}
	}
}

func TestTunnelErrorHasNoAddress(t *testing.T) {
	conn, err := newFixture(t, httptest.NewServer).DialTunnel(t.Context(), "example.com:443")
	require.NoError(t, err)
	require.NoError(t, conn.Close())

	_, err = conn.Read(make([]byte, 1))

	require.EqualError(t, err, net.ErrClosed.Error())
}

func TestCancellationEndsConnectHandshake(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := newFixture(t, func(http.Handler) *httptest.Server {
		return httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
		}))
	})

	_, err := f.DialTunnel(ctx, "example.com:443")

	require.ErrorIs(t, err, context.Canceled)
}

func TestSystemNetworkChecksAddressBeforeConnecting(t *testing.T) {
	server := httptest.NewServer(pageHandler)
	defer server.Close()

	_, err := systemNetwork{}.Dial(t.Context(), server.Listener.Addr().String(), newAddressGuard(nil).checkResolvedAddress)

	require.ErrorIs(t, err, ErrPrivateAddress)
}
