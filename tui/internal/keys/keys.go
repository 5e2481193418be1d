// Package keys is the one table of key bindings. The help and every hint are
// drawn from it, so no key can be bound and go unmentioned, or be misnamed.
package keys

import (
	"cmp"
	"fmt"

	"github.com/charmbracelet/bubbles/key"
)

// Group is a heading of the help.
type Group int

// The groups, in the order of the help.
const (
	Working Group = iota
	Reading
	Writing
	Choosing
	Reviewing
	groups
)

func (g Group) String() string {
	return [groups]string{"Working", "Reading", "Writing", "In lists and panels", "In the review pane"}[g]
}

// Binding is one action and the keys for it.
type Binding struct {
	key.Binding
	NeedsHost bool // it does nothing on a plain backend
}

// Has reports whether k is one of the binding's keys.
func (b Binding) Has(k fmt.Stringer) bool { return key.Matches(k, b.Binding) }

// Name is the key by which hints call the binding.
func (b Binding) Name() string { return b.Help().Key }

// Direction returns -1 if k is a key of back, 1 if it is one of on, and otherwise 0.
func Direction(k fmt.Stringer, back, on Binding) int {
	switch {
	case back.Has(k):
		return -1
	case on.Has(k):
		return 1
	}
	return 0
}

// A Hint says what a key does at the moment.
type Hint = key.Binding

// To returns a hint for the binding, such as "esc close".
func (b Binding) To(does string) Hint { return Typed(b.Name(), does) }

// Either returns one hint for two opposite bindings, such as "↑↓ choose".
func Either(a, b Binding, does string) Hint {
	if arrows[a.Keys()[0]] != "" {
		return Typed(a.Name()+b.Name(), does)
	}
	return Typed(a.Name()+"/"+b.Name(), does)
}

// Typed returns a hint for something that is typed, such as a command.
func Typed(text, does string) Hint {
	return key.NewBinding(key.WithKeys(text), key.WithHelp(text, does))
}

var arrows = map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→"}

// Table holds every binding, by group.
var Table [groups][]Binding

func bind(group Group, does string, keys ...string) Binding {
	b := Binding{Binding: key.NewBinding(key.WithKeys(keys...), key.WithHelp(cmp.Or(arrows[keys[0]], keys[0]), does))}
	Table[group] = append(Table[group], b)
	return b
}

func bindHost(group Group, does string, keys ...string) Binding {
	bind(group, does, keys...)
	b := &Table[group][len(Table[group])-1]
	b.NeedsHost = true
	return *b
}

