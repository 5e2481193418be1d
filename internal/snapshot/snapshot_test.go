package snapshot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"magi/agentproto"
	"magi/internal/testkit/gittest"
)

func TestSnapshotsLeaveTheRepositoryAsItWas(t *testing.T) {
	t.Parallel()
	f := gittest.New(t, files{"a": "1\n", ".gitattributes": "*.key filter=crypt\n", "x.key": "plain\n"}).Commit("first")
	f.Write(files{"a": "staged\n", ".env": "secret"}).Git("add", "a")
	ran := "touch " + f.Path(".git/ran")
	for _, name := range []string{"reference-transaction", "post-index-change", "monitor"} {
		f.Write(files{".git/hooks/" + name: "#!/bin/sh\n" + ran + "\n"})
		f.Must(os.Chmod(f.Path(".git/hooks/"+name), 0o755))
	}
	for _, setting := range [][2]string{
		{"core.fsmonitor", f.Path(".git/hooks/monitor")}, {"filter.crypt.clean", ran}, {"filter.crypt.smudge", ran}, {"commit.gpgSign", "true"},
		{"hook.spy.command", ran}, {"hook.spy.event", "reference-transaction"}, {"hook.look.command", ran}, {"hook.look.event", "post-index-change"},
	} {
		f.Git("config", setting[0], setting[1])
	}
	theirs, before := f.At(".git").Read(), f.Read()

	p := open(f)
	first := p.save()
	p.Write(files{"a": "edited\n", "b": "new\n", "x.key": "changed\n"})
	p.reverse(p.since(first))
	p.Want(before)
	f.At(".git").Want(theirs)
}

func TestASnapshotOutlivesTheRepositorysObjects(t *testing.T) {
	t.Parallel()
	start := files{"a": "only in a commit that is then amended\n", "dir/b": "2\n"}
	p := open(gittest.New(t, start).Age().Commit("first"))
	first := p.save()
	p.Write(files{"a": "other\n"}).Delete("dir")
	p.Git("commit", "--all", "--amend", "--message=again")
	p.Git("reflog", "expire", "--expire=now", "--all")
	p.Git("gc", "--prune=now")
	p.reverse(p.since(first))
	p.Want(start)
}

func TestRoundTrip(t *testing.T) {
	t.Parallel()
	one := files{"a": "1"}
	for name, prepare := range map[string]func(*testing.T) gittest.Folder{
		"no commits": func(t *testing.T) gittest.Folder { return gittest.New(t, one) },
		"no files":   func(t *testing.T) gittest.Folder { return gittest.New(t, nil) },
		"sha256": func(t *testing.T) gittest.Folder {
			return gittest.New(t, one, "--object-format=sha256").Commit("first")
		},
		"subfolder": func(t *testing.T) gittest.Folder {
			return gittest.New(t, files{"a": "1", "sub/b": "2"}).Commit("first").At("sub")
		},
		"odd names": func(t *testing.T) gittest.Folder {
			return gittest.New(t, files{"-rf": "1", "a b": "2", "line\nbreak": "3", `q"uo\te`: "4", "*": "5", ":(top)x": "6", "日本/語": "7", "t\tab": ""})
		},
		"linked worktree": func(t *testing.T) gittest.Folder {
			f, linked := gittest.New(t, one).Commit("first"), gittest.Empty(t)
			f.Git("worktree", "add", linked.Root)
			return linked
		},
		"submodules and nested repositories": func(t *testing.T) gittest.Folder {
			f := gittest.New(t, one)
			f.Git("submodule", "add", gittest.New(t, files{"lib": "1"}).Commit("first").Root, "module")
			f.Commit("first").Git("init", "nested")
			f.Git("init", "--object-format=sha256", "nested/deeper")
			return f.Write(files{"module/untracked": "2", "nested/file": "3", "nested/deeper/file": "4"})
		},
		"mid-merge": func(t *testing.T) gittest.Folder {
			f := gittest.New(t, files{"a": "base\n"}).Commit("first")
			f.Git("switch", "--create", "side")
			f.Write(files{"a": "side\n"}).Commit("side").Git("switch", "main")
			if _, err := f.Write(files{"a": "main\n"}).Commit("main").Try("merge", "side"); err == nil {
				t.Fatal("no conflict")
			}
			return f
		},
		"line ends and filters": func(t *testing.T) gittest.Folder {
			f := gittest.New(t, files{
				".gitattributes": "*.bat text eol=crlf\n*.up filter=up\n*.id ident\n",
				"crlf":           "a\r\nb\r\n", "lf": "a\nb\n", "mixed.bat": "a\r\nb\n", "x.up": "quiet\n", "x.id": "$Id: old $\n",
			})
			f.Git("config", "core.autocrlf", "true")
			f.Git("config", "filter.up.clean", "tr a-z A-Z")
			return f.Age().Commit("first")
		},
		"files that git is told not to look at": func(t *testing.T) gittest.Folder {
			f := gittest.New(t, files{"assumed": "1", "sparse": "1"}).Commit("first")
			f.Git("update-index", "--assume-unchanged", "assumed")
			f.Git("update-index", "--skip-worktree", "sparse")
			f.Write(files{"assumed": "2", "sparse": "2", "intended": ""}).Git("add", "--intent-to-add", "intended")
			return f
		},
		"split index": func(t *testing.T) gittest.Folder {
			f := gittest.New(t, one).Commit("first")
			f.Git("update-index", "--split-index")
			return f
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := open(prepare(t))
			before, first := p.Read(), p.save()
			for name, content := range before {
				p.Write(files{name: content + "# more\r\n"})
			}
			after := p.Write(files{"new/deep/file": "new\n"}).Read()

			done, left := p.reverse(p.since(first))
			p.Want(before)
			gittest.Equal(t, left, nil)
			if _, err := os.Stat(p.Path("new")); err == nil {
				t.Error("an emptied folder was left")
			}
			p.reverse(done)
			p.Want(after)
		})
	}
}

