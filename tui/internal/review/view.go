package review

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/table"

	"magi/internal/plaintext"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/transcript"
	"magi/tui/internal/widget"
)

const (
	// From this width the list of files stands beside the code, and takes a quarter.
	besideFrom = 110
	// Above the code it takes at most a quarter of the rows, and its heading.
	listShare = 4

	matchStyle = theme.Reverse | theme.Bold | theme.Yellow
)

// View draws the list of files and the code, in exactly so many rows.
func (p *Pane) View(width, height int) []string {
	height = max(1, height)
	switch listed := min(len(p.files), height/listShare); {
	case len(p.files) == 1 || listed == 0:
		return p.code(width, height)
	case width >= besideFrom:
		side := width / listShare
		list := widget.Pane{Lines: p.list(side-1, height-1)}
		list.Fill(height)
		return widget.Beside(list.Lines, side, p.code(width-side-widget.BarWidth, height))
	default:
		return append(p.list(width, listed), p.code(width, height-listed-1)...)
	}
}

// list draws a heading, and at most so many files, among them the cursor's.
func (p *Pane) list(width, most int) []string {
	count := min(most, len(p.files))
	p.firstListed = max(0, p.cursor.file-count+1, min(p.firstListed, p.cursor.file, len(p.files)-count))
	var allAdded, allRemoved int
	for _, f := range p.files {
		allAdded, allRemoved = allAdded+f.Added, allRemoved+f.Removed
	}
	columns := []table.Column{{Title: plaintext.Count(len(p.files), "file")}, {Title: size("+", allAdded)}, {Title: size(theme.Minus, allRemoved)}}
	columns[1].Width, columns[2].Width = text.Width(columns[1].Title), text.Width(columns[2].Title)
	columns[0].Width = max(1, width-columns[1].Width-columns[2].Width)
	var rows []table.Row
	for _, f := range p.files[p.firstListed : p.firstListed+count] {
		rows = append(rows, table.Row{
			text.TruncateLeft(text.Excerpt(f.Path), columns[0].Width),
			fmt.Sprintf("%*s", columns[1].Width, size("+", f.Added)), fmt.Sprintf("%*s", columns[2].Width, size(theme.Minus, f.Removed)),
		})
	}
	files := table.New(table.WithColumns(columns), table.WithRows(rows), table.WithHeight(count+1),
		table.WithStyles(table.Styles{Header: theme.Muted.Lipgloss(), Selected: (theme.Accent | theme.Bold).Lipgloss()}))
	files.SetCursor(p.cursor.file - p.firstListed)
	return widget.Lines(files.View())
}

func size(sign string, lines int) string {
	if lines == 0 {
		return ""
	}
	return fmt.Sprintf(" %s%d", sign, lines)
}

// Position says which file the cursor is in.
func (p *Pane) Position() string {
	if len(p.files) == 1 { // and no list names it
		return theme.Muted.Render(text.Excerpt(path.Base(p.files[0].Path)))
	}
	return widget.Position(p.cursor.file, len(p.files))
}

func (p *Pane) code(width, height int) []string {
	p.width, p.height = width, height
	if p.cursor.compare(p.top) < 0 {
		p.top = p.cursor
	} else if highest := p.highestTop(p.cursor); p.top.compare(highest) < 0 {
		p.top = highest
	}
	if len(p.files)-p.top.file <= height { // the end may be in sight, and no rows should be left empty
		p.top = slices.MinFunc([]place{p.top, p.highestTop(p.entrance(len(p.files)-1, -1))}, place.compare)
	}
	var pane widget.Pane
	at, more := p.top, true
	for more && len(pane.Lines) < height {
		pane.Add(p.rows(at)...)
		at, more = p.step(at, 1)
	}
	pane.Fill(height)
	return pane.Lines[:height]
}

// highestTop is the earliest line from which the view reaches all of last.
func (p *Pane) highestTop(last place) place {
	for top, rows := last, len(p.rows(last)); ; {
		above, ok := p.step(top, -1)
		rows += len(p.rows(above))
		if !ok || rows > p.height {
			return top
		}
		top = above
	}
}

// rows draws a line and the comments on it.
func (p *Pane) rows(at place) []string {
	f, l := p.files[at.file], p.line(at)
	mark := " "
	if from, to := p.selection(); at == p.cursor {
		mark = (theme.Accent | theme.Bold).Render(theme.Prompt)
	} else if at.file == p.cursor.file && from <= at.line && at.line <= to {
		mark = (theme.Accent | theme.Bold).Render("┃")
	}
	gutter := text.Spaces(f.digits + len(" 0 + "))
	var rows []string
	switch l.kind {
	case title:
		name := p.withMatches(text.Rich{{Text: text.TruncateLeft(f.name(), p.width*2/3), Style: theme.Title}}).Rows(p.width, text.HardBreak)[0]
		about := strings.TrimRight(" "+transcript.Size(f.FileChange), " ")
		rule := strings.Repeat(theme.Rule, max(0, p.width-text.Width(mark+" "+name+" "+about)))
		rows = []string{mark + " " + name + " " + theme.Muted.Render(rule) + about}
	case hunk:
		rows = []string{mark + theme.Muted.Render(text.Spaces(f.digits)+theme.Ellipsis+"   "+text.Excerpt(l.text))}
	case remark:
		rows = []string{mark + gutter[1:] + theme.Muted.Render(text.Excerpt(l.text))}
	default:
		number := theme.Muted
		if mark != " " {
			number = theme.Selected
		}
		first := mark + number.Render(fmt.Sprintf("%*d", f.digits+1, l.number)) + " " + (l.kind.style() | theme.Bold).Render(string(rune(l.kind))) + " "
		rows = text.Hang(p.withMatches(p.coloured(at)).Rows(p.width-len(gutter), text.HardBreak), first+text.CodeStart(l.text), gutter)
	}
	for _, c := range p.commentsAt(at) {
		bar := gutter + theme.Warning.Render("┃") + " "
		rows = append(rows, text.Hang(widget.Paragraph(c.Text, theme.Title, p.width-len(gutter)-2), bar, bar)...)
	}
	for i, row := range rows {
		rows[i] = text.Truncate(row, p.width)
	}
	return rows
}

func (p *Pane) withMatches(code text.Rich) text.Rich {
	if p.pattern != nil {
		for _, match := range p.pattern.FindAllStringIndex(code.Plain(), -1) {
			code = code.Restyled(match[0], match[1], matchStyle)
		}
	}
	return code
}
