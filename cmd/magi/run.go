package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/headless"
)

func (a *app) runCommand() *cobra.Command {
	var flags sessionFlags
	var opts headless.Options
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one turn, for scripts",
		Long: `Run one turn. Piped input joins the prompt. A terminal sees everything stream. Into a
pipe or a file, stdout gets only the final message. Ctrl+C is Stop.

What --mode does not allow is asked if stdin and stderr are a terminal, and else declined.

Exit codes: 0 done, 1 failed, 2 misuse, 4 something was declined because nobody was
there, 75 rate-limited, 124 timed out, 130 stopped.`,
		Example: `  magi run "what does this project do?"
  go test ./... 2>&1 | magi run --mode edits "fix this"
  id=$(magi run --detach --mode auto "upgrade the dependencies") && magi result "$id" --wait`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if cmd.Flags().Changed("timeout") {
				if timeout <= 0 {
					return misusef("--timeout is %s; give a length of time, such as 90s or 10m", timeout)
				}
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %s", errTimedOut, timeout))
				defer cancel()
			}
			return a.prompting(ctx, flags, opts, args, headless.Run)
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.SessionID, "session", "", "continue the session `ID`")
	cmd.Flags().BoolVar(&opts.JSON, "json", false, "print events as JSON Lines")
	cmd.Flags().BoolVar(&opts.Wait, "wait", false, "sit out a rate limit instead of failing")
	cmd.Flags().BoolVar(&opts.Detach, "detach", false, "print the session's id and return; the run waits for limits and approvals")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "Stop after `DURATION`, such as 10m, and exit 124")
	cmd.MarkFlagsMutuallyExclusive("timeout", "detach")
	cmd.MarkFlagsMutuallyExclusive("session", "continue", "worktree")
	a.backendFlag(cmd)
	return cmd
}

// prompting completes the options from the command line and the pipe, and does the work until Ctrl+C.
func (a *app) prompting(ctx context.Context, flags sessionFlags, opts headless.Options, args []string,
	work func(context.Context, *agentproto.Client, headless.Options) error,
) (err error) {
	if opts.Options, err = flags.options(); err != nil {
		return err
	}
	if opts.Prompt, opts.Typed, err = a.prompt(ctx, args); err != nil {
		return err
	}
	opts.Stdin, opts.Stdout, opts.Stderr = a.stdin, a.stdout, a.stderr

	interrupted, restore := signal.NotifyContext(ctx, os.Interrupt)
	defer restore()
	context.AfterFunc(interrupted, restore) // a second Ctrl+C leaves at once; the host finishes the Stop
	conn, err := a.connect(interrupted)
	if err == nil {
		defer conn.Close()
		err = work(interrupted, conn, opts)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		err = headless.ErrStopped
	}
	if ctx.Err() != nil && errors.Is(err, headless.ErrStopped) {
		return fmt.Errorf("%w, and %w", context.Cause(ctx), err)
	}
	return err
}

// prompt joins the arguments, which it also returns alone, and whatever is piped in.
func (a *app) prompt(ctx context.Context, args []string) (prompt, typed string, _ error) {
	typed = strings.Join(args, " ")
	if typed == "-" { // the usual name of the piped input, which is read anyway
		typed = ""
	}
	piped, err := a.piped(ctx)
	if err != nil {
		return "", "", err
	}
	prompt = typed + piped
	if typed != "" && piped != "" {
		prompt = typed + "\n\n" + piped
	}
	if strings.TrimSpace(prompt) == "" {
		return "", "", misusef("there is no prompt; give it as an argument, or pipe it in")
	}
	return prompt, typed, nil
}

// pipePatience is how long magi waits for its input before it says so.
const pipePatience = time.Second

func (a *app) piped(ctx context.Context) (string, error) {
	if isTerminal(a.stdin) {
		return "", nil
	}
	waiting := time.AfterFunc(pipePatience, func() {
		fmt.Fprintln(a.stderr, "Waiting for the piped input on stdin to end. If there is none, add </dev/null.")
	})
	defer waiting.Stop()
	var text string
	read := make(chan error, 1)
	go func() { // a read of stdin cannot be cancelled
		var err error
		text, err = headless.ReadPrompt(a.stdin)
		read <- err
	}()
	select {
	case err := <-read:
		if err != nil {
			return "", misuseError{err}
		}
		return text, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (a *app) resultCommand() *cobra.Command {
	var wait bool
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "result [ID]",
		Short: "Print the final message of a session's last run",
		Long: `Print the final message of a session's last run, the same on every call.

Exit codes: 0 done, 1 failed, 3 not finished yet, 4 something was declined because
nobody was there, 75 rate-limited, 130 stopped.`,
	}, func(ctx context.Context, c *agentproto.Client, id string) error {
		return headless.Result(ctx, c, id, wait, a.stdout)
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for running, queued and scheduled runs, but not for a person")
	return cmd
}
