// Package text measures, cuts and wraps text by grapheme, in terminal cells.
//
// Only Excerpt removes control sequences. For the rest, text from an agent or a user goes through
// plaintext.Strip or plaintext.Reveal first.
package text

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"magi/tui/internal/theme"
)

// tabStop is narrower than a terminal's eight, because code shares the window with a margin.
const tabStop = 4

// Grapheme returns the size in bytes and the width of the first grapheme of s, which is not empty.
func Grapheme(s string) (size, width int) {
	if s[0] < utf8.RuneSelf && (len(s) == 1 || s[1] < utf8.RuneSelf) {
		return 1, 1
	}
	cluster, width := ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	return len(cluster), width
}

// Width returns the cells that a line takes. The line may be styled.
func Width(line string) int {
	width := 0
	for line != "" {
		if line[0] == '\x1b' {
			line = line[sequenceLen(line):]
			continue
		}
		size, w := Grapheme(line)
		line, width = line[size:], width+w
	}
	return width
}

// sequenceLen returns the length of the style, mark or link sequence that s starts with.
func sequenceLen(s string) int {
	if strings.HasPrefix(s, linkPrefix) {
		return max(1, strings.IndexByte(s, '\a')+1)
	}
	return max(1, strings.IndexByte(s, 'm')+1)
}

// Unstyled returns a line without its styles.
func Unstyled(line string) string {
	var out strings.Builder
	for {
		i := strings.IndexByte(line, '\x1b')
		if i < 0 {
			if out.Len() == 0 {
				return line
			}
			return out.String() + line
		}
		out.WriteString(line[:i])
		line = line[i+sequenceLen(line[i:]):]
	}
}

// Truncate cuts a line to width, ending it with an ellipsis if it was longer. It may be styled.
func Truncate(line string, width int) string {
	return cut(line, width, theme.Ellipsis)
}

// Clip cuts a line to width and leaves no mark. The line may be styled.
func Clip(line string, width int) string {
	return cut(line, width, "")
}

func cut(line string, width int, mark string) string {
	if width <= 0 {
		return ""
	}
	if len(line) <= width {
		return line // nothing is wider than it has bytes
	}
	room := width - Width(mark)
	used, keep := 0, 0
	for i := 0; i < len(line); {
		if line[i] == '\x1b' {
			i += sequenceLen(line[i:])
			continue
		}
		size, w := Grapheme(line[i:])
		i, used = i+size, used+w
		switch {
		case used <= room:
			keep = i
		case used > width && strings.Contains(line[:keep], linkPrefix):
			return line[:keep] + linkEnd + mark + theme.Reset
		case used > width && strings.Contains(line[:keep], "\x1b"):
			return line[:keep] + mark + theme.Reset
		case used > width:
			return line[:keep] + mark
		}
	}
	return line
}

// TruncateLeft cuts the start off an unstyled line, for paths, whose end says the most.
func TruncateLeft(line string, width int) string {
	over := Width(line) - width
	if over <= 0 {
		return line
	}
	if width <= 0 {
		return ""
	}
	for over++; over > 0; {
		size, w := Grapheme(line)
		line, over = line[size:], over-w
	}
	return theme.Ellipsis + line
}

// Pad makes a line exactly width wide, with spaces or by truncating it. It may be styled.
func Pad(line string, width int) string {
	line = Truncate(line, width)
	return line + Spaces(width-Width(line))
}

// Spread puts left and right at the two ends of a line. Left is truncated to make room, and
// right is dropped if it would take more than half the line from it. Both may be styled.
func Spread(left, right string, width int) string {
	const gap = 2
	w := Width(right)
	if w == 0 || w > width/2 && Width(left)+gap+w > width {
		return Truncate(left, width)
	}
	return Pad(Truncate(left, width-w-gap), width-w) + right
}

// Heading joins a title and a note with a rule, to part a panel from what is above it.
func Heading(title, note string, width int) string {
	rule := strings.Repeat(theme.Rule, max(0, width-Width(title+"  "+note)))
	return Truncate(theme.Title.Render(title)+" "+theme.Muted.Render(rule+" "+note), width)
}

// Spaces returns n spaces, and none if n is negative.
func Spaces(n int) string { return strings.Repeat(" ", max(0, n)) }

// ExpandTabs replaces the tabs of an unstyled line with spaces.
func ExpandTabs(line string) string {
	if !strings.Contains(line, "\t") {
		return line
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(line, "\t")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		out.WriteString(Spaces(tabStop - Width(before)%tabStop))
		line = after
	}
}
