package convert

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

func drawText(x, y float64, text string) attachtest.PDFText {
	return attachtest.PDFText{X: x, Y: y, FontSize: 10, Text: text}
}

// drawStatement draws rows of a date, a description and two amounts. The amounts are right-aligned, far from the start of
// their left-aligned headers.
func drawStatement(hasHeader bool, rows ...[4]string) (texts []attachtest.PDFText) {
	if hasHeader {
		texts = append(texts, drawText(50, 700, "Date"), drawText(120, 700, "Details"), drawText(300, 700, "Paid in"), drawText(400, 700, "Paid out"))
	}
	for i, row := range rows {
		for column, x := range []float64{50, 120, 390 - 5*float64(len(row[2])), 490 - 5*float64(len(row[3]))} {
			if row[column] != "" {
				texts = append(texts, drawText(x, float64(685-15*i), row[column]))
			}
		}
	}
	return texts
}

func extractPages(t *testing.T, pages ...[]attachtest.PDFText) string {
	t.Helper()
	var contents []string
	for _, texts := range pages {
		contents = append(contents, attachtest.DrawPage(texts...))
	}
	actual := extract(t.Context(), "a.pdf", attachtest.BuildPDF(contents...))
	actual.requireWarnings(t)
	return actual.text
}

func TestPDFFigureKeepsItsColumn(t *testing.T) {
	byRow := drawStatement(true, [4]string{"1 May", "Transfer", "300", ""}, [4]string{"", "from savings", "", ""},
		[4]string{"2 May", "Transfer", "", "300"}, [4]string{"3 May", "工资", "1,250.50", ""}, [4]string{"", "", "", "300"})
	byColumn := slices.SortedStableFunc(slices.Values(byRow), func(a, b attachtest.PDFText) int { return cmp.Compare(a.X, b.X) })
	continuation := drawStatement(false, [4]string{"9 May", "Rent", "", "950"})
	for _, texts := range [][]attachtest.PDFText{byRow, byColumn} {
		require.Equal(t, `[PDF page 1 of 2]
Statement

| Date | Details | Paid in | Paid out |
| --- | --- | --- | --- |
| 1 May | Transfer | 300 |  |
|  | from savings |  |  |
| 2 May | Transfer |  | 300 |
| 3 May | 工资 | 1,250.50 |  |
|  |  |  | 300 |

[PDF page 2 of 2]
| 9 May | Rent |  | 950 |
| --- | --- | --- | --- |

`, extractPages(t, append([]attachtest.PDFText{drawText(50, 730, "Statement")}, texts...), continuation))
	}
}

func TestPDFEmptyColumnKeepsItsHeader(t *testing.T) {
	actual := extractPages(t, drawStatement(true, [4]string{"1 May", "Transfer", "300", ""}))
	require.Contains(t, actual, "| Date | Details | Paid in | Paid out |\n| --- | --- | --- | --- |\n| 1 May | Transfer | 300 |  |\n")
}

func TestPDFCentredHeaderJoinsLeftAlignedFigures(t *testing.T) {
	actual := extractPages(t, []attachtest.PDFText{
		drawText(50, 700, "City"), drawText(180, 700, "Staff"), drawText(280, 700, "Sites"),
		drawText(50, 685, "Lyon"), drawText(150, 685, "150"), drawText(250, 685, "2"),
		drawText(50, 670, "Nice"), drawText(150, 670, "7"), drawText(250, 670, "11"),
	})
	require.Contains(t, actual, "| City | Staff | Sites |\n| --- | --- | --- |\n| Lyon | 150 | 2 |\n| Nice | 7 | 11 |\n")
}

func TestPDFDotLeadersSeparateCells(t *testing.T) {
	actual := extractPages(t, []attachtest.PDFText{drawText(50, 700, "Rent .......... 950"), drawText(50, 685, "Heating ....... 120")})
	require.Contains(t, actual, "| Rent | 950 |\n| --- | --- |\n| Heating | 120 |\n")
}

func TestPDFSmallCapitalsStayOneWord(t *testing.T) {
	actual := extractPages(t, []attachtest.PDFText{drawText(50, 700, "E"), {X: 55, Y: 700, FontSize: 8, Text: "STIMATED"}})
	require.Contains(t, actual, "\nESTIMATED\n")
}

func TestPDFScriptDoesNotJoinFigure(t *testing.T) {
	drawScript := func(x, y float64, text string) attachtest.PDFText {
		return attachtest.PDFText{X: x, Y: y, FontSize: 6, Text: text}
	}
	actual := extractPages(t, []attachtest.PDFText{
		drawScript(50, 704, "1"), drawText(58, 700, "83,190,556"),
		drawText(50, 680, "It was 4,200"), drawScript(110, 684, "12"), drawText(121, 680, "in all"),
		drawText(50, 660, "CO"), drawScript(60, 658, "2"),
	})
	require.Equal(t, "[PDF page 1 of 1]\n^(1) 83,190,556\nIt was 4,200^(12) in all\nCO_(2)\n\n", actual)
}

func TestPDFTwoColumnProseKeepsReadingOrder(t *testing.T) {
	for _, lineCount := range []int{3, 20} {
		var texts []attachtest.PDFText
		var expected []string
		for _, x := range []float64{50, 320} {
			for i := range lineCount {
				line := fmt.Sprintf("this is line %d of the column that starts at %g", i, x)
				if x == 50 && i == 1 {
					line = "in 2019"
				}
				texts, expected = append(texts, drawText(x, float64(700-12*i), line)), append(expected, line)
			}
		}
		require.Equal(t, "[PDF page 1 of 1]\n"+strings.Join(expected, "\n")+"\n\n", extractPages(t, texts))
	}
}

func TestPDFPageImageLimit(t *testing.T) {
	content := attachtest.BuildPDF(attachtest.ScannedPage, attachtest.ScannedPage)
	var savedNames []string
	result, err := ExtractText(t.Context(), Source{
		Content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), RemainingPageImages: new(1),
		SaveFile: func(name string, _ []byte) (string, error) {
			savedNames = append(savedNames, name)
			return name, nil
		},
	}, io.Discard)
	extraction{Result: result, err: err}.requireWarnings(t, i18n.AttachPagesAsImages, i18n.AttachPartScanned, i18n.AttachPageImageLimit)
	require.Equal(t, []string{"page-1.jpg"}, savedNames)
}