func TestWhatASnapshotLeavesOut(t *testing.T) {
	t.Parallel()
	f := gittest.New(t, files{"a": "1", "stateful": "1"}).Commit("first")
	f.Git("worktree", "add", "inner")
	f.Git("init", "nested")
	p := open(f.Write(files{"state/db": "1", "nested/.gitignore": "key\n", "nested/key": "1"}))
	p.spared = "state"
	gittest.Equal(t, p.inStore("ls-tree", "-r", "--name-only", p.save()), "a\nnested/.gitignore\nstateful")
}

func TestLargeFiles(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{".gitattributes": "*.lfs filter=lfs\n", "tracked": "", "video.lfs": ""}).Commit("first"))
	p.Write(files{"grows": "small"})
	first := p.save()
	for _, name := range []string{"tracked", "video.lfs", "grows"} {
		p.Must(os.Truncate(p.Path(name), maxFileBytes+1))
	}
	second, err := p.store.Take(t.Context(), p.repo, "")
	p.Must(err)
	gittest.Equal(t, second.Skipped, []string{"grows", "video.lfs"})

	_, left := p.reverse(p.since(first))
	gittest.Equal(t, left, second.Skipped)
	for name, want := range map[string]int64{"tracked": 0, "grows": maxFileBytes + 1} {
		info, err := os.Stat(p.Path(name))
		p.Must(err)
		gittest.Equal(t, info.Size(), want)
	}
}

func TestTooMuchUntracked(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{"a": "1"}))
	p.Git("init", "data")
	for i := range maxUntrackedBytes/maxFileBytes + 1 {
		name := fmt.Sprint("data/", i)
		p.Must(os.Truncate(p.Write(files{name: ""}).Path(name), maxFileBytes))
	}
	snap, err := p.store.Take(t.Context(), p.repo, "")
	p.Must(err)
	gittest.Equal(t, snap.Skipped, []string{"data"})
	gittest.Equal(t, p.inStore("ls-tree", "-r", "--name-only", snap.Tree), "a")

	p.Delete("data/.git")
	if _, err := p.store.Take(t.Context(), p.repo, ""); !errors.Is(err, errTooMuch) {
		t.Errorf("got %v", err)
	}
}

func TestTheFirstSnapshotCopiesWhatGitStoredVerbatim(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{".gitattributes": "* text=auto\nfiltered filter=x\n", "plain": "a\n", "crlf": "b\r\n", "filtered": "c\n"}).Age().Commit("first"))
	p.save()
	// The other two, the tree and the commit are loose.
	if counts := p.inStore("count-objects", "-v"); !strings.Contains(counts, "in-pack: 2\n") || !strings.Contains(counts, "count: 4\n") {
		t.Error(counts)
	}
}

func TestASnapshotAfterItsCacheWentBad(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{"dir/untracked": "1"}).Age())
	p.save()
	p.At(p.store.path("trees", key(p.Root))).Write(files{"index": "torn", "index.lock": ""})
	gittest.Equal(t, p.inStore("show", p.save()+":dir/untracked"), "1")
}

