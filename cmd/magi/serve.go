package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/backend"
	"magi/internal/config"
	"magi/internal/delegate"
	"magi/internal/host"
	"magi/internal/link"
	"magi/internal/proc"
	"magi/internal/providers"
)

// tuneAsRelay is for a backend and a host, which keep little and pass much on.
func tuneAsRelay() {
	// Go lets even an empty heap grow to 4 MB before it collects. This halves that,
	// and a collection there is cheap.
	debug.SetGCPercent(50)
	// Handing each event to another thread costs more than dealing with it.
	runtime.GOMAXPROCS(1)
}

// despiteConfigFlag is for the backend of `magi stop`, which a mistake in the
// config must not disable.
const despiteConfigFlag = "despite-config"

// untilSignalled returns a context that the usual signals end. A broken pipe
// becomes an error of the write. Unlike ignored signals, none of this is
// inherited by the agents.
func untilSignalled(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

func (a *app) serveCommand() *cobra.Command {
	var stdio, trust, despiteConfig bool
	var web httpFlags
	cmd := &cobra.Command{
		Use:   "serve (--stdio | --http HOST:PORT)",
		Short: "Be a backend for other programs",
		Long:  "Serve the magi-code.local-agent protocol on stdin and stdout, or runs over HTTP.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if stdio == (web.address != "") {
				return misusef("say how to serve: either --stdio or --http 127.0.0.1:PORT")
			}
			if stdio && web != (httpFlags{}) {
				return misusef("--redis and --allow-remote go with --http")
			}
			opts := backend.Options{Home: a.home, Version: version()}
			if opts.Config, err = config.Load(a.home.ConfigFile); err != nil && !despiteConfig {
				return err
			}
			if opts.Folder, err = folder(); err != nil {
				return err
			}
			if trust {
				here := agentproto.SessionCreated{Folder: opts.Folder, Cwd: opts.Folder}
				if err := providers.New(a.home, opts.Config, os.Environ()).Trust(cmd.Context(), here); err != nil {
					return err
				}
			}
			ctx, stop := untilSignalled(cmd.Context())
			defer stop()
			if !stdio {
				return a.serveHTTP(ctx, web)
			}
			tuneAsRelay()
			return backend.Serve(ctx, a.stdin, a.stdout, opts)
		},
	}
	cmd.Flags().BoolVar(&stdio, "stdio", false, "serve the protocol on stdin and stdout")
	cmd.Flags().BoolVar(&despiteConfig, despiteConfigFlag, false, "")
	_ = cmd.Flags().MarkHidden(despiteConfigFlag) // the flag exists
	web.add(cmd)
	cmd.Flags().BoolVar(&trust, "trust", false, "let agents load this folder's own hooks and MCP servers, as they are now")
	return cmd
}

func (a *app) hostCommand() *cobra.Command {
	return &cobra.Command{
		Use: link.HostCommand + " SESSION", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			opts := host.Options{SessionID: args[0], Home: a.home, Version: version()}
			if opts.Listener, opts.Lock, err = link.Inherit(); err != nil {
				return err
			}
			if opts.Config, err = config.Load(a.home.ConfigFile); err != nil {
				return err
			}
			ctx, stop := untilSignalled(cmd.Context())
			defer stop()
			tuneAsRelay()
			return host.Run(ctx, opts)
		},
	}
}

func (a *app) toolsCommand() *cobra.Command {
	return &cobra.Command{
		Use: delegate.BridgeCommand + " SOCKET", Hidden: true, Args: cobra.ExactArgs(1),
		// Agents start it with little of an environment, and it needs none.
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
		RunE: func(cmd *cobra.Command, args []string) error {
			proc.LeaveOwnGroup(cmd.Context())
			return delegate.Bridge(cmd.Context(), args[0], a.stdin, a.stdout)
		},
	}
}
