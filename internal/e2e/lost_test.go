package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/drafts"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func TestAPromptThatCannotBeSentFailsOnceAndIsHandedBack(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		s, gate := m.Session(), ms.NewGate()
		image := m.WriteFile("shot.png", "\x89PNG\r\n\x1a\n")
		m.Model.Script(ms.Text("First", " answer.").HeldAt(gate, 1), ms.Text("Third answer."))
		s.Prompt("first")
		s.Sees("First")
		s.PromptWith("look at shot.png", agentproto.TurnOptions{Queue: true})
		check(t, os.Remove(image))
		gate.Open()
		s.Completed()
		if returned := magitest.Next[agentproto.InputReturned](s); returned.Text != "look at shot.png" {
			t.Errorf("it handed back %+v", returned)
		}
		wantContains(t, s.Finished(agentproto.Failed).Failure.Message, "shot.png")
		s.Turn("third")
		if lastRequest(m).Count("look at shot") > 0 {
			t.Error("the model was sent it after all")
		}
	})
}

func TestAPromptThatTheAgentTookAsTheHostDiedIsSentOnce(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		s := m.Session()
		m.Model.Script(ms.Text("First answer."), ms.Text("Second", " answer.").HeldAt(ms.NewGate(), 1), ms.Text("Again."))
		s.Turn("first prompt")
		s.Prompt("second prompt")
		sent := magitest.Next[agentproto.InputPersisted](s)
		last := s.State.Pos
		s.Sees("Second")
		check(t, s.Close())
		crash(t, m, s.ID)
		m.Restart()

		// The log now ends as if the host had died before it heard from the agent.
		db, err := sql.Open("sqlite", database(m))
		check(t, err)
		_, err = db.ExecContext(t.Context(), "DELETE FROM snapshots; DELETE FROM events WHERE pos > ?", last)
		check(t, err)
		check(t, db.Close())

		s = m.Reopen(s.ID)
		resume(s)
		s.Completed()
		wantOnce(t, lastRequest(m), "first prompt", "First answer.", sent.Text)
	})
}

func TestAProjectThatMovedIsFollowed(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		m.Model.Script(ms.Text("First answer."))
		s, old := autoSession(m), m.Dir
		s.Turn("first prompt")
		m.Dir += "-new"
		check(t, os.Rename(old, m.Dir))

		for _, args := range [][]string{{"run", "-c", "lost"}, {"run", "--session", s.ID, "lost"}} {
			if result := m.Run(args...); result.Code == 0 || !strings.Contains(result.Stderr, "`magi move ") {
				t.Errorf("magi %q: %+v", args, result)
			}
		}
		m.Output("move", old)
		m.Model.Script(ms.Calls(ms.Shell("touch here")), ms.Text("Done."))
		m.Output("run", "-c", "second prompt")
		m.ReadFile("here")
		wantContains(t, lastRequest(m).Text(ms.RoleUser, ms.RoleAssistant), "first prompt", "First answer.")
		if _, err := os.Stat(old); err == nil {
			t.Error("the old folder was made again")
		}
	})
}

func TestWorktreesAndCheckpointsFollowAMove(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(ms.Calls(ms.Shell("echo made >made.txt")), ms.Text("Done."), ms.Calls(ms.Shell("echo here >here.txt")), ms.Text("Done."))
	run(m, "--worktree", "trial", "--mode", "auto", "in a worktree")
	run(m, "--mode", "auto", "in the checkout")
	old := m.Dir
	m.Dir += "-new"
	check(t, os.Rename(old, m.Dir))
	m.Output("move", filepath.Join("..", filepath.Base(old)))

	wantContains(t, m.Output("diff"), "+here")
	m.Output("merge", "trial", "--yes")
	m.ReadFile("made.txt")

	m.Output("fork", "--before", "1", "--worktree", "again")
	m.Model.Script(ms.Calls(ms.Shell("ls >listing.txt")), ms.Text("Done."))
	m.Output("run", "--session", "again", "in the fork")
	m.Output("merge", "again", "--yes")
	if listing := m.ReadFile("listing.txt"); listing != "listing.txt\nnotes.txt\n" {
		t.Errorf("the fork began with %q", listing)
	}
	wantContains(t, m.Output("diff", "again"), "+notes.txt")
}

