package tui_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"magi/internal/testkit/magitest"
	"magi/internal/testkit/strictbackend"
	"magi/internal/testkit/terminal"
)

func openPlain(t *testing.T) window {
	t.Helper()
	t.Parallel()
	w := launch(t, magitest.New(t), "--backend", strictbackend.Command())
	w.See("local/" + strictbackend.Model)
	return w
}

func TestPlainBackendTurnsAndPicker(t *testing.T) {
	w := openPlain(t)
	w.turn("hello", "small heard: hello")
	w.See("› hello")

	w.Type("\x1bp")
	w.See("local/large", "logged out")
	w.Type("large", enter)
	w.Gone("Agent and model")
	w.turn(strictbackend.Surprise, "large heard: surprise")
	w.See(strictbackend.SurpriseEvent, "local/large")
	w.turn(strictbackend.Fail, "provider_error")
}

func TestRunLeavesNoGoroutine(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, leakCheck)
	cmd.Env = []string{"MAGI_HOME=" + t.TempDir()}
	w := window{terminal.Start(t, cmd, 200, 60), t}
	w.finished("small heard: hello")
	w.Type("a draft")
	if left := w.leave(); !strings.Contains(left, "errors: <nil>") {
		t.Error(left)
	}
}

func TestPlainBackendHidesWhatItLacks(t *testing.T) {
	w := openPlain(t)
	w.Type("/re")
	if s := w.draft("/re"); s.Has("/rewind") || s.Has("/rename") {
		t.Errorf("it offers what needs a host:\n%s", s.Text)
	}
	w.Type(ctrl('u'), terminal.ShiftTab)
	w.See("This backend cannot do that")

	w.Type(terminal.Paste(strings.Repeat("x", strictbackend.PromptBytes+1)), enter)
	w.See("the limit is 16384", "[pasted 1 line")
}

func TestPlainBackendIsEndedToStopItsTurn(t *testing.T) {
	w := openPlain(t)
	w.Type("/model local/large", enter, strictbackend.Hang, enter)
	w.See(strictbackend.HangText, working)
	w.Type("next", enter)
	w.See("one prompt at a time")

	w.Type(ctrl('c'))
	w.See(strictbackend.HangText, "Interrupted", "could not reopen")
	w.draft("next")
	w.turn("", "large heard: next")
}

func TestPlainBackendAsksWithAnEventThatNobodyKnows(t *testing.T) {
	w := openPlain(t)
	w.Type(strictbackend.Ask, enter)
	w.See(strictbackend.AskEvent, `"line": "make clean"`, `"tool": "shell"`, armed)
	w.Type(enter)
	w.finished("small heard: allowed")
}
