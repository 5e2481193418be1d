package term

import (
	"context"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"

	"magi/tui/internal/desktop"
)

// errandTime is how long a program of the desktop's may take. Leaving waits for it.
const errandTime = 3 * time.Second

// errand runs work off the loop.
func (l *Loop) errand(work func(context.Context)) {
	l.Go(&l.errands, func() {
		ctx, cancel := context.WithTimeout(context.Background(), errandTime)
		defer cancel()
		work(ctx)
	})
}

// Copy puts text on this machine's clipboard. If it cannot, it asks the terminal
// to (OSC 52), which may or may not. Then it calls done with why it could not.
func (l *Loop) Copy(text string, done func(error)) {
	l.errand(func(ctx context.Context) {
		err := desktop.Copy(ctx, text)
		if err != nil && (!desktop.InTmux() || desktop.CopyThroughTmux(ctx, text) != nil) {
			l.out.send(ansi.SetSystemClipboard(text))
		}
		l.Post(func() { done(err) })
	})
}

// ReadImage calls done with the clipboard's image.
func (l *Loop) ReadImage(done func(png []byte, err error)) {
	l.errand(func(ctx context.Context) {
		png, err := desktop.Image(ctx)
		l.Post(func() { done(png, err) })
	})
}

// Notify rings the bell and posts a desktop notification (OSC 9), unless the
// person is looking. The text must be free of control characters.
func (l *Loop) Notify(text string, focused bool) {
	// The prefix also keeps a text like "4;1" from being read as a progress report.
	const bell = "\a"
	notification := ansi.Notify("magi: " + text)
	if !desktop.InTmux() {
		if !focused {
			l.out.send(notification + bell)
		}
		return
	}
	l.errand(func(ctx context.Context) {
		clients, err := desktop.Clients(ctx)
		if focused && (err != nil || slices.ContainsFunc(clients, func(c desktop.Client) bool { return c.Watching })) {
			return
		}
		sent := false
		for _, c := range clients {
			sent = c.Send(notification) == nil || sent
		}
		if !sent {
			l.out.send(ansi.TmuxPassthrough(notification))
		}
		l.out.send(bell)
	})
}
