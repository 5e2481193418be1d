package failure

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// numberWords are in order, up to twenty and then by tens.
const numberWords = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen|" +
	"twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"

var (
	// Of a range, as in "5-10 minutes", it takes the lower end.
	durationPart = lazy(`(?i)^(?:[\s,]|and\b)*(?:less than )?` +
		`(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?|half an? |an? |(?:(?:` + numberWords + `)[ -]){1,2})(?: ?(?:-|–|to) ?\d+)?\s?(?:more )?` +
		`(milliseconds?|millis|msecs?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|w|毫秒|秒|分钟|分|小时|天)(?:\(s\))?`)
	isoDuration = lazy(`^P(\d+D)?T((?:[\d.]+[HMS])+)\b`)
)

// parseDuration reads the length of time that s begins with: "8h44m7s",
// "5 days, 2 hours and 11 minutes", "an hour", "PT1M30S".
func parseDuration(s string) (time.Duration, bool) {
	if m := isoDuration().FindStringSubmatch(s); m != nil {
		s = m[1] + m[2]
	}
	var total float64
	found := false
	for {
		m := durationPart().FindStringSubmatch(s)
		if m == nil {
			break
		}
		s = s[len(m[0]):]
		if s != "" && isLetter(s[0]) {
			break // the unit was only the start of a word: "5 March", "a moment"
		}
		total += amount(strings.ToLower(m[1])) * float64(unit(strings.ToLower(m[2])))
		found = true
	}
	return time.Duration(total), found && total <= float64(horizon)
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

func amount(s string) (sum float64) {
	if n, err := strconv.ParseFloat(strings.ReplaceAll(s, ",", ""), 64); err == nil {
		return n
	}
	if strings.HasPrefix(s, "half") {
		return 0.5
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(s, "-", " ")) {
		n := slices.Index(strings.Split(numberWords, "|"), word) + 1
		sum += float64(max(1, n, (n-18)*10)) // "a" is one; the twentieth word is twenty, the next thirty
	}
	return sum
}

func unit(s string) time.Duration {
	switch {
	case strings.HasPrefix(s, "ms"), strings.HasPrefix(s, "milli"), s == "毫秒":
		return time.Millisecond
	case s[0] == 'm', strings.HasPrefix(s, "分"):
		return time.Minute
	case s[0] == 'h', s == "小时":
		return time.Hour
	case s[0] == 'd', s == "天":
		return 24 * time.Hour
	case s[0] == 'w':
		return 7 * 24 * time.Hour
	}
	return time.Second
}
