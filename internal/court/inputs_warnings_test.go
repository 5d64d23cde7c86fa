package court_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/court"
	"sansheng/internal/court/courttest"
	"sansheng/internal/edict"
)

func TestIssueWarnsOfUnreadAttachments(t *testing.T) {
	c := courttest.New(t, writeTodoScript)
	files := map[string]string{"a.csv": "id\n1\x00\n", "readable.txt": "text"}
	for i := range 11 {
		files[fmt.Sprintf("b%02d.xlsx", i)] = "not a workbook"
	}

	view := c.Issue(court.Request{Text: "Review this", Files: []string{createFileTree(t, files)}})

	require.Len(t, view.Warnings, 11)
	require.Regexp(t, `a\.csv.*NUL bytes, first on line 2`, view.Warnings[0])
	require.Regexp(t, `b00\.xlsx.*not really a XLSX file`, view.Warnings[1])
	require.Regexp(t, `\(2\): .*b09\.xlsx, .*b10\.xlsx\.$`, view.Warnings[10])
	c.WaitForState(view.ID, edict.Done)
	events, err := c.Records.ListEvents(t.Context(), view.ID, 0)
	require.NoError(t, err)
	for i, warning := range view.Warnings {
		require.Equal(t, warning, events[i].Text)
	}
}
