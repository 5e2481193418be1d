package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/config"
	"magi/internal/plaintext"
	"magi/internal/proc"
	"magi/internal/realpath"
)

// release is set by the linker in a release build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	if release == "" {
		return "dev"
	}
	return release
}

// app is what all commands share.
type app struct {
	stdin, stdout, stderr *os.File

	dir     string // -C
	backend string // --backend
	home    config.Home
	// serveFlags are for the backend that a client starts by default.
	serveFlags []string
	// secrets are only a gateway's.
	secrets secrets
	// parsed is set once the command line has been understood.
	parsed bool
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.parsed {
		err = misusef("%w\nSee `%s --help`", err, cmd.CommandPath())
	}
	if err != nil {
		// The backend's own words come with our name on them already.
		text := strings.Replace(err.Error(), agentproto.ErrDisconnected.Error()+": magi: ", "", 1)
		fmt.Fprintln(a.stderr, "magi:", plaintext.Strip(text))
	}
	return exitCode(err)
}

// prepare runs before every command.
func (a *app) prepare(cmd *cobra.Command, _ []string) (err error) {
	if err := cmd.ValidateFlagGroups(); err != nil {
		return err
	}
	a.parsed = true
	if err := a.guardSecrets(cmd); err != nil {
		return err
	}
	a.home, err = config.FindHome(os.Getenv)
	if err != nil && cmd.Name() != "version" && !cmd.Flags().Changed("version") && !strings.Contains(cmd.CommandPath(), "complet") {
		return err
	}
	if os.Getenv("MAGI_HOME") != "" { // a relative one must mean the same to our children
		if err := os.Setenv("MAGI_HOME", a.home.StateDir); err != nil {
			return err
		}
	}
	if a.dir != "" {
		if err := os.Chdir(a.dir); err != nil {
			return misusef("-C: %w", err)
		}
	}
	return a.startLog(cmd.Name())
}

// startLog sends the log to a file if MAGI_LOG names a level, and else nowhere.
func (a *app) startLog(role string) error {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	name := os.Getenv("MAGI_LOG")
	if name == "" {
		return nil
	}
	var level slog.Level
	if err := level.UnmarshalText([]byte(name)); err != nil {
		return misusef("MAGI_LOG is %q; it may be debug, info, warn or error", name)
	}
	if err := os.MkdirAll(a.home.StateDir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(a.home.LogFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: level})).With("process", role, "pid", os.Getpid()))
	slog.Info("start", "version", version(), "platform", platform())
	return nil
}

// folder is the working directory by its one true name, which sessions are listed under.
func folder() (string, error) {
	dir, err := os.Getwd()
	if errors.Is(err, fs.ErrNotExist) {
		// It was deleted. Only a new session needs it, and that will say so.
		return cmp.Or(os.Getenv("PWD"), "(deleted)"), nil
	}
	if err != nil {
		return "", fmt.Errorf("the working directory cannot be used: %w", err)
	}
	return realpath.Existing(dir)
}

func isTerminal(file *os.File) bool { return isatty.IsTerminal(file.Fd()) }

// connect starts a backend. Ctrl+C must not reach it: it has a Stop to carry.
func (a *app) connect(ctx context.Context) (*agentproto.Client, error) {
	if a.backend == "" {
		return agentproto.Spawn(ctx, &exec.Cmd{
			Path: proc.Self(), Args: append([]string{"magi", "serve", "--stdio"}, a.serveFlags...),
			SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		})
	}
	// This one stays in our process group, where ssh can ask for a password. A
	// simple command replaces the shell, so that ending the child ends it.
	script := a.backend
	if program, _, _ := strings.Cut(script, " "); !strings.ContainsAny(script, ";&|(\n") && !strings.Contains(program, "=") {
		script = "exec " + script
	}
	return agentproto.Spawn(ctx, exec.Command("/bin/sh", "-c", "trap '' INT; "+script)) //nolint:gosec,noctx // the user's own command; Close ends it
}

// client makes a command of a function that talks to a backend.
func (a *app) client(cmd *cobra.Command, run func(ctx context.Context, c *agentproto.Client, args []string) error) *cobra.Command {
	a.backendFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd.Context(), c, args)
	}
	return cmd
}

// hostClient is client for a command that needs magi.host.
func (a *app) hostClient(cmd *cobra.Command, run func(ctx context.Context, c *agentproto.Client, args []string) error) *cobra.Command {
	return a.client(cmd, func(ctx context.Context, c *agentproto.Client, args []string) error {
		if !c.Extended() {
			return fmt.Errorf("`%s` needs a backend that has %s, such as `magi serve --stdio`", cmd.CommandPath(), agentproto.CapabilityHost)
		}
		return run(ctx, c, args)
	})
}

// sessionCommand is hostClient for a command about one session: by default, the one that -c would continue.
func (a *app) sessionCommand(cmd *cobra.Command, run func(ctx context.Context, c *agentproto.Client, id string) error) *cobra.Command {
	cmd.Args = optionalSession
	return a.hostClient(cmd, func(ctx context.Context, c *agentproto.Client, args []string) error {
		if len(args) > 0 {
			return run(ctx, c, args[0])
		}
		id, err := client.Latest(ctx, c, false)
		if errors.Is(err, client.ErrNoSession) {
			return fmt.Errorf("%w; give an id, which `magi ls --all` lists", err)
		} else if err != nil {
			return err
		}
		return run(ctx, c, id)
	})
}

func (a *app) backendFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.backend, "backend", "", "use `COMMAND` as the backend, as in 'ssh box magi serve --stdio'")
}
