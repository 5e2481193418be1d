package claude

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/testkit/claudefile"
)

// told sums up a replay, an event a line.
func told(t *testing.T, transcript []byte) (lines []string) {
	t.Helper()
	err := replayFile(t.Context(), bytes.NewReader(transcript), "/p", func(_ time.Time, data agentproto.Payload) {
		switch data := data.(type) {
		case agentproto.InputPersisted:
			lines = append(lines, "> "+data.Text)
		case agentproto.MessageReconcile:
			lines = append(lines, data.Text)
		case agentproto.Tool:
			if data.State != agentproto.WorkRunning {
				lines = append(lines, "$ "+data.Subject+": "+data.Output)
			}
		case agentproto.Notice:
			lines = append(lines, "! "+data.Text[:min(len(data.Text), 31)])
		case agent.TurnEnded:
			lines = append(lines, fmt.Sprintf("%s at %s", data.Outcome, data.Mark))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

type replayCase struct {
	write func(*claudefile.File)
	want  []string
}

var replayCases = map[string]replayCase{
	"a prompt that was taken back is left out": {func(f *claudefile.File) {
		f.Prompt("one")
		back := f.Answer("1")
		f.Prompt("wrong")
		f.Answer("no")
		f.Parent = back
		f.Prompt("two")
		f.Answer("2")
	}, []string{"> one", "1", "completed at row-2", "> two", "2", "completed at row-6"}},
	"calls that ran together": {func(f *claudefile.File) {
		f.Prompt("go")
		first := f.Call("a", "ls")
		f.Call("b", "pwd")
		f.Result("b", "/p")
		f.Parent = first
		f.Result("a", "x")
		f.Answer("done")
	}, []string{"> go", "$ pwd: /p", "$ ls: x", "done", "completed at row-6"}},
	"what the CLI writes in the person's name": {func(f *claudefile.File) {
		f.Prompt("<command-name>/model</command-name>")
		f.Prompt("<local-command-stdout>Set</local-command-stdout>")
		f.Prompt("<bash-input>id</bash-input>")
		f.Prompt("<bash-stdout>me</bash-stdout><bash-stderr></bash-stderr>")
		f.Prompt("<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>7</command-args>")
		f.Row(`"type":"user","isMeta":true,"message":{"role":"user","content":"Fix number 7"}`)
		f.Answer("fixing")
		f.Prompt("[Request interrupted by user]")
	}, []string{"$ id: me", "> /fix 7", "fixing", "cancelled at row-8"}},
	"a compaction": {func(f *claudefile.File) {
		f.Prompt("one")
		last := f.Answer("1")
		f.Parent = ""
		f.Row(`"type":"system","subtype":"compact_boundary","logicalParentUuid":"` + last + `"`)
		f.Row(`"type":"user","isCompactSummary":true,"message":{"role":"user","content":"So far"}`)
	}, []string{"> one", "1", "! The conversation was compacted.", "completed at row-4"}},
	"a file that is damaged and cut short": {func(f *claudefile.File) {
		f.Prompt("one")
		f.Answer("lost")
		f.Truncate(f.Len() - 9)
		f.WriteString("\n")
		f.Answer("1")
		f.WriteString(`{"type":"a row that is no message"}` + "\n")
		f.Answer("cut")
		f.Truncate(f.Len() - 9)
	}, []string{"> one", "1", "completed at row-3", "! Left out of this import: 2 rows"}},
}

func TestReplay(t *testing.T) {
	for name, c := range replayCases {
		file := claudefile.New("/p")
		c.write(file)
		if got := told(t, file.Bytes()); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func FuzzReplay(f *testing.F) {
	for _, c := range replayCases {
		file := claudefile.New("/p")
		c.write(file)
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, transcript []byte) {
		opening(transcript)
		lastSpoken(transcript)
		(&glancer{head: transcript}).latest("aiTitle")
		// Whatever came before, a whole turn at the end is read.
		file := claudefile.New("/p")
		file.Write(append(transcript, '\n'))
		file.Prompt("the last prompt")
		file.Answer("the last answer")
		if got := told(t, file.Bytes()); !slices.Contains(got, "> the last prompt") || !slices.Contains(got, "the last answer") {
			t.Errorf("it told %q", got)
		}
	})
}

func TestOnlyAFoldersOwnConversationsAreListed(t *testing.T) {
	home, long := t.TempDir(), "/"+strings.Repeat("é😀", 80)
	save := func(folder, dir string, write func(*claudefile.File)) {
		file := claudefile.New(folder)
		write(file)
		file.Save(t, filepath.Join(home, ".claude", "projects", dir))
	}
	save("/a.b", "-a-b", func(f *claudefile.File) { f.Prompt("another folder's") })
	save("/a/b", "-a-b", func(f *claudefile.File) { f.Prompt("<command-name>/exit</command-name>") })
	save("/a/b", "-a-b", func(f *claudefile.File) { f.Prompt("a large paste " + strings.Repeat("x", 3*glanceBytes)) })
	save("/a/b", "-a-b", func(f *claudefile.File) {
		f.Prompt(`what is "customTitle": for?`)
		f.WriteString(`{"type":"custom-title","customTitle":"old"}` + "\n" + `{"type":"custom-title","customTitle":"named"}` + "\n")
	})
	save(long, strings.Repeat("-", projectNameBytes)+"-1x2y", func(f *claudefile.File) { f.Prompt("far away") })
	if err := os.WriteFile(filepath.Join(home, ".claude", "projects", "-a-b", "agent-1.jsonl"), nil, 0o600); err != nil {
		t.Fatal(err)
	}

	for folder, want := range map[string][]string{"/a/b": {"a large ", "named"}, long: {"far away"}, "/none": nil} {
		found, err := driver{agent.Spec{Env: []string{"HOME=" + home}}}.Conversations(t.Context(), agent.Reading{Folder: folder})
		var titles []string
		for _, n := range found {
			titles = append(titles, n.Title[:min(len(n.Title), 8)])
		}
		if slices.Sort(titles); err != nil || !slices.Equal(titles, want) {
			t.Errorf("%.10s has %q, %v", folder, titles, err)
		}
	}
}
