//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"

	"magi/internal/testkit/modelserver"
)

const (
	chunkBytes = 16
	chunkPace  = 2 * time.Millisecond
	answerSize = 50_000
	// endMark is the whole of an answer's last chunk, but for the white space around it.
	endMark = "THE-END"
)

// shape is a kind of answer: numbered sections between a head and a tail.
type shape struct{ name, head, section, tail string }

var (
	markdown = shape{name: "Markdown", section: `## Step %[1]d: read the body once

The retry loop reads the request's body **twice**, so attempt %[1]d sends nothing and the server answers with an
error that the test takes for a timeout. Keeping the bytes in ` + "`payload`" + ` mends that, and *costs one copy*.

- Read the body before the loop, and close it.
- Make a new reader for each attempt, as [the manual](https://example.com/manual) advises.
- Give up after %[1]d attempts.

` + "```go" + `
func send%[1]d(ctx context.Context, payload []byte) error {
	for attempt := range %[1]d {
		if err := post(ctx, bytes.NewReader(payload)); err == nil {
			return nil // it went through
		}
	}
	return errors.New("gave up")
}
` + "```" + `

| Attempt | Bytes sent | Result |
|---|---|---|
| 1 | %[1]d | timed out |
| 2 | 0 | refused |

`}
	codeBlock = shape{
		name: "one code block", head: "```go\n", tail: "```\n",
		section: "func send%[1]d(ctx context.Context) error {\n\treturn post(ctx, \"attempt\", %[1]d) // once\n}\n\n",
	}
	oneLine = shape{name: "one line", section: "The retry loop reads the body **twice**, so attempt %d sends nothing. "}
)

// chunks returns an answer of about the given size.
func (s shape) chunks(size int) []string {
	var text strings.Builder
	text.WriteString(s.head)
	for n := 1; text.Len() < size; n++ {
		fmt.Fprintf(&text, s.section, n)
	}
	return append(modelserver.Split(text.String()+s.tail, chunkBytes), "\n"+endMark+"\n")
}

// stream scripts an answer. The gate is reached when its last chunk has been sent.
func (t *trial) stream(chunks []string, pace time.Duration) *modelserver.Gate {
	sent := modelserver.NewGate()
	sent.Open()
	t.model.Script(modelserver.Text(chunks...).Paced(pace).HeldAt(sent, len(chunks)))
	return sent
}