func TestDiff(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, files{".gitignore": ".env\n", ".env": "secret\n", "é.txt": "a\nb\n", "gone": "x\n", ".gitattributes": "* diff=loud\n"}))
	p.Git("config", "diff.loud.command", "false")
	p.Git("config", "diff.loud.textconv", "false")
	diffSince := func(commit string) agentproto.Diff {
		diff, err := p.store.Diff(t.Context(), p.since(commit), 0)
		p.Must(err)
		return diff
	}
	first := p.save()
	p.Write(files{"é.txt": "a\nc\nd\n", "bin": "\x00"}).Delete("gone", ".gitignore")
	diff := diffSince(first)
	gittest.Equal(t, diff.Files, []agentproto.FileChange{
		{Path: ".gitignore", Kind: agentproto.FileDeleted, Removed: 1},
		{Path: "bin", Kind: agentproto.FileAdded},
		{Path: "gone", Kind: agentproto.FileDeleted, Removed: 1},
		{Path: "é.txt", Kind: agentproto.FileModified, Added: 2, Removed: 1},
	})
	if !strings.HasSuffix(diff.Patch, "+++ b/é.txt\n@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d\n") || strings.Contains(diff.Patch, "secret") || diff.Inexact != "" {
		t.Errorf("%+v", diff)
	}

	second := p.save()
	p.Write(files{"latin": "caf\xe9\n"})
	if diff := diffSince(second); !strings.HasSuffix(diff.Patch, "+caf\uFFFD\n") || !strings.Contains(diff.Inexact, "not UTF-8") {
		t.Errorf("%+v", diff)
	}
	p.Write(files{"long": strings.Repeat("a long line\n", maxDiffBytes/len("a long line\n"))}).Delete("latin")
	if diff := diffSince(second); !strings.HasSuffix(diff.Patch, "+a long line\n") || len(diff.Patch) > maxDiffBytes || !strings.HasPrefix(diff.Inexact, "Cut at") {
		t.Errorf("%d bytes, and %q", len(diff.Patch), diff.Inexact)
	}
	start, err := p.store.Diff(t.Context(), p.since(second), 1000)
	p.Must(err)
	if n := len(start.Patch); n < 1000 || n >= 1000+len("+a long line\n") || !strings.HasSuffix(start.Patch, "+a long line\n") || start.Inexact != "" {
		t.Errorf("asked for the start: %+v", start)
	}
	gittest.Equal(t, start.Files[0].Added, maxDiffBytes/len("a long line\n"))
	if _, err := p.store.Load(t.Context(), "--help"); err == nil {
		t.Error("an option was taken for a checkpoint")
	}
}

func TestARecordKeepsAnyPath(t *testing.T) {
	t.Parallel()
	p := open(gittest.New(t, nil))
	want := []Change{{Path: "caf\xe9\n\"", Obstacle: NotHeld}}
	commit, err := p.store.Write(t.Context(), want, want)
	p.Must(err)
	got, err := Records[[]Change](t.Context(), p.store, commit)
	p.Must(err)
	gittest.Equal(t, got[0], want)
}

func TestTheBudgetDropsTheOldestAndForgettingFreesAShare(t *testing.T) {
	t.Parallel()
	const size = 100 << 10
	noise := func() string {
		data := make([]byte, size)
		_, _ = rand.Read(data)
		return string(data)
	}
	p := open(gittest.New(t, files{"packed": noise(), "stays": "1"}).Age().Commit("first"))
	at := p.store.Location
	var refs []Ref
	for i := range 10 {
		ref := Ref{Owner: []string{"even", "odd"}[i%2], Group: fmt.Sprint(i), Name: "before"}
		if i == 1 {
			ref.Group = Permanent
			p.Delete("packed")
		}
		p.Write(files{"data": noise()})
		p.Must(p.store.Keep(ref, p.save()))
		p.Must(os.Chtimes(at.ref(ref.Owner, ref.Group), time.Time{}, time.Now().Add(time.Duration(i-10)*time.Minute)))
		refs = append(refs, ref)
	}
	p.Must(p.store.Share("odd", "copy"))
	wantKept := func(groups string, most int64) {
		t.Helper()
		var kept string
		for i, ref := range refs {
			if at.Kept(ref) != "" {
				kept += fmt.Sprint(i)
			}
		}
		gittest.Equal(t, kept, groups)
		if size := at.Size(); size > most {
			t.Errorf("the store has %d bytes", size)
		}
		p.inStore("fsck", "--no-dangling")
	}

	p.Must(at.Trim(t.Context(), 3*size, "9"))
	wantKept("0123456789", 12*size) // it is in use
	p.store.Close()
	p.Must(at.Trim(t.Context(), 3*size, "9"))
	wantKept("1789", 4*size+size/2)
	p.Must(at.Forget(t.Context(), "even", "odd"))
	wantKept("", 3*size+size/2)
	gittest.Equal(t, p.inStore("show", at.Kept(Ref{"copy", "9", "before"})+":stays"), "1")

	p.Must(at.Forget(t.Context(), "copy"))
	if left, _ := filepath.Glob(string(at) + "/*"); len(left) > 0 {
		t.Errorf("after the last owner: %q", left)
	}
}
