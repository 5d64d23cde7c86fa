package trace

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	// minMaterialCount is the smallest integer without a unit that is looked up.
	minMaterialCount = 100
	// maxApproximation limits "about" and "nearly", and maxExcess limits "over", as fractions of the figure.
	maxApproximation = 0.1
	maxExcess        = 0.25
	// floatTolerance is the relative error allowed for floating-point arithmetic.
	floatTolerance = 1e-12
)

var (
	approximateWords = buildSet("about around approximately approx. roughly some circa estimated close_to ~ ≈ ～ 约 约为 约合 约有 约占 约达 大概")
	lowerBoundWords  = buildSet("over more_than above exceeds exceeded exceeding at_least > ≥ 超过 超 逾 突破 高于 至少 超过了 突破了")
	upperBoundWords  = buildSet("nearly almost under less_than fewer_than below < ≤ 近 不到 不足 低于 不超过")
	// quantifierWords can start a sentence before a quantity. Other capitalized words make a name, as in "Python 3.12".
	quantifierWords = buildSet("a an the all only just of in on at by for from to with and but its their our these those another " +
		"about around some over under almost total average mean median up down revenue sales score rating price count")
	precedingWordPattern = regexp.MustCompile(`[A-Za-z][A-Za-z.+]*[A-Za-z+] $`)
	countNounPattern     = regexp.MustCompile(`^(?:employees|people|users|customers|units|stores|respondents|members|jobs)\b`)
	yearIntroPattern     = regexp.MustCompile(`(?i)\b(?:in|since|by|the|our|its|their|q\d) $`)
	totalRowPattern      = regexp.MustCompile(`(?i)\b(?:total|all|overall)\b|合计|总计|全部`)
)

// interval is a closed range of values that support a figure.
type interval struct{ low, high float64 }

// figure is a material number of a document.
type figure struct {
	unit unit
	// value includes the scale.
	value     float64
	intervals []interval
	// isTableCell is set for a bare number in a table, whose header may imply a unit that is not recognized.
	isTableCell bool
}

// numberContext is the location of a number in a document.
type numberContext struct {
	// text is the block or the table cell, after foldWidth.
	text                                    string
	declared                                declaration
	isTable, isTotalRow, isHeading, isCited bool
}

// buildFigure returns false if n is not material.
func buildFigure(n number, location numberContext) (figure, bool) {
	isWholeCell := location.isTable && strings.Trim(location.text[:n.start], " +-−(~≈约") == "" && strings.Trim(location.text[n.end:], " )\x01") == ""
	if isWholeCell && n.isBare() && location.declared.isPercent && location.declared.scale == 0 && !location.declared.isMoney && n.value >= 1 {
		n.unit = percentUnit
	}
	hasDeclaredUnit := isWholeCell && (location.declared.isMoney || location.declared.scale > 0 && !n.isYear())
	if n.value == 0 || !hasDeclaredUnit && !isMaterial(n, location) {
		return figure{}, false
	}
	bounds := getBounds(n, location.text)
	f := figure{unit: n.unit, value: n.value * n.scale, isTableCell: isWholeCell && n.isBare()}
	scales := []float64{n.scale}
	if n.scale == 1 && n.unit != percentUnit {
		// The unscaled value stays acceptable, because the source may declare the same unit in a way that is not recognized.
		scales = append(scales, cmp.Or(n.rangeScale, location.declared.scale))
	}
	if n.unit.name == "€" && isGrouped(n.digits, ".") {
		scales = append(scales, 1e3)
	}
	for _, scale := range scales {
		if scale > 0 {
			f.intervals = append(f.intervals, interval{bounds.low * scale * (1 - floatTolerance), bounds.high * scale * (1 + floatTolerance)})
		}
	}
	return f, true
}

func isMaterial(n number, location numberContext) bool {
	before, after := location.text[:n.start], strings.TrimPrefix(location.text[n.end:], " ")
	switch {
	case n.unit == percentUnit:
		return n.value != 100 || !location.isTotalRow
	case n.unit.dimension == dimensionDuration && n.scale == 1:
		// An uncited short duration is usually the author's own proposal, such as "within 30 days".
		return location.isCited || n.step < 1 || n.value >= minMaterialCount
	case n.unit.name == "x" && n.step == 1:
		return location.isCited || n.value >= 10
	case !n.isBare() || n.rangeScale > 0:
		return true
	case location.declared.isIdentifier, n.step >= 1 && n.value < minMaterialCount:
		return false
	case strings.ContainsAny(n.digits, ", "):
		return true
	}
	if hasCounter, _ := counterWords.matchPrefix(after); hasCounter {
		return true
	}
	if countNounPattern.MatchString(after[:min(len(after), maxLabelBytes)]) && (!n.isYear() || !yearIntroPattern.MatchString(before[max(0, len(before)-maxLabelBytes):])) {
		return true
	}
	isNumbering := !location.isTable && strings.TrimSpace(before[max(0, len(before)-2):]) == "" && n.step < 1 &&
		(location.isHeading || isUpper(getByte(after, 0)) || getByte(after, 0) == '.' || getByte(after, 0) >= 0x80 && getByte(location.text, n.end) == ' ')
	return !n.isYear() && !isNumbering && !followsName(before)
}

