package backend

import (
	"strings"
	"testing"
	"unicode/utf8"

	"magi/agentproto"
)

func FuzzSplit(f *testing.F) {
	for _, text := range []string{"", "plain ", "日本語🙂", "\x00\x1b<>&\u2028", "\"\\\n\b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, piece string) {
		most := agentproto.PlainLimits().ContentChunkBytes
		text := strings.Repeat(piece, 3*most/(len(piece)+1))
		parts := split(text)
		for _, part := range parts {
			if encodedSize(part) > most || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Fatalf("a part takes %d bytes: %.40q", encodedSize(part), part)
			}
		}
		if strings.Join(parts, "") != text {
			t.Error("the parts do not make the whole")
		}
	})
}

func TestAHugeApprovalFitsAFrame(t *testing.T) {
	huge := strings.Repeat("<", 100_000)
	approval := agentproto.Approval{Subject: huge, Detail: huge, Grant: huge, Questions: []agentproto.Question{{Text: huge}}}
	for range 2000 {
		approval.Changes = append(approval.Changes, agentproto.FileChange{Path: "file", Diff: "+line\n"})
	}
	if clipped := clipApproval(approval); encodedSize(clipped) > agentproto.PlainLimits().FrameBytes-pageMargin || !strings.HasSuffix(clipped.Subject, "too long to show]") {
		t.Errorf("it takes %d bytes", encodedSize(clipped))
	}
}
