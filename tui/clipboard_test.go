package tui_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
	"magi/internal/testkit/terminal"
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

func TestDraggingOverAWrappedCommandCopiesItWhole(t *testing.T) {
	command := "START " + strings.Repeat("--flag  value ", 10) + "END"
	w := open(t, install(t, ms.Text("```sh\n"+command+"\n```"), ms.Calls(ms.Shell("touch "+command))))
	drag := func(below string) {
		var from, to [2]int
		rows := strings.Split(w.Text(), "\n")
		for y := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, below) }); to[1] == 0; y++ {
			row := rows[y]
			if before, _, ok := strings.Cut(row, "START"); ok {
				from = [2]int{ansi.StringWidth(before) + 1, y + 1}
			}
			if strings.Contains(row, "END") {
				to = [2]int{100, y + 1} // past its end, and over any border
			}
		}
		w.Type(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<32;%d;%dM\x1b[<0;%[3]d;%[4]dm", from[0], from[1], to[0], to[1]))
	}
	copies := func(n int) {
		w.Until("the command copied", func(s terminal.Screen) bool {
			return strings.Count(string(s.Output), ansi.SetSystemClipboard(command)) == n
		})
	}
	w.turn("how", "END")
	drag("› how")
	copies(1)

	w.Type("do it", enter)
	w.See("Run this command?", armed)
	drag("Run this command?")
	copies(2)
	w.Type(ctrl('c'))
	w.See("Stopped")
}
