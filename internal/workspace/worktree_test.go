package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func dirty(err error) bool {
	_, is := errors.AsType[*DirtyError](err)
	return is
}

func TestWorktreeLife(t *testing.T) {
	t.Parallel()
	p, parent := newProject(t, tree{"sub/a": "1"}).commit(), t.TempDir()
	open := func() project {
		dir, err := p.Worktree(t.Context(), "fix", parent)
		p.must(err)
		return p.at(dir)
	}
	w := open()
	equal(t, []string{Branch(p.path("sub")), Branch(w.path("sub")), Branch(parent)}, []string{"main", "magi/fix", ""})

	w.write(tree{"b": "2"})
	want := tree{"sub/a": "1", "b": "2"}
	if err := p.RemoveWorktree(t.Context(), w.root, false); !dirty(err) {
		t.Errorf("with an untracked file: %v", err)
	}
	open().wantFiles(want)

	// An unmerged branch outlives its worktree, however that goes.
	w.commit()
	p.must(w.RemoveWorktree(t.Context(), w.root, false))
	open().wantFiles(want)
	p.must(os.RemoveAll(w.root))
	open().wantFiles(want)
	w.write(tree{"c": "3"})
	p.must(p.RemoveWorktree(t.Context(), w.root, true))
	open().wantFiles(want)

	p.run("merge", "magi/fix")
	p.must(p.RemoveWorktree(t.Context(), w.root, false))
	equal(t, p.run("branch", "--format=%(refname:short)"), "main")
}

func TestWorktreeRefusals(t *testing.T) {
	t.Parallel()
	p, parent := newProject(t, tree{"a": "1"}), t.TempDir()
	refused := func(name, why string) {
		t.Helper()
		if _, err := p.Worktree(t.Context(), name, parent); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q: got %v, want %q", name, err, why)
		}
	}
	refused("early", "commit something first")
	p.commit()
	for _, name := range []string{"", "..", "../x", "a/b", "-f", "a b", "x.lock", "a..b", strings.Repeat("n", 101)} {
		refused(name, "cannot name a worktree")
	}
	p.run("init", "--quiet", filepath.Join(parent, "taken"))
	refused("taken", "not a worktree of this repository")
	for _, dir := range []string{p.root, filepath.Join(parent, "taken")} {
		if p.RemoveWorktree(t.Context(), dir, true) == nil {
			t.Errorf("%s was taken for a worktree", dir)
		}
	}

	dir, err := p.Worktree(t.Context(), "adrift", parent)
	p.must(err)
	w := p.at(dir)
	w.run("switch", "--detach")
	w.write(tree{"b": "2"})
	w.commit()
	equal(t, Branch(dir), "")
	if err := p.RemoveWorktree(t.Context(), dir, false); !dirty(err) {
		t.Errorf("with a commit on no branch: %v", err)
	}
	w.run("switch", "--create", "with-a-submodule")
	w.run("-c", "protocol.file.allow=always", "submodule", "add", p.root, "module")
	if err := w.commit().CheckClean(t.Context()); !dirty(err) {
		t.Errorf("with a submodule: %v", err)
	}
}
