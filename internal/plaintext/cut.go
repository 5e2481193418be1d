package plaintext

import (
	"strings"
	"unicode/utf8"
)

// Head returns the start of text, cut between characters to at most size bytes.
func Head(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for start := size; start > 0 && start > size-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return text[:start]
		}
	}
	return strings.ToValidUTF8(text[:size], "")
}

// WholeRunes returns the length of text without an unfinished last character.
func WholeRunes(text []byte) int {
	for start := len(text) - 1; start >= max(0, len(text)-utf8.UTFMax); start-- {
		if utf8.RuneStart(text[start]) {
			if utf8.FullRune(text[start:]) {
				break
			}
			return start
		}
	}
	return len(text)
}
