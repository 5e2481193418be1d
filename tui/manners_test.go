package tui_test

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
	"magi/tui/internal/keys"
)

// restored reports whether the terminal is as a shell expects to find it.
func restored(s terminal.Screen) bool {
	for _, mode := range []ansi.Mode{
		ansi.ModeAltScreenSaveCursor, ansi.ModeBracketedPaste, ansi.ModeFocusEvent, ansi.ModeMouseButtonEvent, ansi.ModeMouseExtSgr,
	} {
		if s.Modes[mode] {
			return false
		}
	}
	count := func(sequence string) int { return bytes.Count(s.Output, []byte(sequence)) }
	return !s.Hidden && s.Modes[ansi.ModeAutoWrap] && count("\x1b[>5u") == count("\x1b[<u") && count("\x1b[>4;2m") == count("\x1b[>4m")
}

func captured(s terminal.Screen) bool {
	return s.Modes[ansi.ModeAltScreenSaveCursor] && s.Modes[ansi.ModeBracketedPaste] && s.Modes[ansi.ModeMouseButtonEvent]
}

func TestEveryEndRestoresTheTerminalAndKeepsTheDraft(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(window){
		"ctrl+d":  func(w window) { w.Type(ctrl('d')) },
		"SIGTERM": func(w window) { _ = w.Process().Signal(syscall.SIGTERM) },
		"SIGHUP":  func(w window) { _ = w.Process().Signal(syscall.SIGHUP) },
	} {
		t.Run(name, func(t *testing.T) {
			m := install(t)
			w := open(t, m)
			w.Type("half a thought")
			w.draft("half a thought")
			end(w)
			w.Wait()
			w.Until("the modes restored", restored)
			w.See("Your draft is kept")
			open(t, m).draft("half a thought")
		})
	}
}

func TestTheTerminalIsAskedNothing(t *testing.T) {
	m := install(t)
	version := launch(t, m, "version")
	version.Wait()
	w := launch(t, m)
	w.Type("typed ahead")
	for _, output := range [][]byte{version.See("magi").Output, w.draft("typed ahead").Output} {
		if question := regexp.MustCompile("\x1b(]1[01];\\?|\\[6n|\\[c)").Find(output); question != nil {
			t.Errorf("the terminal was asked %q", question)
		}
	}
}

