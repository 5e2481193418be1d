package workspace

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// pipeDelay is how long to wait for a child of git that still holds its pipes.
const pipeDelay = time.Second

// git says where and how to run the git program.
type git struct {
	dir   string
	env   []string
	input string
}

func (g git) with(input string) git {
	g.input = input
	return g
}

// command prepares git so that it runs none of the project's hooks or monitors.
func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	quiet := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"}
	cmd := exec.CommandContext(ctx, "git", append(quiet, args...)...)
	cmd.Dir = g.dir
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), redirectsGit), g.env,
		[]string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"})
	cmd.Stdin = strings.NewReader(g.input)
	cmd.Stderr = new(bytes.Buffer)
	cmd.WaitDelay = pipeDelay
	// Its filters must end with it. SIGTERM lets it remove its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// redirectsGit reports whether a variable would point git at other files than the
// folder's own, as those that git sets for hooks and aliases do.
func redirectsGit(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_DIFF_OPTS":
		return true
	}
	return strings.HasSuffix(name, "_PATHSPECS")
}

// run returns what git prints, less the last newline.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	cmd := g.command(ctx, args...)
	cmd.Stdout = &out
	if err := cmd.Run(); err != nil {
		return "", explain(ctx, cmd, args[0], err)
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// list runs a command that prints records ended by NUL.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	if out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// explain puts git's own words in place of its exit status.
func explain(ctx context.Context, cmd *exec.Cmd, name string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if said := strings.TrimSpace(fmt.Sprint(cmd.Stderr)); said != "" {
		return fmt.Errorf("git %s: %s", name, strings.TrimPrefix(said, "fatal: "))
	}
	return fmt.Errorf("git %s: %w", name, err)
}
