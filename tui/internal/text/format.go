package text

import (
	"fmt"
	"time"
)

// Duration writes a length of time in at most two units: 8s, 4m12s, 3h05m, 2d4h.
func Duration(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := max(0, int64(d/time.Second)); {
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm%02ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%dh", s/day, s%day/hour)
	}
}

// Countdown writes the time left as a clock does, 41:07 or 2:41:07, and reaches 0:00 only at the end.
func Countdown(d time.Duration) string {
	s := int64((max(0, d) + time.Second - 1) / time.Second)
	if s < 3600 {
		return fmt.Sprintf("%d:%02d", s/60, s%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
}

// Count writes a number with a noun whose plural ends in s: 1 file, 2 files.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
