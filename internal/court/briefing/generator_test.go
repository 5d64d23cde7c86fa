package briefing

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sansheng/agents"
	"sansheng/internal/config"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
	"sansheng/internal/llm/fake"
	"sansheng/internal/llm/router"
	"sansheng/internal/store"
)

type fixture struct {
	Generator
	t       *testing.T
	model   *fake.Model
	siteURL string
	feeds   sync.Map
}

func newFixture(t *testing.T, script fake.Script) *fixture {
	f := &fixture{t: t, model: &fake.Model{Script: script}}
	provider := httptest.NewServer(f.model)
	t.Cleanup(provider.Close)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if items, ok := f.feeds.Load(r.URL.Path); ok {
			_, _ = io.WriteString(w, `<rss version="2.0"><channel><title>Gazette</title>`+items.(string)+`</channel></rss>`)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(site.Close)
	env := map[string]string{"SANSHENG_HOME": t.TempDir(), "OPENAI_BASE_URL": provider.URL + "/v1", "SANSHENG_MODEL": fake.ModelName}
	settings, err := config.Load(func(name string) string { return env[name] })
	require.NoError(t, err)
	f.Store, err = store.OpenSQLiteRelaxedSync(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Store.Close() })
	f.Roster, err = agents.Load(settings, i18n.English)
	require.NoError(t, err)
	f.siteURL, f.Caller = site.URL, router.New(settings, f.Store, "home")
	return f
}

func (f *fixture) publishFeed(path string, items ...string) string {
	f.feeds.Store(path, strings.Join(items, ""))
	return f.siteURL + path
}

func (f *fixture) mustGenerate(categories config.Briefing) store.Briefing {
	result, err := f.Generate(f.t.Context(), categories)
	require.NoError(f.t, err)
	return result
}

func formatRSSItem(n int, title string) string {
	return fmt.Sprintf("<item><title>%s</title><link>https://news.example/%d</link></item>", title, n)
}

func TestGenerateDeduplicatesItemsAndUsesFeedLinks(t *testing.T) {
	f := newFixture(t, fake.RepeatReply(fake.ReplyText(
		`{"stories": [{"items": [1, "1", 99], "summary": "Chips are cheap, see [here](//made.example) or https://made.example/up"}]}`)))
	first := f.publishFeed("/a", formatRSSItem(1, "AI chips"), formatRSSItem(2, "He said nothing"), formatRSSItem(3, "用AI写诗 ](x)"))
	categories := config.Briefing{"Tech": {Feeds: []string{first, f.publishFeed("/b", formatRSSItem(1, "AI chips")), f.siteURL + "/gone"}, Keywords: []string{"ai"}}}

	result := f.mustGenerate(categories)
	require.Equal(t, 2, result.ItemCount)
	require.Contains(t, result.Text, "## Tech\n\n"+`- Chips are cheap, see \[here\](//made.example) or [AI chips](https://news.example/1) (Gazette)`+"\n"+
		`- [用AI写诗 \](x)](https://news.example/3) (Gazette)`+"\n\n")
	require.Contains(t, result.Text, "/gone: HTTP 404")
	require.Contains(t, result.Text, "1 calls")

	second := f.mustGenerate(categories)
	require.Contains(t, second.Text, "Nothing new.")
	require.NotContains(t, second.Text, "Spent")
	require.Equal(t, 1, f.model.RequestCount())

	f.publishFeed("/a", formatRSSItem(4, "AI law"), formatRSSItem(1, "AI chips, retitled"))
	require.Equal(t, 1, f.mustGenerate(categories).ItemCount)
	later, err := f.Store.Briefings.ListAfter(t.Context(), second.Seq, 10)
	require.NoError(t, err)
	require.Len(t, later, 1)
	require.Contains(t, later[0].Text, "https://news.example/4")
}

func TestGenerateDefersUnreportedItems(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	f := newFixture(t, func(fake.Call) fake.Reply { interrupt(); return fake.ReplyText("I would rather not.") })
	formatDatedItem := func(title, date string) string {
		return "<item><title>" + title + "</title><pubDate>" + date + " 2025 00:00:00 GMT</pubDate></item>"
	}
	categories := config.Briefing{"All": {MaxItems: 2, Feeds: []string{
		f.publishFeed("/busy", formatDatedItem("archive", "01 Jan"), formatDatedItem("older", "01 Jun"), formatDatedItem("newest", "02 Jun")), f.publishFeed("/quiet", formatRSSItem(1, "rare")),
	}}}
	_, err := f.Generate(ctx, categories)
	require.ErrorIs(t, err, context.Canceled)

	text := f.mustGenerate(categories).Text
	require.Contains(t, text, "- newest (Gazette)\n- [rare]")
	require.Contains(t, text, "headlines only")
	require.Contains(t, text, "next briefing: 1.")
	require.Contains(t, f.mustGenerate(categories).Text, "\n\n- older (Gazette)\n\n")
}

func TestGenerateReportsCourtActivityOnce(t *testing.T) {
	f := newFixture(t, nil)
	saveEdict := func(id edict.ID, state edict.State) {
		record := edict.New(id, "Task "+string(id), time.Now())
		_, err := f.Store.Create(t.Context(), record, "")
		require.NoError(t, err)
		record.State, record.Reason = state, "because"
		require.NoError(t, f.Store.Save(t.Context(), record, []edict.Event{record.AssignEventNumber(edict.Event{})}, nil))
	}
	saveEdict("e1", edict.Done)
	saveEdict("e2", edict.Blocked)
	saveEdict("e3", edict.AwaitingRuling)
	saveEdict("e4", edict.Executing)
	require.Regexp(t, "(?s)## Waiting for you\n\n- `e3`.*## Blocked\n\n- `e2`.*because.*## Finished\n\n- `e1`", f.mustGenerate(nil).Text)
	require.Regexp(t, "(?s)Nothing new.*earlier briefings: 2", f.mustGenerate(nil).Text)
	saveEdict("e2", edict.Incomplete)
	require.Equal(t, 1, f.mustGenerate(nil).EdictCount)
	require.Zero(t, f.model.RequestCount())
}
