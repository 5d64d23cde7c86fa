package convert

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// literalPattern matches the parts of a number format that are not placeholders: text, colours, locales, exponents.
var literalPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|g/通用格式|e[+-]|am/pm`)
})

// numberFormat is the meaning that a cell's format gives its number.
type numberFormat struct {
	hasDate, hasTime, isPercent bool
	paddedWidth                 int // the zero-padded width, as in the format 00000
	units                       numberUnits
}

// getBuiltinFormat returns a format of ECMA-376 18.8.30. From 27 on they vary by locale, and these are the Chinese ones.
func getBuiltinFormat(id int) (format numberFormat) {
	switch {
	case 5 <= id && id <= 8, id == 42, id == 44:
		format.units = newUniformUnits("local currency")
	case id == 9 || id == 10:
		format.isPercent = true
	case id == 22:
		format.hasDate, format.hasTime = true, true
	case 18 <= id && id <= 21, 32 <= id && id <= 35, 45 <= id && id <= 47, id == 55, id == 56:
		format.hasTime = true
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58:
		format.hasDate = true
	}
	return format
}

// resolveFormat returns the format that id has in a workbook that defines customFormats.
func resolveFormat(id int, customFormats map[int]numberFormat) numberFormat {
	if format, isCustom := customFormats[id]; isCustom {
		return format
	}
	return getBuiltinFormat(id)
}

func parseFormat(code string) numberFormat {
	format := parsePlaceholders(code)
	if !format.hasDate && !format.hasTime {
		format.units = parseUnits(code)
	}
	return format
}

func parsePlaceholders(code string) numberFormat {
	code = strings.ToLower(code)
	if strings.Trim(code, "0") == "" {
		return numberFormat{paddedWidth: min(len(code), 32)}
	}
	isDuration := strings.Contains(code, "[h") || strings.Contains(code, "[m]") || strings.Contains(code, "[mm]") || strings.Contains(code, "[s")
	code = literalPattern().ReplaceAllString(code, "")
	if strings.ContainsAny(code, "#?") || strings.Contains(code, "0") && !strings.Contains(code, "s.0") && !isDuration {
		return numberFormat{isPercent: strings.Contains(code, "%")}
	}
	hasTime := isDuration || strings.ContainsAny(code, "hs")
	return numberFormat{hasTime: hasTime, hasDate: strings.ContainsAny(code, "yd") || !hasTime && strings.Contains(code, "m")}
}

// formatValue formats a stored number in full, or as the ISO date or the time that it represents.
func (f numberFormat) formatValue(stored string, uses1904Epoch bool) string {
	const (
		millisecondsPerDay = 24 * 60 * 60 * 1000
		maxDateSerial      = 2958465 // 9999-12-31
		daysFrom1900To1904 = 1462
	)
	number, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	switch {
	case err != nil:
		return stored
	case !f.hasDate && !f.hasTime || !(0 <= number && number < maxDateSerial+1):
		return f.formatDecimal(stored, number)
	}
	milliseconds := int64(math.Round(number * millisecondsPerDay))
	formatTime := func(ms int64) string {
		fraction := strings.TrimRight(fmt.Sprintf(".%03d", ms%1000), ".0")
		return fmt.Sprintf("%02d:%02d:%02d%s", ms/3600000, ms/60000%60, ms/1000%60, fraction)
	}
	// A time format may be applied to a full timestamp. 10000 days (27 years) or more is a timestamp, not a duration.
	if !f.hasDate && number < 10000 {
		return formatTime(milliseconds)
	}
	days := int(milliseconds / millisecondsPerDay)
	switch {
	case uses1904Epoch:
		days += daysFrom1900To1904
	case days == 0: // no date at all
		return formatTime(milliseconds)
	case days < 60: // Excel wrongly treats 1900 as a leap year
		days++
	}
	date := time.Date(1899, 12, 30+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	if !f.hasTime && milliseconds%millisecondsPerDay == 0 {
		return date
	}
	return date + " " + formatTime(milliseconds%millisecondsPerDay)
}

func (f numberFormat) formatDecimal(stored string, number float64) string {
	if strings.Trim(stored, "0123456789") == "" { // keep an integer as text, since a long ID loses digits as a float
		return strings.Repeat("0", max(f.paddedWidth-len(stored), 0)) + stored
	}
	if size := math.Abs(number); size >= 1e21 || size < 1e-9 {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}
