package skills

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var descriptionCases = map[string]string{
	"description: Brew tea.":                                     "Brew tea.",
	"description: Use when: tea, PR #12, \"hot\"":                `Use when: tea, PR #12, "hot"`,
	`description: "Say \"tea\": now" # why`:                      `Say "tea": now`,
	`description: 'It''s tea'`:                                   "It's tea",
	`description: "Tea" or "coffee": either`:                     `"Tea" or "coffee": either`,
	"description: >-\n  Brew\n\n  tea.\nlicense: MIT":            "Brew tea.",
	"description: |\n  Brew:\n  - tea":                           "Brew: - tea",
	"description:\n  Brew\n  tea.":                               "Brew tea.",
	"Description: [beta] 泡茶\x1b":                                 "[beta] 泡茶",
	"metadata:\n  description: no\nhint: [a] [b\ndescription: y": "y",
	"allowed-tools: Bash(*)":                                     "",
}

func TestParseManifest(t *testing.T) {
	for frontMatter, description := range descriptionCases {
		text := "---\nname: tea # short\n" + frontMatter + "\n--- \n\n# Tea\n\n---\nname: no\n"
		utf16Text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for _, saved := range []string{text, "\n" + text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), utf16Text} {
			m, err := parseManifest([]byte(saved))
			require.NoError(t, err)
			require.Equal(t, manifest{"tea", description, "# Tea\n\n---\nname: no"}, m, frontMatter)
		}
	}
	require.Equal(t, "Only text", ExtractBody([]byte("Only text\n")))
}

func FuzzManifest(f *testing.F) {
	for frontMatter := range descriptionCases {
		f.Add("---\n" + frontMatter + "\n---\nbody")
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, _ := parseManifest([]byte(text))
		require.True(t, utf8.ValidString(m.description))
		require.LessOrEqual(t, len(m.description), maxDescriptionBytes)
		require.NotContains(t, m.description, "\n")
	})
}