func TestTypingWorksWhileTheBackendIsSilent(t *testing.T) {
	w := launch(t, install(t), "--backend", "sh -c 'while read line; do :; done'")
	w.Type("early")
	w.See("connecting…")
	w.draft("early")
	if parting := w.leave(); !strings.Contains(parting, "Up brings it back") {
		t.Errorf("parting words:\n%s", parting)
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	w := launch(t, install(t), "attach", "0badc0de")
	if code := w.Wait(); code == 0 {
		t.Error("exit code 0")
	}
	w.See("0badc0de")
	w.Until("the modes restored", restored)
}

func TestEditorGetsTheRealTerminal(t *testing.T) {
	m := install(t)
	m.Setenv("EDITOR", `edit() { echo "editing on $TERM"; read more; echo " $more" >>"$1"; }; edit`)
	w := open(t, m)
	w.Type("begun here", ctrl('g'))
	w.See("editing on xterm-256color")
	w.Until("the modes restored", restored)
	w.Type("ended there", enter)
	w.draft("begun here ended there")
	w.Until("the modes set again", captured)
}

func TestSuspendAndContinue(t *testing.T) {
	m := install(t)
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	m.Setenv("TERM", "xterm-256color")
	cmd := m.Command()
	cmd.Path, cmd.Args = bash, []string{"bash", "-mc", "magi; echo suspended; read line; fg"}
	w := window{terminal.Start(t, cmd, 100, 30), t}
	w.See("openai/")
	w.Type("kept", ctrl('z'))
	w.See("suspended")
	w.Until("the modes restored", restored)
	w.Type(enter)
	w.draft("kept")
	w.Until("the modes set again", captured)
	w.leave()
}

func TestCtrlCClearsTheDraftThenQuits(t *testing.T) {
	w := open(t, install(t))
	w.Type("second thoughts", ctrl('c'), up)
	w.draft("second thoughts")
	w.Type(ctrl('c'), ctrl('c'))
	w.See("again to quit")
	w.Type(ctrl('c'), ctrl('c'))
	if code := w.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestNoSizeLosesTheDraft(t *testing.T) {
	m := install(t, ms.Calls(ms.BackgroundShell("sleep 300")), ms.Text("It runs."))
	w := open(t, m, "--mode", "auto")
	w.turn("start it", "It runs.")
	w.Type("世界 kept")
	for i, key := range []string{"", "\x1bOP", "\x1bp", ctrl('s'), ctrl('t'), ctrl('r'), ctrl('f')} {
		w.Type(key)
		for _, size := range [][2]int{{1, 1}, {2, 40}, {200, 2}, {19, 6}, {120, 11}, {100, 30}} {
			before := len(w.See().Output)
			w.Resize(size[0], size[1])
			w.Until("a new frame", func(s terminal.Screen) bool { return len(s.Output) > before })
		}
		if i > 0 {
			w.Type(esc)
		}
		w.draft("世界 kept")
	}
}

func TestHelpAndManualNameEveryKey(t *testing.T) {
	w := open(t, install(t))
	w.Resize(200, 60)
	w.Type("?")
	s := w.See("/rewind", "/quit")
	manual, err := os.ReadFile("../docs/interface.md")
	if err != nil {
		t.Fatal(err)
	}
	manual = bytes.ToLower(manual)
	w.Type(esc, ctrl('x'), "?")
	s.Text += w.See("In the review pane").Text
	for _, group := range keys.Table {
		for _, b := range group {
			if !s.Has(b.Keys()[0], b.Help().Desc) || !bytes.Contains(manual, []byte(strings.ToLower(b.Keys()[0]))) {
				t.Errorf("the help or the manual lacks %s, %s", b.Keys()[0], b.Help().Desc)
			}
		}
	}
	for _, command := range regexp.MustCompile(` /[a-z]+ `).FindAllString(s.Text, -1) {
		if !bytes.Contains(manual, []byte("`"+strings.TrimSpace(command))) {
			t.Errorf("the manual lacks%s", command)
		}
	}
}

func TestNotifiesOnlyWhenUnfocused(t *testing.T) {
	w := open(t, install(t, ms.Text("One."), ms.Text("Two.")))
	w.turn("greet", "One.")
	w.Type(terminal.Blur)
	w.turn("again", "Two.")
	s := w.Wrote("\x1b]9;magi: finished: greet\a\a")
	if n := bytes.Count(s.Output, []byte("\x1b]9;")); n != 1 {
		t.Errorf("%d notifications, want 1", n)
	}
	w.Wrote("\x1b]2;greet - magi\a")
}

func TestNoControlSequenceOrColourGetsThrough(t *testing.T) {
	const hostile = "a\x1b]52;c;aGk=\a\x1b[31mb\u009b5ic"
	m := install(t, ms.Text(hostile+" done"))
	m.Setenv("NO_COLOR", "1")
	w := open(t, m)
	w.turn(terminal.Paste(hostile), "done")
	w.Type(ctrl('s'))
	output := w.See("Sessions", "(open)").Output
	if found := regexp.MustCompile("\x1b]52|\u009b|\x1b\\[([0-9]+;)*[349][0-8](;[0-9]+)*m").Find(output); found != nil {
		t.Errorf("the terminal was sent %q", found)
	}
}

func TestDemoIsLabelledAndItsSuggestionsWork(t *testing.T) {
	t.Parallel()
	w := launch(t, magitest.New(t))
	w.See("no model", "Things to try", "Connect an agent", "not installed")
	w.Type(tab, tab)
	w.draft("Run a command")
	w.Type(enter)
	w.See("Run this command?", armed)
	w.Type(enter)
	w.finished("That was a real process")
	w.Type(tab)
	w.draft("Edit a scratch file")
	w.See("no model")
}
