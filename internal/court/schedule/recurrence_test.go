package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"sansheng/internal/i18n"
)

func mustParseTime(t *testing.T, text string) time.Time {
	instant, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return instant
}

func TestParseNaturalLanguageAndCron(t *testing.T) {
	tuesday := mustParseTime(t, "2027-01-05T12:00:00+08:00")
	for next, forms := range map[string][]string{
		"01-06 09:00": {"daily 09:00", "9:00", "9am", "Every day at 9 AM", "每天 09:00", "每天早上9点", "每日９：００", "0 9 * * *"},
		"01-05 18:30": {"weekdays 18:30", "every weekday at 6:30pm", "工作日 18:30", "每天下午6点半", "每天18点30分", "tuesdays 18:30"},
		"01-07 09:00": {"mon,thu 9am", "Monday, Thursday 09:00", "每周一、周四 9点", "0 9 * * MON,THU", "0 9 20 * 4"},
		"01-10 00:00": {"sun 12am", "每周日 0点", "星期天 00:00", "0 0 * * 7", "@weekly"},
		"01-09 10:00": {"weekends 10:00", "周末 10点", "0 10 * * 6-7"},
		"02-01 09:00": {"monthly 1 09:00", "每月1日 9点", "每月1号上午9点"},
		"01-05 14:00": {"every 2h", "every 2 hours", "每2小时", "每隔 2 小时"},
		"01-05 13:00": {"every hour", "每小时", "@hourly", "hourly", "每个小时", "每一小时", "每天中午1点", "下午一点"},
		"01-06 01:00": {"每天晚上1点", "每晚一点", "每天凌晨1点", "每天半夜1点", "every night at 1"},
		"01-06 00:00": {"每天晚上12点", "每天零点", "daily at midnight", "凌晨12点"},
		"01-06 12:00": {"每天中午12点", "每天中午十二点整", "every day at noon", "noon daily", "每天中午", "12pm"},
		"01-06 08:30": {"每天早上八点半", "每天八点三十分", "every morning at 8:30", "8:30 a.m. daily"},
		"01-05 22:05": {"每天晚上十点零五分", "每天22点5分", "每周二晚上十点05分", "二十二点五分"},
		"01-11 09:15": {"weekly on Monday at 9:15", "每周一九点一刻", "每个星期一上午九点十五", "9:15am every monday"},
		"01-15 09:00": {"monthly 1,15 09:00", "every month on the 15th at 9am", "每月十五号九点", "每个月1号和15号 9点"},
		"01-05 12:30": {"每半小时", "每三十分钟", "every 30 mins", "下午12点半"},
		"01-05 12:15": {"every 15m", "每15分钟", "*/15 * * * *"},
	} {
		for _, when := range forms {
			recurrence, err := Parse(when, "Asia/Shanghai")
			require.NoError(t, err, when)
			require.Equal(t, next, recurrence.Next(tuesday).Format("01-02 15:04"), when)
		}
	}
}

func TestParseRejectsInvalidInput(t *testing.T) {
	for _, when := range []string{"", "daily", "9", "25:00", "9:61", "someday 09:00", "every 0m", "0 0 30 2 *", "61 * * * *", "* * * * * *", "every 0 days", "every 400 days", "every 2 weeks 9am", "every 2 days mon 9am", "中午5点", "9:5", "mon- 9am", "monthly 09:00", "monthly 32 09:00"} {
		_, err := Parse(when, "UTC")
		require.True(t, i18n.IsInvalid(err), "%q: %v", when, err)
	}
	_, err := Parse("09:00", "Mars/Olympus")
	require.ErrorContains(t, err, "Mars/Olympus")
}

func TestParseWeekdayRangesAndSteps(t *testing.T) {
	for expected, forms := range map[string][]string{
		"Thu 07 09, Fri 08 09, Mon 11 09, Tue 12 09": {"每周一到周五 9点", "周一至五 早上九点", "mon-fri 9am", "Monday to Friday at 09:00", "9am on weekdays"},
		"Fri 08 09, Sat 09 09, Sun 10 09, Fri 15 09": {"fri-sun 9am", "每周五到周日 9点", "周五到日 9点", "fri, sat and sun 9am"},
		"Fri 08 09, Mon 11 09, Wed 13 09, Fri 15 09": {"每周一三五 9点", "每周一、三、五九点"},
		"Thu 07 00, Sat 09 00, Mon 11 00, Wed 13 00": {"every 2 days", "every other day", "每两天", "每2天", "every 2d"},
		"Thu 07 09, Sat 09 09, Mon 11 09, Wed 13 09": {"every 2 days at 9am", "每两天早上9点", "9am every 2 days"},
		"Mon 11 09, Mon 25 09, Mon 08 09, Mon 22 09": {"every 2 weeks on mon 09:00", "每两周的周一 9点", "every other week on monday at 9am"},
	} {
		for _, when := range forms {
			require.NoError(t, Validate(when, "Asia/Shanghai"), when)
			recurrence, _ := Parse(when, "Asia/Shanghai")
			var actual []string
			for next := mustParseTime(t, "2027-01-06T12:00:00+08:00"); len(actual) < 4; {
				next = recurrence.Next(next)
				actual = append(actual, next.Format("Mon 02 15"))
			}
			require.Equal(t, expected, strings.Join(actual, ", "), when)
		}
	}
}

