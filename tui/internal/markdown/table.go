package markdown

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	east "github.com/yuin/goldmark/extension/ast"

	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	// minColumn is the narrowest that a column is squeezed to. Below it, most words would break.
	minColumn = 10
	// columnGap is the width of the bar between columns and its two spaces.
	columnGap = 3
)

// table draws a grid if one fits, and otherwise each row as a list of fields.
func (r renderer) table(table *east.Table, width int) []string {
	continued := r.reopen != "" && blockStart(table, r.src) == 0
	if continued && table.ChildCount() == 1 {
		return nil // only the repeated header
	}
	var cells [][]text.Rich
	widths := make([]int, len(table.Alignments))
	style := theme.Title
	framed := strings.HasPrefix(strings.TrimSpace(lineAt(r.src, table.FirstChild().Pos())), "|")
	for row := table.FirstChild(); row != nil; row, style = row.NextSibling(), theme.Plain {
		line := make([]text.Rich, len(widths))
		for i, cell := range splitRow(lineAt(r.src, row.Pos()), len(line), framed) {
			line[i] = inlines(unescape(cell), style)
			for part := range strings.SplitSeq(line[i].Plain(), "\n") {
				widths[i] = max(widths[i], text.Width(part))
			}
		}
		cells = append(cells, line)
	}
	if !squeeze(widths, width-columnGap*(len(widths)-1)) {
		return fields(cells, width, continued)
	}
	rows := grid(cells, widths, table.Alignments)
	if continued {
		rows = append([]string{""}, rows...) // its columns are not those of the piece before
	}
	return rows
}

// lineBreak is a <br> outside code and right after a word. After a space it is being talked about.
var lineBreak = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`[^`]*`| <br ?/?>|<br ?/?> ?") })

// unescape undoes how a cell holds what would end it or its row.
func unescape(cell string) string {
	cell = strings.ReplaceAll(cell, `\|`, "|")
	if strings.Index(cell, "<br") <= 0 {
		return cell
	}
	return lineBreak().ReplaceAllStringFunc(cell, func(match string) string {
		if match[0] == '<' {
			return "\n"
		}
		return match
	})
}

// splitRow cuts a row into at most n cells, and drops none of it. A pipe in code parts no cells.
// Nor does one without spaces around it, as in |x| or a || b, if there would be too many.
// A framed table has pipes around its rows too.
func splitRow(row string, n int, framed bool) (cells []string) {
	row = strings.TrimSpace(row)
	if framed || strings.HasPrefix(row, "| ") {
		row = strings.TrimPrefix(row, "|")
	}
	if framed && !strings.HasSuffix(row, `\|`) || strings.HasSuffix(row, " |") {
		row = strings.TrimSuffix(row, "|")
	}
	var pipes []int
	for i := 0; i < len(row); i++ {
		switch {
		case strings.HasPrefix(row[i:], `\|`):
			i++
		case row[i] == '`':
			i += codeSpanSize(row[i:]) - 1
		case row[i] == '|':
			pipes = append(pipes, i)
		}
	}
	spaced := slices.DeleteFunc(slices.Clone(pipes), func(i int) bool { return i == 0 || !strings.HasPrefix(row[i-1:], " | ") })
	if len(spaced) >= n-1 {
		pipes = spaced
	}
	start := 0
	for _, pipe := range pipes[:min(len(pipes), n-1)] {
		cells, start = append(cells, strings.TrimSpace(row[start:pipe])), pipe+1
	}
	return append(cells, strings.TrimSpace(row[start:]))
}

// squeeze narrows the widest columns until all fit in room, and reports whether they do.
func squeeze(widths []int, room int) bool {
	limit := 0
	for i, w := range slices.Sorted(slices.Values(widths)) {
		if left := len(widths) - i; w*left > room {
			limit = room / left
			room -= limit * left
			break
		}
		if room -= w; i == len(widths)-1 {
			return true
		}
	}
	for i, w := range widths {
		if w > limit {
			widths[i] = limit + min(1, room)
			room = max(0, room-1)
		}
	}
	return limit >= minColumn
}

func grid(cells [][]text.Rich, widths []int, aligns []east.Alignment) []string {
	dashes := make([]string, len(widths))
	for i, w := range widths {
		dashes[i] = strings.Repeat(theme.Rule, w)
	}
	divider := theme.Muted.Render(strings.Join(dashes, "─┼─"))

	drawn := make([][]string, len(cells))
	tall := false
	for i, line := range cells {
		drawn[i] = gridRow(line, widths, aligns)
		tall = tall || i > 0 && len(drawn[i]) > 1
	}
	var rows []string
	for i, row := range drawn {
		rows = append(rows, row...)
		if i == 0 || tall && i < len(drawn)-1 {
			rows = append(rows, divider)
		}
	}
	return rows
}

func gridRow(line []text.Rich, widths []int, aligns []east.Alignment) []string {
	columns := make([][]string, len(line))
	height := 0
	for i, cell := range line {
		columns[i] = cell.Rows(widths[i], text.Break)
		height = max(height, len(columns[i]))
	}
	bar := " " + theme.Muted.Render(theme.Bar) + " "
	rows := make([]string, height)
	for y := range rows {
		var out strings.Builder
		for i, column := range columns {
			if i > 0 {
				out.WriteString(bar)
			}
			part := ""
			if y < len(column) {
				part = column[y]
			}
			spare, left := widths[i]-text.Width(part), 0
			switch aligns[i] {
			case east.AlignRight:
				left = spare
			case east.AlignCenter:
				left = spare / 2
			default:
			}
			out.WriteString(text.Spaces(left))
			out.WriteString(part)
			out.WriteString(text.Spaces(spare - left))
		}
		rows[y] = strings.TrimRight(out.String(), " ")
	}
	return rows
}

func fields(cells [][]text.Rich, width int, continued bool) []string {
	var rows []string
	header := cells[0]
	if len(cells) == 1 {
		for _, name := range header {
			rows = append(rows, name.Rows(width, text.Break)...)
		}
	}
	for i, line := range cells[1:] {
		if i > 0 || continued {
			rows = append(rows, rule(min(width, ruleWidth)))
		}
		for j, cell := range line {
			if len(cell) > 0 && len(header[j]) > 0 {
				cell = slices.Concat(header[j], text.Rich{{Text: ": "}}, cell)
			}
			if len(cell) > 0 {
				rows = append(rows, text.Hang(cell.Rows(width-2, text.Break), "", "  ")...)
			}
		}
	}
	return rows
}
