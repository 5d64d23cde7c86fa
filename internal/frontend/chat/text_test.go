package chat

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSplitDropsOnlyBlankParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("a 奏。\n😀"))).Draw(t, "text")
		limits := Limits{MaxTextLength: rapid.IntRange(4, 40).Draw(t, "limit"), EncodedRuneLength: utf8.RuneLen}
		parts := limits.Split(text)
		for _, part := range parts {
			require.LessOrEqual(t, len(part), limits.MaxTextLength)
			require.True(t, utf8.ValidString(part))
			require.NotEmpty(t, strings.TrimSpace(part))
		}
		stripSpace := func(text string) string { return strings.Join(strings.Fields(text), "") }
		require.Equal(t, stripSpace(text), stripSpace(strings.Join(parts, "")))
	})
}

func TestParseCommand(t *testing.T) {
	for text, expected := range map[string]command{
		"/pause e1":               {verbPause, "e1", true},
		" Approve. ":              {verbApprove, "", false},
		"重拟：再短些":                  {verbRedraft, "再短些", false},
		"／取消\u3000e1":             {verbCancel, "e1", true},
		"/start":                  {verbHelp, "", true},
		"/answer .env is missing": {verbAnswer, ".env is missing", true},
		"start":                   {},
		"取消订单的流程":                 {},
	} {
		require.Equal(t, expected, parseCommand(text), text)
	}
}

func FuzzParseCommand(f *testing.F) {
	f.Add("/重拟： 短些")
	f.Fuzz(func(t *testing.T, text string) { require.Contains(t, text, parseCommand(text).argument) })
}
