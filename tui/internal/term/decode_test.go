package term

import (
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
)

func key(name string) Key { return Key{Name: name} }
func typed(s string) Key  { return Key{Name: s, Text: s} }

var decodeCases = []struct {
	name, in string
	want     inputs
}{
	{"a word is not a key's name", "up", inputs{typed("u"), typed("p")}},
	{"wide characters", "é世 ", inputs{typed("é"), typed("世"), Key{"space", " "}}},
	{"controls", "\r\n\t\x03\x7f\x1f", inputs{key("enter"), key("ctrl+j"), key("tab"), key("ctrl+c"), key("backspace"), key("ctrl+_")}},
	{"arrows", "\x1b[A\x1bOB\x1b[1;3A\x1b[1;5C\x1b\x1b[A", inputs{key("up"), key("down"), key("alt+up"), key("ctrl+right"), key("alt+up")}},
	{"paging", "\x1b[5~\x1b[3~\x1b[Z", inputs{key("pgup"), key("delete"), key("shift+tab")}},
	{"esc", "\x1b", inputs{key("esc")}},
	{"two escs", "\x1b\x1b", inputs{key("esc"), key("esc")}},
	{"alt", "\x1bp\x1b\r\x1b[", inputs{key("alt+p"), key("alt+enter"), key("alt+[")}},
	{"kitty", "\x1b[13;2u\x1b[27u\x1b[99;133u\x1b[1089::99;5u\x1b[57414u", inputs{key("shift+enter"), key("esc"), key("ctrl+c"), key("ctrl+c"), key("enter")}},
	{"other layouts", "\x1b[1080::98;3u\x1b[966::102;3u\x1b[1074::100;7u", inputs{key("alt+b"), key("alt+f"), key("ctrl+alt+d")}},
	{"keys in a paste", "\x1b[200~a\x1b[13;1ub\x1b[106;5u\x1b[9uc\x1b[27;5;106~\x1b[u\x1b[201~", inputs{Paste("a\rb\n\tc\n\x1b[u")}},
	{"ctrl+[", "\x1b[91;5u", inputs{key("esc")}},
	{"xterm", "\x1b[27;2;13~\x1b[27;5;106~\x1b[27;2;65~", inputs{key("shift+enter"), key("ctrl+j"), typed("A")}},
	{"focus among keys", "\x1b[Oa\x1b[Ib", inputs{Focus(false), typed("a"), Focus(true), typed("b")}},
	{"mouse", "\x1b[<64;3;4M\x1b[<0;1;1M\x1b[<32;2;1M\x1b[<0;2;1m\x1b[Ma!!", inputs{
		Mouse{WheelUp, Point{2, 3}}, Mouse{Press, Point{}}, Mouse{Drag, Point{1, 0}}, Mouse{Release, Point{1, 0}}, Mouse{WheelDown, Point{}}}},
	{"paste", "a\x1b[200~x\r\n\t\x1b[A\xff\x1b[201~\x1b[200~\x1b[201~\r", inputs{typed("a"), Paste("x\r\n\t\x1b[A\xff"), Paste(""), key("enter")}},
	{"late answers", "\x1b]11;rgb:0000/0000/0000\x1b\\\x1b[?62;22c\x1b[12;1Ra", inputs{typed("a")}},
	{"broken sequence", "\x1b[1;\x03\xffa", inputs{key("ctrl+c"), typed("a")}},
}

// decodeIn decodes s as if it came in reads of the given size, then silence.
func decodeIn(s string, size int) (msgs inputs) {
	var d decoder
	for ; s != ""; s = s[min(size, len(s)):] {
		msgs = append(msgs, d.feed([]byte(s[:min(size, len(s))]))...)
	}
	if d.ambiguous() {
		msgs = append(msgs, d.settle()...)
	}
	return msgs
}

func TestDecodeWhereverSplit(t *testing.T) {
	for _, c := range decodeCases {
		for size := 1; size <= len(c.in); size++ {
			if diff := cmp.Diff(c.want, decodeIn(c.in, size)); diff != "" {
				t.Errorf("%s, in reads of %d (-want +got):\n%s", c.name, size, diff)
			}
		}
	}
}

func TestCtrlCEndsAPasteWithNoEnd(t *testing.T) {
	var d decoder
	d.feed([]byte(pasteStart + "kept"))
	if diff := cmp.Diff(inputs{Paste("kept")}, d.feed([]byte{3})); diff != "" {
		t.Error(diff)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range decodeCases {
		f.Add(c.in, uint8(1))
	}
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		whole, split := decodeIn(s, len(s)), decodeIn(s, int(size)+1)
		if diff := cmp.Diff(whole, split); diff != "" && !strings.Contains(s, "\x03") {
			t.Errorf("splitting changed the meaning:\n%s", diff)
		}
		for _, msg := range split {
			if k, ok := msg.(Key); msg == nil || ok && (k.Name == "" || strings.ContainsFunc(k.Text, unicode.IsControl)) {
				t.Errorf("decoded %#v", msg)
			}
		}
	})
}

func BenchmarkPaste1MB(b *testing.B) {
	s := pasteStart + strings.Repeat("fifteen letters\r", 1<<16) + pasteEnd
	for b.Loop() {
		decodeIn(s, readSize)
	}
}
