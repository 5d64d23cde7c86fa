package convert

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

func buildODT(body string) []byte {
	return attachtest.ReplaceParts(nil, map[string]string{
		"mimetype": "application/vnd.oasis.opendocument.text",
		"styles.xml": `<office:document-styles><office:styles>
			<style:style style:name="Void" style:family="text"><style:text-properties style:text-line-through-style="solid"/></style:style>
			<text:outline-style><text:outline-level-style text:level="1" style:num-format="I" style:num-suffix="."/></text:outline-style>
			</office:styles><office:master-styles><style:master-page><style:footer><text:p>Draft</text:p></style:footer></style:master-page>
			</office:master-styles></office:document-styles>`,
		"content.xml": `<office:document-content xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><office:automatic-styles>
			<style:style style:name="T1" style:family="text" style:parent-style-name="Void"/>
			<style:style style:name="T2" style:family="text"><style:text-properties style:text-position="super 58%"/></style:style>
			<style:style style:name="T3" style:family="text"><style:text-properties style:text-position="-33% 58%"/></style:style>
			<style:style style:name="T4" style:family="text"><style:text-properties style:font-name="Wingdings1"/></style:style>
			<text:list-style style:name="L1"><text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>
			<text:list-level-style-number text:level="2" style:num-format="a" text:display-levels="2"/></text:list-style>
			</office:automatic-styles><office:body><office:text>` + body + `</office:text></office:body></office:document-content>`,
	})
}

const odtBody = `
	<office:forms><form:form><form:checkbox form:id="c1" form:label="Paid" form:current-state="checked"/></form:form></office:forms>
	<text:tracked-changes><text:changed-region><text:deletion><text:p>gone</text:p></text:deletion></text:changed-region></text:tracked-changes>
	<text:h text:outline-level="1">Terms of <text:date>1 May</text:date></text:h>
	<text:p><text:span text:style-name="T1">$30</text:span> 19<text:span text:style-name="T2">1</text:span><text:s text:c="2"/>CO<text:span
		text:style-name="T3">2</text:span> <text:span text:style-name="T4">&#xF0FC;</text:span> <draw:control draw:control="c1"/></text:p>
	<text:p><text:a xlink:href="https://example.com/">500</text:a><text:note><text:note-citation>1</text:note-citation><text:note-body>
		<text:p>Net.</text:p></text:note-body></text:note><office:annotation><dc:creator>Li</dc:creator><dc:date>2026</dc:date><text:p>Why?</text:p></office:annotation></text:p>
	<text:list text:style-name="L1"><text:list-item><text:p>one</text:p><text:list><text:list-item><text:p>sub</text:p></text:list-item></text:list></text:list-item></text:list>
	<text:list text:style-name="L1" text:continue-numbering="true"><text:list-item><text:p>two</text:p></text:list-item></text:list>
	<table:table><table:table-header-rows><table:table-row>
		<table:table-cell table:number-rows-spanned="2"><text:p>north</text:p></table:table-cell>
		<table:table-cell table:number-columns-spanned="2"><text:p>a|b</text:p></table:table-cell><table:covered-table-cell/>
	</table:table-row></table:table-header-rows><table:table-row>
		<table:covered-table-cell/><table:table-cell table:number-columns-repeated="2"><text:p>7</text:p></table:table-cell>
	</table:table-row></table:table>
	<text:p><draw:frame><draw:object/><svg:title>chart</svg:title></draw:frame></text:p>`

func TestODTContent(t *testing.T) {
	actual := extract(t.Context(), "a.odt", buildODT(odtBody))
	actual.requireWarnings(t, i18n.AttachTrackedChanges, i18n.AttachEmbedded)
	require.Equal(t, `# I. Terms of 1 May

~~$30~~ 19^(1)  CO_(2) ✓ ☒ Paid

[500](https://example.com/) [note: Net.] [comment: Li: Why?]

1. one

  1.a sub

2. two

| north | a\|b |  |
| --- | --- | --- |
| north | 7 | 7 |

[embedded object, not read]

[page footer: Draft]

`, actual.text)
}

func TestODTErrors(t *testing.T) {
	encrypted := attachtest.ReplaceParts(buildODT(""), map[string]string{"META-INF/manifest.xml": "<manifest><entry><encryption-data/></entry></manifest>"})
	require.True(t, i18n.AttachEncrypted.Is(extract(t.Context(), "a.odt", encrypted).err))
	require.True(t, i18n.AttachCorrupt.Is(extract(t.Context(), "a.odt", buildODT("<text:p>")).err))
	repeated := `<table><table-row number-rows-repeated="999999999"><table-cell number-columns-repeated="900"/></table-row></table>`
	require.True(t, i18n.AttachTextTooLong.Is(extract(t.Context(), "a.odt", buildODT(repeated)).err))
}

func FuzzODT(f *testing.F) {
	f.Add(odtBody)
	f.Fuzz(func(t *testing.T, body string) {
		actual := extract(t.Context(), "a.odt", buildODT(body))
		require.True(t, actual.err != nil || utf8.ValidString(actual.text))
	})
}
