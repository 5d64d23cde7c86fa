package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

func buildRun(text string) string { return "<w:r><w:t>" + text + "</w:t></w:r>" }

func buildParagraph(properties, content string) string {
	return "<w:p><w:pPr>" + properties + "</w:pPr>" + content + "</w:p>"
}

func TestDOCXListNumbering(t *testing.T) {
	item := func(list, level int, text string) string {
		return buildParagraph(fmt.Sprintf(`<w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr>`, level, list), buildRun(text))
	}
	level := func(index int, format, pattern string) string {
		return fmt.Sprintf(`<w:lvl w:ilvl="%d"><w:start w:val="1"/><w:numFmt w:val="%s"/><w:lvlText w:val="%s"/></w:lvl>`, index, format, pattern)
	}
	actual := extract(t.Context(), "a.docx", attachtest.BuildWordXML(
		buildParagraph(`<w:pStyle w:val="mine"/>`, buildRun("总则"))+item(1, 1, "a")+item(1, 1, "b")+item(1, 2, "c")+
			item(1, 0, "付款")+item(1, 1, "d")+item(2, 0, "附件")+item(0, 0, "no list"),
		map[string]string{
			"styles": `<w:style w:styleId="2"><w:name w:val="heading 2"/><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>` +
				`<w:style w:styleId="mine"><w:basedOn w:val="2"/></w:style>`,
			"numbering": `<w:abstractNum w:abstractNumId="0">` +
				level(0, "chineseCounting", "第%1条") + level(1, "lowerRoman", "(%2)") + level(2, "bullet", "o") + `</w:abstractNum>` +
				`<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>` +
				`<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="21"/></w:lvlOverride></w:num>`,
		}))
	actual.requireWarnings(t)
	require.Equal(t, []string{"## 第一条 总则", "  (i) a", "  (ii) b", "    - c", "第二条 付款", "  (i) d", "第二十一条 附件", "no list", ""},
		strings.Split(actual.text, "\n\n"))
}

func TestDOCXTrackedChangesAndFootnotes(t *testing.T) {
	actual := extract(t.Context(), "a.docx", attachtest.BuildWordXML(
		buildParagraph(`<w:tabs><w:tab/></w:tabs>`, buildRun("Pay in ")+`<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>`+buildRun("60")+`</w:ins>`+
			`<w:moveFrom>`+buildRun("moved")+`</w:moveFrom><w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id="2"/></w:r>`+
			`<w:r><w:rPr><w:strike/></w:rPr><w:t>never</w:t></w:r><w:r><w:rPr><w:strike w:val="0"/></w:rPr><w:t>.</w:t></w:r>`),
		map[string]string{"footnotes": `<w:footnote w:id="0"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>` +
			`<w:footnote w:id="2">` + buildParagraph("", buildRun("Days.")) + `</w:footnote>`}))
	actual.requireWarnings(t, i18n.AttachTrackedChanges)
	require.Equal(t, "Pay in 60[^footnote-2]~~never~~.\n\n[^footnote-2]: Days.\n\n", actual.text)
}

func TestDOCXTableColumns(t *testing.T) {
	cell := func(properties, text string) string {
		return "<w:tc><w:tcPr>" + properties + "</w:tcPr>" + buildParagraph("", buildRun(text)) + "</w:tc>"
	}
	actual := extract(t.Context(), "a.docx", attachtest.BuildWordXML("<w:tbl>"+
		"<w:tr>"+cell(`<w:gridSpan w:val="2"/>`, "place")+cell("", "a|b")+"</w:tr>"+
		"<w:tr>"+cell(`<w:vMerge w:val="restart"/>`, "north")+"<w:sdt><w:sdtContent>"+cell("", "x")+"</w:sdtContent></w:sdt>"+cell("", "1")+"</w:tr>"+
		"<w:tr><w:trPr><w:del/></w:trPr>"+cell("", "gone")+"</w:tr>"+
		"<w:tr>"+cell(`<w:vMerge/>`, "")+cell("", "")+cell("", "2")+"</w:tr>"+
		`<w:tr><w:trPr><w:gridBefore w:val="2"/></w:trPr>`+cell("", "3")+"</w:tr></w:tbl>", nil))
	actual.requireWarnings(t, i18n.AttachTrackedChanges)
	require.Equal(t, "| place |  | a\\|b |\n| --- | --- | --- |\n| north | x | 1 |\n| north |  | 2 |\n|  |  | 3 |\n\n", actual.text)
}

func TestDOCXLinksAndSecondaryText(t *testing.T) {
	formatFieldChar := func(kind string) string { return `<w:r><w:fldChar w:fldCharType="` + kind + `"/></w:r>` }
	content := attachtest.BuildWordXML(
		buildParagraph("", `<w:hyperlink r:id="rId1">`+buildRun("one")+`</w:hyperlink>`)+
			buildParagraph("", `<w:fldSimple w:instr=' HYPERLINK "https://example.com/2" '>`+buildRun("two")+`</w:fldSimple>`)+
			buildParagraph("", formatFieldChar("begin")+`<w:r><w:instrText>HYPERLINK "https://exam</w:instrText></w:r>`+
				`<w:r><w:instrText>ple.com/3" \o "tip"</w:instrText></w:r>`+formatFieldChar("separate")+buildRun("three")+formatFieldChar("end"))+
			buildParagraph("", `<w:r><w:drawing><w:txbxContent>`+buildParagraph("", buildRun("box"))+`</w:txbxContent></w:drawing></w:r>`)+
			buildParagraph("", `<w:r><w:drawing><chart r:id="rId2"/></w:drawing></w:r>`), nil)
	actual := extract(t.Context(), "a.docx", attachtest.ReplaceParts(content, map[string]string{
		"word/_rels/document.xml.rels": attachtest.FormatRelationships([2]string{"hyperlink", "https://example.com/1"},
			[2]string{"chart", "chart.xml"}, [2]string{"header", "header.xml"}, [2]string{"footer", "footer.xml"}),
		"word/chart.xml":  chartXML,
		"word/header.xml": "<hdr>" + buildParagraph("", buildRun("top")) + "</hdr>",
		"word/footer.xml": "<ftr>" + buildParagraph("", buildRun("bottom")) + "</ftr>",
	}))
	actual.requireWarnings(t)
	require.Equal(t, "[one](https://example.com/1)\n\n[two](https://example.com/2)\n\nthree <https://example.com/3>\n\n[text box: box]\n\n"+
		"[chart: Sales]\n2026: North = 4.3; South = 12\n\n[page header: top]\n\n[page footer: bottom]\n\n", actual.text)
}
