package schedule

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"sansheng/internal/i18n"
	"sansheng/internal/support/textutil"
)

const (
	maxExpressionLength = 200
	maxStepDays         = 366
	daysPerWeek         = 7
)

// SyntaxVersion is incremented when the meaning of an accepted text changes.
const SyntaxVersion = 1

// MayHaveChangedMeaning reports whether scheduleText may have had other times in syntaxVersion. Version 0 read 晚上1点 as 13:00.
func MayHaveChangedMeaning(scheduleText string, syntaxVersion int) bool {
	return syntaxVersion == 0 && strings.Contains(scheduleText, "晚上")
}

// expression is a schedule's text as cron, with the parts that cron cannot express.
type expression struct {
	cron string
	step calendarStep
	// ambiguityErr is set if the text has another plausible meaning.
	ambiguityErr error
}

var (
	intervalPattern  = compileLazily(`^@?every ?(\d*) ?(h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)$`)
	cronPattern      = compileLazily(`^[*\d]\S* [*?\d]\S* \S+ \S+ \S+$`)
	stepPattern      = compileLazily(`^every (\d{1,3}) ?(d|days?|w|weeks?)(?: (.*))?$`)
	timeFirstPattern = compileLazily(`^(\d{1,2}(?::\d\d)?(?: ?[ap]m)?) ([a-z]{3}.*)$`)
	// The groups are the days of the month, the weekdays, the part of the day, the hour, the minute and the meridiem.
	dayAndTimePattern = compileLazily(`^(?:every |each )?(?:monthly (\d{1,2}(?: ?, ?\d{1,2})*) |([a-z, -]*?) )??` +
		`(?:(am|pm|dawn|noon|afternoon|night) )?(\d{1,2})(?: ?:(\d\d?)?)? ?(am|pm)?$`)
	shortMinutePattern = compileLazily(`\d[:：]\d(\D|$)`)
)

func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// parseExpression converts a natural-language schedule to cron. A cron expression passes through.
func parseExpression(scheduleText string) (expression, error) {
	errInvalid := i18n.BadScheduleSpec.Invalid(textutil.TruncateLine(scheduleText, maxExpressionLength))
	if len(scheduleText) > maxExpressionLength || shortMinutePattern().MatchString(scheduleText) {
		return expression{}, errInvalid
	}
	text := normalize(scheduleText)
	if strings.Contains(text, ambiguousStepToken) || strings.HasPrefix(text, "biweekly") {
		return expression{}, i18n.AmbiguousScheduleStep.Invalid(scheduleText)
	}
	if groups := intervalPattern().FindStringSubmatch(text); groups != nil {
		interval, err := time.ParseDuration(cmp.Or(groups[1], "1") + groups[2][:1])
		if err != nil || interval <= 0 {
			return expression{}, errInvalid
		}
		return expression{cron: "@every " + interval.String()}, nil
	}
	if fields := strings.Fields(text); cronPattern().MatchString(text) {
		return expression{cron: strings.Join(fields[:4], " ") + " " + normalizeSunday(fields[4])}, nil
	} else if len(fields) == 1 && text[0] == '@' {
		return expression{cron: text}, nil
	}
	return parseCalendarText(scheduleText, timeFirstPattern().ReplaceAllString(text, "$2 $1"))
}

