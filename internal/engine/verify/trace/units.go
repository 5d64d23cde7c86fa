package trace

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

type dimension int

const (
	dimensionNone dimension = iota
	dimensionPercent
	dimensionMoney
	dimensionMeasure
	dimensionDuration
)

// unit has the same name for all of its spellings, in both languages.
type unit struct {
	dimension dimension
	name      string
}

var percentUnit = unit{dimensionPercent, "%"}

// lexicon maps lower-case spellings to values.
type lexicon[T any] map[string]T

const maxSpellingBytes = len("percentage points")

// matchPrefix returns the value and length of the longest spelling that starts text and does not end inside a word.
func (l lexicon[T]) matchPrefix(text string) (value T, length int) {
	head := strings.ToLower(text[:min(len(text), maxSpellingBytes)])
	for length = min(len(head), len(text), maxSpellingBytes); length > 0; length-- {
		if length < len(text) && (!utf8.RuneStart(text[length]) || isLetter(text[length-1]) && isLetter(text[length])) {
			continue
		}
		if match, ok := l[head[:length]]; ok {
			return match, length
		}
	}
	return value, 0
}

// matchSuffix is matchPrefix for the end of text.
func (l lexicon[T]) matchSuffix(text string) (value T, length int) {
	for start := max(0, len(text)-maxSpellingBytes); start < len(text); start++ {
		if !utf8.RuneStart(text[start]) || start > 0 && isLetter(text[start-1]) && isLetter(text[start]) {
			continue
		}
		if match, ok := l[strings.ToLower(text[start:])]; ok {
			return match, len(text) - start
		}
	}
	return value, 0
}

// buildUnits reads groups of synonyms. Spaces separate groups, "|" separates spellings, and "_" stands for a space.
func buildUnits(groupsByDimension map[dimension]string) lexicon[unit] {
	units := lexicon[unit]{}
	for dimension, groups := range groupsByDimension {
		for group := range strings.FieldsSeq(groups) {
			spellings := strings.Split(strings.ReplaceAll(group, "_", " "), "|")
			for _, spelling := range spellings {
				units[spelling] = unit{dimension, spellings[0]}
			}
		}
	}
	return units
}

func buildSet(words string) lexicon[bool] {
	set := lexicon[bool]{}
	for word := range strings.FieldsSeq(words) {
		set[strings.ReplaceAll(word, "_", " ")] = true
	}
	return set
}