func TestValidateRejectsAmbiguousText(t *testing.T) {
	for when, expected := range map[string]i18n.Code{
		"每周五晚上1点": i18n.AmbiguousScheduleDay, "每月1日晚上12点": i18n.AmbiguousScheduleDay,
		"上午12点": i18n.AmbiguousScheduleHour, "daily 9": i18n.AmbiguousScheduleHour,
		"每隔一天": i18n.AmbiguousScheduleStep, "biweekly": i18n.AmbiguousScheduleStep,
		"daily": i18n.ScheduleTimeMissing, "每周一": i18n.ScheduleTimeMissing,
	} {
		require.Equal(t, expected, i18n.GetCode(Validate(when, "UTC")), when)
	}
	for _, storedText := range []string{"每周五晚上1点", "上午12点"} {
		_, err := Parse(storedText, "UTC")
		require.NoError(t, err, storedText)
	}
}

func TestPeriodStartsAtPreviousOccurrence(t *testing.T) {
	for _, when := range []string{"02:30", "mon-fri 9am", "monthly 31 09:00", "every 90m", "every 3 days 01:30", "0 0 29 2 *"} {
		recurrence, err := Parse(when, "America/New_York")
		require.NoError(t, err)
		start := recurrence.Next(mustParseTime(t, "2027-03-10T00:00:00Z"))
		for range 10 {
			end := recurrence.Next(start)
			require.Equal(t, start.Format(time.RFC3339), recurrence.GetPeriodStart(end).Format(time.RFC3339), when)
			start = end
		}
	}
	weekly, err := Parse("mon 09:00", "UTC")
	require.NoError(t, err)
	require.Equal(t, "2027-01-06T15:00:00Z", weekly.GetPeriodStart(mustParseTime(t, "2027-01-13T15:00:00Z")).Format(time.RFC3339), "a manual run")
}

func TestNextAcrossDaylightSaving(t *testing.T) {
	for _, c := range []struct {
		when, from string
		expected   []string
	}{
		{"09:00", "2027-03-13T00:00:00Z", []string{"03-13 09:00 EST", "03-14 09:00 EDT"}},
		{"02:30", "2027-03-13T00:00:00Z", []string{"03-13 02:30 EST", "03-14 03:00 EDT", "03-15 02:30 EDT"}},
		{"01:30", "2027-11-06T00:00:00Z", []string{"11-06 01:30 EDT", "11-07 01:30 EDT", "11-08 01:30 EST"}},
	} {
		recurrence, err := Parse(c.when, "America/New_York")
		require.NoError(t, err)
		next := mustParseTime(t, c.from)
		for _, expected := range c.expected {
			next = recurrence.Next(next)
			require.Equal(t, expected, next.Format("01-02 15:04 MST"))
		}
	}
}

func TestSpecAndLabelAcrossDaylightSaving(t *testing.T) {
	recurrence, err := Parse("02:30", "Europe/Berlin")
	require.NoError(t, err)
	calendars := recurrence.Spec(mustParseTime(t, "2027-01-01T00:00:00Z")).Calendars
	require.Len(t, calendars, 1+dstLookaheadYears)
	newSingleValueRange := func(n int) []client.ScheduleRange { return []client.ScheduleRange{{Start: n}} }
	require.Equal(t, client.ScheduleCalendarSpec{Year: newSingleValueRange(2027), Month: newSingleValueRange(3), DayOfMonth: newSingleValueRange(28), Hour: newSingleValueRange(3), Minute: newSingleValueRange(0)}, calendars[1])
	require.Equal(t, recurrence.Label(mustParseTime(t, "2027-10-31T02:30:00+02:00")), recurrence.Label(mustParseTime(t, "2027-10-31T02:30:00+01:00")))
}

func TestLatestSkipsMissedOccurrences(t *testing.T) {
	recurrence, err := Parse("daily 09:00", "UTC")
	require.NoError(t, err)
	require.Equal(t, "270108-090000", recurrence.Label(recurrence.Latest(mustParseTime(t, "2027-01-06T09:00:00Z"), mustParseTime(t, "2027-01-08T20:00:00Z"))))
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"daily 09:00", "每周一 9点半", "*/5 1-3 1,15 * 5-7", "every 2h", "@daily", "每两周的周一到周五 晚上八点一刻"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, when string) {
		recurrence, err := Parse(when, "America/Santiago")
		if now := time.Now(); err == nil {
			require.True(t, recurrence.Next(now).After(now))
		} else {
			require.True(t, i18n.IsInvalid(err))
		}
	})
}
