package pages

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jba/templatecheck"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"sansheng/internal/court"
	"sansheng/internal/edict"
	"sansheng/internal/i18n"
)

func TestTemplatePhrasesExistInBothLanguages(t *testing.T) {
	names, err := fs.Glob(embeddedFiles, "templates/*")
	require.NoError(t, err)
	for _, name := range names {
		source, err := embeddedFiles.ReadFile(name)
		require.NoError(t, err)
		for _, use := range regexp.MustCompile(`\bt "([^"]+)"`).FindAllSubmatch(source, -1) {
			phrase := i18n.Dashboard[string(use[1])]
			require.True(t, phrase.En != "" && phrase.Zh != "", "%s uses %s", name, use[1])
			require.Equal(t, strings.Count(phrase.En, "%"), strings.Count(phrase.Zh, "%"), phrase.En)
		}
	}
}

// Templates resolve fields and methods by reflection, so the compiler does not notice a renamed one.
func TestTemplatesMatchTheirDataTypes(t *testing.T) {
	templates, err := newLocalizedTemplates(i18n.English).getTemplates()
	require.NoError(t, err)
	dataByTemplate := map[string]any{"layout": layoutData{}, "failure": failurePage{}, "login-required": false}
	for _, p := range pages {
		if p.template != "" {
			dataByTemplate[p.template] = p.zeroData
		}
	}
	for name, data := range dataByTemplate {
		t.Run(name, func(t *testing.T) { require.NoError(t, templatecheck.CheckHTML(templates.Lookup(name), data)) })
	}
}

func FuzzRenderMarkdownHasNoActiveContent(f *testing.F) {
	for _, seed := range []string{
		"<script>x()</script>", "<div onclick=x()>\n\ntext", "[a](javascript:x())", "[a](JaVaScRiPt&#58;x())", "<javascript:x()>",
		"![a](http://other.example/a.png)", "[![a](b)](c)", "![a][r]\n\n[r]: data:image/svg+xml,x", "| a |\n|--:|\n| b |", "**结论：**通过",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		rendered, err := renderMarkdown(source)
		require.NoError(t, err)
		page, err := html.Parse(strings.NewReader(string(rendered)))
		require.NoError(t, err)
		for node := range page.Descendants() {
			if node.Type == html.ElementNode {
				require.Regexp(t, `^(html|head|body|p|h[2-6]|a|em|strong|del|code|pre|[uo]l|li|hr|br|blockquote|input|t(able|head|body|[rhd]))$`, node.Data)
			}
			for _, attribute := range node.Attr {
				require.Contains(t, []string{"href", "title", "class", "align", "start", "type", "checked", "disabled"}, attribute.Key)
				require.False(t, attribute.Key == "href" && strings.HasPrefix(strings.ToLower(attribute.Val), "javascript:"), rendered)
			}
		}
	})
}

func TestBuildPreview(t *testing.T) {
	previewFile := func(name, content string) preview {
		return buildPreview(file{name, int64(len(content))}, []byte(content))
	}
	require.Equal(t, [][]string{{"地区", "七月"}, {"华北, 东部", "412"}}, previewFile("a.CSV", "\uFEFF地区,七月\r\n\"华北, 东部\",412\r\n").Rows)
	require.Equal(t, []codeLine{{lineHeader, "@@ -1 +1 @@"}, {lineRemoved, "-a"}, {lineAdded, "+b"}}, previewFile("a.patch", "@@ -1 +1 @@\n-a\n+b\n").Lines)
	require.Equal(t, []codeLine{{"", "<b>"}}, previewFile("a.html", "<b>").Lines)
	require.True(t, previewFile("a.svg", "<svg/>").Image)
	require.Equal(t, preview{file: file{"a.zip", 3}}, previewFile("a.zip", "PK\x00"))
	require.True(t, buildPreview(file{"a.txt", 1 << 20}, []byte("茶"+"叶"[:1])).Truncated)
}

func TestBuildGraphOrdersByDependency(t *testing.T) {
	g := buildGraph([]court.StepView{{ID: "c", After: []edict.StepID{"a", "b"}}, {ID: "b", After: []edict.StepID{"a"}}, {ID: "a"}, {ID: "d"}})
	c, b, a, d := g.Nodes[0], g.Nodes[1], g.Nodes[2], g.Nodes[3]
	require.True(t, a.X < b.X && b.X < c.X && a.X == d.X && a.Y < d.Y)
	require.Len(t, g.Edges, 3)
}

func TestBuildTimelineShortensLongWaits(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	stateEvent := func(seconds int64, to edict.State) edict.Event {
		return edict.Event{Time: at(seconds), Kind: edict.EventStateChange, To: string(to)}
	}
	actual := buildTimeline([]edict.Event{
		stateEvent(0, edict.Drafting), stateEvent(10, edict.Paused), stateEvent(90_000, edict.Executing),
		{Time: at(90_000), Kind: edict.EventStepChange, Actor: "libu", Step: "s1", To: string(edict.StepRunning)},
		stateEvent(90_030, edict.Cancelled),
	}, at(200_000))
	require.Equal(t, 40*time.Second, actual.WorkingDuration)
	require.True(t, actual.HasShortenedWait)
	step := actual.Lanes[2]
	require.Equal(t, 30*time.Second, step.Duration)
	require.InDelta(t, 40, step.Bars[0].Left, 1)
	require.InDelta(t, 60, step.Bars[0].Width, 1)
}
