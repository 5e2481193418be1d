package host

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/catalog"
	"magi/internal/agent"
	"magi/internal/host/machine"
	"magi/internal/permission"
	"magi/internal/realpath"
	"magi/internal/rulebook"
	"magi/internal/workspace"
)

// inspectTimeout keeps a git that hangs from holding up an agent. The call is then asked.
const inspectTimeout = 5 * time.Second

// inspect gathers what the machine needs to judge a call. It runs off the loop,
// since a disk can hang, and reads the rules afresh, since any may have been taken back.
func (h *host) inspect(w *worker, call agentproto.Approval, guard permission.Guard) machine.Request {
	ctx, cancel := context.WithTimeout(w.ctx, inspectTimeout)
	defer cancel()
	place := permission.Place{Cwd: h.origin.Cwd, Home: os.Getenv("HOME"), Disk: disk{ctx, h}}
	request := machine.Request{Request: place.Inspect(call, guard)}
	h.noteEdit(w, request)
	if w.id == machine.Delegates {
		request.Approval = call // as the child worded it
	}

	lasting, err := rulebook.For(h.Home, h.origin.Folder).Rules()
	if err != nil {
		slog.Warn("read the rules", "error", err) // without them, the person is asked
	}
	for _, rule := range lasting {
		request.Rules = append(request.Rules, rule.Rule)
	}
	for _, name := range h.Config.Fallback {
		request.Rules = append(request.Rules, agentproto.Rule{Kind: agentproto.RuleDelegate, Pattern: catalog.Parse(name).Provider})
	}
	for id := h.origin.ParentID; id != ""; {
		parent, _ := h.store.State(ctx, id) // one that is gone allows nothing, and has no parent
		request.Rules, request.Folders = append(request.Rules, parent.Rules...), append(request.Folders, parent.Folders...)
		id = parent.Origin.ParentID
	}
	return request
}

// disk is the permission.Disk of one inspection.
type disk struct {
	ctx  context.Context //nolint:containedctx // it lives for one call
	host *host
}

func (disk) Real(path string) string { return realpath.Of(path) }

func (disk) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

func (disk) IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (d disk) GitPrograms(dir string) []string {
	programs, err := d.host.providers.UntrustedGitPrograms(d.ctx, d.host.origin, dir)
	if err != nil {
		return []string{"programs that could not be listed in time"}
	}
	return programs
}

func (d disk) Settings() []string {
	h := d.host
	return append(h.providers.SettingsDirs(), h.Home.ConfigFile, h.Home.StateDir, workspace.HooksDir(d.ctx, h.origin.Cwd))
}

func realFolders(folders agent.Folders) (resolved agent.Folders) {
	for _, path := range folders.Paths {
		resolved.Paths = append(resolved.Paths, realpath.Of(path))
	}
	return resolved
}

func (h *host) setAccess(w *worker, access agent.Access) {
	setter, ok := w.started().(agent.AccessSetter)
	if !ok {
		return
	}
	if err := setter.SetAccess(w.ctx, access); err != nil {
		h.emit(w, agent.Exited{Err: err})
	}
}

// passAnswer gives the machine's answer to whoever waits for it: one of magi's own tools, or the agent.
func (h *host) passAnswer(e machine.Answer) {
	if waiter, ok := h.toolAnswers.LoadAndDelete(e.ApprovalID); ok {
		waiter.(chan agentproto.Answer) <- e.Answer
		return
	}
	run := h.machine.State().Run
	h.call(e.Agent, func(w *worker) error {
		h.holdEdit(w, e, run)
		return w.owner().Answer(w.ctx, e.ApprovalID, e.Answer)
	})
}

// approveDelegation puts to the gate a task that an agent would hand on. The gate also holds it for the checkpoint.
func (h *host) approveDelegation(ctx context.Context, w *worker, provider, prompt string) error {
	id, answers := uuid.NewString(), make(chan agentproto.Answer, 1)
	h.toolAnswers.Store(id, answers)
	defer h.toolAnswers.Delete(id)
	h.emit(w, agent.Check{Call: agentproto.Approval{ApprovalID: id, Kind: agentproto.AskDelegate, Subject: provider, Detail: prompt}})
	select {
	case answer := <-answers:
		if answer.Decision != agentproto.Allow {
			return errors.New(strings.TrimSpace("delegating to " + provider + " was declined. " + answer.Reason))
		}
		return nil
	case <-ctx.Done():
		h.emit(w, agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
		return ctx.Err()
	case <-w.ctx.Done():
		return w.ctx.Err()
	}
}
