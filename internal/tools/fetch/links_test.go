package fetch

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestCanonicalize(t *testing.T) {
	for input, expected := range map[string]string{
		" HTTPS://Example.COM:443#top ":  "https://example.com/",
		"http://example.com:080?b=2&a=1": "http://example.com/?b=2&a=1",
		"http://example.com:443/A/../b":  "http://example.com:443/A/../b",
		"https://例子.中国/北 %e4%ba%ac%2f%":  "https://xn--fsqu00a.xn--fiqs8s/%E5%8C%97%20%E4%BA%AC%2F%25",
		"example.com/go?to=http://b.com": "https://example.com/go?to=http://b.com",
		"localhost:8080":                 "http://localhost:8080/",
		"http://[2001:DB8:0::1]:80/":     "http://[2001:db8::1]/",
	} {
		actual, err := Canonicalize(input)
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	}
	for _, invalidURL := range []string{
		"", "/a", "file:///a", "ftp://a.com", "mailto:a@b.com", "javascript:a()", "https://data@a.com", "https://a.com:70000",
		`https://a.com\@b.com`, "https://a b.com", "http://[fe80::1%25data]/", "https://a.com/" + strings.Repeat("a", maxURLLength),
	} {
		_, err := Canonicalize(invalidURL)
		require.Error(t, err, invalidURL)
	}
}

func TestExtractLinks(t *testing.T) {
	for text, expected := range map[string]string{
		"See https://a.com/x, then (https://b.com/y).":              "https://a.com/x https://b.com/y",
		"比较https://a.com/x，https://b.com/y。和（https://c.com）":        "https://a.com/x https://b.com/y https://c.com/",
		"看https://a.com的价格和https://b.com/x和https://c.com":           "https://a.com/ https://b.com/x https://c.com/",
		"https://a.com/wiki/北京。":                                    "https://a.com/wiki/ https://a.com/wiki/%E5%8C%97%E4%BA%AC",
		"https://例子.中国/a":                                           "https://xn--fsqu00a.xn--fiqs8s/a",
		"[https://a.com/x](https://a.com/x) [b](https://b.com/(y))": "https://a.com/x https://b.com/(y)",
		"<https://a.com> **https://b.com/x** `https://c.com/y`":     "https://a.com/ https://b.com/x https://c.com/y",
		`{"u":"https:\/\/a.com\/?a=1\u0026b=2\nnext"}`:              "https://a.com/?a=1&b=2",
		"https://a.com/x,https://b.com/1,2;|":                       "https://a.com/x https://b.com/1,2",
		"对比example.com/pricing、www.b.co.uk和Notion.so.":              "https://example.com/pricing https://www.b.co.uk/ https://notion.so/",
		"at localhost:8080/a, or http://[::1]:81/b":                 "http://localhost:8080/a http://[::1]:81/b",
		"https://a.com/go?to=https://b.com":                         "https://a.com/go?to=https://b.com",
		"me@a.com report.xlsx main.py README.md src/a.io v1.2 e.g":  "",
		"https://user:password@a.com/":                              "",
	} {
		require.Equal(t, expected, strings.Join(ExtractLinks(text), " "), text)
	}
}

// Data inserted into an allowed URL either makes it stop matching or is not sent.
func TestAllowedURLCannotCarryExtraData(t *testing.T) {
	const allowed = "https://example.com/a?b=1"
	rapid.Check(t, func(t *rapid.T) {
		index := rapid.IntRange(0, len(allowed)).Draw(t, "at")
		data := rapid.StringMatching(`[@#?/&;:. ]{0,2}DATA[@#?/&;:.]{0,3}`).Draw(t, "data")
		if actual, _ := Canonicalize(allowed[:index] + data + allowed[index:]); actual == allowed {
			require.Regexp(t, "#.*DATA", data)
		}
	})
}

func FuzzCanonicalizeIsIdempotent(f *testing.F) {
	f.Add("see https://A.com:443/北%2f[x]?q='a'#b, b.org/(c) and http://[::1]:1")
	f.Fuzz(func(t *testing.T, text string) {
		for _, link := range canonicalizeAll(append(findURLs(text), text)) {
			recanonicalized, err := Canonicalize(link)
			require.NoError(t, err)
			require.Equal(t, link, recanonicalized)
			parsed, err := url.Parse(link)
			require.NoError(t, err)
			require.Equal(t, link, parsed.Scheme+"://"+parsed.Host+parsed.RequestURI())
		}
	})
}
