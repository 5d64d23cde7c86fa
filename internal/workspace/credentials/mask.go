package credentials

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// MaskPrefix begins every mask. Eight hexadecimal digits follow, which identify the value.
const MaskPrefix = "MASKED_CREDENTIAL_"

// maskPattern also matches a mask that a model has truncated, so that Restore rejects it instead of storing it.
var maskPattern = regexp.MustCompile(MaskPrefix + `[0-9a-f]{0,8}`)

// Masker replaces credentials with masks, and masks with the original values. It is safe for concurrent use.
// A nil Masker changes nothing.
type Masker struct {
	inventory Inventory
	key       string
	// visibleTexts are already known to the model, so nothing is gained by masking a value that they contain.
	visibleTexts []string
}

// NewMasker returns a masker for inventory. A mask is an HMAC under key, so that a provider cannot test
// guesses of a weak password against it.
func NewMasker(inventory Inventory, key string) *Masker {
	return &Masker{inventory: inventory, key: key}
}

// WithVisibleTexts returns a masker whose scan skips the values that occur in texts.
func (m *Masker) WithVisibleTexts(texts ...string) *Masker {
	if m == nil {
		return nil
	}
	return &Masker{inventory: m.inventory, key: m.key, visibleTexts: slices.Concat(m.visibleTexts, texts)}
}

// MaskKnown masks the inventory's secrets in text, without a scan.
func (m *Masker) MaskKnown(text string) string {
	if m == nil {
		return text
	}
	return m.replaceSpans(text, findOccurrences(text, m.inventory.Secrets))
}

// Mask masks the inventory's secrets in text, and any others that the rules find. If the scan fails, it
// returns the error's message instead of text.
func (m *Masker) Mask(ctx context.Context, text string) string {
	if m == nil {
		return text
	}
	spans, err := m.findSpans(ctx, text)
	if err != nil {
		return fmt.Sprintf("[text withheld: %v]", err)
	}
	return m.replaceSpans(text, spans)
}

// Restore replaces each mask in text with the corresponding value in original. It fails for a mask of any other value, so
// that a mask is never stored and a credential is never copied to another file.
func (m *Masker) Restore(ctx context.Context, text, original string) (string, error) {
	if !m.ContainsMask(text) {
		return text, nil
	}
	spans, err := m.findSpans(ctx, original)
	if err != nil {
		return "", err
	}
	valuesByMask := map[string]string{}
	// MaskKnown, or a scan of a part of original, may have masked only one of several overlapping spans.
	for _, secretSpan := range slices.Concat(spans, mergeSpans(spans)) {
		value := original[secretSpan.start:secretSpan.end]
		valuesByMask[m.formatMask(value)] = value
	}
	for _, mask := range maskPattern.FindAllString(text, -1) {
		if valuesByMask[mask] == "" && !strings.Contains(original, mask) {
			return "", fmt.Errorf("%s masks a value that is not in this file; omit the mask, or copy the value with a command", mask)
		}
	}
	return maskPattern.ReplaceAllStringFunc(text, func(mask string) string { return cmp.Or(valuesByMask[mask], mask) }), nil
}

// RemovePartialMatches removes from starts each range of that length that has only a part of a credential in text. A model
// cannot see such a match, so it cannot intend to replace it.
func (m *Masker) RemovePartialMatches(ctx context.Context, text string, starts []int, length int) ([]int, error) {
	if m == nil {
		return starts, nil
	}
	spans, err := m.findSpans(ctx, text)
	return slices.DeleteFunc(starts, func(start int) bool {
		end := start + length
		return slices.ContainsFunc(spans, func(secret span) bool {
			return start < secret.end && secret.start < end && (secret.start < start || end < secret.end)
		})
	}), err
}

// ContainsMask reports whether text has a mask.
func (m *Masker) ContainsMask(text string) bool { return m != nil && maskPattern.MatchString(text) }

func (m *Masker) findSpans(ctx context.Context, text string) ([]span, error) {
	scanned, err := scanText(ctx, "", text)
	if err != nil {
		return nil, err
	}
	secrets := map[Secret]bool{}
	for _, secretSpan := range scanned {
		if secret := newSecret(text, secretSpan); !m.isVisible(secret.Value) {
			secrets[secret] = true
		}
	}
	return findOccurrences(text, slices.AppendSeq(slices.Clone(m.inventory.Secrets), maps.Keys(secrets))), nil
}

func (m *Masker) isVisible(value string) bool {
	containsValue := func(text string) bool { return strings.Contains(text, value) }
	return strings.Contains(value, MaskPrefix) || slices.ContainsFunc(m.inventory.AllowedValues, containsValue) || slices.ContainsFunc(m.visibleTexts, containsValue)
}

func (m *Masker) replaceSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var masked strings.Builder
	offset := 0
	for _, secretSpan := range mergeSpans(spans) {
		masked.WriteString(text[offset:secretSpan.start])
		masked.WriteString(m.formatMask(text[secretSpan.start:secretSpan.end]))
		offset = secretSpan.end
	}
	masked.WriteString(text[offset:])
	return masked.String()
}

func (m *Masker) formatMask(value string) string {
	digest := hmac.New(sha256.New, []byte(m.key))
	digest.Write([]byte(value))
	return fmt.Sprintf("%s%x", MaskPrefix, digest.Sum(nil)[:4])
}

// findOccurrences returns the span of each secret's value, wherever text has it after its prefix.
func findOccurrences(text string, secrets []Secret) (spans []span) {
	for _, secret := range secrets {
		literal := secret.Prefix + secret.Value
		for offset := 0; secret.Value != ""; {
			index := strings.Index(text[offset:], literal)
			if index < 0 {
				break
			}
			offset += index + len(literal)
			spans = append(spans, span{offset - len(secret.Value), offset})
		}
	}
	return spans
}

// mergeSpans returns spans in order, with those that overlap joined.
func mergeSpans(spans []span) (merged []span) {
	for _, next := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.start, b.start) }) {
		if last := len(merged) - 1; last >= 0 && next.start < merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
