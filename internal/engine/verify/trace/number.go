package trace

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// number is an unsigned number in a document or in evidence. Prose often states the sign in words, so signs are ignored.
type number struct {
	// start and end include the currency, the scale word and the unit.
	start, end int
	digits     string
	// value and step, the written precision, exclude scale.
	value, step float64
	scale       float64
	unit        unit
	// rangeScale is the scale of the upper bound if the number is the lower bound of a range, as in "3-5 million".
	rangeScale float64
	// isOpenEnded is set for "1,200+" and "1200多".
	isOpenEnded bool
}

func (n number) isBare() bool { return n.unit.dimension == dimensionNone && n.scale == 1 }

func (n number) isYear() bool {
	return n.isBare() && len(n.digits) == 4 && n.value >= 1900 && n.value <= 2100
}

const maxNumberBytes = 40

var (
	monthNames = "january february march april may june july august september october november december " +
		"jan feb mar apr jun jul aug sep sept oct nov dec"
	months = buildSet(monthNames)
	// labelWords precede a number that names something.
	labelWords = buildSet("version v. section § chapter table figure fig. page pages p. pp. no. vol. step appendix clause " +
		"id iso rfc error status line room invoice ticket port tel phone 第 表 图 版本 编号 电话 单号 型号")
	dateSuffixes      = buildSet("月 日 号 时 季度 版 a.m. p.m. am pm")
	openEndedSuffixes = buildSet("+ 多 余")
	rangeSeparators   = buildSet("- – — ~ ～ to 至 到")
	// compoundPattern matches dates, times and phone numbers, whose parts are not quantities.
	compoundPattern = regexp.MustCompile(`^(?:\d+(?:[-/]\d+){2,}(?:T[\d:.]+)?|\d{1,2}(?::\d\d)+(?:\.\d+)?|(?:19|20)\d\d[-/]\d\d?\b|\d\d?/(?:\d\d?|\d{4})\b|0\d+-\d+)`)
)

// foldWidth replaces full-width digits, signs and special spaces with ASCII, one rune for one rune.
func foldWidth(text string) string {
	var previous rune
	return strings.Map(func(r rune) rune {
		followsWideDigit := previous >= '０' && previous <= '９'
		previous = r
		switch {
		case r < utf8.RuneSelf:
			return r
		case r >= '０' && r <= '９', r == '％', r == '＄', r == '．', r == '，' && followsWideDigit:
			return r - '０' + '0'
		case r == '￥':
			return '¥'
		case r == '\u00a0', r == '\u2009', r == '\u202f', r == '\u3000':
			return ' '
		}
		return r
	}, text)
}

// appendNumbers appends the quantities in text, which has passed through foldWidth. It omits dates, times and identifiers.
func appendNumbers(numbers []number, text string) []number {
	firstIndex := len(numbers)
	for offset := 0; offset < len(text); {
		start := offset
		switch r, size := utf8.DecodeRuneInString(text[offset:]); {
		case isDigit(text[offset]), r == '.' && isDigit(getByte(text, offset+1)) && strings.IndexByte(" $(\x00", getByte(text, offset-1)) >= 0:
			numbers, offset = appendArabicNumbers(numbers, text, start)
			if last := len(numbers) - 1; last > firstIndex && isContinuation(numbers[last-1], numbers[last]) {
				numbers = append(numbers[:last-1], joinNumbers(numbers[last-1], numbers[last]))
			}
		case r >= '一' && (r == '十' || strings.ContainsRune(chineseDigits, r)):
			numbers, offset = appendChineseNumber(numbers, text, start)
		default:
			offset += size
		}
	}
	for index := firstIndex + 1; index < len(numbers); index++ {
		shareRangeUnits(text, &numbers[index-1], &numbers[index])
	}
	return numbers
}

// isContinuation reports whether high and low are the parts of one number, as in 1亿2000万.
func isContinuation(high, low number) bool {
	return high.end == low.start && high.scale >= 1e4 && high.step == 1 && low.scale > 1 && low.value*low.scale < high.scale
}

func joinNumbers(high, low number) number {
	low.start = high.start
	low.value += high.value * high.scale / low.scale
	low.unit = cmp.Or(low.unit, high.unit)
	return low
}

func shareRangeUnits(text string, lower, upper *number) {
	if lower.end > upper.start || !rangeSeparators[strings.TrimSpace(text[lower.end:upper.start])] || lower.isYear() || upper.isYear() {
		return
	}
	if lower.scale == 1 && upper.scale != 1 && lower.value < upper.value {
		lower.rangeScale = upper.scale
	}
	if lower.unit.dimension == dimensionNone {
		lower.unit = upper.unit
	} else if upper.unit.dimension == dimensionNone && lower.unit.dimension == dimensionMoney {
		upper.unit = lower.unit
	}
}

