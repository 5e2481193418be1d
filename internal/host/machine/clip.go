package machine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"magi/agentproto"
	"magi/internal/clip"
)

// How much of each kind of text the log keeps.
const (
	messageBytes = 8 << 20 // far more than any model writes at once
	subjectBytes = 64 << 10
	commandBytes = 4 << 10 // where a command is only named
	failureBytes = 8 << 10
	diffBytes    = 256 << 10 // for all the files of one call

	// Of a command's output, the start says what it is and the end how it went.
	outputHeadBytes, outputTailBytes = 8 << 10, 24 << 10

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

func noOutput() clip.Ends { return clip.Ends{Head: outputHeadBytes, Tail: outputTailBytes} }

func clipChanges(changes []agentproto.FileChange) []agentproto.FileChange {
	changes = slices.Clone(changes)
	room := diffBytes
	for i, change := range changes {
		if len(change.Diff) > room {
			kept := change.Diff[:strings.LastIndexByte(change.Diff[:room], '\n')+1]
			changes[i].Diff = kept + "\\ The rest is too long to keep\n"
		}
		room = max(0, room-len(change.Diff))
	}
	return changes
}
