package workspace

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"
	"pgregory.net/rapid"

	"sansheng/internal/workspace/attach/attachtest"
)

func TestDiffChangeKinds(t *testing.T) {
	w := newFixture(t, fileContents{"edited.txt": "a\nb\n", "gone.txt": "old\n"}).open("")
	require.NoError(t, w.Write("edited.txt", []byte("a\nc")))
	require.NoError(t, w.Remove("gone.txt"))
	require.NoError(t, w.Write("logo.png", []byte("\x89PNG\x00")))
	require.NoError(t, w.Write("新.md", []byte("你好\n")))
	diff, err := w.Diff(t.Context(), w.ChangesFromBase(), 1000)
	require.NoError(t, err)
	require.Equal(t, `=== edited.txt (modified)
@@ -1,2 +1,2 @@
 a
-b
+c
\ No newline at end of file
=== gone.txt (deleted file)
@@ -1 +0,0 @@
-old
=== logo.png (new file; binary, 0 to 5 bytes)
=== 新.md (new file)
你好
`, diff)
}

func TestDiffDecodesLegacyEncodings(t *testing.T) {
	const comment = "# 这个函数根据订单的重量和目的地计算价格，如果用户是会员就可以得到折扣。\n"
	encodeGBK := func(text string) string {
		encoded, err := simplifiedchinese.GBK.NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for _, testCase := range []struct{ before, after, expected string }{
		{encodeGBK(comment + "a\n"), encodeGBK(comment + "运费\n"), "(modified; GBK)\n@@ -1,2 +1,2 @@\n " + comment + "-a\n+运费\n"},
		{"caf\xe9\na\n", "caf\xe9\nb\n", "(modified; unknown encoding; ‹XX› is an undecodable byte)\n@@ -1,2 +1,2 @@\n caf‹E9›\n-a\n+b\n"},
		{encodeGBK(comment), comment, "(modified; GBK became UTF-8)\n"},
		// The second version is too short to identify, and its unchanged line must not appear as changed.
		{encodeGBK("运费\n" + comment), encodeGBK("运费\n"), "(modified; GBK)\n@@ -1,2 +1 @@\n 运费\n-" + comment},
	} {
		w := newFixture(t, fileContents{"a": testCase.before}).open("")
		require.NoError(t, w.Write("a", []byte(testCase.after)))
		diff, err := w.Diff(t.Context(), w.ChangesFromBase(), 1000)
		require.NoError(t, err)
		require.Equal(t, "=== a "+testCase.expected, diff)
	}
}

func TestDiffSharesLimitBetweenLongFiles(t *testing.T) {
	w := newFixture(t, nil).open("")
	require.NoError(t, w.Write("a", []byte(strings.Repeat("first\n", 5000))))
	require.NoError(t, w.Write("b", []byte(strings.Repeat("other\n", 9000))))
	require.NoError(t, w.Write("z", []byte("short\n")))
	diff, err := w.Diff(t.Context(), w.ChangesFromBase(), 4000)
	require.NoError(t, err)
	first, other := strings.Count(diff, "first\n"), strings.Count(diff, "other\n")
	require.Greater(t, first, 250)
	require.InDelta(t, first, other, 3)
	require.Contains(t, diff, fmt.Sprintf(truncatedMarker, 5000-first))
	require.Contains(t, diff, "short\n")
}

func TestDiffRespectsLimitAndCountsAllFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newFixture(t, nil).open("")
		count := rapid.IntRange(1, 8).Draw(t, "files")
		for i := range count {
			line := rapid.SampledFrom([]string{"x\n", "长", "a longer line\n"}).Draw(t, "line")
			require.NoError(t, w.Write(fmt.Sprint(i), []byte(strings.Repeat(line, rapid.IntRange(0, 200).Draw(t, "lines")))))
		}
		limit := rapid.IntRange(40, 3000).Draw(t, "limit")
		diff, err := w.Diff(t.Context(), w.ChangesFromBase(), limit)
		require.NoError(t, err)
		require.LessOrEqual(t, len(diff), limit)
		require.True(t, utf8.ValidString(diff))
		require.True(t, strings.HasSuffix(diff, "\n"))
		if headerCount := strings.Count(diff, "=== "); headerCount < count {
			require.Contains(t, diff, fmt.Sprintf(omittedFilesMarker, count-headerCount))
		}
	})
}

func TestDiffConvertsDocuments(t *testing.T) {
	original := string(attachtest.BuildDOCX("Prices", "Tea: 3"))
	w := newFixture(t, fileContents{"a.docx": original, "b.docx": "# fake", "c.docx": original, "d.docx": original, "e.docx": original}).open("")
	require.NoError(t, w.Write("a.docx", attachtest.BuildDOCX("Prices", "Tea: 4")))
	require.NoError(t, w.Write("b.docx", attachtest.BuildDOCX("Repaired")))
	require.NoError(t, w.Write("c.docx", []byte("# fake")))
	require.NoError(t, w.Write("d.docx", attachtest.BuildDOCX("Prices", "", "Tea: 3")))
	require.NoError(t, w.Remove("e.docx"))
	require.NoError(t, w.Write("f.pptx", attachtest.BuildPPTX(attachtest.FormatPlaceholder("title", "Plan"))))
	diff, err := w.Diff(t.Context(), w.ChangesFromBase(), 2000)
	require.NoError(t, err)
	for _, expected := range []string{
		"=== a.docx (modified; converted to text)\n@@ -1,4 +1,4 @@\n Prices\n \n-Tea: 3\n+Tea: 4\n",
		"=== b.docx (modified; converted to text, in full because the original has no readable text)\nRepaired\n",
		"=== c.docx (modified; not converted: it is corrupt, encrypted or not really a DOCX file",
		"=== d.docx (modified; converted to text, which is unchanged,",
		"=== e.docx (deleted file; converted to text)\n@@ -1,4 +0,0 @@\n-Prices\n",
		"=== f.pptx (new file; converted to text)\n[slide 1 of 1]\n# Plan\n",
	} {
		require.Contains(t, diff, expected)
	}
}
