package templates

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"sansheng/internal/config"
	"sansheng/internal/i18n"
	"sansheng/internal/support/testutil"
)

func TestRenderedValueIsOneLiteralWordInBash(t *testing.T) {
	bashPath := testutil.RequireProgram(t, "bash")
	const check = `NAME={{v}}; export OTHER={{v}}; printf '<%s>' {{v}} "a {{v}}" 'a {{ v }}' --x={{v}}{{v}} "$(printf %s. {{v}})" "$NAME" "$OTHER" {{unset}} '{{{{'`
	for _, value := range []string{"plain", "two  words", `it's "quoted"`, "$HOME `echo a` $(echo b); echo c", `a\`, "*", "~", "{a,b}", "行\n二", "{{v}}"} {
		command, err := renderCheck(check, map[string]string{"v": value})
		require.NoError(t, err)
		output, err := exec.CommandContext(t.Context(), bashPath, "-c", command).Output()
		require.NoError(t, err, command)
		expected := ""
		for _, word := range []string{value, "a " + value, "a " + value, "--x=" + value + value, value + ".", value, value, "{{"} {
			expected += "<" + word + ">"
		}
		require.Equal(t, expected, string(output))
	}
}

func TestRenderCheckRejectsEvaluatedPlaceholder(t *testing.T) {
	for _, check := range []string{
		"echo $(( {{v}} ))", "[[ {{v}} -eq 1 ]]", "echo ${a:-{{v}}}", "echo ${{v}}", `echo \{{v}}`, "echo `echo {{v}}`", "echo $'{{v}}'", "true # {{v}}",
		"cat <<END\n{{v}}\nEND", "eval echo {{v}}", "env bash -ec 'echo {{v}}'", "a[{{v}}]=1", "{{v}}=1", "declare -i n={{v}}",
	} {
		_, err := renderCheck(check, nil)
		require.True(t, i18n.CheckPlaceholderContext.Is(err), "%s: %v", check, err)
	}
	for _, check := range []string{"bash check.sh {{v}}", "grep -c {{v}} < {{v}}", "[ {{v}} -eq 1 ]"} {
		_, err := renderCheck(check, nil)
		require.NoError(t, err, check)
	}
}

func TestFrontMatterChecksAndGlobs(t *testing.T) {
	template, err := parseTemplate("fix", `---
params: [{name: module}, {name: extra, optional: true}]
checks: ["pytest tests/{{module}}.py {{extra}}"]
protect: ["*.lock", "tests/{{module}}.py", "{{extra}}/**"]
---
Fix it`)
	require.NoError(t, err)
	rendered, err := template.Render(map[string]string{"module": "a b"})
	require.NoError(t, err)
	require.Equal(t, Content{"Fix it", []string{"pytest tests/'a b'.py "}, []string{"*.lock", "tests/a b.py"}, nil}, rendered.Content)

	_, err = parseTemplate("fix", "---\nchecks: ['echo (']\n---\nFix it")
	require.True(t, i18n.CheckSyntax.Is(err), err)
	_, err = parseTemplate("fix", "---\nparams: []\nchecks: ['echo {{v}}']\n---\nFix it")
	require.True(t, i18n.PlaceholderUndeclared.Is(err), err)
}

func TestSavePreservesChecksAndGlobs(t *testing.T) {
	checkGenerator := rapid.SampledFrom([]string{
		"true", "go list -f '{{range .Deps}}{{.}}{{end}}'", "cat <<END\n---\n  a: b\nEND\n", "  pytest # test", "[ -f a ]", "! grep 'a: b' x", "echo '{{{x}}}'", "a\r\nb", "a\n\tb \n\n",
	})
	globGenerator := rapid.SampledFrom([]string{"*.lock", "{{name}}/a", "{a,b}", "null", "1.0", "[id]", "#a", "文 档", "{{a,b},c}", "- a", "? a"})
	rapid.Check(t, func(r *rapid.T) {
		expected := Content{"Fix the test", rapid.SliceOfN(checkGenerator, 1, 3).Draw(r, "checks"), rapid.SliceOfN(globGenerator, 1, 3).Draw(r, "globs"), new(rapid.IntRange(1, 8).Draw(r, "candidates"))}
		library := NewLibrary(config.Home(t.TempDir()))
		template, err := library.Save("fix", "Fix", expected, map[string]string{"subject": "test"})
		require.NoError(r, err)
		rendered, err := template.Render(map[string]string{"subject": "build"})
		require.NoError(r, err)
		expected.Text = "Fix the build"
		require.Equal(r, expected, rendered.Content)
	})
}
