package dialog

import (
	"cmp"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
)

// History searches the prompts of the past, newest first.
func (s *Stack) History() {
	var items []item
	for _, d := range slices.Backward(s.draft.History()) {
		items = append(items, item{label: text.Excerpt(d.Text), search: d.Text, choose: func() { s.draft.Replace(d) }})
	}
	s.menu("Earlier prompts", items...).searches = true
}

// Copy copies the last answer, after asking which part if it has code blocks.
func (s *Stack) Copy() {
	part := func(name, source string) item {
		lines := plaintext.Count(strings.Count(strings.TrimSuffix(source, "\n"), "\n")+1, "line")
		return item{label: name, detail: lines, choose: func() { s.session.Copy(source, lines) }}
	}
	answer := s.session.Transcript.LastAnswer()
	items := []item{part("The whole answer", answer)}
	for _, block := range s.session.Transcript.CodeBlocks() {
		items = append(items, part(text.Excerpt(cmp.Or(block.Language, "code")+": "+block.Source), block.Source))
	}
	switch {
	case answer == "":
		s.session.Say("There is no answer to copy yet.")
	case len(items) == 1:
		items[0].choose()
	default:
		s.menu("Copy", items...)
	}
}

// modeHelp says what each mode allows.
var modeHelp = map[agentproto.Mode]string{
	agentproto.ModePlan:  "reads, and changes nothing",
	agentproto.ModeAsk:   "asks before edits and commands",
	agentproto.ModeEdits: "edits this folder; asks before commands",
	agentproto.ModeAuto:  "edits and runs commands without asking",
}

// Mode offers the modes.
func (s *Stack) Mode() { s.chooseMode("Mode", agentproto.Modes(), s.session.SetMode) }

// ChooseBuildMode offers the modes in which a plan can be carried out.
func (s *Stack) ChooseBuildMode(chosen func(agentproto.Mode)) {
	s.chooseMode("Build it in which mode?", agentproto.Modes()[1:], chosen)
}

func (s *Stack) chooseMode(title string, modes []agentproto.Mode, chosen func(agentproto.Mode)) {
	var items []item
	for _, mode := range modes {
		label := text.Pad(string(mode), len("edits  ")) + theme.Muted.Render(modeHelp[mode])
		items = append(items, item{label: label, choose: func() { chosen(mode) }})
	}
	s.menu(title, items...).list.Index = max(0, slices.Index(modes, s.session.Mode()))
}

// Effort offers the efforts of the selected model.
func (s *Stack) Effort() {
	selection := s.session.State.Selection
	if len(selection.PermittedEfforts) < 2 {
		s.session.Say("This model has no efforts to choose from. /model picks another.")
		return
	}
	var items []item
	for _, effort := range selection.PermittedEfforts {
		items = append(items, item{label: text.Excerpt(effort), choose: func() { s.session.Select("", "", effort) }})
	}
	s.menu("Effort", items...).list.Index = max(0, slices.Index(selection.PermittedEfforts, selection.RequestedEffort))
}
