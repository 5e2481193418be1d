// Package config finds magi's files and reads config.toml.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/permission"
	"magi/internal/proc"
)

const (
	maxFileBytes = 1 << 20
	// defaultFallbackAfter keeps a short wait from moving work to another vendor.
	defaultFallbackAfter = "2m"
)

// Config is config.toml. docs/configuration.md describes each key.
type Config struct {
	Model         string              `toml:"model"`
	Effort        string              `toml:"effort"`
	Mode          agentproto.Mode     `toml:"mode"`
	Allow         []string            `toml:"allow"`
	AutoResume    bool                `toml:"auto_resume"`
	Fallback      []string            `toml:"fallback"`
	FallbackAfter Duration            `toml:"fallback_after"`
	Checkpoints   bool                `toml:"checkpoints"`
	Notify        []string            `toml:"notify"`
	Spare         []string            `toml:"spare"`
	Mouse         bool                `toml:"mouse"`
	Providers     map[string]Provider `toml:"providers"`
	Projects      map[string]Project  `toml:"projects"`
}

// Provider is a table under [providers]. After Load, Type is always set.
type Provider struct {
	Type          Type              `toml:"type"`
	Command       string            `toml:"command"`
	Args          []string          `toml:"args"`
	Env           map[string]string `toml:"env"`
	BaseURL       string            `toml:"base_url"`
	APIKeyEnv     string            `toml:"api_key_env"`
	API           string            `toml:"api"`
	Models        []string          `toml:"models"`
	Efforts       []string          `toml:"efforts"`
	ContextWindow int64             `toml:"context_window"`
}

// Type says which driver serves a provider.
type Type string

// The types. All but ACP are also providers that need no table.
const (
	Claude   Type = "claude"
	Codex    Type = "codex"
	OpenCode Type = "opencode"
	Gemini   Type = "gemini"
	Copilot  Type = "copilot"
	Qwen     Type = "qwen"
	OpenAI   Type = "openai"
	Ollama   Type = "ollama"
	Demo     Type = "demo"
	ACP      Type = "acp"
)

// Builtin returns the providers that need no table, in order of preference.
func Builtin() []Type {
	return []Type{Claude, Codex, OpenCode, Gemini, Copilot, Qwen, OpenAI, Ollama, Demo}
}

// Duration is written as in "90s" or "5m". Load checks it.
type Duration string

// Value returns the length of time.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d))
	return value
}

// Load reads the file at path. Without one, the defaults hold.
func Load(path string) (Config, error) {
	config := Config{
		Mode:          agentproto.ModeAsk,
		AutoResume:    true,
		FallbackAfter: defaultFallbackAfter,
		Checkpoints:   true,
		Spare:         slices.Clone(proc.DefaultSpare),
		Mouse:         true,
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err != nil {
		return config, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxFileBytes+1))
	switch {
	case err != nil:
		return config, err
	case len(text) > maxFileBytes:
		return config, fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	}

	err = toml.NewDecoder(strings.NewReader(string(text))).DisallowUnknownFields().Decode(&config)
	if err == nil {
		err = config.check()
	}
	if err != nil {
		return config, locate(path, text, err)
	}
	return config, nil
}

func (c *Config) check() error {
	mode, err := agentproto.ParseMode(string(c.Mode))
	if err != nil {
		return mistakef("mode", "%q is not plan, ask, edits or auto", c.Mode)
	}
	for _, text := range c.Allow {
		if _, err := permission.ParseRule(text); err != nil {
			return mistakef("allow", "%v", err)
		}
	}
	if err := c.checkProjects(); err != nil {
		return err
	}
	c.Mode = mode
	if value, err := time.ParseDuration(string(c.FallbackAfter)); err != nil || value < 0 {
		return mistakef("fallback_after", `%q is not a duration such as "90s" or "5m"`, c.FallbackAfter)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		provider := c.Providers[name]
		if err := provider.complete(name); err != nil {
			return err
		}
		c.Providers[name] = provider
	}
	if c.Model != "" {
		if err := c.checkModel("model", &c.Model); err != nil {
			return err
		}
	}
	for i := range c.Fallback {
		if err := c.checkModel("fallback", &c.Fallback[i]); err != nil {
			return err
		}
	}
	return nil
}

// checkModel also gives the provider's name its own letter case.
func (c *Config) checkModel(key string, model *string) error {
	names := slices.Sorted(maps.Keys(c.Providers))
	for _, kind := range Builtin() {
		names = append(names, string(kind))
	}
	written := catalog.Parse(*model).Provider
	name := catalog.Spelled(written, names)
	if !slices.Contains(names, name) {
		return mistakef(key, `there is no provider %q; write PROVIDER or PROVIDER/MODEL, as in "claude/opus"`, name)
	}
	*model = name + strings.TrimPrefix(*model, written)
	return nil
}

// complete infers the type, and checks that the keys fit it.
func (p *Provider) complete(name string) error {
	table := "providers." + name
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if name == "" || len(name) > 64 || strings.Trim(name, nameCharacters) != "" {
		return mistakef(table, "a name is up to 64 ASCII letters, digits, - and _")
	}
	p.Type = Type(strings.ToLower(string(p.Type)))
	switch {
	case p.Type != "":
	case Type(name) == Copilot && p.BaseURL != "", Type(name) == Qwen && p.BaseURL != "": // these are names of endpoints too
		p.Type = OpenAI
	case slices.Contains(Builtin(), Type(name)):
		p.Type = Type(name)
	case p.BaseURL != "":
		p.Type = OpenAI
	default:
		p.Type = ACP
	}

	switch p.Type {
	case OpenAI, Ollama, Demo:
		if p.Command != "" || len(p.Args) > 0 {
			return mistakef(table+".command", "an endpoint has no command or args")
		}
		if address, err := url.Parse(p.BaseURL); p.BaseURL != "" && (err != nil || address.Host == "" || !strings.HasPrefix(address.Scheme, "http")) {
			return mistakef(table+".base_url", `it must be a URL such as "http://localhost:8080/v1"`)
		}
		if !slices.Contains([]string{"", "chat", "responses"}, p.API) {
			return mistakef(table+".api", `%q is not "chat" or "responses"`, p.API)
		}
	case ACP, Claude, Codex, OpenCode, Gemini, Copilot, Qwen:
		if p.Type == ACP && p.Command == "" {
			return mistakef(table, "it needs a command (an ACP agent), a base_url (an endpoint) or a type")
		}
		if p.BaseURL != "" || p.APIKeyEnv != "" {
			return mistakef(table+".base_url", "only an endpoint has base_url and api_key_env; give an agent its own variables in env")
		}
		if p.API != "" {
			return mistakef(table+".api", "only an endpoint has an api")
		}
	default:
		return mistakef(table+".type", "%q is not claude, codex, opencode, gemini, copilot, qwen, acp, openai or ollama", p.Type)
	}
	return nil
}
