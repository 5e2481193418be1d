package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/plaintext"
)

func (a *app) mergeCommand() *cobra.Command {
	var undo, yes bool
	cmd := a.hostClient(&cobra.Command{
		Use:   "merge ID",
		Short: "Bring a worktree's work into its checkout",
		Long: `Bring the work in a session's worktree into the checkout that it came from. Commits stay
commits, the rest arrives uncommitted, and your own uncommitted changes are kept. It shows
what it would do and asks first, and it can be undone. The worktree's name serves as ID.`,
		Args: oneSession,
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		params := agentproto.MergeParams{SessionID: args[0], Undo: undo, Preview: true}
		plan, err := agentproto.SessionMerge.Call(ctx, c, params)
		if err != nil {
			return err
		}
		if len(plan.Conflicts) > 0 {
			return a.offerUpdate(ctx, c, args[0], plan, yes)
		}
		a.previewMerge(plan, undo)
		if len(plan.Files)+len(plan.Commits) == 0 && !undo {
			yes = true // it only notes that the checkout has the work already
		}
		if !yes && !a.confirm("Go ahead?") {
			return errNotConfirmed
		}
		params.Preview = false
		done, err := agentproto.SessionMerge.Call(ctx, c, params)
		switch id := line(args[0]); {
		case err != nil:
			return err
		case len(done.Conflicts) > 0:
			return a.offerUpdate(ctx, c, args[0], done, yes)
		case undo:
			fmt.Fprintln(a.stdout, "Undone.")
		case done.ContinuesIn != "":
			fmt.Fprintf(a.stdout, "Kept. Its conversation goes on here as the session %s, which `magi -c` opens. `magi merge %s --undo` takes the files back.\n",
				shortID(done.ContinuesIn), id)
		case len(done.Files)+len(done.Commits) > 0:
			fmt.Fprintf(a.stdout, "Merged. `magi merge %s --undo` takes it back, and `magi rm %[1]s` removes the worktree.\n", id)
		}
		return nil
	})
	cmd.Flags().BoolVar(&undo, "undo", false, "take back the last merge")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) previewMerge(plan agentproto.MergeResult, undo bool) {
	into := line(plan.Into + when(plan.Branch != "", " ("+plan.Branch+")"))
	switch {
	case undo:
		fmt.Fprintf(a.stdout, "Take the last merge out of %s.\n", into)
	case len(plan.Files)+len(plan.Commits) == 0:
		fmt.Fprintf(a.stdout, "Nothing to merge: %s has all of the worktree's work.\n", into)
	default:
		fmt.Fprintf(a.stdout, "Bring %s%s into %s.\n", when(len(plan.Commits) > 0, plaintext.Count(len(plan.Commits), "commit")+" and "),
			plaintext.Count(len(plan.Files), "changed file"), into)
	}
	for _, subject := range plan.Commits {
		fmt.Fprintf(a.stdout, "  %-8s %s\n", "commit", line(subject))
	}
	for _, file := range plan.Files {
		fmt.Fprintf(a.stdout, "  %-8s %s  +%d -%d\n", file.Kind, line(file.Path), file.Added, file.Removed)
	}
	for _, path := range plan.NotCopied {
		fmt.Fprintf(a.stdout, "  %-8s %s  (not copied: it stays in the worktree)\n", "leave", line(path))
	}
	for _, note := range plan.Notes {
		fmt.Fprintln(a.stdout, line(note))
	}
}

// offerUpdate names a merge's conflicts, and offers to have the agent resolve them. It always returns an error.
func (a *app) offerUpdate(ctx context.Context, c *agentproto.Client, id string, plan agentproto.MergeResult, unasked bool) error {
	conflicts := "these files conflict, so nothing was changed: " + strings.Join(plan.Conflicts, ", ")
	update := fmt.Sprintf("have the agent bring its worktree up to date:\n  magi run --session %s %s", id, plaintext.ShellQuote(plan.UpdatePrompt))
	switch {
	case len(plan.Uncommitted) > 0:
		return fmt.Errorf("%s. Your uncommitted changes to %s are in the way: stash them and merge again, or commit them and %s",
			conflicts, strings.Join(plan.Uncommitted, ", "), update)
	case plan.UpdatePrompt == "":
		return fmt.Errorf("%s. They were edited since", conflicts)
	case unasked || !a.confirm("These files conflict: "+strings.Join(plan.Conflicts, ", ")+". Have the agent bring its worktree up to date?"):
		return fmt.Errorf("%s. You can %s", conflicts, update)
	}
	session := client.New(c, client.Options{SessionID: id})
	if err := session.Attach(ctx); err != nil {
		return err
	}
	if _, err := session.Start(ctx, plan.UpdatePrompt, agentproto.TurnOptions{}); err != nil {
		return err
	}
	return fmt.Errorf("nothing is merged yet. The agent is at work: `magi attach %s` shows it, and `magi merge %[1]s` tries again", id)
}
