// Package delegate lets an agent hand tasks to other agents: magi's own tools,
// their MCP server, and the watching of the child sessions that they start.
//
// Each child has a goroutine, which follows its log and reports to the parent's
// host as an agent would. Each MCP connection has the SDK's.
package delegate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/agent"
	"magi/internal/client"
	"magi/session"
)

// resultBytes is how much of a child's answer its parent's model is given.
const resultBytes = 32 << 10

// Parent is the session whose agent calls the tools.
type Parent interface {
	// Providers returns the catalog, with limits marked.
	Providers(ctx context.Context) []agentproto.Provider
	// Start starts a child session and returns its id. An empty provider in
	// wish means the parent's own.
	Start(ctx context.Context, prompt string, wish catalog.Wish) (string, error)
	// Cancel ends the task of a child session.
	Cancel(ctx context.Context, childID string) error
}

// Tools returns magi's tools for the agent of one session.
func Tools(parent Parent, store *session.Store, parentID string) []agent.Tool {
	box := toolbox{parent: parent, store: store, parentID: parentID}
	const byID = `{"type":"object","properties":{"task_id":{"type":"string"}},"required":["task_id"]}`
	return []agent.Tool{
		tool("orchestrator_capabilities", "List the providers and models that a task can be delegated to.",
			`{"type":"object","properties":{}}`, box.capabilities),
		tool("delegate_task", "Start another agent on a task in the same folder, and return at once. "+
			"It sees none of this conversation, so the prompt must say everything. "+
			"Its result comes to you as a message when it ends: do not poll for it.",
			`{"type":"object","properties":{"prompt":{"type":"string"},`+
				`"provider":{"type":"string","description":"Default: your own"},`+
				`"model":{"type":"string"},"effort":{"type":"string"}},"required":["prompt"]}`, box.delegate),
		tool("read_task", "Read the state of a delegated task, and its answer so far.", byID, box.read),
		tool("cancel_task", "Stop a delegated task.", byID, box.cancel),
	}
}

// tool wraps a function that takes and returns structs.
func tool[In, Out any](name, description, schema string, call func(context.Context, In) (Out, error)) agent.Tool {
	return agent.Tool{
		Name: name, Description: description, Schema: json.RawMessage(schema),
		Call: func(ctx context.Context, arguments json.RawMessage) (string, error) {
			var in In
			if len(arguments) > 0 {
				if err := json.Unmarshal(arguments, &in); err != nil {
					return "", fmt.Errorf("the arguments of %s: %w", name, err)
				}
			}
			out, err := call(ctx, in)
			if err != nil {
				return "", err
			}
			text, err := json.Marshal(out)
			return string(text), err
		},
	}
}

type toolbox struct {
	parent   Parent
	store    *session.Store
	parentID string
}

type capabilities struct {
	Providers []readyProvider `json:"providers"`
}

type readyProvider struct {
	Provider     string       `json:"provider"`
	Caveat       string       `json:"caveat,omitempty"`
	DefaultModel string       `json:"default_model,omitempty"`
	Models       []readyModel `json:"models"`
}

type readyModel struct {
	Model   string   `json:"model"`
	Efforts []string `json:"efforts,omitempty"`
}

func (b toolbox) capabilities(ctx context.Context, _ struct{}) (capabilities, error) {
	const mostModels = 40 // some gateways list hundreds
	var out capabilities
	for _, provider := range b.parent.Providers(ctx) {
		if provider.Availability != agentproto.Available || provider.LimitedUntil.After(time.Now()) {
			continue
		}
		ready := readyProvider{Provider: provider.ID, Caveat: provider.Caveat, DefaultModel: provider.DefaultModel}
		for _, model := range provider.Models[:min(len(provider.Models), mostModels)] {
			ready.Models = append(ready.Models, readyModel{Model: model.ID, Efforts: model.Efforts})
		}
		out.Providers = append(out.Providers, ready)
	}
	return out, nil
}

type order struct {
	Prompt string `json:"prompt"`
	catalog.Wish
}

type taskRef struct {
	TaskID string `json:"task_id"`
}

type taskReport struct {
	TaskID string `json:"task_id"`
	State  string `json:"state"`
	Answer string `json:"answer,omitempty"`
}

func (b toolbox) delegate(ctx context.Context, in order) (taskReport, error) {
	if strings.TrimSpace(in.Prompt) == "" {
		return taskReport{}, errors.New("the prompt is empty")
	}
	id, err := b.parent.Start(ctx, in.Prompt, in.Wish)
	return taskReport{TaskID: id, State: string(agentproto.Running)}, err
}

func (b toolbox) read(ctx context.Context, in taskRef) (taskReport, error) {
	child, err := b.store.State(ctx, in.TaskID)
	if err != nil || child.Origin.ParentID != b.parentID {
		return taskReport{}, fmt.Errorf("this session has delegated no task %q", in.TaskID)
	}
	report := taskReport{TaskID: in.TaskID, State: string(child.Activity())}
	switch {
	case child.Run == nil && child.LastRun == nil:
		report.State = string(agentproto.Running) // it is starting
	case client.Quiet(child):
		report.State = string(child.LastRun.Outcome)
	}
	report.Answer, err = answer(ctx, b.store, child)
	return report, err
}

func (b toolbox) cancel(ctx context.Context, in taskRef) (taskReport, error) {
	return taskReport{TaskID: in.TaskID, State: string(agentproto.Cancelled)}, b.parent.Cancel(ctx, in.TaskID)
}

// answer returns the end of what a child's latest run has said.
func answer(ctx context.Context, store *session.Store, child agentproto.State) (string, error) {
	latest := cmp.Or(child.Run, child.LastRun)
	if latest == nil {
		return "", nil
	}
	run, err := store.Run(ctx, latest.RunID)
	if err != nil {
		return "", err
	}
	result, err := store.Result(ctx, run)
	return ending(result.Text), err
}

func ending(text string) string {
	if cut := len(text) - resultBytes; cut > 0 {
		return "[…] " + strings.ToValidUTF8(text[cut:], "")
	}
	return text
}
