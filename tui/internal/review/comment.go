package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magi/internal/plaintext"
	"magi/tui/internal/text"
)

// Comments are kept nowhere but in the message that they will be sent as. So they last as long as
// a draft does, and the person may edit them there too.

const (
	opening = "My comments on the changes:\n\n"
	// quoteLines is how much of a long range is quoted. The agent has the file.
	quoteLines = 40
)

// A Comment is the person's remark on some lines of a file, or on the file.
type Comment struct {
	// Place is the file's path and the lines, as in "a.go:12-14".
	Place string
	// Quote has those lines with their signs.
	Quote []string
	Text  string

	source string // as the message has it; empty if it is new
}

// Comment returns the comment that ends at the selected lines, or else a new one on them.
func (p *Pane) Comment() Comment {
	f := p.files[p.cursor.file]
	from, to := p.selection()
	if there := p.commentsAt(place{p.cursor.file, to}); p.anchor == nil && len(there) > 0 {
		return there[0]
	}
	code := slices.DeleteFunc(slices.Clone(f.lines()[from:to+1]), func(l line) bool { return !l.isCode() })
	if len(code) == 0 {
		if there := p.commentsAt(place{file: p.cursor.file}); len(there) > 0 {
			return there[0]
		}
		return Comment{Place: f.name() + wholeFile}
	}
	c := Comment{Place: f.name() + numbers(code)}
	if len(code) > quoteLines {
		code = slices.Concat(code[:quoteLines/2], []line{{kind: context, text: "…"}}, code[len(code)-quoteLines/2:])
	}
	for _, l := range code {
		c.Quote = append(c.Quote, l.quoted())
	}
	return c
}

const (
	wholeFile = " (the whole file)"
	oldLines  = " (before the change)"
)

func (f *file) name() string { return strings.ReplaceAll(plaintext.Reveal(f.Path), "\n", " ") }

func (l line) quoted() string {
	return strings.TrimRight(string(rune(l.kind))+plaintext.Strip(plaintext.Head(l.text, text.RowBytes)), " \t\n")
}

// numbers names lines as the file has them now or, if all were removed, as it had them.
func numbers(code []line) string {
	side := oldLines
	if present := slices.DeleteFunc(slices.Clone(code), func(l line) bool { return l.kind == removed }); len(present) > 0 {
		code, side = present, ""
	}
	if len(code) == 1 {
		return fmt.Sprintf(":%d%s", code[0].number, side)
	}
	return fmt.Sprintf(":%d-%d%s", code[0].number, code[len(code)-1].number, side)
}

// commentsAt returns the comments to show under a line: the last one that their place names, if
// that still reads as it was quoted.
func (p *Pane) commentsAt(at place) (found []Comment) {
	if len(p.Comments) == 0 {
		return nil
	}
	l, name := p.line(at), p.files[at.file].name()
	last := numbers([]line{l})[1:]
	for _, c := range p.Comments {
		lines, inFile := strings.CutPrefix(c.Place, name)
		endsHere := lines == ":"+last || strings.HasPrefix(lines, ":") && strings.HasSuffix(lines, "-"+last)
		if inFile && (l.kind == title && lines == wholeFile || l.isCode() && endsHere && slices.Contains(c.Quote, l.quoted())) {
			found = append(found, c)
		}
	}
	return found
}

// written is a comment in a message: its place, its quote, and its text up to an empty line.
var written = sync.OnceValue(func() *regexp.Regexp {
	place := `.+(?:` + regexp.QuoteMeta(wholeFile) + `|:\d+(?:-\d+)?(?:` + regexp.QuoteMeta(oldLines) + `)?)`
	return regexp.MustCompile(`(?m)^(` + place + `)\n((?:>.*\n)*)((?:.+(?:\n|\z))+)\n?`)
})

// CommentsIn finds the comments in a message.
func CommentsIn(message string) (comments []Comment) {
	if !strings.Contains(message, opening) {
		return nil
	}
	for _, m := range written().FindAllStringSubmatchIndex(message, -1) {
		c := Comment{Place: message[m[2]:m[3]], Text: strings.TrimSpace(message[m[6]:m[7]]), source: message[m[0]:m[1]]}
		for quoted := range strings.Lines(message[m[4]:m[5]]) {
			c.Quote = append(c.Quote, strings.TrimPrefix(strings.TrimSuffix(quoted[1:], "\n"), " "))
		}
		comments = append(comments, c)
	}
	return comments
}

// Edit says how to put the comment into a message, which may have changed since it was read: the bytes
// from start to end become replacement. A comment without text is taken out.
func (c Comment) Edit(message string) (start, end int, replacement string) {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(c.Text)) {
		if line = strings.TrimRight(line, " \t\n"); line != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 {
		if strings.HasPrefix(lines[0], ">") {
			lines[0] = " " + lines[0] // or it would be part of the quote
		}
		replacement = c.Place + "\n"
		for _, quoted := range c.Quote {
			replacement += strings.TrimSpace("> "+quoted) + "\n"
		}
		replacement += strings.Join(lines, "\n") + "\n\n"
	}
	start = strings.LastIndex(message, "\n"+c.source) + 1
	end = start + len(c.source)
	switch known := c.source != "" && start > 0; {
	case known && replacement == "" && end == len(message) && strings.HasSuffix(message[:start], opening):
		return start - len(opening), end, ""
	case known:
		return start, end, replacement
	case replacement == "":
		return 0, 0, ""
	case !strings.Contains(message, opening):
		replacement = opening + replacement
	}
	for gap := ""; ; gap += "\n" {
		if message == "" || strings.HasSuffix(message+gap, "\n\n") {
			return len(message), len(message), gap + replacement
		}
	}
}
