package term

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
)

// Key is one key press.
type Key struct {
	Name string // "a", "space", "ctrl+c", "alt+up", "shift+enter"
	Text string // what it types, if anything
}

// String lets bubbles/key match a Key.
func (k Key) String() string { return k.Name }

// Paste is pasted text, byte for byte but for keys that tmux has encoded.
type Paste string

// Focus says whether the terminal's window has the focus.
type Focus bool

// Mouse is a turn of the wheel or a use of the left button.
type Mouse struct {
	Action MouseAction
	Point
}

// MouseAction is what the mouse did.
type MouseAction int

// The mouse actions.
const (
	WheelUp MouseAction = iota
	WheelDown
	Press
	Drag
	Release
)

const (
	esc                  = 0x1b
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

	// maxSequence is longer than any key, mouse or colour report. It bounds what
	// a broken sequence can swallow.
	maxSequence = 64
)

// Modifier bits, as the terminal reports them.
const (
	shift = 1 << iota
	alt
	ctrl
	super
)

// decoder turns terminal input into messages, wherever the reads split it.
type decoder struct {
	pending []byte
	pasting bool
}

func (d *decoder) feed(p []byte) (msgs inputs) {
	if d.pasting && string(p) == "\x03" {
		p = []byte(pasteEnd) // Ctrl+C by itself is the way out of a paste whose end was lost
	}
	searched := max(0, len(d.pending)-len(pasteEnd))
	b := append(d.pending, p...) //nolint:gocritic // what remains of b becomes pending
	for len(b) > 0 {
		if d.pasting {
			end := bytes.Index(b[searched:], []byte(pasteEnd))
			if end < 0 {
				break
			}
			msgs = append(msgs, pasted(b[:searched+end]))
			b, d.pasting = bytes.Clone(b[searched+end+len(pasteEnd):]), false
			continue
		}
		if bytes.HasPrefix(b, []byte(pasteStart)) {
			b, d.pasting, searched = b[len(pasteStart):], true, 0
			continue
		}
		msg, n := decode(b)
		if n == 0 {
			break
		}
		b = b[n:]
		if msg != nil {
			msgs = append(msgs, msg)
		}
	}
	d.pending = b
	return msgs
}

