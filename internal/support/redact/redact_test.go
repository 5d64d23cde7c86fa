package redact

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExact(t *testing.T) {
	for name, test := range map[string]struct {
		text, expected string
		secrets        []string
	}{
		"empty secret":          {"text", "text", []string{""}},
		"repeated":              {"a keykey b key", "a ## b #", []string{"key"}},
		"prefix of another":     {"a token-long b", "a # b", []string{"token", "token-long"}},
		"overlapping":           {"(abcdef)", "(#)", []string{"cdef", "abcd"}},
		"escaped":               {`a+%22b a%20%22b a \"b`, "# # #", []string{`a "b`}},
		"secret in replacement": {"key", "#", []string{"key", "#"}},
		"fragment":              {"0123456789", "0123456789", []string{"0123456789abcdef"}},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, test.expected, Exact(test.text, "#", test.secrets)) })
	}
}

func TestHeuristic(t *testing.T) {
	for text, expected := range map[string]string{
		"key=0123456789abcdef":   "key=#",
		"key 456789AB is wrong":  "key # is wrong",
		"key 0123...cdef":        "key #",
		"key sk-unrelated-value": "key #",
		"model 012 not found":    "model 012 not found",
	} {
		require.Equal(t, expected, Heuristic(text, "#", []string{"0123456789abcdef"}), text)
	}
}
