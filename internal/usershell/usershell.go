// Package usershell makes the person's own commands work as they would at their prompt, as far as
// that goes without a terminal: with their aliases, and with no editor waiting unseen.
package usershell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"magi/internal/proc"
)

const (
	// aliasTimeout is the time that the shell's start-up files have.
	aliasTimeout = 3 * time.Second
	// maxListing holds thousands of aliases, and fits in one variable.
	maxListing = 120 << 10
	// fence sets the aliases apart from whatever else the start-up files print.
	fence = "magi-aliases"
	// aliasVariable carries the aliases, which would swamp a command line in a list of processes.
	aliasVariable = "MAGI_ALIASES"
)

// A dialect is how one kind of shell lists its aliases, and runs its argument with them.
type dialect struct{ list, run string }

// A shell expands only the aliases that it had before it parsed the line, hence the second eval.
const posixRun = `eval "$` + aliasVariable + `"; unset ` + aliasVariable + `; eval "set --; $1"`

var dialects = map[string]dialect{
	"bash": {`\builtin echo shopt -s expand_aliases; \builtin alias -p`, posixRun},
	"zsh":  {`\builtin alias -L`, posixRun},
	"fish": {`for name in (alias | string split -f2 ' '); functions $name; end`, `eval $` + aliasVariable + `; set -e ` + aliasVariable + `; eval $argv[2]`},
}

// A Shell is the person's $SHELL. Its methods are safe for concurrent use.
type Shell struct {
	// Env is the commands' environment.
	Env []string
	// StateDir is where the stand-in for the editor is kept.
	StateDir string

	mu      sync.Mutex // held while the aliases are read
	read    bool
	aliases string
}

func (s *Shell) getenv(name string) string {
	for _, entry := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (s *Shell) program() string { return cmp.Or(s.getenv("SHELL"), "/bin/sh") }

// Command returns what runs line in dir. The first call reads the aliases, with a shell that it
// starts in group. An error only says what is missing: the command can be run all the same.
func (s *Shell) Command(ctx context.Context, group *proc.Group, dir, line string) (proc.Command, error) {
	editor, editorErr := s.editorEnv()
	command := proc.Command{Path: s.program(), Args: []string{"-c", line}, Env: slices.Concat(s.Env, editor), Dir: dir, MergeStderr: true}
	dialect, known := dialects[filepath.Base(command.Path)]
	if !known {
		return command, editorErr
	}
	aliases, err := s.aliasesOnce(ctx, group, dialect)
	if aliases != "" {
		command.Args = []string{"-c", dialect.run, filepath.Base(command.Path), line}
		command.Env = append(command.Env, aliasVariable+"="+aliases)
	}
	return command, errors.Join(err, editorErr)
}

func (s *Shell) aliasesOnce(ctx context.Context, group *proc.Group, d dialect) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.read {
		return s.aliases, nil
	}
	aliases, err := s.readAliases(ctx, group, d)
	if ctx.Err() != nil {
		return "", nil //nolint:nilerr // the next command reads them
	}
	s.read, s.aliases = true, aliases
	if err != nil {
		return "", fmt.Errorf("your aliases could not be read from %s: %w", s.program(), err)
	}
	return aliases, nil
}

// readAliases asks an interactive shell, since start-up files define aliases for no other.
func (s *Shell) readAliases(ctx context.Context, group *proc.Group, d dialect) (string, error) {
	args := []string{"-i", "-c", fmt.Sprintf("echo; echo %[1]s; %[2]s; echo %[1]s", fence, d.list)}
	if runtime.GOOS == "darwin" { // where terminals start login shells
		args = slices.Insert(args, 0, "-l")
	}
	// Not in the project, where a start-up file's hooks would load the project's own settings.
	process, err := group.Start(proc.Command{Path: s.program(), Args: args, Env: s.Env, Dir: "/"})
	if err != nil {
		return "", err
	}
	defer process.Kill() // and with it whatever the start-up files started
	defer process.Stdout.Close()
	ctx, cancel := context.WithTimeout(ctx, aliasTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = process.Stdout.Close() })

	aliases, err := fenced(io.LimitReader(process.Stdout, maxListing))
	if errors.Is(err, os.ErrClosed) {
		return "", fmt.Errorf("its start-up files take more than %v", aliasTimeout)
	}
	return aliases, err
}

// fenced returns the lines between two fences. It does not wait for the end of r, which a
// daemon may keep open.
func fenced(r io.Reader) (string, error) {
	var text strings.Builder
	inside := false
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			return "", errors.New("its start-up files exit, start another program, or print too much")
		case err != nil:
			return "", err
		case line == fence+"\n" && inside:
			return text.String(), nil
		case line == fence+"\n":
			inside = true
		case inside:
			text.WriteString(line)
		}
	}
}
