package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestFailedEditGivesCountLineAndNearestMatch(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a.py": generateLines(50) + "def total(rows):\n\treturn sum(rows)\n" + generateLines(2), "b": "aaa"})
	require.Equal(t, "\"old\" does not occur in a.py (0 matches). The nearest match is at line 51:\n51\tdef total(rows):\n52\t\treturn sum(rows)",
		mustFail(t, execCtx, "edit_file", `{"path":"a.py","old":"def total(row):\n    return sum(row)","new":""}`))
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"a.py","old":"value_37 = compute(x)","new":""}`), "at line 37:")
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"a.py","old":"zzz","new":""}`), "No line is similar")
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"a.py","old":"compute(2)","new":""}`), "2 times, at lines 2, 54;")
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"b","old":"aa","new":""}`), "2 times")
}

func TestEditReplacesAll(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a": "x\ny\nx\n", "b": strings.Repeat("x", maxOccurrences+1)})
	require.Equal(t, "Edited a: 2 replacements, at lines 1, 3.", mustCall(t, execCtx, "edit_file", `{"path":"a","old":"x","new":"xx","replace_all":true}`))
	require.Equal(t, "xx\ny\nxx\n", readContent(t, execCtx, "a"))
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"b","old":"x","new":"y","replace_all":true}`), "more than 100000 times")
}

func TestWritesPreserveMixedLineEnds(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{"a": "a\r\nb\r\nc\nd\ne\r\n", "lf": "a\n"})
	mustCall(t, execCtx, "edit_file", `{"path":"a","old":"a\nb","new":"a\n1\nb"}`)
	mustCall(t, execCtx, "edit_file", `{"path":"a","old":"d","new":"d\r\n2"}`)
	require.Equal(t, "a\r\n1\r\nb\r\nc\nd\n2\ne\r\n", readContent(t, execCtx, "a"))
	mustCall(t, execCtx, "write_file", `{"path":"a","content":"a\nB\nc\nd\ne\nf\n"}`)
	require.Equal(t, "a\r\nB\r\nc\nd\ne\r\nf\r\n", readContent(t, execCtx, "a"))
	require.Contains(t, mustCall(t, execCtx, "write_file", `{"path":"lf","content":"b\r\n"}`), "keeps its own line ends")
	require.Equal(t, "b\n", readContent(t, execCtx, "lf"))
}

func TestCopyLineEndsChangesOnlyLineEnds(t *testing.T) {
	texts := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a", "茶", "\n", "\r\n"})), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		original, replacement := texts.Draw(t, "original"), texts.Draw(t, "replacement")
		require.Equal(t, normalizeLineEnds(replacement), normalizeLineEnds(copyLineEnds(original, replacement)))
		require.Equal(t, original, copyLineEnds(original, normalizeLineEnds(original)))
	})
}
