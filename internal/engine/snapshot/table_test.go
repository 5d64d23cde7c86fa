package snapshot

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSampleTableCountsRowsAndNotLines(t *testing.T) {
	content := "id;note\r\n" + strings.Repeat("1,5;\"two\r\nlines\"\r\n", 20) + "\r\n2;5\" disk"

	sample := sampleTable([]byte(content), true)

	require.Equal(t, 22, sample.RowCount)
	require.Equal(t, "id;note", sample.Head[0])
	require.Equal(t, []string{"1,5;\"two\r\nlines\"", "1,5;\"two\r\nlines\"", `2;5" disk`}, sample.Tail)
}

func TestSampleTableOfPrefixHasNoCount(t *testing.T) {
	require.Equal(t, TableSample{Head: strings.Fields("1 2 3 4 5 6")}, sampleTable([]byte("1\n2\n3\n4\n5\n6\n7\n8"), false))
}

func TestSampleTableRejectsUnclosedQuote(t *testing.T) {
	require.Zero(t, sampleTable([]byte("a,b\n1,\"open\n"+strings.Repeat("2,3\n", 5000)), true))
}

func FuzzSampleTable(f *testing.F) {
	f.Add("a,b\n\"1\n\",2\n")
	f.Fuzz(func(t *testing.T, content string) {
		sample := sampleTable([]byte(content), true)
		rows := slices.Concat(sample.Head, sample.Tail)
		require.Len(t, rows, min(sample.RowCount, headRowCount+tailRowCount))
		for _, row := range rows {
			require.Contains(t, content, row)
		}
	})
}
