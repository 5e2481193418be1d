package acp

import (
	"cmp"
	"context"
	"encoding/json"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

// A dialect is what one agent does besides, or in spite of, the protocol. Each
// process has its own. The methods that take a translator run under the session's lock.
type dialect interface {
	about() about
	// prepare reads the agent's settings, writes what it needs into opts.Dir, and
	// says how to start it. A probe has no Dir, and sends no prompt.
	prepare(ctx context.Context, opts agent.Options, gate gate) (proc.Command, error)
	// modes names the agent's own modes that match one of magi's, the best first.
	modes(mode agentproto.Mode) []string
	// withheld has the reason for each mode that the agent cannot be held to.
	withheld(offered settings) map[agentproto.Mode]string

	// intercept translates an update that is not what it seems, such as a status
	// in the guise of the model's text, and reports whether it did.
	intercept(t *translator, u update) bool
	// notified takes a notification that is not in the protocol.
	notified(t *translator, method string, params json.RawMessage)
	// observe looks, until ctx ends, for what the agent does not tell of a turn.
	observe(ctx context.Context, s *session)
	// asking adds to a question what only this agent's wording or settings tell.
	asking(t *translator, q *question)
	// finished does the same for a call that has ended, and returns what it left running, if anything.
	finished(t *translator, c *call) *background
	// ended may correct how a turn ended, and reports whether its prompt stayed in the history.
	ended(turn *turn, end *agent.TurnEnded) (kept bool)
	// close ends what prepare started.
	close()
}

// about is what magi knows of an agent without asking it.
type about struct {
	name           string
	install, login string // commands
	loginAdvice    string // if there is more to say than the command
	loginPrompt    string // what it prints, in place of the protocol, to have someone log in
	resumeLogin    string // a variable for a second try, if it begins sessions but wants a login to load one
	testedVersion  string
	projectFiles   []string
	traits         agentproto.Traits
	// capabilities are what magi declares to it.
	capabilities clientCapabilities

	anyModel bool
	// unlistedModel is the model that it uses if it lists none.
	unlistedModel string
	// shortModel, if set, gives the name by which people know a model.
	shortModel func(id string) string

	// foldersAtLaunch is set if it refuses a folder that it was not started with.
	foldersAtLaunch bool
	// toolsAtLaunch is set if it gets magi's tools by a flag.
	toolsAtLaunch bool
	// rawFileLinks is set if it takes all that follows file:// for a path, without decoding it.
	rawFileLinks bool
	// forgetsCancelledTurns is set if a cancellation takes the turn's work out of its history.
	forgetsCancelledTurns bool
	// announcesIdle is set if it says when a turn that it began by itself is over.
	announcesIdle bool
	// totalsUsage is set if it reports the tokens of the process, and not of the turn.
	totalsUsage bool
}

func (a about) adviceToLogIn() string { return cmp.Or(a.loginAdvice, agent.LoginAdvice(a.login)) }

// plain is the dialect of an agent of which magi knows only the command. The others begin from it.
type plain struct{ spec agent.Spec }

// The usual names of modes.
var (
	planModes   = []string{"plan", "architect", "read-only"}
	askingModes = []string{"default", "build", "approve"}
	// bypassModes are those in which an agent asks only what the person's rules or its own checks insist on.
	bypassModes = []string{"bypassPermissions", "yolo"}
)

// about lists the files of every well-known agent, since this could be any of them.
func (p plain) about() about {
	return about{name: cmp.Or(p.spec.Name, p.spec.Command), projectFiles: []string{
		".mcp.json", ".agents", ".amazonq", ".augment", ".claude", ".codex", ".continue", ".crush.json", "crush.json",
		".cursor", ".factory", ".gemini", ".github/copilot", ".github/hooks", ".goose", ".junie", ".kilocode", ".kimi", ".kiro",
		".opencode", "opencode.json", "opencode.jsonc", ".pi", ".qwen", ".vibe", ".vscode/mcp.json",
	}}
}

func (p plain) prepare(_ context.Context, opts agent.Options, _ gate) (proc.Command, error) {
	return p.spec.Run(opts.Cwd, nil), nil
}

// modes has no mode that accepts edits, since the gate must see those to protected files.
func (plain) modes(mode agentproto.Mode) []string {
	switch mode {
	case agentproto.ModePlan:
		return planModes
	case agentproto.ModeAuto:
		return bypassModes
	default:
		return nil
	}
}

func (plain) withheld(offered settings) map[agentproto.Mode]string {
	if offered.mode.firstOf(planModes...) != "" {
		return nil
	}
	return map[agentproto.Mode]string{agentproto.ModePlan: "this agent has no plan mode of its own, and magi cannot stop what it does without asking"}
}

func (plain) intercept(*translator, update) bool            { return false }
func (plain) notified(*translator, string, json.RawMessage) {}
func (plain) observe(context.Context, *session)             {}
func (plain) asking(*translator, *question)                 {}
func (plain) finished(*translator, *call) *background       { return nil }
func (plain) close()                                        {}

// ended takes an answer as the proof, which the protocol does not give: a
// prompt that is sent twice does less harm than one that is lost.
func (plain) ended(turn *turn, end *agent.TurnEnded) bool {
	return turn.progressed || end.Outcome == agentproto.Completed
}