// The bindings.
var (
	Send       = bind(Working, "send; during a turn, steer", "enter")
	Complete   = bind(Working, "complete; during a turn, queue", "tab")
	TakeBack   = bindHost(Working, "edit the last queued message", "alt+up")
	Interrupt  = bind(Working, "close; interrupt; twice, rewind", "esc")
	Stop       = bind(Working, "stop everything; twice, quit", "ctrl+c")
	Leave      = bind(Working, "leave; work goes on", "ctrl+d")
	Model      = bind(Working, "agent, model and effort", "alt+p")
	Mode       = bindHost(Working, "next mode", "shift+tab")
	Tasks      = bindHost(Working, "tasks", "ctrl+t")
	Sessions   = bind(Working, "sessions", "ctrl+s")
	Attend     = bindHost(Working, "go to the session that needs you", "ctrl+q", "alt+n")
	Background = bindHost(Working, "send the command to the background", "ctrl+b")
	Review     = bindHost(Working, "review the changes", "ctrl+x")
	Suspend    = bind(Working, "suspend", "ctrl+z")
	Help       = bind(Working, "this help", "?", "f1")

	PageUp     = bind(Reading, "page up", "pgup")
	PageDown   = bind(Reading, "page down", "pgdown")
	ScrollUp   = bind(Reading, "line up", "shift+up")
	ScrollDown = bind(Reading, "line down", "shift+down")
	Top        = bind(Reading, "top", "ctrl+home", "alt+<")
	Bottom     = bind(Reading, "bottom", "ctrl+end", "alt+>")
	Expand     = bind(Reading, "expand output", "ctrl+o")
	Find       = bind(Reading, "find", "ctrl+f")
	Redraw     = bind(Reading, "redraw", "ctrl+l")

	Newline     = bind(Writing, "new line", "ctrl+j", "shift+enter", "alt+enter", "ctrl+enter")
	Up          = bind(Writing, "up; earlier prompt", "up", "ctrl+p")
	Down        = bind(Writing, "down; later prompt", "down", "ctrl+n")
	History     = bind(Writing, "search earlier prompts", "ctrl+r")
	Editor      = bind(Writing, "edit in $EDITOR", "ctrl+g")
	PasteImage  = bindHost(Writing, "attach the clipboard's image", "ctrl+v")
	Left        = bind(Writing, "left", "left", "ctrl+b")
	Right       = bind(Writing, "right", "right")
	WordLeft    = bind(Writing, "word left", "alt+b", "ctrl+left", "alt+left")
	WordRight   = bind(Writing, "word right", "alt+f", "ctrl+right", "alt+right")
	LineStart   = bind(Writing, "start of line", "ctrl+a", "home")
	LineEnd     = bind(Writing, "end of line", "ctrl+e", "end")
	Backspace   = bind(Writing, "delete back", "backspace", "ctrl+h", "shift+backspace")
	Delete      = bind(Writing, "delete forward", "delete")
	CutField    = bind(Writing, "cut back to a space", "ctrl+w")
	CutWord     = bind(Writing, "cut word back", "alt+backspace", "ctrl+backspace")
	CutNextWord = bind(Writing, "cut word forward", "alt+d", "ctrl+delete")
	CutToStart  = bind(Writing, "cut to start of line", "ctrl+u")
	CutToEnd    = bind(Writing, "cut to end of line", "ctrl+k")
	Yank        = bind(Writing, "put back what was cut", "ctrl+y")
	Undo        = bind(Writing, "undo", "ctrl+_", "ctrl+-", "ctrl+/", "ctrl+shift+-")

	Tick          = bind(Choosing, "tick an option", "space")
	Kill          = bindHost(Choosing, "kill the task", "x")
	Recheck       = bind(Choosing, "check the agents again", "ctrl+r")
	NewSession    = bind(Choosing, "new session", "ctrl+n")
	NewWorktree   = bindHost(Choosing, "new session in a worktree", "ctrl+t")
	RenameSession = bindHost(Choosing, "rename the session", "ctrl+r")
	StopSession   = bindHost(Choosing, "stop the session", "ctrl+k")
	DeleteSession = bindHost(Choosing, "delete the session", "ctrl+x")
	AllFolders    = bindHost(Choosing, "this folder or all", "tab")

	KeepAttempt     = bindHost(Choosing, "keep the race's attempt", "k")
	AttemptDiff     = bindHost(Choosing, "see the attempt's changes", "d")
	DiscardAttempts = bindHost(Choosing, "delete the race's attempts", "X")

	// Nothing is typed there, so the keys of less and vi are free.
	Comment       = bindHost(Reviewing, "comment, or edit the comment", "c", "enter")
	Range         = bindHost(Reviewing, "select lines; or shift+↑↓", "v", "V")
	Uncomment     = bindHost(Reviewing, "delete the comment", "x")
	AskReviewer   = bindHost(Reviewing, "have an agent review these", "r")
	NextFile      = bindHost(Reviewing, "next file", "tab")
	PreviousFile  = bindHost(Reviewing, "previous file", "shift+tab")
	PickFile      = bindHost(Reviewing, "go to a file", "f")
	NextHunk      = bindHost(Reviewing, "next hunk", "]")
	PreviousHunk  = bindHost(Reviewing, "previous hunk", "[")
	Search        = bindHost(Reviewing, "find", "/", "ctrl+f")
	NextMatch     = bindHost(Reviewing, "next match", "n")
	PreviousMatch = bindHost(Reviewing, "previous match", "N")
	EarlierRun    = bindHost(Reviewing, "the session, then earlier runs", "left")
	LaterRun      = bindHost(Reviewing, "later runs, then all uncommitted", "right")
	LineDown      = bindHost(Reviewing, "line down", "j")
	LineUp        = bindHost(Reviewing, "line up", "k")
	NextPage      = bindHost(Reviewing, "page down", "space", "pgdown")
	First         = bindHost(Reviewing, "top", "g", "home", "ctrl+home")
	Last          = bindHost(Reviewing, "bottom", "G", "end", "ctrl+end")
	Quit          = bindHost(Reviewing, "close", "q")
)
