package usershell

import (
	"bytes"
	"slices"
	"sync"
	"time"
)

// stuckAfter tells a program that waits for keys from output that only passes through the screen's
// switch, as a recording of a terminal does.
const stuckAfter = 500 * time.Millisecond

var enterScreen, leaveScreen = []byte("\x1b[?1049h"), []byte("\x1b[?1049l")

// A ScreenWatch reads a command's output, and notices a full-screen program such as vim, which would
// wait for ever for keys that cannot come. One goroutine may write to it.
type ScreenWatch struct {
	stuck chan struct{}
	fire  func()
	timer *time.Timer // set while the program has the screen
	tail  []byte      // may hold the start of a sequence
}

// NewScreenWatch returns a watch that has seen nothing yet.
func NewScreenWatch() *ScreenWatch {
	w := &ScreenWatch{stuck: make(chan struct{})}
	w.fire = sync.OnceFunc(func() { close(w.stuck) })
	return w
}

// Stuck is closed once a program has taken the screen and kept it.
func (w *ScreenWatch) Stuck() <-chan struct{} { return w.stuck }

func (w *ScreenWatch) Write(p []byte) (int, error) {
	text := slices.Concat(w.tail, p)
	entered, left := bytes.LastIndex(text, enterScreen), bytes.LastIndex(text, leaveScreen)
	switch {
	case entered > left && w.timer == nil:
		w.timer = time.AfterFunc(stuckAfter, w.fire)
	case left > entered && w.timer != nil:
		w.timer.Stop()
		w.timer = nil
	}
	w.tail = text[max(0, len(text)-len(enterScreen)+1):]
	return len(p), nil
}
