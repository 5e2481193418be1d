// Package review shows a patch to be read and commented on.
//
// Opening only finds where each file begins. A file's lines are read when the view reaches it, and
// coloured a screenful at a time, so a frame costs what is visible however large the patch is. The
// package binds no keys, does no I/O and starts no goroutine.
package review

import (
	"cmp"
	"strconv"
	"strings"

	"magi/agentproto"
)

// A kind is what a line of the view is.
type kind byte

const (
	context kind = ' '
	added   kind = '+'
	removed kind = '-'
	hunk    kind = '@'
	remark  kind = '\\' // about the file, such as that it is binary
	title   kind = 'f'
)

type line struct {
	kind kind
	text string // without its sign
	// number is the line's in the new file or, if it was removed, in the old.
	number int32
}

func (l line) isCode() bool { return l.kind == context || l.kind == added || l.kind == removed }

// A file is one file's part of a patch.
type file struct {
	agentproto.FileChange
	header, hunks string

	parsed []line
	digits int    // of its highest line number
	lower  string // its name and hunks in lower case, once searched
}

// split cuts a diff into its files. Those that it names and does not show come last.
func split(diff agentproto.Diff) (files []*file) {
	byPath := map[string]*file{}
	for section := range strings.SplitSeq(strings.TrimPrefix(diff.Patch, "diff --git "), "\ndiff --git ") {
		if section == "" {
			continue
		}
		header, _, _ := strings.Cut(section, "\n@@")
		path, hunks := pathOf(header), strings.Trim(section[len(header):], "\n")
		if f := byPath[path]; f != nil {
			f.hunks = strings.Trim(f.hunks+"\n"+hunks, "\n")
			continue
		}
		byPath[path] = &file{FileChange: agentproto.FileChange{Path: path}, header: header, hunks: hunks}
		files = append(files, byPath[path])
	}
	for _, change := range diff.Files {
		if f := byPath[change.Path]; f != nil {
			f.FileChange = change
		} else {
			files = append(files, &file{FileChange: change})
		}
	}
	return files
}

// pathOf reads a file's present name from what follows "diff --git".
func pathOf(header string) string {
	names, rest, _ := strings.Cut(header, "\n")
	for line := range strings.SplitSeq(rest, "\n") {
		if name, ok := strings.CutPrefix(line, "rename to "); ok {
			return unquote(name)
		}
	}
	return strings.TrimPrefix(unquote(strings.TrimPrefix(names[len(names)/2:], " ")), "b/") // the same name twice
}

func unquote(name string) string {
	if !strings.HasPrefix(name, `"`) {
		return name
	}
	unquoted, _ := strconv.Unquote(name)
	return cmp.Or(unquoted, name)
}

// lines begins with the file's title.
func (f *file) lines() []line {
	if f.parsed != nil {
		return f.parsed
	}
	f.parsed = append(make([]line, 0, strings.Count(f.hunks, "\n")+2), line{kind: title, text: f.Path})
	for _, text := range f.remarks() {
		f.parsed = append(f.parsed, line{kind: remark, text: text})
	}
	var before, after int32
	for text := range strings.Lines(f.hunks) {
		text = cmp.Or(strings.TrimSuffix(text, "\n"), " ")
		l := line{kind: kind(text[0]), text: text[1:], number: after}
		switch l.kind {
		case hunk:
			before, after = hunkStart(text, " -"), hunkStart(text, " +")
			_, l.text, _ = strings.Cut(text, " @@")
		case added:
			after++
		case removed:
			l.number = before
			before++
		case context:
			before, after = before+1, after+1
		default:
			l.kind = remark
		}
		f.parsed = append(f.parsed, l)
	}
	f.digits = len(strconv.Itoa(int(max(before, after))))
	return f.parsed
}

// remarks are what the header says besides the file's name and size.
func (f *file) remarks() (remarks []string) {
	switch {
	case f.header == "" && f.Ignored:
		return []string{"Git ignores this file, so its changes are not shown."}
	case f.header == "":
		return []string{"Its changes are not shown."}
	}
	for text := range strings.SplitSeq(f.header, "\n") {
		switch word, _, _ := strings.Cut(text, " "); {
		case word == "Binary", text == "GIT binary patch":
			return append(remarks, "A binary file.")
		case strings.HasPrefix(text, "rename from "), strings.Contains(text, " mode ") && !strings.HasSuffix(text, " file mode 100644"):
			remarks = append(remarks, text)
		}
	}
	return remarks
}

// hunkStart reads one of the first line numbers from "@@ -12,3 +12,4 @@".
func hunkStart(header, sign string) int32 {
	_, s, _ := strings.Cut(header, sign)
	n, _ := strconv.ParseInt(s[:max(0, strings.IndexAny(s, ", "))], 10, 32)
	return int32(n)
}
