package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/plaintext"
)

func (a *app) diffCommand() *cobra.Command {
	var run string
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "diff [ID]",
		Short: "Show what a session changed",
		Long:  "Show what a session, or one of its runs, changed in a git repository.",
	}, func(ctx context.Context, c *agentproto.Client, id string) error {
		diff, err := agentproto.RunDiff.Call(ctx, c, agentproto.RunParams{SessionID: id, RunID: run})
		if err != nil {
			return err
		}
		if isTerminal(a.stdout) { // anywhere else it must stay a patch that applies
			diff.Patch = plaintext.Strip(diff.Patch)
		}
		if _, err := io.WriteString(a.stdout, diff.Patch); err != nil || diff.Inexact == "" {
			return err
		}
		return errors.New(diff.Inexact)
	})
	cmd.Flags().StringVar(&run, "run", "", "only this `RUN`: its id, or its number from 1")
	return cmd
}

func (a *app) rewindCommand() *cobra.Command {
	var params agentproto.RewindParams
	var yes bool
	cmd := a.hostClient(&cobra.Command{
		Use:   "rewind ID",
		Short: "Go back to before a run",
		Long: `Put the files and the conversation back as they were before a run: by default, the
last. It shows what would change and asks first, and it can be undone.`,
		Args: oneSession,
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		if !params.Files && !params.Conversation {
			params.Files, params.Conversation = true, true
		}
		params.SessionID, params.Preview = args[0], true
		plan, err := agentproto.SessionRewind.Call(ctx, c, params)
		if err != nil {
			return err
		}
		a.previewRewind(params, plan)
		if !yes && !a.confirm("Go ahead?") {
			return errors.New("nothing was changed; --yes goes ahead without asking")
		}
		params.RunID, params.Preview = plan.RunID, false
		if _, err := agentproto.SessionRewind.Call(ctx, c, params); err != nil {
			return err
		}
		if params.Undo {
			fmt.Fprintln(a.stdout, "Undone.")
		} else {
			fmt.Fprintf(a.stdout, "Rewound. `magi rewind %s --undo` takes it back.\n", line(args[0]))
		}
		return nil
	})
	flags := cmd.Flags()
	flags.StringVar(&params.RunID, "to", "", "go back to before this `RUN`: its id, or its number from 1")
	flags.BoolVar(&params.Files, "files", false, "rewind only the files")
	flags.BoolVar(&params.Conversation, "conversation", false, "rewind only the conversation")
	flags.BoolVar(&params.Undo, "undo", false, "take back the last rewind that still stands")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask")
	for _, other := range []string{"to", "files", "conversation"} {
		cmd.MarkFlagsMutuallyExclusive("undo", other)
	}
	return cmd
}

func (a *app) previewRewind(params agentproto.RewindParams, plan agentproto.RewindResult) {
	switch {
	case params.Undo:
		fmt.Fprintln(a.stdout, "Take back the last rewind.")
	case params.Conversation:
		fmt.Fprintf(a.stdout, "Go back to before %.80q, and leave %s out of the conversation.\n", line(plan.Prompt), plaintext.Count(plan.Runs, "run"))
	default:
		fmt.Fprintf(a.stdout, "Put the files back as they were before %.80q.\n", line(plan.Prompt))
	}
	verbs := map[agentproto.ChangeKind]string{agentproto.FileAdded: "recreate", agentproto.FileModified: "restore", agentproto.FileDeleted: "delete"}
	for _, file := range plan.Files {
		warning := ""
		if slices.Contains(plan.EditedSince, file.Path) {
			warning = "  (you edited it since)"
		}
		fmt.Fprintf(a.stdout, "  %-8s %s%s\n", verbs[file.Kind], line(file.Path), warning)
	}
	for _, path := range plan.LeftAlone {
		fmt.Fprintf(a.stdout, "  %-8s %s  (no checkpoint holds it)\n", "keep", line(path))
	}
	if plan.Unrecorded {
		fmt.Fprintln(a.stdout, "  The files were not recorded, so they stay as they are.")
	} else if len(plan.Files) == 0 {
		fmt.Fprintln(a.stdout, "  No file changes.")
	}
}
