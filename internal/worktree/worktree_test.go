package worktree

import (
	"os"
	"strings"
	"testing"

	"magi/agentproto"
	"magi/internal/config"
	"magi/internal/testkit/gittest"
	"magi/internal/workspace"
)

func TestMain(m *testing.M) { gittest.Main(m) }

type files = gittest.Files

// project is a checkout, with a state folder for its worktrees.
type project struct {
	gittest.Folder
	home  config.Home
	trust workspace.Trust
}

func newProject(t *testing.T, start files) project {
	t.Parallel()
	return project{gittest.New(t, start).Commit("first"), config.Home{StateDir: gittest.Empty(t).Root}, workspace.TrustPerson}
}

func (p project) try(name string) (Made, error) {
	return Create(p.Context(), Options{Home: p.home, Folder: p.Root, Name: name, Trust: p.trust})
}

// tree is a worktree of a project.
type tree struct {
	gittest.Folder
	from project
}

func (p project) create(name string) tree {
	p.Helper()
	made, err := p.try(name)
	p.Must(err)
	return tree{p.At(made.Root), p}
}

func (w tree) open() *Open {
	w.Helper()
	o, err := Worktree{w.Root}.Open(w.Context(), w.from.home, w.from.Root, w.from.trust)
	w.Must(err)
	w.Cleanup(o.Close)
	return o
}

func (w tree) remove() { w.Must(Worktree{w.Root}.Remove(w.Context(), w.from.Root)) }

// wantLoss checks what removing it would lose. Without words, that must be nothing.
func (w tree) wantLoss(words string) {
	w.Helper()
	err := w.open().CheckRemovable(w.Context())
	if words == "" && err != nil || words != "" && (agentproto.CodeOf(err) != agentproto.CodeUncommittedWork || !strings.HasSuffix(err.Error(), " has "+words)) {
		w.Errorf("got %v, want %q", err, words)
	}
}

func (p project) wantNoWorktree() {
	p.Helper()
	gittest.Equal(p, p.Git("branch", "--format=%(refname:short)"), "main")
	gittest.Equal(p, strings.Count(p.Git("worktree", "list"), "\n"), 0)
	for name := range p.At(p.home.WorktreeDir()).Read() {
		if !strings.HasSuffix(name, ".lock") {
			p.Errorf("%s is left", name)
		}
	}
}

func TestLife(t *testing.T) {
	p := newProject(t, files{"sub/a": "1"})
	w := p.create("fix")
	gittest.Equal(t, []string{workspace.Branch(p.Path("sub")), workspace.Branch(w.Path("sub"))}, []string{"main", "magi/fix"})
	if found, ok := At(p.home, w.Path("sub")); !ok || found.Root != w.Root || !found.NeedsSetup() {
		t.Errorf("found %+v", found)
	}

	want := w.Write(files{"b": "2"}).Read()
	w.wantLoss("uncommitted work (b)")
	p.create("fix").Want(want)

	// An unmerged branch outlives its worktree, however that goes.
	w.Commit("second")
	w.wantLoss("")
	w.remove()
	p.create("fix").Want(want)
	w.Delete(".")
	p.create("fix").Want(want)

	w.Git("switch", "--detach")
	w.Commit("adrift")
	w.wantLoss("commits that are on no branch (fix)")
	p.Git("merge", "magi/fix")
	w.remove()
	p.wantNoWorktree()
}

func TestRefusals(t *testing.T) {
	p := newProject(t, files{"a": "1"})
	refused := func(p project, name, why string) {
		t.Helper()
		if _, err := p.try(name); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q: got %v, want %q", name, err, why)
		}
	}
	refused(project{Folder: gittest.New(t, nil), home: p.home}, "early", "commit something first")
	refused(project{Folder: gittest.Empty(t), home: p.home}, "plain", "needs a git repository")
	for _, name := range []string{"", "..", "../x", "a/b", "-f", "a b", "x.lock", "a..b", strings.Repeat("n", 101)} {
		refused(p, name, "cannot name a worktree")
	}
	p.create("first").Git("init", "../taken")
	refused(p, "taken", "not a worktree of this repository")
}

func TestIgnoredFiles(t *testing.T) {
	p := newProject(t, files{".gitignore": ".env*\n*.db\nnode_modules\ncerts/\n", includeFile: "\uFEFF.env*\r\ncerts/**\r\nloose\r\n"})
	w := p.Write(files{".env": "key", ".env.link": "-> .env", "certs/a.pem": "pem", "loose": "not ignored", "big.db": "rows"})
	made := p.create("fix")
	want := w.Read()
	for _, name := range []string{".env.link", "loose", "big.db"} {
		delete(want, name)
	}
	made.Want(want)

	p.Write(files{".env": "rotated"})
	made.Write(files{"node_modules/x/index.js": "", "big.db": "rows"})
	made.wantLoss("")
	made.Write(files{"dev.db": "made here", "certs/a.pem": "changed"})
	made.wantLoss("new or changed ignored files (certs/a.pem, dev.db)")
	gittest.Equal(t, made.merge().NotCopied, []string{"certs/a.pem", "dev.db"})
	gittest.Equal(t, p.Read()["certs/a.pem"]+p.Read()["dev.db"], "pem")
}

