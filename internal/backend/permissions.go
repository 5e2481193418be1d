package backend

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"magi/agentproto"
	"magi/internal/realpath"
	"magi/internal/rulebook"
)

// maxPermissions bounds a session's rules, and its folders, in one request.
const maxPermissions = 1000

// permissionState returns a session's state or, without an id, just the backend's folder.
func (b *backend) permissionState(ctx context.Context, id string) (agentproto.State, error) {
	switch {
	case id == "":
		return agentproto.State{Origin: agentproto.SessionCreated{Folder: b.Folder, Cwd: b.Folder}}, nil
	case b.isDraft(id):
		return b.state(ctx)
	}
	id, err := b.resolve(ctx, id)
	if err != nil {
		return agentproto.State{}, err
	}
	return b.store.State(ctx, id)
}

func (b *backend) listPermissions(ctx context.Context, p agentproto.SessionParams) (agentproto.PermissionListResult, error) {
	state, err := b.permissionState(ctx, p.SessionID)
	if err != nil {
		return agentproto.PermissionListResult{}, err
	}
	list := agentproto.PermissionListResult{Rules: []agentproto.ScopedRule{}, Folders: append([]string{}, state.Folders...)}
	for _, rule := range state.Rules {
		list.Rules = append(list.Rules, agentproto.ScopedRule{Rule: rule, Scope: agentproto.ScopeSession})
	}
	lasting, err := rulebook.For(b.Home, state.Origin.Folder).Rules()
	list.Rules = append(list.Rules, lasting...)
	return list, err
}

func (b *backend) addPermissions(ctx context.Context, p agentproto.PermissionParams) (any, error) {
	if len(p.Rules) > maxPermissions || len(p.Folders) > maxPermissions {
		return nil, agentproto.Errorf(agentproto.CodeLimitExceeded, "at most %d rules and %[1]d folders can be added at once", maxPermissions)
	}
	state, err := b.permissionState(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	p.Rules, err = rulebook.Clean(p.Rules)
	if err != nil {
		return nil, err
	}
	for i, typed := range p.Folders {
		p.Folders[i] = realFolder(state.Origin.Cwd, typed)
		if info, err := os.Stat(p.Folders[i]); typed == "" || err != nil || !info.IsDir() {
			return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "%q is not a folder", typed)
		}
	}
	return b.changePermissions(ctx, agentproto.PermissionAdd, p, state.Permissions().With(p))
}

func realFolder(cwd, typed string) string {
	path := realpath.ExpandHome(typed, os.Getenv("HOME"))
	if !filepath.IsAbs(path) {
		path = cwd + "/" + path
	}
	return realpath.Of(path)
}

// removePermissions changes nothing unless it can take back all that is named.
func (b *backend) removePermissions(ctx context.Context, p agentproto.PermissionParams) (any, error) {
	state, err := b.permissionState(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	book := rulebook.For(b.Home, state.Origin.Folder)
	lasting, _ := book.Rules() // a broken config must not keep a rule from being taken back
	for i, rule := range p.Rules {
		if clean, err := rulebook.Clean([]agentproto.Rule{rule}); err == nil {
			p.Rules[i] = clean[0]
		}
		in := func(scope agentproto.Scope) bool {
			return slices.Contains(lasting, agentproto.ScopedRule{Rule: p.Rules[i], Scope: scope})
		}
		switch {
		case slices.Contains(state.Rules, p.Rules[i]), in(agentproto.ScopeRepository):
		case in(agentproto.ScopeEverywhere):
			return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "%q is in allow in %s; delete it there, which holds at once", rule, b.Home.ConfigFile)
		default:
			return nil, agentproto.Errorf(agentproto.CodeNotFound, "there is no rule %q here", rule)
		}
	}
	for i, typed := range p.Folders {
		p.Folders[i] = cmp.Or(realFolder(state.Origin.Cwd, typed), typed)
		if !slices.Contains(state.Folders, p.Folders[i]) {
			return nil, agentproto.Errorf(agentproto.CodeNotFound, "the folder %q was not added to this session", typed)
		}
	}
	for _, rule := range p.Rules {
		if err := book.Remove(rule); err != nil {
			return nil, err
		}
	}
	if p.SessionID == "" {
		return agentproto.Empty{}, nil
	}
	return b.changePermissions(ctx, agentproto.PermissionRemove, p, state.Permissions().Without(p))
}

// changePermissions makes a checked change: in the draft, which then has ofDraft, or by the session's host.
func (b *backend) changePermissions(ctx context.Context, method agentproto.Method[agentproto.PermissionParams, agentproto.Empty],
	p agentproto.PermissionParams, ofDraft agentproto.PermissionsChanged,
) (any, error) {
	if b.isDraft(p.SessionID) {
		b.attached.draft.permissions = ofDraft
		return thenEmit{result: agentproto.Empty{}, events: []agentproto.Event{b.draftSnapshot(ctx)}}, nil
	}
	to, err := b.target(ctx, p.SessionID)
	if err != nil {
		return nil, err
	}
	return callHost(ctx, b, to, method, p)
}

// keepRules checks the rules in an answer, and stores those for the repository
// before the agent can make its next call.
func (b *backend) keepRules(ctx context.Context, sessionID string, p agentproto.ApprovalAnswerParams) ([]agentproto.Rule, error) {
	rules, err := rulebook.Clean(p.Rules)
	if err != nil || p.Decision != agentproto.AllowRepository {
		return rules, err
	}
	state, err := b.store.State(ctx, sessionID)
	i := slices.IndexFunc(state.Approvals, func(a agentproto.Approval) bool { return a.ApprovalID == p.ApprovalID })
	if err != nil || i < 0 {
		return rules, err // the host says that it is gone
	}
	if len(rules) == 0 {
		rules = state.Approvals[i].Offer
	}
	if len(rules) == 0 {
		return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "this approval offers no rule, so allow_repository needs rules")
	}
	return rules, rulebook.For(b.Home, state.Origin.Folder).Add(rules)
}
