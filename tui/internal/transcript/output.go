package transcript

import (
	"slices"
	"strings"
	"unicode/utf8"

	"magi/internal/plaintext"
	"magi/tui/internal/text"
)

// keptOutput is how much of the end of a running call's output is kept, at least.
const keptOutput = 64 << 10

// output is what a tool printed, as it came.
type output struct {
	text strings.Builder
}

const gapLine = "[some output is left out]\n"

func (o *output) String() string { return o.text.String() }

func (o *output) append(s string, gap bool) {
	if gap {
		s = gapLine + s
	}
	if strings.HasPrefix(s, gapLine) && o.text.Len() > 0 && !strings.HasSuffix(o.String(), "\n") {
		o.text.WriteByte('\n')
	}
	if o.text.WriteString(s); o.text.Len() > 2*keptOutput {
		kept := lastBytes(o.String(), keptOutput)
		o.text.Reset()
		o.text.WriteString(gapLine + kept)
	}
}

// lastBytes returns at most the last n bytes of s, from the start of a line if there is one.
func lastBytes(s string, n int) string {
	if len(s) <= n {
		return s
	}
	s = s[len(s)-n:]
	if i := strings.IndexByte(s, '\n'); i >= 0 && i < n/2 {
		return s[i+1:]
	}
	for s != "" && !utf8.RuneStart(s[0]) {
		s = s[1:]
	}
	return s
}

// Output draws what a command printed, as unstyled rows of at most width. Control sequences are
// dropped, and a line that rewrites itself, as a progress bar does, shows its last form.
func Output(s string, width int) []string {
	var rows []string
	for line := range strings.Lines(strings.TrimRight(s, " \t\r\n")) {
		rows = append(rows, text.HardWrap(outputLine(line), width)...)
	}
	return rows
}

func outputLine(line string) string {
	for _, form := range slices.Backward(strings.Split(strings.TrimSuffix(line, "\n"), "\r")) {
		if form = strings.TrimRight(plaintext.Strip(form), " \t"); form != "" {
			return form
		}
	}
	return ""
}

// tail returns the last n lines of output, one row each, and how many come before them.
func tail(s string, width, n int) (rows []string, earlier int) {
	for s = strings.TrimRight(s, " \t\r\n"); s != "" && len(rows) < n; {
		start := strings.LastIndexByte(s, '\n') + 1
		line := s[start:]
		if i := strings.LastIndexByte(strings.TrimRight(line, "\r"), '\r'); len(line) > text.RowBytes {
			line = line[i+1:]
			line = line[:min(len(line), text.RowBytes)]
		}
		rows = append(rows, text.Truncate(text.ExpandTabs(outputLine(line)), width))
		s = s[:max(0, start-1)]
	}
	slices.Reverse(rows)
	if s != "" {
		earlier = strings.Count(s, "\n") + 1
	}
	return rows, earlier
}
