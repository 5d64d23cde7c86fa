package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"sansheng/internal/support/textfile"
)

const chineseSource = "# 这个函数根据订单的重量和目的地计算价格，如果用户是会员就可以得到折扣。\r\ndef compute():\r\n    return 1  # 价格\r\n"

func encodeText(t testing.TB, codec encoding.Encoding, text string) string {
	encoded, err := codec.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestWritesPreserveEncoding(t *testing.T) {
	for name, test := range map[string]struct {
		codec encoding.Encoding
		text  string
		added string
	}{
		"GBK":       {simplifiedchinese.GBK, chineseSource, "运费"},
		"Shift JIS": {japanese.ShiftJIS, "# この関数は、注文の重さと届け先から価格を計算します。会員には割引があります。\r\nreturn 1\r\n", "送料"},
		"UTF-8 BOM": {unicode.UTF8BOM, chineseSource, "运费"},
		"UTF-16LE":  {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), chineseSource, "运费"},
		"UTF-16BE":  {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), chineseSource, "运费"},
	} {
		t.Run(name, func(t *testing.T) {
			execCtx := newExecutionContext(t, map[string]string{"a.py": encodeText(t, test.codec, test.text)})
			require.Equal(t, test.text, mustCall(t, execCtx, "read_file", `{"path":"a.py"}`))
			require.Contains(t, mustCall(t, execCtx, "search", `{"pattern":"^# .*[算]"}`), "a.py:1: # ")

			mustCall(t, execCtx, "edit_file", `{"path":"a.py","old":"return 1","new":"# `+test.added+`\nreturn 2"}`)
			require.Equal(t, encodeText(t, test.codec, strings.Replace(test.text, "return 1", "# "+test.added+"\r\nreturn 2", 1)), readContent(t, execCtx, "a.py"))

			mustCall(t, execCtx, "write_file", `{"path":"a.py","content":"`+test.added+`\n"}`)
			require.Equal(t, encodeText(t, test.codec, test.added+"\r\n"), readContent(t, execCtx, "a.py"))
		})
	}
}

func TestUndecodableBytesArePreserved(t *testing.T) {
	for name, comment := range map[string]string{
		"cp1252":        "# the caf\xe9 in the town\n",
		"GBK":           "# \xd4\xcb\xb7\xd1\n",
		"damaged UTF-8": chineseSource + "# \xe9\n",
		"damaged GBK":   encodeText(t, simplifiedchinese.GBK, chineseSource) + "# \xe9\n",
	} {
		t.Run(name, func(t *testing.T) {
			execCtx := newExecutionContext(t, map[string]string{"a.py": comment + "E9 = D4\n"})
			text, note, _ := strings.CutLast(mustCall(t, execCtx, "read_file", `{"path":"a.py"}`), "\n")
			require.True(t, IsText([]byte(text)))
			require.Contains(t, note, "undecodable byte")
			require.Equal(t, strings.HasPrefix(name, "damaged"), strings.Contains(text, "价格"))
			require.Contains(t, mustCall(t, execCtx, "search", `{"pattern":"E9 ="}`), ": E9 = D4")

			// The names also occur inside the escapes.
			mustCall(t, execCtx, "edit_file", `{"path":"a.py","old":"E9","new":"x"}`)
			mustCall(t, execCtx, "edit_file", `{"path":"a.py","old":"D4","new":"y","replace_all":true}`)
			require.Equal(t, comment+"x = y\n", readContent(t, execCtx, "a.py"))

			_, err := writeFile(t.Context(), execCtx, writeArgs{Path: "a.py", Content: text})
			require.NoError(t, err)
			require.Equal(t, comment+"E9 = D4\n", readContent(t, execCtx, "a.py"))
		})
	}
}

func TestWriteIsRefusedWithCause(t *testing.T) {
	execCtx := newExecutionContext(t, map[string]string{
		"gbk.py": encodeText(t, simplifiedchinese.GBK, chineseSource), "short.py": "# \xd4\xcb\xb7\xd1\nreturn 1\n",
		"surrogate.txt": "\xff\xfea\x00\x00\xd8b\x00", "a.bin": "a\x00",
	})
	require.Equal(t, `gbk.py was not changed: its encoding, GBK, has no character '🍵'`, mustFail(t, execCtx, "edit_file", `{"path":"gbk.py","old":"return","new":"🍵"}`))
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"short.py","old":"1","new":"运费"}`), "encoding could not be identified, so '运'")
	require.Contains(t, mustFail(t, execCtx, "write_file", `{"path":"short.py","content":"运费"}`), "encoding could not be identified")
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"surrogate.txt","old":"a","new":"c"}`), "would not preserve")
	require.Contains(t, mustFail(t, execCtx, "edit_file", `{"path":"a.bin","old":"a","new":"c"}`), "binary")
	mustCall(t, execCtx, "write_file", `{"path":"a.bin","content":"运费"}`)
}

func FuzzDecodeFile(f *testing.F) {
	for _, seed := range []string{"", "caf\xe9", "\xef\xbb\xbf\xff", "\xd4\xcb\xb7\xd1\r\n", "\xff\xfea", encodeText(f, simplifiedchinese.GBK, chineseSource) + "\x81"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := textfile.Decode(content)
		require.True(t, IsText([]byte(file.Text)))
		if err != nil || strings.HasPrefix(file.GetEncodingName(), "UTF-16") || strings.Contains(string(content), "‹") {
			return // loadEditableFile refuses such a file unless it is reproduced
		}
		encoded, err := file.Encode(file.Text)
		require.NoError(t, err)
		require.Equal(t, string(content), string(encoded))
	})
}
