package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/testkit/magitest"
	ms "magi/internal/testkit/modelserver"
)

const agentCommits = "git add -A && git -c user.name=agent -c user.email=agent@localhost commit -qm "

func TestAWorktreeFromStartToMerge(t *testing.T) {
	m := onBuiltin(t)
	m.WriteFile(".worktreeinclude", "ignored.txt\n")
	initRepo(m)
	m.WriteFile("ignored.txt", "key\n")
	m.WriteFile(".git/info/exclude", "node_modules\ndev.db\n")
	m.WriteConfig(fmt.Sprintf("[projects.%q]\nsetup = 'mkdir node_modules && cp ignored.txt node_modules/ready'\n", m.Dir))
	m.Model.Script(ms.Calls(ms.Shell("cp node_modules/ready made.txt && "+agentCommits+"Made && echo more >>notes.txt && touch dev.db")), ms.Text("Done."))
	result := run(m, "--worktree", "trial", "--mode", "auto", "go")
	if result.Code != 0 || !strings.Contains(result.Stderr, "mkdir node_modules") || lastRequest(m).Count("magi-brief") > 0 {
		t.Fatalf("%+v", result)
	}
	session := list(t, m)[0]
	if listing := m.Output("ls", "--all"); !strings.Contains(listing, "trial +2 −0") || strings.Contains(listing, session.Cwd) {
		t.Error(listing)
	}
	wantContains(t, m.Output("diff", "trial", "--stat"), "made.txt   +1  -0  added", "2 files    +2  -0")

	m.WriteFile("mine.txt", "mine\n")
	preview := m.Run("merge", "trial")
	wantContains(t, preview.Stdout, "commit   Made", "modified notes.txt", "dev.db  (not copied")
	wantState := func(want string) {
		t.Helper()
		if got := m.Git("log", "--format=%s") + m.Git("status", "--porcelain"); got != want {
			t.Fatalf("the checkout has\n%s", got)
		}
	}
	wantState("Begin\n?? mine.txt\n")
	m.Output("merge", "trial", "--yes")
	m.Output("merge", "trial", "--yes", "--undo")
	wantState("Begin\n?? mine.txt\n")
	m.Output("merge", "trial", "--yes")
	wantState("Made\nBegin\n M notes.txt\n?? mine.txt\n")
	wantContains(t, m.Output("merge", "trial"), "Nothing to merge")

	wantContains(t, m.Run("rm", "trial").Stderr, "has new or changed ignored files (dev.db);")
	_ = os.Remove(filepath.Join(session.Cwd, "dev.db"))
	m.Output("rm", "trial")
	if stores, _ := filepath.Glob(m.State + "/checkpoints/*/*"); len(stores) > 0 || strings.Contains(m.Git("branch"), "trial") {
		t.Errorf("rm left the branch, or %q", stores)
	}
}

func TestAMergeIsRefusedWhileAnAgentWorksOrOnAConflict(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	gate := ms.NewGate()
	m.Model.Script(ms.Calls(ms.Shell("echo theirs >notes.txt; touch new.txt")), ms.Text("Done."), ms.Text("Slowly.").HeldAt(gate, 0), ms.Text("Beside it."))
	m.Output("run", "--worktree", "trial", "--mode", "auto", "go")
	s := m.Session()
	s.Prompt("work in the checkout")
	m.Model.Wait(t, 2)
	wantContains(t, m.Run("merge", "trial", "--yes").Stderr, "(work in the checkout) is at work")
	wantContains(t, run(m, "me too").Stderr, "Another session is working in this folder")
	gate.Open()
	s.Completed()

	m.WriteFile("notes.txt", "ours\n")
	wantContains(t, m.Run("merge", "trial", "--yes").Stderr, "conflict", "stash them")
	m.Git("commit", "-am", "Ours")
	refusal := m.Run("merge", "trial", "--yes")
	wantContains(t, refusal.Stderr, "nothing was changed: notes.txt", "magi run --session trial ")
	if status := m.Git("status", "--porcelain"); refusal.Code != 1 || status != "" {
		t.Errorf("exit %d, and the checkout has\n%s", refusal.Code, status)
	}
}

func TestAFailedSetupHoldsThePrompt(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.WriteConfig(fmt.Sprintf("[projects.%q]\nsetup = 'echo no network; exit 3'\n", m.Dir+"/"))
	result := run(m, "--worktree", "trial", "the held prompt")
	if wantContains(t, result.Stderr, "exit code 3", "no network"); result.Code != 1 {
		t.Fatalf("%+v", result)
	}
	m.Model.Script(ms.Text("Without it."))
	s := m.Reopen(list(t, m)[0].SessionID)
	resume(s)
	s.Completed()
	wantContains(t, lastRequest(m).Text(), "the held prompt", "no network")
}

func TestStopEndsASetup(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.WriteConfig(fmt.Sprintf("[projects.%q]\nsetup = 'test -e begun || { touch begun; sleep 1000; }'\n", m.Dir))
	s := m.Reopen(detach(m, "--worktree", "trial", "go"))
	m.Eventually("the setup's task", func() bool { return list(t, m)[0].Tasks == 1 })
	wantContains(t, m.Run("stop", "trial").Stderr, "sleep 1000")
	if outcome := magitest.Next[agentproto.RunFinished](s).Outcome; outcome != agentproto.Cancelled {
		t.Errorf("the run was %s", outcome)
	}
	m.Model.Script(ms.Text("Done."))
	s.Turn("again")
}

func TestStopEndsTheGitOfAMergeOrARewind(t *testing.T) {
	for _, command := range []string{"merge", "rewind"} {
		t.Run(command, func(t *testing.T) {
			m, hang := onBuiltin(t), newSleeper()
			initRepo(m)
			m.Model.Script(ms.Calls(ms.Shell("echo changed >notes.txt")), ms.Text("Done."))
			m.Output("run", "--worktree", "trial", "--mode", "auto", "go")
			s := m.Reopen(list(t, m)[0].SessionID)
			// Both come to it after their plan is made, and before they write a file.
			hookGit(t, m, "*commit-tree*", fmt.Sprintf("mkdir %q && exec %s", m.Root+"/hung", hang))
			ended := make(chan magitest.Result)
			go func() { ended <- m.Run(command, "trial", "--yes") }()
			awaitAlive(m, hang)
			s.Stop()
			wantContains(t, (<-ended).Stderr, "stopped, and nothing was changed")
			wantGone(t, hang)
			wantContains(t, m.Output("merge", "trial", "--yes"), "modified notes.txt")
		})
	}
}

func TestAnInterruptedWorktreeLeavesNothing(t *testing.T) {
	m, hang := onBuiltin(t), newSleeper()
	initRepo(m)
	hookGit(t, m, "*read-tree*", "exec "+string(hang))
	cmd := m.Command("run", "--worktree", "trial", "go")
	check(t, cmd.Start())
	awaitAlive(m, hang)
	check(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // it was stopped
	wantGone(t, hang)
	if left := m.Git("branch") + m.Git("worktree", "list"); strings.Contains(left, "trial") {
		t.Error(left)
	}
}

func TestWhatACheckWritesIsCountedAsItIsMerged(t *testing.T) {
	m := onBuiltin(t)
	initRepo(m)
	m.Model.Script(ms.Calls(ms.Shell("echo more >>notes.txt")), ms.Text("Done."))
	wantContains(t, m.Output("race", "--json", "--mode", "auto", "-m", "openai", "--check", "seq 3 >report.txt", "go"), `"files":2,"added":4`)
}
