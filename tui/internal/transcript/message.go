package transcript

import (
	"slices"
	"strings"

	"magi/agentproto"
	"magi/tui/internal/markdown"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

const (
	// promptRows is how much of a long prompt shows while it is folded.
	promptRows = 8

	thoughtMark = "∴"
)

// A prompt is what the person said, or what magi told the agent of a delegated task.
type prompt struct{ agentproto.InputPersisted }

func (p *prompt) hidden() bool    { return false }
func (p *prompt) texts() []string { return []string{p.Text} }

func (p *prompt) draw(l look) []string {
	if p.TaskID != "" {
		title := theme.Muted.Render(theme.Prompt + " A delegated task reported to the agent")
		return append([]string{title}, hang(prose(p.Text, l.indented(), noteRows, theme.Muted))...)
	}
	rows := prose(p.Text, l.indented(), promptRows, theme.Title)
	for _, path := range slices.Concat(p.Images, p.Files) {
		rows = append(rows, theme.Muted.Render("attached "+text.TruncateLeft(text.Excerpt(l.relative(path)), l.indented().width-len("attached "))))
	}
	for _, why := range p.Unattached {
		rows = append(rows, prose("not attached: "+why, l.indented(), noteRows, theme.Warning)...)
	}
	if p.Steered {
		rows = append(rows, theme.Muted.Render("steered into the running turn"))
	}
	return text.Hang(rows, (theme.Accent|theme.Bold).Render(theme.Prompt)+" ", indent)
}

// A message is an answer or reasoning.
type message struct {
	doc       *markdown.Doc
	reasoning bool
	whole     bool // it was reconciled, so no earlier page has more of it
	final     bool
	parts     partial
}

func (m *message) source() string {
	if m.doc == nil {
		return ""
	}
	return m.doc.Source()
}

func (m *message) hidden() bool    { return strings.TrimSpace(m.source()) == "" }
func (m *message) texts() []string { return []string{m.source()} }

func (m *message) append(s string) {
	if m.doc == nil {
		m.doc = new(markdown.Doc)
	}
	m.doc.Append(s)
}

func (m *message) reconcile(r agentproto.MessageReconcile) {
	if whole, ok := m.parts.add(r.Part, r.LastPart, r.Text); ok {
		m.set(whole)
		m.final = !r.Partial
	}
}

// set replaces the text, and keeps what is drawn if, as usual, the text only goes on.
func (m *message) set(whole string) {
	rest, ok := strings.CutPrefix(whole, m.source())
	if !ok {
		m.doc = nil
	}
	m.append(rest)
	m.whole = true
}

func (m *message) join(rest *message) {
	m.final, m.parts = rest.final, rest.parts
	if rest.whole {
		m.set(rest.source())
	} else {
		m.append(rest.source())
	}
}

func (m *message) document(open bool) (doc *markdown.Doc, aside bool) {
	if m.reasoning && !open {
		return nil, false
	}
	return m.doc, m.reasoning
}

// draw gives folded reasoning one row: its latest line while it streams, and then its first.
func (m *message) draw(l look) []string {
	const style = theme.Muted | theme.Italic
	if !m.reasoning {
		return nil
	}
	if l.open {
		return []string{style.Render(thoughtMark + " Thinking")}
	}
	line := strings.TrimSpace(m.source())
	if m.final {
		line, _, _ = strings.Cut(line, "\n")
	} else {
		line = line[strings.LastIndexByte(line, '\n')+1:]
	}
	line = text.Unstyled(strings.Join(markdown.Render(text.Excerpt(line), text.RowBytes), " "))
	return []string{style.Render(thoughtMark + " Thinking" + theme.Separator + line)}
}

// partial gathers a text that comes in numbered parts.
type partial []string

// add returns the text once its last part is there.
func (p *partial) add(part int, last bool, s string) (string, bool) {
	if part == 0 {
		*p = nil
	}
	if *p = append(*p, s); !last {
		return "", false
	}
	whole := strings.Join(*p, "")
	*p = nil
	return whole, true
}
