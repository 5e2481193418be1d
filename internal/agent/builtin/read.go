package builtin

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"magi/agentproto"
	"magi/internal/agent/builtin/chat"
	"magi/internal/plaintext"
	"magi/internal/realpath"
)

var readSpec = chat.ToolSpec{
	Name:        "read",
	Description: "Read a text file. A long one comes in parts, each ending with the offset of the next.",
	Parameters: json.RawMessage(`{"type":"object","required":["path"],"properties":{
		"path":{"type":"string","description":"Absolute, or relative to the working folder."},
		"offset":{"type":"integer","description":"The first line to read, counted from 1."},
		"limit":{"type":"integer","description":"The most lines to read."}}}`),
}

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (l *loop) read(ctx context.Context, card *agentproto.Tool, args readArgs) (string, error) {
	path, err := l.locate(card, args.Path)
	if err != nil {
		return "", err
	}
	l.emit(*card)
	if err := l.checkRead(ctx, card); err != nil {
		return "", err
	}
	return l.show(ctx, path, span{first: max(args.Offset, 1), lines: args.Limit, bytes: l.resultBytes})
}

// span asks for whole lines from the first, within both limits. Lines may be 0 for no limit.
type span struct{ first, lines, bytes int }

// part is what a span found.
type part struct {
	text         string
	first, lines int // of the lines that it has whole
	toEnd        bool
}

// show returns a part of a file for the model, and notes what the model has seen.
func (l *loop) show(ctx context.Context, path string, wanted span) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // the offset may be gigabytes away
	// A file that may be written is read once, so that what is noted is what was shown.
	start, err := io.ReadAll(io.LimitReader(file, maxEditBytes+1))
	if err != nil {
		return "", err
	}
	shown, err := readLines(io.MultiReader(bytes.NewReader(start), file), wanted)
	switch {
	case err != nil:
		return "", err
	case strings.ContainsRune(shown.text, 0):
		return "", notText(path)
	case shown.text == "":
		return "[There is nothing to read here: the file is empty, or ends before that line.]", nil
	}
	if len(start) <= maxEditBytes {
		l.history.sawPart(path, string(start), shown)
	}
	if !utf8.ValidString(shown.text) {
		return "[This file is not UTF-8, so some bytes show as \uFFFD.]\n" + strings.ToValidUTF8(forModel(shown.text), "\uFFFD"), nil
	}
	return forModel(shown.text), nil
}

func readLines(r io.Reader, wanted span) (part, error) {
	lines := bufio.NewReaderSize(r, wanted.bytes)
	found := part{first: wanted.first}
	var text strings.Builder
	for number := 1; ; {
		line, err := lines.ReadSlice('\n')
		overlong := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case err != nil && !overlong && !errors.Is(err, io.EOF):
			return part{}, err
		case len(line) == 0:
			found.text, found.toEnd = text.String(), true
			return found, nil
		case number < wanted.first:
		case text.Len()+len(line) > wanted.bytes, wanted.lines > 0 && found.lines == wanted.lines:
			found.text = fmt.Sprintf("%s[The file goes on at offset %d.]", &text, number)
			return found, nil
		case overlong:
			found.text = fmt.Sprintf("%s\n[Line %d is cut short here. The next is at offset %d.]", line[:plaintext.WholeRunes(line)], number, number+1)
			return found, nil
		default:
			text.Write(line)
			found.lines++
		}
		if !overlong {
			number++
		}
	}
}

// locate makes a tool's path absolute, and the subject of its card.
func (l *loop) locate(card *agentproto.Tool, path string) (string, error) {
	if path == "" {
		return "", errors.New("path is missing")
	}
	card.Subject = realpath.Absolute(l.opts.Cwd, realpath.ExpandHome(path, l.spec.Getenv("HOME")))
	return card.Subject, nil
}

// openRegular refuses pipes and devices, on which even opening can block for ever.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; list it with ls", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func notText(path string) error {
	return fmt.Errorf("%s is binary or UTF-16; use a shell command that understands it", path)
}
