package trace

import (
	"strings"
	"unicode/utf8"
)

const chineseDigits = "零一二三四五六七八九两"

var (
	chineseMultipliers = map[rune]float64{'十': 10, '百': 100, '千': 1e3, '万': 1e4, '亿': 1e8}
	// counterWords follow a count, and distinguish it from a year or an idiom.
	counterWords = buildSet("个 人 名 位 家 件 台 辆 户 次 笔 单 份 条 款 套 张 项 所 座 例 箱 用户 客户")
)

func parseChineseDigit(r rune) (digit float64, ok bool) {
	if r == '两' {
		return 2, true
	}
	index := strings.IndexRune(chineseDigits, r)
	return float64(index / len("零")), index >= 0
}

// appendChineseNumber parses the numeral at start and returns the offset after it.
// Numerals also occur in ordinary words, so one counts only with a unit, a counter word, 万 or 亿.
func appendChineseNumber(numbers []number, text string, start int) ([]number, int) {
	value, step, length, isExact := parseChineseNumeral(text[start:])
	end := start + length
	n := attachAffixes(text, number{start: start, end: end, digits: text[start:end], value: value, step: step})
	hasCounter, _ := counterWords.matchPrefix(text[n.end:])
	// A single character before a unit is usually a word, such as 一元化 or 十足.
	hasUnit := n.unit.dimension != dimensionNone && (length > len("一") || n.unit == percentUnit || value > 3)
	isVague := strings.HasSuffix(text[:start], "几") || strings.HasSuffix(text[:start], "数") || strings.HasSuffix(text[:start], "第")
	if !isExact || isVague || !hasUnit && !hasCounter && value*n.scale < 1e4 {
		return numbers, end
	}
	return append(numbers, n), n.end
}

// parseChineseNumeral parses the numeral that starts text. isExact is false for consecutive digits, as in 二〇二四 or 三四百.
func parseChineseNumeral(text string) (value, step float64, length int, isExact bool) {
	var total, section, digit, fractionStep float64
	lastMultiplier := 1.0
	step, isExact = 1, true
	for length < min(len(text), 2*maxNumberBytes) {
		r, size := utf8.DecodeRuneInString(text[length:])
		next, _ := utf8.DecodeRuneInString(text[length+size:])
		_, precedesDigit := parseChineseDigit(next)
		nextDigit, isDigit := parseChineseDigit(r)
		multiplier := chineseMultipliers[r]
		switch {
		case isDigit && fractionStep > 0:
			fractionStep /= 10
			digit += nextDigit * fractionStep
		case isDigit:
			isExact = isExact && digit == 0
			digit = nextDigit
			if r == '零' {
				lastMultiplier = 1
			}
		case r == '点' && precedesDigit && fractionStep == 0:
			fractionStep = 1
		case multiplier == 0, fractionStep > 0, r == '千' && strings.ContainsRune("克米瓦", next):
			return finishChineseNumeral(total+section, digit, step, fractionStep, lastMultiplier, length, isExact)
		case multiplier < 1e4:
			section += max(digit, 1) * multiplier
			digit, step, lastMultiplier = 0, multiplier, multiplier
		default:
			if digit > 0 {
				step = 1
			}
			if total < multiplier {
				total = (total + section + digit) * multiplier
			} else {
				total += (section + digit) * multiplier
			}
			section, digit, step, lastMultiplier = 0, 0, step*multiplier, multiplier
		}
		length += size
	}
	return finishChineseNumeral(total+section, digit, step, fractionStep, lastMultiplier, length, isExact)
}

// finishChineseNumeral adds the final digit, whose multiplier may be implied: 三万五 is 35,000.
func finishChineseNumeral(total, digit, step, fractionStep, lastMultiplier float64, length int, isExact bool) (float64, float64, int, bool) {
	switch {
	case fractionStep > 0:
		step = fractionStep
	case digit > 0:
		step = max(1, lastMultiplier/10)
		digit *= step
	case total < 1e4:
		step = 1
	}
	return total + digit, step, length, isExact
}
