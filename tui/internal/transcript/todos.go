package transcript

import (
	"fmt"
	"slices"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// todos is the agent's checklist. While it has open items it is pinned below the transcript, and
// shows here only when all is expanded.
type todos struct{ items []agentproto.Todo }

func (t *todos) hidden() bool    { return len(t.items) == 0 }
func (t *todos) texts() []string { return nil }

func (t *todos) draw(l look) []string {
	rows := []string{theme.Bullet + " " + theme.Title.Render("To do")}
	for _, todo := range t.items {
		mark, style := todoLook(todo)
		item := styled(text.Wrap(plaintext.Line(todo.Text), l.indented().indented().width), style)
		rows = append(rows, text.Hang(item, indent+mark+" ", indent+indent)...)
	}
	return rows
}

func todoLook(todo agentproto.Todo) (mark string, style theme.Style) {
	switch todo.State {
	case agentproto.TodoDone:
		return theme.Success.Render(theme.Done), theme.Muted
	case agentproto.TodoActive:
		return theme.Accent.Render(theme.Running), theme.Title
	default:
		return theme.Pending, theme.Plain
	}
}

func isOpen(todo agentproto.Todo) bool { return todo.State != agentproto.TodoDone }

// OpenTodos draws what is left of a checklist in at most height rows, or nothing if all is done.
func OpenTodos(items []agentproto.Todo, width, height int) []string {
	left := slices.DeleteFunc(slices.Clone(items), func(todo agentproto.Todo) bool { return !isOpen(todo) })
	shown := min(len(left), height-1)
	if shown <= 0 {
		return nil
	}
	note := fmt.Sprintf("%d of %d done", len(items)-len(left), len(items))
	if shown < len(left) {
		note += theme.Separator + keys.Expand.Name()
	}
	rows := []string{text.Heading("To do", note, width)}
	active := slices.IndexFunc(left, func(todo agentproto.Todo) bool { return todo.State == agentproto.TodoActive })
	first := max(0, min(active, len(left)-shown))
	for _, todo := range left[first : first+shown] {
		mark, style := todoLook(todo)
		rows = append(rows, text.Truncate(mark+" "+style.Render(text.Excerpt(todo.Text)), width))
	}
	return rows
}