// parseCalendarText parses normalized text that has an optional step, optional days and a time of day.
func parseCalendarText(scheduleText, text string) (parsed expression, err error) {
	errInvalid := i18n.BadScheduleSpec.Invalid(scheduleText)
	if rest, found := strings.CutPrefix(text, "weekly "); found {
		text = "every 1 week " + rest
	}
	if groups := stepPattern().FindStringSubmatch(text); groups != nil {
		parsed.step = calendarStep{unitDays: 1}
		parsed.step.count, _ = strconv.Atoi(groups[1])
		if groups[2][0] == 'w' {
			parsed.step.unitDays = daysPerWeek
		}
		if parsed.step.count == 0 || parsed.step.count*parsed.step.unitDays > maxStepDays {
			return parsed, errInvalid
		}
		text = cmp.Or(groups[3], "00:00")
	}
	groups := dayAndTimePattern().FindStringSubmatch(text)
	if groups == nil {
		if _, hasOnlyDays := parseWeekdays(strings.TrimPrefix(text, "every ")); hasOnlyDays && text != "" {
			return parsed, i18n.ScheduleTimeMissing.Invalid(scheduleText)
		}
		return parsed, errInvalid
	}
	monthDays, dayPart := cmp.Or(strings.ReplaceAll(groups[1], " ", ""), "*"), cmp.Or(groups[6], groups[3])
	weekdays, isValid := parseWeekdays(groups[2])
	clockHour, _ := strconv.Atoi(groups[4])
	minute, _ := strconv.Atoi(groups[5])
	hour, isValidHour := resolveHour(clockHour, dayPart)
	// A step of days excludes named days, and a step of weeks requires weekdays.
	hasNamedDays := monthDays != "*" || weekdays != "*"
	isValidStep := parsed.step.unitDays == 0 || monthDays == "*" && hasNamedDays == (parsed.step.unitDays == daysPerWeek)
	switch {
	case !isValid || !isValidHour || !isValidStep || minute > 59:
		return parsed, errInvalid
	case dayPart == "" && !strings.Contains(text, ":"):
		return parsed, i18n.AmbiguousScheduleHour.Invalid(scheduleText)
	case groups[3] == "am" && clockHour == 12, dayPart == "night" && clockHour == 5:
		parsed.ambiguityErr = i18n.AmbiguousScheduleHour.Invalid(scheduleText)
	case dayPart == "night" && hour < 12 && hasNamedDays:
		parsed.ambiguityErr = i18n.AmbiguousScheduleDay.Invalid(scheduleText)
	}
	parsed.cron = fmt.Sprintf("%d %d %s * %s", minute, hour, monthDays, weekdays)
	return parsed, nil
}

// resolveHour converts clockHour in dayPart to the 24-hour clock. dayPart may be empty.
func resolveHour(clockHour int, dayPart string) (hour int, isValid bool) {
	const lastNightHour, firstNoonHour, lastNoonHour = 4, 10, 14
	switch {
	case dayPart == "am" || dayPart == "dawn":
		return clockHour % 12, clockHour <= 12
	case dayPart == "night" && (clockHour <= lastNightHour || clockHour == 12):
		return clockHour % 12, true
	case dayPart == "noon":
		if clockHour < firstNoonHour {
			clockHour += 12
		}
		return clockHour, clockHour <= lastNoonHour
	case dayPart != "":
		return clockHour%12 + 12, clockHour <= 23
	}
	return clockHour, clockHour <= 23
}

// normalizeSunday rewrites weekday 7 as 0, because crontab accepts 7 and the cron package does not.
func normalizeSunday(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		if item == "7" {
			items[i] = "0"
		} else if from, found := strings.CutSuffix(item, "-7"); found {
			items[i] = from + "-6,0"
		}
	}
	return strings.Join(items, ",")
}

var dayGroups = map[string]string{"daily": "*", "weekday": "1-5", "workday": "1-5", "weekend": "0,6"}

// parseWeekdays converts a list of weekdays, ranges and groups to a cron field. A range may wrap, as in fri-mon.
func parseWeekdays(text string) (field string, isValid bool) {
	var days []string
	for item := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if group, isGroup := dayGroups[strings.TrimSuffix(item, "s")]; isGroup {
			days = append(days, group)
			continue
		}
		firstName, lastName, isRange := strings.Cut(item, "-")
		if !isRange {
			lastName = firstName
		}
		first, last := findWeekday(firstName), findWeekday(lastName)
		if first < 0 || last < 0 {
			return "", false
		}
		for offset := range (last-first+daysPerWeek)%daysPerWeek + 1 {
			days = append(days, strconv.Itoa((first+offset)%daysPerWeek))
		}
	}
	return cmp.Or(strings.Join(days, ","), "*"), true
}

// findWeekday returns the cron number of a weekday's name or abbreviation, or -1.
func findWeekday(name string) int {
	name = strings.TrimSuffix(name, "s")
	for weekday := range time.Saturday + 1 {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(weekday.String()), name) {
			return int(weekday)
		}
	}
	return -1
}
