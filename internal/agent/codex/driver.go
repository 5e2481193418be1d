// Package codex drives Codex through `codex app-server`, one process for each
// conversation.
//
// A conversation is a state machine with no clock and no goroutine: frames and
// the host's calls go in, events and frames come out. A server runs one beside
// the process, under one lock, with two goroutines that Close waits for:
//
//	read:  Codex's stdout ──▶ conversation ──▶ Options.Emit
//	write: conversation ──▶ outbox ──▶ Codex's stdin
//
// A third lasts as long as a forecast does. The outbox keeps a Codex that has stopped reading from blocking anybody.
package codex

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

const (
	displayName   = "Codex"
	testedVersion = "0.177.3"
	install       = "npm install -g @openai/codex@latest"
	login         = "codex login"
)

var errTooOld = errors.New("this Codex is too old to put its calls to magi, which is tested with " + testedVersion)

type driver struct{ spec agent.Spec }

// New returns the driver for Codex.
func New(spec agent.Spec) agent.Driver {
	spec.Command = cmp.Or(spec.Command, "codex")
	return driver{spec}
}

// ProjectConfig implements agent.Driver.
func (d driver) ProjectConfig(cwd string) []string {
	return d.spec.ProjectFiles(cwd, ".codex/config.toml", ".codex/hooks.json", ".codex/rules", ".codex/agents")
}

// Probe implements agent.Driver.
func (d driver) Probe(ctx context.Context, group *proc.Group, dir string) agentproto.Provider {
	if d.spec.Program() == "" {
		return d.spec.Missing(displayName, install)
	}
	provider := agentproto.Provider{
		Name:         displayName,
		Availability: agentproto.Available,
		AnyModel:     true,
		Traits:       agentproto.Traits{Steer: true, Images: true, Questions: true, LiveOutput: true, ExitCodes: true, Forks: true, StartsEarly: true},
		Commands:     commands(),
	}
	s, err := launch(d.spec, agent.Options{Group: group, Cwd: dir, Emit: func(agentproto.Payload) {}})
	if err == nil {
		defer s.Close(ctx)
		err = s.describe(ctx, &provider)
	}
	if err != nil {
		provider.Availability, provider.Problem, provider.Fix = agentproto.Broken, err.Error(), "codex doctor"
	}
	if errors.Is(err, errTooOld) {
		provider.Fix = install
	}
	agent.CheckVersion(&provider, testedVersion, install)
	return provider
}

func (s *server) describe(ctx context.Context, provider *agentproto.Provider) error {
	found, err := s.greet(ctx)
	provider.Version, provider.WithheldModes = found.version, found.withheld
	if err != nil {
		return err
	}
	if found.loggedOut {
		provider.Availability, provider.Problem, provider.Fix = agentproto.LoggedOut, "not logged in", login
	}
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := ask[modelPage](ctx, s, "model/list", pageParams{Cursor: cursor})
		if err != nil {
			return err
		}
		for _, m := range page.Data {
			model := agentproto.Model{ID: m.Model, Name: m.DisplayName, Description: m.Description}
			for _, effort := range m.SupportedReasoningEfforts {
				model.Efforts = append(model.Efforts, effort.ReasoningEffort)
			}
			provider.Models = append(provider.Models, model)
			if m.IsDefault {
				provider.DefaultModel = m.Model
			}
		}
		cursor = page.NextCursor
	}
	if own := found.config.Model; own != "" {
		provider.DefaultModel = own
		if !slices.ContainsFunc(provider.Models, func(m agentproto.Model) bool { return m.ID == own }) {
			provider.Models = slices.Insert(provider.Models, 0, agentproto.Model{ID: own})
		}
	}
	return nil
}

// installation is what Codex says of itself before there is a thread.
type installation struct {
	version   string
	loggedOut bool
	// offline is why a ChatGPT login could not be looked up, which needs the network.
	offline error
	config  config
	layers  []configLayer
	// hooks trusts magi's own. It is nil if Codex will not run that.
	hooks map[string]hookState
	// withheld has the modes that cannot be held without it.
	withheld map[agentproto.Mode]string
}

// initialize returns Codex's version.
func (s *server) initialize(ctx context.Context) (string, error) {
	hello, err := ask[initializeResult](ctx, s, "initialize", initializeParams{
		ClientInfo: clientInfo{Name: "magi", Version: "1"},
		// Background terminals and plan mode are experimental. The turn's diff
		// would come whole after every step.
		Capabilities: capabilities{ExperimentalAPI: true, OptOut: []string{"turn/diff/updated", "hook/started"}},
	})
	if err != nil && strings.Contains(err.Error(), "unknown variant `mcp_tool`") {
		return "", errTooOld
	}
	if err != nil {
		return "", err
	}
	s.outbox.Put(outgoing{Method: "initialized"})
	_, version, _ := strings.Cut(hello.UserAgent, "/")
	version, _, _ = strings.Cut(version, " ")
	return version, nil
}

func (s *server) greet(ctx context.Context) (installation, error) {
	version, err := s.initialize(ctx)
	found := installation{version: version}
	if err != nil {
		return found, err
	}

	account, err := ask[accountResult](ctx, s, "account/read", struct{}{})
	if refused, ok := errors.AsType[*refusal](err); ok && refused.Code == internalError {
		found.offline = err
	} else if err != nil {
		return found, err
	}
	found.loggedOut = account.Account == nil && account.RequiresOpenaiAuth
	read, err := ask[configResult](ctx, s, "config/read", configParams{Cwd: s.cwd, IncludeLayers: true})
	if err != nil {
		return found, err
	}
	found.config, found.layers = read.Config, read.Layers
	s.forecaster.readRules(read.Layers)

	found.hooks, err = s.trustGate(ctx)
	if found.hooks == nil {
		found.withheld = withheldWithoutGate(s.forecaster.ruleText != "")
	}
	return found, err
}

// trustGate returns the setting without which Codex skips magi's hook in silence. The person's config is not written.
func (s *server) trustGate(ctx context.Context) (map[string]hookState, error) {
	list, err := ask[hooksResult](ctx, s, "hooks/list", struct{}{})
	for _, folder := range list.Data {
		for _, hook := range folder.Hooks {
			if hook.isGate() {
				return map[string]hookState{hook.Key: {Enabled: true, TrustedHash: hook.CurrentHash}}, nil
			}
		}
	}
	return nil, unlessRefused(err)
}
