package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/catalog"
	"magi/tui/internal/keys"
	"magi/tui/internal/term"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// picker chooses an agent, a model and an effort.
type picker struct {
	stack  *Stack
	chosen func(catalog.Wish)
	query
	effort   string // as chosen with the arrows; else empty
	moved    bool   // the person has chosen a row, so a late catalog must not
	checking bool
}

// choice is a row: a model, or a provider that offers none.
type choice struct {
	provider *agentproto.Provider
	model    agentproto.Model
}

func (c choice) name() string {
	return strings.TrimSuffix(c.provider.ID+"/"+c.model.ID, "/")
}

func (c choice) usable() bool {
	return c.provider.Availability == agentproto.Available || c.provider.Availability == agentproto.Checking
}

// Picker opens the model picker.
func (s *Stack) Picker() {
	s.ChooseAgent(func(wish catalog.Wish) { s.session.Select(wish.Provider, wish.Model, wish.Effort) })
}

// ChooseAgent opens the model picker, and leaves acting on the choice to the caller.
func (s *Stack) ChooseAgent(chosen func(catalog.Wish)) { s.push(s.newPicker(chosen)) }

func (s *Stack) newPicker(chosen func(catalog.Wish)) *picker {
	p := &picker{stack: s, query: newQuery(), chosen: chosen}
	p.findSelected()
	s.session.ReadCatalog(false, p.findSelected)
	return p
}

func (p *picker) selected(c choice) bool {
	selection := p.stack.session.State.Selection
	return c.provider.ID == selection.Provider && c.model.ID == selection.Model
}

func (p *picker) findSelected() {
	if !p.moved {
		p.list.Index = max(0, slices.IndexFunc(p.choices(), p.selected))
	}
}

// choices lists what matches the query, with what is ready first.
func (p *picker) choices() []choice {
	var ready, unready []choice
	words := p.text()
	typedProvider, typedModel, _ := strings.Cut(strings.TrimSpace(words), "/")
	for _, provider := range p.stack.session.Providers {
		models, into := provider.Models, &ready
		if !(choice{provider: &provider}).usable() {
			models, into = nil, &unready
		}
		if len(models) == 0 {
			models = []agentproto.Model{{}}
		}
		// The default comes first, so that a provider's name and Enter pick it.
		if i := slices.IndexFunc(models, func(m agentproto.Model) bool { return m.ID == provider.DefaultModel }); i > 0 {
			models = slices.Concat(models[i:i+1], models[:i], models[i+1:])
		}
		for _, model := range models {
			if c := (choice{&provider, model}); widget.Matches(c.name()+" "+provider.Name+" "+model.Name, words) {
				*into = append(*into, c)
			}
		}
		listed := slices.ContainsFunc(models, func(m agentproto.Model) bool { return m.ID == typedModel })
		if provider.AnyModel && provider.ID == typedProvider && typedModel != "" && !listed {
			*into = append(*into, choice{&provider, agentproto.Model{ID: typedModel, Name: "as typed"}})
		}
	}
	return append(ready, unready...)
}

// efforts returns a model's efforts, and the one that Enter would take.
func (p *picker) efforts(c choice) (efforts []string, chosen int) {
	efforts = append([]string{agentproto.DefaultEffort}, c.model.Efforts...)
	return efforts, max(0, slices.Index(efforts, cmp.Or(p.effort, p.stack.session.State.Selection.RequestedEffort)))
}

func (p *picker) key(k term.Key) {
	p.moved = true
	choices := p.choices()
	if p.list.Index >= len(choices) {
		p.query.key(k, len(choices))
		return
	}
	c := choices[p.list.Index]
	efforts, effort := p.efforts(c)
	switch {
	case keys.Model.Has(k):
		p.stack.pop()
	case keys.Send.Has(k) && c.usable():
		p.stack.pop()
		p.chosen(catalog.Wish{Provider: c.provider.ID, Model: c.model.ID, Effort: efforts[effort]})
	case keys.Send.Has(k), keys.Recheck.Has(k):
		if !p.checking {
			p.checking = true
			p.stack.session.ReadCatalog(true, func() { p.checking = false })
		}
	case keys.Left.Has(k) && len(efforts) > 1:
		p.effort = efforts[max(0, effort-1)]
	case keys.Right.Has(k) && len(efforts) > 1:
		p.effort = efforts[min(len(efforts)-1, effort+1)]
	default:
		p.query.key(k, len(choices))
	}
}

// aboutRows is the fixed height of the text under the list, so that it holds still.
const aboutRows = 3

// listed draws the query and the choices, in at most height rows.
func (p *picker) listed(width, height int) widget.Pane {
	choices, column := p.choices(), 0
	for _, c := range choices {
		column = max(column, len(c.name()))
	}
	pane := p.query.view("Type to filter, or PROVIDER/MODEL for one that is not listed", width)
	pane.Add(p.list.View(len(choices), min(menuRows, height-1), func(i int) string {
		return p.row(choices[i], min(column, width*2/3), width-widget.RowWidth)
	})...)
	if len(choices) == 0 {
		pane.Add(theme.Muted.Render("  Nothing matches."))
	}
	return pane
}

