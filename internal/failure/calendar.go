package failure

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// Agents drop the seconds, so "resets 6:31pm" seen at 6:31:20 means now, not tomorrow.
	clockGrace = time.Minute
	// A date with no year that has only just passed is a stale message, not next year's.
	dateGrace = 7 * 24 * time.Hour

	months   = "jan feb mar apr may jun jul aug sep oct nov dec "
	weekdays = "sun mon tue wed thu fri sat "
	month    = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?`
)

var (
	joiner      = lazy(`(?i)^(?:[\s,@]|(?:at|on|the)\b)+`)
	numericDate = lazy(`^(\d{4})[-/年](\d\d?)[-/月](\d\d?)[T日]?`)
	slashDate   = lazy(`^(\d\d?)([/.])(\d\d?)[/.](?:20)?(\d\d)\b`)
	// A date of two numbers needs its clock, or it could be a count of attempts.
	shortDate = lazy(`^(\d\d?)[/-](\d\d?)(,? (?:at )?\d\d?(?::\d| ?[aApP][mM]))`)
	monthDay  = lazy(`(?i)^` + month + ` (\d\d?)(?:st|nd|rd|th)?\b(?:,? (\d{4})\b)?`)
	dayMonth  = lazy(`(?i)^(\d\d?)(?:st|nd|rd|th)?[ -](?:of )?` + month + `(?:,?[ -](\d{4})\b)?`)
	weekday   = lazy(`(?i)^(sun|mon|tue|wed|thu|fri|sat)(?:day|s|sday|nesday|r|rs|rsday|urday)?\b\.?`)
	nearDay   = lazy(`(?i)^(today|tonight|tomorrow)\b`)
	clock12   = lazy(`(?i)^(\d\d?)(?:[:.](\d\d))?(?::(\d\d))? ?([ap])\.?m\b\.?`)
	clock24   = lazy(`^(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,9})?)?`)
	clockWord = lazy(`(?i)^(midnight|noon)\b`)
)

// reading is a date and time as written, with any of its parts missing.
type reading struct {
	rest string // what is still to be read

	year, month, day int // 0 if not written
	weekday          time.Weekday
	hasWeekday       bool
	tomorrow         bool

	hour, minute, second, nanos int
	hasClock                    bool

	zone *time.Location
}

// parseCalendar reads the date, time and zone that s begins with, in any order, and
// takes the next occurrence of whatever they leave open.
func parseCalendar(s string, now time.Time, zone *time.Location) (time.Time, bool) {
	r := reading{rest: s}
	for r.readDate() || r.readDayName() || r.readClock() || r.readZone(now) {
		r.take(joiner())
	}
	if r.zone == nil {
		r.zone = zone
	}
	if r.hour > 24 || r.minute > 59 || r.second > 60 {
		return time.Time{}, false
	}
	switch {
	case r.day != 0:
		return r.onDate(now)
	case r.hasClock || r.hasWeekday:
		return r.next(now)
	}
	return time.Time{}, false
}

// take consumes re from the front of the text and returns its groups, or nil.
func (r *reading) take(re *regexp.Regexp) []string {
	m := re.FindStringSubmatch(r.rest)
	if m != nil {
		r.rest = r.rest[len(m[0]):]
	}
	return m
}

func (r *reading) readDate() bool {
	if r.day != 0 {
		return false
	}
	if m := r.take(numericDate()); m != nil {
		r.year, r.month, r.day = number(m[1]), number(m[2]), number(m[3])
	} else if m := r.take(slashDate()); m != nil {
		r.year, r.month, r.day = number("20"+m[4]), number(m[1]), number(m[3])
		if m[2] == "." || r.month > 12 {
			r.month, r.day = r.day, r.month
		}
	} else if m := r.take(shortDate()); m != nil {
		r.month, r.day, r.rest = number(m[1]), number(m[2]), m[3]+r.rest
		if r.month > 12 {
			r.month, r.day = r.day, r.month
		}
	} else if m := r.take(monthDay()); m != nil {
		r.year, r.month, r.day = number(m[3]), position(months, m[1])+1, number(m[2])
	} else if m := r.take(dayMonth()); m != nil {
		r.year, r.month, r.day = number(m[3]), position(months, m[2])+1, number(m[1])
	}
	return r.day != 0
}

func (r *reading) readDayName() bool {
	if m := r.take(weekday()); m != nil {
		r.weekday, r.hasWeekday = time.Weekday(position(weekdays, m[1])), true
		return true
	}
	if m := r.take(nearDay()); m != nil {
		r.tomorrow = strings.EqualFold(m[1], "tomorrow")
		return true
	}
	return false
}

func (r *reading) readClock() bool {
	if r.hasClock {
		return false
	}
	if m := r.take(clock12()); m != nil {
		r.hour, r.minute, r.second = number(m[1]), number(m[2]), number(m[3])
		if r.hour <= 12 {
			r.hour %= 12
			if strings.EqualFold(m[4], "p") {
				r.hour += 12
			}
		}
	} else if m := r.take(clock24()); m != nil {
		r.hour, r.minute, r.second = number(m[1]), number(m[2]), number(m[3])
		r.nanos = number((strings.TrimPrefix(m[4], ".") + "000000000")[:9])
	} else if m := r.take(clockWord()); m == nil {
		return false
	} else if strings.EqualFold(m[1], "noon") {
		r.hour = 12
	}
	r.hasClock = true
	return true
}

func (r *reading) readZone(now time.Time) bool {
	if r.zone != nil || (!r.hasClock && r.day == 0) {
		return false
	}
	r.zone, r.rest = parseZone(r.rest, now)
	return r.zone != nil
}

func (r *reading) onDate(now time.Time) (time.Time, bool) {
	first, last := r.year, r.year
	if r.year == 0 {
		first, last = now.Year()-1, now.Year()+1
	}
	for year := first; year <= last; year++ {
		day := time.Date(year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC)
		if day.Day() != r.day || int(day.Month()) != r.month {
			continue
		}
		if at := r.on(day, now); r.year != 0 || now.Sub(at) < dateGrace {
			return at, true
		}
	}
	return time.Time{}, false
}

// next finds the first time from now on that shows this clock, and weekday if there is one.
func (r *reading) next(now time.Time) (time.Time, bool) {
	year, month, today := now.In(r.zone).Date()
	for ahead := range 8 {
		day := time.Date(year, month, today+ahead, 0, 0, 0, 0, time.UTC)
		if (r.hasWeekday && day.Weekday() != r.weekday) || (r.tomorrow && ahead == 0) {
			continue
		}
		if at := r.on(day, now); now.Sub(at) < clockGrace {
			return at, true
		}
	}
	return time.Time{}, false
}

// on places the clock on a day. When the clocks go back and it shows twice, the
// first that has not passed is meant. When they skip it, it is read as if they had not.
func (r *reading) on(day, now time.Time) time.Time {
	wall := time.Date(day.Year(), day.Month(), day.Day(), r.hour, r.minute, r.second, r.nanos, time.UTC)
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(r.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.AddDate(0, 0, -1)), offsetAt(wall.AddDate(0, 0, 1))
	old, changed := wall.Add(-before), wall.Add(-after)
	if offsetAt(changed) == after && (offsetAt(old) != before || now.Sub(old) >= clockGrace) {
		return changed.In(r.zone)
	}
	return old.In(r.zone)
}

// number reads digits that a pattern has matched; an absent group is 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// position finds a three-letter name in a list of them.
func position(list, name string) int {
	return strings.Index(list, strings.ToLower(name)+" ") / len("jan ")
}
