package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"magi/internal/plaintext"
	"magi/tui/internal/dialog"
	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/widget"
)

func (m *model) help() {
	var tables []dialog.Table
	for group := range keys.Reviewing { // that pane has a help of its own
		tables = append(tables, dialog.KeyTable(group, m.session.Plain()))
	}
	commands := dialog.Table{Title: "Commands"}
	if !m.session.Plain() {
		commands.Rows = [][2]string{{"@PATH", "complete a file; attach an image"}, {"!COMMAND", "run it in the shell"}}
	}
	for _, c := range m.usableCommands() {
		commands.Rows = append(commands.Rows, [2]string{c.usage(), c.does})
	}
	tables = slices.Insert(tables, 1, commands)
	m.dialogs.Page("Help", func(width int) []string { return dialog.Columns(tables, width) })
}

func (m *model) showStatus() {
	state, usage := m.session.State, m.session.State.Usage
	var s dialog.Table
	add := func(name, value string) {
		if value != "" {
			s.Rows = append(s.Rows, [2]string{name, value})
		}
	}
	provider := m.session.Provider(state.Selection.Provider)
	add("session", state.SessionID)
	add("folder", state.Origin.Cwd)
	add("agent", strings.TrimSpace(provider.Name+" "+provider.Version))
	add("native id", nativeID(state))
	add("model", m.session.Providers.Model(state.Selection.Provider, state.Selection.Model))
	add("effort", state.Selection.RequestedEffort)
	add("mode", string(state.Mode))
	add("allowed", strings.Join(state.Grants, "\n"))
	if usage.InputTokens+usage.OutputTokens > 0 {
		add("tokens", fmt.Sprintf("%d in, %d of them cached; %d out", usage.InputTokens, usage.CachedTokens, usage.OutputTokens))
	}
	if usage.ContextWindow > 0 {
		add("context", fmt.Sprintf("%d of %d tokens", usage.ContextTokens, usage.ContextWindow))
	}
	add("cost", plaintext.Cost(usage.CostUSD))
	for _, w := range usage.Windows {
		used := text.Unstyled(widget.Gauge(w.UsedPercent)) + " used"
		if !w.ResetAt.IsZero() {
			used += "; resets " + text.Clock(w.ResetAt, time.Now())
		}
		add(text.Excerpt(w.Name)+" limit", used)
	}
	if host := m.session.Info.Host; host != nil {
		add("config", host.ConfigPath)
		add("magi", cmp.Or(host.Version, "unknown version"))
	}
	m.dialogs.Page("Status", s.Draw)
}
