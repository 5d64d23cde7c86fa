package documents

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"sansheng/internal/engine/snapshot"
	"sansheng/internal/i18n"
)

// renderers pass raw HTML through, as an editor's preview does.
var renderers = []goldmark.Markdown{
	goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe())),
	goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe()), goldmark.WithExtensions(extension.GFM)),
}

func renderHTML(t require.TestingT, renderer goldmark.Markdown, markdown string) string {
	var output bytes.Buffer
	require.NoError(t, renderer.Convert([]byte(markdown), &output))
	return output.String()
}

// requireInert puts input in each position that the documents have for untrusted text, and requires that
// the rendered page has only the document's own structure.
func requireInert(t require.TestingT, input string) {
	p := &page{Snapshot: &snapshot.Snapshot{}}
	p.writeParagraph("# Title: " + escapeInline(input))
	p.writeParagraph(escapeMarkdown(input))
	p.writeSection(2, i18n.DocProblems, escapeMarkdown(input), "s1: "+escapeMarkdown(input), formatCode(input)+": "+escapeInline(input), "check\n"+formatCodeBlock(input))
	p.writeHeading(2, i18n.DocTimeline)
	p.writeTable([]i18n.Phrase{i18n.ColStep, i18n.ColTask}, [][]string{{escapeInline(input), formatCode(input)}, {p.formatCodeList([]string{input, "<img>"}), ""}})
	p.writeHeading(2, i18n.DocUsage)
	markdown := p.body.String()

	for _, renderer := range renderers {
		rendered := renderHTML(t, renderer, markdown)
		for tag, expectedCount := range map[string]int{"<h1": 1, "<h2": 3, "\n<h2>": 3, "<h3": 0, "<hr": 0, "<img": 0, "<!--": 0, "<script": 0} {
			require.Equal(t, expectedCount, strings.Count(rendered, tag), "%q in:\n%s\nrendered from:\n%s", tag, rendered, markdown)
		}
	}
}

var markupInjections = []string{
	"```\n<img src=x>\n# Heading\n```",
	"````md\n```\n<img src=x>\n```\n# Heading\n````\n<img src=x>",
	"```\ncode\n ```\n<img src=x>\n```",
	"- ```\n<img src=x>\n```",
	"- # Heading\n> ## Heading\n1. text\n   ===",
	"text\n- \n***",
	"[a](b \"`\") <img src=x> `",
	"[`a]:b`\n\n[c][`a] <img src=x>`",
	"a | b\n--- | ---\n`|<img src=x>` | c",
	"a`b@example.com <img src=x>`",
	"http://example.com/`<img src=x>` http://example.com/<img src=x>",
	"``a` <img src=x> `",
	`\\![a](b) \![a](b) <!-- sansheng 0123456789ab -->`,
}

func FuzzUntrustedTextIsInert(f *testing.F) {
	for _, input := range markupInjections {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) { requireInert(t, input) })
}

func TestUntrustedTextIsInert(t *testing.T) {
	token := rapid.SampledFrom([]string{
		"\n", "\n", "\n\n", " ", "  ", "    ", "\t", "`", "`", "``", "```", "\n```\n", "````", "~~~", "\\", "<img src=x>", "<img src=x>", "<!--",
		"# ", "## ", "- ", "* ", "1. ", "> ", "-", "---", "===", "_", "*", "|", "\n-|-\n", ":", "!", "[", "]", "(", ")", "](", "![a](b)", `"`,
		"a", "茶", "http://example.com/", "www.example.com/", "@example.com", "\r", "\u00a0",
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, tokens := range rapid.SliceOfN(rapid.SliceOfN(token, 1, 24), 10, 10).Draw(t, "inputs") {
			requireInert(t, strings.Join(tokens, ""))
		}
	})
}

func TestEscapeMarkdownPreservesSafeMarkup(t *testing.T) {
	for input, expected := range map[string]string{
		"```sh\n# a <comment>\n```":         "<pre><code class=\"language-sh\"># a &lt;comment&gt;\n</code></pre>",
		"````\n```\nnested\n```\n````":      "<pre><code>```\nnested\n```\n</code></pre>",
		"see [the docs](https://a.example)": `<a href="https://a.example">the docs</a>`,
		"list:\n- **one**\n- `a | <b>`":     "<li><strong>one</strong></li>\n<li><code>a | &lt;b&gt;</code></li>",
		"\n\nx\n\na | b\n-|-\n`c|d` | e":    "<td><code>c|d</code></td>",
	} {
		p := &page{Snapshot: &snapshot.Snapshot{}}
		p.writeList([]string{"s1: " + escapeMarkdown(input)})
		require.Contains(t, renderHTML(t, renderers[1], p.body.String()), expected)
	}
}
