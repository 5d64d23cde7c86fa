package textutil

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTruncateEachGivesUnusedBytesToLongTexts(t *testing.T) {
	require.Equal(t, []string{"aaaaaaa…", "bb"}, TruncateEach([]string{strings.Repeat("a", 50), "bb"}, 12))
}

func TestTruncateEachRespectsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts, limit := rapid.SliceOf(rapid.String()).Draw(t, "texts"), rapid.IntRange(0, 200).Draw(t, "limit")
		truncated := strings.Join(TruncateEach(texts, limit), "")
		require.LessOrEqual(t, len(truncated), limit)
		if joined := strings.Join(texts, ""); len(joined) <= limit {
			require.Equal(t, joined, truncated)
		}
	})
}
