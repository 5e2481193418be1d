package editor

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"magi/tui/internal/term"
	"magi/tui/internal/text"
)

// press types script, in which <name> is a key.
func press(e *Editor, script string) {
	for script != "" {
		if rest, ok := strings.CutPrefix(script, "<"); ok {
			var name string
			name, script, _ = strings.Cut(rest, ">")
			e.View(12, 5)
			e.Key(term.Key{Name: name})
			continue
		}
		r := string([]rune(script)[0])
		e.Key(term.Key{Name: r, Text: r})
		script = strings.TrimPrefix(script, r)
	}
}

func TestKeys(t *testing.T) {
	for script, want := range map[string]string{
		"one two<alt+b>x":                             "one xtwo",
		"one two<ctrl+a><alt+f>x<ctrl+e>y":            "onex twoy",
		"go ./a/b<ctrl+w>":                            "go ",
		"go ./a/b<alt+backspace>":                     "go ./a/",
		"a b c<ctrl+w><ctrl+w><ctrl+a><ctrl+y>":       "b ca ",
		"a<ctrl+j>bc<ctrl+u><ctrl+u>":                 "a",
		"ab<ctrl+j>c<up><ctrl+k><ctrl+k>":             "ac",
		"long<ctrl+j>a<ctrl+j>longer<left><up><up>x":  "longx\na\nlonger",
		"one two<ctrl+_>":                             "one",
		"one<ctrl+u><ctrl+_>":                         "one",
		"a👩‍👩‍👧<backspace>":                           "a",
		"ae\u0301<left>x":                             "axe\u0301",
		"世界<ctrl+j>ab<up>x":                           "世x界\nab",
		"<backspace><delete><ctrl+k><left><ctrl+_>ok": "ok",
		"wrapped words go on<up>x":                    "wrappedx words go on",
	} {
		var e Editor
		if press(&e, script); e.Text() != want {
			t.Errorf("%s: got %q, want %q", script, e.Text(), want)
		}
	}
}

func TestViewWrapsAndFollowsTheCaret(t *testing.T) {
	var e Editor
	press(&e, "one two three 世界世界世界")
	want := View{Lines: []string{"three 世界", "世界世界"}, Caret: term.Point{X: 8, Y: 1}, Above: 1}
	if diff := cmp.Diff(want, e.View(12, 2)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyWhatWouldHideIsSpelledOut(t *testing.T) {
	for typed, want := range map[string]string{
		"❤\ufe0f 👩\u200d💻 می\u200cرود": "❤\ufe0f 👩\u200d💻 می\u200cرود",
		"\u200da\u200b\u202e":          "‹U+200D›a‹U+200B›‹U+202E›",
		"a\U000e0041":                  "a‹U+E0041›",
	} {
		var e Editor
		if press(&e, typed); e.View(80, 1).Lines[0] != want {
			t.Errorf("%+q is shown as %+q", typed, e.View(80, 1).Lines[0])
		}
	}
}

func TestUndoKeepsFewCopiesOfALongDraft(t *testing.T) {
	var e Editor
	long := strings.Repeat("x", editableBytes)
	e.Set(Draft{Text: long})
	if press(&e, strings.Repeat(" a", 10)+"<ctrl+_>"); len(e.undo)*editableBytes > undoCells || e.Text() != long+strings.Repeat(" a", 9) {
		t.Errorf("%d copies, and the text ends in %q", len(e.undo), e.Text()[editableBytes:])
	}
}

func TestLargePasteFoldsAndSurvivesStorage(t *testing.T) {
	var e, reopened Editor
	press(&e, "see ")
	e.Paste(strings.Repeat("\ta\r\n", 20))
	reopened.Set(e.Draft())
	if got, want := reopened.Text(), "see "+strings.Repeat("\ta\n", 20); got != want {
		t.Errorf("text is %q, want %q", got, want)
	}
	if got := text.Unstyled(reopened.View(40, 5).Lines[0]); got != "see [pasted 20 lines]" {
		t.Errorf("shown as %q", got)
	}
	if press(&reopened, "<backspace>"); reopened.Text() != "see " {
		t.Errorf("backspace left %q", reopened.Text())
	}
}

func FuzzPaste(f *testing.F) {
	f.Add("a\tb\r\nc\x1b[31m\u202e世 👩‍👩‍👧 \xff\u009b", uint8(3))
	f.Add("word      word", uint8(5))
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		var e Editor
		e.Paste(s)
		if want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s); e.Text() != want {
			t.Fatalf("text is %q, want %q", e.Text(), want)
		}
		width := int(size) + 2
		for ok := true; ok; ok = e.Key(term.Key{Name: "up"}) {
			v := e.View(width, 3)
			if v.Caret.X >= width || v.Caret.Y >= len(v.Lines) {
				t.Fatalf("caret at %v in %q", v.Caret, v.Lines)
			}
			for _, line := range v.Lines {
				if text.Width(line) > width || !e.Empty() && !e.cells[0].folded && strings.ContainsAny(line, "\x1b\u009b\n\t") {
					t.Fatalf("line %q at width %d", line, width)
				}
			}
		}
	})
}

func TestWhatIsSplicedInIsNotTyped(t *testing.T) {
	var e Editor
	e.Set(Draft{Text: "see @a.go, FOLDED and @b.go", Folds: [][2]int{{11, 17}}})
	e.Splice(13, 15, "@secret")
	e.Splice(len(e.Text()), len(e.Text()), " @other")
	if got, want := e.Text(), "see @a.go, FO@secretED and @b.go @other"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := strings.Join(strings.Fields(e.Draft().Typed()), " "), "see @a.go, and @b.go"; got != want {
		t.Errorf("typed: %q, want %q", got, want)
	}
}
