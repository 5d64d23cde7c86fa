package workspace

import (
	"testing"

	"github.com/stretchr/testify/require"

	"sansheng/internal/edict"
)

func TestMergeLines(t *testing.T) {
	const base, conflict = "a\nb\nc\n", ""
	for name, test := range map[string]struct{ first, second, expected string }{
		"different lines":            {"A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"},
		"adjacent lines":             {"A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n"},
		"same edit and one more":     {"A\nb\nc\n", "A\nb\nC\n", "A\nb\nC\n"},
		"deletion and edit":          {"b\nc\n", "a\nb\nC\n", "b\nC\n"},
		"same line":                  {"A\nb\nc\n", "X\nb\nc\n", conflict},
		"edit of a deleted line":     {"a\nc\n", "a\nB\nc\n", conflict},
		"insertions at one position": {base + "d\n", base + "e\n", conflict},
		"append after no newline":    {"a\nb\nc", base + "d\n", conflict},
		"binary":                     {"A\nb\nc\n\x00", "a\nB\nc\n", conflict},
	} {
		t.Run(name, func(t *testing.T) {
			for _, versions := range [][]string{{test.first, test.second}, {test.second, test.first}} {
				merged, isClean := mergeLines([]byte(base), []byte(versions[0]), []byte(versions[1]))
				require.Equal(t, test.expected != conflict, isClean)
				require.Equal(t, test.expected, string(merged))
			}
		})
	}
}

func TestOpenMergesConcurrentLayers(t *testing.T) {
	f := newFixture(t, fileContents{"merged": "a\nb\nc\n", "conflicting": "a\n"})
	sealLayer := func(contents fileContents) edict.Hash {
		w := f.open("")
		for path, content := range contents {
			require.NoError(t, w.Write(path, []byte(content)))
		}
		return f.seal(w)
	}
	first := sealLayer(fileContents{"merged": "A\nb\nc\n", "conflicting": "first\n"})
	second := sealLayer(fileContents{"merged": "a\nb\nC\n", "conflicting": "second\n"})

	w := f.open("", first, second)

	require.Equal(t, fileContents{"merged": "A\nb\nC\n", "conflicting": "first\n"}, f.readContents(w))
	require.Equal(t, []string{"conflicting"}, w.Conflicts().Paths())
}
