package review

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/tui/internal/text"
)

// A Pane is a patch, and the person's place in it.
type Pane struct {
	// Comments are shown under the lines that they are about.
	Comments []Comment

	files         []*file
	cursor, top   place
	anchor        *place // the other end of the selected range, which lies in the cursor's file
	width, height int    // of the code
	firstListed   int    // in the list of files

	query   string // in lower case
	pattern *regexp.Regexp
	colours map[place][]text.Rich // by the first line of a chunk
}

// A place is a line of a file.
type place struct{ file, line int }

func (a place) compare(b place) int { return cmp.Or(a.file-b.file, a.line-b.line) }

// New returns a pane at the start of a diff, or nil if that has no files.
func New(diff agentproto.Diff) *Pane {
	files := split(diff)
	if len(files) == 0 {
		return nil
	}
	p := &Pane{files: files, colours: map[place][]text.Rich{}}
	p.ShowFile(0)
	return p
}

// Files returns the files in the order in which they are shown.
func (p *Pane) Files() []agentproto.FileChange {
	changes := make([]agentproto.FileChange, len(p.files))
	for i, f := range p.files {
		changes[i] = f.FileChange
	}
	return changes
}

func (p *Pane) line(at place) line { return p.files[at.file].lines()[at.line] }

// step returns the next place in a direction, 1 or -1, and false at either end.
func (p *Pane) step(at place, direction int) (place, bool) {
	switch line, file := at.line+direction, at.file+direction; {
	case line >= 0 && line < len(p.files[at.file].lines()):
		return place{at.file, line}, true
	case file < 0 || file == len(p.files):
		return at, false
	default:
		return p.entrance(file, direction), true
	}
}

// entrance is where a file is entered when going in a direction.
func (p *Pane) entrance(file, direction int) place {
	if direction < 0 {
		return place{file, len(p.files[file].lines()) - 1}
	}
	return place{file: file}
}

// Move takes the cursor down by some lines, or up. A range stays within its file.
func (p *Pane) Move(lines int) {
	for range max(lines, -lines) {
		next, ok := p.step(p.cursor, cmp.Compare(lines, 0))
		if !ok || p.anchor != nil && next.file != p.cursor.file {
			return
		}
		p.cursor = next
	}
}

// Scroll moves the view and the cursor together.
func (p *Pane) Scroll(lines int) {
	for range max(lines, -lines) {
		p.top, _ = p.step(p.top, cmp.Compare(lines, 0))
	}
	p.Move(lines)
}

// Page scrolls down by a screenful, or up.
func (p *Pane) Page(direction int) {
	lines := 0
	for at, rows, ok := p.top, 0, true; ok && rows < p.height-1; lines++ {
		rows += len(p.rows(at))
		at, ok = p.step(at, direction)
	}
	p.Scroll(direction * max(1, lines))
}

// ShowFile brings a file to the top, with the cursor on its first change.
func (p *Pane) ShowFile(i int) {
	i = max(0, min(i, len(p.files)-1))
	first := slices.IndexFunc(p.files[i].lines(), func(l line) bool { return l.kind == added || l.kind == removed })
	p.top, p.cursor, p.anchor = place{file: i}, place{i, max(0, first)}, nil
}

// StepFile goes to the next file, or the one before, and round at the ends.
func (p *Pane) StepFile(direction int) {
	p.ShowFile((p.cursor.file + direction + len(p.files)) % len(p.files))
}

// End goes to the last line, or the first.
func (p *Pane) End(direction int) {
	p.cursor, p.anchor = place{}, nil
	if direction > 0 {
		p.cursor = p.entrance(len(p.files)-1, -1)
	}
}

// contextRows is how much shows above a place that was jumped to: a title, a hunk's heading and
// git's three lines.
const contextRows = 5

func (p *Pane) jump(to place) {
	p.cursor, p.top, p.anchor = to, place{to.file, max(0, to.line-contextRows)}, nil
}

// StepHunk goes to the start of the next run of changed lines, or of the one before.
func (p *Pane) StepHunk(direction int) {
	for at, ok := p.step(p.cursor, direction); ok; at, ok = p.step(at, direction) {
		if l := p.line(at); l.kind == added || l.kind == removed {
			if above := p.line(place{at.file, at.line - 1}); above.kind == context || above.kind == hunk {
				p.jump(at)
				return
			}
		}
	}
}

// Select begins a range at the cursor, unless there is one.
func (p *Pane) Select() {
	if p.anchor == nil {
		p.anchor = new(p.cursor)
	}
}

// Selecting reports whether there is a range.
func (p *Pane) Selecting() bool { return p.anchor != nil }

// Deselect ends the range.
func (p *Pane) Deselect() { p.anchor = nil }

// selection returns the first and the last selected line of the cursor's file.
func (p *Pane) selection() (from, to int) {
	other := cmp.Or(p.anchor, &p.cursor)
	return min(other.line, p.cursor.line), max(other.line, p.cursor.line)
}

// Find marks a text wherever it is, in any case, and goes to the first line from the cursor on
// that has it. File names count. It reports whether there is one.
func (p *Pane) Find(query string) bool {
	p.query, p.pattern = strings.ToLower(strings.ToValidUTF8(query, "")), nil
	if p.query == "" {
		return true
	}
	p.pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(p.query))
	return p.matches(p.line(p.cursor)) || p.FindNext(1)
}

// FindNext goes to the next line that has the text, or the one before, and round at the ends.
func (p *Pane) FindNext(direction int) bool {
	if p.query == "" {
		return false
	}
	// The cursor's file comes first for what lies ahead in it, and last for the rest.
	for n := range len(p.files) + 1 {
		i := (p.cursor.file + (n+len(p.files))*direction + 2*len(p.files)) % len(p.files)
		f := p.files[i]
		if f.lower == "" {
			f.lower = strings.ToLower(f.Path + "\n" + f.hunks)
		}
		if !strings.Contains(f.lower, p.query) {
			continue
		}
		at := p.entrance(i, direction)
		if n == 0 {
			at.line = p.cursor.line + direction
		}
		for lines := f.lines(); at.line >= 0 && at.line < len(lines); at.line += direction {
			if p.matches(lines[at.line]) {
				p.jump(at)
				return true
			}
		}
	}
	return false
}

func (p *Pane) matches(l line) bool {
	return (l.isCode() || l.kind == title) && strings.Contains(strings.ToLower(l.text), p.query)
}

// KeepPlace puts the cursor where it is in an earlier pane, as far as that place still exists.
func (p *Pane) KeepPlace(earlier *Pane) {
	path := earlier.files[earlier.cursor.file].Path
	if i := slices.IndexFunc(p.files, func(f *file) bool { return f.Path == path }); i >= 0 {
		p.jump(place{i, min(earlier.cursor.line, len(p.files[i].lines())-1)})
	}
}

// Extend takes the whole of a diff that the pane has the start of. A cursor at the end stays there.
func (p *Pane) Extend(diff agentproto.Diff) {
	files := split(diff)
	if len(files) == 0 {
		return
	}
	_, more := p.step(p.cursor, 1)
	p.files = files
	clear(p.colours)
	for _, at := range []*place{&p.top, &p.cursor, p.anchor} { // the files may have changed meanwhile
		if at != nil {
			at.file = min(at.file, len(files)-1)
			at.line = min(at.line, len(files[at.file].lines())-1)
		}
	}
	if !more {
		p.End(1)
	}
}
