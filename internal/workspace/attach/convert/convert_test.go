package convert

import (
	"context"
	"io"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

type extraction struct {
	Result
	text   string
	sheets map[string]string
	err    error
}

func extract[B []byte | string](ctx context.Context, name string, content B) extraction {
	var text strings.Builder
	result := extraction{sheets: map[string]string{}}
	result.Result, result.err = ExtractText(ctx, Source{
		Name:    name,
		Content: io.NewSectionReader(strings.NewReader(string(content)), 0, int64(len(content))),
		BaseURL: &url.URL{Scheme: "https", Host: "example.com", Path: "/docs/"},
		SaveSheet: func(name string, csv io.Reader) (string, error) {
			table, err := io.ReadAll(csv)
			result.sheets[name] = string(table)
			return name + ".csv", err
		},
	}, &text)
	result.text = text.String()
	return result
}

// requireWarnings asserts that the document was read, with exactly the expected warnings.
func (e extraction) requireWarnings(t *testing.T, expected ...i18n.Code) {
	t.Helper()
	require.NoError(t, e.err)
	require.Len(t, e.Warnings, len(expected))
	for i, warning := range e.Warnings {
		require.True(t, expected[i].Is(warning), warning)
	}
}

func encode(t *testing.T, enc encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := enc.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestEncodings(t *testing.T) {
	const table = "地区,销售额,备注\r\n华东,1200.5,第一季度增长明显\r\n华北,800,受天气影响有所下降\r\n"
	english := strings.Repeat("The price of the tea and the coffee is on the menu.\n", 3000)
	for name, test := range map[string]struct {
		enc     encoding.Encoding
		text    string
		guessed bool
	}{
		"UTF-8 with a mark":  {unicode.UTF8BOM, table, false},
		"UTF-16 LE":          {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), table + "𠮷", false},
		"UTF-16 BE":          {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), table, false},
		"GB18030":            {simplifiedchinese.GB18030, strings.Repeat(table, 5) + "𠮷€", false},
		"names in English":   {simplifiedchinese.GB18030, english + "张三 李四 王伟\n" + english, true},
		"Big5":               {traditionalchinese.Big5, strings.Repeat("我們是一個大的國家，各部應當按時呈報。\n", 9), false},
		"Western Windows":    {charmap.Windows1252, "café au lait;3 €\n" + english[:520], true},
		"starts like bitmap": {unicode.UTF8BOM, "BMW,3\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			actual := extract(t.Context(), "a.csv", encode(t, test.enc, test.text))
			require.Equal(t, test.text, actual.text)
			if test.guessed {
				actual.requireWarnings(t, i18n.AttachEncodingGuessed)
			} else {
				actual.requireWarnings(t)
			}
		})
	}
	require.True(t, extract(t.Context(), "a.csv", "BMW,"+table).IsPlain)

	invalidUTF8Result := extract(t.Context(), "a.log", strings.Repeat(table, 2)+"\xe5\x8d\n")
	invalidUTF8Result.requireWarnings(t, i18n.AttachInvalidBytes)
	require.ErrorContains(t, invalidUTF8Result.Warnings[0], "line 7")
	require.Contains(t, invalidUTF8Result.text, table)
}

func TestUnreadableDocumentErrors(t *testing.T) {
	const ole2Signature = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00"
	encrypted := strings.Replace(string(attachtest.BuildPDF("secret")), "/Root",
		"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<"+strings.Repeat("11", 32)+">/U<"+strings.Repeat("22", 32)+">>>/Root", 1)
	for name, test := range map[string]struct {
		content  string
		expected i18n.Code
	}{
		"empty.txt":   {"", i18n.AttachEmpty},
		"mark.txt":    {"\ufeff", i18n.AttachEmpty},
		"utf16.txt":   {"a\x00b\x00", i18n.AttachBinary},
		"utf32.txt":   {"\xff\xfe\x00\x00a\x00\x00\x00", i18n.AttachBinary},
		"photo.png":   {"\x89PNG\r\n\x1a\n\x00\x00", i18n.AttachUnknownFormat},
		"old.doc":     {ole2Signature, i18n.AttachOldOffice},
		"locked.docx": {ole2Signature, i18n.AttachEncrypted},
		"locked.pdf":  {encrypted, i18n.AttachEncrypted},
		"login.pdf":   {"<html>Sign in</html>", i18n.AttachFormatMismatch},
		"cut.pdf":     {encrypted[:200], i18n.AttachCorrupt},
		"cut.docx":    {string(attachtest.BuildDOCX("a"))[:300], i18n.AttachCorrupt},
		"broken.docx": {string(attachtest.BuildWordXML("<w:p>", nil)), i18n.AttachCorrupt},
		"deep.docx":   {string(attachtest.BuildWordXML(strings.Repeat("<w:tbl>", 300)+strings.Repeat("</w:tbl>", 300), nil)), i18n.AttachCorrupt},
		"deep.html":   {strings.Repeat("<div>", 600), i18n.AttachCorrupt},
		"scan.pdf":    {string(attachtest.BuildPDF(attachtest.ScannedPage)), i18n.AttachScanned},
		"blank.pdf":   {string(attachtest.BuildPDF("")), i18n.AttachNoText},
		"blank.docx":  {string(attachtest.BuildDOCX(" ")), i18n.AttachNoText},
		"blank.xlsx":  {string(attachtest.BuildXLSX(attachtest.Sheet{Name: "a"})), i18n.AttachNoText},
		"app.html":    {"<div id=root></div><script>start()</script>", i18n.AttachNoText},
	} {
		err := extract(t.Context(), name, test.content).err
		require.True(t, test.expected.Is(err) && !i18n.IsInvalid(err), "%s: %v", name, err)
	}
}

