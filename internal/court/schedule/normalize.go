package schedule

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/width"
)

// normalize translates the Chinese forms in scheduleText to English, and removes filler words.
func normalize(scheduleText string) string {
	text := strings.ToLower(width.Narrow.String(strings.ReplaceAll(scheduleText, "、", ",")))
	for _, rewrite := range getRewriteRules() {
		text = rewrite(text)
	}
	return strings.Join(strings.Fields(text), " ")
}

// getRewriteRules returns the steps of normalize. Their order matters, because 一 to 六 are both numerals and weekdays.
var getRewriteRules = sync.OnceValue(func() []func(string) string {
	const digit = `[一二三四五六七八九]`
	var prefixedWeekdays, bareWeekdays []string
	for i, day := range []rune("日一二三四五六天") {
		name := " " + strings.ToLower(time.Weekday(i % 7).String()[:3]) + " "
		bareWeekdays = append(bareWeekdays, string(day), name)
		for _, week := range []string{"周", "星期", "礼拜"} {
			prefixedWeekdays = append(prefixedWeekdays, "每个"+week+string(day), name, "每"+week+string(day), name, week+string(day), name)
		}
	}
	return []func(string) string{
		newRegexpRule(`每(隔?) ?(\d+|两|`+digit+`) ?个?(?:周|星期)`, "每${1}${2} weeks "),
		strings.NewReplacer(append(prefixedWeekdays,
			"每天", " daily ", "每日", " daily ", "每晚", " daily night ", "每早", " daily am ", "每个工作日", " weekdays ", "工作日", " weekdays ",
			"每个周末", " weekends ", "每周末", " weekends ", "周末", " weekends ", "每个月", "每月", "半个小时", "30分钟", "半小时", "30分钟",
			"点半", "点30", "点一刻", "点15", "点三刻", "点45", "点整", "点", "点钟", "点", "的", "", "a.m.", "am", "p.m.", "pm",
		)...).Replace,
		newNumeralRule(`()(二?十` + digit + `?|[零〇两]|` + digit + `)(点)`),
		newNumeralRule(`([点每隔月] ?)[零〇]?([二三四五]?十` + digit + `?|两|` + digit + `)()`),
		newRegexpRule(`每隔 ?(\d+) ?(?:天|日|weeks)`, " "+ambiguousStepToken+" "),
		newRegexpRule(`每 ?(\d+) ?[天日]`, "every $1 days "),
		newRegexpRule(`(\d) ?[日号]`, "$1 "),
		strings.NewReplacer(append(bareWeekdays,
			"每月", " monthly ", "每隔", "every ", "每", "every ", "个小时", "h", "小时", "h", "分钟", "m", "秒", "s", "点", ":", "分", "", "号", " ",
			"凌晨", " dawn ", "清晨", " am ", "早晨", " am ", "早上", " am ", "上午", " am ", "中午", " noon ", "下午", " afternoon ", "傍晚", " afternoon ",
			"晚上", " night ", "夜里", " night ", "夜间", " night ", "深夜", " night ", "半夜", " night ", "到", "-", "至", "-", "~", "-", "和", ",",
		)...).Replace,
		newRegexpRule(`(^|\s)hourly\b`, " every hour"),
		newRegexpRule(`\bevery other (day|week)\b`, "every 2 ${1}s"),
		newRegexpRule(`\b(?:every|each) day\b`, "daily"),
		newRegexpRule(`\b(?:every|each) month\b`, "monthly"),
		newRegexpRule(`\b(?:every|each) week\b`, "weekly"),
		newRegexpRule(`\bmornings?\b`, "am"),
		newRegexpRule(`\bevenings?\b`, "night"),
		newRegexpRule(`(^|\s)midnight\b`, " 00:00"),
		newRegexpRule(`\bnoon(\s*$|\s+[a-z])`, "12:00$1"),
		newRegexpRule(`\b(?:at|on|the)\b`, " "),
		newRegexpRule(`\band\b`, ","),
		newRegexpRule(`(\d)(?:st|nd|rd|th)\b`, "$1"),
		newRegexpRule(`\s*(?:-|–|\bto\b|\bthrough\b)\s*`, "-"),
	}
})

// ambiguousStepToken replaces 每隔N天, which can mean every N days or every N+1 days.
const ambiguousStepToken = "\x00"

func newRegexpRule(expression, replacement string) func(string) string {
	pattern := regexp.MustCompile(expression)
	return func(text string) string { return pattern.ReplaceAllString(text, replacement) }
}

// newNumeralRule returns a rule that rewrites the second of expression's three groups, a Chinese numeral, in digits.
func newNumeralRule(expression string) func(string) string {
	pattern := regexp.MustCompile(expression)
	return func(text string) string {
		return pattern.ReplaceAllStringFunc(text, func(match string) string {
			groups := pattern.FindStringSubmatch(match)
			return groups[1] + strconv.Itoa(parseNumeral(groups[2])) + groups[3]
		})
	}
}

// parseNumeral returns the value of a Chinese numeral below 100.
func parseNumeral(numeral string) (value int) {
	for _, character := range strings.ReplaceAll(numeral, "两", "二") {
		if character == '十' {
			value = max(value, 1) * 10
		} else {
			value += slices.Index([]rune("一二三四五六七八九"), character) + 1
		}
	}
	return value
}
