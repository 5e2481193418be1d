// Package acp drives any agent that speaks the Agent Client Protocol on stdio.
// What is particular to Gemini CLI is in gemini.go.
//
// Goroutines, all ended by Close: one reads stdout, translating updates and
// passing the rest to the SDK's connection; two run each turn, one waiting for
// its reply and one to cancel it; two watch each background command. The SDK has
// its own, among them one for each open approval. The translator is used under
// the session's lock.
package acp

import (
	"cmp"
	"context"
	"errors"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

// A dialect is what one agent does besides, or in spite of, the protocol.
type dialect interface {
	about() about
	command(opts agent.Options) proc.Command
	// prose translates text that is not simply the model's, such as a status, and reports whether it did.
	prose(t *translator, u update) bool
	// asking adds to an approval what only this agent's wording tells.
	asking(a *agentproto.Approval)
	// finished does the same for a call that has ended, and returns what it left running, if anything.
	finished(c *call) *background
	// ended may correct how a turn ended, and reports whether its prompt stayed in the history.
	ended(turn *turn, end *agent.TurnEnded) (kept bool)
}

// about is what magi knows of an agent without asking it.
type about struct {
	name           string
	install, login string // commands
	loginPrompt    string // what it prints, in place of the protocol, to have someone log in
	testedVersion  string
	anyModel       bool
	projectFiles   []string
}

type driver struct {
	spec    agent.Spec
	dialect dialect
}

// New returns the driver of the agent that spec's Command and Args start.
func New(spec agent.Spec) agent.Driver { return driver{spec, plain{spec}} }

func (d driver) ProjectConfig(cwd string) []string {
	return d.spec.ProjectFiles(cwd, d.dialect.about().projectFiles...)
}

func (d driver) Probe(ctx context.Context, group *proc.Group, dir string) agentproto.Provider {
	about := d.dialect.about()
	if d.spec.Program() == "" {
		return d.spec.Missing(about.name, about.install)
	}
	provider := agentproto.Provider{Name: about.name, Availability: agentproto.Available, AnyModel: about.anyModel}
	s, err := d.launch(agent.Options{Group: group, Cwd: dir, Dir: dir, Emit: func(agentproto.Payload) {}})
	if err == nil {
		defer s.kill()
		err = s.open(ctx)
		provider.Traits.Images = s.hello.AgentCapabilities.PromptCapabilities.Image
		if info := s.hello.AgentInfo; info != nil {
			provider.Version = info.Version
		}
	}
	switch {
	case err == nil:
		s.mu.Lock()
		defer s.mu.Unlock()
		provider.Models, provider.DefaultModel = s.t.settings.catalog()
	case agent.FailureOf(err).Class == agentproto.FailureAuth:
		provider.Availability, provider.Problem, provider.Fix = agentproto.LoggedOut, err.Error(), about.login
	default:
		provider.Availability, provider.Problem, provider.Fix = agentproto.Broken, err.Error(), about.install
	}
	if about.testedVersion != "" {
		agent.CheckVersion(&provider, about.testedVersion, about.install)
	}
	return provider
}

func (d driver) Start(ctx context.Context, opts agent.Options) (agent.Agent, error) {
	s, err := d.launch(opts)
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx); err != nil {
		s.kill()
		return nil, err
	}
	return s, nil
}

// codeAuthRequired is the protocol's error for a missing login. magi never
// answers it with authenticate, which can rewrite the person's settings.
const codeAuthRequired = -32000

// failureOf reads an error from the agent. Some use an HTTP status as its code.
func failureOf(err error, about about) *agentproto.Failure {
	refusal, ok := errors.AsType[*sdk.RequestError](err)
	if !ok {
		return agent.FailureOf(err)
	}
	data := agent.Decode[struct{ Details, Message, Error string }](refusal.Data)
	text := refusal.Message
	if detail := cmp.Or(data.Details, data.Message, data.Error, agent.Decode[string](refusal.Data)); !strings.Contains(text, detail) {
		text += ": " + detail
	}
	status := 0
	if refusal.Code >= 400 && refusal.Code < 600 {
		status = refusal.Code
	}
	failure := agent.Classify(text, status)
	if refusal.Code == codeAuthRequired && failure.Class == agentproto.FailureOther {
		failure.Class = agentproto.FailureAuth
	}
	if failure.Class == agentproto.FailureAuth {
		failure.Advice = agent.LoginAdvice(about.login)
	}
	return failure
}

// plain is the dialect of an agent of which magi knows only the command.
type plain struct{ spec agent.Spec }

// about lists the files of every well-known agent, since this could be any of them.
func (p plain) about() about {
	return about{name: cmp.Or(p.spec.Name, p.spec.Command), projectFiles: []string{
		".mcp.json", ".agents", ".amazonq", ".augment", ".claude", ".codex", ".continue", ".crush.json", "crush.json",
		".cursor", ".factory", ".gemini", ".github/copilot", ".github/hooks", ".goose", ".junie", ".kilocode", ".kimi", ".kiro",
		".opencode", "opencode.json", "opencode.jsonc", ".pi", ".qwen", ".vibe", ".vscode/mcp.json",
	}}
}

func (p plain) command(opts agent.Options) proc.Command { return p.spec.Run(opts.Cwd, nil) }
func (plain) prose(*translator, update) bool            { return false }
func (plain) asking(*agentproto.Approval)               {}
func (plain) finished(*call) *background                { return nil }

// ended takes an answer as the proof, which the protocol does not give: a
// prompt that is sent twice does less harm than one that is lost.
func (plain) ended(turn *turn, end *agent.TurnEnded) bool {
	return turn.progressed || end.Outcome == agentproto.Completed
}
