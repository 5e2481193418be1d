// Package noquery keeps Bubble Tea's init from asking the terminal for its
// background colour. That question swallows type-ahead and, if nothing answers,
// stalls every subcommand for five seconds. It is skipped when TERM is "dumb".
//
// Go initializes whichever ready package sorts first. This one needs only os
// and sorts before os/signal, which Bubble Tea needs, so it runs earlier.
// Importing anything else here would break that.
package noquery

import "os"

var term, wasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore puts TERM back. It is for the init of a package that imports Bubble
// Tea, so that neither main nor a child process ever sees the false value.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
