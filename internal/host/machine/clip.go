package machine

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"magi/agentproto"
	"magi/internal/plaintext"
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

// clipped keeps the two ends of a command's output.
type clipped struct {
	head, tail []byte
	total      int64
}

func (c *clipped) add(text string) {
	c.total += int64(len(text))
	room := min(outputHeadBytes-len(c.head), len(text))
	c.head = append(c.head, text[:room]...)
	c.tail = appendTail(c.tail, text[room:], outputTailBytes)
}

func (c *clipped) String() string {
	if c.total == int64(len(c.head)+len(c.tail)) {
		return string(c.head) + string(c.tail)
	}
	start := c.head[:plaintext.WholeRunes(c.head)]
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", start, c.total-int64(len(start)+len(c.tail)), c.tail)
}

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

// A command that prints all day must not fill the log, so its updates come
// quickly at first and then ever more slowly.
const (
	quickestPace = 100 * time.Millisecond
	paceStep     = 10 * time.Millisecond
	slowestPace  = 5 * time.Second
)

// pace spaces the updates of one tool call or task.
type pace struct {
	count int
	last  time.Time
	due   time.Time // zero unless an update waits
}

func (p *pace) request(now time.Time) {
	interval := min(quickestPace+time.Duration(p.count)*paceStep, slowestPace)
	if p.due = p.last.Add(interval); p.due.Before(now) || p.last.After(now) {
		p.due = now
	}
}

// take reports whether an update is due, and counts it as made.
func (p *pace) take(now time.Time) bool {
	if p.due.IsZero() || now.Before(p.due) {
		return false
	}
	*p = pace{count: p.count + 1, last: now}
	return true
}
