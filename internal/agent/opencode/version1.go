package opencode

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/acp"
	"magi/internal/proc"
)

const (
	testedVersion1 = "1.19.5"
	// noModel is what version 1 offers when it has no provider.
	noModel = "unknown/unknown"
)

func (d driver) overACP(env ...string) agent.Driver {
	spec := d.spec
	spec.Args, spec.Env = slices.Concat(spec.Args, []string{"acp"}), slices.Concat(spec.Env, env)
	return acp.New(spec)
}

func (d driver) probeVersion1(ctx context.Context, group *proc.Group, dir, version string) agentproto.Provider {
	provider := d.overACP().Probe(ctx, group, dir)
	provider.Name, provider.Version = displayName, version
	provider.Models = slices.DeleteFunc(provider.Models, func(m agentproto.Model) bool { return m.ID == noModel })
	switch {
	case provider.Availability == agentproto.Broken && ctx.Err() != nil:
		provider.Fix = askAgainCommand
	case provider.Availability == agentproto.Broken:
		provider.Fix = installCommand
	case provider.Availability == agentproto.LoggedOut || len(provider.Models) == 0:
		provider.Availability, provider.Problem, provider.Fix = agentproto.LoggedOut, noProvider, loginCommand
	}
	agent.CheckVersion(&provider, testedVersion1, upgradeCommand)
	return provider
}

func (d driver) startVersion1(ctx context.Context, opts agent.Options) (agent.Agent, error) {
	text, err := agent.Output(ctx, opts.Group, d.spec.Run(opts.Cwd, []string{"debug", "config"}))
	if err != nil {
		return nil, err
	}
	env, err := askingEnv(d.spec, text)
	if err != nil {
		return nil, err
	}
	return d.overACP(env...).Start(ctx, opts)
}

// askingEnv returns the variables that make version 1 ask, given its settings.
// These hold API keys, so no error quotes them.
func askingEnv(spec agent.Spec, config string) ([]string, error) {
	var own struct {
		Permission object `json:"permission"`
		Agent      map[string]struct {
			Permission object `json:"permission"`
		} `json:"agent"`
	}
	start := max(0, strings.Index("\n"+config, "\n{")) // a plugin may print before it
	if json.NewDecoder(strings.NewReader(config[start:])).Decode(&own) != nil {
		return nil, fmt.Errorf("the settings that `%s debug config` prints cannot be read: run it to see why", spec.Command)
	}
	var permission object
	_ = json.Unmarshal([]byte(spec.Getenv("OPENCODE_PERMISSION")), &permission) // like OpenCode, do without a bad one
	env := []string{"OPENCODE_PERMISSION=" + encode(slices.Concat(permission, asking(own.Permission)))}
	if spec.Getenv(configVariable) != "" {
		return env, nil
	}

	// An agent's own rules outrank those, and are outranked only in another variable.
	var agents object
	for _, name := range sortedKeys(own.Agent) {
		if rules := own.Agent[name].Permission; len(rules) > 0 {
			agents = agents.with(name, object{}.with("permission", asking(slices.Concat(own.Permission, rules))))
		}
	}
	goOn := object{}.with("continue_loop_on_deny", true) // or a refusal would end the turn
	return append(env, configVariable+"="+encode(object{}.with("agent", agents).with("experimental", goOn))), nil
}

// asking does for version 1 what sessionRules does. Its rules are the members of
// an object, and ours are merged into the person's. To come last, they need names
// that the person has not used: patterns, with a ? for the first letter.
func asking(permission object) object {
	var own []rule
	for _, action := range permission {
		var patterns object
		if json.Unmarshal(action.value, &patterns) != nil {
			patterns = object{{"*", action.value}}
		}
		for _, pattern := range patterns {
			r := rule{Action: action.name, Resource: pattern.name, Effect: askUser}
			_ = json.Unmarshal(pattern.value, &r.Effect) // in doubt, ask
			own = append(own, r)
		}
	}
	patterns := func(rules []rule) (o object) {
		for _, r := range rules {
			o = o.with(r.Resource, r.Effect)
		}
		return o
	}
	return object{}.
		with("?ash", patterns(restate(own, "bash", true))).
		with("?dit", patterns(restate(own, actionEdit, false))).
		with(agent.ToolServerName+"_*", allow).
		with("?ask", deny) // the tool task: a subagent's requests never come over ACP, so it would hang
}

// object is a JSON object whose order matters.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// with puts a member last.
func (o object) with(name string, value any) object {
	o = slices.DeleteFunc(o, func(m member) bool { return m.name == name })
	return append(o, member{name, json.RawMessage(encode(value))})
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = encode(m.name) + ":" + string(m.value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

func (o *object) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, err := decoder.Token(); err != nil || first != json.Delim('{') {
		return fmt.Errorf("want an object, not %T", first)
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		m := member{name: fmt.Sprint(name)}
		if err := decoder.Decode(&m.value); err != nil {
			return err
		}
		*o = append(*o, m)
	}
	return nil
}

// encode is for values made of strings and of what was decoded from JSON, with which it cannot fail.
func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
