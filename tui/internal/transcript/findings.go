package transcript

import (
	"slices"

	"magi/agentproto"
	"magi/tui/internal/markdown"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// findings are what a reviewer answered.
type findings struct {
	task agentproto.Task
	doc  markdown.Doc
}

func newFindings(task agentproto.Task) *findings {
	f := &findings{task: task}
	f.doc.Append(task.Findings)
	return f
}

func (f *findings) hidden() bool    { return false }
func (f *findings) texts() []string { return []string{f.task.Findings} }

func (f *findings) document(bool) (doc *markdown.Doc, aside bool) { return &f.doc, false }

func (f *findings) draw(l look) []string {
	title := stateMark(f.task.State) + " " + theme.Title.Render("Review by "+text.Excerpt(l.Catalog.Provider(f.task.Reviewer)))
	return []string{text.Spread(title, text.Join(ending(f.task.State, nil), elapsed(f.task.StartedAt, f.task.EndedAt)), l.width), ""}
}

// Findings returns the review that ended since the person's last prompt, if one did and went well.
func (t *Transcript) Findings() (review agentproto.Task, ok bool) {
	for _, b := range slices.Backward(t.blocks) {
		switch it := b.item.(type) {
		case *findings:
			return it.task, it.task.State == agentproto.WorkCompleted
		case *prompt:
			if it.TaskID == "" {
				return review, false
			}
		}
	}
	return review, false
}
