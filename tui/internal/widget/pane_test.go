package widget

import (
	"strings"
	"testing"

	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

func TestOnlyTheMarkOfAWarningIsYellow(t *testing.T) {
	got := text.Unmarked(strings.Join(Warning("Look at this", theme.Plain, 10), "\n"))
	if want := (theme.Warning | theme.Bold).Render("!") + " Look at\n  this"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// BenchmarkComposerBox is what Lip Gloss and Bubbles add to every key's frame.
func BenchmarkComposerBox(b *testing.B) {
	for b.Loop() {
		box := Box{Footer: Hints(keys.Send.To("steer"), keys.Complete.To("queue for afterwards"))}
		box.Around(Pane{Lines: []string{"› a draft of some words"}}, 120)
		Hints(keys.Stop.To("stop"))
		Hints(keys.Help.To("help"))
	}
}
