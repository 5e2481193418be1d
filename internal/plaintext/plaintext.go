// Package plaintext makes text from an agent or a user safe to write to a terminal.
package plaintext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	esc = '\x1b'
	bel = '\a'
)

// Strip returns s without control sequences and control characters. It keeps tabs, turns every
// kind of line end into a newline, and replaces bytes that are not UTF-8 with U+FFFD.
func Strip(s string) string {
	var st Stripper
	return st.Next(s) + st.Flush()
}

// Line is Strip for text that must stay on one line: each run of white space becomes one space.
func Line(s string) string {
	return strings.Join(strings.Fields(Strip(s)), " ")
}

type state uint8

const (
	inText     state = iota
	afterCR          // a newline has been written for the CR, so an LF adds nothing
	inEscape         // after ESC
	inCharset        // after ESC and an intermediate byte, as in ESC ( B
	inCSI            // after ESC [
	inArgument       // in the string of an OSC, DCS, SOS, PM or APC
)

// A Stripper is Strip for text that arrives in chunks, which may be cut inside a sequence or a
// character. The zero value is ready to use.
type Stripper struct {
	state   state
	partial string // the first bytes of a character
}

// Next returns the text that chunk adds.
func (st *Stripper) Next(chunk string) string {
	s := st.partial + chunk
	st.partial = ""
	if st.state == inText && clean(s) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for i, r := range s {
		if r == utf8.RuneError && !utf8.FullRuneInString(s[i:]) {
			st.partial = s[i:]
			break
		}
		if st.swallows(r) {
			continue
		}
		switch {
		case r == esc:
			st.state = inEscape
		case r == '\r':
			st.state = afterCR
			out.WriteByte('\n')
		case !control(r):
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Flush ends the text, and returns U+FFFD if it ended inside a character.
func (st *Stripper) Flush() string {
	cut := st.partial != "" && st.state != inArgument
	*st = Stripper{}
	if cut {
		return string(utf8.RuneError)
	}
	return ""
}

// swallows reports whether r belongs to the sequence under way. A character that cannot belong
// to it ends the sequence and counts as text, so a stray ESC hides at most the rest of its line.
func (st *Stripper) swallows(r rune) bool {
	was := st.state
	st.state = inText
	switch was {
	case inText:
		return false
	case afterCR:
		if r == '\r' {
			st.state = afterCR
		}
		return r == '\r' || r == '\n'
	case inArgument:
		if r == esc || r == '\n' || r == '\r' {
			return false // ESC \ is then dropped as a sequence of its own
		}
		if r != bel && r != '\u009c' {
			st.state = inArgument
		}
		return true
	case inEscape, inCharset, inCSI:
	}
	switch {
	case r < ' ' || r > '~':
		return false
	case was == inCSI:
		if r < '@' {
			st.state = inCSI
		}
	case r < '0':
		st.state = inCharset
	case was == inEscape && r == '[':
		st.state = inCSI
	case was == inEscape && strings.ContainsRune("]PX^_", r):
		st.state = inArgument
	}
	return true
}

func control(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t'
}

func clean(s string) bool {
	for _, r := range s {
		if r == utf8.RuneError || control(r) {
			return false
		}
	}
	return true
}
