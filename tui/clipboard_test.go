package tui_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// installProgram puts a shell script on the sandbox's PATH.
func installProgram(t *testing.T, m *magitest.Magi, name, script string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(m.Bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestTheClipboardIsThePlatformsUnlessRemote(t *testing.T) {
	m := install(t, ms.Text("A pixel, größer."))
	var pixel bytes.Buffer
	if err := png.Encode(&pixel, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	w := open(t, m)
	w.Type(ctrl('v'))
	w.See("No clipboard program is installed")

	installProgram(t, m, "wl-copy", "exit 1") // as without Wayland
	installProgram(t, m, "xclip", `case "$*" in *image/png*) cat pixel ;; *) cat >copied ;; esac`)
	w.Type(ctrl('v'))
	w.See("The clipboard holds no image")
	m.WriteFile("pixel", pixel.String())
	w.Type("what is", ctrl('v'))
	w.See("what is /clipboard/")
	w.turn("", "A pixel, größer.")
	if images := m.Model.Wait(t, 0).Images(); len(images) != 1 {
		t.Errorf("the model was sent %d images", len(images))
	}
	w.Type("/copy", enter)
	w.See("Copied 1 line.")
	if got := m.ReadFile("copied"); got != "A pixel, größer." {
		t.Errorf("the clipboard holds %q", got)
	}

	m.Setenv("SSH_CONNECTION", "set")
	w = open(t, m, "-c")
	w.See("A pixel")
	w.Type("/copy", enter)
	w.Wrote(ansi.SetSystemClipboard("A pixel, größer."))
	w.See("to the terminal's clipboard")
}
