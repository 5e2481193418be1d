package workspace

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

// TestMain leaves git nothing of the developer's: no config, and no identity.
func TestMain(m *testing.M) {
	program, err := exec.LookPath("git")
	temp := os.TempDir()
	os.Clearenv()
	if err == nil {
		os.Setenv("PATH", filepath.Dir(program)+":/usr/bin:/bin")
	}
	os.Setenv("TMPDIR", temp)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("GIT_CEILING_DIRECTORIES", temp)
	goleak.VerifyTestMain(m)
}

// tree maps paths to contents. A content that starts with "-> " is a link.
type tree map[string]string

type project struct {
	testing.TB
	*Repo
}

func newProject(tb testing.TB, files tree, initFlags ...string) project {
	tb.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		tb.Skip("git is not installed")
	}
	p := project{tb, &Repo{root: tb.TempDir()}}
	p.run(append([]string{"init", "--quiet", "--template=", "--initial-branch=main"}, initFlags...)...)
	p = p.at(".")
	p.write(files)
	return p
}

// at opens another folder.
func (p project) at(dir string) project {
	p.Helper()
	if !filepath.IsAbs(dir) {
		dir = p.path(dir)
	}
	repo, err := Open(p.Context(), dir)
	p.must(err)
	return project{p.TB, repo}
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.root, name) }

func (p project) try(args ...string) (string, error) {
	return p.git().run(p.Context(), append([]string{"-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "gc.auto=0"}, args...)...)
}

func (p project) run(args ...string) string {
	p.Helper()
	out, err := p.try(args...)
	p.must(err)
	return out
}

func (p project) commit() project {
	p.Helper()
	p.run("add", "--all")
	p.run("commit", "--quiet", "--message=work")
	return p
}

func (p project) write(files tree) {
	p.Helper()
	for name, content := range files {
		p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			p.must(os.Symlink(target, p.path(name)))
		} else {
			p.must(os.WriteFile(p.path(name), []byte(content), 0o666))
		}
	}
}

func (p project) delete(names ...string) {
	p.Helper()
	for _, name := range names {
		p.must(os.RemoveAll(p.path(name)))
	}
}

// read returns the files below dir, leaving out git's own.
func (p project) read(dir string) tree {
	p.Helper()
	files := tree{}
	p.must(filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(name[len(dir):]+"/", "/.git/") {
			return err
		}
		if target, err := os.Readlink(name); err == nil {
			files[name[len(dir)+1:]] = "-> " + target
			return nil
		}
		content, err := os.ReadFile(name)
		files[name[len(dir)+1:]] = string(content)
		return err
	}))
	return files
}

func (p project) checkpoint() string {
	p.Helper()
	c, err := p.Checkpoint(p.Context(), "s", "c")
	p.must(err)
	return c.Commit
}

// rewind restores to, as if a run had just ended, and returns the checkpoint that undoes it and what was left alone.
func (p project) rewind(to string) (undo string, kept []string) {
	p.Helper()
	undo = p.checkpoint()
	plan, err := p.Plan(p.Context(), undo, to, undo)
	p.must(err)
	p.must(p.Restore(p.Context(), undo, to, undo))
	return undo, plan.Kept
}

func (p project) wantFiles(want tree) {
	p.Helper()
	equal(p, p.read(p.root), want)
}

func equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("(-want +got):\n%s", diff)
	}
}
