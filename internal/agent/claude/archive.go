package claude

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"magi/agentproto"
	"magi/internal/agent"
)

const (
	// projectNameBytes is where the CLI cuts the name of a folder's transcripts, and adds a hash.
	projectNameBytes = 200
	// A listing reads this much at each end of a transcript, and up to the most if one row fills that.
	glanceBytes, longestGlance = 64 << 10, 16 << 20
)

// StoreFiles implements agent.Archive.
func (driver) StoreFiles() []string { return nil }

// TerminalArgs implements agent.Archive.
func (driver) TerminalArgs(id string, copied bool) []string {
	if copied {
		return []string{"--resume", id, "--fork-session"}
	}
	return []string{"--resume", id}
}

// Conversations reads the CLI's files, as its SDK does: no command lists them.
func (d driver) Conversations(ctx context.Context, from agent.Reading) ([]agentproto.Native, error) {
	paths, err := d.transcripts(from.Folder)
	found := make([]agentproto.Native, len(paths))
	var readers sync.WaitGroup
	for first, step := 0, runtime.GOMAXPROCS(0); first < step; first++ {
		readers.Go(func() {
			var g glancer
			for i := first; i < len(paths) && ctx.Err() == nil; i += step {
				found[i] = g.describe(paths[i], from.Folder)
			}
		})
	}
	readers.Wait()
	return slices.DeleteFunc(found, func(n agentproto.Native) bool { return n.NativeID == "" }), cmp.Or(err, ctx.Err())
}

// transcripts returns the files that may be a folder's. Two folders can have the same name for them.
func (d driver) transcripts(folder string) (paths []string, _ error) {
	projects, name := filepath.Join(configDir(d.spec), "projects"), projectName(folder)
	dirs, err := os.ReadDir(projects)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, dir := range dirs {
		if dir.Name() != name && (len(name) <= projectNameBytes || !strings.HasPrefix(dir.Name(), name[:projectNameBytes])) {
			continue
		}
		files, err := os.ReadDir(filepath.Join(projects, dir.Name()))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if id, ok := strings.CutSuffix(file.Name(), ".jsonl"); ok && uuid.Validate(id) == nil && file.Type().IsRegular() {
				paths = append(paths, filepath.Join(projects, dir.Name(), file.Name()))
			}
		}
	}
	return paths, err
}

// projectName goes by UTF-16 units, as JavaScript does.
func projectName(folder string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(folder)) {
		if letter := unit | 0x20; (letter < 'a' || letter > 'z') && (unit < '0' || unit > '9') {
			unit = '-'
		}
		name = append(name, byte(unit)) //nolint:gosec // it is ASCII
	}
	return string(name)
}

func idOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".jsonl") }

// glancer describes transcripts by their two ends, reusing its buffers.
type glancer struct{ head, tail []byte }

// describe returns the zero value for a file that holds no conversation of the folder's.
func (g *glancer) describe(path, folder string) (n agentproto.Native) {
	file, err := os.Open(path)
	if err != nil {
		return n
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return n
	}
	var cwd, prompt string
	for size := glanceBytes; size <= longestGlance; size *= 4 {
		g.head = readAt(file, g.head, 0, size)
		g.tail = readAt(file, g.tail, max(0, info.Size()-int64(size)), size)
		cwd, prompt = opening(g.head)
		n.UpdatedAt = lastSpoken(g.tail)
		if prompt != "" && !n.UpdatedAt.IsZero() || len(g.head) < size {
			break
		}
	}
	if prompt == "" || cwd != folder {
		return n
	}
	n.NativeID, n.UpdatedAt = idOf(path), cmp.Or(n.UpdatedAt, info.ModTime())
	n.Title = cmp.Or(g.latest("customTitle"), g.latest("aiTitle"), prompt)
	return n
}

func readAt(file io.ReaderAt, buffer []byte, offset int64, size int) []byte {
	buffer = slices.Grow(buffer[:0], size)[:size]
	n, _ := file.ReadAt(buffer, offset) // what was read is used
	return buffer[:n]
}

// opening returns the folder in which a conversation began, and its first prompt. Commands such as /model alone make none.
func opening(head []byte) (cwd, prompt string) {
	var command string
	for line := range bytes.Lines(head) {
		r := row{gjson.ParseBytes(line)}
		if !r.isMessage() || !bytes.HasSuffix(line, []byte("}\n")) {
			continue
		}
		cwd = cmp.Or(cwd, r.Get("cwd").Str)
		switch kind, text := r.said(); {
		case kind == saidPrompt:
			return cwd, text
		case kind == saidCommand:
			command = text
		case r.kind() == "assistant" && command != "":
			return cwd, command
		}
	}
	return cwd, ""
}

// lastSpoken is when the last message was written. Merely opening a conversation changes its file's time.
func lastSpoken(tail []byte) time.Time {
	for len(tail) > 0 {
		start := bytes.LastIndexByte(tail, '\n') + 1
		if line := tail[start:]; gjson.ValidBytes(line) {
			r := row{gjson.ParseBytes(line)}
			if kind, _ := r.said(); r.isMessage() && (r.kind() == "assistant" || kind == saidPrompt || kind == saidResults) {
				return r.at()
			}
		}
		tail = tail[:max(0, start-1)]
	}
	return time.Time{}
}

// latest returns a field of the last row that has it.
func (g *glancer) latest(field string) string {
	key := []byte(field + `":`)
	for _, end := range [][]byte{g.tail, g.head} {
		var value string
		// Searching forwards is much the quicker.
		for i := bytes.Index(end, key); i >= 0; i = bytes.Index(end, key) {
			line, rest, _ := bytes.Cut(end[bytes.LastIndexByte(end[:i], '\n')+1:], []byte("\n"))
			value, end = cmp.Or(gjson.GetBytes(line, field).Str, value), rest
		}
		if value != "" {
			return value
		}
	}
	return ""
}
