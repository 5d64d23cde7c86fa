package strictyaml

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type document struct {
	Text  string `json:"text"`
	Items any    `json:"items,omitempty"`
}

func TestDecodeRejectsInvalidSource(t *testing.T) {
	for name, test := range map[string]struct{ source, expected string }{
		"unknown key":         {"text: a\ntxet: b", `[2:1] unknown field "txet"`},
		"duplicate key":       {"text: a\ntext: b", "already defined"},
		"alias":               {"text: &a x\nitems: *a", "line 2 has an alias"},
		"deep flow sequence":  {"items: " + strings.Repeat("[", maxDepth+1), "nested too deeply"},
		"deep block sequence": {"items:\n" + strings.Repeat("- ", 4*maxDepth) + "a", "nested too deeply"},
	} {
		t.Run(name, func(t *testing.T) {
			require.ErrorContains(t, Decode([]byte(test.source), &document{}), test.expected)
		})
	}
}

func TestEncodeWritesLiteralBlocks(t *testing.T) {
	encoded, err := Encode(document{Text: "one\ntwo\n", Items: []string{"a"}})
	require.NoError(t, err)
	require.Equal(t, "text: |\n  one\n  two\nitems:\n  - a\n", string(encoded))
}

func TestEncodeRoundTrips(t *testing.T) {
	for _, text := range []string{
		"", "null", "true", "1.0", "*alias", "a: b", "# comment", "<a> & b", "准奏 😀", " indented\nline", "trailing \nspace\n\n", "a\r\nb", "\ttab", "---\n", `"\`,
	} {
		encoded, err := Encode(document{Text: text})
		require.NoError(t, err)
		var decoded document
		require.NoError(t, Decode(encoded, &decoded), "%s", encoded)
		require.Equal(t, text, decoded.Text, "%s", encoded)
	}
}
