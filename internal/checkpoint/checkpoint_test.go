package checkpoint

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/snapshot"
	"magi/internal/testkit/gittest"
)

const five = "1\n2\n3\n4\n5\n"

func inRepo(t *testing.T, start files) world {
	t.Parallel()
	return newWorld(gittest.New(t, start).Commit("first"))
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func TestWhatChangedBetweenRunsIsNotTheSessions(t *testing.T) {
	w := inRepo(t, files{"a": five})
	s := w.session()
	s.run(func() { s.edit(files{"a": "one\n2\n3\n4\n5\n"}) })
	w.Write(files{"a": "one\n2\nmine\n4\n5\n", "pulled": "1\n"}).Commit("between")
	s.run(func() { s.command(func() { s.Write(files{"a": "one\n2\nmine\n4\nfive\n"}) }) })

	diff := s.diff()
	gittest.Equal(t, names(diff.Files), []string{"a?"})
	if !strings.HasSuffix(diff.Patch, "-1\n+one\n 2\n mine\n 4\n-5\n+five\n") {
		t.Error(diff.Patch)
	}
	gittest.Equal(t, s.rewind("1").EditedSince, []string{"a"})
	w.Want(files{"a": "1\n2\nmine\n4\n5\n", "pulled": "1\n"})
	gittest.Equal(t, s.diff().Files, nil)
}

func TestWhoseChangeItIsDuringARun(t *testing.T) {
	w := inRepo(t, files{"a": "1\n", "both": "1\n"})
	s, other := w.session(), w.session()
	other.begin()
	gittest.Equal(t, names(s.run(func() {
		s.edit(files{"a": "2\n"})
		w.Write(files{"saved": "1\n"})
	})), []string{"a"})
	gittest.Equal(t, names(s.run(func() {
		s.command(func() { s.Write(files{"built": "1\n", "spared": "1\n"}) })
		s.edit(files{"both": "2\n"})
		other.edit(files{"theirs": "1\n", "both": "3\n"})
	})), []string{"both?", "built?", "spared?"})

	_, err := s.tryRewind(agentproto.RewindParams{Files: true, Keep: []string{"spraed"}})
	wantError(t, err, "does not change spraed")
	gittest.Equal(t, s.rewind("1", "./spared").Reasons, map[string]string{"both": sharedEdit})
	w.Want(files{"a": "1\n", "both": "3\n", "saved": "1\n", "theirs": "1\n", "spared": "1\n"})
}

func TestAnotherSessionsCommandIsItsOwn(t *testing.T) {
	w := inRepo(t, nil)
	s, other := w.session(), w.session()
	other.begin()
	changed := s.run(func() {
		s.command(func() {
			w.Write(files{"ours": "1"})
			other.command(func() { w.writeLater("either's") })
		})
		other.command(func() { w.writeLater("theirs") })
	})
	gittest.Equal(t, names(changed), []string{"either's?", "ours?"})
}

// writeLater writes a file until its time is after the present one. A file's clock is coarser than the log's.
func (w world) writeLater(name string) {
	for start := time.Now(); ; {
		info, err := os.Stat(w.Write(files{name: "mine\n"}).Path(name))
		w.Must(err)
		if info.ModTime().After(start) {
			return
		}
	}
}

func TestASaveBetweenTheAgentsEditsOfTheSameFileIsKept(t *testing.T) {
	w := inRepo(t, files{"a": five + "6\n7\n8\n9\n"})
	s := w.session()
	with := func(from, to string) files { return files{"a": strings.Replace(w.Read()["a"], from, to, 1)} }
	s.run(func() {
		w.Write(with("1", "before"))
		s.edit(with("3", "three"))
		w.Write(with("5", "between"))
		s.edit(with("7", "seven"))
		w.Write(with("9", "after"))
	})
	gittest.Equal(t, s.diff().Files, []agentproto.FileChange{{Path: "a", Kind: agentproto.FileModified, Added: 2, Removed: 2}})
	s.rewind("")
	w.Want(files{"a": "before\n2\n3\n4\nbetween\n6\n7\n8\nafter\n"})
}

func TestAMoveOfHeadDuringARun(t *testing.T) {
	w := inRepo(t, files{"pulled": "1\n", "then edited": five, "committed": "1\n", "dropped": "1\n", "x.bat": "1\r\n", ".gitattributes": "*.bat eol=crlf\n"})
	w.Git("switch", "--create", "upstream")
	w.Delete("dropped")
	upstream := w.Write(files{"pulled": "2\n", "then edited": "one\n2\n3\n4\n5\n", "added": "1\n", "x.bat": "2\r\n"}).Commit("upstream").Read()
	w.Git("switch", "main")
	library := gittest.New(t, files{"lib": "1\n"}).Commit("first")

	s := w.session()
	changed := s.run(func() {
		s.command(func() {
			s.Write(files{"committed": "2\n"}).Commit("the agent's")
			s.Git("rebase", "upstream")
			s.Git("clone", library.Root, "cloned")
		})
		s.edit(files{"then edited": "one\n2\n3\n4\nfive\n"})
	})
	gittest.Equal(t, names(changed), []string{"committed?", "then edited"})
	s.rewind("")
	upstream["cloned/lib"] = "1\n"
	w.Want(upstream)
}

func TestWorkThatAHardResetThrewAwayComesBack(t *testing.T) {
	w := inRepo(t, files{"a": "1\n"})
	w.Write(files{"a": "2\n"}).Commit("second").Write(files{"a": "uncommitted\n"})
	s := w.session()
	s.run(func() { s.command(func() { s.Git("reset", "--hard", "HEAD^") }) })
	s.rewind("")
	w.Want(files{"a": "uncommitted\n"})
}

func TestIgnoredFilesAndThoseOutside(t *testing.T) {
	w := inRepo(t, files{".gitignore": "*.env\n"})
	w.Git("submodule", "add", gittest.New(t, files{"lib": "1\n"}).Commit("first").Root, "module")
	start := w.Commit("second").Write(files{"a.env": "old secret\n", "unseen.env": "1\n", "idle.env": "never recorded\n"}).Read()
	outside := gittest.Empty(t).Write(files{"notes": "1\n"})
	s := w.session()
	s.run(func() {
		s.edit(files{"a.env": "new secret\n", "b.env": "made secret\n", "module/lib": "2\n"})
		s.edit(files{"a.env": "newer secret\n", "../" + strings.TrimPrefix(outside.Path("notes"), w.Path("..")+"/"): "2\n"})
		s.editUnseen("", files{"unseen.env": "2\n"})
		s.tool(agentproto.Tool{Kind: agentproto.ToolEdit, Changes: []agentproto.FileChange{{Path: outside.Path("plans/its-own.md")}}}, func() {})
	})
	diff := s.diff()
	gittest.Equal(t, names(diff.Files), []string{outside.Path("notes!"), "a.env!", "b.env!", "module/lib", "unseen.env!"})
	if strings.Contains(diff.Patch, "secret") || !strings.Contains(diff.Patch, "+++ b/module/lib") {
		t.Error(diff.Patch)
	}
	gittest.Equal(t, s.rewind("").Reasons, map[string]string{"unseen.env": notShown})
	start["unseen.env"] = "2\n"
	w.Want(start)
	outside.Want(files{"notes": "1\n"})

	store := string(snapshot.Find(w.home.CheckpointDir(), s.ID)[0])
	if _, err := w.Try("--git-dir="+store, "cat-file", "-e", w.Git("hash-object", "idle.env")); err == nil {
		t.Error("an ignored file that no tool changed is in the store")
	}
}

func TestAnAgentsOwnNotesAreNoChanges(t *testing.T) {
	w := newWorld(gittest.Empty(t))
	t.Setenv("HOME", w.Root)
	outside := gittest.Empty(t)
	s := w.session()
	gittest.Equal(t, names(s.run(func() {
		s.editUnseen("", files{".claude/plans/shed.md": "1\n"})
		s.edit(files{"plans/mine.md": "1\n", "../" + filepath.Base(outside.Root) + "/.hidden/memory/alloc.c": "1\n"})
	})), []string{outside.Path(".hidden/memory/alloc.c!"), "plans/mine.md"})
}

func TestOutsideARepository(t *testing.T) {
	t.Parallel()
	w := newWorld(gittest.Empty(t).Write(files{"a": "1\n"}))
	s := w.session()
	s.run(func() {
		s.edit(files{"a": "2\n", "dir/new": "1\n"})
		s.command(func() { s.Write(files{"built": "1\n"}).Git("init") })
	})
	s.run(func() { s.command(func() { s.Write(files{"a": "3\n"}) }) })
	if patch := s.diff().Patch; !strings.Contains(patch, "-1\n+3\n") {
		t.Error(patch)
	}
	if notes := s.rewind("1").Notes; len(notes) != 1 || !strings.Contains(notes[0], "not what commands do") {
		t.Errorf("it says %q", notes)
	}
	w.Want(files{"a": "1\n", "built": "1\n"})
}

func TestARunThatDestroysItsFolder(t *testing.T) {
	start := files{"top": "1", "a/b/c": "2"}
	for name, harm := range map[string]func(world){
		"deleted":           func(w world) { w.Delete("a") },
		"made a file":       func(w world) { w.Delete("a"); w.Write(files{"a": "3"}) },
		"made a repository": func(w world) { w.Write(files{"top": "3"}).Git("init", "a") },
	} {
		t.Run(name, func(t *testing.T) {
			w := inRepo(t, start)
			s := w.sessionIn(agentproto.SessionCreated{Folder: w.Path("a/b"), Cwd: w.Path("a/b")})
			s.run(func() { s.command(func() { harm(w) }) })
			s.rewind("")
			w.Want(start)
		})
	}
}

func TestARunWithNoEnd(t *testing.T) {
	w := inRepo(t, files{"a": "1\n", "b": "1\n"})
	s := w.session()
	s.begin()
	s.command(func() { s.Write(files{"a": "2\n", "made": "1\n"}) })
	s.emit(agentproto.RunFinished{Outcome: agentproto.Failed})
	w.writeLater("b")
	gittest.Equal(t, names(s.diff().Files), []string{"a?", "made?"})
	s.run(func() { s.edit(files{"a": "3\n"}) })
	gittest.Equal(t, s.rewind("1").Reasons, map[string]string{"b": changedLater})
	w.Want(files{"a": "1\n", "b": "mine\n"})
}

func TestFilesComeBackAfterTheNextRun(t *testing.T) {
	w := inRepo(t, files{"a": five})
	s := w.session()
	s.run(func() { s.edit(files{"a": "one\n2\n3\n4\n5\n", "b": "1\n"}) })
	_, err := s.tryRewind(agentproto.RewindParams{Files: true, Conversation: true})
	w.Must(err)
	s.run(func() { s.edit(files{"a": "1\n2\n3\n4\nfive\n"}) })
	s.undo()
	w.Want(files{"a": "one\n2\n3\n4\nfive\n", "b": "1\n"})
	if runs, _ := w.log.Runs(t.Context(), s.ID); len(runs) != 1 {
		t.Errorf("the conversation has %d runs", len(runs))
	}
	_, err = s.tryRewind(agentproto.RewindParams{Undo: true})
	wantError(t, err, "no rewind to undo")
}

func TestARewindThatTheLogLacksIsTakenBack(t *testing.T) {
	w := inRepo(t, files{"a": "1\n", "b": "1\n"})
	s := w.session()
	s.run(func() { s.edit(files{"a": "2\n", "b": "2\n", "c": "2\n"}) })
	after := w.Read()
	recovers := func(want bool) {
		t.Helper()
		recovered, err := s.Recover(t.Context())
		w.Must(err)
		gittest.Equal(t, recovered, want)
	}
	_, _, err := s.Rewind(t.Context(), s.log.State().Pos, agentproto.RewindParams{Files: true})
	w.Must(err)
	w.Write(files{"b": "2\n"}) // as if it had got no further than a
	recovers(true)
	w.Want(after)

	s.rewind("")
	recovers(false)
	w.Want(files{"a": "1\n", "b": "1\n"})
}

func TestARewindSaysHowFarTheBudgetLetsItReach(t *testing.T) {
	w := inRepo(t, nil)
	s := w.session()
	s.Budget = 150 << 10
	for range 5 {
		noise := make([]byte, 100<<10)
		_, _ = rand.Read(noise)
		s.run(func() { s.edit(files{"data": string(noise)}) })
	}
	_, err := s.tryRewind(agentproto.RewindParams{RunID: "1", Files: true})
	wantError(t, err, "can no longer reach that far")
	wantError(t, err, "go back to run 4 or a later one")
	if inexact := s.diff().Inexact; !strings.HasPrefix(inexact, "It lacks 3 earlier runs") {
		t.Error(inexact)
	}
	gittest.Equal(t, names(s.rewind("4").Files), []string{"data"})

	w.Must(s.Share(t.Context(), "copy"))
	w.Must(s.Forget(t.Context()))
	gittest.Equal(t, len(snapshot.Find(w.home.CheckpointDir(), "copy")), 1)
}

// branch starts a session in a worktree that has the files from before one of a's runs.
func (w world) branch(a *actor, run int) *actor {
	runs, err := w.log.Runs(w.Context(), a.ID)
	w.Must(err)
	made, err := a.Branch(w.Context(), "try", &runs[run-1])
	w.Must(err)
	return w.sessionIn(agentproto.SessionCreated{Folder: w.Root, Cwd: made.Cwd, Worktree: made.Name()})
}

func TestAMergeIsUndone(t *testing.T) {
	w := inRepo(t, files{"a": five})
	first := w.session()
	w.Write(files{"untracked": "1\n"})
	first.run(func() {})
	s := w.branch(first, 1)
	s.run(func() {
		s.command(func() { s.Write(files{"a": "one\n2\n3\n4\n5\n"}).Git("commit", "--all", "--message=work") })
		s.edit(files{"untracked": "2\n"})
	})
	before, head := w.Write(files{"a": "1\n2\n3\n4\nfive\n"}).Read(), w.Git("rev-parse", "HEAD")
	merge := func(undo, logged bool) {
		t.Helper()
		result, event, err := s.Merge(t.Context(), agentproto.MergeParams{Undo: undo})
		w.Must(err)
		gittest.Equal(t, [][]string{result.Commits, names(result.Files)}, [][]string{{"work"}, {"a", "untracked"}})
		if logged {
			s.emit(*event)
		}
		_, err = s.Recover(t.Context())
		w.Must(err)
	}
	wantUnmerged := func() {
		t.Helper()
		w.Want(before)
		gittest.Equal(t, w.Git("rev-parse", "HEAD")+w.Git("status", "--porcelain"), head+" M a\n?? untracked")
		wantError(t, s.CheckForgettable(t.Context()), "uncommitted work (untracked)")
	}
	merge(false, false)
	wantUnmerged()

	w.Write(files{".git/index.lock": ""})
	_, _, err := s.Merge(t.Context(), agentproto.MergeParams{})
	wantError(t, err, "nothing was changed")
	w.Delete(".git/index.lock")
	wantUnmerged()

	merge(false, true)
	w.Want(files{"a": "one\n2\n3\n4\nfive\n", "untracked": "2\n"})
	w.Must(s.CheckForgettable(t.Context()))
	merge(true, true)
	wantUnmerged()
}

func TestARewindAndAMergeAsOneStep(t *testing.T) {
	w := inRepo(t, files{"a": "1\n"})
	first := w.session()
	first.run(func() {
		first.edit(files{"a": "first try\n", "extra": "1\n"})
		first.command(func() { first.Commit("first try") })
	})
	second := w.branch(first, 1)
	second.run(func() { second.edit(files{"a": "second try\n", "b": "1\n"}) })
	keep := func() (agentproto.RewindResult, agentproto.MergeResult) {
		t.Helper()
		result, merge, event, err := first.RewindAndMerge(t.Context(), first.log.State().Pos, agentproto.RewindParams{Files: true}, second.Session)
		if w.Must(err); event != nil {
			first.emit(*event)
		}
		return result, merge
	}
	tried := w.Write(files{"b": "mine\n"}).Read()
	_, merge := keep()
	gittest.Equal(t, merge.Conflicts, []string{"b"})
	w.Want(tried)

	w.Delete("b")
	result, _ := keep()
	gittest.Equal(t, result.Notes, []string{"These commits stay: first try"})
	w.Want(second.Read())
	first.undo()
	delete(tried, "b")
	w.Want(tried)
}
