package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/agents"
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

		const edited = "my own edit\noriginal\nfirst\nsecond\n"
		m.WriteFile("notes.txt", edited)
		preview := m.Run("rewind", s.ID)
		wantContains(t, preview.Stdout, "request beta", "(later edits are kept)", "delete   new.txt  (not certainly the agent's)")
		if preview.Code == 0 || m.ReadFile("notes.txt") != edited {
			t.Fatalf("without --yes: %+v", preview)
		}
		m.Output("rewind", s.ID, "--yes")
		if _, err := os.Stat(m.Path("new.txt")); err == nil || m.ReadFile("notes.txt") != "my own edit\noriginal\nfirst\n" || m.ReadFile("ignored.txt") != "kept\n" {
			t.Errorf("after the rewind, notes.txt is %q", m.ReadFile("notes.txt"))
		}
		m.Output("rewind", s.ID, "--undo", "--yes")
		if m.ReadFile("notes.txt") != edited || m.Output("result", s.ID) != "Answer beta.\n" {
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

		if refs := m.Git("for-each-ref", "--format=%(refname)") + m.Git("fsck", "--unreachable"); refs != "refs/heads/main\n" {
			t.Errorf("the repository has:\n%s", refs)
		}

		m.Output("rm", s.ID)
		magitest.Next[agentproto.SessionDeleted](s)
		if left, _ := filepath.Glob(m.State + "/checkpoints/*/*"); len(left)+len(list(t, m)) > 0 {
			t.Errorf("after rm: %q", left)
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
	wantContains(t, m.Output("rewind", s.ID, "--yes"), "delete   moved.txt")
	m.WriteFile("later.txt", "later\n")
	wantContains(t, m.Output("rewind", s.ID, "--yes", "--undo"), "delete   notes.txt")
	if status := m.Git("status", "--porcelain"); status != " D notes.txt\n?? later.txt\n?? mine.txt\n?? moved.txt\n" {
		t.Errorf("after the undo:\n%s", status)
	}
}

func TestRewindKeepsEditsMadeDuringALimit(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(limited(m, time.Hour), ms.Text("Done."))
	s := m.Session()
	s.Prompt("go")
	magitest.Next[agentproto.Limit](s)
	m.WriteFile("notes.txt", "my own edit\n")
	resume(s)
	s.Completed()
	wantContains(t, m.Run("rewind", s.ID).Stdout, "No file changes.")
}

func TestATurnRunsWhenGitFails(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.WriteFile(".git/config", "[broken")
	m.Model.Script(ms.Text("Done."))
	if result := run(m, "go"); result.Code != 0 || !strings.Contains(result.Stderr, "were not recorded") {
		t.Errorf("%+v", result)
	}
	wantContains(t, m.Run("diff").Stderr, "no checkpoint", "bad config line")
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
	for _, step := range [][2]string{
		{"--files", "one\n"}, {"--files", "one\n"}, {"--to=2", "one\n"}, {"--to=1", "original\n"},
		{"--undo", "one\n"}, {"--undo", "one\n"}, {"--undo", "one\n"}, {"--undo", "two\n"},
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
	m.Model.Script(ms.Calls(ms.Shell("touch one")), ms.Text("Done."), ms.Calls(ms.Shell("touch two")), ms.Text("Done."))
	m.State = m.Path("state")
	m.Setenv("MAGI_HOME", m.State)
	m.Output("run", "--mode", "auto", "go")
	wantContains(t, m.Output("diff", "--stat"), "one", "1 file ")
	m.Setenv("HOME", m.Dir)
	m.Output("run", "--mode", "auto", "go")
	wantContains(t, m.Output("diff", "--stat"), "0 files")
}

func TestAnIgnoredFileThatAnEditToolOverwritesIsRestored(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		initRepo(m)
		ignored := m.WriteFile("ignored.txt", "old secret\n")
		m.Model.Script(ms.Calls(ms.Read(ignored)), ms.Calls(ms.Edit(ignored, "old secret", "new secret")), ms.Text("Done."))
		s := autoSession(m)
		s.Turn("go")
		if diff := m.Output("diff", s.ID); diff != "# modified, but ignored, so not shown: ignored.txt\n" || m.ReadFile("ignored.txt") != "new secret\n" {
			t.Errorf("the diff is\n%s", diff)
		}
		if out := m.Output("rewind", s.ID, "--yes"); m.ReadFile("ignored.txt") != "old secret\n" {
			t.Errorf("it was not restored:\n%s", out)
		}
	})
}

