package acp

import (
	"magi/agentproto"
	"magi/internal/agent"
)

// The protocol has no turn without a prompt, but agents do go on after their
// reply, and after a cancellation. Such work is shown as a turn of its own.

// wake makes sure that there is a turn for what the agent does. It reports false
// before the first prompt, when all that comes is the history, replayed by a load.
func (t *translator) wake(reason string) bool {
	if t.turn == nil && t.prompted {
		t.turn = newTurn(t.newID("wake-"))
		t.turn.unprompted, t.turn.progressed = true, true
		t.emit(agent.Woke{TurnID: t.turn.id, Reason: reason})
		t.supervise(t.turn)
	}
	return t.turn != nil
}

// rest ends such a turn. The commands that it leaves running become tasks.
func (t *translator) rest() {
	turn := t.turn
	if turn == nil || !turn.unprompted {
		return
	}
	end := agent.TurnEnded{TurnID: turn.id, Outcome: agentproto.Completed}
	if turn.isInterrupted() {
		end.Outcome = agentproto.Cancelled
	}
	if turn.failure != nil {
		end.Outcome, end.Failure = agentproto.Failed, turn.failure
	}
	for id, c := range t.calls {
		if c.Kind == agentproto.ToolCommand && !c.waiting && !c.declined {
			t.beginTask(c, &background{agentID: id})
			t.emit(c.Tool)
		}
	}
	t.closeTurn()
	t.emit(end)
}
