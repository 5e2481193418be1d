package host

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/agent"
	"magi/internal/backend"
	"magi/internal/delegate"
	"magi/internal/host/machine"
	"magi/internal/link"
	"magi/internal/proc"
)

// toolbox returns magi's tools for a worker's agent.
func (h *host) toolbox(w *worker) agent.Toolbox {
	box := agent.Toolbox{Native: h.toolsOf(w)}
	socket := filepath.Join(h.Home.SessionDir(h.SessionID), "tools.sock")
	if h.tools == nil {
		listener, err := link.Listen(socket)
		if err != nil {
			slog.Warn("offer magi's tools", "error", err)
			return box
		}
		h.tools = listener
		go acceptAll(listener.AcceptUnix, h.serveTools)
	}
	box.Command = []string{proc.Self(), delegate.BridgeCommand, socket}
	return box
}

// connectBackend lets the host be a client of other sessions, under the same rules as any other.
func (h *host) connectBackend(ctx context.Context) (*agentproto.Client, error) {
	return backend.Connect(ctx, backend.Options{Home: h.Home, Config: h.Config, Folder: h.origin.Folder, Version: h.Version})
}

func (h *host) toolsOf(w *worker) []agent.Tool {
	return delegate.Tools(parent{h, w}, h.store, h.SessionID)
}

// serveTools serves a connection if it comes from one of the session's agents.
func (h *host) serveTools(conn *net.UnixConn) {
	defer conn.Close()
	pid, err := proc.PeerPid(conn)
	if err != nil {
		return
	}
	workers, _ := h.crew.list()
	for _, w := range workers {
		if w.provider != "" && w.group.Contains(pid) {
			err := delegate.Serve(w.ctx, conn, h.Version, h.toolsOf(w))
			slog.Debug("an agent left magi's tools", "error", err)
			return
		}
	}
}

// parent is the session as one agent's tools see it.
type parent struct {
	*host
	caller *worker
}

// Providers implements delegate.Parent.
func (p parent) Providers(ctx context.Context) []agentproto.Provider {
	limits, _ := p.store.Limits(ctx, now()) // without them, a limited provider is merely offered
	return slices.DeleteFunc(catalog.WithLimits(p.catalog().Complete(ctx), limits), func(provider agentproto.Provider) bool {
		_, err := p.providers.Driver(provider.ID, p.origin)
		return err != nil
	})
}

// Start implements delegate.Parent.
func (p parent) Start(ctx context.Context, prompt string, wish catalog.Wish) (string, error) {
	own, err := ask(p.host, func() (agentproto.Selection, error) { return p.machine.State().Selection, nil })
	if err != nil {
		return "", err
	}
	if wish.Provider = cmp.Or(wish.Provider, own.Provider); wish.Provider == own.Provider && wish.Model == "" {
		wish.Model, wish.Effort = own.Model, cmp.Or(wish.Effort, own.RequestedEffort)
	}
	selection, err := p.selectStartable(ctx, wish)
	if err != nil {
		return "", err
	}
	if err := p.approveDelegation(ctx, p.caller, selection.Provider, prompt); err != nil {
		return "", err
	}
	return ask(p.host, func() (string, error) {
		return p.machine.Delegate(p.caller.id, prompt, func() (string, error) { return p.createChild(ctx, selection, p.machine.State().Mode) })
	})
}

// createChild stores a delegated session. It runs in the loop.
func (h *host) createChild(ctx context.Context, selection agentproto.Selection, mode agentproto.Mode) (string, error) {
	id := uuid.NewString()
	origin := agentproto.SessionCreated{Folder: h.origin.Folder, Cwd: h.origin.Cwd, ParentID: h.SessionID, Depth: h.origin.Depth + 1}
	// The child's agent must know the folders. The rules stay here, to be taken back in one place.
	_, err := h.store.Create(ctx, id, origin, agentproto.SelectionChanged{Selection: selection},
		agentproto.ModeChanged{Mode: mode}, agentproto.PermissionsChanged{Folders: h.machine.State().Folders})
	return id, err
}

// Cancel implements delegate.Parent.
func (p parent) Cancel(_ context.Context, childID string) error {
	return p.tell(func() error { return p.machine.KillTask(machine.Qualify(machine.Delegates, childID)) })
}