var (
	// The yen shares its symbol with the yuan, and all dollars share theirs, so each family is one unit.
	prefixUnits = buildUnits(map[dimension]string{
		dimensionMoney:   "$|us$|hk$|a$|c$|s$|usd|hkd|aud|cad ¥|cn¥|rmb|cny|jpy|人民币 €|eur £|gbp ₹|inr",
		dimensionPercent: "%|百分之",
	})
	suffixUnits = buildUnits(map[dimension]string{
		dimensionPercent: "%|percent|per_cent|pct|pp|percentage_point|percentage_points|个百分点|百分点",
		dimensionMoney: "$|usd|hkd|aud|cad|dollar|dollars|us_dollars|美元|美金|港元|港币 ¥|rmb|cny|jpy|yuan|yen|元|块钱|人民币|日元 " +
			"€|eur|euro|euros|欧元 £|gbp|英镑 ₹|inr|rupees",
		dimensionMeasure: "kb|kib mb|mib gb|gib tb|tib pb kbps mbps gbps hz khz mhz ghz w|watts|瓦 kw|千瓦 mw|兆瓦 gw kwh|千瓦时 mwh gwh mah " +
			"mg|毫克 grams|克 kg|kilograms|千克|公斤 tons|tonnes|吨 lb|lbs oz mm|毫米 cm|厘米 meters|metres|米 km|kilometers|kilometres|公里|千米 " +
			"miles|mile|英里 ft|feet inches|inch|英寸 mph ml|毫升 liters|litres|升 平方米|平米|m² 亩 °c|℃|摄氏度 °f ms|milliseconds|毫秒 bps|basis_points|个基点 x|×|倍|times|fold",
		dimensionDuration: "s|sec|second|seconds|秒 min|mins|minute|minutes|分钟 h|hr|hrs|hour|hours|小时|个小时 day|days|天 week|weeks|周 month|months|个月 year|years|年",
	})
	scaleWords = lexicon[float64]{
		"k": 1e3, "thousand": 1e3, "千": 1e3, "万": 1e4, "萬": 1e4, "十万": 1e5, "m": 1e6, "mn": 1e6, "million": 1e6, "百万": 1e6, "千万": 1e7,
		"亿": 1e8, "億": 1e8, "b": 1e9, "bn": 1e9, "billion": 1e9, "十亿": 1e9, "百亿": 1e10, "千亿": 1e11, "tn": 1e12, "trillion": 1e12, "万亿": 1e12,
	}

	percentHeaderPattern    = regexp.MustCompile(`(?i)(?:^|[^\d\s])\s*%|pct|percent|(?:^|[^a-z])(?:rate|share|margin|growth|ratio|yoy|churn)(?:[^a-z]|$)|率|占比|比例|百分比|同比|环比|增速|增幅`)
	identifierHeaderPattern = regexp.MustCompile(`(?i)(?:^|[ _])(?:id|sku|zip|phone|date|version|isbn|port)$|^(?:#|no\.?|year|code|model|section|rank)$|编号|序号|单号|编码|电话|日期|年份|版本|型号|邮编`)
	countHeaderPattern      = regexp.MustCompile(`(?i)^(?:users|seats|customers|orders|count|人数|订单数)$`)
	scaleHeaderPattern      = regexp.MustCompile(`(?i)(?:\bin |[(（_$€£¥] ?|(?:usd|eur|rmb|cny) )(thousand|million|billion|bn|mn|k|m|b|'?000)s?(?:[^a-z0-9]|$)|(?:^|[^\d\s])\s*(万亿|百万|千万|万|亿|千)(?:[)）]|[美欧港日]?元|[人件台吨户辆次])`)
	scaleCaptionPattern     = regexp.MustCompile(`(?i)\bin (?:\S{1,4} ?)?(?:thousands|millions|billions)\b|单位\s*[:：为].{0,12}`)
)

// declaration is what a table header, a row label or a caption states about the numbers that it covers.
type declaration struct {
	// scale is 0 if none is declared.
	scale                                     float64
	isPercent, isMoney, isCount, isIdentifier bool
}

func parseHeader(header string) declaration {
	header = strings.Trim(header, " *\"\r\n\ufeff")
	declared := declaration{
		isPercent:    percentHeaderPattern.MatchString(header),
		isMoney:      strings.ContainsAny(header, "$€£¥￥元") || strings.Contains(header, "USD"),
		isCount:      countHeaderPattern.MatchString(header),
		isIdentifier: identifierHeaderPattern.MatchString(header),
	}
	if match := scaleHeaderPattern.FindStringSubmatch(header); match != nil {
		declared.scale = scaleWords[strings.ToLower(match[1])+match[2]]
		if strings.HasSuffix(match[1], "000") {
			declared.scale = 1e3
		}
	}
	return declared
}

// parseCaptionScale returns the scale that "in thousands" or "单位：万元" declares in text, or 0.
func parseCaptionScale(text string) float64 {
	if !strings.Contains(text, "单位") && !strings.Contains(text, "illions") && !strings.Contains(text, "housands") {
		return 0
	}
	return parseHeader(scaleCaptionPattern.FindString(text)).scale
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }
func isDigit(b byte) bool  { return b >= '0' && b <= '9' }
func isUpper(b byte) bool  { return b >= 'A' && b <= 'Z' }

// getByte returns 0 if index is out of range.
func getByte(text string, index int) byte {
	if index < 0 || index >= len(text) {
		return 0
	}
	return text[index]
}
