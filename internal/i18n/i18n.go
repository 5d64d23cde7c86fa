// Package i18n is the catalogue of user-facing text, in English and Chinese.
//
//	i18n.Vetoed.Format(i18n.Chinese, 2, reason) // a string
//	i18n.UnknownEdict.Err(id)                   // an error that LocalizeError formats in either language
package i18n

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Lang is a language of the catalogue.
type Lang string

// The languages of the catalogue.
const (
	English Lang = "en"
	Chinese Lang = "zh"
)

// DetectLanguage returns the language of text. Only the start is examined, because an edict often ends in pasted code or
// data. Each Han character counts as a word, because Chinese text has many English terms.
func DetectLanguage(text string) Lang {
	const minWords, maxWords = 5, 60
	hanCount, latinCount, inWord := 0, 0, false
	for _, r := range text {
		isLatin := unicode.Is(unicode.Latin, r)
		switch {
		case unicode.Is(unicode.Han, r):
			hanCount++
		case isLatin && !inWord:
			latinCount++
		}
		inWord = isLatin
		if hanCount+latinCount >= maxWords || r == '\n' && hanCount+latinCount >= minWords {
			break
		}
	}
	if hanCount > 0 && hanCount >= latinCount {
		return Chinese
	}
	return English
}

// Phrase is one format string in both languages.
type Phrase struct {
	En string `json:"En" yaml:"en"`
	Zh string `json:"Zh" yaml:"zh"`
}

// NewPhrase returns a phrase that is not part of the catalogue, such as text that only models read.
func NewPhrase(en, zh string) Phrase { return Phrase{En: en, Zh: zh} }

// Format formats the phrase in lang. Arguments that are phrases or errors are localized too.
func (p Phrase) Format(lang Lang, args ...any) string {
	format := p.En
	if lang == Chinese {
		format = p.Zh
	}
	if len(args) == 0 {
		return format
	}
	localized := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Phrase:
			localized[i] = arg.Format(lang)
		case Code:
			localized[i] = arg.Format(lang)
		case error:
			localized[i] = LocalizeError(arg, lang)
		default:
			localized[i] = arg
		}
	}
	return fmt.Sprintf(format, localized...)
}

// JoinList joins items with the list separator of lang.
func JoinList[S ~string](lang Lang, items []S) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = string(item)
	}
	return strings.Join(parts, Phrase{", ", "、"}.Format(lang))
}

// JoinClauses joins complete statements with the semicolon of lang.
func JoinClauses(lang Lang, items []string) string {
	items = slices.Clone(items)
	for i := range len(items) - 1 {
		items[i] = strings.TrimRight(items[i], ".。")
	}
	return strings.Join(items, Phrase{"; ", "；"}.Format(lang))
}
