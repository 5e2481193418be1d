package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/proc"
)

// personSeconds is how long a tool of magi's may wait for the person: a year.
const personSeconds = 365 * 24 * 60 * 60

// Start implements agent.Driver.
func (d driver) Start(ctx context.Context, opts agent.Options) (agent.Agent, error) {
	s, err := launch(d.spec, opts)
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx, opts); err != nil {
		s.Close(ctx)
		return nil, err
	}
	return s, nil
}

func (s *server) open(ctx context.Context, opts agent.Options) error {
	found, err := s.greet(ctx)
	if err != nil {
		return err
	}
	if found.loggedOut {
		// A turn would start all the same, and fail only after its retries.
		return &agent.FailureError{Failure: agentproto.Failure{
			Class: agentproto.FailureAuth, Message: "Codex is not logged in", Advice: agent.LoginAdvice(login),
		}}
	}
	if found.offline != nil {
		return &agent.FailureError{Failure: agentproto.Failure{
			Class: agentproto.FailureConnection, Message: "Codex cannot reach ChatGPT (" + found.offline.Error() + ")",
		}}
	}
	params := threadParams{
		Model: opts.Settings.Model,
		// Under "untrusted", Codex runs an approved command a second time, outside its sandbox.
		ApprovalPolicy:    "on-request",
		ApprovalsReviewer: "user",
		Config:            threadConfig{Todos: true, Tools: toolServer(opts.Tools), Hooks: found.hooks},
	}
	if found.hooks != nil {
		params.Config.Relay = &mcpServer{
			Command: proc.Self(), Args: []string{RelayCommand}, Required: true, TimeoutSeconds: personSeconds,
			OmitToolsFrom: []string{"direct", "deferred", "code_mode"},
		}
	}
	profiles, err := ask[profilePage](ctx, s, "permissionProfile/list", folderParams{Cwd: s.cwd})
	if err := unlessRefused(err); err != nil {
		return err
	}
	choices := sandboxes{withheld: found.withheld, workspaceAllowed: slices.Contains(profiles.Data, profile{ID: workspaceProfile, Allowed: true})}
	params.Sandbox, params.Permissions = ownSandbox(found.layers, choices.workspaceAllowed, opts.Resume != "")
	var opened threadResult
	if opts.Resume == "" {
		// The thread takes the process's folder. Were it named, Codex would mark
		// it as trusted in the user's config.toml.
		opened, err = ask[threadResult](ctx, s, "thread/start", params)
	} else {
		params.ThreadID, params.Cwd, params.ExcludeTurns = opts.Resume, opts.Cwd, true
		// It would keep the folders that it last had, which for a fork can be another checkout.
		params.LastTurnID, params.Folders = opts.ForkAt, []string{opts.Cwd}
		opened, err = s.resume(ctx, params)
	}
	if err != nil {
		return err
	}
	found.config.Model = cmp.Or(found.config.Model, opened.Model)
	return s.do(func(c *conversation) { c.opened(opened, found.config, choices) })
}

// ownSandbox returns the mode or the profile that opens a thread in the person's own sandbox.
// A resumed thread would keep the one that it last had. Where their settings name none, Codex
// would fall back to read-only; they get the one that it uses in a trusted folder.
func ownSandbox(layers []configLayer, workspaceAllowed, resuming bool) (mode, profile string) {
	i := slices.IndexFunc(layers, func(l configLayer) bool {
		return l.DisabledReason == "" && (l.Config.SandboxMode != "" || l.Config.DefaultPermissions != "")
	})
	switch {
	case i < 0 && workspaceAllowed:
		return "workspace-write", ""
	case i < 0 || !resuming:
		return "", ""
	case layers[i].Config.DefaultPermissions != "":
		return "", layers[i].Config.DefaultPermissions
	default:
		return layers[i].Config.SandboxMode, ""
	}
}

// pauseLeftGoal keeps an active goal from starting a turn as soon as its thread is loaded.
// One is left over only if the last process was killed.
func (s *server) pauseLeftGoal(ctx context.Context, threadID string) error {
	left, err := ask[goalResult](ctx, s, "thread/goal/get", threadRef{threadID})
	if left.Goal.Status == goalActive {
		left, err = ask[goalResult](ctx, s, "thread/goal/set", goalParams{threadID, goalPaused})
	}
	_ = s.do(func(c *conversation) { c.goal = left.Goal }) // the next request reports an exit
	return unlessRefused(err)
}

func (s *server) resume(ctx context.Context, params threadParams) (threadResult, error) {
	method := "thread/fork" // a copy has no goal, and the original's is not magi's to pause
	if params.LastTurnID == "" {
		method = "thread/resume"
		if err := s.pauseLeftGoal(ctx, params.ThreadID); err != nil {
			return threadResult{}, err
		}
	}
	opened, err := ask[threadResult](ctx, s, method, params)
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case !ok:
		return opened, err
	case strings.Contains(refused.Message, "active writer"):
		return opened, fmt.Errorf("another Codex has this conversation open; close it and try again (%w)", err)
	case params.LastTurnID != "", containsAny(refused.Message, "rollout", "invalid session id", "thread not found", "archived"):
		return opened, fmt.Errorf("%w (%w)", agent.ErrSessionLost, err)
	default:
		return opened, err
	}
}

func toolServer(tools agent.Toolbox) *mcpServer {
	if len(tools.Command) == 0 {
		return nil
	}
	return &mcpServer{
		Command: tools.Command[0], Args: tools.Command[1:], ApprovalMode: "approve", TimeoutSeconds: personSeconds,
		Required:      true,                 // or the first request may go without them
		OmitToolsFrom: []string{"deferred"}, // or the model must search to learn of them
	}
}

// unlessRefused is for a request that the start can do without.
func unlessRefused(err error) error {
	if _, refused := errors.AsType[*refusal](err); refused {
		return nil
	}
	return err
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
