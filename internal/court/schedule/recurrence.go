// Package schedule parses a recurrence, as cron or natural language, and converts it to a Temporal spec.
//
//	r, err := schedule.Parse("weekdays 09:00", "Asia/Shanghai")
//	next, spec := r.Next(time.Now()), r.Spec(time.Now())
//
// Times are wall-clock times in the zone. A time in a daylight saving gap fires at the end of the gap, and a time that
// occurs twice fires at its first occurrence.
package schedule

import (
	"cmp"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // Windows and minimal containers have no time zone database

	"github.com/robfig/cron/v3"
	"go.temporal.io/sdk/client"

	"sansheng/internal/i18n"
)

// Recurrence is a set of times in a zone.
type Recurrence struct {
	Zone *time.Location
	// Either interval or cronSpec is set. cronSpec matches the zone's wall-clock time as if it were UTC.
	interval time.Duration
	cronSpec *cron.SpecSchedule
	step     calendarStep
	// ambiguityErr is set if the text has another plausible meaning.
	ambiguityErr error
}

// calendarStep selects one in every count units of unitDays days, from Monday 1969-12-29. Its zero value selects every day.
type calendarStep struct{ count, unitDays int }

func (s calendarStep) includes(wallTime time.Time) bool {
	const secondsPerDay, epochDaysAfterMonday = 24 * 60 * 60, 3
	return s.count == 0 || (int(wallTime.Unix()/secondsPerDay)+epochDaysAfterMonday)/s.unitDays%s.count == 0
}

// Validate returns the error of [Parse], or an error if scheduleText is ambiguous. Parse accepts some ambiguous texts, because
// stored schedules may have them.
func Validate(scheduleText, zone string) error {
	r, err := Parse(scheduleText, zone)
	return cmp.Or(err, r.ambiguityErr)
}

// Parse reads five fields of cron, "daily 09:00", "mon,thu 18:30", "every 2h", "every 2 days 09:00", and the same in Chinese.
func Parse(scheduleText, zone string) (r Recurrence, err error) {
	if r.Zone, err = time.LoadLocation(zone); err != nil || zone == "" || zone == "Local" {
		return r, i18n.UnknownZone.Invalid(zone)
	}
	expression, err := parseExpression(scheduleText)
	if err != nil {
		return r, err
	}
	r.step, r.ambiguityErr = expression.step, expression.ambiguityErr
	parsed, err := cron.ParseStandard("TZ=UTC " + expression.cron)
	switch parsed := parsed.(type) {
	case *cron.SpecSchedule:
		r.cronSpec = parsed
	case cron.ConstantDelaySchedule:
		r.interval = parsed.Delay
	default:
		return r, i18n.BadCron.Invalid(scheduleText, err)
	}
	if r.Next(time.Now()).IsZero() {
		return r, i18n.NeverDue.Invalid(scheduleText)
	}
	return r, nil
}

