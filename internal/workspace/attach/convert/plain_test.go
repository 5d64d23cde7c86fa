package convert

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"

	"sansheng/internal/i18n"
)

func TestShortTableIsDecodedAndItsEncodingIsNamed(t *testing.T) {
	for name, test := range map[string]struct {
		codec encoding.Encoding
		text  string
	}{
		"windows-1252": {charmap.Windows1252, "Région,Ventes\r\nNord,100\r\nSud,200\r\n"},
		"shift_jis":    {japanese.ShiftJIS, "氏名,部署\r\n山田太郎,営業部\r\n佐藤花子,総務部\r\n"},
		"gb18030":      {simplifiedchinese.GBK, "地区,销售额\r\n华东,100\r\n华北,200\r\n"},
	} {
		actual := extract(t.Context(), "a.csv", encode(t, test.codec, test.text))
		require.Equal(t, test.text, actual.text)
		actual.requireWarnings(t, i18n.AttachEncodingGuessed)
		require.ErrorContains(t, actual.Warnings[0], name)
	}
}

func TestUnknownEncodingIsReportedWithLineAndFix(t *testing.T) {
	actual := extract(t.Context(), "a.csv", "id,total\n1,3 \x81\n")
	actual.requireWarnings(t, i18n.AttachEncodingUnknown)
	require.ErrorContains(t, actual.Warnings[0], "line 2; save it as UTF-8")
	require.Equal(t, "id,total\n1,3 �\n", actual.text)

	tooShort := encode(t, japanese.ShiftJIS, "商品名,売上\r\nりんご,100\r\nみかん,200\r\n")
	extract(t.Context(), "a.csv", tooShort).requireWarnings(t, i18n.AttachEncodingUnknown)
}

func TestNULBytesAreRemovedFromText(t *testing.T) {
	for _, content := range []string{"id,total\n1,3\x00\n2,4\n", "id,total\n1,3" + strings.Repeat("\x00", 9000) + "\n2,4\n"} {
		actual := extract(t.Context(), "a.csv", content)
		actual.requireWarnings(t, i18n.AttachNULRemoved)
		require.ErrorContains(t, actual.Warnings[0], "line 2")
		require.Equal(t, "id,total\n1,3\n2,4\n", actual.text)
	}
	randomBytes := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(randomBytes)
	for _, content := range []string{string(randomBytes), "a\x00,\x00b\x00\n\x00"} {
		require.True(t, i18n.AttachBinary.Is(extract(t.Context(), "a.csv", content).err))
	}
}
