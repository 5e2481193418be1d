package term

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"pgregory.net/rapid"
)

func init() {
	_ = flag.Set("rapid.seed", "1") // the flag exists, and the command line overrides it
}

// frameOf is what Bubble Tea writes to get from one view to the next. Its last line always differs, by the mark.
func frameOf(before, lines []string) string {
	frame := ansi.CursorHomePosition
	for i, line := range lines {
		switch {
		case i == len(lines)-1:
			frame += line + ansi.EraseLineRight
		case i < len(before) && before[i] == line:
			frame += "\n"
		default:
			frame += line + ansi.EraseLineRight + "\r\n"
		}
	}
	return frame + ansi.CursorPosition(0, len(lines))
}

func transcriptLine(n int) string {
	if n%4 == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[3%dmline %d%s\x1b[m", n%7, n, strings.Repeat(" word", n%9))
}

func viewFrom(first, rows int, draft string) []string {
	lines := []string{"header"}
	for n := range rows - 4 {
		lines = append(lines, transcriptLine(first+n))
	}
	return append(lines, "---", draft, "status")
}

func TestShortenedFramesShowTheSame(t *testing.T) {
	const width = 60
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(5, 30).Draw(t, "rows")
		plain, shortened := vt.NewEmulator(width, rows), vt.NewEmulator(width, rows)
		var s screen
		var before []string
		first := 1000
		for range 8 {
			first += rapid.IntRange(-rows, rows).Draw(t, "scroll")
			lines := viewFrom(first, rows, rapid.SampledFrom([]string{"", "a", "ab"}).Draw(t, "draft"))
			lines[rapid.IntRange(0, rows-1).Draw(t, "changed")] = "changed"
			if rapid.IntRange(0, 9).Draw(t, "repaint") == 0 {
				before = nil
				_, _ = shortened.WriteString(ansi.EraseEntireScreen)
			}
			frame := frameOf(before, lines)
			_, _ = plain.WriteString(frame)
			_, _ = shortened.WriteString(s.shorten(frame))
			if got, want := shortened.Render(), plain.Render(); got != want {
				t.Fatalf("the screen is\n%s\nwant\n%s", got, want)
			}
			before = slices.Clone(lines)
		}
	})
}

func TestScrollingPaintsOnlyTheNewLine(t *testing.T) {
	for _, first := range []int{100, 102} {
		var s screen
		before := viewFrom(101, 40, "")
		s.shorten(frameOf(nil, before))
		if out := s.shorten(frameOf(before, viewFrom(first, 40, ""))); strings.Count(out, "line") > 1 || strings.Contains(out, "status") {
			t.Errorf("going from line 101 to %d wrote %q", first, out)
		}
	}
}
