package workspace

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"magi/agentproto"
)

func TestOpenOutsideARepository(t *testing.T) {
	t.Parallel()
	if _, err := Open(t.Context(), t.TempDir()); !errors.Is(err, ErrNoRepo) {
		t.Errorf("got %v", err)
	}
}

func TestCheckpointLeavesGitAsItWas(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"a": "1\n"}).commit()
	p.write(tree{"a": "stashed\n"})
	p.run("stash")
	p.write(tree{"a": "staged\n"})
	p.run("add", "a")
	hook := "#!/bin/sh\necho ran > " + p.path(".git/hook-ran") + "\n"
	for _, name := range []string{"reference-transaction", "post-index-change", "monitor"} {
		p.write(tree{".git/hooks/" + name: hook})
		p.must(os.Chmod(p.path(".git/hooks/"+name), 0o755))
	}
	p.run("config", "core.fsmonitor", p.path(".git/hooks/monitor"))
	p.run("config", "core.logAllRefUpdates", "always")
	p.run("config", "commit.gpgSign", "true")
	theirs := func() tree {
		files := p.read(p.gitDir)
		maps.DeleteFunc(files, func(name, _ string) bool {
			return strings.HasPrefix(name, "objects/") || strings.HasPrefix(name, "magi/") || strings.HasPrefix(name, "refs/magi/")
		})
		return files
	}
	before := theirs()

	first := p.checkpoint()
	equal(t, p.run("rev-parse", "refs/magi/s/c"), first)
	p.write(tree{"a": "edited\n", "b": "new\n"})
	p.rewind(first)
	equal(t, theirs(), before)
}

// aged makes git trust its index about every file, as it does once time has passed.
func aged(p project) {
	for name := range p.read(p.root) {
		p.must(os.Chtimes(p.path(name), time.Time{}, time.Now().Add(-time.Hour)))
	}
}

func TestRoundTrip(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) project{
		"no commits": func(t *testing.T) project { return newProject(t, tree{"a": "1"}) },
		"no files":   func(t *testing.T) project { return newProject(t, nil) },
		"sha256":     func(t *testing.T) project { return newProject(t, tree{"a": "1"}, "--object-format=sha256").commit() },
		"subfolder":  func(t *testing.T) project { return newProject(t, tree{"a": "1", "sub/b": "2"}).commit().at("sub") },
		"odd names": func(t *testing.T) project {
			return newProject(t, tree{"-rf": "1", "a b": "2", "line\nbreak": "3", `q"uo\te`: "4", "*": "5", ":(top)x": "6", "日本/語": "7", "t\tab": ""})
		},
		"linked worktree": func(t *testing.T) project {
			p := newProject(t, tree{"a": "1"}).commit()
			dir, err := p.Worktree(t.Context(), "w", t.TempDir())
			p.must(err)
			return p.at(dir)
		},
		"mid-merge": func(t *testing.T) project {
			p := newProject(t, tree{"a": "base\n"}).commit()
			p.run("switch", "--create", "side")
			p.write(tree{"a": "side\n"})
			p.commit().run("switch", "main")
			p.write(tree{"a": "main\n"})
			if _, err := p.commit().try("merge", "side"); err == nil {
				t.Fatal("no conflict")
			}
			return p
		},
		"line ends and filters": func(t *testing.T) project {
			p := newProject(t, tree{
				".gitattributes": "*.bat text eol=crlf\n*.up filter=up\n*.id ident\n",
				"crlf":           "a\r\nb\r\n", "lf": "a\nb\n", "mixed.bat": "a\r\nb\n", "x.up": "quiet\n", "x.id": "$Id: old $\n",
			})
			p.run("config", "core.autocrlf", "true")
			p.run("config", "filter.up.clean", "tr a-z A-Z")
			aged(p)
			return p.commit()
		},
		"files that git is told not to look at": func(t *testing.T) project {
			p := newProject(t, tree{"assumed": "1", "sparse": "1"}).commit()
			p.run("update-index", "--assume-unchanged", "assumed")
			p.run("update-index", "--skip-worktree", "sparse")
			p.write(tree{"assumed": "2", "sparse": "2", "intended": ""})
			p.run("add", "--intent-to-add", "intended")
			return p
		},
		"split index": func(t *testing.T) project {
			p := newProject(t, tree{"a": "1"}).commit()
			p.run("update-index", "--split-index")
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := prepare(t)
			before, first := p.read(p.root), p.checkpoint()
			for name, content := range before {
				p.write(tree{name: content + "# more\r\n"})
			}
			p.write(tree{"new/deep/file": "new\n"})
			after := p.read(p.root)

			undo, kept := p.rewind(first)
			p.wantFiles(before)
			equal(t, kept, nil)
			if _, err := os.Stat(p.path("new")); err == nil {
				t.Error("an emptied folder was left")
			}
			p.rewind(undo)
			p.wantFiles(after)
		})
	}
}

