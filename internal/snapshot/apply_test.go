package snapshot

import (
	"io/fs"
	"os"
	"testing"

	"magi/internal/testkit/gittest"
)

func TestReversingDestroysNothingUnheld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start   files
		deleted []string
		written files
		want    files
		kept    []string
	}{
		"ignored then": {
			start:   files{".gitignore": ".env\ndeps/\n", ".env": "key", "deps/a/b": "1", "deps/c": "2"},
			deleted: []string{".gitignore"},
			want:    files{".gitignore": ".env\ndeps/\n", ".env": "key", "deps/a/b": "1", "deps/c": "2"},
			kept:    []string{".env", "deps"},
		},
		"ignored now": {
			start:   files{"notes": "old"},
			written: files{".gitignore": "notes\n", "notes": "new"},
			want:    files{"notes": "new"},
			kept:    []string{"notes"},
		},
		"a folder that ignored itself": {
			start:   files{"venv/.gitignore": "*\n", "venv/lib": "1"},
			deleted: []string{"venv/.gitignore"},
			want:    files{"venv/lib": "1"},
			kept:    []string{"venv/lib"},
		},
		"new beside ignored": {
			start:   files{".gitignore": "*.log\n", "dir/x.log": "1"},
			written: files{"dir/new": "2"},
			want:    files{".gitignore": "*.log\n", "dir/x.log": "1"},
		},
		"an ignored file where a folder was": {
			start:   files{"out/a": "1"},
			deleted: []string{"out"},
			written: files{".gitignore": "out\n", "out": "precious"},
			want:    files{"out": "precious"},
			kept:    []string{"out/a"},
		},
		"a folder with an ignored file where a file was": {
			start:   files{".gitignore": "*.log\n", "x": "1"},
			deleted: []string{"x"},
			written: files{"x/held": "2", "x/a.log": "3"},
			want:    files{".gitignore": "*.log\n", "x/a.log": "3"},
			kept:    []string{"x"},
		},
		"files, folders and links change places": {
			start:   files{"file": "1", "dir/a": "2", "link": "-> file", "plain": "3"},
			deleted: []string{"file", "dir", "link", "plain"},
			written: files{"file/deep/a": "4", "dir": "5", "link": "6", "plain": "-> dir"},
			want:    files{"file": "1", "dir/a": "2", "link": "-> file", "plain": "3"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := open(gittest.New(t, c.start))
			first := p.save()
			p.Delete(c.deleted...)
			p.Write(c.written)
			_, left := p.reverse(p.since(first))
			p.Want(c.want)
			gittest.Equal(t, left, c.kept)
		})
	}
}

func TestReversingKeepsLaterEdits(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{"apart": "1\n2\n3\n", "same line": "1\n", "binary": "\x00a\nb\nc\n", "deleted": "1\n", "remade": "1\n"}))
	first := p.save()
	p.Write(files{"apart": "one\n2\n3\n", "same line": "2\n", "binary": "\x00A\nb\nc\n", "deleted": "2\n", "added": "1\n"}).Delete("remade")
	changes := p.since(first)
	later := files{"apart": "one\n2\nthree\n", "same line": "3\n", "binary": "\x00A\nb\nC\n", "added": "1\n2\n", "remade": "2\n", "new": "1"}
	p.Write(later).Delete("deleted")
	_, left := p.reverse(changes)
	later["apart"] = "1\n2\nthree\n"
	p.Want(later)
	gittest.Equal(t, left, []string{"added", "binary", "deleted", "remade", "same line"})
}

func TestReversingFollowsNoLink(t *testing.T) {
	t.Parallel()
	outside := gittest.New(t, files{"a": "theirs"})
	start := files{"dir/a": "ours", "dir/b": "ours", "file": "ours"}
	p := open(gittest.New(t, start).Commit("first"))
	first := p.save()
	p.Delete("dir", "file")
	p.Write(files{"dir": "-> " + outside.Root, "file": "-> " + outside.Path("a")})
	p.reverse(p.since(first))
	p.Want(start)
	outside.Want(files{"a": "theirs"})
}

func TestReversingKeepsPermissions(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{"private": "1", "script": "1"}))
	want := map[string]fs.FileMode{"private": 0o600, "script": 0o750}
	for name, perm := range want {
		p.Must(os.Chmod(p.Path(name), perm))
	}
	first := p.save()
	p.Write(files{"private": "2"})
	p.Must(os.Chmod(p.Path("script"), 0o640))
	p.reverse(p.since(first))
	for name, perm := range want {
		info, err := os.Stat(p.Path(name))
		p.Must(err)
		gittest.Equal(t, info.Mode().Perm(), perm)
	}
}

func TestReversingKeepsTheSessionsFolder(t *testing.T) {
	t.Parallel()
	sub := gittest.New(t, nil).At("sub")
	sub.Must(os.Mkdir(sub.Root, 0o777))
	p := open(sub)
	first := p.save()
	p.Write(files{"sub/a": "1"})
	p.reverse(p.since(first))
	sub.Want(files{})
}

func TestReversingARenameWhereNamesIgnoreCase(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{"Readme": "1"}))
	first := p.save()
	p.Must(os.Rename(p.Path("Readme"), p.Path("README")))
	p.Write(files{"README": "2"})
	changes := p.since(first)
	_ = os.Link(p.Path("README"), p.Path("Readme")) // where case counts, this gives it both names
	p.reverse(changes)
	p.Want(files{"Readme": "1"})
}

func TestRevertTakesBackAnyPartOfAnApply(t *testing.T) {
	t.Parallel()
	start := files{"changed": "1", "dir/deleted": "2", "swap": "3"}
	p := open(gittest.New(t, start))
	first := p.save()
	p.Delete("dir", "swap")
	p.Write(files{"changed": "4", "new/file": "5", "swap/file": "6"})
	changes := p.since(first)
	p.reverse(changes)
	for done := range len(changes) + 1 {
		p.Must(p.store.Apply(t.Context(), p.Root, "", changes[:done]))
		p.Write(files{draftName: "half"})
		p.Must(p.store.Revert(t.Context(), p.Root, "", changes))
		p.Want(start)
	}
}
