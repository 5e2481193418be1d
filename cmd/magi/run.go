package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/headless"
)

func (a *app) runCommand() *cobra.Command {
	var flags sessionFlags
	var opts headless.Options
	cmd := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one turn, for scripts",
		Long: `Run one turn. Piped input joins the prompt. The answer streams to stdout, and all
else goes to stderr. Ctrl+C is Stop.

What --mode does not allow is asked if stdin and stderr are a terminal, and else declined.

Exit codes: 0 done, 1 failed, 2 misuse, 75 rate-limited, 130 stopped.`,
		Example: `  magi run "what does this project do?"
  go test ./... 2>&1 | magi run --mode edits "fix this"
  id=$(magi run --detach --mode auto "upgrade the dependencies") && magi result "$id" --wait`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), flags, opts, args) },
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.SessionID, "session", "", "continue the session `ID`")
	cmd.Flags().BoolVar(&opts.JSON, "json", false, "print events as JSON Lines")
	cmd.Flags().BoolVar(&opts.Wait, "wait", false, "sit out a rate limit instead of failing")
	cmd.Flags().BoolVar(&opts.Detach, "detach", false, "print the session's id and return; the run waits for limits and approvals")
	cmd.MarkFlagsMutuallyExclusive("session", "continue", "worktree")
	a.backendFlag(cmd)
	return cmd
}

func (a *app) run(ctx context.Context, flags sessionFlags, opts headless.Options, args []string) (err error) {
	if opts.Options, err = flags.options(); err != nil {
		return err
	}
	if opts.Prompt, err = a.prompt(args); err != nil {
		return err
	}
	opts.Stdin, opts.Stdout, opts.Stderr = a.stdin, a.stdout, a.stderr

	interrupted, restore := signal.NotifyContext(ctx, os.Interrupt)
	defer restore()
	context.AfterFunc(interrupted, restore) // a second Ctrl+C leaves at once; the host finishes the Stop
	conn, err := a.connect(interrupted)
	if err == nil {
		defer conn.Close()
		err = headless.Run(interrupted, conn, opts)
	}
	if errors.Is(err, context.Canceled) {
		return headless.ErrStopped
	}
	return err
}

// prompt joins the arguments and whatever is piped in.
func (a *app) prompt(args []string) (string, error) {
	prompt := strings.Join(args, " ")
	if prompt == "-" { // the usual name of the piped input, which is read anyway
		prompt = ""
	}
	if !isTerminal(a.stdin) {
		piped, err := headless.ReadPrompt(a.stdin)
		if err != nil {
			return "", misuseError{err}
		}
		if prompt != "" && piped != "" {
			prompt += "\n\n"
		}
		prompt += piped
	}
	if strings.TrimSpace(prompt) == "" {
		return "", misusef("there is no prompt; give it as an argument, or pipe it in")
	}
	return prompt, nil
}

func (a *app) resultCommand() *cobra.Command {
	var wait bool
	cmd := a.hostClient(&cobra.Command{
		Use:   "result ID",
		Short: "Print the answer of a session's last run",
		Long: `Print the answer of a session's last run, the same on every call.

Exit codes: 0 done, 1 failed, 3 not finished yet, 75 rate-limited, 130 stopped.`,
		Args: oneSession,
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		return headless.Result(ctx, c, args[0], wait, a.stdout)
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for running, queued and scheduled runs, but not for a person")
	return cmd
}
