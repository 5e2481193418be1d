// Package claude drives the Claude Code CLI, in stream-json over its stdin and stdout.
//
// The CLI is a session and not a request with a reply: it starts turns by
// itself, and one turn of the host's can be several of its own. A translator
// holds that state and does no waiting; a session puts a process behind it.
//
// Goroutines, all ended by Close: one reads stdout into the translator, one
// writes the outbox to stdin, and one follows the output file of each command
// that has one. The translator is used under the session's lock.
package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

const (
	displayName    = "Claude Code"
	testedVersion  = "2.1.358"
	installCommand = "npm install -g @anthropic-ai/claude-code"
	loginCommand   = "claude auth login"

	// maxRetries replaces the CLI's ten, behind which a limit's reset time stays hidden for minutes.
	maxRetries = "2"
)

type driver struct{ spec agent.Spec }

// New returns the driver of Claude Code.
func New(spec agent.Spec) agent.Driver { return driver{spec} }

func (d driver) Probe(ctx context.Context, group *proc.Group, dir string) agentproto.Provider {
	if d.spec.Program() == "" {
		return d.spec.Missing(displayName, installCommand)
	}
	provider := agentproto.Provider{
		Name: displayName, Availability: agentproto.Available, AnyModel: true,
		Traits: agentproto.Traits{
			Steer: true, Images: true, Questions: true, LiveOutput: true, ExitCodes: true, TasksWake: true, Cost: true, Forks: true, Background: true,
			StartsEarly: true,
		},
	}
	opts := agent.Options{Group: group, Cwd: dir, Emit: func(agentproto.Payload) {}}
	s, hello, err := d.open(ctx, opts, "--setting-sources=user", "--strict-mcp-config")
	if err != nil {
		provider.Availability, provider.Problem, provider.Fix = agentproto.Broken, err.Error(), installCommand
		return provider
	}
	s.kill()

	provider.Version, provider.Commands = hello.Version, offeredCommands(hello.Commands)
	for _, m := range hello.Models {
		provider.Models = append(provider.Models, agentproto.Model{ID: m.Value, Name: cmp.Or(modelName(m.Resolved), m.DisplayName), Description: m.Description, Efforts: m.Efforts})
	}
	if len(provider.Models) > 0 {
		provider.DefaultModel = provider.Models[0].ID
	}
	// Other providers, such as Bedrock, have credentials that the CLI does not report.
	if a := hello.Account; a.APIProvider == "firstParty" && a.TokenSource == "none" && a.APIKeySource == "" {
		provider.Availability, provider.Problem, provider.Fix = agentproto.LoggedOut, "not logged in", loginCommand
	}
	agent.CheckVersion(&provider, testedVersion, "claude update")
	return provider
}

var modelID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^claude-([a-z])([a-z]+)-(\d+)-(\d\d?)(-\d{8})?$`) })

// modelName words claude-opus-5-6 as Opus 5.6, where the CLI says "Opus" or "Default". It returns "" for an id of another form.
func modelName(id string) string {
	parts := modelID().FindStringSubmatch(id)
	if parts == nil {
		return ""
	}
	return strings.ToUpper(parts[1]) + parts[2] + " " + parts[3] + "." + parts[4]
}

// ProjectConfig includes agents, skills and commands, whose front matter can hold hooks and allow tools.
func (d driver) ProjectConfig(cwd string) []string {
	return d.spec.ProjectFiles(cwd, ".claude/settings.json", ".claude/settings.local.json", ".mcp.json",
		".claude/agents", ".claude/skills", ".claude/commands")
}

func (d driver) Start(ctx context.Context, opts agent.Options) (agent.Agent, error) {
	// A wake-up, like a cron job, would be pending work that no task shows.
	args := []string{"--thinking-display=summarized", "--disallowedTools=ScheduleWakeup"}
	if opts.Settings.Model != "" {
		args = append(args, "--model="+opts.Settings.Model)
	}
	if opts.Resume != "" {
		args = append(args, "--resume="+opts.Resume)
	}
	if opts.ForkAt != "" {
		args = append(args, "--fork-session", "--resume-session-at="+opts.ForkAt)
	}
	if len(opts.Tools.Command) > 0 {
		args = append(args, "--mcp-config="+mcpConfig(opts.Tools.Command), "--allowedTools=mcp__"+agent.ToolServerName)
	}
	s, hello, err := d.open(ctx, opts, args...)
	if err != nil && opts.ForkAt != "" && ctx.Err() == nil && !errors.Is(err, agent.ErrSessionLost) { // as when the mark lies before a compaction
		return nil, fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
	}
	if err != nil {
		return nil, err
	}
	// In plan mode the CLI would let a classifier allow commands, in place of asking.
	if _, err := s.call(ctx, request{Subtype: "apply_flag_settings", Settings: &flagSettings{AutoModeInPlan: new(false)}}); err != nil {
		s.kill()
		return nil, fmt.Errorf("make %s ask in plan mode: %w", displayName, err)
	}
	opts.Emit(agentproto.CommandsChanged{Commands: offeredCommands(hello.Commands)})
	return s, nil
}

// command always starts in the mode that asks, whatever the person's settings make the default.
func (d driver) command(dir string, args []string) proc.Command {
	env := []string{
		"CLAUDE_CODE_DISABLE_CRON=1", // or jobs would come back with the resume after a Stop
		"CLAUDE_CODE_EAGER_FLUSH=1",  // or a crash would lose a prompt that it has just taken
	}
	for _, setting := range []string{"CLAUDE_CODE_MAX_RETRIES=" + maxRetries, "CLAUDE_CODE_ENABLE_TODO_TOOLS=1"} {
		if name, _, _ := strings.Cut(setting, "="); d.spec.Getenv(name) == "" {
			env = append(env, setting)
		}
	}
	return d.spec.Run(dir, append([]string{
		"--input-format=stream-json", "--output-format=stream-json", "--verbose", "--include-partial-messages",
		"--permission-prompt-tool=stdio", "--permission-mode=" + string(modeDefault),
	}, args...), env...)
}

// configDir holds the person's own settings.
func configDir(spec agent.Spec) string {
	return cmp.Or(spec.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(spec.Getenv("HOME"), ".claude"))
}

func mcpConfig(command []string) string {
	type server struct {
		Type          string   `json:"type"`
		Command       string   `json:"command"`
		Args          []string `json:"args"`
		TimeoutMillis int      `json:"timeout"` // a tool may wait for the person
	}
	config, _ := json.Marshal(map[string]map[string]server{ // strings always encode
		"mcpServers": {agent.ToolServerName: {Type: "stdio", Command: command[0], Args: command[1:], TimeoutMillis: gateSeconds * 1000}},
	})
	return string(config)
}
