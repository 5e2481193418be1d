package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// pipeDelay is how long to wait for a child of git that still holds its pipes.
const pipeDelay = time.Second

// Git says where and how to run the git program. It runs no hook or monitor, and
// fetches nothing. Commands that convert files need a [Repo.Guarded] one.
type Git struct {
	Dir string
	Env []string

	flags  []string
	input  string
	online bool
}

// With gives git its input.
func (g Git) With(input string) Git {
	g.input = input
	return g
}

// WithList gives git records that end with NUL.
func (g Git) WithList(records []string) Git { return g.With(strings.Join(records, "\x00") + "\x00") }

// WithEnv adds variables.
func (g Git) WithEnv(variables ...string) Git {
	g.Env = slices.Concat(g.Env, variables)
	return g
}

// WithConfig adds settings, each as key=value.
func (g Git) WithConfig(settings ...string) Git {
	for _, setting := range settings {
		g.flags = append(slices.Clip(g.flags), "-c", setting)
	}
	return g
}

func (g Git) command(ctx context.Context, args ...string) *exec.Cmd {
	g = g.WithConfig("core.hooksPath="+os.DevNull, "core.fsmonitor=false", "core.quotePath=false",
		// Hooks in the config pass hooksPath by. These are all that magi's commands can fire.
		"hook.reference-transaction.enabled=false", "hook.post-index-change.enabled=false", "hook.post-checkout.enabled=false")
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.flags, args)...)
	cmd.Dir = g.Dir
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), redirectsGit), g.Env,
		[]string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LANGUAGE=en"})
	if !g.online { // a partial clone fetches unasked, with the programs that its config names
		cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=")
	}
	if g.input != "" {
		cmd.Stdin = strings.NewReader(g.input)
	}
	cmd.Stderr = new(bytes.Buffer)
	cmd.WaitDelay = pipeDelay
	// With no terminal, a filter cannot ask questions over the screen. It also ends with
	// git, by a signal that lets git remove its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// redirectsGit reports whether a variable would point git at other files than the
// folder's own, as those that git sets for hooks and aliases do.
func redirectsGit(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_DIFF_OPTS", "GIT_CONFIG",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES":
		return true
	}
	return strings.HasSuffix(name, "_PATHSPECS")
}

// GitError is a git command that failed.
type GitError struct {
	Command string
	// Code is its exit code, and Said is its own account.
	Code int
	Said string
}

func (e *GitError) Error() string {
	if e.Said == "" {
		return fmt.Sprintf("git %s: exit status %d", e.Command, e.Code)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Said)
}

// SaidNo reports whether git exited with 1, as its queries do when they find nothing.
func SaidNo(err error) bool {
	failure, ok := errors.AsType[*GitError](err)
	return ok && failure.Code == 1
}

// Run returns what git prints, less the last newline, even if it fails.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	cmd := g.command(ctx, args...)
	cmd.Stdout = &out
	err := cmd.Run()
	return strings.TrimSuffix(out.String(), "\n"), explain(ctx, cmd, args[0], err)
}

// Do runs a command whose output does not matter.
func (g Git) Do(ctx context.Context, args ...string) error {
	_, err := g.Run(ctx, args...)
	return err
}

// List runs a command that prints records ended by NUL.
func (g Git) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Run(ctx, args...)
	if out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), err
}

// Stream has read take git's output as it comes. If read leaves some, git is ended.
func (g Git) Stream(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := g.command(running, args...)
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return explain(ctx, cmd, args[0], err)
	}
	out := bufio.NewReader(pipe)
	readErr := read(out)
	if _, err := out.Peek(1); !errors.Is(err, io.EOF) {
		stop()
		_ = cmd.Wait() // killed on purpose
		return readErr
	}
	if err := cmd.Wait(); err != nil {
		return explain(ctx, cmd, args[0], err)
	}
	return readErr
}

// explain puts git's own words in place of its exit status.
func explain(ctx context.Context, cmd *exec.Cmd, name string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &GitError{name, exit.ExitCode(), strings.TrimPrefix(strings.TrimSpace(fmt.Sprint(cmd.Stderr)), "fatal: ")}
	}
	return fmt.Errorf("git %s: %w", name, err)
}
