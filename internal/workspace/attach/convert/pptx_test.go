package convert

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

const chartXML = `<chartSpace><chart><title><tx><rich><p><r><t>Sales</t></r></p></rich></tx></title><plotArea><barChart><ser>` +
	`<tx><strRef><f>B1</f><strCache><pt idx="0"><v>2026</v></pt></strCache></strRef></tx>` +
	`<cat><strRef><strCache><pt idx="0"><v>North</v></pt><pt idx="1"><v>East</v></pt><pt idx="2"><v>South</v></pt></strCache></strRef></cat>` +
	`<val><numRef><numCache><pt idx="0"><v>4.2999999999999998</v></pt><pt idx="2"><v>12</v></pt></numCache></numRef></val>` +
	`</ser></barChart></plotArea></chart></chartSpace>`

func TestPPTXContent(t *testing.T) {
	const cell = `<a:tc><a:txBody><a:p><a:r><a:t>a|b</a:t></a:r></a:p><a:p><a:r><a:t>7</a:t></a:r></a:p></a:txBody></a:tc>`
	content := attachtest.BuildPPTX(attachtest.FormatPlaceholder("ctrTitle", "结论"), attachtest.FormatPlaceholder("title", "Results")+
		attachtest.FormatPlaceholder("sldNum", "99")+
		`<p:grpSp><p:sp><p:txBody><a:p><a:pPr lvl="1"/><a:r><a:t>See </a:t></a:r><a:r><a:rPr><a:hlinkClick r:id="rId1"/></a:rPr><a:t>this</a:t></a:r></a:p></p:txBody></p:sp></p:grpSp>`+
		`<a:tbl><a:tr>`+cell+`<a:tc/></a:tr></a:tbl><chart r:id="rId2"/><relIds r:dm="rId4"/><p:oleObj/>`)
	actual := extract(t.Context(), "a.pptx", attachtest.ReplaceParts(content, map[string]string{
		"ppt/_rels/presentation.xml.rels": attachtest.FormatRelationships([2]string{"slide", "slide2.xml"}, [2]string{"theme", "theme.xml"}, [2]string{"slide", "slide1.xml"}),
		"ppt/_rels/slide2.xml.rels": attachtest.FormatRelationships([2]string{"hyperlink", "https://example.com/a"},
			[2]string{"chart", "chart.xml"}, [2]string{"notesSlide", "notes.xml"}, [2]string{"diagramData", "data.xml"}),
		"ppt/chart.xml": chartXML,
		"ppt/data.xml":  `<dataModel><pt><t><p><r><t>Plan</t></r></p></t></pt><pt><t><p/></t></pt><pt><t><p><r><t>Ship</t></r></p></t></pt></dataModel>`,
		"ppt/notes.xml": attachtest.FormatSlide(attachtest.FormatPlaceholder("body", "Up 12%")),
	}))
	actual.requireWarnings(t, i18n.AttachEmbedded)
	require.Equal(t, `[slide 1 of 2]
# Results
  See [this](https://example.com/a)

| a\|b<br>7 |  |
| --- | --- |

[chart: Sales]
2026: North = 4.3; South = 12
[diagram: Plan; Ship]
[embedded object, not read]
[notes]
Up 12%

[slide 2 of 2]
# 结论

`, actual.text)
}
