package machine

import (
	"slices"
	"unicode/utf8"
)

const (
	commandBytes = 4 << 10 // where a command is only named
	// A live tail fills a few lines, and a command gets at most a megabyte of them.
	liveTailBytes, maxLiveTails = 2 << 10, 512

	lastLineBytes, shownLineBytes = 1 << 10, 200
)

// appendTail appends text and keeps the last size bytes, from a character on.
func appendTail(tail []byte, text string, size int) []byte {
	cut := len(tail)+len(text) > size
	tail = append(tail, text[max(0, len(text)-size):]...)
	if !cut {
		return tail
	}
	start := max(0, len(tail)-size)
	for limit := start + utf8.UTFMax; start < min(limit, len(tail)) && !utf8.RuneStart(tail[start]); {
		start++
	}
	return slices.Delete(tail, 0, start)
}
