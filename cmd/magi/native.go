package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"magi/agentproto"
)

func (a *app) importCommand() *cobra.Command {
	var asJSON bool
	cmd := a.hostClient(&cobra.Command{
		Use:   "import [PROVIDER [NATIVE_ID]]",
		Short: "Bring in a conversation from an agent's own terminal",
		Long: `List this folder's conversations from Claude Code, Codex and OpenCode. Given a provider, make
a session of its latest, or of the one named, and print the session's id. The original stays as it is.`,
		Example: `  magi import claude && magi -c -m codex`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 2 {
				return misusef("give a provider and at most one conversation's id")
			}
			return nil
		},
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		if len(args) == 0 {
			return a.listNatives(ctx, c, asJSON)
		}
		made, err := agentproto.NativeImport.Call(ctx, c, agentproto.NativeRef{Provider: args[0], NativeID: append(args, "")[1]})
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, made.SessionID)
		}
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON Lines")
	return cmd
}

func (a *app) listNatives(ctx context.Context, c *agentproto.Client, asJSON bool) error {
	list, err := agentproto.NativeList.Call(ctx, c, agentproto.NativeListParams{})
	for _, problem := range list.Problems {
		fmt.Fprintln(a.stderr, "magi:", line(problem))
	}
	switch {
	case err != nil:
		return err
	case len(list.Entries) == 0 && len(list.Problems) > 0:
		return errors.New("no conversation was found, but not every agent could be asked")
	case asJSON:
		return jsonLines(a.stdout, list.Entries, func(n agentproto.Native) agentproto.Native { return n })
	case len(list.Entries) == 0:
		fmt.Fprintln(a.stderr, "The agents have no conversation in this folder that magi lacks.")
		return nil
	}
	rows := table{out: a.stdout}
	rows.row("PROVIDER", "NATIVE_ID", "UPDATED", "TITLE")
	for _, n := range list.Entries {
		rows.row(n.Provider, n.NativeID, n.UpdatedAt.Local().Format(time.DateTime), n.Title)
	}
	return rows.flush()
}

func (a *app) nativeCommand() *cobra.Command {
	return a.sessionCommand(&cobra.Command{
		Use:   "native [ID]",
		Short: "Print the command that continues a session in its agent's own terminal",
	}, func(ctx context.Context, c *agentproto.Client, id string) error {
		result, err := agentproto.NativeCommand.Call(ctx, c, agentproto.SessionParams{SessionID: id})
		if err != nil {
			return err
		}
		for _, note := range result.Notes {
			fmt.Fprintln(a.stderr, line(note))
		}
		_, err = fmt.Fprintln(a.stdout, result.Command)
		return err
	})
}
