package workspace

import (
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
	plan, err := p.Plan(t.Context(), second, first)
	p.must(err)
	equal(t, plan, Plan{Changes: []agentproto.FileChange{{Path: "a", Kind: agentproto.FileModified, Added: 1, Removed: 1}}, Kept: []string{"b", "c"}})
	p.must(p.Restore(t.Context(), second, first))
	p.wantFiles(tree{"a": "1\n", "b": "3\n", "c": "3\n"})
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
