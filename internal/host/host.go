// Package host is the process that owns one live session: its agents, its
// queue and its timers. Package machine decides; this package stores what it
// decides, carries it out, and serves the session's socket.
//
// The loop is the only goroutine that touches the machine and the log. The
// others post functions to its inbox:
//
//	accept ─▶ one per client ─┐            ┌─▶ each worker's calls, in order ─▶ its agent
//	agents' events ───────────┼─▶ loop ────┼─▶ checkpoints, in order
//	finished effects ─────────┘     │      └─▶ fallbacks, the notify command
//	                                └─▶ SQLite, then a nudge to each client
//
// The loop can be stuck on the database or the disk, so Stop goes around it: the
// goroutine that takes the request ends the processes, and then tells the loop.
package host

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/config"
	"magi/internal/host/machine"
	"magi/internal/proc"
	"magi/internal/providers"
	"magi/session"
)

const (
	// indexTimeout bounds what a host does for the search index as it exits.
	indexTimeout = 250 * time.Millisecond
	// longestSleep has the wall clock read again soon after a laptop wakes:
	// timers do not count the time asleep.
	longestSleep = 2 * time.Second
	// recentEntries is how far back, before any open run, a crash can have left
	// something open.
	recentEntries = 100
)

// Options are what a host is started with.
type Options struct {
	SessionID string
	Home      config.Home
	Config    config.Config
	Version   string
	// Listener is the session's socket.
	Listener net.Listener
	// Lock is the session's. The keepers share it, so that after a crash the next
	// host never meets this one's agents, which may still have the conversation open.
	Lock *os.File
}

type host struct {
	Options
	origin    agentproto.SessionCreated
	store     *session.Store
	providers *providers.Set
	inbox     *inbox
	audience  audience
	crew      *crew
	trim      *time.Timer // calls trimMemory
	glance    atomic.Pointer[glance]
	// catalog sets openCatalog at its first call. Most hosts never need it.
	catalog     func() *catalog.Catalog
	openCatalog atomic.Pointer[catalog.Catalog]
	// toolAnswers has a channel for each approval that one of magi's own tools waits for.
	toolAnswers sync.Map
	// background counts the goroutines that must end before the host does.
	background sync.WaitGroup

	// The rest belongs to the loop.
	machine *machine.Machine
	log     journal
	// lost is why nothing can be stored any more. It ends the host.
	lost      error
	checkedAt time.Time
	// replies are sent after the next commit, so that a caller who then reads
	// the log finds what it did.
	replies []func()

	stopWaiters    []chan struct{}
	takeBacks      []takeBackWaiter
	deleted, moved bool
	prepared       bool // for a prompt that was being typed

	tools    net.Listener
	own      *own
	scanAt   time.Time // when to look for detached processes; zero for never
	nextScan time.Time // the soonest that the next look may be
	files    files
}

// Run hosts a session until nothing needs it or ctx ends.
func Run(ctx context.Context, opts Options) error {
	return session.Explain(opts.Home.Database(), run(ctx, opts))
}

func run(ctx context.Context, opts Options) error {
	crew := newCrew()
	crew.endLeftovers(opts.Home.SessionDir(opts.SessionID), opts.Config.Spare) // first, since it needs no database
	store, err := session.Open(ctx, opts.Home.Database())
	if err != nil {
		return err
	}
	defer store.Close()
	h := &host{Options: opts, store: store, inbox: newInbox(), crew: crew, trim: time.AfterFunc(trimDelay, trimMemory)}
	defer h.trim.Stop()
	h.log.Log, err = store.Log(ctx, opts.SessionID)
	if err != nil {
		return err
	}
	h.origin = h.log.State().Origin
	h.providers = providers.New(opts.Home, opts.Config, h.environ())
	h.providers.AdoptTrust(ctx, h.origin)
	h.catalog = sync.OnceValue(func() *catalog.Catalog {
		h.openCatalog.Store(h.providers.Catalog())
		return h.openCatalog.Load()
	})

	recent, err := h.recentHistory(ctx)
	if err != nil {
		return fmt.Errorf("read the session: %w", err)
	}
	h.machine = machine.New(machine.Config{
		Now:           now,
		NewID:         uuid.NewString,
		AutoResume:    opts.Config.AutoResume,
		Fallback:      len(opts.Config.Fallback) > 0,
		Forks:         func() map[string]agentproto.Binding { return h.latestForks(ctx) },
		FallbackAfter: opts.Config.FallbackAfter.Value(),
		InexactStop:   proc.Tracing,
		Setup:         h.pendingSetup(),
		LoosestMode:   func() agentproto.Mode { return h.loosestMode(ctx) },
	}, h.log.State(), recent)

	// Work outlives the signal that ends ctx for as long as it takes to end it well.
	working, cancel := context.WithCancel(context.WithoutCancel(ctx))
	opened := h.log.State().Pos
	h.own = h.newOwn(working)
	h.scanSoon()
	h.openFiles(working)
	h.open(working)
	h.loop(working, ctx.Done())
	if h.lost != nil {
		h.stop()
	}
	h.shutDown(cancel)
	proc.Unpin(h.Home.SessionDir(h.SessionID))
	h.discardIfUnused(context.WithoutCancel(ctx))
	if h.lost == nil && !h.deleted && h.log.State().Pos > opened {
		h.updateIndex(ctx)
	}
	return h.lost
}

// updateIndex spares the next search some work, once the next host need not wait for it.
func (h *host) updateIndex(ctx context.Context) {
	_ = h.Lock.Close() // the process ends in any case
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	if err := h.store.Index(ctx); err != nil {
		slog.Debug("update the search index", "error", err)
	}
}

