// Package agent is the interface between the host and the agents that it
// drives, with the few helpers that drivers share.
//
// Drivers translate and the host decides. A driver turns its agent's frames
// into agentproto events and the host's calls into frames. It keeps no queue,
// waits out no limit and answers no approval by itself.
package agent

import (
	"context"
	"encoding/json"
	"errors"

	"magi/agentproto"
	"magi/internal/proc"
)

// Spec is a provider as configured. Each driver has a func New(Spec) Driver.
type Spec struct {
	// Name is the provider's id.
	Name string
	// Command is the program, as a name on PATH or a path. Args come before
	// the driver's own; for an ACP agent they are all that it gets.
	Command string
	Args    []string
	// Env is the whole environment, with the config's entries last.
	Env []string

	// BaseURL and APIKeyEnv, the name of the variable that holds the key,
	// describe an endpoint. Models, Efforts and ContextWindow say what the
	// endpoint cannot.
	BaseURL       string
	APIKeyEnv     string
	Models        []string
	Efforts       []string
	ContextWindow int64
	// API is "chat", "responses" or "ollama", or empty for the driver to find out.
	API string

	// KeyVariables name every provider's key that magi knows of.
	KeyVariables []string
}

// Driver knows one kind of agent. Making one costs nothing.
type Driver interface {
	// Probe asks the agent what it offers, without calling a model. Whatever it
	// starts runs in group and in dir, an empty folder, so that no project's
	// code runs. It returns at once if the program is missing. Trouble is told
	// by Availability, Problem and Fix. The caller sets ID and stops the group.
	Probe(ctx context.Context, group *proc.Group, dir string) agentproto.Provider

	// ProjectConfig lists the files, in cwd or above it but not the user's own
	// settings, through which merely starting the agent could run a project's
	// code or loosen its permissions.
	ProjectConfig(cwd string) []string

	// Start starts the agent. Ctx bounds the start only. If Options.Resume
	// names a session that the agent no longer has, the error is ErrSessionLost.
	// An error that is a *FailureError gives the run its class.
	Start(ctx context.Context, opts Options) (Agent, error)
}

// Options are what an agent is started with.
type Options struct {
	// Group must hold every process that the driver starts.
	Group *proc.Group
	Cwd   string
	// Dir is private to this session and provider, and lasts as long as they do.
	Dir string
	// Resume is the token of the last Bound, or empty for a new conversation.
	Resume string
	// ForkAt, if set, is a Mark in that conversation. The agent goes on in a copy
	// that ends there, with a Bound of its own, and leaves the original whole. If
	// it cannot, the error is ErrSessionLost.
	ForkAt string
	// Settings are those of the first turn.
	Settings Settings
	// Tools are magi's own. The agent may call them without an approval.
	Tools Toolbox

	// Emit takes the agent's events, in order, from any goroutine, and never
	// blocks for long. It takes this package's signals and these payloads:
	//
	//   - MessageDelta, and MessageReconcile once the whole text is known. Part
	//     and LastPart are the host's to set. The host reconciles, at the end of
	//     the turn, a message that the driver has not.
	//   - Tool, whole each time, and ToolOutput. The host clips output, sets the
	//     times, and at the end of the turn closes the calls still running, other
	//     than those whose ParentID is the ToolID of a running task.
	//   - Task, whole each time, for work that goes on in the background; its
	//     call then ends as WorkBackground. The host sets LastLine and the times.
	//   - Approval, for what the agent itself asks, and ApprovalResolved with
	//     Withdrawn if it stops asking. Check says how to fill one in. At the end
	//     of the turn the host withdraws those that have no TaskID.
	//   - Todos, Usage, Retry, CommandsChanged and Notice.
	//
	// Ids need only be unique among those of their kind from this Agent.
	Emit func(agentproto.Payload)
}

// Settings apply to one turn.
type Settings struct {
	Model string
	// Effort is empty for the model's default, also after a turn that had one.
	Effort string
	Access
}

// Turn is one request for work.
type Turn struct {
	ID string
	// Title is the session's.
	Title string
	// Preface, if any, is what the agent has missed. It comes before Messages.
	Preface string
	// Messages is empty to go on with a turn that failed. The agent already has
	// the prompt, and must not be given it again; see Continue.
	Messages []agentproto.Message
	Settings Settings
}

// Agent is a running agent with one conversation.
//
// The host makes one call at a time, except that Close may come during another
// call, whose context is then cancelled. No call waits for the model.
type Agent interface {
	// Send starts a turn. Unless Send fails, exactly one TurnEnded with the
	// turn's id follows. If a turn that the agent began by itself is running,
	// the messages join it or follow it, and that turn needs no TurnEnded.
	Send(ctx context.Context, turn Turn) error

	// Steer adds a message to the turn, or does nothing if that turn is over.
	// When a turn ends, a message for which no Taken was emitted must be gone
	// from the agent, because the host will send it again. One that was Taken
	// must have been answered, unless the turn failed or was interrupted.
	// An agent that cannot be steered returns errors.ErrUnsupported.
	Steer(ctx context.Context, turnID string, message agentproto.Message) error

	// Withdraw takes back a steered message, and reports whether it was in time.
	Withdraw(ctx context.Context, messageID string) bool

	// Interrupt ends the running turn, however young, and its foreground
	// command. Tasks live on, and no new turn starts because of it.
	Interrupt(ctx context.Context) error

	// Answer settles an Approval or a Check with Allow, for this once, or with
	// Decline, after which the turn goes on; or a Check with Defer. It never adds
	// to the agent's own rules. A late answer is harmless.
	Answer(ctx context.Context, approvalID string, answer agentproto.Answer) error

	// KillTask ends one task, without waking the model if that can be avoided.
	// A Task event in a final state follows.
	KillTask(ctx context.Context, taskID string) error

	// Close is the polite half of Stop. It ends the turn and the tasks so that
	// no model request follows and the conversation can be resumed, and lets the
	// agent exit. When Close returns or ctx ends, some 700 ms later, the host
	// kills the group; Close may wait for that. It returns when the driver's
	// goroutines have ended. The host ignores what is emitted meanwhile.
	Close(ctx context.Context)
}

// ErrSessionLost says that an agent cannot resume the conversation.
var ErrSessionLost = errors.New("the agent no longer has this conversation")

// Toolbox is magi's own tools, in two forms. It may be empty.
type Toolbox struct {
	// Command is the program and arguments of an MCP server on stdio, to be
	// given to the agent under the name ToolServerName. It needs no environment.
	Command []string
	// Native are the same tools, for an agent that runs inside the host.
	Native []Tool
}

// ToolServerName is what agents call magi's MCP server.
const ToolServerName = "magi"

// Tool is one of magi's own tools. Schema is the JSON Schema of its arguments.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	Call        func(ctx context.Context, arguments json.RawMessage) (string, error)
}