func TestASaveDuringARunOfEditsIsKept(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		initRepo(m)
		notes, gate := m.WriteFile("notes.txt", "original\n.\nend\n"), ms.NewGate()
		m.Model.Script(ms.Calls(ms.Read(notes)), ms.Text("Read."), ms.Calls(ms.Edit(notes, "original", "edited")), ms.Text("Done.").HeldAt(gate, 0))
		s := autoSession(m)
		s.Turn("read it") // in a run of its own, since Codex reads with a command
		s.Prompt("edit it")
		for tool := (agentproto.Tool{}); tool.Kind != agentproto.ToolEdit || tool.State != agentproto.WorkCompleted; {
			tool = magitest.Next[agentproto.Tool](s)
		}
		m.WriteFile("notes.txt", m.ReadFile("notes.txt")+"mine\n")
		m.WriteFile("saved.txt", "mine\n")
		gate.Open()
		s.Completed()
		if out := m.Output("rewind", s.ID, "--yes"); m.ReadFile("notes.txt")+m.ReadFile("saved.txt") != "original\n.\nend\nmine\nmine\n" {
			t.Errorf("notes.txt is %q after\n%s", m.ReadFile("notes.txt"), out)
		}
	})
}

// hookGit runs a line of shell before each git command whose arguments match a pattern.
func hookGit(t *testing.T, m *magitest.Magi, pattern, line string) {
	program, err := filepath.EvalSymlinks(m.Program("git"))
	if err != nil {
		t.Fatal(err)
	}
	writeScript(t, m.Program("git"), fmt.Sprintf(`case "$*" in %s) %s;; esac; exec %q "$@"`, pattern, line, program))
}

func TestAWaitForACheckpointIsShownAndCanBeInterrupted(t *testing.T) {
	m, hang := onBuiltin(t), newSleeper()
	initRepo(m)
	hookGit(t, m, "*write-tree*", "exec "+string(hang))
	m.Model.Script(ms.Calls(ms.Shell("touch made")))
	s := autoSession(m)
	s.Prompt("go")
	wantContains(t, magitest.Next[agentproto.Notice](s).Text, "Recording the files")
	awaitAlive(m, hang)
	magitest.Call(s, agentproto.TurnInterrupt, agentproto.SessionParams{SessionID: s.ID})
	s.Finished(agentproto.Cancelled)
	wantGone(t, hang)
	if _, err := os.Stat(m.Path("made")); err == nil {
		t.Error("the command ran without a checkpoint")
	}
}

func TestAChangeWaitsForASlowCheckpoint(t *testing.T) {
	onEveryAgent(t, func(t *testing.T, m *magitest.Magi) {
		initRepo(m)
		open := m.Root + "/open"
		// An agent may run git too, but not on magi's store.
		hookGit(t, m, "*ls-files*", fmt.Sprintf(`case "$GIT_DIR" in %q*) until test -e %q; do sleep 0.05; done;; esac`, m.State, open))
		m.Model.Script(ms.Calls(ms.Shell("echo changed >notes.txt")), ms.Text("Done."))
		s := autoSession(m)
		s.Prompt("go")
		magitest.Next(s, func(n agentproto.Notice) bool { return strings.Contains(n.Text, "Recording the files") })
		gated := m.Agent.Name != agents.Gemini.Name
		if gated {
			s.Until("the command", func(agentproto.State) bool { return len(s.Tools()) > 0 })
		}
		if asked := len(m.Model.Requests()) > 0; asked != gated || m.ReadFile("notes.txt") != "original\n" {
			t.Errorf("before the checkpoint, the model was asked: %v, and the file holds %q", asked, m.ReadFile("notes.txt"))
		}
		writeScript(t, open, "")
		s.Completed()
		wantContains(t, m.Output("diff", s.ID), "-original\n+changed")
	})
}

func TestARewindThatACrashCutShortIsTakenBack(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(ms.Calls(ms.Shell("echo changed >notes.txt; echo new >new.txt")), ms.Text("Done."))
	s := autoSession(m)
	s.Turn("go")
	// The host dies once new.txt is gone, as it comes to write notes.txt.
	hookGit(t, m, "*cat-file*--batch=*", fmt.Sprintf("test -e %q || { mkdir %q && kill -9 $PPID; }", m.Path("new.txt"), m.Root+"/killed"))
	if result := m.Run("rewind", s.ID, "--yes"); result.Code == 0 {
		t.Fatalf("%+v", result)
	}
	wantContains(t, magitest.Next[agentproto.Notice](s).Text, "so it was taken back")
	if files := m.ReadFile("notes.txt") + m.ReadFile("new.txt"); files != "changed\nnew\n" {
		t.Errorf("the files hold %q", files)
	}
}

func TestARepositoryOfAnotherUsersIsNamed(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	m.Model.Script(ms.Text("Done."))
	wantContains(t, run(m, "go").Stderr+m.Run("diff").Stderr, "not recorded", "no checkpoint of that: git rev-parse: detected dubious ownership")
	wantContains(t, run(m, "--worktree", "trial", "go").Stderr, "dubious ownership")
}
