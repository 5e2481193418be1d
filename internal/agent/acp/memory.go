package acp

import (
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
)

// memory is what a new process needs to know of the conversation.
type memory struct {
	Session sdk.SessionId `json:"session"`
	// CostUSD is the total as last reported, which goes on in a resumed session.
	CostUSD float64 `json:"cost_usd"`
	// Held are the latest messages that are in the agent's history. Only a turn's
	// end settles that, and after a Stop or a crash the host does not hear of it.
	Held []string `json:"held"`
	// Untold is what the model is to be told with the next prompt.
	Untold string `json:"untold"`

	dir string
}

func recall(dir string, session sdk.SessionId) memory {
	m := agent.Recall[memory](dir)
	if m.Session != session {
		m = memory{Session: session}
	}
	m.dir = dir
	return m
}

func (m memory) save() { agent.Remember(m.dir, m) }

// sort divides messages into those that the agent has, and those that it lacks.
func (m memory) sort(messages []agentproto.Message) (held []string, fresh []agentproto.Message) {
	for _, message := range messages {
		if slices.Contains(m.Held, message.MessageID) {
			held = append(held, message.MessageID)
		} else {
			fresh = append(fresh, message)
		}
	}
	return held, fresh
}

// progress notes that the agent is at work on the prompt, and so has it.
func (t *translator) progress() {
	if !t.turn.progressed {
		t.turn.progressed = true
		t.keepPrompt()
	}
}

func (t *translator) keepPrompt() {
	t.memory.Held = slices.Concat(t.turn.held, t.turn.messageIDs)
	t.memory.save()
}

// losePrompt follows a turn that left no trace in the history. The host sends
// its messages again, but takes its preface for told once it has seen an answer.
func (t *translator) losePrompt() {
	untold := t.turn.untold
	if t.turn.progressed && t.turn.preface != "" {
		untold += t.turn.preface + "\n\n"
	}
	t.memory.Held, t.memory.Untold = t.turn.held, untold+t.memory.Untold
	t.memory.save()
}