// appendArabicNumbers parses the run of digits and separators at start, and returns the offset after it.
func appendArabicNumbers(numbers []number, text string, start int) ([]number, int) {
	end := scanDigitRun(text, start)
	if strings.IndexByte("-/:", getByte(text, end)) >= 0 && isDigit(getByte(text, end+1)) && getByte(text, start-1) != '$' {
		compoundEnd := start + len(compoundPattern.FindString(text[start:min(len(text), start+maxNumberBytes)]))
		if compoundEnd > start && getByte(text, compoundEnd) != '%' {
			return numbers, compoundEnd
		}
	}
	if end-start <= 3 && isDigit(text[start]) && !followsLetter(text, start) {
		end = scanSpacedGroups(text, end)
	}
	if value, step, ok := parseDigits(text[start:end]); ok {
		return appendQuantity(numbers, text, number{start: start, end: end, digits: text[start:end], value: value, step: step})
	}
	// Commas that are not valid separators delimit a list.
	for digits := range strings.SplitSeq(text[start:end], ",") {
		if value, step, ok := parseDigits(digits); ok {
			numbers, _ = appendQuantity(numbers, text, number{start: start, end: start + len(digits), digits: digits, value: value, step: step})
		}
		start += len(digits) + 1
	}
	return numbers, end
}

// scanDigitRun returns the end of the digits, inner separators and signed exponent at start.
func scanDigitRun(text string, start int) int {
	end := start
	for isDigit(getByte(text, end)) || (getByte(text, end) == '.' || getByte(text, end) == ',') && isDigit(getByte(text, end+1)) {
		end++
	}
	if getByte(text, end)|0x20 == 'e' && strings.IndexByte("+-", getByte(text, end+1)) >= 0 && isDigit(getByte(text, end+2)) {
		end += 2
		for isDigit(getByte(text, end)) {
			end++
		}
	}
	return end
}

// scanSpacedGroups extends end over the groups of "1 234 567,8".
func scanSpacedGroups(text string, end int) int {
	for range 4 {
		if getByte(text, end) != ' ' || !isDigit(getByte(text, end+1)) {
			break
		}
		groupEnd := scanDigitRun(text, end+1)
		if group := text[end+1 : groupEnd]; strings.IndexAny(group+".", ".,") != 3 || getByte(text, groupEnd) == '-' {
			break
		}
		end = groupEnd
	}
	return end
}

