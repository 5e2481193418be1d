package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/opencoderules"
	"magi/internal/permission"
	"magi/internal/proc"
)

// NewOpenCode1 returns the driver of OpenCode's version 1.
func NewOpenCode1(spec agent.Spec) agent.Driver {
	return newDriver(spec, func(p plain) dialect { return &openCode1{plain: p} })
}

// openCode1 allows everything by default. It is made to ask, and its requests are judged by the person's own rules.
type openCode1 struct {
	plain
	config openCodeConfig
}

// openCodeConfig leaves out the rest of the settings, which hold API keys.
type openCodeConfig struct {
	Permission object `json:"permission"`
	Agent      map[string]struct {
		Permission object `json:"permission"`
	} `json:"agent"`
	MCP map[string]struct{} `json:"mcp"`
}

const openCodeConfigVariable = "OPENCODE_CONFIG_CONTENT"

func (*openCode1) about() about { return about{name: "OpenCode", login: "opencode auth login"} }

func (o *openCode1) prepare(ctx context.Context, opts agent.Options, _ gate) (proc.Command, error) {
	if opts.Dir == "" {
		return o.spec.Run(opts.Cwd, []string{"acp"}), nil
	}
	text, err := agent.Output(ctx, opts.Group, o.spec.Run(opts.Cwd, []string{"debug", "config"}))
	if err != nil {
		return proc.Command{}, err
	}
	env, err := o.askingEnv(text)
	opts.Emit(agent.Folders{Paths: o.rules("").Folders()})
	return o.spec.Run(opts.Cwd, []string{"acp"}, env...), err
}

// askingEnv returns the variables that make it ask, given its settings. No error quotes those.
func (o *openCode1) askingEnv(config string) ([]string, error) {
	start := max(0, strings.Index("\n"+config, "\n{")) // a plugin may print before it
	if json.NewDecoder(strings.NewReader(config[start:])).Decode(&o.config) != nil {
		return nil, fmt.Errorf("the settings that `%s debug config` prints cannot be read: run it to see why", o.spec.Command)
	}
	permissions := agent.Decode[object]([]byte(o.spec.Getenv("OPENCODE_PERMISSION"))) // like OpenCode, do without a bad one
	own, _ := hujson.Standardize([]byte(o.spec.Getenv(openCodeConfigVariable) + "\n"))
	content := agent.Decode[object](own)
	// An agent's own rules outrank the others, and are outranked only in this variable.
	for _, name := range slices.Sorted(maps.Keys(o.config.Agent)) {
		if rules := o.config.Agent[name].Permission; len(rules) > 0 {
			content = content.merged(o.asks(slices.Concat(o.config.Permission, rules)), "agent", name, "permission")
		}
	}
	content = content.merged(object{}.with("continue_loop_on_deny", true), "experimental") // or a refusal would end the turn
	return []string{
		"OPENCODE_PERMISSION=" + encode(permissions.merged(o.asks(o.config.Permission))), openCodeConfigVariable + "=" + encode(content),
	}, nil
}

// asks returns rules that ask about all that the gate must see, and keep what the
// person denies. They are merged into the person's object, so to come last they
// need names that the person has not used: patterns, with a ? for one letter.
func (o *openCode1) asks(own object) (rules object) {
	gated := []string{"bash", "edit", "webfetch", "websearch"}
	for _, server := range slices.Sorted(maps.Keys(o.config.MCP)) {
		gated = append(gated, strings.Map(toolNameRune, server)+"_*")
	}
	for _, action := range gated {
		rules = rules.with("?"+action[1:], opencoderules.Ask)
	}
	for _, action := range own {
		var patterns object
		for _, rule := range rulesIn(action) {
			if rule.Effect == opencoderules.Allow && !slices.Contains(openCodeUngated, action.name) {
				rule.Effect = opencoderules.Ask
			}
			patterns = patterns.with(rule.Resource, rule.Effect)
		}
		rules = rules.with(alias(action.name), patterns)
	}
	return rules.with(agent.ToolServerName+"_*", opencoderules.Allow).
		with("?ask", opencoderules.Deny) // the tool task: a subagent's requests never come over ACP, so it would hang
}

// openCodeUngated are the actions that change nothing, and that it asks about by itself outside the project.
var openCodeUngated = []string{"read", "glob", "grep", "list", "lsp", "skill", "todowrite", "doom_loop", opencoderules.LeaveFolder}