// LocalZone returns the name of this machine's zone, or "" if it has none.
func LocalZone() string {
	name, isSet := os.LookupEnv("TZ")
	if !isSet {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, rest, found := strings.Cut(name, "zoneinfo/"); found {
		return rest
	}
	if name == "" && time.Now().Format("MST") == "UTC" {
		return "UTC"
	}
	return strings.TrimPrefix(name, ":")
}

// Next returns the first occurrence later than the parameter after, or zero if there is none within five years.
func (r Recurrence) Next(after time.Time) time.Time {
	if r.cronSpec == nil {
		intervalSeconds := int64(r.interval.Seconds())
		return time.Unix((after.Unix()/intervalSeconds+1)*intervalSeconds, 0).In(r.Zone)
	}
	for wallTime := r.cronSpec.Next(toWallClock(after.In(r.Zone))); !wallTime.IsZero(); wallTime = r.cronSpec.Next(wallTime) {
		if instant := r.findFirstInstant(wallTime); instant.After(after) && r.step.includes(wallTime) {
			return instant
		}
	}
	return time.Time{}
}

// Latest returns the last occurrence in (due, now], or due if there is none.
func (r Recurrence) Latest(due, now time.Time) time.Time {
	for next := r.Next(due); !next.IsZero() && !next.After(now); next = r.Next(next) {
		due = next
	}
	return due.In(r.Zone)
}

// maxLookback exceeds the eight years that can separate two leap days.
const maxLookback = 20 * 365 * 24 * time.Hour

// Previous returns the last occurrence earlier than the parameter before, or zero if there is none within maxLookback.
func (r Recurrence) Previous(before time.Time) time.Time {
	limit := before.Add(-time.Nanosecond)
	for lookback := time.Second; lookback < 2*maxLookback; lookback *= 2 {
		if first := r.Next(limit.Add(-lookback)); !first.IsZero() && !first.After(limit) {
			return r.Latest(first, limit)
		}
	}
	return time.Time{}
}

// GetPeriodStart returns the start of the period that ends at end: the previous occurrence if end is an occurrence.
// Otherwise, as for a manual run, the period has the length of the last complete one.
func (r Recurrence) GetPeriodStart(end time.Time) time.Time {
	latest := r.Previous(end.Add(time.Nanosecond))
	return r.Previous(latest).Add(end.Sub(latest))
}

// IsSkipped reports whether instant is on a day that a step such as "every 2 days" excludes.
func (r Recurrence) IsSkipped(instant time.Time) bool {
	return !r.step.includes(toWallClock(instant.In(r.Zone)))
}

// Label identifies an occurrence. The two instants of a repeated wall-clock time share a label, unless the recurrence is an
// interval, which ignores the wall clock.
func (r Recurrence) Label(instant time.Time) string {
	instant = instant.In(r.Zone)
	if r.cronSpec == nil {
		instant = instant.UTC()
	}
	return instant.Format("060102-150405")
}

// toWallClock returns the wall-clock time at instant, as a time in UTC.
func toWallClock(instant time.Time) time.Time {
	_, offset := instant.Zone()
	return instant.UTC().Add(time.Duration(offset) * time.Second)
}

// findFirstInstant returns the first instant at which the zone's wall clock reads wallTime or later.
func (r Recurrence) findFirstInstant(wallTime time.Time) time.Time {
	for from := wallTime.Add(-24 * time.Hour).In(r.Zone); ; {
		_, end := from.ZoneBounds()
		instant := from.Add(max(wallTime.Sub(toWallClock(from)), 0))
		if end.IsZero() || instant.Before(end) {
			return instant
		}
		from = end
	}
}

// dstLookaheadYears is how far ahead a spec covers times that fall in a daylight saving gap.
const dstLookaheadYears = 30

// wildcardBit is the bit with which cron marks a field that was given as "*".
const wildcardBit = 1 << 63

// Spec returns the spec for a Temporal Schedule. Temporal fires twice for a wall-clock time that repeats, so the consumer
// must deduplicate runs by [Recurrence.Label]. The spec has no step, so the consumer must also check [Recurrence.IsSkipped].
func (r Recurrence) Spec(now time.Time) client.ScheduleSpec {
	spec := client.ScheduleSpec{TimeZoneName: r.Zone.String()}
	if r.cronSpec == nil {
		spec.Intervals = []client.ScheduleIntervalSpec{{Every: r.interval}}
		return spec
	}
	newCalendar := func(days, weekdays uint64) client.ScheduleCalendarSpec {
		return client.ScheduleCalendarSpec{
			Minute: bitsToRanges(r.cronSpec.Minute, 0, 59), Hour: bitsToRanges(r.cronSpec.Hour, 0, 23), Month: bitsToRanges(r.cronSpec.Month, 1, 12),
			DayOfMonth: bitsToRanges(days, 1, 31), DayOfWeek: bitsToRanges(weekdays, 0, 6),
		}
	}
	// If both Dom and Dow are set, cron fires when either matches, but a Temporal calendar needs both to match.
	if days, weekdays := r.cronSpec.Dom, r.cronSpec.Dow; (days|weekdays)&wildcardBit == 0 {
		spec.Calendars = append(spec.Calendars, newCalendar(days, ^uint64(0)), newCalendar(^uint64(0), weekdays))
	} else {
		spec.Calendars = append(spec.Calendars, newCalendar(days, weekdays))
	}
	// Temporal skips a time in a daylight saving gap, so each such day gets its own calendar.
	for _, transition := now.In(r.Zone).ZoneBounds(); !transition.IsZero() && transition.Year() < now.Year()+dstLookaheadYears; _, transition = transition.Add(24 * time.Hour).ZoneBounds() {
		before := transition.Add(-time.Second)
		if toWallClock(transition).Sub(toWallClock(before)) > time.Second && r.Next(before).Equal(transition) {
			newSingleValueRange := func(n int) []client.ScheduleRange { return []client.ScheduleRange{{Start: n}} }
			spec.Calendars = append(spec.Calendars, client.ScheduleCalendarSpec{
				Year: newSingleValueRange(transition.Year()), Month: newSingleValueRange(int(transition.Month())), DayOfMonth: newSingleValueRange(transition.Day()), Hour: newSingleValueRange(transition.Hour()), Minute: newSingleValueRange(transition.Minute()),
			})
		}
	}
	return spec
}

func bitsToRanges(bits uint64, low, high int) (ranges []client.ScheduleRange) {
	for n := low; n <= high; n++ {
		switch last := len(ranges) - 1; {
		case bits&(1<<n) == 0:
		case last >= 0 && ranges[last].End == n-1:
			ranges[last].End = n
		default:
			ranges = append(ranges, client.ScheduleRange{Start: n, End: n})
		}
	}
	return ranges
}