// parseDigits accepts 1,234.5, 1.234,5 and 1 234,5. It reads 1,234 as an integer and 1.234 as a decimal.
func parseDigits(digits string) (value, step float64, ok bool) {
	if len(digits) > maxNumberBytes {
		return 0, 0, false
	}
	digits = strings.ReplaceAll(digits, " ", "")
	if strings.Contains(digits, ",") || strings.Count(digits, ".") > 1 {
		integer, fraction, _ := strings.Cut(digits, ".")
		europeanInteger, europeanFraction, _ := strings.Cut(digits, ",")
		switch {
		case isGrouped(integer, ",") && !strings.ContainsAny(fraction, ".,"):
			digits = strings.ReplaceAll(digits, ",", "")
		case strings.ContainsAny(europeanFraction, ".,"):
			return 0, 0, false
		case isGrouped(europeanInteger, "."), !strings.Contains(europeanInteger, ".") && (len(europeanFraction) <= 2 || europeanInteger == "0"):
			digits = strings.ReplaceAll(europeanInteger, ".", "") + "." + europeanFraction
		default:
			return 0, 0, false
		}
	}
	value, err := strconv.ParseFloat(digits, 64)
	mantissa, exponentDigits, hasExponent := strings.Cut(strings.ToLower(digits), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	exponent := 0
	if hasExponent {
		exponent, _ = strconv.Atoi(exponentDigits)
	}
	return value, math.Pow10(exponent - len(fraction)), err == nil
}

func isGrouped(integer, separator string) bool {
	first, rest, found := strings.Cut(integer, separator)
	if !found || first == "" || len(first) > 3 || first[0] == '0' {
		return false
	}
	for group := range strings.SplitSeq(rest, separator) {
		if len(group) != 3 {
			return false
		}
	}
	return true
}

// appendQuantity attaches n's affixes, appends n unless it is a date or an identifier, and returns n's end.
func appendQuantity(numbers []number, text string, n number) ([]number, int) {
	digitsStart := n.start
	n = attachAffixes(text, n)
	if isLetter(getByte(text, n.end)) && n.unit.dimension != dimensionMoney && n.unit != percentUnit {
		// The remainder of a hash or of a name such as 3rd or 5G holds no quantity either.
		for isLetter(getByte(text, n.end)) || isDigit(getByte(text, n.end)) {
			n.end++
		}
		return numbers, n.end
	}
	if n.start == digitsStart && isIdentifier(text, n) {
		return numbers, n.end
	}
	return append(numbers, n), n.end
}

func attachAffixes(text string, n number) number {
	n.scale = 1
	if before := strings.TrimRight(text[max(0, n.start-2*maxSpellingBytes):n.start], " (-*"); before != "" {
		prefix, length := prefixUnits.matchSuffix(before)
		prefixStart := max(0, n.start-2*maxSpellingBytes) + len(before) - length
		// In "12% 15" and "12€ 15" the symbol belongs to the first number.
		if length > 0 && !strings.HasSuffix(before, "%") && !isDigit(getByte(text, prefixStart-1)) {
			n.unit, n.start = prefix, prefixStart
		}
	}
	if n.end == len(text) {
		return n
	}
	n.skipOpenEndedSuffix(text)
	scaleStart := skipByte(text, n.end, " ")
	scale, scaleLength := scaleWords.matchPrefix(text[scaleStart:])
	_, unitLength := suffixUnits.matchPrefix(text[scaleStart:])
	isDetachedLetter := scaleLength == 1 && scaleStart > n.end && n.unit.dimension != dimensionMoney && text[scaleStart] != 'M'
	if scaleLength > unitLength && !isDetachedLetter {
		n.scale, n.end = scale, scaleStart+scaleLength
		n.skipOpenEndedSuffix(text)
	}
	unitStart := skipByte(text, n.end, " -")
	if getByte(text, n.end) == ')' && getByte(text, n.end+1) == '%' {
		unitStart++
	}
	suffix, length := suffixUnits.matchPrefix(text[unitStart:])
	startsNextNumber := suffix.dimension == dimensionMoney && isDigit(getByte(text, unitStart+length)) && text[unitStart] < 0xe4
	if length > 0 && !startsNextNumber && (n.unit.dimension == dimensionNone || n.unit.dimension == suffix.dimension) {
		n.unit, n.end = suffix, unitStart+length
	}
	return n
}

func (n *number) skipOpenEndedSuffix(text string) {
	start := skipByte(text, n.end, " ")
	r, size := utf8.DecodeRuneInString(text[start:])
	if r == '+' && (start > n.end || isDigit(getByte(text, start+1))) || !openEndedSuffixes[text[start:start+size]] {
		return
	}
	n.isOpenEnded, n.end = true, start+size
}

// skipByte returns offset+1 if the byte at offset is in set, and otherwise offset.
func skipByte(text string, offset int, set string) int {
	if offset < len(text) && strings.IndexByte(set, text[offset]) >= 0 {
		return offset + 1
	}
	return offset
}

func followsLetter(text string, offset int) bool {
	previous := getByte(text, offset-1)
	return isLetter(previous) || previous == '_' || previous == '#'
}

// isIdentifier reports whether n, which has no prefix unit, is part of a date, a name or a numbering.
func isIdentifier(text string, n number) bool {
	before, after := strings.TrimSuffix(text[:n.start], " "), strings.TrimPrefix(text[n.end:], " ")
	switch {
	case n.unit == percentUnit || n.unit.dimension == dimensionMoney:
		return false
	case followsLetter(text, n.start):
		return true
	case n.unit.name == "year" || n.unit.name == "s":
		return len(n.digits) == 4 && n.step == 1
	case !n.isBare():
		return text[n.start:n.end] == "4K" || text[n.start:n.end] == "8K"
	case getByte(text, n.start-1) == '-' && isLetter(getByte(text, n.start-2)), n.digits[0] == '0' && isDigit(getByte(n.digits, 1)):
		return true
	}
	isDay := n.step == 1 && n.value <= 31
	isLabelled, _ := labelWords.matchSuffix(before)
	followsMonth, _ := months.matchSuffix(before)
	precedesMonth, _ := months.matchPrefix(after)
	hasDateSuffix, _ := dateSuffixes.matchPrefix(after)
	return isLabelled && !strings.HasSuffix(before, "代表") || isDay && (followsMonth || precedesMonth) || hasDateSuffix && n.value < 1000
}
