package benchutil

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSelect(t *testing.T) {
	items := []string{"langgraph/flat", "langgraphjs/flat", "code-split", "code-gaps"}
	getName := func(item string) string { return item }
	for list, expected := range map[string][]string{
		"":                       items,
		"langgraph":              {"langgraph/flat"},
		"code":                   {"code-split", "code-gaps"},
		"code-gaps, langgraphjs": {"langgraphjs/flat", "code-gaps"},
	} {
		actual, err := Select(list, items, getName)
		require.NoError(t, err, list)
		require.Equal(t, expected, actual, list)
	}

	_, err := Select("code,lang", items, getName)
	require.ErrorContains(t, err, `"lang" is unknown; choose from langgraph/flat`)
}

func TestBuildEnvRemovesUserSettings(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "user-key")
	t.Setenv("SANSHENG_HOME", "user-home")
	t.Setenv("UNRELATED", "kept")

	env := BuildEnv("SANSHENG_HOME=temporary")

	require.Subset(t, env, []string{"SANSHENG_HOME=temporary", "UNRELATED=kept"})
	require.NotContains(t, env, "OPENAI_API_KEY=user-key")
	require.NotContains(t, env, "SANSHENG_HOME=user-home")
}

func TestFormatTablePadsAndEscapesCells(t *testing.T) {
	actual := FormatTable([][]string{{"Task", "Result"}, {"a", "x|y"}})
	require.Equal(t, "| Task | Result |\n| ---- | ------ |\n| a    | x\\|y   |", actual)
}
