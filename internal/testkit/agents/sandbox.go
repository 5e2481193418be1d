package agents

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"magi/internal/testkit/modelserver"
)

// tempRoot holds the sandboxes. It is not /tmp, where Codex refuses to have its home, and it is
// short enough for the path of a socket.
const tempRoot = "/var/tmp"

// systemTools are the only programs of the machine that a sandbox has on its PATH, where they exist.
// Naming /usr/bin instead would let magi find whichever agents are installed there.
const systemTools = `awk basename bash cat chmod cp cut date dd diff dirname echo env false find git grep head id kill
ln locale ls mkdir mkfifo mktemp mv nohup pgrep printf ps pwd readlink realpath rm rmdir sed seq setsid sh sleep sort stat
stty tail tee test timeout touch tr true uname wc which xargs yes`

// Sandbox is a throwaway home and project, with an environment that holds nothing of the machine's.
type Sandbox struct {
	// Root holds the folders below.
	Root string
	// Home is $HOME, Dir an empty project folder, and Bin the whole of $PATH.
	Home, Dir, Bin string
	// Env is the whole environment. Of two entries with one name, the later counts.
	Env []string
}

// New returns a sandbox in which the installed agents talk to the model server at url. It is
// removed when the test ends. An agent that is not installed fails the test.
func New(tb modelserver.TB, url string, agents ...Agent) *Sandbox {
	tb.Helper()
	s, err := NewSandbox()
	if err != nil {
		tb.Fatalf("%v", err)
	}
	tb.Cleanup(func() {
		if err := s.Remove(); err != nil {
			tb.Errorf("%v", err)
		}
	})
	for _, a := range agents {
		if err := s.Add(a, url); err != nil {
			tb.Fatalf("%v", err)
		}
	}
	return s
}

// NewSandbox returns a sandbox with no agent, for use outside a test.
func NewSandbox() (*Sandbox, error) {
	parent, err := filepath.EvalSymlinks(tempRoot) // agents report real paths, and /var is a link on macOS
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(parent, "magi-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Root: root, Home: filepath.Join(root, "home"), Dir: filepath.Join(root, "project"), Bin: filepath.Join(root, "bin")}
	temp := filepath.Join(root, "tmp")
	for _, dir := range []string{s.Home, s.Dir, s.Bin, temp} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, err
		}
	}
	for name := range strings.FieldsSeq(systemTools) {
		if path, err := exec.LookPath(name); err == nil {
			if err := s.Link(name, path); err != nil {
				return nil, err
			}
		}
	}
	s.Env = []string{
		"HOME=" + s.Home, "PATH=" + s.Bin, "TMPDIR=" + temp, "SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=xterm-256color",
		"GIT_CONFIG_NOSYSTEM=1",
	}
	return s, nil
}

// Add puts the installed agent on the sandbox's PATH and points it at the model server at url.
func (s *Sandbox) Add(a Agent, url string) error {
	if err := s.Configure(a, url); err != nil || a.Program == "" {
		return err
	}
	path, err := a.Path()
	if err != nil {
		return err
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return fmt.Errorf("%s needs Node.js: %w", a.Name, err)
	}
	if err := s.Link("node", node); err != nil {
		return err
	}
	return s.Link(a.Program, path)
}

// Configure is Add without the program.
func (s *Sandbox) Configure(a Agent, url string) error {
	env, err := a.Configure(s.Home, url)
	s.Env = append(s.Env, env...)
	return err
}

// Link puts the program at path on the sandbox's PATH, in place of any other of that name.
func (s *Sandbox) Link(name, path string) error {
	if err := os.RemoveAll(s.Program(name)); err != nil {
		return err
	}
	return os.Symlink(path, s.Program(name))
}

// Program returns the path of a program on the sandbox's PATH.
func (s *Sandbox) Program(name string) string { return filepath.Join(s.Bin, name) }

// Remove deletes the sandbox.
func (s *Sandbox) Remove() error { return os.RemoveAll(s.Root) }