func TestAFolderThatMovesDuringATurnIsNotMadeAgain(t *testing.T) {
	m := onBuiltin(t)
	m.Git("init", "-q")
	s, old, gate := autoSession(m), m.Dir, ms.NewGate()
	m.Model.Script(ms.Calls(ms.Write(m.Path("sub/new.txt"), "text")).HeldAt(gate, 0), ms.Text("Done."))
	s.Prompt("first")
	s.PromptWith("second", agentproto.TurnOptions{Queue: true})
	m.Eventually("the request", func() bool { return len(m.Model.Requests()) == 1 })
	m.Dir += "-new"
	check(t, os.Rename(old, m.Dir))
	gate.Open()
	s.Completed()
	wantContains(t, s.Finished(agentproto.Failed).Failure.Message, "is gone", "magi move")
	if _, err := os.Stat(old); err == nil {
		t.Error("the old folder was made again")
	}
}

func TestCommandsWorkInADeletedFolder(t *testing.T) {
	m := onBuiltin(t)
	m.Model.Script(ms.Text("Hello."))
	s := m.Session()
	s.Turn("hi")
	from := func(command string) magitest.Result {
		cmd := m.Command()
		cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "mkdir gone && cd gone && rmdir ../gone && magi " + command}
		return m.RunCommand(cmd)
	}
	if result := from("stop " + s.ID); result.Code != 0 {
		t.Errorf("stop: %+v", result)
	}
	wantContains(t, from("ls --all").Stdout, s.ID[:8])
	wantContains(t, from("run -m demo hi").Stderr, "is gone")
}

func TestRemovingASessionLeavesNoTrace(t *testing.T) {
	const secret = magitest.Secret
	m := onBuiltin(t)
	m.Git("init", "-q")
	m.Model.Script(ms.Text("Harmless."), ms.Calls(ms.BackgroundShell("echo "+secret+"; sleep 600")), ms.Text("You said "+secret+"."))
	m.Session().Turn("another session")
	s := autoSession(m)
	s.Turn("my password is " + secret)
	magitest.Call(s, agentproto.ShellRun, agentproto.ShellRunParams{SessionID: s.ID, Command: "true " + secret})
	magitest.Next(s, func(tool agentproto.Tool) bool { return tool.ByPerson })
	typed := drafts.Store(m.State)
	slot, _, err := typed.Open(s.ID)
	check(t, err)
	check(t, slot.Save(drafts.Draft{Text: secret}))
	slot.Close()
	check(t, typed.Remember("", drafts.Draft{Text: "my password is " + secret}))
	check(t, typed.Remember("", drafts.Draft{Text: "!true " + secret}))
	wantContains(t, m.Output("search", secret), s.ID[:8])

	m.Output("rm", s.ID)
	m.WantNoSecret()
	wantContains(t, m.Output("search", "another"), "another session")
}

func TestARunGoesOnPastALimitThatEndedWithNoHost(t *testing.T) {
	m := onBuiltin(t)
	m.WriteConfig("auto_resume = false") // which leaves the run as a reboot does, with no race against the resume
	m.Model.Script(limited(m, time.Second), ms.Text("Done."))
	s := m.Session()
	s.Prompt("first prompt")
	limit := magitest.Next[agentproto.Limit](s)
	m.Restart()
	m.Eventually("the reset", func() bool { return time.Now().After(limit.ResetAt) })
	wantContains(t, m.Output("run", "--session", s.ID, "go on"), "Done.")
	wantOnce(t, lastRequest(m), "first prompt")
}
