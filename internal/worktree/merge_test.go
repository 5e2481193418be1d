package worktree

import (
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/snapshot"
	"magi/internal/testkit/gittest"
)

// merge merges the worktree, unless there are conflicts.
func (w tree) merge() agentproto.MergeResult {
	w.Helper()
	o := w.open()
	draft := o.Store.Draft(o.Checkout())
	plan, err := o.Plan(w.Context(), draft, false)
	w.Must(err)
	if changes, _ := draft.Result(); len(plan.Result.Conflicts) == 0 {
		w.Must(plan.Landing.Make(w.Context(), o.Store))
		w.Must(o.Store.Apply(w.Context(), o.Checkout(), "", changes))
	}
	return plan.Result
}

func (w tree) wantWork(paths ...string) {
	w.Helper()
	work, err := w.open().Work(w.Context())
	w.Must(err)
	gittest.Equal(w, strings.Join(snapshot.Paths(work), " "), strings.Join(paths, " "))
}

func (p project) subjects() string { return p.Git("log", "--topo-order", "--format=%s") }

const five = "1\n2\n3\n4\n5\n"

func TestCommitsStayCommitsAndTheRestStaysUncommitted(t *testing.T) {
	p := newProject(t, files{"shared": five, "staged": "1\n", "gone": "1\n"})
	w := p.create("fix")
	w.Write(files{"shared": "one\n2\n3\n4\n5\n"}).Commit("committed").Write(files{"shared": "one\n2\nthree\n4\n5\n", "new": "1\n"}).Delete("gone")
	p.Write(files{"shared": "1\n2\n3\n4\nfive\n", "staged": "2\n", "mine": "1\n"}).Git("add", "staged")
	w.wantWork("gone", "new", "shared")

	gittest.Equal(t, w.merge().Commits, []string{"committed"})
	p.Want(files{"shared": "one\n2\nthree\n4\nfive\n", "staged": "2\n", "mine": "1\n", "new": "1\n"})
	gittest.Equal(t, p.Git("status", "--porcelain"), " D gone\n M shared\nM  staged\n?? mine\n?? new")
	gittest.Equal(t, p.Git("rev-parse", "HEAD"), w.Git("rev-parse", "HEAD"))
	w.wantWork()
	w.wantLoss("")

	// A second merge brings only what is new, even on the same lines.
	p.Delete("new")
	w.Write(files{"shared": "one\n2\nTHREE\n4\n5\n"})
	w.wantWork("shared")
	gittest.Equal(t, w.merge().Conflicts, nil)
	p.Want(files{"shared": "one\n2\nTHREE\n4\nfive\n", "staged": "2\n", "mine": "1\n"})
}

func TestBothSidesHaveCommitted(t *testing.T) {
	p := newProject(t, files{"old": five, "crlf.txt": "1\r\n2\r\n", ".gitattributes": "*.txt text eol=crlf\n"})
	w := p.create("fix")
	w.Write(files{"old": "one\n2\n3\n4\n5\n", "crlf.txt": "1\r\ntwo\r\n"}).Commit("theirs")
	p.Git("mv", "old", "renamed")
	p.Commit("ours")
	w.merge()
	p.Want(files{"renamed": "one\n2\n3\n4\n5\n", "crlf.txt": "1\r\ntwo\r\n", ".gitattributes": "*.txt text eol=crlf\n"})
	gittest.Equal(t, p.subjects(), "Merge branch 'magi/fix'\ntheirs\nours\nfirst")
	gittest.Equal(t, p.Git("status", "--porcelain"), "")
	w.remove()
	p.wantNoWorktree()
}

func TestACommitThatThePersonDroppedStaysDropped(t *testing.T) {
	p := newProject(t, files{"a": "1\n"})
	p.Write(files{"mistake": "1\n"}).Commit("mistake")
	w := p.create("fix")
	w.Write(files{"b": "1\n"}).Commit("theirs").Write(files{"c": "1\n"})
	p.Git("reset", "--hard", "HEAD^")
	w.merge()
	w.Commit("more")
	w.merge()
	p.Want(files{"a": "1\n", "b": "1\n", "c": "1\n"})
	gittest.Equal(t, p.subjects(), "more\ntheirs\nfirst")
}

func TestConflicts(t *testing.T) {
	p := newProject(t, files{"a": "1\n", "b": "1\n", "c": five})
	w := p.create("fix")
	w.Write(files{"a": "theirs\n", "b": "theirs\n"})
	p.Write(files{"a": "ours\n"}).Commit("ours").Write(files{"b": "ours\n"})
	result := w.merge()
	gittest.Equal(t, [][]string{result.Conflicts, result.Uncommitted}, [][]string{{"a", "b"}, {"b"}})
	if !strings.Contains(result.UpdatePrompt, "`git merge main`") {
		t.Error(result.UpdatePrompt)
	}

	p.Git("checkout", "b")
	w.Write(files{"c": "one\n2\n3\n4\n5\n"}).Commit("theirs")
	gittest.Equal(t, w.merge().Conflicts, []string{"a"})
	_, _ = w.Try("merge", "main")
	if err := w.open().CheckReady(t.Context()); err == nil || !strings.Contains(err.Error(), "a merge is under way") {
		t.Errorf("in a merge: %v", err)
	}
	w.Write(files{"a": "both\n"}).Commit("resolved")

	p.Write(files{"c": "1\n2\n3\n4\nfive\n"}).Git("add", "c")
	gittest.Equal(t, w.merge().Uncommitted, []string{"c"})
	p.Git("reset")
	gittest.Equal(t, w.merge().Conflicts, nil)
	p.Want(files{"a": "both\n", "b": "theirs\n", "c": "one\n2\n3\n4\nfive\n"})

	p.Git("switch", "--create", "elsewhere")
	if err := w.open().CheckReady(t.Context()); err == nil || !strings.Contains(err.Error(), "it is on elsewhere, and the worktree came from main") {
		t.Errorf("on another branch: %v", err)
	}
}

func TestAWorktreeThatStartsFromASnapshot(t *testing.T) {
	p := newProject(t, files{"a": five, "b": "1\n", "gone": "1\n"})
	start := p.Write(files{"a": "one\n2\n3\n4\n5\n", "b": "2\n", "untracked": "1\n"}).Read()
	delete(start, "gone")
	p.Delete("gone")
	o := p.create("other").open()
	snap, err := o.Store.Take(t.Context(), o.checkout, "")
	p.Must(err)
	p.Write(files{"b": "3\n"}).Commit("since").Delete("untracked")

	made, err := Create(t.Context(), Options{Home: p.home, Folder: p.Root, Name: "try", Start: &snap})
	p.Must(err)
	w := tree{p.At(made.Root), p}
	w.Want(start)
	w.wantWork()
	w.wantLoss("")
	w.Write(files{"a": "ONE\n2\n3\n4\n5\n"})
	w.wantWork("a")
	gittest.Equal(t, w.merge().Conflicts, nil)
	p.Want(files{"a": "ONE\n2\n3\n4\n5\n", "b": "3\n"})
}
