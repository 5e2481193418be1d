package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/plaintext"
)

func (a *app) moveCommand() *cobra.Command {
	return a.hostClient(&cobra.Command{
		Use:   "move OLD_PATH",
		Short: "Follow a project that was moved or renamed",
		Long:  "Bring here the sessions that were started in OLD_PATH or below it. Run it in the project's new place.",
		Args:  cobra.ExactArgs(1),
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		moved, err := agentproto.FolderMove.Call(ctx, c, agentproto.MoveParams{From: args[0]})
		if err == nil {
			fmt.Fprintf(a.stderr, "Moved %s to %s.\n", plaintext.Count(len(moved.SessionIDs), "session"), line(c.Info().Host.Folder))
		}
		return err
	})
}
