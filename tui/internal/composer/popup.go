package composer

import (
	"slices"
	"strings"

	"magi/tui/internal/editor"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// popupRows is enough to choose from without hiding the conversation.
const popupRows = 8

// Sources supply the completions.
type Sources struct {
	// Commands returns every slash command.
	Commands func() []Completion
	// Files calls found later, on the loop, with the paths that match.
	Files func(query string, found func(paths []string))
}

// Completion is something that the word at the caret may become.
type Completion struct {
	Text   string // with its / or @
	Detail string
}

type popup struct {
	sources Sources
	list    widget.List
	word    string // being completed; empty while closed
	items   []Completion
	stale   bool // the items are for an earlier word
	tabbed  bool // Tab came while they were, and waits for the right ones
	asking  bool // one search for files at a time, so that typing builds no backlog
}

func (p *popup) close() { p.word, p.items, p.tabbed = "", nil, false }

func (p *popup) update(e *editor.Editor) {
	word, first := e.Word()
	switch {
	case word == p.word:
	case first && strings.HasPrefix(word, "/"):
		p.word, p.items, p.stale, p.list.Index = word, matching(p.sources.Commands(), word), false, 0
	case strings.HasPrefix(word, "@"):
		p.word, p.stale, p.tabbed = word, true, false
		p.findFiles(e)
	default:
		p.close()
	}
}

// matching puts the command itself first, then those that begin with the word,
// then those that contain it.
func matching(commands []Completion, word string) []Completion {
	rank := func(c Completion) int {
		return slices.Index([]bool{c.Text == word, strings.HasPrefix(c.Text, word), strings.Contains(c.Text, word[1:])}, true)
	}
	commands = slices.DeleteFunc(commands, func(c Completion) bool { return rank(c) < 0 })
	slices.SortStableFunc(commands, func(a, b Completion) int { return rank(a) - rank(b) })
	return commands
}

func (p *popup) findFiles(e *editor.Editor) {
	if p.asking {
		return
	}
	word := p.word
	p.asking = true
	p.sources.Files(word[1:], func(paths []string) {
		if p.asking = false; !strings.HasPrefix(p.word, "@") {
			return
		}
		p.items, p.list.Index = nil, 0
		for _, path := range paths {
			if strings.ContainsAny(path, " \t") {
				path = `"` + path + `"`
			}
			p.items = append(p.items, Completion{Text: "@" + path})
		}
		if p.stale = word != p.word; p.stale {
			p.findFiles(e)
		} else if p.tabbed && len(p.items) > 0 {
			p.complete(e, p.items[0].Text)
		}
	})
}

func (p *popup) key(k term.Key, e *editor.Editor) bool {
	if p.tabbed = p.word != "" && p.stale && keys.Complete.Has(k); p.tabbed || len(p.items) == 0 {
		return p.tabbed
	}
	chosen := p.items[min(p.list.Index, len(p.items)-1)].Text
	switch isCommand := chosen[0] == '/'; {
	case keys.Interrupt.Has(k):
		p.items = nil
	case keys.Send.Has(k) && isCommand:
		// A command that merely contains the word is no safe guess.
		if strings.HasPrefix(chosen, p.word) || p.list.Index > 0 {
			e.ReplaceWord(chosen)
		}
		p.close()
		return false
	case keys.Send.Has(k) && (p.stale || chosen == p.word):
		return false
	case keys.Send.Has(k), keys.Complete.Has(k):
		p.complete(e, chosen)
	default:
		return p.list.Key(k, len(p.items))
	}
	return true
}

func (p *popup) complete(e *editor.Editor, chosen string) {
	if !strings.HasSuffix(chosen, "/") {
		chosen += " "
	}
	e.ReplaceWord(chosen)
	p.update(e)
}

func (p *popup) position() string { return p.list.Position(len(p.items)) }

func (p *popup) view(width, height int) []string {
	column := 0
	for _, item := range p.items {
		column = max(column, text.Width(text.Excerpt(item.Text)))
	}
	room := width - 2*widget.RowWidth - 1
	lines := p.list.View(len(p.items), min(popupRows, height), func(i int) string {
		name, detail := text.Excerpt(p.items[i].Text), text.Excerpt(p.items[i].Detail)
		if detail == "" {
			return text.TruncateLeft(name, room)
		}
		return text.Truncate(text.Pad(name, min(column, room/2))+"  "+theme.Muted.Render(detail), room)
	})
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}
