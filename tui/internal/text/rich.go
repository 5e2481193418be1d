package text

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"magi/tui/internal/theme"
)

// A Span is text in one style.
type Span struct {
	Text  string
	Style theme.Style
	Link  string // the address that a click opens, if any
}

// Rich is text in several styles, without tabs. Each row drawn from it opens and closes its own.
type Rich []Span

// Plain returns the text without its styles.
func (r Rich) Plain() string {
	if len(r) == 1 {
		return r[0].Text
	}
	var out strings.Builder
	for _, span := range r {
		out.WriteString(span.Text)
	}
	return out.String()
}

// Restyled returns a copy in which the bytes from one offset up to another have a style.
func (r Rich) Restyled(from, to int, style theme.Style) Rich {
	out := make(Rich, 0, len(r)+2)
	for _, span := range r {
		size := len(span.Text)
		start, end := max(0, min(from, size)), max(0, min(to, size))
		for i, part := range [...]string{span.Text[:start], span.Text[start:end], span.Text[end:]} {
			if part != "" {
				out = append(out, Span{part, [...]theme.Style{span.Style, style, span.Style}[i], span.Link})
			}
		}
		from, to = from-size, to-size
	}
	return out
}

// Rows breaks the text at its newlines and wherever breakAt says. There is always one row.
func (r Rich) Rows(width int, breakAt Breaker) []string {
	var rows []string
	pen := pen{spans: r}
	for line := range strings.SplitSeq(r.Plain(), "\n") {
		eachRow(line, width, breakAt, func(row string, dropped int, before, after string) {
			rows = append(rows, before+pen.draw(len(row))+after)
			pen.skip += dropped
		})
		pen.skip++
	}
	return rows
}

// A pen draws spans from left to right.
type pen struct {
	spans Rich
	skip  int // bytes already drawn or dropped, from the start of spans
}

func (p *pen) draw(n int) string {
	const roomForStyles = 32
	var out strings.Builder
	out.Grow(n + roomForStyles)
	open := ""
	for n > 0 {
		span := p.spans[0]
		if p.skip >= len(span.Text) {
			p.spans, p.skip = p.spans[1:], p.skip-len(span.Text)
			continue
		}
		if next := span.Style.Open(); next != open {
			if open != "" {
				out.WriteString(theme.Reset)
			}
			out.WriteString(next)
			open = next
		}
		part := span.Text[p.skip:min(len(span.Text), p.skip+n)]
		out.WriteString(linked(part, span.Link))
		p.skip, n = p.skip+len(part), n-len(part)
	}
	if open != "" {
		out.WriteString(theme.Reset)
	}
	return out.String()
}

const (
	linkPrefix = "\x1b]8;"
	linkEnd    = linkPrefix + ";\a"
	// maxLink is the longest address that terminals take.
	maxLink = 2000
)

// linked makes text a hyperlink (OSC 8). The id joins the rows of one that was wrapped.
func linked(text, address string) string {
	if address == "" || len(address) > maxLink {
		return text
	}
	var target []byte
	for _, b := range []byte(address) {
		if b <= ' ' || b > '~' {
			target = fmt.Appendf(target, "%%%02X", b)
		} else {
			target = append(target, b)
		}
	}
	return ansi.SetHyperlink(string(target), fmt.Sprintf("id=%x", crc32.ChecksumIEEE(target))) + text + linkEnd
}

// Hang puts first before the first of rows and rest before the others, in place.
func Hang(rows []string, first, rest string) []string {
	for i, row := range rows {
		switch {
		case i == 0:
			rows[i] = first + row
		case row == "":
			rows[i] = strings.TrimRight(rest, " ")
		default:
			rows[i] = rest + row
		}
	}
	return rows
}

// Restyle gives another style to a stretch of a styled line. The offsets are bytes of the line
// as Unstyled returns it.
func Restyle(line string, from, to int, style theme.Style) string {
	var out strings.Builder
	current, at := "", 0 // the line's own style, and the offset reached
	for line != "" {
		inside := at > from && at < to
		if line[0] == '\x1b' {
			sequence := line[:sequenceLen(line)]
			line = line[len(sequence):]
			isStyle := !strings.HasPrefix(sequence, linkPrefix) && !strings.HasPrefix(sequence, markPrefix)
			if isStyle {
				current = sequence
			}
			if !isStyle || !inside {
				out.WriteString(sequence)
			}
			continue
		}
		if at == from {
			out.WriteString(theme.Reset + style.Open())
		}
		out.WriteByte(line[0])
		line, at = line[1:], at+1
		if at == to {
			out.WriteString(theme.Reset + current)
		}
	}
	if at > from && at < to {
		out.WriteString(theme.Reset)
	}
	return out.String()
}
