package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSearchShowsTextAroundLateMatch(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a.js": strings.Repeat("茶", 2000) + "needle(1)" + strings.Repeat("茶", 2000)})
	text := mustCall(t, execCtx, "search", `{"pattern":"needle"}`)
	require.Regexp(t, `^a.js:1: …茶+needle\(1\)茶+…$`, text)
	require.Less(t, len(text), maxMatchLength+20)
}

func TestSearchPrefersSourceToHistory(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{
		"inputs/.git-history/branch.diff": strings.Repeat("+needle\n", 150), "src/a.py": strings.Repeat("needle\n", 50),
	})
	text := mustCall(t, execCtx, "search", `{"pattern":"needle"}`)
	require.Equal(t, 50, strings.Count(text, "src/a.py:"))
	require.Contains(t, text, "src/a.py:50: needle\n[50 matching lines in 1 file]\n[Not shown: 150 matching lines in 1 file of inputs/.git-history;")
	require.NotContains(t, text, "+needle")
	require.Contains(t, mustCall(t, execCtx, "search", `{"pattern":"needle","path":"inputs/.git-history"}`), "branch.diff:1: +needle")
}

func TestSearchSelectsPaths(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a.py": "x\nx", "src/b.py": "x", "src/c.go": "x", "app/[id]/d.ts": "x"})
	for arguments, expected := range map[string]string{
		`"path":"*.py"`:              "a.py\nsrc/b.py\n[3 matching lines in 2 files]",
		`"path":"src","glob":"*.py"`: "src/b.py",
		`"glob":"src/**/*.{go,rs}"`:  "src/c.go",
		`"glob":"!*.{py,go}"`:        "app/[id]/d.ts",
		`"path":"app/[id]"`:          "app/[id]/d.ts",
	} {
		require.Equal(t, expected, mustCall(t, execCtx, "search", `{"pattern":"x","files_only":true,`+arguments+`}`), arguments)
	}
	for arguments, expected := range map[string]string{
		`"path":"lib"`: `no file or directory "lib"`, `"path":"*.rs"`: "matches no file", `"glob":"../*"`: "is invalid", `"context":51`: "from 0 to 50",
	} {
		require.Contains(t, mustFail(t, execCtx, "search", `{"pattern":"x",`+arguments+`}`), expected)
	}
}

func TestSearchShowsContextOnce(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a": "x\nx\n3\nx\n5\n6\n7\nx", "b": "1\nx\n"})
	require.Equal(t, "a:1: x\na:2: x\na-3- 3\na:4: x\na-5- 5\n--\na-7- 7\na:8: x\n--\nb-1- 1\nb:2: x\n[5 matching lines in 2 files]",
		mustCall(t, execCtx, "search", `{"pattern":"x","context":1}`))
}

func TestSearchBoundsResultAndCount(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a": strings.Repeat("x\n", 2*maxCountedMatches), "b": strings.Repeat("y\n"+generateLines(60), 100)})
	require.Contains(t, mustCall(t, execCtx, "search", `{"pattern":"x"}`), "[at least 10001 matching lines")
	text := mustCall(t, execCtx, "search", `{"pattern":"y","context":20}`)
	require.Less(t, len(text), PageSize+2000)
	require.Contains(t, text, "[100 matching lines in 1 file; the first ")
}

func TestSearchSeesEditedText(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a": "one"})
	require.Equal(t, "(no matches)", mustCall(t, execCtx, "search", `{"pattern":"two"}`))
	mustCall(t, execCtx, "edit_file", `{"path":"a","old":"one","new":"two"}`)
	require.Equal(t, "a:1: two", mustCall(t, execCtx, "search", `{"pattern":"two"}`))
}

func TestPrefilterLosesNoMatch(t *testing.T) {
	join := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 12), func(drawn []string) string { return strings.Join(drawn, "") })
	}
	expressions := join("k", "S", "é", "茶", "|", "|", "(?i)", "(?i)", "(?-i)", "(k|sé)", "(ks)+", "s?", "(kk)*", "[Kk]", ".", "^", "$", `\n`)
	texts := join("k", "K", "\u212a", "s", "S", "\u017f", "é", "É", "茶", "\n", "\n", "\r\n")
	rapid.Check(t, func(t *rapid.T) {
		pattern, err := compileSearchPattern(expressions.Draw(t, "expression"))
		require.NoError(t, err)
		text := strings.Join(rapid.SliceOfN(texts, 0, 20).Draw(t, "text"), "\n")
		var expected, actual []lineSpan
		span := lineSpan{}
		for line := range strings.Lines(text) {
			span = lineSpan{number: span.number + 1, start: span.end, end: span.end + len(line)}
			if pattern.MatchString(trimLineEnd(line)) {
				expected = append(expected, span)
			}
		}
		for line := range pattern.findLines(text) {
			actual = append(actual, line)
		}
		require.Equal(t, expected, actual)
	})
}

func TestTextCacheEvictsOldestText(t *testing.T) {
	cache := newTextCache(2 * (cacheEntryBytes + 1))
	cache.add("a", "1")
	cache.add("b", "2")
	cache.add("c", "3")
	require.Equal(t, []string{"2", "3"}, cache.entries.Values())
}
