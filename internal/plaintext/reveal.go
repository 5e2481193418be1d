package plaintext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Reveal spells out every character that would not be seen, or would change how others are seen,
// such as ‹U+202E›. It is for what a person approves, where stripping would hide part of it.
// Newlines and tabs stay. The result is safe for the terminal.
func Reveal(s string) string {
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "‹0x%02X›", s[0])
		case r == '\x1b':
			out.WriteString("‹ESC›")
		case r == '\r':
			out.WriteString("‹CR›")
		case invisible(r):
			fmt.Fprintf(&out, "‹U+%04X›", r)
		default:
			out.WriteRune(r)
		}
		s = s[size:]
	}
	return out.String()
}

func invisible(r rune) bool {
	const blankBraille = '\u2800'
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return r == blankBraille || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
