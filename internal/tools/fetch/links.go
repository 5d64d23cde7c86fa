package fetch

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

// Limits on the search of one text.
const (
	maxLinks        = 20_000
	maxScannedBytes = 4 << 20
)

var (
	// urlStartPattern matches the start of a URL: a scheme, a domain, or a local host with its port.
	urlStartPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)https?://|\b(?:localhost|\d+\.\d+\.\d+\.\d+):\d+|\b((?:[a-z0-9-]+\.)+[a-z]{2,})\b`)
	})
	// escapePattern matches the JSON, Markdown and HTML escapes of URL characters and of the white space after a URL.
	escapePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\[/_*~nrt]|&amp;`) })
)

// ExtractLinks returns the canonical URLs in free text, in order and without duplicates. If Chinese text follows a URL's
// path with no space, it may belong to the URL or to the sentence, so both variants are returned.
func ExtractLinks(text string) []string { return canonicalizeAll(findURLs(text)) }

func canonicalizeAll(addresses []string) (links []string) {
	seen := map[string]bool{}
	for _, address := range addresses {
		if link, err := Canonicalize(address); err == nil && !seen[link] {
			seen[link] = true
			links = append(links, link)
		}
	}
	return links
}

func findURLs(text string) (found []string) {
	text = escapePattern().ReplaceAllStringFunc(text[:min(len(text), maxScannedBytes)], unescape)
	for len(found) < maxLinks {
		match := urlStartPattern().FindStringSubmatchIndex(text)
		if match == nil {
			break
		}
		before, head, isBareDomain := text[:match[0]], text[match[0]:match[1]], match[2] >= 0
		if isBareDomain && !isDomain(before, head, text[match[1]:]) {
			text = text[match[1]:]
			continue
		}
		fullURL := head + scanURLSuffix(text[match[1]:], isBareDomain)
		urlBeforeCJK := fullURL[:strings.IndexFunc(fullURL+"中", isCJK)]
		if urlBeforeCJK != head || !strings.HasSuffix(head, "//") {
			found = append(found, trimTrailingPunctuation(urlBeforeCJK))
		}
		// Chinese text directly after a host belongs to the sentence, unless the host itself is Chinese.
		if rest := urlBeforeCJK[len(head):]; fullURL != urlBeforeCJK && (strings.ContainsAny(rest, "/?") || rest == "" && strings.HasSuffix(head, "//")) {
			found = append(found, trimTrailingPunctuation(fullURL))
		}
		text = text[match[0]+len(urlBeforeCJK):]
	}
	return found
}

// isDomain distinguishes example.com from report.xlsx, an email address and a path segment.
func isDomain(before, name, after string) bool {
	topLevelDomain := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	_, isPublicSuffix := publicsuffix.PublicSuffix(topLevelDomain)
	// These top-level domains are more often file extensions.
	isFileExtension := slices.Contains([]string{"md", "py", "sh", "rs", "pl", "zip"}, topLevelDomain) && !strings.HasPrefix(after, "/")
	return isPublicSuffix && !isFileExtension && !strings.HasPrefix(after, "@") && strings.TrimRight(before, `@/\`) == before
}

// scanURLSuffix returns the longest prefix of text that can continue a URL.
func scanURLSuffix(text string, isBareDomain bool) string {
	if isBareDomain && strings.IndexAny(text, "/:?") != 0 {
		return ""
	}
	text = text[:min(len(text), maxURLLength+1)]
	depth, inPath := 0, false
	for i, r := range text {
		switch {
		case r == '(' && inPath || r == '[' && (inPath || i == 0):
			depth++
		case r == ')' || r == ']':
			depth--
			if depth < 0 {
				return text[:i]
			}
		case r == '/' || r == '?' || r == '#':
			inPath = true
		case r >= utf8.RuneSelf && !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark),
			r <= ' ', strings.ContainsRune("\"<>`|\\{}", r),
			!inPath && strings.ContainsRune(",;!'*([", r),
			(r == ',' || r == ';' || isCJK(r)) && strings.HasPrefix(text[i+utf8.RuneLen(r):], "http"):
			return text[:i]
		}
	}
	return text
}

// isCJK reports whether r is Chinese, Japanese or Korean. Text in those scripts may follow a URL without a space.
func isCJK(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

func trimTrailingPunctuation(address string) string { return strings.TrimRight(address, ".,;:!?'*~([") }

func unescape(escape string) string {
	switch escape[1] {
	case 'a':
		return "&"
	case 'n', 'r', 't':
		return " "
	case 'u':
		code, _ := strconv.ParseUint(escape[2:], 16, 16)
		return string(rune(code))
	}
	return escape[1:]
}
