// Package acp drives any agent that speaks the Agent Client Protocol on stdio.
// What is particular to one agent is its dialect, in a file of that agent's name.
//
// Goroutines, all ended by Close: one reads stdout, translating updates and
// passing the rest to the SDK's connection; for each turn, one waits for its
// reply, one cancels it, one notices silence and one lets the dialect observe;
// two watch each background command. The SDK has its own, among them one for
// each open approval. The translator is used under the session's lock.
package acp

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

type driver struct {
	spec       agent.Spec
	newDialect func(plain) dialect
	patience   patience
	// lastID is the last that an earlier process of the same Agent used.
	lastID int
}

func newDriver(spec agent.Spec, newDialect func(plain) dialect) driver {
	return driver{spec: spec, newDialect: newDialect, patience: usualPatience}
}

// New returns the driver of the agent that spec's Command and Args start.
func New(spec agent.Spec) agent.Driver {
	switch filepath.Base(spec.Command) {
	case "gemini":
		return NewGemini(spec)
	case "copilot":
		return NewCopilot(spec)
	case "qwen":
		return NewQwen(spec)
	default:
		return newDriver(spec, func(p plain) dialect { return p })
	}
}

func (d driver) about() about { return d.newDialect(plain{d.spec}).about() }

func (d driver) ProjectConfig(cwd string) []string {
	return d.spec.ProjectFiles(cwd, d.about().projectFiles...)
}

func (d driver) Probe(ctx context.Context, group *proc.Group, dir string) agentproto.Provider {
	about := d.about()
	if d.spec.Program() == "" {
		return d.spec.Missing(about.name, about.install)
	}
	provider := agentproto.Provider{Name: about.name, Availability: agentproto.Available, AnyModel: about.anyModel, Traits: about.traits}
	s, err := d.launch(ctx, agent.Options{Group: group, Cwd: dir, Emit: func(agentproto.Payload) {}})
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
		provider.Models, provider.DefaultModel = s.t.settings.catalog(about)
		provider.WithheldModes = s.dialect.withheld(s.t.settings)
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
	s, err := d.start(ctx, opts)
	if err != nil {
		return nil, err
	}
	if !s.about.foldersAtLaunch {
		return s, nil
	}
	r := &relaunching{driver: d}
	r.current.Store(s)
	return r, nil
}

func (d driver) start(ctx context.Context, opts agent.Options) (*session, error) {
	s, err := d.launch(ctx, opts)
	if err != nil {
		return nil, err
	}
	err = s.open(ctx)
	if err == nil {
		return s, nil
	}
	s.kill()
	lost, isLost := errors.AsType[lostError](err)
	if env := s.about.resumeLogin; isLost && lost.reason.Class == agentproto.FailureAuth && env != "" && !slices.Contains(d.spec.Env, env) {
		d.spec.Env = append(slices.Clone(d.spec.Env), env)
		return d.start(ctx, opts)
	}
	return nil, err
}

const (
	// codeAuthRequired is the protocol's error for a missing login. magi never
	// answers it with authenticate, which can rewrite the person's settings.
	codeAuthRequired  = -32000
	codeInternalError = -32603
)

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
		failure.Advice = about.adviceToLogIn()
	}
	return failure
}
