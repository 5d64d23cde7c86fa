package prompt

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/workspace/attach"
	"sansheng/internal/workspace/attach/attachtest"
	"sansheng/internal/workspace/attach/convert"
)

func TestWorkbookPreviewHasHeadAndTailOfEachSheet(t *testing.T) {
	for _, rowCount := range []int{500, 12_000} { // the workbook's text omits the middle of the larger sheet
		rows := [][]any{{"order", "total"}}
		for i := range rowCount {
			rows = append(rows, []any{fmt.Sprint("order", i), 1000 + i})
		}
		content := string(attachtest.BuildXLSX(
			attachtest.Sheet{Name: "Sales", Rows: append(rows, nil, []any{"refunds excluded"})},
			attachtest.Sheet{Name: "Rates", Rows: [][]any{{"EUR", 7.8}}},
		))
		var workbookText strings.Builder
		_, err := convert.ExtractText(t.Context(), convert.Source{
			Content:   io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))),
			SaveSheet: func(name string, _ io.Reader) (string, error) { return name + ".csv", nil },
		}, &workbookText)
		require.NoError(t, err)
		snap := openSnapshot(t)
		note := attach.Note{Path: "inputs/a.xlsx", TextPath: attach.GetTextPath("inputs/a.xlsx"), SheetPaths: []string{"Sales.csv", "Rates.csv"}}
		storeBase(t, snap, map[string]string{note.Path: content, note.TextPath: workbookText.String()})
		snap.Request.Notes = storeJSON(t, snap, []attach.Note{note})

		_, preview, _ := strings.Cut(mustBuildText(t, snap, draftTurn), `## Sheet "Sales"`)
		preview, _, isFound := strings.Cut(preview, "As CSV: Rates.csv\n\nEUR,7.8\n")

		require.True(t, isFound)
		require.Contains(t, preview, "order,total\norder0,1000\n")
		require.Contains(t, preview, fmt.Sprintf("order%d,%d\n\nrefunds excluded\n", rowCount-1, 999+rowCount))
		require.Equal(t, 1, strings.Count(preview, "[rows omitted"))
		require.Less(t, len(preview), maxPreviewBytes)
	}
}
