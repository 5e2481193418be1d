package checkpoint

import (
	"cmp"
	"testing"
	"time"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/testkit/gittest"
	"magi/session"
)

func TestMain(m *testing.M) { gittest.Main(m) }

type files = gittest.Files

// world is a folder, and a state folder for its sessions.
type world struct {
	gittest.Folder
	home config.Home
	log  *session.Store
}

func newWorld(f gittest.Folder) world {
	home := config.Home{StateDir: gittest.Empty(f.TB).Root}
	log, err := session.Open(f.Context(), home.Database())
	f.Must(err)
	f.Cleanup(func() { _ = log.Close() })
	return world{f, home, log}
}

// actor plays a session's host and agent.
type actor struct {
	gittest.Folder
	*Recorder
	log   *session.Log
	runID string
}

func (w world) session() *actor {
	return w.sessionIn(agentproto.SessionCreated{Folder: w.Root, Cwd: w.Root})
}

func (w world) sessionIn(origin agentproto.SessionCreated) *actor {
	id := uuid.NewString()
	log, err := w.log.Create(w.Context(), id, origin, agentproto.SessionRenamed{Title: "work"})
	w.Must(err)
	return &actor{Folder: w.At(origin.Cwd), Recorder: &Recorder{Session: Session{w.log, w.home, id, origin}}, log: log}
}

func (a *actor) emit(data agentproto.Payload) {
	a.Helper()
	event := agentproto.Event{SessionID: a.ID, RunID: a.runID, Pos: a.log.State().Pos + 1, At: time.Now(), Data: data}
	a.Must(a.log.Append(a.Context(), []agentproto.Event{event}))
}

func (a *actor) begin() {
	a.Helper()
	a.runID = uuid.NewString()
	time.Sleep(time.Millisecond) // the log's times have no finer grain
	a.emit(agentproto.RunStarted{})
	taken, err := a.Before(a.Context())
	a.Must(err)
	a.emit(*taken)
}

func (a *actor) end() []agentproto.FileChange {
	a.Helper()
	taken, err := a.After(a.Context(), a.runID)
	a.Must(err)
	a.emit(*taken)
	a.emit(agentproto.RunFinished{Outcome: agentproto.Completed})
	return taken.Files
}

func (a *actor) run(work func()) []agentproto.FileChange {
	a.Helper()
	a.begin()
	work()
	return a.end()
}

func (a *actor) tool(tool agentproto.Tool, do func()) {
	a.Helper()
	tool.ToolID, tool.State, tool.StartedAt = cmp.Or(tool.ToolID, uuid.NewString()), agentproto.WorkCompleted, time.Now()
	do()
	tool.EndedAt = time.Now()
	a.emit(tool)
}

func (a *actor) command(do func()) { a.tool(agentproto.Tool{Kind: agentproto.ToolCommand}, do) }

// edit writes files with an edit tool that shows them first.
func (a *actor) edit(written files) {
	a.Helper()
	id := uuid.NewString()
	var paths []string
	for name := range written {
		paths = append(paths, a.Path(name))
	}
	a.Must(a.Hold(a.Context(), "", id, paths))
	a.editUnseen(id, written)
	a.Must(a.Edited(a.Context(), id))
}

func (a *actor) editUnseen(id string, written files) {
	tool := agentproto.Tool{ToolID: id, Kind: agentproto.ToolEdit}
	for name := range written {
		tool.Changes = append(tool.Changes, agentproto.FileChange{Path: name})
	}
	a.tool(tool, func() { a.Write(written) })
}

func (a *actor) tryRewind(params agentproto.RewindParams) (agentproto.RewindResult, error) {
	result, event, err := a.Rewind(a.Context(), a.log.State().Pos, params)
	if event != nil {
		a.emit(*event)
	}
	return result, err
}

// rewind rewinds the files to before a run.
func (a *actor) rewind(run string, keep ...string) agentproto.RewindResult {
	a.Helper()
	result, err := a.tryRewind(agentproto.RewindParams{RunID: run, Files: true, Keep: keep})
	a.Must(err)
	return result
}

func (a *actor) undo() agentproto.RewindResult {
	a.Helper()
	result, err := a.tryRewind(agentproto.RewindParams{Undo: true})
	a.Must(err)
	return result
}

func (a *actor) diff() agentproto.Diff {
	a.Helper()
	diff, err := a.Diff(a.Context(), "", 0)
	a.Must(err)
	return diff
}

// names lists files, with "?" after an uncertain one and "!" after an ignored one.
func names(files []agentproto.FileChange) (names []string) {
	for _, file := range files {
		if file.Uncertain {
			file.Path += "?"
		}
		if file.Ignored {
			file.Path += "!"
		}
		names = append(names, file.Path)
	}
	return names
}
