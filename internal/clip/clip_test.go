package clip

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMiddle(t *testing.T) {
	for text, want := range map[string]string{
		"abcdef":  "abcdef",
		"abcdefg": "abc\n[… 1 bytes left out …]\nefg",
		"ééééé":   "é\n[… 6 bytes left out …]\né",
	} {
		if got := Middle(text, 6); got != want {
			t.Errorf("Middle(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzEnds(f *testing.F) {
	f.Add(strings.Repeat("naïve 世界 🙂", 9), uint8(7), uint8(10), uint8(2))
	f.Add("0123456789", uint8(0), uint8(3), uint8(3))
	f.Add("short", uint8(9), uint8(0), uint8(0))
	f.Fuzz(func(t *testing.T, text string, head, tail, step uint8) {
		ends := Ends{Head: int(head), Tail: int(tail)}
		ends.Add("forgotten")
		ends.Reset()
		for rest := text; rest != ""; {
			n := min(len(rest), int(step)+1)
			ends.Add(rest[:n])
			rest = rest[n:]
		}
		got := ends.String()
		if len(ends.end) > 2*ends.Tail || utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Errorf("it holds %d bytes, and gives %q", len(ends.end), got)
		}
		if !ends.Cut() && got == text {
			return
		}
		for from := max(0, ends.Head-utf8.UTFMax); from <= ends.Head; from++ {
			for to := len(text) - ends.Tail; to <= min(len(text), len(text)-ends.Tail+utf8.UTFMax); to++ {
				if got == text[:from]+Gap(int64(to-from))+text[to:] {
					return
				}
			}
		}
		t.Errorf("%q is not the two ends of %q", got, text)
	})
}
