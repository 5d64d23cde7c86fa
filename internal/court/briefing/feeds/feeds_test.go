package feeds

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"

	"sansheng/internal/i18n"
)

func startServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetchAllReadsFormatsConcurrently(t *testing.T) {
	chinese, err := simplifiedchinese.GBK.NewEncoder().String(`<?xml version="1.0" encoding="gb2312"?>
		<rss version="2.0"><channel><title>邸报</title><item><title>漕运改道</title><link>/a?b=1&amp;c=2</link>
		<description><![CDATA[<p>今<b>日</b></p><script>x()</script><p>起运</p>]]></description></item></channel></rss>`)
	require.NoError(t, err)
	bodies := map[string]string{"/rss": chinese, "/atom": `<feed xmlns="http://www.w3.org/2005/Atom"><title>Gazette</title>
		<entry><id>1</id><title>Tea &amp; salt</title><link href="javascript:go()"/><updated>2026-01-02T03:04:05Z</updated></entry></feed>`}
	var barrier sync.WaitGroup
	barrier.Add(2)
	base := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		barrier.Done()
		barrier.Wait()
		_, _ = io.WriteString(w, bodies[r.URL.Path])
	})
	fetched := FetchAll(t.Context(), []string{base + "/rss", base + "/atom"})
	require.NoError(t, fetched[0].Err)
	require.NoError(t, fetched[1].Err)
	rss, atom := fetched[0].Items[0], fetched[1].Items[0]
	require.Equal(t, []string{"邸报", "漕运改道", "今日 起运", base + "/a?b=1&c=2"}, []string{rss.Source, rss.Title, rss.Text, rss.Link})
	require.Equal(t, "Tea & salt", atom.Title)
	require.Empty(t, atom.Link)
	require.Equal(t, 2026, atom.Time.Year())
}

func TestFetchAllReportsErrorsWithoutSecrets(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	base := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			_, _ = io.WriteString(w, "<html><body>Welcome</body></html>")
		case "/huge":
			_, _ = io.WriteString(w, strings.Repeat(" ", MaxSize+1))
		case "/silent":
			cancel()
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	})
	fetched := FetchAll(ctx, []string{base + "/page", base + "/huge", base + "/gone"})
	require.True(t, i18n.NotAFeed.Is(fetched[0].Err))
	require.True(t, i18n.FeedTooLarge.Is(fetched[1].Err))
	require.EqualError(t, fetched[2].Err, "HTTP 404")

	unresponsive := FetchAll(ctx, []string{strings.Replace(base, "//", "//me:secret@", 1) + "/silent?token=secret"})[0]
	require.Error(t, unresponsive.Err)
	require.NotContains(t, unresponsive.Name+unresponsive.Err.Error(), "secret")
}
