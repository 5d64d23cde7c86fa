package documents

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEscapeMarkdown(t *testing.T) {
	for input, expected := range map[string]string{
		"<script>x</script>":            `\<script>x\</script>`,
		`\\<b>`:                         `\\\<b>`,
		"![](https://example.com/leak)": `!\[](https://example.com/leak)`,
		"ok\n## Checks\n---":            "ok\n\\## Checks\n\\---",
		"```\nnever closed":             "\n```\nnever closed\n```",
		"\x1b[2Jcleared":                `\[2Jcleared`,
		"**run** `todo add <text>`":     "**run** `todo add <text>`",
		"```sh\n# a <comment>\n```":     "\n```sh\n# a <comment>\n```",
	} {
		require.Equal(t, expected, escapeMarkdown(input))
	}
	require.Equal(t, "``````\na\n```\nb\n``````", formatCodeBlock("a\n```\nb"))
}