func TestAStrangersProgramsDoNotRun(t *testing.T) {
	p := newProject(t, files{".gitattributes": "a filter=x=y diff=x merge=x\nb filter=late\n", "a": "1\n2\n3\n", "b": "1\n"})
	marker := gittest.Empty(t)
	ran := "touch " + marker.Path("ran") + "; cat; true"
	p.Write(files{"a": "one\n2\n3\n"}).Commit("second").Git("branch", "ahead")
	p.Git("reset", "--hard", "HEAD^")
	p.Write(files{".git/hooks/post-checkout": "#!/bin/sh\n" + ran, ".git/more": "[filter \"late\"]\nsmudge = \"" + ran + "\"\n"})
	p.Must(os.Chmod(p.Path(".git/hooks/post-checkout"), 0o755))
	for _, key := range []string{"core.fsmonitor", "filter.x=y.clean", "filter.x=y.smudge", "diff.x.textconv", "merge.x.driver", "hook.spy.command"} {
		p.Git("config", key, ran)
	}
	p.Git("config", "hook.spy.event", "reference-transaction")
	p.Git("config", "includeIf.onbranch:magi/**.path", "more")

	made, err := p.try("fix")
	p.Must(err)
	if len(made.Notices) != 1 || !strings.Contains(made.Notices[0], "filter.late.smudge") {
		t.Errorf("it says %q", made.Notices)
	}
	marker.Want(files{})
	w := tree{p.At(made.Root), p}
	w.Write(files{"a": "1\n2\nthree\n"}).Commit("third")
	p.Git("reset", "--hard", "ahead")
	marker.Delete("ran") // the test's own git ran them
	w.Write(files{"b": "2\n"})
	w.merge()
	w.wantLoss("")
	w.remove()
	marker.Want(files{})

	p.trust = workspace.TrustRepository
	p.create("trusted")
	marker.Want(files{"ran": ""})
}

func TestAFailingFilterLeavesNothing(t *testing.T) {
	p := newProject(t, files{".gitattributes": "a filter=x\n", "a": "1"})
	p.Git("config", "filter.x.smudge", "exit 1")
	p.Git("config", "filter.x.required", "true")
	if _, err := p.try("fix"); agentproto.CodeOf(err) != agentproto.CodeUntrusted {
		t.Errorf("untrusted: %v", err)
	}
	p.wantNoWorktree()
	p.trust = workspace.TrustRepository
	if _, err := p.try("fix"); err == nil || !strings.Contains(err.Error(), "filter") {
		t.Errorf("trusted: %v", err)
	}
	p.wantNoWorktree()
}

func TestSubmodules(t *testing.T) {
	p := newProject(t, files{"a": "1"})
	library := gittest.New(t, files{"lib": "1\n", "other": "1\n"}).Commit("first")
	library.Git("submodule", "add", gittest.New(t, files{"deep": "1\n"}).Commit("first").Root, "inner")
	p.Git("submodule", "add", library.Commit("second").Root, "module")
	p.Git("submodule", "update", "--init", "--recursive")
	p.Commit("with a submodule")
	w := p.create("fix")
	w.Want(p.Read())
	w.wantLoss("")

	w.Write(files{"module/lib": "2\n"}).At("module").Commit("in the submodule")
	w.Commit("bump").Write(files{"module/inner/deep": "2\n"})
	w.wantLoss("uncommitted work (module/inner/deep) and commits that are on no branch (fix/module)")
	gittest.Equal(t, w.merge().Commits, []string{"bump", "in the submodule"})
	p.Want(w.Read())
	gittest.Equal(t, p.At("module").Git("status", "--porcelain"), " M inner")
	w.wantLoss("")
	w.remove()
	p.wantNoWorktree()
	gittest.Equal(t, strings.Count(p.At("module").Git("worktree", "list")+p.At("module/inner").Git("worktree", "list"), "\n"), 0)

	p.Git("submodule", "deinit", "--force", "module")
	made, err := p.try("bare")
	if err != nil || len(made.Notices) != 1 || !strings.Contains(made.Notices[0], "submodule module is empty") {
		t.Errorf("%+v, %v", made, err)
	}
}
