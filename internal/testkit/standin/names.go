package standin

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// names swaps the paths and addresses of this run for their names in a recording, and back.
type names struct{ general, particular *strings.Replacer }

func newNames(config Config, dir string) names {
	known := map[string]string{
		dir: "$CWD", url.QueryEscape(dir): "$ESCAPED_CWD",
		config.Root: "$ROOT", filepath.Base(config.Root): "$SANDBOX",
		// Claude Code names a folder of its own after the project.
		strings.ReplaceAll(dir, "/", "-"): "$DASHED_CWD",
	}
	maps.Copy(known, config.Names)
	var general, particular []string
	for _, text := range slices.SortedFunc(maps.Keys(known), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		general, particular = append(general, text, known[text]), append(particular, known[text], text)
	}
	return names{strings.NewReplacer(general...), strings.NewReplacer(particular...)}
}

// selfPath is how magi names its own binary on Linux.
var selfPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/proc/\d+/exe`) })

// MagiName is what Config.Names should call the magi binary.
const MagiName = "$MAGI"

func (n names) generalize(text string) string {
	return selfPath().ReplaceAllLiteralString(n.general.Replace(text), MagiName)
}

// longWord matches what may be an id. Shorter words are too likely to be the name of something.
var longWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w-]{16,}`) })

// ids maps the ids that magi made up in the recording to those that it makes up now.
type ids struct {
	magis map[string]bool // the long words that magi was the first to use
	now   map[string]string
}

func newIDs(tracks ...track) *ids {
	magis := map[string]bool{}
	for _, e := range slices.Concat(tracks...) {
		for _, word := range longWord().FindAllString(e.content(), -1) {
			if _, seen := magis[word]; !seen {
				// The session's folder can reach the agent by a variable, which is not recorded.
				magis[word] = e.fromMagi() || strings.Contains(e.content(), "/state/sessions/"+word)
			}
		}
	}
	return &ids{magis: magis, now: map[string]string{}}
}

// match reports whether magi has sent what was recorded, and if so learns its new ids.
func (m *ids) match(recorded, sent entry) bool {
	was, is := recorded.content(), sent.content()
	if recorded.Kind != sent.Kind || longWord().ReplaceAllString(was, "\x00") != longWord().ReplaceAllString(is, "\x00") {
		return false
	}
	now, words := maps.Clone(m.now), longWord().FindAllString(is, -1)
	for i, old := range longWord().FindAllString(was, -1) {
		word := words[i]
		if known, ok := now[old]; ok {
			if word != known {
				return false
			}
			continue
		}
		if word != old && (!m.magis[old] || !looksRandom(old, word) || slices.Contains(slices.Collect(maps.Values(now)), word)) {
			return false
		}
		now[old] = word
	}
	m.now = now
	return true
}

// looksRandom tells two ids of one sort from two long names, such as those of methods.
func looksRandom(a, b string) bool { return len(a) == len(b) && strings.ContainsAny(a+b, "0123456789") }

// translate puts today's ids into something that the agent said.
func (m *ids) translate(text string) string {
	return longWord().ReplaceAllStringFunc(text, func(word string) string { return cmp.Or(m.now[word], word) })
}
