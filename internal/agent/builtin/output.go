package builtin

import (
	"sync"

	"magi/internal/clip"
	"magi/internal/plaintext"
)

// maxFreshBytes is the most output that is passed on at once. Of a flood, the end matters.
const maxFreshBytes = 256 << 10

// output takes in all that a command prints, in bounded memory.
type output struct {
	// changed has a value when there may be fresh output.
	changed chan struct{}

	mu            sync.Mutex
	whole, unseen clip.Ends
	stripper      plaintext.Stripper
}

func newOutput() *output {
	return &output{
		changed: make(chan struct{}, 1),
		whole:   clip.Ends{Head: maxResultBytes / 2, Tail: maxResultBytes / 2},
		unseen:  clip.Ends{Tail: maxFreshBytes},
	}
}

func (o *output) Write(p []byte) (int, error) {
	text := string(p)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.whole.Add(text)
	o.unseen.Add(text)
	select {
	case o.changed <- struct{}{}:
	default:
	}
	return len(p), nil
}

// fresh returns the text since the last call, which begins with a mark if some was left out.
func (o *output) fresh() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.unseen.Reset()
	if o.unseen.Cut() {
		o.stripper = plaintext.Stripper{}
	}
	return o.stripper.Next(o.unseen.String())
}

// clipped returns the start and the end of the output.
func (o *output) clipped() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return plaintext.Strip(o.whole.String())
}
