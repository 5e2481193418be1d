package theme

import "testing"

func TestSequence(t *testing.T) {
	for _, c := range []struct {
		style         Style
		colour, plain string
	}{
		{Plain, "", ""},
		{Red, "\x1b[31m", ""},
		{Cyan | Bold | Strike, "\x1b[1;9;36m", "\x1b[1;9m"},
		{(Red | Dim).With(Green | Reverse), "\x1b[2;7;32m", "\x1b[2;7m"},
		{Blue.With(Underline), "\x1b[4;34m", "\x1b[4m"},
	} {
		if got := c.style.sequence(true); got != c.colour {
			t.Errorf("with colour: got %q, want %q", got, c.colour)
		}
		if got := c.style.sequence(false); got != c.plain {
			t.Errorf("without colour: got %q, want %q", got, c.plain)
		}
	}
}
