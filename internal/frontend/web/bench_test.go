package web

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func BenchmarkReadPages(b *testing.B) {
	for _, edictCount := range []int{10_000, 100_000} {
		handler, db := newTestHandler(b, "m")
		seedEdicts(b, db, edictCount)
		for _, page := range []struct{ name, path string }{
			{"board", "/"}, {"memorials", "/memorials"}, {"list", "/api/v1/edicts"},
			{"common word", "/?search=%E9%94%80%E5%94%AE"}, {"absent word", "/?search=%E8%8C%B6%E5%8F%B6"},
		} {
			b.Run(fmt.Sprint(edictCount, "/", page.name), func(b *testing.B) {
				response := sendAuthorizedGet(handler, page.path)
				require.Equal(b, http.StatusOK, response.Code)
				for b.Loop() {
					sendAuthorizedGet(handler, page.path)
				}
				b.ReportMetric(float64(response.Body.Len())/1000, "kB")
			})
		}
	}
}

// BenchmarkRefresh200Viewers measures the time from a change until every viewer has received its event and fetched the new
// board.
func BenchmarkRefresh200Viewers(b *testing.B) {
	const viewerCount = 200
	handler, db := newTestHandler(b, "m")
	seedEdicts(b, db, 10_000)
	server := httptest.NewServer(handler)
	b.Cleanup(server.Close)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * viewerCount}}
	fetch := func(path, event string) (*http.Response, error) {
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, server.URL+path, nil)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Sansheng-Event": {event}}
		return client.Do(request)
	}
	var pendingRefreshes sync.WaitGroup
	for range viewerCount {
		stream, err := fetch("/api/v1/events", "") //nolint:bodyclose // closed by its reader
		require.NoError(b, err)
		go func() {
			defer stream.Body.Close()
			for lines := bufio.NewScanner(stream.Body); lines.Scan(); {
				if event, ok := strings.CutPrefix(lines.Text(), "id: "); ok && event != "0" {
					if page, err := fetch("/", event); assert.NoError(b, err) {
						_, _ = io.Copy(io.Discard, page.Body)
						_ = page.Body.Close()
					}
					pendingRefreshes.Done()
				}
			}
		}()
	}
	for archived := true; b.Loop(); archived = !archived {
		pendingRefreshes.Add(viewerCount)
		require.NoError(b, db.SetArchived(b.Context(), "e9999", archived, edict.Event{}))
		pendingRefreshes.Wait()
	}
}
