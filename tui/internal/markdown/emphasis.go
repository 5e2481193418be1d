package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"magi/tui/internal/theme"
)

// Stars also multiply, point and match, so they mark emphasis only where they stand around words
// as a writer puts them. Underscores never do: they belong to names.

// deepest is how many open runs are kept. It bounds the work on a line full of stars.
const deepest = 4

// A run is some stars or tildes in a row.
type run struct {
	token      int // its place among the line's tokens
	start, end int // in the line
}

// emphasize styles the tokens between runs that pair up, and removes those runs' marks.
func emphasize(line string, tokens []token, runs []run) {
	var open []run
	lastClosed := -1
	for _, r := range runs {
		paired := false
		for i := len(open) - 1; i >= 0 && r.end > r.start; i-- {
			opener := open[i]
			marks := line[opener.start:opener.end]
			style, ok := emphasis(line, opener, r)
			if !ok {
				continue
			}
			for t := opener.token + 1; t < r.token; t++ {
				tokens[t].Style |= style
			}
			if onlyMarks(line, opener, r) {
				tokens[opener.token].Text = ""
				tokens[r.token].Text = tokens[r.token].Text[len(marks):]
			}
			open, r.start, paired, lastClosed = open[:i], r.start+len(marks), true, r.end
		}
		if !paired && opens(line, r, lastClosed) {
			open = append(open[max(0, len(open)-deepest+1):], r)
		}
	}
}

// onlyMarks reports whether two runs that pair up can mean nothing but emphasis. Others are shown
// as well: *test* may be a glob, and "*p is a char*" may be C.
func onlyMarks(line string, opener, closer run) bool {
	before := strings.TrimRight(line[:opener.start], ` "'`)
	before = before[strings.LastIndexByte(before, ' ')+1:]
	inner := line[opener.end:closer.start]
	if marks := line[opener.start:opener.end]; marks != "*" {
		return marks == "~~" || !isOneOf(before, "char int void float double")
	}
	words := strings.Fields(inner)
	first, _ := utf8.DecodeRuneInString(inner)
	last, _ := utf8.DecodeLastRuneInString(inner)
	switch {
	case len(before) > 1 && before[0] == '-': // as in -name *all*
		return false
	case strings.HasPrefix(words[len(words)-1], "*."): // as in *p and *.go.*
		return false
	case first == '`' && last == '`', isOneOf(words[0], stressed), isOneOf(words[len(words)-1], stressed):
		return true
	}
	return startsSentence(inner) && (strings.ContainsRune(":!。：！？", last) || len(words) > 1 && strings.ContainsRune(".?", last))
}

// stressed are words that writers stress, and that nobody would name a file or a variable by.
const stressed = "actually again all almost already also always an and any are aren't at before after both but can can't cannot " +
	"could did didn't different directly do does doesn't don't each either entire even ever every exactly except had has have how " +
	"if important inside instead is isn't just least may might more most much must my neither never no none nor not now once only " +
	"or outside really same shall should shouldn't some still that the their then these this those too twice unless until very " +
	"was wasn't were what when where whether which while who whole why will with without won't would yet you your"

func isOneOf(word, list string) bool {
	word = strings.ToLower(strings.Trim(word, "(.,;:!?"))
	return len(word) > 1 && strings.Contains(" "+list+" ", " "+word+" ")
}

// startsSentence reports whether text begins with a capital, or a letter of a script that has none.
func startsSentence(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first) && !unicode.IsLower(first)
}

// opens reports whether a run stands at the start of a word.
func opens(line string, r run, lastClosed int) bool {
	before, _ := utf8.DecodeLastRuneInString(line[:r.start])
	after, _ := utf8.DecodeRuneInString(line[r.end:])
	single := r.end-r.start == 1
	switch {
	case r.end == len(line), unicode.IsSpace(after), before == after && !unicode.IsLetter(after):
		return false
	case single && !unicode.IsLetter(after) && !strings.ContainsRune("`\"“", after):
		return false
	case r.start == 0, unicode.IsSpace(before), isOpening(before), strings.ContainsRune(`"'—–`, before):
		return true
	}
	// As in **one**/**two**, or in a script that has no spaces.
	return !single && (r.start == lastClosed+1 || unspaced(before))
}

// emphasis returns the style of the text between two runs, if the second closes the first.
func emphasis(line string, opener, closer run) (style theme.Style, ok bool) {
	marks, inner, rest := line[opener.start:opener.end], line[opener.end:closer.start], line[closer.end:]
	last, _ := utf8.DecodeLastRuneInString(inner)
	after, _ := utf8.DecodeRuneInString(rest)
	if !strings.HasPrefix(line[closer.start:closer.end], marks) || unicode.IsSpace(last) || isOpening(last) {
		return 0, false
	}
	if rest != "" && (inName(after) || after == last) && !unspaced(after) {
		return 0, false
	}
	switch marks {
	case "*":
		next, _, _ := strings.Cut(rest, " ")
		next, _, _ = strings.Cut(next, "—")
		return theme.Italic, !strings.ContainsFunc(next, inName) && !strings.Contains(next, "/") && endsAreWords(inner)
	case "**":
		return theme.Bold, !likeGlobs(inner)
	case "***":
		return theme.Bold | theme.Italic, !likeGlobs(inner)
	case "~~":
		return theme.Strike, true
	}
	return 0, false
}

// endsAreWords reports whether text begins and ends with plain words, as a pattern would not.
func endsAreWords(text string) bool {
	words := strings.Fields(text)
	if len(words) == 1 && strings.HasSuffix(text, ".") {
		return false // *test.*
	}
	return !slices.ContainsFunc([]string{words[0], words[len(words)-1]}, func(word string) bool {
		if strings.Contains(word, "`") {
			return false
		}
		word = strings.Trim(word, `"“”.,;:!?()*。！？`)
		return word == "" || strings.ContainsFunc(word, func(r rune) bool {
			return r == '_' || !inName(r) && !strings.ContainsRune("-'’", r)
		})
	})
}

// likeGlobs reports whether the stars around text may stand for folders, as in **/vendor/**.
func likeGlobs(text string) bool {
	starts, ends := strings.HasPrefix(text, "/") || strings.HasPrefix(text, "."), strings.HasSuffix(text, "/")
	first, _, spaced := strings.Cut(text, " ")
	return ends && (starts || spaced) || starts && strings.Contains(first, "*")
}

func inName(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.M, unicode.N) }

func isOpening(r rune) bool { return unicode.In(r, unicode.Ps, unicode.Pi) }

// unspaced reports whether r is of a script in which no space parts a word from its neighbours.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao,
		unicode.Khmer, unicode.Myanmar) || strings.ContainsRune("ー，。、：；！？）」』》】", r)
}