// open stores what was recovered from the last host, and begins to serve. Clients
// expect the recovery to be in the log, but a Stop cannot wait for a locked database.
func (h *host) open(ctx context.Context) {
	events, effects := h.machine.Drain()
	h.log.keep(events, nil)
	h.publishGlance()
	for _, effect := range effects { // they watch delegated sessions, which a Stop must find
		h.perform(ctx, effect)
	}
	listen := sync.OnceFunc(func() { go acceptAll(h.Listener.Accept, func(conn net.Conn) { h.serve(ctx, conn) }) })
	defer time.AfterFunc(recordTimeout, listen).Stop()
	h.commit(ctx)
	if h.lost != nil { // a client would only start the next host, and the next
		return
	}
	if err := h.log.RenewSnapshot(ctx); err != nil {
		slog.Warn("renew the snapshot", "error", err)
	}
	listen()
}

func now() time.Time { return time.Now().Round(0) }

func (h *host) environ() []string { return append(os.Environ(), "PWD="+h.origin.Cwd) }

// recentHistory returns the part of the history in which the last host may have
// left messages and tool calls open.
func (h *host) recentHistory(ctx context.Context) (recent []agentproto.Event, err error) {
	var runStart int64
	if state := h.log.State(); state.Run != nil {
		run, err := h.store.Run(ctx, state.Run.RunID)
		if err != nil {
			return nil, err
		}
		runStart = run.First
	}
	q := session.HistoryQuery{Newest: true, Limit: recentEntries}
	for {
		page, more, err := h.store.History(ctx, h.SessionID, q)
		if err != nil || len(page) == 0 {
			return recent, err
		}
		q.Before, recent = page[0].Pos, append(slices.DeleteFunc(page, isClosed), recent...)
		if !more || runStart == 0 || q.Before <= runStart {
			return recent, nil
		}
	}
}

func isClosed(event agentproto.Event) bool {
	switch data := event.Data.(type) {
	case agentproto.MessageDelta, agentproto.ToolOutput:
		return false
	case agentproto.Tool:
		return data.State != agentproto.WorkRunning
	}
	return true
}

// loosestMode is the strictest mode among the session's ancestors.
func (h *host) loosestMode(ctx context.Context) agentproto.Mode {
	modes := agentproto.Modes()
	loosest := len(modes) - 1
	for id := h.origin.ParentID; id != ""; {
		parent, err := h.store.State(ctx, id)
		if agentproto.CodeOf(err) == agentproto.CodeUnknownSession {
			break // it was deleted, and the child is the person's own
		}
		if err != nil {
			slog.Error("read the parent's mode", "error", err)
			h.audience.warn("The mode of the session that delegated this one cannot be read, so this one is held to " + string(modes[0]) + ".")
			return modes[0]
		}
		loosest, id = min(loosest, max(0, slices.Index(modes, parent.Mode))), parent.Origin.ParentID
	}
	return modes[loosest]
}

func (h *host) loop(ctx context.Context, interrupted <-chan struct{}) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for !h.deleted && !h.moved && h.lost == nil && !h.unneeded() {
		if wait, ok := h.nextWake(); ok {
			timer.Reset(wait)
		} else {
			timer.Stop()
		}
		select {
		case <-h.inbox.ready:
			for _, work := range h.inbox.take() {
				if h.crew.untilStop().Err() != nil { // or what ended just before the Stop would start the next message
					h.machine.Hold()
				}
				work()
			}
		case <-timer.C:
		case <-interrupted:
			return
		}
		h.checkFiles()
		h.machine.Tick()
		h.scanDetached()
		if _, urgent := h.machine.Pending(); urgent || len(h.replies) > 0 || h.log.untilDue() <= 0 {
			h.commit(ctx)
		}
		h.hurryCheckpoint()
	}
}

// unneeded reports whether the host may exit. If so, no client can join any more.
func (h *host) unneeded() bool {
	unstored, _ := h.machine.Pending()
	return !h.machine.Busy() && h.scanAt.IsZero() && !unstored && !h.log.behind() && isReady(h.files.settled) && h.audience.closeIfDeserted()
}

// nextWake returns how long the loop may sleep. With nothing pending, for ever.
func (h *host) nextWake() (time.Duration, bool) {
	var waits []time.Duration
	if unstored, _ := h.machine.Pending(); unstored || h.log.behind() {
		waits = append(waits, h.log.untilDue())
	}
	for _, at := range []time.Time{h.machine.NextTick(), h.scanAt} {
		if !at.IsZero() {
			waits = append(waits, min(at.Sub(now()), longestSleep))
		}
	}
	if h.machine.Busy() { // for checkFiles
		waits = append(waits, longestSleep)
	}
	if len(waits) == 0 {
		return 0, false
	}
	return slices.Min(waits), true
}

// shutDown ends the agents. Whatever is still open, the next host will close.
func (h *host) shutDown(cancel context.CancelFunc) {
	_ = h.Listener.Close() // a client that comes now starts the next host
	h.inbox.close()
	for _, client := range h.audience.close() {
		client.hangUp(h.lost)
	}
	workers, _ := h.crew.list()
	for _, w := range workers {
		if w.id != machine.Delegates { // children have hosts of their own
			h.closeWorker(w)
		}
	}
	if h.tools != nil {
		_ = h.tools.Close()
	}
	h.crew.halt() // which ends git too
	cancel()
	h.background.Wait()
	if opened := h.openCatalog.Load(); opened != nil {
		opened.Close()
	}
}
