package tui

import (
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/tui/internal/live"
	"magi/tui/internal/text"
)

func TestStatusLineDropsTheLeastImportantFirst(t *testing.T) {
	m := &model{session: &live.Session{State: agentproto.State{
		SessionID: "s", Mode: agentproto.ModeAsk,
		Selection: agentproto.Selection{Provider: "claude", Model: "opus", RequestedEffort: "high"},
		Tasks:     []agentproto.Task{{State: agentproto.WorkRunning}}, Run: &agentproto.Run{},
		Usage: agentproto.Usage{ContextTokens: 34, ContextWindow: 100, CostUSD: 0.42, Windows: []agentproto.UsageWindow{
			{Name: "5h", UsedPercent: 93}, {Name: "7d", UsedPercent: 12}, {Name: "past", UsedPercent: 100, ResetAt: time.Unix(1, 0)},
		}},
	}}}
	for width, want := range map[int]string{
		120: "claude/opus · high · ask context 34% · 5h 93% · 7d 12% · $0.42 1 task · ctrl+c stop · ? help",
		80:  "claude/opus · high · ask context 34% · 5h 93% · $0.42 1 task · ctrl+c stop",
		55:  "claude/opus · ask context 34% · 5h 93% 1 task",
		30:  "claude/opus · ask 1 task",
	} {
		line := text.Unstyled(m.statusLine(width))
		if got := strings.Join(strings.Fields(line), " "); got != want || text.Width(line) > width {
			t.Errorf("at %d: %q, want %q", width, line, want)
		}
	}
}
