// Package redact removes known secrets from text.
package redact

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// [Heuristic] redacts a word that shares minSharedBytes consecutive bytes with a secret, or that contains a prefix or suffix of
// one, of at least MinAffixBytes, as a separate fragment.
const (
	minSharedBytes = 8
	MinAffixBytes  = 4
)

var (
	wordPattern   = regexp.MustCompile(`[\w.*•…+/%~-]+`)
	maskPattern   = regexp.MustCompile(`[*•…]+|\.{2,}|[xX]{4,}`)
	apiKeyPattern = regexp.MustCompile(`\b(sk|gsk|xai|hf)[-_][\w*.…-]{8,}|\bAIza[\w-]{8,}|\beyJ[\w.-]{16,}|\w[*•]{3,}|[*•]{3,}\w`)
)

// Exact replaces each secret in text, whether literal, URL-escaped or JSON-escaped. Overlapping occurrences become one
// replacement. Empty secrets are ignored.
func Exact(text, replacement string, secrets []string) string {
	type span struct{ start, end int }
	var spans []span
	for _, secret := range secrets {
		quoted, _ := json.Marshal(secret) // json.Marshal cannot fail on a string
		for _, encoded := range slices.Compact([]string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1])}) {
			for end := 0; encoded != ""; {
				index := strings.Index(text[end:], encoded)
				if index < 0 {
					break
				}
				end += index + len(encoded)
				spans = append(spans, span{end - len(encoded), end})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var result strings.Builder
	end := 0
	for _, match := range spans {
		if match.start >= end {
			result.WriteString(text[end:match.start] + replacement)
		}
		end = max(end, match.end)
	}
	return result.String() + text[end:]
}

// Heuristic is [Exact], and also replaces words that contain a truncated or masked secret or that look like an API key. It has
// false positives, so it suits error messages but not data. A NUL in text is replaced too.
func Heuristic(text, replacement string, secrets []string) string {
	const placeholder = "\x00" // not a word, so that it is not matched again
	text = wordPattern.ReplaceAllStringFunc(Exact(text, placeholder, secrets), func(word string) string {
		if apiKeyPattern.MatchString(word) || slices.ContainsFunc(secrets, func(secret string) bool { return containsSecretSubstring(word, secret) }) {
			return placeholder
		}
		return word
	})
	return strings.ReplaceAll(text, placeholder, replacement)
}

func containsSecretSubstring(word, secret string) bool {
	word, secret = strings.ToLower(word), strings.ToLower(secret)
	for i := 0; i+minSharedBytes <= len(word); i++ {
		if strings.Contains(secret, word[i:i+minSharedBytes]) {
			return true
		}
	}
	return slices.ContainsFunc(maskPattern.Split(word, -1), func(fragment string) bool {
		fragment = strings.Trim(fragment, ".")
		return len(fragment) >= MinAffixBytes && (strings.HasPrefix(secret, fragment) || strings.HasSuffix(secret, fragment))
	})
}
