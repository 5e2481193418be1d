package builtin

import (
	"strings"
	"sync"

	"magi/internal/clip"
	"magi/internal/plaintext"
)

// maxFreshBytes is the most output that is passed on at once. Of a flood, the end matters.
const maxFreshBytes = 256 << 10

// maxRedrawnBytes is longer than any line that a program draws over.
const maxRedrawnBytes = 4 << 10

// output takes in all that a command prints, in bounded memory.
type output struct {
	// changed has a value when there may be fresh output.
	changed chan struct{}

	mu       sync.Mutex
	whole    finalLines
	unseen   clip.Ends
	stripper plaintext.Stripper
}

func newOutput() *output {
	return &output{
		changed: make(chan struct{}, 1),
		whole:   finalLines{done: clip.Ends{Head: maxResultBytes / 2, Tail: maxResultBytes / 2}},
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

// finalLines keeps the ends of an output. Of a line that is drawn again after a
// carriage return, as a progress bar is, it keeps only the last state.
type finalLines struct {
	done clip.Ends
	// line is being written. previous is its last state that showed anything.
	line, previous string
}

func (f *finalLines) Add(text string) {
	for text != "" {
		segment, rest, returned := strings.Cut(text, "\r")
		if first := strings.IndexByte(segment, '\n'); first >= 0 {
			last := strings.LastIndexByte(segment, '\n')
			f.line += segment[:first]
			f.done.Add(f.state())
			f.done.Add(segment[first : last+1])
			f.line, f.previous, segment = "", "", segment[last+1:]
		}
		f.line += segment
		if len(f.line) > maxRedrawnBytes {
			f.done.Add(f.line)
			f.line, f.previous = "", ""
		}
		if returned {
			f.line, f.previous = "", f.state()
		}
		text = rest
	}
}

func (f *finalLines) state() string {
	if f.previous != "" && plaintext.Line(f.line) == "" {
		return f.previous
	}
	return f.line
}

func (f *finalLines) String() string { return f.done.String() + f.state() }
