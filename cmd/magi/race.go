package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/headless"
	"magi/internal/permission"
	"magi/internal/plaintext"
)

func (a *app) forkCommand() *cobra.Command {
	var params agentproto.ForkParams
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "fork [ID]",
		Short: "Copy a session",
		Long:  "Copy a session, and print the copy's id. Its agents remember everything, and either can be deleted.",
	}, func(ctx context.Context, c *agentproto.Client, id string) error {
		params.SessionID = id
		made, err := agentproto.SessionFork.Call(ctx, c, params)
		if err != nil {
			return err
		}
		if made.Prompt != "" && params.Before == "" {
			fmt.Fprintf(a.stderr, "The copy ends before the run that is still open, %.80q.\n", line(made.Prompt))
		}
		_, err = fmt.Fprintln(a.stdout, made.SessionID)
		return err
	})
	cmd.Flags().StringVar(&params.Before, "before", "", "leave out this `RUN` and the later ones: its id, or its number from 1")
	cmd.Flags().StringVar(&params.Worktree, "worktree", "", "work in a new worktree `NAME`, with the files as they were then")
	return cmd
}

func (a *app) raceCommand() *cobra.Command {
	var flags sessionFlags
	var opts headless.Options
	var models []string
	var check string
	cmd := &cobra.Command{
		Use:   "race -m MODEL -m MODEL... [PROMPT]",
		Short: "Try one prompt on several agents",
		Long: `Send one prompt to several agents or models, each in a worktree of its own that starts
with the files as they are now. Wait for them, then compare them. "magi merge ID" keeps one.

Exit codes are those of "magi run", for the attempt that did best.`,
		Example: `  magi race -m claude -m codex --mode edits --check "go test ./..." "fix the flaky test"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(models) == 0 || len(models) > agentproto.MaxAttempts {
				return misusef("give -m for each attempt, up to %d times", agentproto.MaxAttempts)
			}
			return a.prompting(cmd.Context(), flags, opts, args, func(ctx context.Context, conn *agentproto.Client, opts headless.Options) error {
				attempts, err := headless.Race(ctx, conn, opts, models, check)
				if opts.JSON {
					return cmp.Or(jsonLines(a.stdout, attempts, attemptLineOf), err)
				}
				return cmp.Or(a.compare(attempts, check != ""), err)
			})
		},
	}
	flags.addAccess(cmd)
	cmd.Flags().StringArrayVarP(&models, "model", "m", nil, "make an attempt with `PROVIDER[/MODEL]`; give it once for each")
	cmd.Flags().StringVar(&flags.SessionID, "session", "", "start each attempt from the conversation of the session `ID`")
	cmd.Flags().StringVar(&check, "check", "", "run `COMMAND` in each attempt's worktree once it has completed")
	cmd.Flags().BoolVar(&opts.JSON, "json", false, "print JSON Lines")
	cmd.Flags().BoolVar(&opts.Wait, "wait", false, "sit out a rate limit instead of failing")
	a.backendFlag(cmd)
	return cmd
}

// attemptLine is a line of `magi race --json`. Its keys are a contract.
type attemptLine struct {
	SessionID     string             `json:"session_id"`
	Provider      string             `json:"provider"`
	Model         string             `json:"model"`
	Outcome       agentproto.Outcome `json:"outcome"`
	Files         int                `json:"files"`
	Added         int                `json:"added"`
	Removed       int                `json:"removed"`
	DurationMS    int64              `json:"duration_ms"`
	CheckExitCode *int               `json:"check_exit_code,omitempty"`
	CostUSD       float64            `json:"cost_usd,omitempty"`
	Declined      int                `json:"declined,omitempty"`
	Error         string             `json:"error,omitempty"`
}

func attemptLineOf(a agentproto.Attempt) attemptLine {
	return attemptLine{
		SessionID: a.SessionID, Provider: a.Provider, Model: a.Model, Outcome: a.Outcome,
		Files: a.Work.Files, Added: a.Work.Added, Removed: a.Work.Removed, DurationMS: a.DurationMS,
		CheckExitCode: a.CheckExitCode, CostUSD: a.CostUSD, Declined: len(a.Needed), Error: a.Problem,
	}
}

func (a *app) compare(attempts []agentproto.Attempt, checked bool) error {
	if len(attempts) == 0 {
		return nil
	}
	rows := table{out: a.stdout}
	row := func(check string, cells ...string) {
		if checked {
			cells = append(cells, check)
		}
		rows.row(cells...)
	}
	row("CHECK", "ID", "MODEL", "OUTCOME", "TIME", "COST", "FILES", "LINES")
	var remarks []string
	for _, attempt := range attempts {
		model, cost, check := strings.TrimSuffix(attempt.Provider+"/"+attempt.Model, "/"), cmp.Or(plaintext.Cost(attempt.CostUSD), "-"), "-"
		if attempt.CheckExitCode != nil {
			check = fmt.Sprintf("exit %d", *attempt.CheckExitCode)
		}
		took := (time.Duration(attempt.DurationMS) * time.Millisecond).Round(time.Second)
		row(check, cmp.Or(shortID(attempt.SessionID), "-"), model, string(attempt.Outcome), took.String(), cost,
			strconv.Itoa(attempt.Work.Files), fmt.Sprintf("+%d -%d", attempt.Work.Added, attempt.Work.Removed))
		if attempt.Problem != "" {
			remarks = append(remarks, line(model+": "+attempt.Problem))
		} else if len(attempt.Needed) > 0 {
			remarks = append(remarks, line(model+": something was declined. "+permission.Advice(attempt.Needed[0])))
		}
	}
	err := rows.flush()
	fmt.Fprintln(a.stderr, strings.Join(append(remarks, "`magi result ID` and `magi diff ID` show one, `magi merge ID` keeps it, and `magi rm` deletes the others."), "\n"))
	return err
}
