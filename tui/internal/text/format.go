package text

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"magi/internal/plaintext"
	"magi/tui/internal/theme"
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

// Clock writes a local time, with its date if that is not the day it is seen from.
func Clock(t, from time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == from.Local().Format(time.DateOnly) {
		return t.Format("at 15:04")
	}
	return t.Format("on Mon 2 Jan at 15:04")
}

// Join puts a separator between the parts that are not empty. They may be styled.
func Join(parts ...string) string {
	var line string
	for _, part := range parts {
		if line != "" && part != "" {
			line += theme.Muted.Render(theme.Separator)
		}
		line += part
	}
	return line
}

// RowBytes is enough of a text to fill one row of any window.
const RowBytes = 1024

// Excerpt makes the start of anybody's text, however long, safe and fit for one line.
func Excerpt(s string) string {
	if len(s) > RowBytes {
		return plaintext.Line(plaintext.Head(s, RowBytes)) + theme.Ellipsis
	}
	return plaintext.Line(s)
}

// Sentence gives an error the capital that Go's convention denies it, unless it
// begins with a name such as a path.
func Sentence(s string) string {
	word, _, _ := strings.Cut(s, " ")
	if first, size := utf8.DecodeRuneInString(s); size > 0 && !strings.ContainsAny(word, "/.:_-") {
		return string(unicode.ToUpper(first)) + s[size:]
	}
	return s
}
