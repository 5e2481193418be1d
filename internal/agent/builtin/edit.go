package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
)

// maxEditBytes is the largest file that is held in memory and diffed.
const maxEditBytes = 16 << 20

var writeSpec = chat.ToolSpec{
	Name:        "write",
	Description: "Create a file, with any missing folders, or replace all of one.",
	Parameters: json.RawMessage(`{"type":"object","required":["path","content"],"properties":{
		"path":{"type":"string"},
		"content":{"type":"string"}}}`),
}

var editSpec = chat.ToolSpec{
	Name:        "edit",
	Description: "Replace text in a file.",
	Parameters: json.RawMessage(`{"type":"object","required":["path","old_string","new_string"],"properties":{
		"path":{"type":"string"},
		"old_string":{"type":"string","description":"The exact text, with enough around it to occur only once."},
		"new_string":{"type":"string"},
		"replace_all":{"type":"boolean","description":"Replace every occurrence."}}}`),
}

// The new text is a pointer in both, so that leaving it out erases nothing.
type (
	writeArgs struct {
		Path    string  `json:"path"`
		Content *string `json:"content"`
	}
	editArgs struct {
		Path string  `json:"path"`
		Old  string  `json:"old_string"`
		New  *string `json:"new_string"`
		All  bool    `json:"replace_all"`
	}
)

func (l *loop) write(ctx context.Context, card *agentproto.Tool, args writeArgs) (string, error) {
	return l.change(ctx, card, args.Path, func(before string, _ bool) (string, error) {
		if args.Content == nil {
			return "", errors.New("content is missing")
		}
		after := *args.Content
		if mostlyCRLF(before) {
			after = withCRLF(after)
		}
		if strings.HasPrefix(before, byteOrderMark) {
			after = byteOrderMark + strings.TrimPrefix(after, byteOrderMark)
		}
		return after, nil
	})
}

func (l *loop) edit(ctx context.Context, card *agentproto.Tool, args editArgs) (string, error) {
	return l.change(ctx, card, args.Path, func(before string, exists bool) (string, error) {
		switch {
		case !exists:
			return "", errors.New("the file does not exist; create it with write")
		case args.Old == "" || args.New == nil:
			return "", errors.New("old_string or new_string is missing")
		}
		return replace(before, args.Old, *args.New, args.All)
	})
}

// change makes an edit, once the host has approved exactly its diff.
func (l *loop) change(ctx context.Context, card *agentproto.Tool, path string, edit func(before string, exists bool) (string, error)) (string, error) {
	path, err := l.locate(card, path)
	if err != nil {
		return "", err
	}
	before, err := readText(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	after, err := edit(before, exists)
	if exists && (err != nil || after == before) {
		// Either result tells the model something of the file's text.
		l.emit(*card)
		if declined := l.checkRead(ctx, card); declined != nil {
			return "", declined
		}
		return "The file already has that text.", err
	}
	if err != nil {
		return "", err
	}
	kind := agentproto.FileAdded
	if exists {
		kind = agentproto.FileModified
	}
	card.Changes = []agentproto.FileChange{agent.Change(path, kind, withLF(before), withLF(after))}
	l.emit(*card)
	if err := l.check(ctx, card, agentproto.Approval{Kind: agentproto.AskEdit}); err != nil {
		return "", err
	}
	if now, err := readText(path); now != before || (err == nil) != exists {
		return "", errors.New("the file changed while the edit awaited approval; read it again")
	}
	if err := save(path, after, exists); err != nil {
		return "", err
	}
	return fmt.Sprintf("Saved %s (lines: +%d -%d).", path, card.Changes[0].Added, card.Changes[0].Removed), nil
}

// replace matches old whatever the line ends, and leaves every other byte as it is.
func replace(text, old, replacement string, all bool) (string, error) {
	plain, old := withLF(text), withLF(old)
	switch n := strings.Count(plain, old); {
	case n == 0:
		return "", errors.New("old_string is not in the file; read the file and copy the text exactly")
	case !all && strings.Index(plain, old) != strings.LastIndex(plain, old):
		return "", errors.New("old_string occurs more than once; include more of the text around it, or set replace_all")
	}
	if replacement = withLF(replacement); mostlyCRLF(text) {
		replacement = withCRLF(replacement)
	}
	var out strings.Builder
	for {
		kept, rest, found := strings.Cut(plain, old)
		if !found {
			return out.String() + text, nil
		}
		start := rawLength(text, len(kept))
		out.WriteString(text[:start])
		out.WriteString(replacement)
		text, plain = text[start+rawLength(text[start:], len(old)):], rest
	}
}

// rawLength returns how many bytes of text make n bytes once CRLF is LF.
func rawLength(text string, n int) int {
	i := 0
	for range n {
		if strings.HasPrefix(text[i:], "\r\n") {
			i++
		}
		i++
	}
	return i
}

func mostlyCRLF(text string) bool { return 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") }

func withCRLF(text string) string { return strings.ReplaceAll(withLF(text), "\n", "\r\n") }

func readText(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEditBytes+1))
	switch text := string(data); {
	case err != nil:
		return "", err
	case len(text) > maxEditBytes:
		return "", fmt.Errorf("%s is over %d MB; change it with a shell command", path, maxEditBytes>>20)
	case strings.ContainsRune(text, 0):
		return "", notText(path)
	default:
		return text, nil
	}
}

func save(path, text string, exists bool) error {
	if exists {
		return overwrite(path, text)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// O_EXCL also refuses a dangling symlink, whose target nobody approved.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// overwrite replaces a file in one step, so that a crash or a full disk leaves
// the old text. The mode, the owner and a symlink to the file all stay.
func overwrite(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := unix.Access(path, unix.W_OK); err != nil { // a rename would not ask
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err := pending.WriteString(text); err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = pending.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
	}
	if err := pending.Chmod(info.Mode()); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
