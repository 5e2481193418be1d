package builtin

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"magi/agentproto"
	"magi/internal/agent"
	ms "magi/internal/testkit/modelserver"
)

// result runs a turn with one call, allowed if it is an edit that gets as far as asking.
func (h *harness) result(call ms.Call, asks bool) string {
	h.Helper()
	h.model.Script(ms.Calls(call), ms.Text("done"))
	h.send("go")
	if asks {
		h.allow()
	}
	h.ends(agentproto.Completed)
	return h.request(len(h.model.Requests()) - 1).Last().Text
}

func TestWriteReplacesOnlyWhatTheModelHasSeen(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	path := h.file("f", "1\n2\n")
	h.contains(h.result(ms.Write("f", "new\n"), false), "has not been read")
	h.result(ms.Tool("read", `{"path":"f","limit":1}`), false)
	h.contains(h.result(ms.Write("f", "new\n"), false), "only a part")
	h.result(ms.Tool("read", `{"path":"f","offset":2}`), false)
	h.file("f", "1\n2\nmine\n")
	h.contains(h.result(ms.Write("f", "new\n"), false), "has changed")
	h.result(ms.Edit("f", "1", "one"), true)
	h.contains(h.result(ms.Write("f", "new\n"), false), "has changed")
	h.holds(path, "one\n2\nmine\n")

	h.result(ms.Tool("read", `{"path":"f","limit":2}`), false)
	h.result(ms.Tool("read", `{"path":"f","offset":3}`), false)
	h.stop()
	h.result(ms.Edit("f", "2", "two"), true)
	h.result(ms.Write("f", "new\n"), true)
	h.result(ms.Write("f", "newer\n"), true)
	h.holds(path, "newer\n")

	h.model.Script(ms.Text("the gist"))
	h.completes("/compact")
	h.contains(h.result(ms.Write("f", "from memory\n"), false), "has not been read")
}

func TestAnotherEncodingIsKept(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	path := h.file("f", "caf\xe9\nold\n")
	h.contains(h.result(ms.Read("f"), false), "not UTF-8", "caf\uFFFD")
	for _, call := range []ms.Call{ms.Write("f", "caf\uFFFD\nnew\n"), ms.Write("f", "ascii\n"), ms.Edit("f", "old", "é"), ms.Edit("f", "caf\uFFFD", "x")} {
		h.contains(h.result(call, false), "not UTF-8")
	}
	h.result(ms.Edit("f", "old", "new"), true)
	h.holds(path, "caf\xe9\nnew\n")
}

func TestAnEditKeepsTheFileItself(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	path, twin := h.file("f", "a long line\n"), filepath.Join(h.opts.Cwd, "twin")
	h.must(os.Link(path, twin))
	h.result(ms.Edit("f", "long ", ""), true)
	h.holds(twin, "a line\n")
}

func TestMixedLineEndsStay(t *testing.T) {
	t.Parallel()
	for _, tc := range [][4]string{
		{"a\nb\r\nc\nd\n", "a\nb\nc", "A\nb\nC", "A\nb\r\nC\nd\n"},
		{"a\nb\r\nc\nd\n", "b", "x\ny", "a\nx\r\ny\r\nc\nd\n"},
		{"a\r\nb\nc\r\nd", "b\n", "", "a\r\nc\r\nd"},
		{"a\r\r\nb\r\n", "b", "c", "a\r\r\nc\r\n"},
	} {
		if got, err := replace(tc[0], tc[1], tc[2], false); err != nil || got != tc[3] {
			t.Errorf("%q: got %q (%v)", tc, got, err)
		}
	}
}

func TestLineEndsChangeNoText(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	text := func(pieces ...string) string {
		var b strings.Builder
		for range random.IntN(12) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	for range 5000 {
		original, changed := text("a", "b", "\n", "\r\n"), text("a", "b", "\n")
		if got := withLineEndsOf(original, changed); withLF(got) != changed || withLineEndsOf(original, withLF(original)) != original {
			t.Fatalf("%q with the line ends of %q is %q", changed, original, got)
		}
	}
}

func TestWriteDoesNotMakeTheWorkingFolderAgain(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.must(os.Remove(h.opts.Cwd))
	h.contains(h.result(ms.Write("sub/f", "x"), true), "moved or deleted")
	if _, err := os.Stat(h.opts.Cwd); err == nil {
		t.Error("the folder is back")
	}
}

func TestInstructionsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("one"), ms.Text("two"))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("wide rulé\r\n")
	h.must(err)
	h.file(".git/HEAD", "")
	h.file("CLAUDE.md", "outer rule")
	h.file("a/AGENTS.md", wide)
	h.file("a/CLAUDE.md", "shadowed")
	broken := h.file("a/b/AGENTS.md", "r\x00u\x00")
	h.opts.Cwd = filepath.Dir(broken)
	h.completes("go")
	h.completes("again")
	system := h.request(0).Text(ms.RoleSystem)
	h.contains(system, "outer rule", "\nwide rulé\n")
	if notices := h.notices(); strings.Contains(system, "shadowed") || len(notices) != 1 || !strings.Contains(notices[0], broken) {
		t.Errorf("notices %q, instructions %q", notices, system)
	}
}

func TestAPromptsFilesComeWithIt(t *testing.T) {
	t.Parallel()
	h := newHarness(t, ms.Text("ready"), ms.Text("ok"))
	h.completes("hello")
	files := []string{h.file("spec.md", "the spec\n"), h.file("binary", "a\x00b"), filepath.Join(h.opts.Cwd, "deleted")}
	message := agentproto.Message{MessageID: "with files", Text: "follow @spec.md", Files: files}
	h.must(h.Send(t.Context(), agent.Turn{ID: "t", Messages: []agentproto.Message{message}, Settings: h.opts.Settings}))
	h.ends(agentproto.Completed)
	if got, want := h.request(1).Last().Text, "follow @spec.md\n\n[magi] The file "+files[0]+":\n<file>\nthe spec\n</file>"; got != want {
		t.Errorf("the prompt is %q", got)
	}
	h.contains(h.result(ms.Write("spec.md", "done\n"), true), "Saved")
}

func TestARedrawnLineKeepsItsLastState(t *testing.T) {
	t.Parallel()
	var bar strings.Builder
	for i := range 2001 {
		fmt.Fprintf(&bar, "\r\x1b[K[%-40s] %d", strings.Repeat("#", i/50), i)
		if i == 1000 {
			bar.WriteString("\r\x1b[Kwarning: disk\n")
		}
	}
	for text, want := range map[string]string{
		bar.String():                "warning: disk\n[" + strings.Repeat("#", 40) + "] 2000",
		"dos\r\nlines\r\r\n\r\nend": "dos\nlines\n\nend",
		"1%\r2%\r  \r":              "2%",
	} {
		for _, size := range []int{1, 7, len(text)} {
			o := newOutput()
			for _, chunk := range ms.Split(text, size) {
				fmt.Fprint(o, chunk)
			}
			if got := o.clipped(); got != want {
				t.Errorf("in pieces of %d: %.200q, want %q", size, got, want)
			}
		}
	}
}
