package tui_test

import (
	"os"
	"strings"
	"testing"

	ms "magi/internal/testkit/modelserver"
)

func TestWorktreesAreStartedAndMergedOnTheScreen(t *testing.T) {
	m := install(t,
		ms.Calls(ms.Shell("echo first >notes.txt")), ms.Text("First done."),
		ms.Calls(ms.Shell("echo second >notes.txt")), ms.Text("Second done."), ms.Text("Updating."))
	m.WriteFile("notes.txt", "original\n")
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "Begin")
	w := open(t, m, "--mode", "auto")
	w.Type("/new --worktree a/b", enter)
	w.See("cannot name a worktree")
	w.Type("/new --worktree one", enter)
	w.See("worktree one")
	w.turn("do the first", "First done.")
	w.See("worktree one +1 −1")

	w.Type("/sessions", enter)
	w.See("do the first (open)", "one +1 −1")
	w.Type(ctrl('t'), "two", enter)
	w.See("worktree two")
	w.turn("do the second", "Second done.")

	w.Type("/merge one", enter)
	w.See("Bring 1 changed file into", "modified notes.txt", "Merge it")
	w.Type(enter)
	if w.See("/merge undo one takes that back"); m.ReadFile("notes.txt") != "first\n" {
		t.Fatalf("after the merge the file holds %q", m.ReadFile("notes.txt"))
	}
	m.Git("commit", "-am", "First")
	w.Type("/merge", enter)
	w.See("conflict notes.txt", "Have the agent bring its worktree up to date")
	w.Type(enter)
	w.See("git merge main", "Updating.")
}

func TestAWorktreeIsCancelledAndItsPromptComesBack(t *testing.T) {
	for _, command := range []string{"/new --worktree slow" + enter, "/fork --worktree slow" + enter} {
		t.Run(command[1:4], func(t *testing.T) {
			gate := ms.NewGate()
			m := install(t, ms.Text("Begun."), ms.Calls(ms.Shell("touch begun")), ms.Text("The first goes on.").HeldAt(gate, 0))
			m.WriteFile(".gitattributes", "* filter=slow\n")
			m.Git("init")
			m.Git("add", ".")
			m.Git("commit", "-m", "Begin")
			m.Git("config", "filter.slow.smudge", "touch "+m.Root+"/filtering; exec sleep 600")
			w := open(t, m, "--trust", "--mode", "auto")
			w.turn("begin", "Begun.")
			w.Type("go on", enter)
			m.Model.Wait(t, 2) // the command has run, so the checkpoint that a fork starts from is whole
			w.Type(command)
			if strings.HasPrefix(command, "/fork") {
				w.See("From here")
				w.Type(enter)
			}
			w.See("Making the worktree slow")
			w.Type("for the worktree", enter)
			w.See("sending: for the worktree")
			m.Eventually("the checkout", func() bool { _, err := os.Stat(m.Root + "/filtering"); return err == nil })
			gate.Open()
			w.See("The first goes on.")
			w.Type(ctrl('c'))
			w.See("was cancelled", "│ › for the worktree")
			if left := m.Git("branch") + m.Git("worktree", "list"); strings.Contains(left, "slow") {
				t.Error(left)
			}
		})
	}
}