// followsName reports whether before ends with a product or standard name, which makes the next number a version or a model.
func followsName(before string) bool {
	word := strings.TrimSpace(precedingWordPattern.FindString(before[max(0, len(before)-maxNumberBytes):]))
	lowerCase := strings.ToLower(word)
	isInflected := strings.HasSuffix(word, "ed") || strings.HasSuffix(word, "ing") || strings.HasSuffix(word, "ly")
	return word != lowerCase && !isInflected && !quantifierWords[lowerCase]
}

// getBounds returns the unscaled values that n can stand for, given its precision and any qualifier beside it in text.
func getBounds(n number, text string) interval {
	before, after := strings.TrimRight(text[:n.start], " \n"), strings.TrimPrefix(text[n.end:], " ")
	isApproximate, _ := approximateWords.matchSuffix(before)
	isLowerBound, _ := lowerBoundWords.matchSuffix(before)
	isUpperBound, _ := upperBoundWords.matchSuffix(before)
	margin := n.step / 2
	switch {
	case isUpperBound:
		return interval{n.value - max(margin, n.value*maxApproximation), n.value + margin}
	case isLowerBound, n.isOpenEnded, strings.HasPrefix(after, "以上"):
		return interval{n.value, n.value + max(n.step, n.value*maxExcess)}
	case isApproximate, strings.HasPrefix(after, "左右"):
		significantStep := n.step
		for n.step >= 1 && math.Mod(n.value, significantStep*10) == 0 {
			significantStep *= 10
		}
		margin = max(margin, min(significantStep/2, n.value*maxApproximation))
	}
	return interval{n.value - margin, n.value + margin}
}

// observation is a number in evidence.
type observation struct {
	number
	// declaredScale is the scale of the number's column, row or caption, or 0.
	declaredScale float64
	// mayBePercent is set if the context allows a bare number to be a percentage.
	mayBePercent bool
	// isSmallCount is set for a small bare integer in a column of counts or among words, such as "12 users", which is neither a price nor a measure.
	isSmallCount bool
}

// conversion is the transformation of an observation's value that is compared with a figure.
type conversion int

const (
	conversionNone conversion = iota
	conversionFractionToPercent
	conversionPercentToFraction
)

// accepts reports whether the unit of observed, after applied, is compatible with f.
func (f *figure) accepts(observed *observation, applied conversion) bool {
	switch {
	case applied == conversionFractionToPercent:
		return f.unit == percentUnit
	case applied == conversionPercentToFraction:
		return f.unit.dimension == dimensionNone && f.value < 1
	case f.unit == percentUnit:
		return observed.unit == percentUnit || observed.isBare() && observed.mayBePercent
	case observed.unit == percentUnit:
		return f.isTableCell
	case observed.isYear() && observed.declaredScale == 0 && f.value != observed.value:
		return false
	case f.unit.dimension == dimensionNone:
		return true
	case observed.unit.dimension == dimensionNone:
		return !observed.isSmallCount
	}
	return f.unit == observed.unit
}

// figureIndex finds the claims whose intervals contain a value. Its keys are logarithmic buckets.
type figureIndex map[uint64][]*claim

// getBucket keeps the exponent and 6 bits of the mantissa, so that an interval spans at most about 130 buckets.
func getBucket(value float64) uint64 { return math.Float64bits(value) >> 46 }

func (index figureIndex) add(c *claim) {
	for _, bounds := range c.figure.intervals {
		for bucket := getBucket(max(bounds.low, bounds.high/4)); bucket <= getBucket(bounds.high); bucket++ {
			index[bucket] = append(index[bucket], c)
		}
	}
}

// markFound marks the claims that observed supports.
func (index figureIndex) markFound(observed *observation) {
	index.markValue(observed, observed.value*observed.scale, conversionNone)
	if observed.unit == percentUnit {
		index.markValue(observed, observed.value/100, conversionPercentToFraction)
		return
	}
	if scale := cmp.Or(observed.rangeScale, observed.declaredScale); scale > 0 && observed.scale == 1 {
		index.markValue(observed, observed.value*scale, conversionNone)
	}
	if observed.isBare() && observed.step < 1 && (observed.value < 1 || observed.mayBePercent) {
		index.markValue(observed, observed.value*100, conversionFractionToPercent)
	}
}

func (index figureIndex) markValue(observed *observation, value float64, applied conversion) {
	bucket := getBucket(value)
	hasFoundClaim := false
	for _, c := range index[bucket] {
		for _, bounds := range c.figure.intervals {
			if value >= bounds.low && value <= bounds.high && c.figure.accepts(observed, applied) {
				c.isFound = true
			}
		}
		hasFoundClaim = hasFoundClaim || c.isFound
	}
	if hasFoundClaim {
		index[bucket] = slices.DeleteFunc(index[bucket], func(c *claim) bool { return c.isFound })
	}
}
