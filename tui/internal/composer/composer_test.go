package composer

import (
	"fmt"
	"strings"
	"testing"

	"magi/internal/drafts"
	"magi/tui/internal/editor"
	"magi/tui/internal/term"
)

func TestHistoryInMemoryIsBounded(t *testing.T) {
	var c Composer
	quarter := strings.Repeat("x", drafts.HistoryBytes/4)
	for i := range 10 {
		c.addToHistory(editor.Draft{Text: fmt.Sprint(i, quarter)})
	}
	var kept string
	for _, d := range c.History() {
		kept += d.Text[:1]
	}
	if kept != "6789" {
		t.Errorf("prompts %s are kept, want 6789", kept)
	}
}

func TestTabWaitsForTheFilesOfTheWholeWord(t *testing.T) {
	var answer func([]string)
	p := popup{sources: Sources{Files: func(_ string, found func([]string)) { answer = found }}}
	var e editor.Editor
	for _, key := range []string{"@", "r"} {
		e.Key(term.Key{Name: key, Text: key})
		p.update(&e)
	}
	answer([]string{".gitignore", "retry.go"})
	if !p.key(term.Key{Name: "tab"}, &e) || e.Text() != "@r" {
		t.Fatalf("Tab over the files for @ gave %q", e.Text())
	}
	if answer([]string{"retry.go"}); e.Text() != "@retry.go " {
		t.Errorf("completed to %q", e.Text())
	}
}
