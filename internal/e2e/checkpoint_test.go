package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

func initRepo(m *magitest.Magi) {
	m.WriteFile("notes.txt", "original\n")
	m.WriteFile(".gitignore", "ignored.txt\n")
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "Begin")
}

func TestDiffRewindAndUndo(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		initRepo(m)
		m.Model.Script(
			ms.Calls(ms.Shell("echo first >>notes.txt")), ms.Text("Answer alpha."),
			ms.Calls(ms.Shell("echo second >>notes.txt; echo new >new.txt; echo kept >ignored.txt")), ms.Text("Answer beta."))
		s := autoSession(m)
		s.Turn("request alpha")
		s.Turn("request beta")
		checkpoints := magitest.Seen[agentproto.Checkpoint](s)
		if files := checkpoints[len(checkpoints)-1].Files; len(files) != 2 || files[0].Path != "new.txt" || files[1].Added != 1 {
			t.Errorf("the run changed %+v", files)
		}
		wantContains(t, m.Output("diff", s.ID), "+first", "+second", "+new")
		if diff := m.Output("diff", s.ID, "--run", "1"); strings.Contains(diff, "second") {
			t.Errorf("the first run's diff:\n%s", diff)
		}

		m.WriteFile("notes.txt", "my own edit\n")
		preview := m.Run("rewind", s.ID)
		wantContains(t, preview.Stdout, "request beta", "notes.txt  (you edited it since)", "delete   new.txt")
		if preview.Code == 0 || m.ReadFile("notes.txt") != "my own edit\n" {
			t.Fatalf("without --yes: %+v", preview)
		}
		m.Output("rewind", s.ID, "--yes")
		if _, err := os.Stat(m.Path("new.txt")); err == nil || m.ReadFile("notes.txt") != "original\nfirst\n" || m.ReadFile("ignored.txt") != "kept\n" {
			t.Errorf("after the rewind, notes.txt is %q", m.ReadFile("notes.txt"))
		}
		m.Output("rewind", s.ID, "--undo", "--yes")
		if m.ReadFile("notes.txt") != "my own edit\n" || m.Output("result", s.ID) != "Answer beta.\n" {
			t.Error("the undo did not bring everything back")
		}

		m.Output("rewind", s.ID, "--conversation", "--yes")
		m.Model.Script(ms.Text("Answer gamma."))
		s.Turn("request gamma")
		wantOnce(t, lastRequest(m), "request alpha", "Answer alpha.", "request gamma")
		if lastRequest(m).Count("request beta")+lastRequest(m).Count("Answer beta.") > 0 ||
			strings.Contains(m.Output("export", s.ID), "beta") || m.ReadFile("new.txt") != "new\n" {
			t.Error("the rewound run is still in the conversation, or its files are gone")
		}

		m.Output("rm", s.ID)
		magitest.Next[agentproto.SessionDeleted](s)
		if refs := m.Git("for-each-ref", "refs/magi"); refs != "" || len(list(t, m)) > 0 {
			t.Errorf("after rm:\n%s", refs)
		}
	})
}

func TestRewindAndUndoKeepFilesThatNoRunHasSeen(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(ms.Calls(ms.Shell("mv notes.txt moved.txt")), ms.Text("Done."))
	s := autoSession(m)
	s.Turn("go")
	m.WriteFile("mine.txt", "mine\n")
	wantContains(t, m.Output("rewind", s.ID, "--yes"), "delete   moved.txt", "keep     mine.txt")
	m.WriteFile("later.txt", "later\n")
	wantContains(t, m.Output("rewind", s.ID, "--yes", "--undo"), "delete   notes.txt", "keep     later.txt")
	if status := m.Git("status", "--porcelain"); status != " D notes.txt\n?? later.txt\n?? mine.txt\n?? moved.txt\n" {
		t.Errorf("after the undo:\n%s", status)
	}
}

func TestRewindPointsOutEditsMadeDuringALimit(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(limited(m, time.Hour), ms.Text("Done."))
	s := m.Session()
	s.Prompt("go")
	magitest.Next[agentproto.Limit](s)
	m.WriteFile("notes.txt", "my own edit\n")
	resume(s)
	s.Completed()
	wantContains(t, m.Run("rewind", s.ID).Stdout, "notes.txt  (you edited it since)")
}