func TestPDF(t *testing.T) {
	actual := extract(t.Context(), "misnamed.bin", attachtest.BuildPDF("第一季度营收 1,234.5 万元\nRevenue grew", attachtest.ScannedPage, "", "是"))
	actual.requireWarnings(t, i18n.AttachPartScanned)
	require.ErrorContains(t, actual.Warnings[0], ": 2")
	require.Contains(t, actual.text, "[PDF page 1 of 4]\n第一季度营收 1,234.5 万元\nRevenue grew\n")
	require.Contains(t, actual.text, "[PDF page 4 of 4]\n是\n")

	// The replacement has the same length, so the xref table stays valid.
	pdfWithoutUnicodeMapping := strings.NewReplacer("UniGB-UCS2-H", "Identity-H  ", "(GB1)", "(XYZ)").Replace(string(attachtest.BuildPDF("营收增长")))
	extract(t.Context(), "a.pdf", pdfWithoutUnicodeMapping).requireWarnings(t, i18n.AttachGarbled)

	// PDFium rebuilds the xref table that this insertion invalidates.
	pdfWithLink := strings.Replace(string(attachtest.BuildPDF("Source")), "/MediaBox",
		"/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI(https://example.com/a)>>>>]/MediaBox", 1)
	require.Contains(t, extract(t.Context(), "a.pdf", pdfWithLink).text, "Source\n[link: <https://example.com/a>]")

	require.Equal(t, "一人 office", cleanPDFText("⼀⼈ oﬃce\r\n"))
}

func TestCancellationReturnsContextError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, content := range [][]byte{attachtest.BuildPDF("a"), attachtest.BuildDOCX("a")} {
		require.ErrorIs(t, extract(ctx, "a", content).err, context.Canceled)
	}
	require.NoError(t, extract(t.Context(), "a", attachtest.BuildPDF("a")).err)
}

func TestHTMLExtractsVisibleContent(t *testing.T) {
	actual := extract(t.Context(), "a.html", `<title> Acme  prices</title><style>p{}</style>
		<nav><a href="/about">About</a></nav><h1>Ship faster</h1><script>hidden()</script>
		<div><s>$30</s> $19<sup>99</sup> <span>5</span><span>10</span> <a href="faq#a" aria-label="FAQ"><svg><path/></svg></a></div>
		<img src="data:image/png;base64,AAAA" alt="Logo"><a href="javascript:buy()">Buy</a>
		<table><tr><td><table>
			<tr><th>Plan<th colspan=2><h3>Pro</h3>
			<tr><td>SSO<td><svg class="check"></svg><td><ul><li>a|b<li>c</ul>
		</table></table>`)
	actual.requireWarnings(t)
	require.Equal(t, "Acme prices", actual.Title)
	require.Equal(t, []string{"https://example.com/about", "https://example.com/docs/faq#a"}, actual.Links)
	require.Equal(t, `# Ship faster

~~$30~~ $19^99 5 10 [FAQ](https://example.com/docs/faq#a)

(Logo) Buy

| Plan | Pro | Pro |
|---|---|---|
| SSO | (icon check) | a\|b<br /><br />c |

[About](https://example.com/about)
`, strings.ReplaceAll(actual.text, "<br /><br /><br /><br />", "<br /><br />"))
}

func TestHTMLEncodings(t *testing.T) {
	const page = `<meta charset="gbk"><p>价格</p>`
	for _, content := range []string{
		encode(t, simplifiedchinese.GBK, page),
		page,
		"<!--" + strings.Repeat(" ", 2000) + "--><p>价格",
		encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), page),
	} {
		actual := extract(t.Context(), "a.htm", content)
		actual.requireWarnings(t)
		require.Equal(t, "价格\n", actual.text)
	}
}

func TestHTMLOutputIsBounded(t *testing.T) {
	for _, page := range []string{
		`<table><tr><td colspan=999999999 rowspan=999999999>a`,
		"<table><tr>" + strings.Repeat("<td>a", 5000) + strings.Repeat("<tr><td>b", 5000),
		strings.Repeat("<blockquote>", 400) + strings.Repeat("<p>a", 1000),
	} {
		actual := extract(t.Context(), "a.html", page)
		require.NoError(t, actual.err)
		require.Less(t, len(actual.text), 20*len(page))
	}
}

func FuzzText(f *testing.F) {
	f.Add(`<table><tr><td rowspan=2><a href=a>b</a><td><svg><title>c</title></svg></table><nav><nav>d`)
	f.Add(`<w:tbl><w:tr><w:tc><w:tcPr><w:vMerge/></w:tcPr><w:p><w:r><w:t>a</w:t><w:sym/></w:r></w:p></w:tc></w:tr></w:tbl>`)
	f.Add(`<row r="2"><c r="B2" t="s"><v>0</v></c><c s="1"><f>A1</f><v>1.5</v></c></row><mergeCell ref="B2:B3"/>`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, actual := range []extraction{
			extract(t.Context(), "a.txt", "a"+content),
			extract(t.Context(), "a.html", "a"+content),
			extract(t.Context(), "a.docx", attachtest.BuildWordXML(content, nil)),
			extract(t.Context(), "a.pptx", attachtest.BuildPPTX(content)),
			extract(t.Context(), "a.xlsx", buildRawSheet(t, "", content)),
		} {
			require.True(t, actual.err != nil || actual.IsPlain || actual.text != "" && utf8.ValidString(actual.text))
		}
	})
}
