package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/plaintext"
)

var errNotConfirmed = errors.New("nothing was changed; --yes goes ahead without asking")

func (a *app) diffCommand() *cobra.Command {
	var run string
	var stat bool
	cmd := a.sessionCommand(&cobra.Command{
		Use:   "diff [ID]",
		Short: "Show what a session changed",
		Long:  "Show what a session's own runs, or one of them, changed. Ignored files are named without their contents.",
	}, func(ctx context.Context, c *agentproto.Client, id string) error {
		diff, err := agentproto.RunDiff.Call(ctx, c, agentproto.RunParams{SessionID: id, RunID: run})
		if err != nil {
			return err
		}
		for _, note := range diff.Notes {
			fmt.Fprintln(a.stderr, line(note))
		}
		if stat {
			err = a.writeStat(diff.Files)
		} else {
			err = a.writePatch(diff)
		}
		if err != nil || stat || diff.Inexact == "" {
			return err
		}
		return errors.New(diff.Inexact)
	})
	cmd.Flags().StringVar(&run, "run", "", "only this `RUN`: its id, or its number from 1")
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files and how many lines changed, in place of the patch")
	return cmd
}

func (a *app) writePatch(diff agentproto.Diff) error {
	for _, file := range diff.Files {
		if file.Ignored { // git apply skips what comes before the first file
			fmt.Fprintf(a.stdout, "# %s, but ignored, so not shown: %s\n", file.Kind, line(file.Path))
		}
	}
	if isTerminal(a.stdout) { // anywhere else it must stay a patch that applies
		diff.Patch = plaintext.Strip(diff.Patch)
	}
	_, err := io.WriteString(a.stdout, diff.Patch)
	return err
}

func (a *app) writeStat(files []agentproto.FileChange) error {
	rows := table{out: a.stdout}
	var added, removed int
	for _, file := range files {
		rows.row(file.Path, fmt.Sprintf("+%d", file.Added), fmt.Sprintf("-%d", file.Removed), string(file.Kind), when(file.Ignored, "ignored"))
		added, removed = added+file.Added, removed+file.Removed
	}
	rows.row(plaintext.Count(len(files), "file"), fmt.Sprintf("+%d", added), fmt.Sprintf("-%d", removed))
	return rows.flush()
}

// when returns text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (a *app) rewindCommand() *cobra.Command {
	var params agentproto.RewindParams
	var yes bool
	cmd := a.hostClient(&cobra.Command{
		Use:   "rewind ID",
		Short: "Go back to before a run",
		Long: `Take back a run and those after it, in the files and the conversation: by default, the
last. What others changed is kept. It shows what it would do and asks first, and it can be undone.`,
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
			return errNotConfirmed
		}
		params.RunID, params.Preview = plan.RunID, false
		done, err := agentproto.SessionRewind.Call(ctx, c, params)
		if err != nil {
			return err
		}
		but := when(len(done.LeftAlone) > 0, ", but for "+plaintext.Count(len(done.LeftAlone), "file")+" left alone")
		if params.Undo {
			fmt.Fprintf(a.stdout, "Undone%s.\n", but)
		} else {
			fmt.Fprintf(a.stdout, "Rewound%s. `magi rewind %s --undo` takes it back.\n", but, line(args[0]))
		}
		return nil
	})
	flags := cmd.Flags()
	flags.StringVar(&params.RunID, "to", "", "go back to before this `RUN`: its id, or its number from 1")
	flags.BoolVar(&params.Files, "files", false, "rewind only the files")
	flags.BoolVar(&params.Conversation, "conversation", false, "rewind only the conversation")
	flags.BoolVar(&params.Undo, "undo", false, "take back the last rewind that still stands")
	flags.StringArrayVar(&params.Keep, "keep", nil, "leave the file or folder `PATH` as it is; may be repeated")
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
		fmt.Fprintf(a.stdout, "Take back the session's changes to the files, from %.80q on.\n", line(plan.Prompt))
	}
	verbs := map[agentproto.ChangeKind]string{agentproto.FileAdded: "recreate", agentproto.FileModified: "restore", agentproto.FileDeleted: "delete"}
	for _, file := range plan.Files {
		fmt.Fprintf(a.stdout, "  %-8s %s%s%s\n", verbs[file.Kind], line(file.Path),
			when(file.Uncertain && !params.Undo, "  (not certainly the agent's)"), when(slices.Contains(plan.EditedSince, file.Path), "  (later edits are kept)"))
	}
	for _, path := range plan.LeftAlone {
		fmt.Fprintf(a.stdout, "  %-8s %s  (not restored: %s)\n", "keep", line(path), line(cmp.Or(plan.Reasons[path], "no checkpoint holds it")))
	}
	for _, note := range plan.Notes {
		fmt.Fprintln(a.stdout, " ", line(note))
	}
	if plan.Unrecorded {
		fmt.Fprintln(a.stdout, "  The files were not recorded, so they stay as they are.")
	} else if len(plan.Files) == 0 {
		fmt.Fprintln(a.stdout, "  No file changes.")
	}
}
