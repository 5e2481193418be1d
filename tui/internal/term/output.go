package term

import (
	"bytes"
	"io"
	"os"
	"reflect"
	"strconv"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// drawDelay is how soon after View the renderer is woken: so soon that no thread
// goes to sleep in between. Whoever produces messages in floods batches them.
const drawDelay = 20 * time.Microsecond

const (
	// Both keyboard protocols are asked for, since only they tell Shift+Enter
	// from Enter. Wrapping is off so that a terminal that measures an emoji
	// differently spoils one line and not the screen.
	enterModes = "\x1b[22;0t" + "\x1b[>5u" + "\x1b[>4;2m" + ansi.ResetModeAutoWrap
	// The screen is erased because tmux, once resized, lets some of it stay.
	leaveModes = ansi.EraseEntireScreen + ansi.SetModeAutoWrap + "\x1b[>4m" + "\x1b[<u" + "\x1b[23;0t"

	mouseOn  = ansi.SetModeMouseButtonEvent + ansi.SetModeMouseExtSgr
	mouseOff = ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseExtSgr

	// Each view ends in its number between these marks, which Write takes out
	// again. It tells a frame from Bubble Tea's other writes, and the newest
	// frame from an older one.
	markStart, markEnd = "\x1b_frame", "\x1b\\"
)

// output stands between Bubble Tea's renderer and the terminal. Our modes ride
// on the alternate screen, so whatever makes Bubble Tea leave it (quitting, a
// panic, a suspension, the editor) restores them too.
type output struct {
	file   *os.File
	ticker *time.Ticker // the renderer's, which runs only while a frame is due

	mu     sync.Mutex
	active bool // on the alternate screen
	number int  // of the newest frame
	want   Frame
	shown  screen
	title  string // as the terminal has it
	mouse  bool
}

// rendererTicker reaches for the ticker that paces Bubble Tea's renderer. Left
// alone it wakes an idle process sixty times a second and delays each key by up
// to a tick. No option stops it, and version 1 is frozen, so the private names
// will hold.
func rendererTicker(p *tea.Program) *time.Ticker {
	v := reflect.ValueOf(p)
	for _, name := range []string{"renderer", "ticker"} {
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if v.Kind() == reflect.Struct {
			v = v.FieldByName(name)
		}
	}
	if !v.IsValid() || v.Type() != reflect.TypeFor[*time.Ticker]() || v.IsNil() {
		panic("this Bubble Tea has no Program.renderer.ticker: go back to v1.3.10, or find its ticker in term.rendererTicker")
	}
	return (*time.Ticker)(v.UnsafePointer())
}

// expect wakes the renderer for a new frame, and returns the mark that ends it.
func (o *output) expect(frame Frame) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.want.Lines == nil { // else it is awake, and a reset would put it off
		o.ticker.Reset(drawDelay)
	}
	o.number++
	o.want = frame
	return markStart + strconv.Itoa(o.number) + markEnd
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	out := p
	switch mark := bytes.LastIndex(p, []byte(markStart)); {
	case mark >= 0:
		number, rest, _ := bytes.Cut(p[mark+len(markStart):], []byte(markEnd))
		if string(number) == strconv.Itoa(o.number) {
			o.ticker.Stop()
			o.want.Lines = nil
		}
		out = o.dress(o.shown.shorten(string(p[:mark]) + string(rest)))
	case string(p) == ansi.SetModeAltScreenSaveCursor:
		o.active, o.title, o.mouse = true, "", false
		out = []byte(ansi.SetModeAltScreenSaveCursor + enterModes)
	case string(p) == ansi.ResetModeAltScreenSaveCursor:
		o.active = false
		out = []byte(leaveModes + ansi.ResetModeAltScreenSaveCursor)
	}
	if _, err := o.file.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}

// dress makes one atomic update of a frame's bytes, its title, mouse and cursor.
func (o *output) dress(frame string) []byte {
	var b bytes.Buffer
	b.WriteString(ansi.SetModeSynchronizedOutput + ansi.HideCursor)
	b.WriteString(frame)
	if o.title != o.want.Title {
		o.title = o.want.Title
		b.WriteString(ansi.SetWindowTitle(o.title))
	}
	if o.mouse != o.want.Mouse {
		if o.mouse = o.want.Mouse; o.mouse {
			b.WriteString(mouseOn)
		} else {
			b.WriteString(mouseOff)
		}
	}
	if caret := o.want.Caret; caret != nil {
		b.WriteString(ansi.CursorPosition(caret.X+1, caret.Y+1) + ansi.ShowCursor)
	}
	b.WriteString(ansi.ResetModeSynchronizedOutput)
	return b.Bytes()
}

func (o *output) send(sequence string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.active {
		_, _ = o.file.WriteString(sequence) // a dead terminal ends the program through its input
	}
}

// With these, Bubble Tea takes output for a terminal and follows its size.

func (o *output) Fd() uintptr              { return o.file.Fd() }
func (o *output) Read([]byte) (int, error) { return 0, io.EOF }
func (o *output) Close() error             { return nil }
