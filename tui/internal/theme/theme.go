// Package theme holds the styles and glyphs that the whole interface shares.
//
// It uses the terminal's own palette, and neither black, white nor a background colour, so it
// reads on dark and on light without knowing which it is on. With NO_COLOR the colours go and the
// attributes stay; nothing may be told by colour alone.
package theme

import (
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/charmbracelet/bubbles/spinner"
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// A Style is at most one colour and any attributes, joined with |. The zero Style is plain text.
type Style uint16

// The colours, numbered as the terminal numbers them.
const (
	Plain Style = iota
	Red
	Green
	Yellow
	Blue
	Magenta
	Cyan

	colourBits Style = 7
)

// The attributes.
const (
	Bold Style = 8 << iota
	Dim
	Italic
	Underline
	Reverse
	Strike

	styleCount
)

// What the styles mean.
const (
	Accent   = Cyan    // the prompt mark, keys, whatever is at work
	Muted    = Dim     // hints, times, borders
	Title    = Bold    // names and headings
	Success  = Green   // done, added
	Warning  = Yellow  // waiting for a person or a limit
	Failure  = Red     // failed, removed
	Selected = Reverse // the row or button that Enter takes
)

// Reset ends a style that Open began.
const Reset = "\x1b[m"

// With returns s with the attributes of over added, and with its colour if it has one.
func (s Style) With(over Style) Style {
	if over&colourBits != 0 {
		s &^= colourBits
	}
	return s | over
}

// Render returns text in the style. The text is one line, with no styles of its own.
func (s Style) Render(text string) string {
	open := s.Open()
	if open == "" || text == "" {
		return text
	}
	return open + text + Reset
}

// Open returns the sequence that begins the style, which is empty if the style changes nothing.
func (s Style) Open() string { return sequences()[s] }

// Lipgloss returns the style for laying out a block, and for Bubbles' components. Render is for
// the rows of a stream, where this would be too slow.
func (s Style) Lipgloss() lipgloss.Style {
	style := renderer().NewStyle().Bold(s&Bold != 0).Faint(s&Dim != 0).Italic(s&Italic != 0).
		Underline(s&Underline != 0).Reverse(s&Reverse != 0).Strikethrough(s&Strike != 0)
	if colour := s & colourBits; colour.Open() != "" {
		style = style.Foreground(lipgloss.Color(strconv.Itoa(int(colour))))
	}
	return style
}

// renderer never asks the terminal what it can do, because the answer would arrive as typing.
var renderer = sync.OnceValue(func() *lipgloss.Renderer {
	r := lipgloss.NewRenderer(io.Discard)
	r.SetColorProfile(termenv.ANSI)
	return r
})

var sequences = sync.OnceValue(func() *[styleCount]string {
	var all [styleCount]string
	colour := os.Getenv("NO_COLOR") == ""
	for s := range styleCount {
		all[s] = s.sequence(colour)
	}
	return &all
})

func (s Style) sequence(colour bool) string {
	params := make([]byte, 0, 16)
	for i, code := range []byte("123479") {
		if s&(Bold<<i) != 0 {
			params = append(params, ';', code)
		}
	}
	if c := s & colourBits; colour && c != 0 {
		params = append(params, ';', '3', '0'+byte(c))
	}
	if len(params) == 0 {
		return ""
	}
	return "\x1b[" + string(params[1:]) + "m"
}

// The glyphs. Each is one cell wide, and none has an emoji form.
const (
	Prompt    = "›"
	Done      = "✓"
	Failed    = "✗"
	Running   = "●"
	Pending   = "○"
	Stopped   = "■"
	Attention = "!"
	Bullet    = "•"
	Bar       = "│"
	Rule      = "─"
	Ellipsis  = "…"
	Below     = "↓"
	Minus     = "−"
)

// Separator stands between the parts of a line.
const Separator = " · "

// SpinnerInterval is how often the spinner moves: enough to look alive, at few frames a second.
const SpinnerInterval = 125 * time.Millisecond

// Spinner returns the spinner's glyph at a moment, so that all spinners turn together.
func Spinner(now time.Time) string {
	frames := spinner.MiniDot.Frames
	return frames[uint64(now.UnixMilli()/SpinnerInterval.Milliseconds())%uint64(len(frames))]
}
