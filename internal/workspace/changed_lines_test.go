package workspace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCountChangedLines(t *testing.T) {
	for content, expected := range map[string]int{
		"a\nb\nc\n":                 0,
		"a\nB\nc\n":                 2,
		"a\nb\nc\n-- d\n++ e\n":     2,
		"":                          3,
		"\x00":                      1,
		strings.Repeat("\x00", 640): 10,
	} {
		w := newFixture(t, fileContents{"a.txt": "a\nb\nc\n"}).open("")
		require.NoError(t, w.Write("a.txt", []byte(content)))
		lineCount, err := w.CountChangedLines(t.Context(), w.OwnChanges())
		require.NoError(t, err)
		require.Equal(t, expected, lineCount, "%q", content)
	}
}
