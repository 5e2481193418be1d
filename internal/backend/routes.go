package backend

import (
	"context"
	"encoding/json"

	"magi/agentproto"
)

// route is a method and its handler.
type route struct {
	name    string
	plain   bool // it needs no magi.host
	noStore bool // it works while the database cannot be opened
	handle  func(b *backend, ctx context.Context, request *agentproto.Request) (any, error)
}

// on routes a method whose handler gives the result at once.
func on[P, R any](method agentproto.Method[P, R], handle func(*backend, context.Context, P) (R, error)) route {
	return onAny(method, func(b *backend, ctx context.Context, params P) (any, error) { return handle(b, ctx, params) })
}

// onAny routes a method whose handler may also give a later, a laterInOrder or a thenEmit.
func onAny[P, R any](method agentproto.Method[P, R], handle func(*backend, context.Context, P) (any, error)) route {
	return route{name: string(method), handle: func(b *backend, ctx context.Context, request *agentproto.Request) (any, error) {
		var params P
		if err := request.Decode(&params); err != nil {
			return nil, err
		}
		return handle(b, ctx, params)
	}}
}

func withoutStore(r route) route {
	r.noStore = true
	return r
}

// forward routes a method that is the host's alone.
func forward[P, R any](method agentproto.Method[P, R], sessionID func(P) string) route {
	return onAny(method, func(b *backend, ctx context.Context, params P) (any, error) {
		to, err := b.target(ctx, sessionID(params))
		return laterInOrder(func(ctx context.Context) (any, error) { return callHost(ctx, b, to, method, params) }), err
	})
}

// plainRoutes are the twelve, in the order in which they are advertised.
func plainRoutes() []route {
	return []route{
		withoutStore(on(agentproto.Initialize, (*backend).initialize)),
		on(agentproto.GetStatus, (*backend).status),
		withoutStore(on(agentproto.Shutdown, (*backend).shutdown)),
		onAny(agentproto.SessionCreate, (*backend).create),
		onAny(agentproto.SessionOpen, (*backend).open),
		on(agentproto.SessionList, (*backend).list),
		on(agentproto.ModelCatalog, (*backend).modelCatalog),
		on(agentproto.SelectionSet, (*backend).setSelection),
		on(agentproto.HistoryPage, (*backend).history),
		on(agentproto.TurnStart, (*backend).startTurn),
		withoutStore(route{name: string(agentproto.TurnCancel), handle: (*backend).cancelTurn}),
		on(agentproto.ApprovalAnswer, (*backend).answerApproval),
	}
}

func hostRoutes() []route {
	session := func(p agentproto.SessionParams) string { return p.SessionID }
	return []route{
		on(agentproto.TurnPrepare, (*backend).prepare),
		forward(agentproto.TurnInterrupt, session),
		forward(agentproto.TurnResume, session),
		forward(agentproto.TurnBackground, session),
		forward(agentproto.QueueRelease, session),
		forward(agentproto.QueueRemove, func(p agentproto.QueueRemoveParams) string { return p.SessionID }),
		forward(agentproto.TaskKill, func(p agentproto.TaskParams) string { return p.SessionID }),
		forward(agentproto.ShellRun, func(p agentproto.ShellRunParams) string { return p.SessionID }),
		forward(agentproto.SessionRename, func(p agentproto.RenameParams) string { return p.SessionID }),
		onAny(agentproto.SessionDelete, (*backend).deleteSession),
		forward(agentproto.ReviewStart, func(p agentproto.ReviewParams) string { return p.SessionID }),
		onAny(agentproto.SessionWatch, (*backend).watch),
		onAny(agentproto.SessionRewind, (*backend).rewind),
		onAny(agentproto.SessionMerge, (*backend).merge),
		onAny(agentproto.SessionFork, (*backend).fork),
		on(agentproto.WorktreeCancel, (*backend).worktreeCancelled),
		onAny(agentproto.NativeList, (*backend).listNatives),
		onAny(agentproto.NativeImport, (*backend).importNative),
		onAny(agentproto.NativeCommand, (*backend).nativeCommand),
		onAny(agentproto.RaceStart, (*backend).race),
		on(agentproto.RaceRead, (*backend).readRace),
		onAny(agentproto.ModeSet, (*backend).setMode),
		on(agentproto.PermissionList, (*backend).listPermissions),
		onAny(agentproto.PermissionAdd, (*backend).addPermissions),
		onAny(agentproto.PermissionRemove, (*backend).removePermissions),
		on(agentproto.TaskRead, (*backend).readTask),
		on(agentproto.RunRead, (*backend).readRun),
		onAny(agentproto.RunDiff, (*backend).diff),
		onAny(agentproto.SessionSearch, (*backend).search),
		onAny(agentproto.StoreCheck, (*backend).checkStore),
		onAny(agentproto.ProviderList, (*backend).listProviders),
		on(agentproto.ClientIdentify, (*backend).identify),
		on(agentproto.ImageDrop, (*backend).dropImage),
		on(agentproto.FolderTrust, (*backend).trust),
		onAny(agentproto.FolderMove, (*backend).move),
		onAny(agentproto.FolderFiles, (*backend).completeFiles),
	}
}

func allRoutes() map[string]route {
	routes := map[string]route{}
	for _, r := range plainRoutes() {
		r.plain = true
		routes[r.name] = r
	}
	for _, r := range hostRoutes() {
		routes[r.name] = r
	}
	return routes
}

func (b *backend) handle(ctx context.Context, request *agentproto.Request) (any, error) {
	if request.Refusal != nil {
		return nil, request.Refusal
	}
	route, known := b.routes[request.Method]
	switch {
	case !known:
		return nil, agentproto.Errorf(agentproto.CodeUnknownMethod, "magi %s has no method %q", b.Version, request.Method)
	case !b.extended && !route.plain:
		return nil, agentproto.Errorf(agentproto.CodeUnsupportedCapability, "%s needs magi.host", request.Method)
	case !b.extended && hasHostParams(request):
		return nil, agentproto.Errorf(agentproto.CodeInvalidParams, "host params need magi.host")
	}
	if !route.noStore {
		if err := b.openStore(ctx); err != nil {
			return nil, err
		}
	}
	return route.handle(b, ctx, request)
}

func hasHostParams(request *agentproto.Request) bool {
	var params struct {
		Host json.RawMessage `json:"host"`
	}
	return json.Unmarshal(request.Params, &params) == nil && params.Host != nil
}
