// Package clip shortens long output by leaving out its middle, and says how much that was.
package clip

import (
	"fmt"
	"unicode/utf8"

	"magi/internal/plaintext"
)

// Ends keeps the first Head and the last Tail bytes of a text that comes in
// pieces, in bounded memory. It cuts between characters.
type Ends struct {
	Head, Tail int

	start, end []byte // end holds up to twice Tail, so that it is seldom moved
	total      int64
}

// Add appends text.
func (e *Ends) Add(text string) {
	e.total += int64(len(text))
	room := min(e.Head-len(e.start), len(text))
	e.start, text = append(e.start, text[:room]...), text[room:]
	text = text[max(0, len(text)-e.Tail):]
	if len(e.end)+len(text) > 2*e.Tail {
		e.end = append(e.end[:0], e.end[len(e.end)-e.Tail:]...)
	}
	e.end = append(e.end, text...)
}

// Reset forgets the text.
func (e *Ends) Reset() { e.start, e.end, e.total = e.start[:0], e.end[:0], 0 }

// Cut reports whether anything is left out.
func (e *Ends) Cut() bool { return e.total > int64(e.Head+e.Tail) }

// String returns the text, with a Gap in place of what is left out.
func (e *Ends) String() string {
	if !e.Cut() {
		return string(e.start) + string(e.end)
	}
	start, end := e.start[:plaintext.WholeRunes(e.start)], e.end[len(e.end)-e.Tail:]
	for range utf8.UTFMax - 1 {
		if len(end) > 0 && !utf8.RuneStart(end[0]) {
			end = end[1:]
		}
	}
	return string(start) + Gap(e.total-int64(len(start)+len(end))) + string(end)
}

// Middle shortens text to about size bytes.
func Middle(text string, size int) string {
	if len(text) <= size {
		return text
	}
	ends := Ends{Head: size / 2, Tail: size / 2}
	ends.Add(text)
	return ends.String()
}

// Gap is the line that stands for bytes that were left out.
func Gap(bytes int64) string { return fmt.Sprintf("\n[… %d bytes left out …]\n", bytes) }
