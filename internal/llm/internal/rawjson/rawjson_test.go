package rawjson

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIsSet(t *testing.T) {
	for _, raw := range []string{"", "null", "false", "0", `""`, "[]", "{}"} {
		require.False(t, IsSet(json.RawMessage(raw)), raw)
	}
	for _, raw := range []string{"true", "1", `"0"`, "[0]", `{"a":null}`} {
		require.True(t, IsSet(json.RawMessage(raw)), raw)
	}
}

func TestCanonicalizeIsStableAcrossStorage(t *testing.T) {
	for raw, expected := range map[string]string{
		`{ "b": "<a> & b", "a": 1.0 }`: `{"b":"<a> & b","a":1.0}`,
		`"\\u003c \u4e2d"`:             `"\\u003c \u4e2d"`,
		"\"\u2028\"":                   "\"\u2028\"",
	} {
		require.Equal(t, expected, string(Canonicalize(json.RawMessage(raw))))
		stored, err := json.Marshal(json.RawMessage(raw))
		require.NoError(t, err)
		require.Equal(t, expected, string(Canonicalize(stored)))
	}
	require.Equal(t, `{ "a":`, string(Canonicalize(json.RawMessage(`{ "a":`))))
}

func TestCutValue(t *testing.T) {
	for value, expected := range map[string]string{
		`{"a":"}\",]"}`: `{"a":"}\",]"}`,
		`{"a":[1, ], }`: `{"a":[1]}`,
		"[\"a\nb\"]":    `["a\u000ab"]`,
		`["\\"]`:        `["\\"]`,
	} {
		repaired, length := CutValue(value + ` and {}`)
		require.Equal(t, expected, string(repaired))
		require.Equal(t, len(value), length)

		_, length = CutValue(value[:len(value)-1])
		require.Zero(t, length, value)
	}
}

func TestScannerClosesAtLastByte(t *testing.T) {
	const text = `{"a":["\"}",{}]}`
	var scanner Scanner
	for i := range len(text) {
		require.False(t, scanner.IsClosed(), text[:i])
		scanner.Scan(text[i : i+1])
	}
	require.True(t, scanner.IsClosed())
}
