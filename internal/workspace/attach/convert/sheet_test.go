package convert

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

func buildSheetArchive(t *testing.T, parts map[string]string) []byte {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for name, text := range parts {
		w, err := archive.Create(name)
		require.NoError(t, err)
		_, err = io.WriteString(w, text)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return content.Bytes()
}

// formatPartRelationships returns relationships to parts that are named for their kinds.
func formatPartRelationships(kinds ...string) string {
	text := "<Relationships>"
	for _, kind := range kinds {
		text += `<Relationship Id="` + kind + `" Type="/` + kind + `" Target="` + kind + `.xml"/>`
	}
	return text + "</Relationships>"
}

func TestNumberFormatUnits(t *testing.T) {
	for _, test := range []struct{ stored, format, expected string }{
		{"100", `"€"#,##0.00`, "€"},
		{"100", `¥#,##0`, "¥"},
		{"100", `[$¥-411]#,##0`, "¥ JPY"},
		{"100", `[$¥-804]#,##0`, "¥ CNY"},
		{"100", `#,##0.00\ [$€-407];[Red]\-#,##0.00\ [$€-407]`, "€"},
		{"-100", `_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`, "$"},
		{"-100", `0\ \k\g;@`, "kg"},
		{"-100", `0" Dr";0" Cr"`, "Cr"},
		{"0", `"Yes";;"No"`, "No"},
		{"3", `0.0"万元"`, "万元"},
		{"3", `General" km/h"`, "km/h"},
		{"1500000", `0.0,,"M"`, `unscaled value, displayed with format 0.0,,"M"`},
		{"15000", `0\.0000"万"`, `unscaled value, displayed with format 0\.0000"万"`},
		{"-100", `#,##0.00_);[Red]\(#,##0.00\)`, ""},
		{"0", `#,##0;\-#,##0;"-"`, ""},
		{"100", `0.00E+00`, ""},
		{"100", `# ?/?`, ""},
		{"100", `0.0%`, ""},
		{"100", `@`, ""},
		{"100", `General`, ""},
		{"100", `G/標準`, ""},
	} {
		require.Equal(t, test.expected, parseFormat(test.format).units.getUnit(test.stored), test.format)
	}
}

func TestXLSXCurrenciesAreAnnotatedAndCSVIsPlain(t *testing.T) {
	actual := extract(t.Context(), "a.xlsx", attachtest.BuildXLSX(attachtest.Sheet{Name: "a", Rows: [][]any{
		{"Paris", attachtest.FormattedNumber{Number: "100", Format: `"€"0`}},
		{"Tokyo", attachtest.FormattedNumber{Number: "100", Format: `"¥"0`}},
		{"Lyon", attachtest.FormattedNumber{Number: "7.5", Format: `"€"0`}},
	}}))
	actual.requireWarnings(t)
	require.Equal(t, map[string]string{"a": "Paris,100\nTokyo,100\nLyon,7.5\n", "a.annotations": ",€\n,¥\n,€\n"}, actual.sheets)
	require.Contains(t, actual.text, "the same row and column of a.annotations.csv.\n")
	require.Contains(t, actual.text, "{€} in B1 and 1 more in that column; {¥} in B2.\n\nParis,100 {€}\nTokyo,100 {¥}\n")
}

func TestXLSXFontsCommentsAndControls(t *testing.T) {
	actual := extract(t.Context(), "a.xlsx", buildSheetArchive(t, map[string]string{
		"_rels/.rels":                   formatPartRelationships("officeDocument"),
		"officeDocument.xml":            `<workbook><sheets><sheet name="a" id="worksheet"/></sheets></workbook>`,
		"_rels/officeDocument.xml.rels": formatPartRelationships("worksheet", "styles", "sharedStrings"),
		"_rels/worksheet.xml.rels":      formatPartRelationships("comments", "vmlDrawing", "drawing", "ctrlProp"),
		"ctrlProp.xml":                  `<formControlPr checked="Checked"/>`,
		"styles.xml": `<styleSheet><fonts><font><strike val="0"/></font><font><strike/></font><font><name val="Wingdings"/></font></fonts>
			<cellXfs><xf/><xf fontId="1"/><xf fontId="2"/></cellXfs></styleSheet>`,
		"sharedStrings.xml": `<sst><si><t>ü</t></si><si><r><rPr><strike/></rPr><t>May</t></r><r><rPr/><t> June</t></r></si>
			<si><r><t>û</t></r><r><rPr><rFont val="Arial"/></rPr><t> late</t></r></si></sst>`,
		"worksheet.xml": `<worksheet><row><c s="1"><v>5</v></c><c s="2" t="s"><v>0</v></c><c t="s"><v>0</v></c></row>
			<row><c t="s"><v>1</v></c><c s="2" t="s"><v>2</v></c></row>
			<AlternateContent><controls><control shapeId="7" id="ctrlProp"><row>1</row></control></controls></AlternateContent></worksheet>`,
		"comments.xml": `<comments><comment ref="A1"><text><r><t>refunded</t></r></text></comment></comments>`,
		"vmlDrawing.xml": `<xml><shape><ClientData ObjectType="Note"/></shape>
			<shape id="shape_0"><ClientData ObjectType="Checkbox"><Anchor>2, 5, 2, 0, 3, 0, 3, 0</Anchor></ClientData></shape>
			<shape><textbox><div><font>Paid<br></font></div></textbox><ClientData ObjectType="Checkbox">
			<Anchor>0, 5, 1, 18, 1, 0, 3, 1</Anchor><Checked>1</Checked></ClientData></shape>
			<shape><ClientData ObjectType="Checkbox"><Anchor>1, 5, 2, 0, 2, 0, 3, 0</Anchor></ClientData></shape></xml>`,
		"drawing.xml": `<wsDr><pic/><sp><txBody><p><r><t>Draft</t></r></p></txBody></sp></wsDr>`,
	}))
	actual.requireWarnings(t, i18n.AttachSheetGraphics)
	require.Equal(t, "5,✓,ü\nMay June,✗ late,\n,,\n", actual.sheets["a"])
	require.Contains(t, actual.text, "Text box: Draft\n\n5 {struck through; comment: refunded},✓,ü\n"+
		"May June {partly struck through: May},✗ late,\n{☑ checked: Paid},{☐ unchecked},{☑ checked}\n")
}

func buildODS(t *testing.T, styles, tables string) []byte {
	t.Helper()
	return buildSheetArchive(t, map[string]string{
		"mimetype":    "application/vnd.oasis.opendocument.spreadsheet",
		"content.xml": "<document-content>" + styles + "<spreadsheet>" + tables + "</spreadsheet></document-content>",
	})
}

func TestODS(t *testing.T) {
	actual := extract(t.Context(), "a.ods", buildODS(t, `
		<number-style name="N1"><number/><text> kg</text></number-style><style name="kg" data-style-name="N1"/>
		<style name="struck"><text-properties text-line-through-style="solid"/></style><style name="child" parent-style-name="struck"/>
		<style name="tick"><text-properties font-name="Wingdings"/></style><style name="hidden"><table-properties display="false"/></style>`, `
		<table name="a"><table-column number-columns-repeated="2"/><table-column default-cell-style-name="kg"/>
			<table-row><table-cell number-rows-spanned="2" value-type="string"><p>a<s c="2"/>b</p></table-cell>
				<table-cell value-type="currency" currency="EUR" value="1234.5"><annotation><p>net</p></annotation><p>1.234,50 €</p></table-cell>
				<table-cell value-type="float" value="3"/></table-row>
			<table-row><covered-table-cell/><table-cell value-type="date" date-value="2024-03-01"/><table-cell value-type="time" time-value="PT09H30M00S"/></table-row>
			<table-row-group><table-row number-rows-repeated="2"><table-cell style-name="child" value-type="float" value="7" number-columns-repeated="2"/>
				<table-cell style-name="tick"><p>ü</p></table-cell></table-row></table-row-group>
			<table-row number-rows-repeated="1048000"><table-cell number-columns-repeated="16384"/></table-row></table>
		<table name="b" style-name="hidden"><table-row><table-cell formula="of:=1+1"/></table-row></table>`))
	actual.requireWarnings(t, i18n.AttachHiddenSheet, i18n.AttachUncomputed)
	require.Equal(t, "a  b,1234.5,3\na  b,2024-03-01,09:30:00\n7,7,✓\n7,7,✓\n", actual.sheets["a"])
	require.Equal(t, ",EUR; comment: net,kg\n,,\n"+strings.Repeat("struck through,struck through,\n", 2), actual.sheets["a.annotations"])
	require.Equal(t, "=1+1\n", actual.sheets["b"])
}

func TestODSRepeatCountsAreBounded(t *testing.T) {
	for _, cell := range []string{
		`<table-cell number-columns-repeated="999999999999"><p>a</p></table-cell>`,
		`<table-cell number-columns-repeated="16000" number-rows-spanned="2"/>`,
		`<table-cell><p>` + strings.Repeat(`<s c="999999999"/>`, 100) + `</p></table-cell>`,
	} {
		err := extract(t.Context(), "a.ods", buildODS(t, "", `<table><table-row number-rows-repeated="999999999">`+cell+`</table-row></table>`)).err
		require.True(t, i18n.AttachCorrupt.Is(err) || i18n.IsInvalid(err), err)
	}
}

func TestODSControlLabelsAreBounded(t *testing.T) {
	control := `<forms><checkbox id="c" label="` + strings.Repeat("a", maxRowTextSize/100) + `"/></forms>`
	shapes := "<shapes>" + strings.Repeat(`<control control="c"/>`, 101) + "</shapes>"
	err := extract(t.Context(), "a.ods", buildODS(t, "", "<table>"+control+shapes+"</table>")).err
	require.True(t, i18n.AttachTextTooLong.Is(err), err)
}

// packFields encodes each int as 16 bits, and each string as its bytes.
func packFields(fields ...any) (data []byte) {
	for _, field := range fields {
		switch field := field.(type) {
		case int:
			data = binary.LittleEndian.AppendUint16(data, uint16(field))
		case string:
			data = append(data, field...)
		default:
			data, _ = binary.Append(data, binary.LittleEndian, field)
		}
	}
	return data
}

func buildRecord(kind int, fields ...any) []byte {
	body := packFields(fields...)
	return packFields(kind, len(body), body)
}

func encodeUTF16(text string) []uint16 { return utf16.Encode([]rune(text)) }

// buildXLS returns an OLE2 file with one sheet, named "a". Its records must total less than 4 KB.
func buildXLS(globalRecords, sheetRecords []byte) []byte {
	const sectorSize, streamSize, endOfChain, fatSector, none = 512, 4096, int32(-2), int32(-3), int32(-1)
	begin, end := buildRecord(recordBOF, 0x0600), buildRecord(recordEOF)
	buildGlobals := func(sheetOffset int) []byte {
		return slices.Concat(begin, globalRecords, buildRecord(recordBoundSheet, uint32(sheetOffset), 0, "\x01\x00a"), end)
	}
	pad := func(data []byte, size int) []byte { return append(data, make([]byte, max(size-len(data), 0))...) }
	buildEntry := func(name, kind string, child, firstSector, size int32) []byte {
		return packFields(pad(packFields(encodeUTF16(name)), 64), 2*len(name)+2, kind, "\x01", none, none, child, make([]byte, 36), firstSector, int64(size))
	}
	// Sector 0 is the allocation table, sector 1 is the directory, and the stream follows.
	header := packFields("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", make([]byte, 16), 0x3e, 3, 0xfffe, 9, 6, make([]byte, 10),
		[]int32{1, 1, 0, streamSize, endOfChain, 0, endOfChain, 0, 0}, slices.Repeat([]int32{none}, 108))
	return slices.Concat(header,
		pad(packFields([]int32{fatSector, endOfChain, 3, 4, 5, 6, 7, 8, 9, endOfChain}), sectorSize),
		pad(append(buildEntry("Root Entry", "\x05", 1, endOfChain, 0), buildEntry("Workbook", "\x02", none, 2, streamSize)...), sectorSize),
		pad(slices.Concat(buildGlobals(len(buildGlobals(0))), begin, sheetRecords, end), streamSize))
}

var (
	xlsGlobalRecords = slices.Concat(
		buildRecord(recordFont, 0, 0, make([]byte, 10), "\x01\x00A"), buildRecord(recordFont, 0, 8, make([]byte, 10), "\x01\x00A"),
		buildRecord(recordFormat, 164, 2, "\x01", encodeUTF16("€0")),
		buildRecord(recordXF, 0, 0), buildRecord(recordXF, 1, 164), buildRecord(recordXF, 0, 14),
		// The string changes from one byte to two bytes for each character in the Continue record.
		buildRecord(recordSST, uint32(1), uint32(1), 4, "\x00Q1"), buildRecord(recordContinue, "\x01", encodeUTF16("销售")),
	)
	xlsSheetRecords = slices.Concat(
		buildRecord(recordMulRK, 1, 0, 0, int32(-150<<2|3), 2, int32(45352<<2|2), 1),
		buildRecord(recordLabelSST, 0, 0, 0, uint32(0)), buildRecord(recordNumber, 0, 1, 1, 12.5),
		buildRecord(recordFormula, 2, 0, 0, 0, 0, 0, 0xffff), buildRecord(recordString, 2, "\x00ok"),
		buildRecord(recordFormula4, 2, 1, 0, math.Float64bits(11)), buildRecord(recordBoolErr, 3, 0, 0, "\x07\x01"),
		buildRecord(recordObj, 0x15, 18, objectNote, 7), buildRecord(recordTextObject, make([]byte, 10), 3),
		buildRecord(recordContinue, "\x00net"), buildRecord(recordNote, 3, 1, 0, 7),
		buildRecord(recordDrawing, 0, 0xf010, 18, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0),
		buildRecord(recordObj, 0x15, 18, objectCheckBox, 8, make([]byte, 14), 0x0a, 2, 1, 0x0a, 2, 0, 0, 0),
		buildRecord(recordDrawing, 0, 0xf010, 18, 0, 0, 0, 0, 0, 250, 1, 0, 2, 0),
		buildRecord(recordObj, 0x15, 18, objectCheckBox, 9, make([]byte, 14), 0x0a, 2, 1, 0x12, 2, 0, 0, 0),
	)
)

func TestXLS(t *testing.T) {
	actual := extract(t.Context(), "a.xls", buildXLS(xlsGlobalRecords, xlsSheetRecords))
	actual.requireWarnings(t)
	require.Equal(t, "Q1销售,12.5\n-1.5,2024-03-01\nok,11\n#DIV/0!,\n", actual.sheets["a"])
	require.Equal(t, "☑ checked,€; struck through\n☐ unchecked,\n,\n,comment: net\n", actual.sheets["a.annotations"])
}

func TestUnreadableXLSErrors(t *testing.T) {
	for name, test := range map[string]struct {
		content  []byte
		expected i18n.Code
	}{
		"encrypted":        {buildXLS(buildRecord(recordFilePass), nil), i18n.AttachEncrypted},
		"truncated file":   {buildXLS(xlsGlobalRecords, xlsSheetRecords)[:1600], i18n.AttachCorrupt},
		"truncated record": {buildXLS(nil, buildRecord(recordNumber, 0, 0, 0)), i18n.AttachCorrupt},
		"missing string":   {buildXLS(nil, xlsSheetRecords), i18n.AttachCorrupt},
		"no cells":         {buildXLS(nil, nil), i18n.AttachNoText},
	} {
		err := extract(t.Context(), "a.xls", test.content).err
		require.True(t, test.expected.Is(err), "%s: %v", name, err)
	}
}

func FuzzSpreadsheets(f *testing.F) {
	f.Add(xlsGlobalRecords, xlsSheetRecords, `<table><table-row><table-cell><p>a<span>b</span></p></table-cell></table-row></table>`, `[$€-407]0;"a"`)
	f.Fuzz(func(t *testing.T, globalRecords, sheetRecords []byte, tables, formatCode string) {
		parseFormat(formatCode)
		for _, content := range [][]byte{buildXLS(globalRecords, sheetRecords), buildODS(t, "", tables)} {
			actual := extract(t.Context(), "a", content)
			require.True(t, actual.err != nil || actual.text != "" && utf8.ValidString(actual.text))
		}
	})
}
