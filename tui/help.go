package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

const (
	// helpColumn holds the longest entry but a few, which wrap.
	helpColumn = 56
	// helpKeys is how many of a binding's keys are named.
	helpKeys = 2
)

// section is a heading over names and their meanings.
type section struct {
	title string
	rows  [][2]string
}

func (s section) draw(width int) []string {
	indent := 0
	for _, row := range s.rows {
		indent = min(max(indent, text.Width(row[0])+2), width/2)
	}
	var lines []string
	if s.title != "" {
		lines = append(lines, theme.Title.Render(s.title))
	}
	for _, row := range s.rows {
		name := theme.Accent.Render(row[0])
		for _, line := range widget.Paragraph(row[1], theme.Plain, width-indent) {
			lines, name = append(lines, text.Pad(name, indent)+line), ""
		}
	}
	return lines
}

func (m *model) help() {
	var sections []section
	for group, bindings := range keys.Table {
		s := section{title: keys.Group(group).String()}
		for _, b := range bindings {
			if !m.session.Plain() || !b.NeedsHost {
				names := b.Keys()[:min(helpKeys, len(b.Keys()))]
				s.rows = append(s.rows, [2]string{strings.Join(names, " "), b.Help().Desc})
			}
		}
		sections = append(sections, s)
	}
	commands := section{title: "Commands"}
	if !m.session.Plain() {
		commands.rows = [][2]string{{"@PATH", "complete a file; attach an image"}, {"!COMMAND", "run it in the shell"}}
	}
	for _, c := range m.usableCommands() {
		commands.rows = append(commands.rows, [2]string{c.usage(), c.does})
	}
	sections = slices.Insert(sections, 1, commands)
	m.dialogs.Page("Help", func(width int) []string { return columns(sections, width) })
}

// columns puts each section at the foot of the shortest column.
func columns(sections []section, width int) (lines []string) {
	columns := make([][]string, max(1, min(width/helpColumn, len(sections))))
	width /= len(columns)
	for _, s := range sections {
		shortest := 0
		for i := range columns {
			if len(columns[i]) < len(columns[shortest]) {
				shortest = i
			}
		}
		columns[shortest] = slices.Concat(columns[shortest], s.draw(width-1), []string{""})
	}
	for i, column := range columns {
		for y, line := range column[:len(column)-1] {
			if y == len(lines) {
				lines = append(lines, "")
			}
			lines[y] += text.Spaces(i*width-text.Width(lines[y])) + line
		}
	}
	return lines
}

func (m *model) showStatus() {
	state, usage := m.session.State, m.session.State.Usage
	var s section
	add := func(name, value string) {
		if value != "" {
			s.rows = append(s.rows, [2]string{name, value})
		}
	}
	provider := m.session.Provider(state.Selection.Provider)
	add("session", state.SessionID)
	add("folder", state.Origin.Cwd)
	add("agent", strings.TrimSpace(provider.Name+" "+provider.Version))
	add("model", state.Selection.Model)
	add("effort", state.Selection.RequestedEffort)
	add("mode", string(state.Mode))
	add("allowed", strings.Join(state.Grants, "\n"))
	if usage.InputTokens+usage.OutputTokens > 0 {
		add("tokens", fmt.Sprintf("%d in, %d of them cached; %d out", usage.InputTokens, usage.CachedTokens, usage.OutputTokens))
	}
	if usage.ContextWindow > 0 {
		add("context", fmt.Sprintf("%d of %d tokens", usage.ContextTokens, usage.ContextWindow))
	}
	add("cost", cost(usage))
	for _, w := range usage.Windows {
		used := fmt.Sprintf("%.0f%% used", w.UsedPercent)
		if !w.ResetAt.IsZero() {
			used += "; resets " + text.Clock(w.ResetAt, time.Now())
		}
		add(text.Excerpt(w.Name)+" limit", used)
	}
	if host := m.session.Info.Host; host != nil {
		add("config", host.ConfigPath)
		add("magi", cmp.Or(host.Version, "unknown version"))
	}
	m.dialogs.Page("Status", s.draw)
}
