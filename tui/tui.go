// Package tui is magi's interface. It speaks only the protocol: it knows no
// agent and no database.
package tui

import (
	"cmp"
	"context"
	"fmt"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/plaintext"
	"magi/tui/internal/term"
)

// Options say where the interface connects and what it shows first.
type Options struct {
	// Connect starts a backend and initializes it. It is called again to reconnect.
	Connect func(context.Context) (*agentproto.Client, error)

	client.Options
	Prompt string // send this first
	Board  bool   // open the list of sessions first

	StateDir string // a private folder for prompt history and drafts; empty keeps none
	Mouse    bool   // capture the mouse at the start
	Command  string // how to call magi again, for the parting line
}

// Run shows the interface on standard input and output until the person leaves,
// ctx is done or a signal ends the process, and then prints how to come back.
// Work that is pending goes on, if the backend can hold it.
func Run(ctx context.Context, opts Options) error {
	opts.Interactive = true
	m := &model{opts: opts, mouse: opts.Mouse, focused: true}
	err := term.Run(ctx, m)
	if m.session == nil { // there was no terminal to run on
		return err
	}
	m.dialogs.Close() // which keeps a comment that was being written
	m.session.Close()
	unsaved := m.draft.Close()
	if unsaved != "" {
		fmt.Printf("Your draft could not be saved. Here it is:\n\n%s\n\n", plaintext.Strip(unsaved))
	}
	if err = cmp.Or(m.failure, err); err == nil {
		fmt.Print(m.parting(unsaved == ""))
	}
	return err
}
