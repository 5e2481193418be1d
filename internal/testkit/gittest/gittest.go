// Package gittest gives a test a git repository to write in and read back.
package gittest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

// Main runs a package's tests, and leaves git nothing of the developer's: no config, and no identity.
func Main(m *testing.M) {
	program, err := exec.LookPath("git")
	temp := os.TempDir()
	os.Clearenv()
	if err == nil {
		_ = os.Setenv("PATH", filepath.Dir(program)+":/usr/bin:/bin")
	}
	_ = os.Setenv("TMPDIR", temp)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	_ = os.Setenv("GIT_CEILING_DIRECTORIES", temp)
	goleak.VerifyTestMain(m)
}

// Files maps paths to contents. A content that starts with "-> " is a link.
type Files map[string]string

// Folder is a folder in which every failure is the test's.
type Folder struct {
	testing.TB
	Root string
}

// Empty returns a new folder that is no repository.
func Empty(tb testing.TB) Folder {
	tb.Helper()
	root, err := filepath.EvalSymlinks(tb.TempDir())
	f := Folder{tb, root}
	f.Must(err)
	return f
}

// New returns a repository on the branch main, with files that are not committed yet.
func New(tb testing.TB, files Files, initFlags ...string) Folder {
	tb.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		tb.Skip("git is not installed")
	}
	f := Empty(tb)
	f.Git(append([]string{"init", "--quiet", "--template=", "--initial-branch=main"}, initFlags...)...)
	f.Write(files)
	return f
}

// At returns another folder, by its path from this one or an absolute one.
func (f Folder) At(dir string) Folder {
	if !filepath.IsAbs(dir) {
		dir = f.Path(dir)
	}
	return Folder{f.TB, dir}
}

// Must ends the test if there is an error.
func (f Folder) Must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Path returns the absolute path of a file.
func (f Folder) Path(name string) string { return filepath.Join(f.Root, name) }

// Try runs git, and returns all that it prints.
func (f Folder) Try(args ...string) (string, error) {
	settings := []string{"-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "maintenance.auto=false", "-c", "gc.auto=0", "-c", "protocol.file.allow=always"}
	cmd := exec.CommandContext(f.Context(), "git", append(settings, args...)...)
	cmd.Dir = f.Root
	out, err := cmd.CombinedOutput()
	return strings.TrimSuffix(string(out), "\n"), err
}

// Git is Try for a command that must succeed.
func (f Folder) Git(args ...string) string {
	f.Helper()
	out, err := f.Try(args...)
	if err != nil {
		f.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return out
}

// Commit commits everything.
func (f Folder) Commit(subject string) Folder {
	f.Helper()
	f.Git("add", "--all")
	f.Git("commit", "--quiet", "--allow-empty", "--message="+subject)
	return f
}

// Write writes files, and the folders that they need.
func (f Folder) Write(files Files) Folder {
	f.Helper()
	for name, content := range files {
		f.Must(os.MkdirAll(filepath.Dir(f.Path(name)), 0o777))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			f.Must(os.Symlink(target, f.Path(name)))
		} else {
			f.Must(os.WriteFile(f.Path(name), []byte(content), 0o666))
		}
	}
	return f
}

// Delete removes files and folders.
func (f Folder) Delete(names ...string) {
	f.Helper()
	for _, name := range names {
		f.Must(os.RemoveAll(f.Path(name)))
	}
}

// Read returns the files, leaving out git's own.
func (f Folder) Read() Files {
	f.Helper()
	files := Files{}
	f.Must(filepath.WalkDir(f.Root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(name[len(f.Root):]+"/", "/.git/") {
			return err
		}
		if target, err := os.Readlink(name); err == nil {
			files[name[len(f.Root)+1:]] = "-> " + target
			return nil
		}
		content, err := os.ReadFile(name)
		files[name[len(f.Root)+1:]] = string(content)
		return err
	}))
	return files
}

// Want fails the test unless the folder holds just these files.
func (f Folder) Want(files Files) {
	f.Helper()
	Equal(f, f.Read(), files)
}

// Age makes git trust its index about every file, as it does once time has passed.
func (f Folder) Age() Folder {
	for name := range f.Read() {
		f.Must(os.Chtimes(f.Path(name), time.Time{}, time.Now().Add(-time.Hour)))
	}
	return f
}

// Equal fails the test, with their difference, unless two values are equal.
func Equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("(-want +got):\n%s", diff)
	}
}