func (p *picker) view(width, height int) widget.Pane {
	room, choices := width-widget.BoxWidth, p.choices()
	inner := p.listed(room, height-widget.BoxHeight-aboutRows-1)
	footer := widget.Hints(keys.Either(keys.Up, keys.Down, "model"), keys.Either(keys.Left, keys.Right, "effort"), keys.Send.To("use"), keys.Recheck.To("check again"), keys.Interrupt.To("close"))
	about := widget.Pane{Lines: []string{""}}
	if len(choices) > 0 {
		about.Add(p.about(choices[p.list.Index], room)...)
	}
	about.Fill(aboutRows + 1)
	inner.Stack(about)
	note := p.list.Position(len(choices))
	if p.checking {
		note = theme.Muted.Render("checking…")
	}
	return widget.Box{Title: theme.Title.Render("Agent and model"), Note: note, Footer: footer}.Around(inner, width)
}

// Readiness says in a word or two whether a provider can be used.
func Readiness(p agentproto.Provider) string {
	switch p.Availability {
	case agentproto.Available:
		return "ready"
	case agentproto.Checking:
		return "checking…"
	case agentproto.LoggedOut:
		return "logged out"
	case agentproto.NotInstalled:
		return "not installed"
	default:
		return "unavailable"
	}
}

func (p *picker) row(c choice, column, width int) string {
	var marks []string
	if left := time.Until(c.provider.LimitedUntil); left > 0 {
		marks = append(marks, theme.Warning.Render("limited "+text.Countdown(left)))
		p.stack.session.Loop.RedrawEvery(time.Second)
	}
	if windows := current(c.provider.Windows); len(windows) > 0 && c.model.ID == c.provider.DefaultModel {
		fullest := slices.MaxFunc(windows, func(a, b agentproto.SeenWindow) int { return cmp.Compare(a.UsedPercent, b.UsedPercent) })
		marks = append(marks, theme.Muted.Render(fmt.Sprintf("%s %.0f%%, %s", text.Excerpt(fullest.Name), fullest.UsedPercent, ago(fullest.SeenAt))))
	}
	if c.provider.Availability != agentproto.Available {
		marks = append(marks, theme.Muted.Render(Readiness(*c.provider)))
	}
	if p.selected(c) {
		marks = append(marks, theme.Success.Render(theme.Done+" in use"))
	}
	name, label := text.Pad(text.Excerpt(c.name()), column), c.model.Name
	if !c.usable() {
		name, label = theme.Muted.Render(name), c.provider.Name
	}
	if label == c.model.ID {
		label = ""
	}
	return text.Spread(name+"  "+theme.Muted.Render(text.Excerpt(label)), text.Join(marks...), width)
}

// current leaves out the windows that have begun anew since they were seen.
func current(windows []agentproto.SeenWindow) []agentproto.SeenWindow {
	return slices.DeleteFunc(slices.Clone(windows), func(w agentproto.SeenWindow) bool { return !w.ResetAt.IsZero() && time.Now().After(w.ResetAt) })
}

func ago(t time.Time) string {
	if since := Age(t); since != "now" {
		return since + " ago"
	}
	return "just now"
}

// about explains the chosen row.
func (p *picker) about(c choice, width int) (lines []string) {
	if efforts, chosen := p.efforts(c); len(efforts) > 1 {
		for i, effort := range efforts {
			efforts[i] = " " + text.Excerpt(effort) + " "
			if i == chosen {
				efforts[i] = (theme.Accent | theme.Bold).Render("[" + text.Excerpt(effort) + "]")
			}
		}
		lines = append(lines, theme.Muted.Render("effort ")+strings.Join(efforts, ""))
	}
	if windows := current(c.provider.Windows); len(windows) > 0 {
		var gauges []string
		for _, w := range windows {
			gauges = append(gauges, theme.Muted.Render(text.Excerpt(w.Name))+" "+widget.Gauge(w.UsedPercent))
		}
		oldest := slices.MinFunc(windows, func(a, b agentproto.SeenWindow) int { return a.SeenAt.Compare(b.SeenAt) })
		lines = append(lines, text.Spread(strings.Join(gauges, "   "), theme.Muted.Render("seen "+ago(oldest.SeenAt)), width))
	}
	switch last := p.stack.session.State.LastAgent; {
	case c.provider.Problem != "" || !c.usable():
		lines = append(lines, widget.Warning(cmp.Or(c.provider.Problem, c.provider.Name+" is "+Readiness(*c.provider)+"."), theme.Plain, width)...)
		if c.provider.Fix != "" {
			lines = append(lines, widget.Paragraph("To mend it: "+c.provider.Fix, theme.Plain, width)...)
		}
	case last != "" && last != c.provider.ID:
		lines = append(lines, widget.Paragraph(c.provider.Name+" will be sent a brief of this conversation.", theme.Muted, width)...)
	default:
		lines = append(lines, theme.Muted.Render(text.Excerpt(c.model.Description)))
	}
	return lines
}
