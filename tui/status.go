package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"magi/agentproto"
	"magi/internal/plaintext"
	"magi/tui/internal/keys"
	"magi/tui/internal/text"
	"magi/tui/internal/theme"
	"magi/tui/internal/widget"
)

// worth says which part of the status line goes first when it is too long.
type worth int

const (
	helpWorth worth = iota
	windowWorth
	costWorth
	effortWorth
	stopWorth
	contextWorth
	warningWorth
	modelWorth
	tasksWorth
	callingWorth
	modeWorth
)

type segment struct {
	text  string
	worth worth
}

var modeStyles = map[agentproto.Mode]theme.Style{
	agentproto.ModePlan: theme.Cyan, agentproto.ModeEdits: theme.Green, agentproto.ModeAuto: theme.Yellow | theme.Bold,
}

func (m *model) statusLine(width int) string {
	if time.Now().Before(m.quitUntil) {
		m.loop.RedrawAt(m.quitUntil)
		return " " + widget.Hints(keys.Stop.To("again to quit"))
	}
	if m.session.State.SessionID == "" {
		return " " + theme.Muted.Render("connecting…")
	}
	return " " + fit([3][]segment{m.settings(width), usage(m.session.State.Usage), m.work()}, width-2)
}

// fit spreads three groups over a line, dropping segments until they fit.
func fit(groups [3][]segment, width int) string {
	const gap = 3
	for least := helpWorth; ; least++ {
		var parts [3]string
		free := width
		for i, group := range groups {
			for _, s := range group {
				if s.worth >= least {
					parts[i] = text.Join(parts[i], s.text)
				}
			}
			free -= text.Width(parts[i])
		}
		if free >= 2*gap || free >= gap && parts[1] == "" || least == modeWorth {
			return parts[0] + lipgloss.PlaceHorizontal(text.Width(parts[1])+free, lipgloss.Center, parts[1]) + parts[2]
		}
	}
}

func (m *model) settings(width int) []segment {
	selection, mode := m.session.State.Selection, m.session.Mode()
	name := text.Excerpt(m.session.Providers.Model(selection.Provider, selection.Model))
	segments := []segment{{text.Truncate(name, width/2), modelWorth}}
	if effort := selection.RequestedEffort; effort != agentproto.DefaultEffort {
		segments = append(segments, segment{text.Excerpt(effort), effortWorth})
	}
	return append(segments, segment{modeStyles[mode].Render(text.Excerpt(string(mode))), modeWorth})
}

func usage(u agentproto.Usage) (segments []segment) {
	gauge := func(name string, percent float64, w worth) segment {
		reading := fmt.Sprintf("%s %.0f%%", name, percent)
		if percent >= widget.NearlyFull {
			return segment{theme.Warning.Render(reading), warningWorth}
		}
		return segment{theme.Muted.Render(reading), w}
	}
	switch {
	case u.ContextWindow > 0:
		segments = append(segments, gauge("context", 100*float64(u.ContextTokens)/float64(u.ContextWindow), contextWorth))
	case u.ContextTokens >= 1000:
		segments = append(segments, segment{theme.Muted.Render(fmt.Sprintf("context %dk", u.ContextTokens/1000)), contextWorth})
	}
	for _, w := range u.Windows {
		if w.ResetAt.IsZero() || time.Now().Before(w.ResetAt) {
			segments = append(segments, gauge(text.Excerpt(w.Name), w.UsedPercent, windowWorth))
		}
	}
	return append(segments, segment{theme.Muted.Render(plaintext.Cost(u.CostUSD)), costWorth})
}

func (m *model) work() []segment {
	s := m.session
	segments := []segment{{widget.Hints(keys.Help.To("help")), helpWorth}}
	if s.Pending() {
		segments = slices.Insert(segments, 0, segment{widget.Hints(keys.Stop.To("stop")), stopWorth})
	}
	if n := len(s.State.RunningTasks()); n > 0 {
		tasks := plaintext.Count(n, "task")
		if !s.InTurn() {
			tasks += " still running"
		}
		segments = slices.Insert(segments, 0, segment{theme.Accent.Render(tasks), tasksWorth})
	}
	if calling := m.calling(); calling != "" {
		style := theme.Accent
		if s.Calling[0].Host.State == agentproto.Waiting {
			style = theme.Warning | theme.Bold
		}
		segments = slices.Insert(segments, 0, segment{keys.Attend.Name() + " " + style.Render(calling), callingWorth})
	}
	return segments
}

// calling says what the other sessions call for, as in "1 needs you, 2 finished".
func (m *model) calling() string {
	counts := map[agentproto.Activity]int{}
	for _, entry := range m.session.Calling {
		counts[entry.Host.State]++
	}
	var parts []string
	for _, call := range []struct {
		state     agentproto.Activity
		one, many string
	}{{agentproto.Waiting, "needs you", "need you"}, {agentproto.Idle, "finished", "finished"}, {agentproto.Limited, "limited", "limited"}} {
		if n := counts[call.state]; n == 1 {
			parts = append(parts, "1 "+call.one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprint(n, " ", call.many))
		}
	}
	return strings.Join(parts, ", ")
}
