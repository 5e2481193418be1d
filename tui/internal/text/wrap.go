package text

import "strings"

// Wrap breaks unstyled text into lines of at most width, at its newlines and between words.
func Wrap(s string, width int) []string { return wrap(s, width, Break) }

// HardWrap is Wrap for commands and code: it fills each line, and drops no space.
func HardWrap(s string, width int) []string { return wrap(s, width, HardBreak) }

func wrap(s string, width int, breakAt Breaker) []string {
	var lines []string
	for line := range strings.SplitSeq(s, "\n") {
		eachRow(ExpandTabs(line), width, breakAt, func(row string, _ int, before, after string) {
			lines = append(lines, before+Truncate(row, width)+after)
		})
	}
	return lines
}

// A Breaker finds the first row of an unstyled line that has no tabs: the row is line[:end], and
// the rest is line[next:]. A row holds at least one grapheme, even if that is too wide.
type Breaker func(line string, width int) (end, next int)

// HardBreak is the Breaker that fills the row.
func HardBreak(line string, width int) (end, next int) {
	for used := 0; end < len(line); {
		size, w := Grapheme(line[end:])
		if used += w; used > width && end > 0 {
			break
		}
		end += size
	}
	return end, end
}

// Break is the Breaker for prose. It breaks at spaces, which it drops, or after a wide
// character, since the scripts that use those have no spaces.
func Break(line string, width int) (end, next int) {
	i, used := 0, 0
	for inWord := false; i < len(line); {
		size, w := Grapheme(line[i:])
		space := line[i:i+size] == " "
		if space && inWord {
			end = i
		}
		if used += w; used > width && i > 0 {
			break
		}
		i, inWord = i+size, !space
		if w > 1 {
			end = i
		}
	}
	if end == 0 || i == len(line) {
		end = i
	}
	for next = end; next < len(line) && line[next] == ' '; {
		next++
	}
	return end, next
}
