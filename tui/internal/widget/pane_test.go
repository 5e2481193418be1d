package widget

import (
	"strings"
	"testing"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

func TestOnlyTheMarkOfAWarningIsYellow(t *testing.T) {
	got := text.Unmarked(strings.Join(Warning("Look at this", theme.Plain, 10), "\n"))
	if want := (theme.Warning | theme.Bold).Render("!") + " Look at\n  this"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
