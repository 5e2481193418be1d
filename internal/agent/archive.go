package agent

import (
	"context"
	"time"

	"magi/agentproto"
	"magi/internal/proc"
)

// Archive is a Driver whose agent has a terminal of its own, and keeps that terminal's conversations.
// Its methods call no model, run no project's code and never write to a conversation.
type Archive interface {
	// Conversations lists those that took place in a folder, in any order. The caller sets their Provider.
	Conversations(ctx context.Context, from Reading) ([]agentproto.Native, error)
	// Replay tells one of them, from its start, as far as it can be read. Tell takes:
	//
	//   - InputPersisted, with Text alone. It begins a turn, unless it is Steered.
	//   - MessageReconcile, Tool, Todos, Usage and Notice, as Options.Emit does.
	//   - ApprovalResolved, for a plan or for answered questions. It replaces the running Tool whose id it has.
	//   - TurnEnded, with no id. Its Mark is set for a failed turn too: the copy must have the prompt.
	Replay(ctx context.Context, from Reading, id string, tell Tell) error
	// StoreFiles names files that change whenever the list does, if listing is costly.
	StoreFiles() []string
	// TerminalArgs continue a conversation, or a copy of it, in the agent's own terminal. They are nil if it cannot.
	TerminalArgs(id string, copied bool) []string
}

// Reading says whose conversations to read, and where a program may be started to do so.
type Reading struct {
	Folder string
	// Group must hold every process, and Dir is an empty folder for it to work in.
	Group *proc.Group
	Dir   string
}

// Tell takes something that happened at a time, which is zero if it is not known.
type Tell func(at time.Time, data agentproto.Payload)

// Prompted is the event that begins a replayed turn.
func Prompted(text string) agentproto.InputPersisted {
	return agentproto.InputPersisted{Message: agentproto.Message{Text: text}}
}

// ImageWord stands in a replayed prompt for an image, which only the agent's own copy keeps.
const ImageWord = "[image]"
