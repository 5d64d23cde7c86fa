package fetch

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/tools/egress"
	"sansheng/internal/tools/egress/egresstest"
	"sansheng/internal/workspace/attach/attachtest"
)

// startServer starts a loopback server, and returns a fetcher that allows its host.
func startServer(t *testing.T, handler http.HandlerFunc) (*Fetcher, string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New([]string{server.Listener.Addr().String()}, nil), server.URL
}

func newStaticHandler(contentType, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = strings.Fields(contentType)
		_, _ = io.WriteString(w, content)
	}
}

func TestGetFollowsRedirect(t *testing.T) {
	const html = `<title>Acme</title><h1>Plans</h1><a href="Inc.#top">More</a> <a href="mailto:a@b.com">Mail</a> See example.com/a_b_c.`
	var target, sent atomic.Value
	fetcher, serverURL := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			target.Store(r.RequestURI)
			w.Header().Set("Set-Cookie", "id=1")
			http.Redirect(w, r, "/docs/", http.StatusFound)
			return
		}
		sent.Store(r.Header.Get("Cookie") + r.Referer())
		newStaticHandler("text/html", html)(w, r)
	})
	page, err := fetcher.Get(t.Context(), serverURL+"?q=中#secret")
	require.NoError(t, err)
	require.Equal(t, "/?q=%E4%B8%AD", target.Load())
	require.Empty(t, sent.Load())
	require.Equal(t, []string{serverURL + "/?q=%E4%B8%AD", serverURL + "/docs/", "Acme", html}, []string{page.URL, page.FinalURL, page.Title, string(page.RawBody)})
	require.Contains(t, page.Markdown, "# Plans\n\n[More]("+serverURL+"/docs/Inc.#top)")
	require.Equal(t, []string{serverURL + "/docs/Inc.", "https://example.com/a_b_c"}, page.Links)
	require.NotZero(t, page.FetchedAt)
}

func TestFormats(t *testing.T) {
	for _, testCase := range [][3]string{
		{"text/html;charset=GBK", "<p>\xbc\xdb\xb8\xf1", "价格\n"},
		{"text/html", "<meta charset=gb2312><p>\xbc\xdb\xb8\xf1", "价格\n"},
		{"text/html;charset=iso-8859-1", "<p>M\xfcller", "Müller\n"},
		{"text/plain;charset=gbk", "\xbc\xdb\xb8\xf1", "价格"},
		{"", "<html><b>价格</b>", "**价格**\n"},
		{"application/json", `{"a":"<b>价格"}`, `{"a":"<b>价格"}`},
		{"application/octet-stream", string(attachtest.BuildPDF("价格")), "[PDF page 1 of 1]\n价格\n\n"},
	} {
		fetcher, serverURL := startServer(t, newStaticHandler(testCase[0], testCase[1]))
		page, err := fetcher.Get(t.Context(), serverURL)
		require.NoError(t, err)
		require.Equal(t, testCase[2], page.Markdown)
	}
}

func TestGetErrorMessages(t *testing.T) {
	redirect := func(to string) http.HandlerFunc { return http.RedirectHandler(to, http.StatusFound).ServeHTTP }
	for expected, handler := range map[string]http.HandlerFunc{
		"404 Not Found":       http.NotFound,
		"more than 10 times":  redirect("/"),
		"only http and https": redirect("file:///nowhere"),
		"user name or password": func(w http.ResponseWriter, r *http.Request) {
			redirect("http://a:b@"+r.Host)(w, r)
		},
		"needs JavaScript": newStaticHandler("text/html", "<script>start()</script>"),
		"512 nodes":        newStaticHandler("text/html", strings.Repeat("<div>", 600)),
		"image/png":        newStaticHandler("image/png", "\x89PNG\r\n\x1a\n\x00\x00"),
		"application/zip":  newStaticHandler("", string(attachtest.BuildDOCX("a"))),
		"over the limit of 32 MB": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			gzipWriter, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = gzipWriter.Write(make([]byte, MaxPageBytes+1))
			_ = gzipWriter.Close()
		},
	} {
		fetcher, serverURL := startServer(t, handler)
		_, err := fetcher.Get(t.Context(), serverURL)
		require.ErrorContains(t, err, expected)
	}
}

func TestGetCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	fetcher, serverURL := startServer(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := fetcher.Get(ctx, serverURL)
	require.ErrorIs(t, err, context.Canceled)
}

func TestPrivateHostAllowlist(t *testing.T) {
	var requestCount atomic.Int32
	_, privateURL := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		newStaticHandler("text/plain", "private")(w, r)
	})
	localhostURL := strings.Replace(privateURL, "127.0.0.1", "localhost", 1)
	otherPortFetcher, redirectingURL := startServer(t, http.RedirectHandler(privateURL, http.StatusFound).ServeHTTP)
	for _, testCase := range []struct {
		fetcher *Fetcher
		url     string
	}{
		{New(nil, nil), privateURL},
		{New([]string{"", " "}, nil), localhostURL},
		{New(nil, nil), strings.Replace(privateURL, "127.0.0.1", "[::ffff:127.0.0.1]", 1)},
		{New([]string{"localhost"}, nil), privateURL},
		{otherPortFetcher, privateURL},
		{otherPortFetcher, redirectingURL},
	} {
		_, err := testCase.fetcher.Get(t.Context(), testCase.url)
		require.ErrorContains(t, err, "private address", testCase.url)
	}
	require.Zero(t, requestCount.Load())

	page, err := New([]string{"127.0.0.1"}, nil).Get(t.Context(), redirectingURL)
	require.NoError(t, err)
	require.Equal(t, "private", page.Markdown)
}

func TestGetThroughProxy(t *testing.T) {
	network := &egresstest.Network{Hosts: map[string][]string{"private.test": {"10.0.0.1"}}}
	proxy := network.StartProxy(t, httptest.NewServer, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if target := r.URL.Query().Get("to"); target != "" {
			http.Redirect(w, r, target, http.StatusFound)
			return
		}
		newStaticHandler("text/plain", "page")(w, r)
	}))
	env := map[string]string{"HTTP_PROXY": proxy.GetURL()}
	fetcher := newFetcher(egress.Options{Env: func(name string) string { return env[name] }, Network: network})

	page, err := fetcher.Get(t.Context(), "http://pages.test/?to=http://中文.test/")
	require.NoError(t, err)
	require.Equal(t, []string{"http://xn--fiq228c.test/", "page"}, []string{page.FinalURL, page.Markdown})

	_, err = fetcher.Get(t.Context(), "http://pages.test/?to=http://private.test/")
	require.ErrorContains(t, err, "private address")
	require.NotContains(t, proxy.ListRequests(), "GET http://private.test/")
}
