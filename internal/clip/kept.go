package clip

import (
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
)

// How much of each kind of text a session's log keeps.
const (
	MessageBytes = 8 << 20 // far more than any model writes at once
	SubjectBytes = 64 << 10
	FailureBytes = 8 << 10
	diffBytes    = 256 << 10 // for all the files of one call
	titleBytes   = 80        // for one line of a list
)

// Output returns an empty output of a command, whose start says what it is and whose end how it went.
func Output() Ends { return Ends{Head: 8 << 10, Tail: 24 << 10} }

// Changes shortens the diffs of one call.
func Changes(changes []agentproto.FileChange) []agentproto.FileChange {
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

// Title makes a session's title of a prompt.
func Title(text string) string {
	const mostBlank = 4096 // no need to clean a megabyte for its first line
	text = strings.TrimSpace(text)
	line, _, _ := strings.Cut(plaintext.Head(text, mostBlank), "\n")
	if line = plaintext.Line(line); len(line) > titleBytes {
		return plaintext.Head(line, titleBytes) + "…"
	}
	if line == "" {
		return "(untitled)"
	}
	return line
}
