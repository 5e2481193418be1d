// Package claudefile writes transcripts in Claude Code's format, for shapes and sizes that would
// take too long to make with the real program.
package claudefile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/uuid"
)

// File is a transcript. Its rows have the ids row-1, row-2 and so on.
type File struct {
	bytes.Buffer
	// ID is the conversation's, and Parent the row that the next one follows.
	ID, Parent string

	folder string
	rows   int
}

// New begins a conversation in a folder.
func New(folder string) *File { return &File{ID: uuid.NewString(), folder: folder} }

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// Row adds a row with the given fields, and returns its id.
func (f *File) Row(fields string) string {
	f.rows++
	id := fmt.Sprint("row-", f.rows)
	fmt.Fprintf(f, `{"parentUuid":%q,"isSidechain":false,%s,"uuid":%q,"timestamp":%q,"cwd":%s,"sessionId":%q}`+"\n",
		f.Parent, fields, id, time.Now().UTC().Format(time.RFC3339Nano), quote(f.folder), f.ID)
	f.Parent = id
	return id
}

// Prompt adds a message of the person's.
func (f *File) Prompt(text string) string {
	return f.Row(fmt.Sprintf(`"type":"user","message":{"role":"user","content":%s}`, quote(text)))
}

// Answer adds one of the model's.
func (f *File) Answer(text string) string {
	return f.Row(fmt.Sprintf(`"message":{"role":"assistant","content":[{"type":"text","text":%s}]},"type":"assistant"`, quote(text)))
}

// Call adds a command.
func (f *File) Call(id, command string) string {
	return f.Row(fmt.Sprintf(`"message":{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":"Bash","input":{"command":%s}}]},"type":"assistant"`,
		id, quote(command)))
}

// Result adds a command's output, which the CLI stores twice.
func (f *File) Result(id, output string) string {
	return f.Row(fmt.Sprintf(`"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%s}]},"toolUseResult":{"stdout":%[2]s}`,
		id, quote(output)))
}

// Dir returns where the CLI keeps the transcripts of a folder with a short, ASCII path.
func Dir(configDir, folder string) string {
	return filepath.Join(configDir, "projects", regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(folder, "-"))
}

// Save writes the file into dir.
func (f *File) Save(tb testing.TB, dir string) {
	tb.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, f.ID+".jsonl"), f.Bytes(), 0o600); err != nil {
		tb.Fatal(err)
	}
}