// alias returns another pattern for the same action.
func alias(action string) string {
	if action == "" || strings.HasSuffix(action, "*") {
		return action + "*"
	}
	return action[:len(action)-1] + "?"
}

func toolNameRune(r rune) rune {
	if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
		return r
	}
	return '_'
}

// rulesIn reads one action's member: an effect, or an effect for each pattern.
func rulesIn(action member) (rules opencoderules.Rules) {
	var patterns object
	if json.Unmarshal(action.value, &patterns) != nil {
		patterns = object{{"*", action.value}}
	}
	for _, pattern := range patterns {
		effect := cmp.Or(agent.Decode[opencoderules.Effect](pattern.value), opencoderules.Ask)
		rules = append(rules, opencoderules.Rule{Action: action.name, Resource: pattern.name, Effect: effect})
	}
	return rules
}

// rules returns those that hold for one of its agents, which ACP calls modes.
func (o *openCode1) rules(mode string) opencoderules.Rules {
	rules := opencoderules.Defaults()
	for _, action := range slices.Concat(o.config.Permission, o.config.Agent[mode].Permission) {
		rules = append(rules, rulesIn(action)...)
	}
	for i, rule := range rules {
		if rest, ok := strings.CutPrefix(strings.Replace(rule.Resource, "$HOME/", "~/", 1), "~/"); ok {
			rules[i].Resource = o.spec.Getenv("HOME") + "/" + rest
		}
	}
	return rules
}

func (o *openCode1) asking(t *translator, q *question) {
	a := &q.Call
	action, resources := o.target(t, q)
	reserved, allowed := o.rules(t.settings.mode.Current).Judge(action, resources)
	switch {
	case action == "doom_loop":
		a.Subject, a.Reserved = "Repeat the same call once more", agentproto.ReservedBySafety
	case action == "bash" && resources == nil:
		a.Reserved = agentproto.ReservedUnknown
	case reserved != "":
		a.Reserved = reserved
	case action == opencoderules.LeaveFolder:
	case allowed:
		q.Guard = permission.OwnRule
	default:
		q.Guard = permission.NoGuard
	}
}

// target works out the action and the resources that a request is for, which it does not name.
func (*openCode1) target(t *translator, q *question) (action string, resources []string) {
	a, c := &q.Call, q.asked
	outside := agent.Decode[struct {
		Filepath, ParentDir string
		Directories         []string
	}](q.request.Call.RawInput)
	switch {
	case c.Kind == agentproto.ToolOther && q.call.Kind != agentproto.ToolOther && (outside.ParentDir != "" || outside.Directories != nil):
		*a = agentproto.Approval{Kind: agentproto.AskRead, Paths: outside.Directories}
		for _, dir := range outside.Directories {
			resources = append(resources, dir+"/*")
		}
		if outside.ParentDir != "" {
			a.Paths, resources = []string{outside.Filepath}, []string{outside.ParentDir + "/*"}
		}
		a.Subject = strings.Join(a.Paths, "\n")
		return opencoderules.LeaveFolder, resources
	case c.Kind == agentproto.ToolCommand:
		return "bash", commandsIn(a.Subject)
	case a.Kind == agentproto.AskEdit:
		for _, change := range a.Changes {
			resources = append(resources, fromRepositoryRoot(t.opts.Cwd, change.Path))
		}
		return "edit", resources
	case c.Kind == agentproto.ToolRead && len(a.Paths) > 0:
		return "read", []string{fromRepositoryRoot(t.opts.Cwd, a.Paths[0])}
	case c.Kind == agentproto.ToolSearch:
		if a.Kind != agentproto.AskRead {
			*a = agentproto.Approval{Kind: agentproto.AskRead, Subject: t.opts.Cwd, Paths: []string{t.opts.Cwd}}
		}
		return "grep", []string{c.title}
	case c.Kind == agentproto.ToolFetch:
		a.Subject = "webfetch"
		return a.Subject, []string{c.input.URL}
	case agent.Decode[struct{ Query string }](q.request.Call.RawInput).Query != "":
		a.Subject, a.Effect = "websearch", agentproto.EffectReads
		return a.Subject, []string{c.title}
	default:
		if slices.Contains(openCodeUngated, c.title) {
			a.Effect = agentproto.EffectReads
		}
		return c.title, []string{"*"}
	}
}

// fromRepositoryRoot gives a path as its rules see it: outside a repository, that is from the root of the disk.
func fromRepositoryRoot(cwd, path string) string {
	root := cwd
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			break
		}
	}
	relative, _ := filepath.Rel(root, path) // both are absolute
	return relative
}
