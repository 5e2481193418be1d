package e2e

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/link"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

// unstuckWithin is well short of the time-outs of all that hangs here, and yet
// long enough for a busy machine.
const unstuckWithin = 9 * time.Second

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func database(m *magitest.Magi) string { return filepath.Join(m.State, "sessions.db") }

func writeScript(tb testing.TB, path, script string) {
	tb.Helper()
	_ = os.Remove(path) // it may be a link to the real program
	check(tb, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

// lockDatabase takes the write lock, as a host that is frozen in a commit has it.
func lockDatabase(t *testing.T, m *magitest.Magi) (unlock func()) {
	db, err := sql.Open("sqlite", database(m)+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	check(t, err)
	tx, err := db.BeginTx(t.Context(), nil)
	check(t, err)
	return func() { _, _ = tx.Rollback(), db.Close() }
}

// freezeDatabase takes the readers' locks too, so that it is as if the disk hung.
func freezeDatabase(t *testing.T, m *magitest.Magi) (thaw func()) {
	const firstLock, locks = 120, 8 // of the WAL index
	file, err := os.OpenFile(database(m)+"-shm", os.O_RDWR, 0)
	check(t, err)
	check(t, syscall.FcntlFlock(file.Fd(), syscall.F_SETLKW, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: firstLock, Len: locks}))
	return func() { _ = file.Close() }
}

// sendAhead sends a request whose answer is not waited for, and returns once the backend has it.
func sendAhead[P, R any](m *magitest.Magi, s *magitest.Client, method agentproto.Method[P, R], params P) {
	ctx, cancel := context.WithCancel(m.Context())
	cancel()
	_, _ = method.Call(ctx, s.Client, params) // it is written before the context is looked at
}

// stuckProvider configures an agent that never answers.
func stuckProvider(t *testing.T, m *magitest.Magi, hang sleeper) {
	program := filepath.Join(m.Root, "stuck")
	writeScript(t, program, "exec "+string(hang))
	m.WriteConfig(fmt.Sprintf("[providers.stuck]\ntype = 'acp'\ncommand = %q\n", program))
}

func TestStopWaitsForNothing(t *testing.T) {
	t.Parallel()
	type scene struct {
		*testing.T
		m    *magitest.Magi
		s    *magitest.Client
		hang sleeper
		// ownStop is set if s sends the Stop. Another's need not come after its requests.
		ownStop bool
	}
	writeInto := func(lock func(*testing.T, *magitest.Magi) func()) func(scene) func() {
		return func(c scene) func() {
			unlock := lock(c.T, c.m)
			if c.ownStop {
				sendAhead(c.m, c.s, agentproto.TurnStart, agentproto.TurnStartParams{SessionID: c.s.ID, Prompt: "stuck in its commit"})
			} else {
				sendAhead(c.m, c.s, agentproto.SessionRename, agentproto.RenameParams{SessionID: c.s.ID, Title: "stuck in its commit"})
			}
			return unlock
		}
	}
	hangGit := func(c scene) (awaitHang func()) {
		filter := newSleeper() // a child of git's
		writeScript(c.T, c.m.Program("git"), string(filter)+"; exit 1")
		c.Cleanup(func() { wantGone(c.T, filter) })
		return func() { awaitAlive(c.m, filter) }
	}
	// Each makes something hang while a task runs, and returns what undoes that.
	for name, jam := range map[string]func(scene) (unjam func()){
		"a probe": func(c scene) func() {
			sendAhead(c.m, c.s, agentproto.SelectionSet, agentproto.SelectionSetParams{SessionID: c.s.ID, Provider: "stuck"})
			awaitAlive(c.m, c.hang)
			return func() {}
		},
		"git before a run": func(c scene) func() {
			awaitHang := hangGit(c)
			c.m.Model.Script(ms.Text("Waiting for the checkpoint."))
			c.s.Prompt("stuck in its checkpoint")
			c.s.Sees("Waiting for the checkpoint.")
			awaitHang()
			return func() {}
		},
		"git after a run": func(c scene) func() {
			gate := ms.NewGate()
			c.m.Model.Script(ms.Text("Nearly", " done.").HeldAt(gate, 1))
			c.s.Prompt("finish")
			c.s.Until("the first checkpoint", func(state agentproto.State) bool { return state.Run != nil && state.Run.Before != "" })
			c.s.Sees("Nearly")
			awaitHang := hangGit(c)
			gate.Open()
			awaitHang()
			return func() {}
		},
		"a suspended host": func(c scene) func() {
			signal(c.T, hostPid(c.T, c.m, c.s.ID), syscall.SIGSTOP)
			return func() {}
		},
		"the database's lock": writeInto(lockDatabase),
		"the disk":            writeInto(freezeDatabase),
		"the agent's start": func(c scene) func() {
			selectUnchecked(c.T, c.m, c.s.ID, "stuck")
			c.s.Prompt("stuck in its agent's start")
			c.m.Eventually("the agent to start", func() bool { return startedBy(hostPid(c.T, c.m, c.s.ID), c.hang) })
			return func() {}
		},
	} {
		for _, way := range []string{"the client", "magi stop"} {
			t.Run(name+", by "+way, func(t *testing.T) {
				m, task, hang := onBuiltin(t), newSleeper(), newSleeper()
				m.Git("init", "-q")
				stuckProvider(t, m, hang)
				s := autoSession(m)
				m.Model.Script(ms.Calls(ms.BackgroundShell(string(task))), ms.Text("Started."))
				s.Turn("start a task")
				awaitAlive(m, task)
				unjam := jam(scene{t, m, s, hang, way == "the client"})
				requests := len(m.Model.Requests())

				began := time.Now()
				if way == "the client" {
					s.Stop()
				} else {
					m.Output("stop", s.ID[:8])
				}
				if took := time.Since(began); took > unstuckWithin {
					t.Errorf("the Stop took %v", took)
				}
				wantGone(t, task)
				if startedBy(hostPid(t, m, s.ID), hang) {
					t.Error("the agent that hung is still running")
				}
				unjam()
				magitest.Next[agentproto.StopFinished](s)
				s.Until("the end of the run", func(state agentproto.State) bool { return state.Run == nil })
				if took := time.Since(began); took > 2*unstuckWithin || len(m.Model.Requests()) > requests {
					t.Errorf("after %v the model has had %d more requests", took, len(m.Model.Requests())-requests)
				}
			})
		}
	}
}

// startedBy reports whether a command runs among a process's descendants.
func startedBy(ancestor int, command sleeper) bool {
	all := magitest.Processes()
	parents := map[int]int{}
	for _, p := range all {
		parents[p.Pid] = p.Parent
	}
	return slices.ContainsFunc(all, func(p magitest.Process) bool {
		pid := p.Pid
		for pid > 1 && pid != ancestor {
			pid = parents[pid]
		}
		return pid == ancestor && p.Command == string(command)
	})
}

// selectUnchecked selects a provider without its probe, as if that had answered earlier.
func selectUnchecked(tb testing.TB, m *magitest.Magi, sessionID, provider string) {
	tb.Helper()
	conn, err := link.Dial(m.Context(), filepath.Join(m.State, "sessions", sessionID, "host.sock"))
	check(tb, err)
	host, err := agentproto.Connect(m.Context(), conn)
	check(tb, err)
	defer host.Close()
	_, err = link.Select.Call(m.Context(), host, agentproto.SelectionChanged{Selection: agentproto.Selection{Provider: provider}})
	check(tb, err)
}

func TestAPromptThatAStopOvertookIsNotSent(t *testing.T) {
	m, hang := onBuiltin(t), newSleeper()
	stuckProvider(t, m, hang)
	s := m.Session()
	sendAhead(m, s, agentproto.SelectionSet, agentproto.SelectionSetParams{SessionID: s.ID, Provider: "stuck"})
	sendAhead(m, s, agentproto.TurnStart, agentproto.TurnStartParams{SessionID: s.ID, Prompt: "overtaken"})
	s.Stop()
	m.Model.Script(ms.Text("Yes."))
	s.Turn("afterwards")
	wantRuns(t, s, 1)
}

func TestAStopDoesNotOvertakeThePromptThatItStops(t *testing.T) {
	m := onBuiltin(t)
	s := m.Session()
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Never.").HeldAt(ms.NewGate(), 0) }) // so that the run cannot end by itself
	sendAhead(m, s, agentproto.TurnStart, agentproto.TurnStartParams{SessionID: s.ID, Prompt: "stopped"})
	s.Stop()
	s.Finished(agentproto.Cancelled)
}

func TestAMessageIsTakenBackWhileTheAgentStarts(t *testing.T) {
	m, hang := onBuiltin(t), newSleeper()
	stuckProvider(t, m, hang)
	s := m.Session()
	selectUnchecked(t, m, s.ID, "stuck")
	s.Prompt("first")
	m.Eventually("the agent to start", func() bool { return startedBy(hostPid(t, m, s.ID), hang) })
	magitest.Next[agentproto.Checkpoint](s) // the turn begins with it, and takes along any message that came before
	queued := s.Prompt("second")
	if got := magitest.Call(s, agentproto.QueueRemove, agentproto.QueueRemoveParams{SessionID: s.ID, MessageID: queued.Host.MessageID}); got.Text != "second" {
		t.Errorf("it gave back %+v", got)
	}
}

func TestAHostWhoseFilesAreDeletedStopsAndSaysWhy(t *testing.T) {
	m, task := onBuiltin(t), newSleeper()
	s := autoSession(m)
	m.Model.Script(ms.Calls(ms.BackgroundShell(string(task))), ms.Text("Started."))
	s.Turn("start a task")
	awaitAlive(m, task)
	host := hostPid(t, m, s.ID)
	check(t, os.Rename(m.State, m.State+".gone")) // at once, unlike a removal, which the log file's writers could upset
	wantContains(t, magitest.Next[agentproto.Notice](s).Text, "The work was stopped", database(m), "deleted")
	wantGone(t, task)
	m.Eventually("the host to exit", func() bool { return syscall.Kill(host, 0) != nil || !slices.Contains(m.HostPids(), host) })
	if _, err := os.Stat(m.State); err == nil {
		t.Error("the state folder was made again")
	}
}

func TestDamageToTheDatabaseIsNamed(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Script(ms.Text("Hello."))
	run(m, "hi")
	m.Eventually("the host to exit", func() bool { return len(m.HostPids()) == 0 })
	m.Output("doctor")

	db, err := sql.Open("sqlite", database(m)+"?_pragma=busy_timeout(30000)")
	check(t, err)
	var page, pageBytes int64
	check(t, db.QueryRowContext(t.Context(), "SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'events'").Scan(&page, &pageBytes))
	check(t, db.Close())
	file, err := os.OpenFile(database(m), os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteAt(make([]byte, pageBytes), (page-1)*pageBytes)
	check(t, errors.Join(err, file.Close()))
	for _, args := range [][]string{{"doctor"}, {"search", "hi"}, {"run", "again"}} {
		if result := m.Run(args...); result.Code != 1 || !strings.Contains(result.Stderr, database(m)+" is damaged") {
			t.Errorf("magi %s: %+v", args[0], result)
		}
	}
}
