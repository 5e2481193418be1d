package machine

import (
	"slices"
	"time"

	"magi/agentproto"
)

// withdrawTimeout gives up on an agent that does not say whether it has a message.
const withdrawTimeout = 2 * time.Second

// The two ways in which a message is not taken back. It is then sent as planned.
var (
	errTaken    = agentproto.Errorf(agentproto.CodeNotFound, "the agent already has that message")
	errNoAnswer = agentproto.Errorf(agentproto.CodeBusy, "the agent has not given the message back, so it stays in the queue")
)

// takeBack is a wish to take a queued message back, not yet answered.
type takeBack struct {
	messageID string
	askedIn   string // the turn whose agent was asked for it
	refused   bool
	giveUpAt  time.Time
}

// steers returns the queued messages that are meant for the open run.
func (m *Machine) steers() []agentproto.InputQueued {
	return slices.DeleteFunc(slices.Clone(m.state.Queue), func(q agentproto.InputQueued) bool { return !q.Steer })
}

// steer hands the turn's agent the messages that are meant for it. While it is
// starting they stay here, where they can be taken back at once.
func (m *Machine) steer() {
	if to, _ := m.agent(m.turn.agent); !to.ready {
		return
	}
	for _, entry := range m.state.Queue {
		if entry.Steer && !slices.Contains(m.turn.steered, entry.MessageID) {
			m.turn.steered = append(m.turn.steered, entry.MessageID)
			m.do(Steer{Agent: m.turn.agent, TurnID: m.turn.id, Message: entry.Message})
		}
	}
}

// unsteer leaves a message in the queue for a run of its own.
func (m *Machine) unsteer(messageID string) {
	if entry, ok := m.queued(messageID); ok && entry.Steer {
		entry.Steer = false
		m.emit(entry)
	}
}

func (m *Machine) notSteered(report NotSteered) {
	if report.TurnID == m.turn.id {
		m.turn.steered = slices.DeleteFunc(m.turn.steered, func(id string) bool { return id == report.MessageID })
		m.unsteer(report.MessageID)
	}
}

func (m *Machine) notWithdrawn(report NotWithdrawn) {
	for i, wish := range m.takeBacks {
		if wish.messageID == report.MessageID && report.TurnID == m.turn.id {
			m.takeBacks[i].refused = true
		}
	}
}

// TakeBack removes a queued message, if need be from the agent's hands too. One
// TookBack answers it, in the order of the calls for that message.
func (m *Machine) TakeBack(messageID string) {
	defer m.settle()
	m.takeBacks = append(m.takeBacks, takeBack{messageID: messageID, giveUpAt: m.Now().Add(withdrawTimeout)})
}

// answerTakeBacks answers those that can be, and asks the agent about the rest.
func (m *Machine) answerTakeBacks() {
	var open []takeBack
	for _, wish := range m.takeBacks {
		answer := TookBack{MessageID: wish.messageID}
		switch entry, queued := m.queued(wish.messageID); {
		case !queued:
			answer.Err = errTaken
		case !slices.Contains(m.turn.steered, wish.messageID):
			answer.Message = entry.Message
			m.emit(agentproto.InputRemoved{MessageID: wish.messageID})
			m.unhold(wish.messageID)
		case wish.refused:
			answer.Err = errTaken
		case m.due(wish.giveUpAt):
			answer.Err = errNoAnswer
		default:
			if wish.askedIn != m.turn.id {
				wish.askedIn = m.turn.id
				m.do(Withdraw{Agent: m.turn.agent, TurnID: m.turn.id, MessageID: wish.messageID})
			}
			open = append(open, wish)
			continue
		}
		m.do(answer)
	}
	m.takeBacks = open
}
