package workspace

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"magi/agentproto"
)

func TestRestoreDestroysNothingUnheld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start   tree
		deleted []string
		written tree
		want    tree
		kept    []string
	}{
		"ignored then": {
			start:   tree{".gitignore": ".env\ndeps/\n", ".env": "key", "deps/a/b": "1", "deps/c": "2"},
			deleted: []string{".gitignore"},
			want:    tree{".gitignore": ".env\ndeps/\n", ".env": "key", "deps/a/b": "1", "deps/c": "2"},
			kept:    []string{".env", "deps"},
		},
		"ignored now": {
			start:   tree{"notes": "old"},
			written: tree{".gitignore": "notes\n", "notes": "new"},
			want:    tree{"notes": "new"},
			kept:    []string{"notes"},
		},
		"a folder that ignored itself": {
			start:   tree{"venv/.gitignore": "*\n", "venv/lib": "1"},
			deleted: []string{"venv/.gitignore"},
			want:    tree{"venv/lib": "1"},
			kept:    []string{"venv/lib"},
		},
		"new beside ignored": {
			start:   tree{".gitignore": "*.log\n", "dir/x.log": "1"},
			written: tree{"dir/new": "2"},
			want:    tree{".gitignore": "*.log\n", "dir/x.log": "1"},
		},
		"an ignored file where a folder was": {
			start:   tree{"out/a": "1"},
			deleted: []string{"out"},
			written: tree{".gitignore": "out\n", "out": "precious"},
			want:    tree{"out": "precious"},
			kept:    []string{"out"},
		},
		"a folder with an ignored file where a file was": {
			start:   tree{".gitignore": "*.log\n", "x": "1"},
			deleted: []string{"x"},
			written: tree{"x/held": "2", "x/a.log": "3"},
			want:    tree{".gitignore": "*.log\n", "x/a.log": "3"},
			kept:    []string{"x"},
		},
		"files, folders and links change places": {
			start:   tree{"file": "1", "dir/a": "2", "link": "-> file", "plain": "3"},
			deleted: []string{"file", "dir", "link", "plain"},
			written: tree{"file/deep/a": "4", "dir": "5", "link": "6", "plain": "-> dir"},
			want:    tree{"file": "1", "dir/a": "2", "link": "-> file", "plain": "3"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.start)
			first := p.checkpoint()
			p.delete(c.deleted...)
			p.write(c.written)
			_, kept := p.rewind(first)
			p.wantFiles(c.want)
			equal(t, kept, c.kept)
		})
	}
}

func TestRestoreKeepsEditsMadeAfterThePreview(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"a": "1\n", "b": "1\n"})
	first := p.checkpoint()
	p.write(tree{"a": "2\n", "b": "2\n", "c": "2\n"})
	second := p.checkpoint()
	p.write(tree{"b": "3\n", "c": "3\n"})
	plan, err := p.Plan(t.Context(), second, first, second)
	p.must(err)
	equal(t, plan, Plan{Changes: []agentproto.FileChange{{Path: "a", Kind: agentproto.FileModified, Added: 1, Removed: 1}}, Kept: []string{"b", "c"}})
	p.must(p.Restore(t.Context(), second, first, second))
	p.wantFiles(tree{"a": "1\n", "b": "3\n", "c": "3\n"})
}

func TestRestoreDeletesOnlyWhatAnEarlierCheckpointHolds(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"a": "1"})
	first := p.checkpoint()
	p.write(tree{"dir/early": "2"})
	second := p.checkpoint()
	p.delete("dir/early")
	p.write(tree{"dir/late": "3"})
	third := p.checkpoint()
	p.write(tree{"a": "4", "dir/early": "4", "dir/new": "4"})
	now := p.checkpoint()
	plan, err := p.Plan(t.Context(), now, first, first, second, third)
	p.must(err)
	equal(t, plan.Kept, []string{"dir/new"})
	p.must(p.Restore(t.Context(), now, first, first, second, third))
	p.wantFiles(tree{"a": "1", "dir/new": "4"})
}

func TestRestoreFollowsNoLink(t *testing.T) {
	t.Parallel()
	outside := newProject(t, tree{"a": "theirs"})
	start := tree{"dir/a": "ours", "dir/b": "ours", "file": "ours"}
	p := newProject(t, start).commit()
	first := p.checkpoint()
	p.delete("dir", "file")
	p.write(tree{"dir": "-> " + outside.root, "file": "-> " + outside.path("a")})
	undo, _ := p.rewind(first)
	p.wantFiles(start)
	outside.wantFiles(tree{"a": "theirs"})
	equal(t, p.run("ls-tree", "-r", "--name-only", undo), "dir\nfile")
}

func TestRestoreKeepsPermissions(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"private": "1", "script": "1"})
	want := map[string]fs.FileMode{"private": 0o600, "script": 0o750}
	for name, perm := range want {
		p.must(os.Chmod(p.path(name), perm))
	}
	first := p.checkpoint()
	p.write(tree{"private": "2"})
	p.must(os.Chmod(p.path("script"), 0o640))
	p.rewind(first)
	for name, perm := range want {
		info, err := os.Stat(p.path(name))
		p.must(err)
		equal(t, info.Mode().Perm(), perm)
	}
}

func TestRestoreKeepsTheSessionsFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.must(os.Mkdir(p.path("sub"), 0o777))
	p = p.at("sub")
	first := p.checkpoint()
	p.write(tree{"sub/a": "1"})
	p.rewind(first)
	equal(t, p.read(p.path("sub")), tree{})
}

func TestRestoreAfterTheSessionsFolderIsGone(t *testing.T) {
	t.Parallel()
	files := tree{"top": "1", "a/b/c": "2"}
	for name, harm := range map[string]func(project){
		"deleted":     func(p project) { p.delete("a") },
		"made a file": func(p project) { p.delete("a"); p.write(tree{"a": "3"}) },
		"made a repository": func(p project) {
			p.run("init", "--quiet", "a")
			p.write(tree{"top": "3"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files)
			before := p.at("a/b").checkpoint()
			harm(p)
			repo, err := OpenAt(t.Context(), p.path("a/b"), before)
			p.must(err)
			equal(t, []string{repo.root, repo.prefix}, []string{p.root, "a/b/"})
			project{t, repo}.rewind(before)
			p.wantFiles(files)
		})
	}
}

// A worktree shares its objects with the tree around it, which must not be rewound in its place.
func TestOpenAtTakesNoOtherWorkingTree(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"a": "1"}).commit()
	p.run("worktree", "add", "--quiet", "inner")
	before := p.at("inner").checkpoint()
	p.delete("inner")
	if repo, err := OpenAt(t.Context(), p.path("inner"), before); !errors.Is(err, ErrNoRepo) {
		t.Errorf("got %+v, %v", repo, err)
	}
}

func TestRestoreLeavesASparedFolderAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"state/db": "1", "stateful": "1"})
	p.Spare(p.path("state"))
	before := p.checkpoint()
	p.write(tree{"state/db": "2", "state/new": "2", "stateful": "2"})
	p.rewind(before)
	p.wantFiles(tree{"state/db": "2", "state/new": "2", "stateful": "1"})
}

func TestRestoreUndoesARenameWhereNamesIgnoreCase(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"Readme": "1"})
	before := p.checkpoint()
	p.must(os.Rename(p.path("Readme"), p.path("README")))
	p.write(tree{"README": "2"})
	now := p.checkpoint()
	_ = os.Link(p.path("README"), p.path("Readme")) // where case counts, this gives it both names
	p.must(p.Restore(t.Context(), now, before, now))
	p.wantFiles(tree{"Readme": "1"})
}