func TestOtherRepositoriesInsideAreLeftOut(t *testing.T) {
	t.Parallel()
	library := newProject(t, tree{"lib": "1"}).commit()
	p := newProject(t, tree{"a": "1"})
	p.run("-c", "protocol.file.allow=always", "submodule", "add", library.root, "module")
	p.commit().run("init", "--quiet", "nested")
	p.write(tree{"nested/file": "1"})
	first := p.checkpoint()
	equal(t, p.run("ls-tree", "-r", "--name-only", first), ".gitmodules\na")

	p.delete("nested/.git")
	p.write(tree{"module/lib": "2"})
	want := p.read(p.root)
	_, kept := p.rewind(first)
	p.wantFiles(want)
	equal(t, kept, []string{"nested"})
}

func TestLargeFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{".gitattributes": "*.lfs filter=lfs\n", "tracked": "", "video.lfs": ""}).commit()
	p.write(tree{"grows": "small"})
	first := p.checkpoint()
	for _, name := range []string{"tracked", "video.lfs", "grows"} {
		p.must(os.Truncate(p.path(name), maxFileBytes+1))
	}
	second, err := p.Checkpoint(t.Context(), "s", "c")
	p.must(err)
	equal(t, second.Skipped, []string{"grows", "video.lfs"})

	_, kept := p.rewind(first)
	equal(t, kept, second.Skipped)
	for name, want := range map[string]int64{"tracked": 0, "grows": maxFileBytes + 1} {
		info, err := os.Stat(p.path(name))
		p.must(err)
		equal(t, info.Size(), want)
	}
}

func TestTooMuchUntrackedIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	for i := range maxUntrackedBytes/maxFileBytes + 1 {
		p.write(tree{fmt.Sprint(i): ""})
		p.must(os.Truncate(p.path(fmt.Sprint(i)), maxFileBytes))
	}
	if _, err := p.Checkpoint(t.Context(), "s", "c"); !errors.Is(err, errTooMuch) {
		t.Errorf("got %v", err)
	}
}

func TestSeedKeepsOnlyWhatGitStoredVerbatim(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{".gitattributes": "* text=auto\nfiltered filter=x\n", "plain": "a\n", "crlf": "a\r\n", "filtered": "a\n"}).commit()
	s, err := p.openStore(t.Context())
	p.must(err)
	defer s.close()
	p.must(s.seed(t.Context()))
	cached, err := s.git.list(t.Context(), "ls-files", "-z")
	p.must(err)
	equal(t, cached, []string{".gitattributes", "plain"})
}

func TestCheckpointAfterItsCacheWentBad(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"dir/untracked": "1"})
	aged(p)
	p.checkpoint()
	p.must(p.DeleteRefs(t.Context(), "s"))
	p.run("prune", "--expire=now")
	equal(t, p.run("show", p.checkpoint()+":dir/untracked"), "1")

	p.write(tree{".git/magi/index": "torn", ".git/magi/index.lock": ""})
	equal(t, p.run("show", p.checkpoint()+":dir/untracked"), "1")
}

