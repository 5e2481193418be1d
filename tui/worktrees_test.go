package tui_test

import (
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
