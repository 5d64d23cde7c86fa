package convert

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"sansheng/internal/support/textutil"
)

// maxFormatCodeBytes is enough for the 255 characters that Excel allows in a number format.
const maxFormatCodeBytes = 1 << 10

var (
	// formatTokenPattern matches one token of a number format.
	formatTokenPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)"[^"]*"|[\\!_*].|\[[^\]]*\]|general|g/(?:通用格式|標準|표준)|e[+-]|.`)
	})
	// scalingPattern matches a comma after the last digit, which divides by 1000, or a literal point, which shows 万.
	scalingPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[0#],+($|[^0#?,])|[0#](\\\.|!\.|"\.")[0#]`)
	})
)

// currencyCodes resolves the symbols that several currencies share, by symbol and Windows locale ID or language tag.
var currencyCodes = map[string]string{
	"¥-411": "JPY", "¥-ja-jp": "JPY", "¥-804": "CNY", "¥-zh-cn": "CNY", "￥-411": "JPY", "￥-804": "CNY",
	"$-409": "USD", "$-en-us": "USD", "$-1009": "CAD", "$-c0c": "CAD", "$-c09": "AUD", "$-1409": "NZD", "$-1004": "SGD", "$-80a": "MXN",
}

// numberUnits is the text that a number format shows beside a number: a currency, a unit, or a word such as "Cr".
type numberUnits struct{ positive, negative, zero string }

func newUniformUnits(unit string) numberUnits { return numberUnits{unit, unit, unit} }

func (u numberUnits) getUnit(stored string) string {
	if u == (numberUnits{}) {
		return ""
	}
	number, _ := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	switch {
	case number > 0:
		return u.positive
	case number < 0:
		return u.negative
	}
	return u.zero
}

// parseUnits returns the units of a number format that is not a date. If the format scales the number or has conditions, a unit
// alone would mislead, so the result quotes the format.
func parseUnits(code string) numberUnits {
	code = textutil.Truncate(code, maxFormatCodeBytes)
	sections := []string{""}
	hasCondition := false
	for _, token := range formatTokenPattern().FindAllString(code, -1) {
		if token == ";" {
			sections = append(sections, "")
			continue
		}
		sections[len(sections)-1] += getTokenText(token)
		hasCondition = hasCondition || strings.HasPrefix(token, "[") && strings.IndexAny(token, "<>=") == 1
	}
	for i, section := range sections {
		// Parentheses and signs only repeat the sign of the number.
		words := strings.FieldsFunc(section, func(character rune) bool { return unicode.IsSpace(character) || strings.ContainsRune("()", character) })
		sections[i] = strings.Trim(strings.Join(words, " "), " +-")
		if strings.Trim(sections[i], " –—.,/:-") == "" {
			sections[i] = ""
		}
	}
	if scalingPattern().MatchString(code) || hasCondition && cmp.Or(sections...) != "" {
		return newUniformUnits("unscaled value, displayed with format " + code)
	}
	if len(sections) > 1 && strings.Contains(code[strings.LastIndexByte(code, ';'):], "@") {
		sections = sections[:len(sections)-1] // the section for text
	}
	units := newUniformUnits(sections[0])
	if len(sections) > 1 {
		units.negative = sections[1]
	}
	if len(sections) > 2 {
		units.zero = sections[2]
	}
	return units
}

// getTokenText returns the literal text that a token of a number format displays, or a space for any other token.
func getTokenText(token string) string {
	switch {
	case strings.HasPrefix(token, "[$"):
		currency := strings.TrimSuffix(token[2:], "]")
		symbol, _, _ := strings.Cut(currency, "-")
		return " " + symbol + " " + currencyCodes[strings.ToLower(currency)] + " "
	case token[0] == '"':
		return strings.Trim(token, `"`)
	case token[0] == '\\' || token[0] == '!':
		return token[1:]
	case strings.ContainsAny(token[:1], "[_*0#?.,%@"), len(token) > 1 && strings.ContainsAny(token[:1], "gGeE"):
		return " "
	}
	return token
}
