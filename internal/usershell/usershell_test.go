package usershell

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"

	"magi/internal/proc"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == proc.KeeperCommand {
		os.Exit(proc.RunKeeper(os.Args[2:]))
	}
	os.Exit(m.Run())
}

// newShell returns the named shell in a home whose start-up files all say rc.
func newShell(t *testing.T, name, rc string, env ...string) (*Shell, string) {
	t.Parallel()
	program, err := exec.LookPath(name)
	if err != nil {
		t.Skip(name, "is not installed")
	}
	home := filepath.Join(t.TempDir(), "a home")
	// Without that folder, fish starts a program to fill it.
	for _, file := range []string{".bashrc", ".bash_profile", ".zshrc", ".config/fish/config.fish", ".local/share/fish/generated_completions/none"} {
		path := filepath.Join(home, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(rc), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return &Shell{StateDir: home, Env: append(env, "HOME="+home, "SHELL="+program, "PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1")}, home
}

func run(t *testing.T, s *Shell, line string) (output string, code int, warning error) {
	t.Helper()
	command, warning := s.Command(t.Context(), proc.NewGroup(nil), s.StateDir, line)
	group := proc.NewGroup(nil)
	defer group.Stop()
	process, err := group.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	defer process.Stdout.Close()
	text, _ := io.ReadAll(process.Stdout)
	return string(text), process.Exit().Code, warning
}

func TestAliasesAreReadOnceAndStayInTheShell(t *testing.T) {
	const rc = "printf 'a greeting'\necho read >>\"$HOME/reads\"\nsleep 600 &\nalias say=\"echo 'it'\\''s'\"\nalias twice='say very'\n"
	for name, rc := range map[string]string{"bash": rc, "zsh": rc, "fish": "if status is-interactive\n" + rc + "end"} {
		t.Run(name, func(t *testing.T) {
			s, home := newShell(t, name, rc)
			for line, want := range map[string]string{
				"twice 'good  so'; say\nsay more":  "it's very good  so\nit's\nit's more\n",
				"env | grep -c say; echo \"[$1]\"": "0\n[]\n",
				"# only a comment":                 "",
			} {
				if got, _, warning := run(t, s, line); got != want || warning != nil {
					t.Errorf("%q printed %q, want %q; %v", line, got, want, warning)
				}
			}
			if _, code, _ := run(t, s, "say; exit 3"); code != 3 {
				t.Errorf("the exit code is %d", code)
			}
			if reads, _ := os.ReadFile(filepath.Join(home, "reads")); string(reads) != "read\n" {
				t.Errorf("the start-up file ran thus: %q", reads)
			}
		})
	}
}

func TestAStartUpFileThatNeverEndsIsNamedOnce(t *testing.T) {
	for rc, cause := range map[string]string{"sleep 600": "take more than 3s", "exec true": "start another program", "yes": "too much"} {
		t.Run(rc, func(t *testing.T) {
			s, _ := newShell(t, "bash", rc)
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			if _, warning := s.Command(cancelled, proc.NewGroup(nil), "", "true"); warning != nil {
				t.Errorf("a cancelled command warns: %v", warning)
			}
			if got, _, warning := run(t, s, "echo ran"); got != "ran\n" || warning == nil || !strings.Contains(warning.Error(), cause) {
				t.Errorf("printed %q; %v", got, warning)
			}
			if _, _, warning := run(t, s, "true"); warning != nil {
				t.Errorf("it warns again: %v", warning)
			}
		})
	}
}

const commit = "git init -q && git -c user.name=T -c user.email=t@example.com "

func TestAnEditorFailsAtOnceUnlessItHasAWindow(t *testing.T) {
	s, _ := newShell(t, "sh", "", "EDITOR=sleep 600 #")
	for _, line := range []string{commit + "commit --allow-empty", commit + "-c core.editor='sleep 600 #' commit --allow-empty", `eval "$VISUAL" notes`} {
		if got, code, _ := run(t, s, line); code == 0 || !strings.Contains(got, "has no terminal") {
			t.Errorf("%s: exit %d, %q", line, code, got)
		}
	}
	if got, code, _ := run(t, s, commit+"-c core.editor='echo --wait >' commit --allow-empty"); code != 0 || !strings.Contains(got, "] --wait") {
		t.Errorf("exit %d, %q", code, got)
	}
}

func TestWhatGainsATerminalHasTheRealEditor(t *testing.T) {
	s, home := newShell(t, "sh", "", "EDITOR=echo edits")
	command, _ := s.Command(t.Context(), proc.NewGroup(nil), home, `eval "$EDITOR" "'a file'"`)
	master, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	defer terminal.Close()
	cmd := exec.Command(command.Path, command.Args...)
	cmd.Env, cmd.Stdin = command.Env, terminal
	if got, err := cmd.CombinedOutput(); string(got) != "edits a file\n" {
		t.Errorf("printed %q; %v", got, err)
	}
}

func TestOnlyAProgramThatKeepsTheScreenIsStuck(t *testing.T) {
	for output, want := range map[string]bool{
		"plain":                               false,
		"a\x1b[?1049hb":                       true,
		"a\x1b[?10|49h|b":                     true,
		"\x1b[?1049h|text\x1b[?1|049l":        false,
		"\x1b[?1049h\x1b[?1049l\x1b[?1049h|~": true,
	} {
		synctest.Test(t, func(t *testing.T) {
			w := NewScreenWatch()
			for piece := range strings.SplitSeq(output, "|") {
				_, _ = io.WriteString(w, piece)
			}
			stuck := false
			select {
			case <-w.Stuck():
				stuck = true
			case <-time.After(time.Minute):
			}
			if stuck != want {
				t.Errorf("%q: stuck = %v", output, stuck)
			}
		})
	}
}
