package formats

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

func TestIsProse(t *testing.T) {
	for _, name := range []string{"README.md", "报告.DOCX", "a/b.txt", "requirements.md", "license-review.md", "notice.md", "a.html", "a.rst", "a.pptx", "a.pdf"} {
		assert.True(t, IsProse(name), name)
	}
	for _, name := range []string{"requirements.txt", "dev-requirements.txt", "requirements/base.txt", "CMakeLists.txt", "LICENSE", "LICENSE-MIT.md", "robots.txt", "a.xlsx", "a.go"} {
		assert.False(t, IsProse(name), name)
	}
}

func TestExtractText(t *testing.T) {
	longSheet := attachtest.Sheet{Name: "long", Rows: [][]any{{strings.Repeat("a", 200<<10)}, {1234.5}}}
	for name, test := range map[string]struct{ content, expectedSuffix string }{
		"a.html":  {`<p><a href="https://example.com/a">Price</a>`, "[Price](https://example.com/a)\n"},
		"a.md":    {`<p><a href="https://example.com/a">Price</a>`, "Price</a>"},
		"gbk.txt": {"\xd5\xc5\xc8\xfd \xc0\xee\xcb\xc4 \xcd\xf5\xce\xb0", "张三 李四 王伟"},
		"a.xlsx":  {string(attachtest.BuildXLSX(longSheet, attachtest.Sheet{Name: "b", Rows: [][]any{{7}}})), "1234.5\n\n## Sheet \"b\": 1 rows, 1 columns\n\n7\n\n"},
	} {
		text, err := ExtractText(t.Context(), name, []byte(test.content))
		require.NoError(t, err)
		assert.True(t, strings.HasSuffix(text, test.expectedSuffix), name)
	}
}

func TestExceededLimitStopsConversionAndIsNotInvalid(t *testing.T) {
	longLink := attachtest.FormatRelationships([2]string{"hyperlink", "https://example.com/" + strings.Repeat("a", 1<<20)})
	for name, test := range map[string]struct {
		content  string
		expected i18n.Code
	}{
		"bomb.xlsx":       {replacePart(validXLSX, "xl/sheet1.xml", strings.Repeat(" ", 65<<20)), i18n.AttachDecompressionLimit},
		"token.xlsx":      {replacePart(validXLSX, "xl/sheet1.xml", strings.Repeat(" ", 9<<20)), i18n.AttachXMLLimit},
		"attributes.xlsx": {replacePart(validXLSX, "xl/sheet1.xml", "<a"+strings.Repeat(` b=""`, 1001)+"/>"), i18n.AttachXMLLimit},
		"elements.xlsx":   {replacePart(validXLSX, "xl/styles.xml", "<a>"+strings.Repeat("<b/>", 1<<20)+"</a>"), i18n.AttachXMLLimit},
		"sparse.xlsx":     {replacePart(validXLSX, "xl/sheet1.xml", `<a><row r="9000"><c r="XFD9000"><v>1</v></c></row></a>`), i18n.AttachTextTooLong},
		"links.docx": {replacePart(attachtest.BuildWordXML(strings.Repeat(`<w:hyperlink r:id="rId1"><w:t>a</w:t></w:hyperlink>`, 40), nil),
			"word/_rels/document.xml.rels", longLink), i18n.AttachTextTooLong},
	} {
		_, err := ExtractText(t.Context(), name, []byte(test.content))
		assert.True(t, test.expected.Is(err), "%s: %v", name, err)
		assert.NoError(t, Validate(t.Context(), name, []byte(test.content)), name)
	}
}

func TestDeepNestingStopsConversion(t *testing.T) {
	nesting := strings.Repeat("<a>", 100000)
	for name, content := range map[string]string{
		"a.docx": string(attachtest.BuildWordXML("<w:del>"+nesting, nil)),
		"a.xlsx": replacePart(validXLSX, "xl/sheet1.xml", nesting),
		"a.pptx": string(attachtest.BuildPPTX(nesting)),
	} {
		_, err := ExtractText(t.Context(), name, []byte(content))
		assert.ErrorContains(t, err, "nested too deeply", name)
	}
}

func TestConversionCacheEvictsBySize(t *testing.T) {
	cache := newConversionCache(10)
	for _, text := range []string{"aaaa", "bbbb", "bbbb", "cccc", "larger than the cache"} {
		cache.add(conversionKey{extension: text}, conversion{text: text})
	}
	require.Equal(t, []conversionKey{{extension: "bbbb"}, {extension: "cccc"}}, cache.entries.Keys())
	require.Equal(t, 8, cache.size)
}
