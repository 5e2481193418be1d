package markdown

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

func TestMain(m *testing.M) {
	os.Unsetenv("NO_COLOR")
	m.Run()
}

func plain(lines []string) string { return text.Unstyled(strings.Join(lines, "\n")) }

var examples = []struct {
	name, source string
	width        int
	want         string
}{
	{"prose", "# Title\nOne *not* **three** `a  b`\nfour", 14, "Title\n\nOne not three\na  b\nfour"},
	{"lists", "- one two three\n  - b\n\n- c\n\n9. x\n1. y", 12, "- one two\n  three\n  - b\n\n- c\n\n9. x\n1. y"},
	{"tasks", "- [x] done\n- [ ] not", 20, "✓ done\n○ not"},
	{"quote", "> A\n>\n> > B", 20, "│ A\n│\n│ │ B"},
	{"links", "[docs](http://a.io) <http://b.io> ![c](d.png)", 60, "docs (http://a.io) <http://b.io> image: c (d.png)"},
	{"escapes", `\*a\* &amp; \&lt; ?a=1&copy=2; Vec<T> ~/a ~5~ ~~b~~`, 60, `\*a\* &amp; \&lt; ?a=1&copy=2; Vec<T> ~/a ~5~ b`},
	{"controls", "a\x1b[2Jb&#7;c&#27;\r\nd", 20, "ab&#7;c&#27;\nd"},
	{"code", "```go\nif a {\n\treturn 12345\n\n}\n```", 14, "  if a {\n      return 1\n↳ 2345\n\n  }"},
	{"table", "| a | n |\n|---|--:|\n| 世界 | 1 |\n| `x\\|y` | 22 |", 20, "a    │  n\n─────┼───\n世界 │  1\nx|y  │ 22"},
	{
		"squeezed table", "| a | b |\n|-|-|\n| 1 | one two three four |\n| 2 | x<br>y |", 15,
		"a │ b\n──┼────────────\n1 │ one two\n  │ three four\n──┼────────────\n2 │ x\n  │ y",
	},
	{"narrow table", "| name | note |\n|-|-|\n| upload | a long note |\n| x | y |", 14, "name: upload\nnote: a long\n  note\n──────────────\nname: x\nnote: y"},
}

func TestRender(t *testing.T) {
	for _, c := range examples {
		if got := plain(Render(c.source, c.width)); got != c.want {
			t.Errorf("%s:\n%s\nwant:\n%s", c.name, got, c.want)
		}
	}
}