func TestATurnRunsWhenGitFails(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.WriteFile(".git/refs/magi", "a file where a folder must go")
	m.Model.Script(ms.Text("Done."))
	if result := run(m, "go"); result.Code != 0 || !strings.Contains(result.Stderr, "were not recorded") {
		t.Errorf("%+v", result)
	}
}

func TestWorktree(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(ms.Calls(ms.Shell("echo changed >notes.txt")), ms.Text("Done."))
	if result := run(m, "--worktree", "trial", "--mode", "auto", "go"); result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	session := list(t, m)[0]
	if text, _ := os.ReadFile(session.Cwd + "/notes.txt"); string(text) != "changed\n" || m.ReadFile("notes.txt") != "original\n" {
		t.Errorf("the edit did not stay in the worktree %s", session.Cwd)
	}
	wantContains(t, m.Git("branch"), "magi/trial")

	m.Model.Script(ms.Text("Never.").HeldAt(ms.NewGate(), 0))
	detach(m, "--session", session.SessionID, "go on")
	m.Model.Wait(t, 2)
	result := m.Run("rm", session.SessionID)
	if result.Code != 1 || !strings.Contains(result.Stderr, "uncommitted work") || list(t, m)[0].State != agentproto.Running {
		t.Fatalf("rm: %+v", result)
	}
	m.Output("rm", "--force", session.SessionID)
	if _, err := os.Stat(session.Cwd); err == nil {
		t.Error("the worktree is still there")
	}
}

func TestRewindsAreUndoneOneByOne(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(ms.Calls(ms.Shell("echo one >notes.txt")), ms.Text("One."), ms.Calls(ms.Shell("echo two >notes.txt")), ms.Text("Two."))
	s := autoSession(m)
	s.Turn("first")
	s.Turn("second")
	m.WriteFile("notes.txt", "my own edit\n")
	for _, step := range [][2]string{
		{"--files", "one\n"}, {"--files", "one\n"}, {"--to=2", "one\n"}, {"--to=1", "original\n"},
		{"--undo", "one\n"}, {"--undo", "one\n"}, {"--undo", "one\n"}, {"--undo", "my own edit\n"},
	} {
		if m.Output("rewind", s.ID, "--yes", step[0]); m.ReadFile("notes.txt") != step[1] {
			t.Fatalf("after %q the file is %q", step, m.ReadFile("notes.txt"))
		}
	}
	wantContains(t, m.Output("export", s.ID), "One.", "Two.")
	wantContains(t, m.Run("rewind", s.ID, "--yes", "--undo").Stderr, "no rewind to undo")
}

func TestRewindBringsBackTheSessionsOwnFolder(t *testing.T) {
	m := onBuiltin(t)
	m.WriteFile("sub/work.txt", "mine\n")
	initRepo(m)
	m.Model.Script(ms.Calls(ms.Shell("cd .. && rm -r sub")), ms.Text("Gone."))
	m.Output("run", "-C", "sub", "--mode", "auto", "go")
	id := strings.Fields(strings.Split(m.Output("ls", "--all"), "\n")[1])[0]
	wantContains(t, m.Output("diff", id), "-mine")
	if m.Output("rewind", id, "--yes"); m.ReadFile("sub/work.txt") != "mine\n" {
		t.Error("the folder did not come back")
	}
}

func TestCheckpointsSpareHomes(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Handle(func(ms.Request) ms.Reply { return ms.Text("Done.") })
	m.State = m.Path("state")
	m.Setenv("MAGI_HOME", m.State)
	m.Output("run", "go")
	refs := m.Git("for-each-ref", "--format=%(refname)", "refs/magi")
	if held := m.Git("ls-tree", "--name-only", strings.Fields(refs)[0]); held != ".gitignore\nnotes.txt\n" {
		t.Errorf("with magi's own files in the project, a checkpoint holds %q", held)
	}
	m.Setenv("HOME", m.Dir)
	if m.Output("run", "go"); m.Git("for-each-ref", "--format=%(refname)", "refs/magi") != refs {
		t.Error("the home folder was recorded")
	}
}
