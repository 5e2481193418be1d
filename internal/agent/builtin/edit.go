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
	"unicode"
	"unicode/utf8"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/permission"
	"magi/internal/savefile"
)

// maxEditBytes is the largest file that is held in memory and diffed.
const maxEditBytes = 16 << 20

var errNotUTF8 = errors.New("the file is not UTF-8, and this would spoil its other characters; " +
	"use edit with ASCII text only, or a shell command that knows its encoding")

var writeSpec = chat.ToolSpec{
	Name:        "write",
	Description: "Create a file, with any missing folders, or replace all of one that you have read.",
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
		if !utf8.ValidString(before) {
			return "", errNotUTF8
		}
		after := *args.Content
		if strings.HasPrefix(before, byteOrderMark) {
			after = byteOrderMark + strings.TrimPrefix(after, byteOrderMark)
		}
		if strings.Contains(before, "\r\n") {
			after = withLineEndsOf(before, withLF(after))
		}
		if after == before {
			return after, nil
		}
		return after, l.history.checkKnown(card.Subject, before)
	})
}

func (l *loop) edit(ctx context.Context, card *agentproto.Tool, args editArgs) (string, error) {
	return l.change(ctx, card, args.Path, func(before string, exists bool) (string, error) {
		switch {
		case !exists:
			return "", errors.New("the file does not exist; create it with write")
		case args.Old == "" || args.New == nil:
			return "", errors.New("old_string or new_string is missing")
		case !utf8.ValidString(before) && !isASCII(args.Old+*args.New):
			return "", errNotUTF8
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
	if exists {
		err = savefile.Replace(path, before, after)
	} else {
		err = l.create(path, after)
	}
	if err != nil {
		return "", err
	}
	if l.history.checkKnown(path, before) == nil {
		l.history.sawWhole(path, after)
	}
	return fmt.Sprintf("Saved %s (lines: +%d -%d).", path, card.Changes[0].Added, card.Changes[0].Removed), nil
}

// create makes a file and its missing folders, but never the session's own folder.
func (l *loop) create(path, text string) error {
	if _, err := os.Stat(l.opts.Cwd); err != nil && permission.Inside(l.opts.Cwd, path) {
		return fmt.Errorf("the working folder has been moved or deleted: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return savefile.Create(path, text)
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
	return withLineEndsOf(text, strings.ReplaceAll(plain, old, withLF(replacement))), nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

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
