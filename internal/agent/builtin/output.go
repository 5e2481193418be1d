package builtin

import (
	"fmt"
	"strings"
	"sync"

	"magi/internal/plaintext"
)

const (
	// maxFreshBytes is the most output that is passed on at once. Of a flood, the end matters.
	maxFreshBytes = 256 << 10

	omission = "\n[… %d bytes left out …]\n"
)

// clip shortens text to about limit bytes by leaving out its middle.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return joinEnds(text[:limit/2], int64(len(text)-limit/2*2), text[len(text)-limit/2:])
}

func joinEnds(head string, omitted int64, tail string) string {
	return strings.ToValidUTF8(head, "") + fmt.Sprintf(omission, omitted) + strings.ToValidUTF8(tail, "")
}

// output takes in all that a command prints, in bounded memory.
type output struct {
	// changed has a value when there may be fresh output.
	changed chan struct{}

	mu       sync.Mutex
	head     []byte
	recent   []byte // at least the last maxFreshBytes
	total    int64
	passed   int64 // how much of total fresh has accounted for
	stripper plaintext.Stripper
}

func newOutput() *output { return &output{changed: make(chan struct{}, 1)} }

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(p))
	o.head = append(o.head, p[:min(len(p), maxResultBytes/2-len(o.head))]...)
	if len(o.recent) > 2*maxFreshBytes {
		o.recent = append(o.recent[:0], o.last(maxFreshBytes)...)
	}
	o.recent = append(o.recent, p...)
	select {
	case o.changed <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (o *output) last(n int64) []byte { return o.recent[max(0, int64(len(o.recent))-n):] }

// fresh returns the text since the last call, and whether some before it was left out.
func (o *output) fresh() (text string, gap bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	unseen := o.total - o.passed
	o.passed = o.total
	if gap = unseen > maxFreshBytes; gap {
		o.stripper = plaintext.Stripper{}
	}
	return o.stripper.Next(string(o.last(min(unseen, maxFreshBytes)))), gap
}

// clipped returns the start and the end of the output.
func (o *output) clipped() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.total <= maxResultBytes {
		return plaintext.Strip(string(o.recent))
	}
	return joinEnds(plaintext.Strip(string(o.head)), o.total-maxResultBytes, plaintext.Strip(string(o.last(maxResultBytes/2))))
}
