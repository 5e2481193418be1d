package text

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"magi/internal/plaintext"
	"magi/tui/internal/theme"
)

func TestLines(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Truncate("hello", 5), "hello"},
		{Truncate("hello", 4), "hel…"},
		{Truncate("hello", 0), ""},
		{Truncate("世界世界", 4), "世…"},
		{Truncate("👩‍💻e\u0301xy", 4), "👩‍💻e\u0301…"},
		{Truncate("\x1b[1mhello\x1b[m", 3), "\x1b[1mhe…\x1b[m"},
		{Clip("hello", 3), "hel"},
		{TruncateLeft("src/世界.go", 6), "…界.go"},
		{Pad("世界", 5), "世界 "},
		{Pad("世界世界", 4), "世… "},
		{Spread("left", "8s", 10), "left    8s"},
		{Spread("a long title", "8s", 10), "a lon…  8s"},
		{Spread("title", "exit 1 · 8s", 10), "title"},
		{Unstyled("a\x1b[1mb\x1b[mc"), "abc"},
		{ExpandTabs("a\t世\tb"), "a   世  b"},
		{Duration(-time.Second), "0s"},
		{Duration(252 * time.Second), "4m12s"},
		{Duration(185 * time.Minute), "3h05m"},
		{Duration(52 * time.Hour), "2d4h"},
		{Countdown(time.Millisecond), "0:01"},
		{Countdown(time.Hour + 7*time.Second), "1:00:07"},
		{Excerpt("a\x1b[2J\n b"), "a b"},
		{Excerpt(strings.Repeat("世", RowBytes)), strings.Repeat("世", RowBytes/3) + "…"},
		{Sentence("no room") + Sentence("") + Sentence("a/b is gone"), "No rooma/b is gone"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestWrap(t *testing.T) {
	for _, c := range []struct{ got, want []string }{
		{Wrap("one two  three", 7), []string{"one two", "three"}},
		{Wrap("a\n\n  b", 7), []string{"a", "", "  b"}},
		{Wrap("a abcdefgh", 5), []string{"a", "abcde", "fgh"}},
		{Wrap("a 世界世界", 7), []string{"a 世界", "世界"}},
		{Wrap("世", 1), []string{"…"}},
		{HardWrap("rm  -rf x", 3), []string{"rm ", " -r", "f x"}},
	} {
		if Unmarked(strings.Join(c.got, "\n")) != strings.Join(c.want, "\n") {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestRich(t *testing.T) {
	bold, under := theme.Bold.Render, theme.Underline.Render
	got := Rich{{Text: "one "}, {Text: "two three\nfo", Style: theme.Bold}, {Text: "ur", Style: theme.Bold}}.Rows(8, Break)
	if want := []string{"one " + bold("two"), bold("three"), bold("four")}; Unmarked(strings.Join(got, "\n")) != strings.Join(want, "\n") {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Restyle(bold("abc"), 1, 2, theme.Underline), bold("a")+under("b")+bold("c"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzWrap(f *testing.F) {
	f.Add("one two\tthree\n世界 👩‍💻 e\u0301 🇯🇵 1️⃣", uint8(5))
	f.Fuzz(func(t *testing.T, s string, w uint8) {
		s, width := plaintext.Strip(s), int(w)
		for _, line := range slices.Concat(Wrap(s, width), HardWrap(s, width)) {
			if ansi.StringWidth(line) > width || strings.ContainsAny(line, "\n\t") {
				t.Fatalf("%q does not fit in %d", line, width)
			}
		}
	})
}
