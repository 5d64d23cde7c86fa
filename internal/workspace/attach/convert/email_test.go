package convert

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"sansheng/internal/i18n"
	"sansheng/internal/workspace/attach/attachtest"
)

// buildMultipart returns a part whose boundary is its subtype.
func buildMultipart(subtype string, parts ...string) string {
	delimiter := "\r\n--" + subtype
	return "Content-Type: multipart/" + subtype + "; boundary=" + subtype + "\r\n" +
		delimiter + "\r\n" + strings.Join(parts, delimiter+"\r\n") + delimiter + "--\r\n"
}

func buildBase64Part(contentType string, content []byte) string {
	return "Content-Type: " + contentType + "\r\nContent-Transfer-Encoding: base64\r\n\r\n" + base64.StdEncoding.EncodeToString(content)
}

func buildSampleEmail() string {
	return "From: =?gb2312?B?1cXI/Q==?= <z@example.com>\r\nReceived: by relay\r\nSubject: =?utf-8?Q?Caf=C3=A9?=\r\n" + buildMultipart("mixed",
		buildMultipart("alternative", "\r\nPrice 30 19",
			"Content-Type: text/html; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n<p>Price <s>=A330</s> =A31=\r\n9</p>"),
		buildBase64Part(`application/octet-stream; name="=?utf-8?B?5ZCI5ZCMLmRvY3g=?="`, attachtest.BuildDOCX("Pay in 60 days")),
		buildBase64Part("application/rtf; name=old terms.rtf", []byte(`{\rtf1 caf\'e9}`)),
		"Content-Type: message/rfc822\r\n\r\nSubject: Earlier\r\n"+buildBase64Part("text/plain; charset=gb2312", []byte("\xc4\xe3\xba\xc3")))
}

func TestEmailContent(t *testing.T) {
	actual := extract(t.Context(), "a.eml", "From z@example.com Fri May 1\n"+buildSampleEmail())
	actual.requireWarnings(t, i18n.AttachEmailPart)
	require.ErrorContains(t, actual.Warnings[0], `"old terms.rtf": it is RTF`)
	require.Equal(t, `From: 张三 <z@example.com>
Subject: Café

Price ~~£30~~ £19

[attachment: 合同.docx]
Pay in 60 days

[attachment: old terms.rtf]
[not read: it is RTF, which is not read; save it as DOCX, ODT or PDF]

[attached email]
Subject: Earlier

你好

[end of attached email]

`, actual.text)
}

func TestMalformedEmailIsReported(t *testing.T) {
	for name, content := range map[string]string{
		"unknown transfer encoding": "Content-Transfer-Encoding: x-uuencode\r\n\r\nbegin 644",
		"invalid base64":            "Content-Transfer-Encoding: base64\r\n\r\naGk=*",
		"no closing boundary":       "Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\r\nhello\r\n--b\r\n\r\nwor",
		"no boundary":               "Content-Type: multipart/mixed\r\n\r\nhello",
	} {
		actual := extract(t.Context(), "a.eml", content)
		require.NoError(t, actual.err, name)
		require.NotEmpty(t, actual.Warnings, name)
		require.ErrorContains(t, actual.Warnings[0], "corrupt or truncated", name)
	}
	extract(t.Context(), "a.eml", "Subject: \xd5\xc5\r\n\r\nhello").requireWarnings(t, i18n.AttachEmailHeader)
	nested := strings.Repeat("Content-Type: message/rfc822\r\n\r\n", maxEmailDepth+2)
	require.True(t, i18n.AttachEmailLimit.Is(extract(t.Context(), "a.eml", nested).err))
}

func TestEmailHeaderSizeIsLimited(t *testing.T) {
	padding := strings.Repeat("X-Padding: "+strings.Repeat("a", 1000)+"\r\n", maxEmailHeaderBytes/1000)
	for name, content := range map[string]string{
		"message":   padding + "\r\nhello",
		"part":      buildMultipart("mixed", padding+"\r\nhello"),
		"forwarded": "Content-Type: message/rfc822\r\n\r\n" + padding + "\r\nhello",
	} {
		require.True(t, i18n.AttachEmailHeaderSize.Is(extract(t.Context(), "a.eml", content).err), name)
	}
	largeBodies := buildMultipart("mixed", "Content-Transfer-Encoding: x-uuencode\r\n\r\n"+padding, "\r\n"+padding)
	extract(t.Context(), "a.eml", largeBodies).requireWarnings(t, i18n.AttachEmailPart)
}

func TestEmailOmitsCredentialFile(t *testing.T) {
	actual := extract(t.Context(), "a.eml", buildMultipart("mixed", "\r\nhello",
		buildBase64Part(`text/plain; name=".pgpass"`, []byte("db:5432:app:li:plum-orchard\n"))))
	actual.requireWarnings(t, i18n.AttachEmailPart)
	require.Contains(t, actual.text, "hello\n\n[attachment: .pgpass]\n[not read: it is a credential file")
	require.NotContains(t, actual.text, "plum-orchard")
}

func FuzzEmail(f *testing.F) {
	f.Add(buildSampleEmail())
	f.Fuzz(func(t *testing.T, content string) {
		actual := extract(t.Context(), "a.eml", content)
		require.True(t, actual.err != nil || utf8.ValidString(actual.text))
	})
}
