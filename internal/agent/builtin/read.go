package builtin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"magi/agentproto"
	"magi/internal/agent/builtin/chat"
)

const byteOrderMark = "\uFEFF"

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
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // the offset may be gigabytes away
	text, err := readLines(file, max(args.Offset, 1), args.Limit)
	switch {
	case err != nil:
		return "", err
	case strings.ContainsRune(text, 0):
		return "", notText(path)
	case text == "":
		return "[There is nothing to read here: the file is empty, or ends before that line.]", nil
	}
	return withLF(strings.TrimPrefix(text, byteOrderMark)), nil
}

// readLines returns whole lines from the first given, as many as fit in a result.
func readLines(r io.Reader, first, limit int) (string, error) {
	lines := bufio.NewReaderSize(r, maxResultBytes)
	var text strings.Builder
	for number := 1; ; {
		line, err := lines.ReadSlice('\n')
		overlong := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case err != nil && !overlong && !errors.Is(err, io.EOF):
			return "", err
		case len(line) == 0:
			return text.String(), nil
		case number < first:
		case text.Len()+len(line) > maxResultBytes, limit > 0 && number-first >= limit:
			return fmt.Sprintf("%s[The file goes on at offset %d.]", &text, number), nil
		case overlong:
			return fmt.Sprintf("%s\n[Line %d is cut short here. The next is at offset %d.]", line, number, number+1), nil
		default:
			text.Write(line)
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
	if rest, ok := strings.CutPrefix(path, "~/"); ok && l.spec.Getenv("HOME") != "" {
		path = filepath.Join(l.spec.Getenv("HOME"), rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.opts.Cwd, path)
	}
	card.Subject = filepath.Clean(path)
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

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
