// Package providers turns the config and the environment into drivers. It is
// the one place that knows which drivers there are.
package providers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/agent"
	"magi/internal/agent/acp"
	"magi/internal/agent/builtin"
	"magi/internal/agent/claude"
	"magi/internal/agent/codex"
	"magi/internal/agent/opencode"
	"magi/internal/config"
	"magi/internal/proc"
	"magi/internal/realpath"
)

// Set is every provider, in order of preference.
type Set struct {
	home config.Home
	list []provider
}

type provider struct {
	id     string
	kind   config.Type
	spec   agent.Spec
	driver agent.Driver
	// inherited is how much of spec.Env is not from the config.
	inherited int
}

// New returns the providers that need no configuring and those that have it,
// with the demo last.
func New(home config.Home, cfg config.Config, env []string) *Set {
	var ids []string
	for _, kind := range config.Builtin() {
		ids = append(ids, string(kind))
	}
	for _, id := range slices.Sorted(maps.Keys(cfg.Providers)) {
		if !slices.Contains(ids, id) {
			ids = slices.Insert(ids, len(ids)-1, id)
		}
	}
	set, keys := &Set{home: home}, keyVariables(cfg)
	for _, id := range ids {
		entry := cfg.Providers[id]
		p := provider{id: id, kind: cmp.Or(entry.Type, config.Type(id)), inherited: len(env)}
		p.spec = specOf(id, p.kind, entry, env)
		p.spec.KeyVariables = keys
		p.driver = driverFor(p.kind, p.spec)
		set.list = append(set.list, p)
	}
	return set
}

func specOf(id string, kind config.Type, entry config.Provider, env []string) agent.Spec {
	spec := agent.Spec{
		Name: id, Args: entry.Args, Env: slices.Clone(env),
		BaseURL: entry.BaseURL, APIKeyEnv: entry.APIKeyEnv, API: entry.API,
		Models: entry.Models, Efforts: entry.Efforts, ContextWindow: entry.ContextWindow,
	}
	home := spec.Getenv("HOME")
	spec.Command = realpath.ExpandHome(cmp.Or(entry.Command, string(kind)), home)
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		spec.Env = append(spec.Env, name+"="+realpath.ExpandHome(entry.Env[name], home))
	}
	return spec
}

func driverFor(kind config.Type, spec agent.Spec) agent.Driver {
	switch kind {
	case config.Claude:
		return claude.New(spec)
	case config.Codex:
		return codex.New(spec)
	case config.OpenCode:
		return opencode.New(spec, acp.NewOpenCode1)
	case config.Gemini:
		return acp.NewGemini(spec)
	case config.Copilot:
		return acp.NewCopilot(spec)
	case config.Qwen:
		return acp.NewQwen(spec)
	case config.ACP:
		return acp.New(spec)
	default:
		if spec.BaseURL == "" {
			spec.Name = string(kind) // which says where the endpoint is to be found
		}
		if kind == config.Ollama {
			spec.API = cmp.Or(spec.API, builtin.Ollama)
		}
		return builtin.New(spec)
	}
}

// Driver returns a provider's driver, if it may be started for a session.
func (s *Set) Driver(id string, origin agentproto.SessionCreated) (agent.Driver, error) {
	i := slices.IndexFunc(s.list, func(p provider) bool { return p.id == id })
	if i < 0 {
		return nil, agentproto.Errorf(agentproto.CodeProviderUnavailable,
			"the provider %q is not in the config that this session was started with; pick another, or reopen the session", id)
	}
	if err := s.checkTrust(s.list[i], origin); err != nil {
		return nil, err
	}
	return s.list[i].driver, nil
}

// Catalog opens the catalog of these providers.
func (s *Set) Catalog() *catalog.Catalog {
	self, _ := os.Executable() // without it, an upgrade just leaves the cache be
	sources := make([]catalog.Source, len(s.list))
	for i, p := range s.list {
		sources[i] = catalog.Source{
			ID:         p.id,
			Stamp:      p.stamp(fileStamp(self)),
			Probe:      func(ctx context.Context) agentproto.Provider { return s.probe(ctx, p) },
			LastResort: p.kind == config.Demo,
		}
	}
	return catalog.Open(s.home.CatalogDir(), sources)
}

func (s *Set) probe(ctx context.Context, p provider) (found agentproto.Provider) {
	err := s.aside(ctx, func(group *proc.Group, dir string) error {
		found = p.driver.Probe(ctx, group, dir)
		return nil
	})
	if err != nil {
		return agentproto.Provider{Name: p.id, Availability: agentproto.Broken, Problem: err.Error()}
	}
	return found
}

// aside lets work start an agent in an empty folder, so that no project's code runs. That is not
// in the shared temporary folder, where anyone could put a config above it.
func (s *Set) aside(ctx context.Context, work func(group *proc.Group, dir string) error) error {
	dir := filepath.Join(s.home.StateDir, "empty")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	group := proc.NewGroup(nil)
	defer group.Stop()
	defer context.AfterFunc(ctx, func() { group.Stop() })()
	return work(group, dir)
}

// stamp sums up what a provider's answer depends on.
func (p provider) stamp(magi string) string {
	spec := p.spec
	spec.Env = slices.DeleteFunc(slices.Clone(spec.Env), func(entry string) bool { return !p.reads(entry) })
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %+v", magi, p.kind, fileStamp(p.spec.Program()), spec))
	return hex.EncodeToString(sum[:8])
}

// reads reports whether a variable is likely to bear on a login or a list of
// models. Most differ from one terminal to the next, and must not spoil the cache.
func (p provider) reads(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	prefixes := []string{"ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "OPENCODE_", "GEMINI_", "GOOGLE_", "COPILOT_", "GH_", "GITHUB_TOKEN", "QWEN_", "OLLAMA_"}
	return name == "HOME" || name == p.spec.APIKeyEnv || strings.HasSuffix(name, "_API_KEY") ||
		slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func fileStamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
}