func TestSessionsKeepTheirOwnRefs(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{"a": "1"})
	var group errgroup.Group
	for _, ref := range [][2]string{{"one", "a"}, {"one", "b"}, {"one2", "a"}} {
		group.Go(func() error {
			_, err := p.Checkpoint(t.Context(), ref[0], ref[1])
			return err
		})
	}
	p.must(group.Wait())
	p.must(p.DeleteRefs(t.Context(), "one"))
	p.must(p.DeleteRefs(t.Context(), "none"))
	if p.DeleteRefs(t.Context(), "*") == nil {
		t.Error("a pattern was taken for a session")
	}
	equal(t, p.run("for-each-ref", "--format=%(refname)"), "refs/magi/one2/a")
}

func TestChangesAndDiff(t *testing.T) {
	t.Parallel()
	p := newProject(t, tree{".gitignore": ".env\n", ".env": "secret\n", "é.txt": "a\nb\n", "gone": "x\n", ".gitattributes": "* diff=loud\n"})
	p.run("config", "diff.loud.command", "false")
	p.run("config", "diff.loud.textconv", "false")
	first := p.checkpoint()
	p.write(tree{"é.txt": "a\nc\nd\n", "bin": "\x00"})
	p.delete("gone", ".gitignore")
	second := p.checkpoint()

	changes, err := p.Changes(t.Context(), first, second)
	p.must(err)
	equal(t, changes, []agentproto.FileChange{
		{Path: ".gitignore", Kind: agentproto.FileDeleted, Removed: 1},
		{Path: "bin", Kind: agentproto.FileAdded},
		{Path: "gone", Kind: agentproto.FileDeleted, Removed: 1},
		{Path: "é.txt", Kind: agentproto.FileModified, Added: 2, Removed: 1},
	})
	diff, err := p.Diff(t.Context(), first, second)
	p.must(err)
	if !strings.HasSuffix(diff.Patch, "+++ b/é.txt\n@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d\n") || strings.Contains(diff.Patch, "secret") ||
		len(diff.Files) != 4 || diff.Inexact != "" {
		t.Errorf("%+v", diff)
	}

	p.write(tree{"latin": "caf\xe9\n"})
	diff, err = p.Diff(t.Context(), second, p.checkpoint())
	p.must(err)
	if !strings.HasSuffix(diff.Patch, "+caf\uFFFD\n") || !strings.Contains(diff.Inexact, "not UTF-8") {
		t.Errorf("%+v", diff)
	}
	p.delete("latin")

	p.write(tree{"long": strings.Repeat("a long line\n", maxDiffBytes/len("a long line\n"))})
	diff, err = p.Diff(t.Context(), second, p.checkpoint())
	p.must(err)
	if !strings.HasSuffix(diff.Patch, "+a long line\n") || len(diff.Patch) > maxDiffBytes || !strings.HasPrefix(diff.Inexact, "Cut at") {
		t.Errorf("%d bytes, and %q", len(diff.Patch), diff.Inexact)
	}
	if _, err := p.Diff(t.Context(), "--output="+p.path("x"), second); err == nil {
		t.Error("an option was taken for a checkpoint")
	}
}

func BenchmarkCheckpoint50kFiles(b *testing.B) {
	files := tree{}
	for i := range 50_000 {
		files[fmt.Sprintf("pkg%d/dir%d/file%d.go", i/1000, i/20, i)] = strings.Repeat(fmt.Sprintln("// line", i), 100)
	}
	p := newProject(b, files)
	aged(p)
	p.commit().run("repack", "-adq", "--window=0")
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			p.delete(filepath.Join(".git", "magi"))
			p.checkpoint()
		}
	})
	b.Run("turn", func(b *testing.B) {
		for b.Loop() {
			before := p.checkpoint()
			p.write(tree{"pkg0/dir0/file0.go": before})
			_, err := p.Changes(b.Context(), before, p.checkpoint())
			p.must(err)
		}
	})
}
