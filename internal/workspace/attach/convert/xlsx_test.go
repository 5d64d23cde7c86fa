package convert

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

// buildRawSheet returns a workbook with one sheet, named "a", from the XML of its settings and its rows. Shared string 0 is
// "shared", and style 1 is a date.
func buildRawSheet(t *testing.T, settings, rows string) []byte {
	t.Helper()
	book := attachtest.BuildXLSX(attachtest.Sheet{Name: "a", Rows: [][]any{{"shared", time.Now()}}})
	in, err := zip.NewReader(bytes.NewReader(book), int64(len(book)))
	require.NoError(t, err)
	var changed bytes.Buffer
	out := zip.NewWriter(&changed)
	for _, part := range in.File {
		content := map[string]string{
			"xl/sheet1.xml":   "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
			"xl/workbook.xml": "<workbook>" + settings + `<sheets><sheet name="a" id="rId1"/></sheets></workbook>`,
		}[part.Name]
		if content == "" {
			require.NoError(t, out.Copy(part))
			continue
		}
		w, err := out.Create(part.Name)
		require.NoError(t, err)
		_, err = io.WriteString(w, content)
		require.NoError(t, err)
	}
	require.NoError(t, out.Close())
	return changed.Bytes()
}

func TestXLSXNumberFormats(t *testing.T) {
	for _, test := range []struct{ stored, format, expected string }{
		{"1234.5678", `#,##0.00`, "1234.5678"},
		{"0.30000000000000004", "General", "0.30000000000000004"},
		{"1.1000000000000001", "0.0", "1.1"},
		{"1.5E-5", "0.00E+00", "0.000015"},
		{"123456789012345678", "0", "123456789012345678"},
		{"501", "00000", "00501"},
		{"0.125", "0%", "0.125"},
		{"-5", `[Red]0 "days"`, "-5"},
		{"5", `General" days"`, "5"},
		{"5", `_-[$USD]\ * #,##0_-`, "5"},
		{"45352", `yyyy"年"m"月"d"日"`, "2024-03-01"},
		{"45352", `[$-F800]dddd\,\ mmmm\ dd`, "2024-03-01"},
		{"45352.75", "mmm", "2024-03-01 18:00:00"},
		{"45352", "d/m/yy h:mm AM/PM", "2024-03-01 00:00:00"},
		{"45352.999999999", "d/m/yy", "2024-03-02"},
		{"1", "d/m/yy", "1900-01-01"},
		{"0.39583333333333331", "h:mm", "09:30:00"},
		{"1.25", "[h]:mm", "30:00:00"},
		{"0.00001736111", "mm:ss.0", "00:00:01.5"},
	} {
		book := attachtest.BuildXLSX(attachtest.Sheet{Name: "a", Rows: [][]any{{attachtest.FormattedNumber{Number: test.stored, Format: test.format}}}})
		require.Equal(t, test.expected+"\n", extract(t.Context(), "a.xlsx", book).sheets["a"], test)
	}
	actual := extract(t.Context(), "a.xlsx", buildRawSheet(t, `<workbookPr date1904="1"/>`, `<row><c s="1"><v>43890</v></c></row>`))
	require.Equal(t, "2024-03-01\n", actual.sheets["a"])
}

func TestXLSXCellPositions(t *testing.T) {
	actual := extract(t.Context(), "a.xlsx", buildRawSheet(t, "", `
		<row r="2"><c r="B2" t="inlineStr"><is><r><t>a_x000A_</t></r><r><t>b</t></r><rPh><t>guide</t></rPh></is></c></row>
		<row><c t="s"><v>0</v></c><c t="b"><v>1</v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c t="str"><f>""</f><v></v></c></row>
		<row r="1000"><c r="Z1000" s="1"/></row>`))
	actual.requireWarnings(t)
	require.Equal(t, ",,\n,\"a\nb\",\nshared,TRUE,#DIV/0!\n", actual.sheets["a"])
}

func TestXLSXHiddenContentWarnings(t *testing.T) {
	actual := extract(t.Context(), "a.xlsx", attachtest.BuildXLSX(attachtest.Sheet{
		Name: "a", Hidden: true, MergedRanges: []string{"B1:B2", "A1:A2"},
		Rows: [][]any{{"north", 100, attachtest.Formula{Text: "B1*2", Result: "200"}}, {nil, nil, attachtest.Formula{Text: "C1+1"}}, {nil, 1}},
	}))
	actual.requireWarnings(t, i18n.AttachHiddenSheet, i18n.AttachUncomputed)
	require.Equal(t, "north,100,200\nnorth,,=C1+1\n,1,\n", actual.sheets["a"])
	require.ErrorContains(t, actual.Warnings[1], "C2")
	require.Contains(t, actual.text, "Merged cells: B1:B2, A1:A2")

	actual = extract(t.Context(), "a.xlsx", buildRawSheet(t, `<calcPr fullCalcOnLoad="1"/>`, `<row hidden="1"><c><f>2+2</f><v>0</v></c></row>`))
	actual.requireWarnings(t, i18n.AttachHiddenCells, i18n.AttachUncomputed)
	require.Equal(t, "=2+2\n", actual.sheets["a"])
}

func TestXLSXTruncatesOnlyPreview(t *testing.T) {
	actual := extract(t.Context(), "a.xlsx", buildRawSheet(t, "", strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 30_000)))
	require.Len(t, actual.sheets["a"], 30_000*len("shared\n"))
	require.Contains(t, actual.text, "30000 rows")
	require.Contains(t, actual.text, "shared\n[rows omitted; the CSV has all of them]\nshared\n")
}

func TestXLSXRejectsDecompressionBombs(t *testing.T) {
	err := extract(t.Context(), "a.xlsx", buildRawSheet(t, "", strings.Repeat(" ", minUnpackedSize))).err
	require.True(t, i18n.AttachDecompressionLimit.Is(err) && i18n.IsInvalid(err), err)
	err = extract(t.Context(), "a.xlsx", buildRawSheet(t, "", `<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>`)).err
	require.True(t, i18n.AttachTextTooLong.Is(err) && i18n.IsInvalid(err), err)
}

func TestXLSXRoundTrip(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.StringMatching(`[a-z销,"\n <&]{1,12}`).Draw(r, "text")
		number := rapid.Float64().Draw(r, "number")
		timestamp := time.Unix(rapid.Int64Range(0, 4e9).Draw(r, "timestamp")|1, 0).UTC()
		actual := extract(t.Context(), "a.xlsx", attachtest.BuildXLSX(attachtest.Sheet{Name: "a", Rows: [][]any{{text, number, timestamp}}}))
		row, err := csv.NewReader(strings.NewReader(actual.sheets["a"])).Read()
		require.NoError(r, err)
		parsed, err := strconv.ParseFloat(row[1], 64)
		require.NoError(r, err)
		require.Equal(r, []any{text, number, timestamp.Format(time.DateTime)}, []any{row[0], parsed, row[2]})
	})
}