// encodedKey is a key in either of the keyboard protocols that magi asks for.
var encodedKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[(\d+(;\d+)?u|27;\d+;\d+~)`) })

// pastedKeys are the characters that tmux takes for keys, and so encodes, even inside a paste.
var pastedKeys = map[string]string{"enter": "\r", "ctrl+j": "\n", "shift+enter": "\n", "tab": "\t", "esc": "\x1b"}

func pasted(text []byte) Paste {
	if bytes.IndexByte(text, esc) < 0 {
		return Paste(text)
	}
	return Paste(encodedKey().ReplaceAllFunc(text, func(sequence []byte) []byte {
		msg, _ := decodeCSI(sequence)
		key, _ := msg.(Key)
		return []byte(cmp.Or(pastedKeys[key.Name], key.Text, string(sequence)))
	}))
}

// ambiguous reports whether the pending bytes are keys if nothing follows soon.
// Anything longer can only be a sequence, and waits for as long as it takes.
func (d *decoder) ambiguous() bool {
	rest := bytes.TrimLeft(d.pending, "\x1b")
	return !d.pasting && len(rest) < len(d.pending) && (len(rest) == 0 || len(rest) == 1 && rest[0] < utf8.RuneSelf)
}

// settle takes the ambiguous bytes as keys.
func (d *decoder) settle() (msgs inputs) {
	for b := d.pending; len(b) > 0; b = b[1:] {
		if len(b) == 2 && b[1] != esc {
			msgs = append(msgs, runeKey(rune(b[1]), alt))
			break
		}
		msgs = append(msgs, Key{Name: "esc"})
	}
	d.pending = nil
	return msgs
}

// decode reads one message from the start of b and returns its length, which is
// zero if it is incomplete. What we have no use for yields nil.
func decode(b []byte) (tea.Msg, int) {
	if b[0] != esc {
		return decodeRune(b, 0)
	}
	if len(b) < 2 || len(b) < 3 && strings.IndexByte("\x1b[O]", b[1]) >= 0 {
		return nil, 0
	}
	switch {
	case b[1] == '[':
		return decodeCSI(b)
	case b[1] == 'O' && letterKeys[b[2]] != "":
		return Key{Name: letterKeys[b[2]]}, 3
	case b[1] == ']' && '0' <= b[2] && b[2] <= '9':
		return nil, oscLength(b)
	case b[1] == esc:
		return decodeDoubleEscape(b)
	}
	msg, n := decodeRune(b[1:], alt)
	if n == 0 {
		return nil, 0
	}
	return msg, n + 1
}

// decodeDoubleEscape tells Esc from the way some terminals send Alt and an arrow.
func decodeDoubleEscape(b []byte) (tea.Msg, int) {
	if b[2] == '[' || b[2] == 'O' {
		if len(b) < 4 {
			return nil, 0
		}
		if 'A' <= b[3] && b[3] <= 'D' {
			return named(letterKeys[b[3]], alt), 4
		}
	}
	return Key{Name: "esc"}, 1
}

func decodeRune(b []byte, mods int) (tea.Msg, int) {
	if !utf8.FullRune(b) {
		return nil, 0
	}
	r, n := utf8.DecodeRune(b)
	if r == utf8.RuneError && n == 1 {
		return nil, 1
	}
	return runeKey(r, mods), n
}

// oscLength measures a late answer to a question that an earlier program asked.
func oscLength(b []byte) int {
	for i := 2; i < len(b); i++ {
		switch {
		case b[i] == '\a', b[i] == '\\' && b[i-1] == esc, i == maxSequence:
			return i + 1
		case b[i] < ' ' && b[i] != esc:
			return i
		}
	}
	return 0
}

func decodeCSI(b []byte) (tea.Msg, int) {
	if b[2] == 'M' { // a mouse report in the oldest encoding
		if len(b) < 6 {
			return nil, 0
		}
		return mouse(int(b[3])-32, int(b[4])-32, int(b[5])-32, b[3]&3 == 3), 6
	}
	for i := 2; i < len(b); i++ {
		switch {
		case b[i] < ' ' || b[i] > '~' || i == maxSequence:
			return nil, i
		case b[i] >= '@':
			return csi(string(b[2:i]), b[i]), i + 1
		}
	}
	return nil, 0
}

func csi(params string, final byte) tea.Msg {
	params, isMouse := strings.CutPrefix(params, "<")
	// param returns part j of parameter i, or zero.
	param := func(i, j int) int {
		n, _ := strconv.Atoi(field(field(params, ";", i), ":", j))
		return n
	}
	mods := max(0, param(1, 0)-1) & (shift | alt | ctrl | super)
	switch {
	case isMouse:
		return mouse(param(0, 0), param(1, 0), param(2, 0), final == 'm')
	case params == "" && (final == 'I' || final == 'O'):
		return Focus(final == 'I')
	case final == 'Z':
		return named("tab", shift)
	case final == 'u' && mods&^shift != 0 && param(0, 0) > unicode.MaxASCII && param(0, 2) != 0:
		return codeKey(param(0, 2), mods) // Ctrl+C and Alt+B are the same keys on a Cyrillic keyboard
	case final == 'u':
		return codeKey(param(0, 0), mods)
	case final == '~' && param(0, 0) == 27:
		return codeKey(param(2, 0), mods)
	case final == '~':
		return named(tildeKeys[param(0, 0)], mods)
	}
	return named(letterKeys[final], mods)
}

func field(s, separator string, i int) string {
	for ; i > 0; i-- {
		_, s, _ = strings.Cut(s, separator)
	}
	s, _, _ = strings.Cut(s, separator)
	return s
}

func mouse(button, x, y int, released bool) tea.Msg {
	const modifiers, motion, wheel = 4 | 8 | 16, 32, 64
	at := Point{max(0, x-1), max(0, y-1)}
	switch button &^= modifiers; {
	case button == wheel:
		return Mouse{WheelUp, at}
	case button == wheel+1:
		return Mouse{WheelDown, at}
	case released:
		return Mouse{Release, at}
	case button == 0:
		return Mouse{Press, at}
	case button == motion:
		return Mouse{Drag, at}
	}
	return nil
}

var (
	letterKeys = [256]string{'A': "up", 'B': "down", 'C': "right", 'D': "left", 'F': "end", 'H': "home", 'M': "enter", 'P': "f1"}
	tildeKeys  = map[int]string{1: "home", 3: "delete", 4: "end", 5: "pgup", 6: "pgdown", 7: "home", 8: "end", 11: "f1"}
	runeKeys   = map[rune]string{'\t': "tab", '\r': "enter", esc: "esc", 0x7f: "backspace", '\b': "backspace"}

	// The kitty protocol gives the keypad codes of its own, from keypadFirst on.
	keypad = strings.Fields("0 1 2 3 4 5 6 7 8 9 . / * - + enter = , left right up down pgup pgdown home end insert delete")
)

const keypadFirst = 57399

// codeKey is a key that the terminal reported by its number.
func codeKey(code, mods int) tea.Msg {
	if i := code - keypadFirst; i >= 0 && i < len(keypad) {
		if len(keypad[i]) > 1 {
			return named(keypad[i], mods)
		}
		code = int(keypad[i][0])
	}
	if mods == ctrl && (code == '[' || code == 'i' || code == 'm') { // Esc, Tab and Enter to the fingers
		code, mods = code&0x1f, 0
	}
	if code <= 0 || code > unicode.MaxRune || unicode.In(rune(code), unicode.Co, unicode.Cs) {
		return nil
	}
	return runeKey(rune(code), mods)
}

func runeKey(r rune, mods int) tea.Msg {
	switch {
	case runeKeys[r] != "":
		return named(runeKeys[r], mods)
	case r < ' ':
		return named(string(unicode.ToLower(r+'@')), mods|ctrl)
	case unicode.IsControl(r):
		return nil
	case mods == shift:
		r, mods = unicode.ToUpper(r), 0
	}
	name := string(r)
	if r == ' ' {
		name = "space"
	}
	if mods == 0 {
		return Key{Name: name, Text: string(r)}
	}
	return named(name, mods)
}

func named(name string, mods int) tea.Msg {
	if name == "" {
		return nil
	}
	for i, prefix := range [...]string{"shift+", "alt+", "ctrl+", "super+"} {
		if mods&(1<<i) != 0 {
			name = prefix + name
		}
	}
	return Key{Name: name}
}
