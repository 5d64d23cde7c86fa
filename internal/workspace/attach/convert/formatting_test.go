package convert

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/workspace/attach/attachtest"
)

func TestDOCXMeaningfulFormatting(t *testing.T) {
	buildStyledRun := func(properties, text string) string {
		return "<w:r><w:rPr>" + properties + "</w:rPr><w:t>" + text + "</w:t></w:r>"
	}
	buildField := func(data string) string {
		return `<w:r><w:fldChar w:fldCharType="begin"><w:ffData>` + data + `</w:ffData></w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>`
	}
	const raised, lowered = `<w:vertAlign w:val="superscript"/>`, `<w:vertAlign w:val="subscript"/>`
	for _, test := range []struct{ properties, content, expected string }{
		{"", buildStyledRun("<w:strike/>", "1") + buildStyledRun("<w:dstrike/>", "00") + buildRun(" 80"), "~~100~~ 80"},
		{"", buildStyledRun(`<w:rStyle w:val="child"/>`, "void"), "~~void~~"},
		{`<w:pStyle w:val="struck"/>`, buildRun("old") + buildStyledRun(`<w:strike w:val="0"/>`, "new"), "~~old~~new"},
		{"", buildStyledRun(raised, "1") + buildRun("500 CO") + buildStyledRun(lowered, "2"), "^(1)500 CO_(2)"},
		{"", buildRun("5 ") + buildStyledRun(`<w:rFonts w:ascii="Symbol"/>`, "m\uf0b3") + buildRun("g"), "5 μ≥g"},
		{"", buildStyledRun(`<w:rFonts w:ascii="Wingdings"/>`, "üA") + `<w:r><w:sym w:font="Wingdings 2" w:char="F04F"/></w:r>`, "✓[wingdings 0x41]✗"},
		{"", buildField(`<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>`) + buildRun("Yes ") +
			buildField(`<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>`) + buildRun("No"), "☒Yes ☐No"},
		{"", buildRun("Pay in ") + buildField(`<w:ddList><w:result w:val="1"/><w:listEntry w:val="USD"/><w:listEntry w:val="EUR"/></w:ddList>`), "Pay in EUR"},
		{`<w:numPr><w:numId w:val="1"/></w:numPr>`, buildRun("done"), "- ☑ done"},
		{"", buildStyledRun("<w:strike/>", "a") + "<w:r><w:ruby>" + buildStyledRun("<w:strike/>", "字") + "</w:ruby></w:r>", "~~a~~~~字~~"},
	} {
		actual := extract(t.Context(), "a.docx", attachtest.BuildWordXML(buildParagraph(test.properties, test.content), map[string]string{
			"styles": `<w:style w:styleId="struck"><w:rPr><w:strike/></w:rPr></w:style><w:style w:styleId="child"><w:basedOn w:val="struck"/></w:style>`,
			"numbering": `<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/><w:lvlText w:val="&#xF0FE;"/>` +
				`<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr></w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>`,
		}))
		actual.requireWarnings(t)
		require.Equal(t, test.expected+"\n\n", actual.text)
	}
}

func TestPPTXMeaningfulFormatting(t *testing.T) {
	actual := extract(t.Context(), "a.pptx", attachtest.BuildPPTX(`<p:sp><p:txBody><a:p>`+
		`<a:pPr><a:buFont typeface="Wingdings"/><a:buChar char="ü"/></a:pPr>`+
		`<a:r><a:rPr strike="sngStrike"/><a:t>$30</a:t></a:r><a:r><a:rPr strike="noStrike" baseline="0"/><a:t> $19</a:t></a:r>`+
		`<a:r><a:rPr baseline="30000"/><a:t>99</a:t></a:r><a:r><a:t> H</a:t></a:r><a:r><a:rPr baseline="-25000"/><a:t>2</a:t></a:r>`+
		`<a:r><a:rPr><a:sym typeface="Wingdings"/></a:rPr><a:t> no &#xF0FB;</a:t></a:r>`+
		`<a:r><a:rPr><a:latin typeface="Symbol"/></a:rPr><a:t> D</a:t></a:r></a:p></p:txBody></p:sp>`))
	actual.requireWarnings(t)
	require.Equal(t, "[slide 1 of 1]\n✓ ~~$30~~ $19^(99) H_(2) no ✗ Δ\n\n", actual.text)
}

func TestSymbolFontCodes(t *testing.T) {
	require.Equal(t, "Ωω≤±×≠…↵™√∑∫", decodeSymbols("Symbol", "Ww\u00a3\u00b1\u00b4\u00b9\u00bc\u00bf\u00d4\u00d6\u00e5\u00f2"))
	require.Equal(t, "Wü", decodeSymbols("Arial", "Wü"))
}
