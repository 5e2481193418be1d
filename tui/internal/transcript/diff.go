package transcript

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// minNumbered is the narrowest width that has room for line numbers.
const minNumbered = 30

// Diff draws each file's name, counts and whole diff, for a person to approve: nothing is cut
// off, and invisible characters are spelled out. Paths inside folder are shown relative.
func Diff(changes []agentproto.FileChange, folder string, width int) []string {
	var rows []string
	for i, change := range changes {
		if i > 0 {
			rows = append(rows, "")
		}
		name := styled(text.HardWrap(plaintext.Reveal((&Setting{Folder: folder}).relative(change.Path)), width), theme.Title)
		what, last := Size(change), &name[len(name)-1]
		if text.Width(*last+indent+what) <= width {
			*last += indent + what
		} else {
			name = append(name, text.Truncate(what, width))
		}
		diff, _ := hunks(change.Diff, width, math.MaxInt, plaintext.Reveal)
		rows = append(append(rows, name...), diff...)
	}
	return rows
}

// Size says whether a file is new or deleted, and how many lines changed.
func Size(change agentproto.FileChange) string {
	return text.Join(theme.Muted.Render(kindOf(change)), Counts(change))
}

// Counts writes the lines that changes add and remove, as +6 −2.
func Counts(changes ...agentproto.FileChange) string {
	added, removed := 0, 0
	for _, change := range changes {
		added, removed = added+change.Added, removed+change.Removed
	}
	var parts []string
	if added > 0 {
		parts = append(parts, theme.Success.Render("+"+strconv.Itoa(added)))
	}
	if removed > 0 {
		parts = append(parts, theme.Failure.Render(theme.Minus+strconv.Itoa(removed)))
	}
	return strings.Join(parts, " ")
}

func kindOf(change agentproto.FileChange) string {
	switch change.Kind {
	case agentproto.FileAdded:
		return "new"
	case agentproto.FileDeleted:
		return "deleted"
	default:
		return ""
	}
}

func stripLine(line string) string { return plaintext.Strip(strings.ReplaceAll(line, "\r", "")) }

// hunks draws unified hunks until it has limit rows, and returns the number of lines left over.
// Clean makes one line safe.
func hunks(diff string, width, limit int, clean func(string) string) (rows []string, more int) {
	digits := 0
	if width >= minNumbered {
		digits = numberWidth(diff)
	}
	before, after := 0, 0 // the numbers of the next line, or 0 if the hunk does not say
	for line := range strings.Lines(diff) {
		if len(rows) >= limit {
			more++
			continue
		}
		line = strings.TrimSuffix(line, "\n")
		sign, style, number := " ", theme.Plain, after
		switch {
		case strings.HasPrefix(line, "@@"):
			if before, after = hunkStart(line); len(rows) > 0 {
				rows = append(rows, text.Clip(theme.Muted.Render(text.Spaces(digits-1)+theme.Ellipsis), width))
			}
			continue
		case strings.HasPrefix(line, "+"):
			sign, style, after = "+", theme.Success, next(after)
		case strings.HasPrefix(line, "-"):
			sign, style, number, before = "-", theme.Failure, before, next(before)
		case strings.HasPrefix(line, `\`):
			style, number = theme.Muted, 0
		default:
			before, after = next(before), next(after)
		}
		rows = append(rows, diffRows(clean(strings.TrimPrefix(line, sign)), sign, style, number, digits, width)...)
	}
	if len(rows) > limit {
		rows, more = rows[:limit], more+1
	}
	return rows, more
}

func next(number int) int { return number + min(1, number) }

func diffRows(line, sign string, style theme.Style, number, digits, width int) []string {
	first, rest := "", ""
	if digits > 0 {
		rest = text.Spaces(digits + 1)
		if first = rest; number > 0 {
			first = theme.Muted.Render(fmt.Sprintf("%*d ", digits, number))
		}
	}
	rows := text.Hang(text.HardWrap(line, width-len(rest)-len(indent)), sign+" ", indent)
	rows = text.Hang(styled(rows, style), first, rest)
	for i, row := range rows {
		rows[i] = text.Clip(row, width)
	}
	return rows
}

// hunkStart reads the two first line numbers from "@@ -12,3 +12,4 @@".
func hunkStart(header string) (before, after int) {
	number := func(sign string) int {
		_, s, _ := strings.Cut(header, " "+sign)
		n, _ := strconv.ParseUint(s[:max(0, strings.IndexAny(s, ", "))], 10, 31)
		return int(n)
	}
	return number("-"), number("+")
}

// numberWidth returns the digits of the highest line number, or 0 if the hunks have none.
func numberWidth(diff string) int {
	last := diff[strings.LastIndex(diff, "\n@@")+1:]
	header, body, _ := strings.Cut(last, "\n")
	before, after := hunkStart(header)
	start := max(before, after)
	if start == 0 {
		return 0
	}
	return len(strconv.Itoa(start + strings.Count(body, "\n")))
}
