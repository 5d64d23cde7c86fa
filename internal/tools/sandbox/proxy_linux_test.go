package sandbox

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/support/testutil"
	"sansheng/internal/tools/egress"
	"sansheng/internal/tools/egress/egresstest"
)

var pageHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "page") })

func (f *fixture) useNetwork(network egress.Network) {
	box := f.getSandbox()
	box.egress = newEgressClient(egress.Options{Env: box.options.Env, Network: network})
}

func TestProxyEnforcesAddressGuard(t *testing.T) {
	testutil.RequireProgram(t, "curl")
	var requestCount atomic.Int32
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		pageHandler(w, r)
	})
	network := &egresstest.Network{Hosts: map[string][]string{"public.test": {"93.184.216.34"}, "private.test": {"10.0.0.1"}}}
	f := newFixture(t)
	f.useNetwork(network)
	for _, testCase := range []struct {
		scheme, port string
		server       *httptest.Server
	}{{"http", "80", httptest.NewServer(page)}, {"https", "443", httptest.NewTLSServer(page)}} {
		t.Cleanup(testCase.server.Close)
		requestCount.Store(0)
		for _, address := range []string{"93.184.216.34:" + testCase.port, "93.184.216.34:8080", "10.0.0.1:" + testCase.port} {
			network.AddServer(address, testCase.server.Listener)
		}
		curl := "curl -fsSk " + testCase.scheme + "://"

		require.Contains(t, f.run(Command{Script: curl + "private.test", AllowNetwork: true}).Output, "502")
		require.Contains(t, f.run(Command{Script: curl + "public.test:8080", AllowNetwork: true}).Output, "502")
		f.mustFail(curl + "public.test")
		require.Zero(t, requestCount.Load())
		require.Equal(t, "page", f.run(Command{Script: curl + "public.test", AllowNetwork: true}).Output)
	}
}

func TestCommandUsesUserProxyAndCertificates(t *testing.T) {
	testutil.RequireProgram(t, "curl")
	network := &egresstest.Network{}
	proxy := network.StartProxy(t, httptest.NewServer, pageHandler)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Origin.Certificate().Raw}))
	f := newFixture(t)
	f.env["ALL_PROXY"] = proxy.GetURL()
	f.env["CURL_CA_BUNDLE"] = f.writeFile("certificates/ca.pem", certificate)
	f.env["PIP_CERT"] = f.writeFile("certificates/key.pem", certificate+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"})))
	f.useNetwork(network)

	require.Equal(t, "pagepage", f.run(Command{Script: "curl -fsS http://example.com/ https://example.com/", AllowNetwork: true}).Output)
	require.Equal(t, []string{"GET http://example.com/", "CONNECT example.com:443"}, proxy.ListRequests())

	output := f.run(Command{Script: `env; curl -sSi http://example.com/; ls "$USER_HOME/certificates"`, AllowNetwork: true}).Output
	require.Contains(t, output, "pageca.pem\n")
	for _, hidden := range []string{egresstest.Credentials, proxy.Listener.Addr().String(), "key.pem"} {
		require.NotContains(t, output, hidden)
	}
}