func TestStyles(t *testing.T) {
	got := Render("**a `b` c** d\n```go\nvar\n```", 10)
	want := []string{
		theme.Bold.Render("a ") + (theme.Bold | codeStyle).Render("b") + theme.Bold.Render(" c") + " d",
		"", "  " + text.TextStart + theme.Magenta.Render("var"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCodeBlocks(t *testing.T) {
	got := CodeBlocks("1. Run:\n   ```make\n   all:\n   \techo  a \n   ```\n\ntext\n\n    indented\n\n~~~\n```\nopen")
	want := []CodeBlock{{"make", "all:\n\techo  a \n"}, {"", "indented\n"}, {"", "```\nopen\n"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A shape is a long text: a head, then a unit repeated with a running number.
type shape struct{ name, head, unit string }

var shapes = []shape{
	{"mixed", "", "## Step w%[1]dw\n\nThe retry loop reads the **body** twice, so the `second` attempt sends nothing. " +
		"It fails only when the first attempt is cut short.\n\n- first point\n- second, with a [link](https://example.com)\n\n" +
		"```go\nfunc retry%[1]d(n int) error {\n\treturn send(%[1]d, \"body\") // again\n}\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"},
	{"code", "```go\n", "\tif err := send(w%dw, \"body\"); err != nil { return err } // again\n"},
	{"line", "", "word w%dw and a few more words "},
	{"list", "", "1. item w%dw with a few more words\n"},
	{"table", "| name | note |\n|---|---|\n", "| w%dw | a few more words |\n"},
	{"paragraph", "", "line w%dw with a few more words\n"},
	{"quote", "", "> Line w%dw with a few more words\n"},
	{"nested list", "- top\n", "  - item w%dw with a few more words\n"},
	{"nested code", "1. ```py\n", "   # w%dw = *not* emphasis\n"},
	{"quoted code", "> ```py\n", "> # w%dw = *not* emphasis\n"},
	{"code line", "```json\n", `{"w%dw":"*a*"},`},
}

func (s shape) text(size int) (source string, units int) {
	var b strings.Builder
	for b.WriteString(s.head); b.Len() < size; units++ {
		fmt.Fprintf(&b, s.unit, units)
	}
	return b.String(), units
}

// TestCutsDoNotShow compares the pieces with the same text drawn as a single one.
func TestCutsDoNotShow(t *testing.T) {
	for _, s := range shapes {
		source, units := s.text(5 * maxWindow)
		source += "\n\nThe end.\n"
		got := plain(Render(source, 100))
		switch s.name {
		case "line", "code line", "table": // these break the row, or repeat the header
			got = strings.NewReplacer("\n", "", codeWrap, "", " ", "").Replace(got)
			for i := range units {
				var found bool
				if _, got, found = strings.Cut(got, fmt.Sprintf("w%dw", i)); !found {
					t.Fatalf("%s: unit %d is missing or out of order", s.name, i)
				}
			}
		default:
			if diff := cmp.Diff(plain(context{}.draw(source, 100, true)), got); diff != "" {
				t.Errorf("%s:\n%s", s.name, diff)
			}
		}
	}
}

func TestOnlyTheTailIsDrawnAgain(t *testing.T) {
	for _, s := range append(shapes, shape{"word", "", "%d"}) {
		source, _ := s.text(5 * maxWindow)
		var d Doc
		d.Append(source)
		first := d.Lines(1, 80)
		d.Append("more")
		for i := range d.Pieces() {
			if n := len(d.Piece(i)); n > maxWindow {
				t.Errorf("%s: piece %d has %d bytes", s.name, i, n)
			}
		}
		if again := d.Lines(1, 80); &again[0] != &first[0] {
			t.Errorf("%s: a finished piece was drawn again", s.name)
		}
	}
}

var style = regexp.MustCompile(`\x1b\[[0-9;]*m|\x1b]8;[!-~]*\a`)

// check streams source in chunks of random size, and holds the result to what Render gives.
func check(t *testing.T, source string, width int, rng *rand.Rand) {
	t.Helper()
	var d Doc
	for rest := source; rest != ""; {
		n := min(len(rest), 1+rng.IntN(1+len(source)/8))
		d.Append(rest[:n])
		d.Lines(d.Pieces()-1, width)
		rest = rest[n:]
	}
	var got []string
	for i := range d.Pieces() {
		got = append(got, d.Lines(i, width)...)
	}
	if want := Render(source, width); !slices.Equal(got, want) {
		t.Fatalf("streamed differs from one-shot for %q:\n%s", source, cmp.Diff(want, got))
	}
	for _, line := range got {
		bare := style.ReplaceAllString(line, "")
		if ansi.StringWidth(line) > width || !utf8.ValidString(line) || strings.ContainsFunc(bare, unicode.IsControl) {
			t.Fatalf("bad line %q at width %d for %q", line, width, source)
		}
	}
}

var fragments = []string{
	"\n", "\n", "\n\n", "\r\n", "  ", "    ", "\t", "- ", "1. ", "> ", "# ", "```", "```go\n", "~~~\n", "---\n", "| a | b |\n",
	"|---|:-:|\n", "word ", "Some words. ", "*", "**", "`", "[a](b)", "[", "世界", "👩‍💻", "\u0301", "\x1b[31m", "\x1b]0;", "&#27;", "<br>", "[x] ",
}

// jumble strings fragments together, some repeated until they outgrow a piece.
func jumble(rng *rand.Rand) string {
	var b strings.Builder
	for range 30 {
		unit := ""
		for range 1 + rng.IntN(4) {
			unit += fragments[rng.IntN(len(fragments))]
		}
		if rng.IntN(20) == 0 {
			unit = strings.Repeat(unit, 1+rng.IntN(2*maxWindow/len(unit)))
		}
		b.WriteString(unit)
	}
	return b.String()
}

func TestStreamedEqualsOneShot(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		check(t, jumble(rng), rng.IntN(100), rng)
	}
}

func FuzzRender(f *testing.F) {
	for i, c := range examples {
		f.Add(c.source, "- a\n", uint8(c.width), uint64(i))
	}
	f.Fuzz(func(t *testing.T, head, unit string, width uint8, seed uint64) {
		source := head + strings.Repeat(unit, int(seed%3)*maxWindow/(len(unit)+1)) + head
		check(t, source, int(width), rand.New(rand.NewPCG(seed, 0)))
	})
}

// BenchmarkStream appends 16 bytes at a time and draws a screenful after every eighth chunk, which
// is 60 frames a second at 500 chunks a second.
func BenchmarkStream(b *testing.B) {
	for _, s := range shapes[:5] {
		for _, size := range []int{50_000, 500_000} {
			source, _ := s.text(size)
			b.Run(fmt.Sprintf("%s/%dKB", s.name, size/1000), func(b *testing.B) {
				b.ReportAllocs()
				round := 0
				for b.Loop() {
					// Each round has lines of its own, or the highlighter would remember them.
					round++
					source := strings.ReplaceAll(source, "retry", fmt.Sprint("r", round))
					source = strings.ReplaceAll(source, "again", fmt.Sprint("a", round))
					var d Doc
					for at := 0; at < len(source); at += 16 {
						if d.Append(source[at:min(at+16, len(source))]); at%128 != 0 {
							continue
						}
						for i, rows := d.Pieces()-1, 0; i >= 0 && rows < 40; i-- {
							rows += len(d.Lines(i, 120))
						}
					}
				}
			})
		}
	}
}

func BenchmarkOpen500KB(b *testing.B) {
	source, _ := shapes[0].text(500_000)
	for b.Loop() {
		var d Doc
		d.Append(source)
		d.Lines(d.Pieces()-1, 120)
	}
}
