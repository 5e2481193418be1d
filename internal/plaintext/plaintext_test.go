package plaintext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var cases = []struct{ name, in, want string }{
	{"plain", "a\tb\n世界 👩‍💻", "a\tb\n世界 👩‍💻"},
	{"colour", "\x1b[1;31mred\x1b[0m", "red"},
	{"private mode", "a\x1b[?1049hb", "ab"},
	{"title", "a\x1b]0;títle\ab", "ab"},
	{"clipboard", "a\x1b]52;c;aGk=\x1b\\b", "ab"},
	{"device string", "a\x1bPq#0\x1b\\b", "ab"},
	{"charset and reset", "a\x1b(Bb\x1bcc", "abc"},
	{"unterminated string", "a\x1b]0;title\nb", "a\nb"},
	{"broken sequence", "a\x1b[1é\x1b\x1b[mb", "aéb"},
	{"controls", "a\x00\a\b\x7f\u009bb", "ab"},
	{"line ends", "a\r\nb\rc\r\r\nd\n\n", "a\nb\nc\nd\n\n"},
	{"not UTF-8", "a\x9bb\xe4\xb8", "a\ufffdb\ufffd"},
}

func TestStrip(t *testing.T) {
	for _, c := range cases {
		if got := Strip(c.in); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestLine(t *testing.T) {
	if got := Line(" a\r\n\t\x1b[1mb "); got != "a b" {
		t.Errorf("got %q", got)
	}
}

func FuzzStripper(f *testing.F) {
	for _, c := range cases {
		f.Add(c.in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		want := Strip(in)
		if !utf8.ValidString(want) || strings.ContainsFunc(want, func(r rune) bool {
			return unicode.IsControl(r) && r != '\n' && r != '\t'
		}) {
			t.Fatalf("unsafe: %q", want)
		}
		var st Stripper
		var got strings.Builder
		for i := range len(in) {
			got.WriteString(st.Next(in[i : i+1]))
		}
		if got.WriteString(st.Flush()); got.String() != want {
			t.Fatalf("byte by byte %q, at once %q", got.String(), want)
		}
	})
}

func TestReveal(t *testing.T) {
	t.Parallel()
	const in, want = "rm\u202e \u200bé\t\r\n\x1b[m\xff\u00a0", "rm‹U+202E› ‹U+200B›é\t‹CR›\n‹ESC›[m‹0xFF›‹U+00A0›"
	if got := Reveal(in); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCount(t *testing.T) {
	t.Parallel()
	if got := Count(0, "file") + ", " + Count(1, "file") + ", " + Count(2, "file"); got != "0 files, 1 file, 2 files" {
		t.Error(got)
	}
}
