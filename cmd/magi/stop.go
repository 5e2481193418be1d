package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/client"
	"magi/internal/headless"
)

func (a *app) stopCommand() *cobra.Command {
	var all bool
	cmd := a.hostClient(&cobra.Command{
		Use:    "stop (ID | --all)",
		Short:  "Stop a session's turn, tasks and processes",
		Long:   "Stop a session's turn, its scheduled resume, and every task and process. It returns once they are gone.",
		PreRun: func(*cobra.Command, []string) { a.serveFlags = []string{"--" + despiteConfigFlag} },
		Args: func(cmd *cobra.Command, ids []string) error {
			switch {
			case !all:
				return oneSession(cmd, ids)
			case len(ids) > 0:
				return errors.New("give either an id or --all")
			}
			return nil
		},
	}, func(ctx context.Context, c *agentproto.Client, args []string) error {
		if all {
			return a.stopAll(ctx, c)
		}
		return a.stop(ctx, c, args[0], "")
	})
	cmd.Flags().BoolVarP(&all, "all", "a", false, "stop every session, in every folder")
	return cmd
}

func (a *app) stop(ctx context.Context, c *agentproto.Client, id, heading string) error {
	result, err := agentproto.TurnCancel.Call(ctx, c, agentproto.RunParams{SessionID: id})
	switch {
	case err != nil:
		return fmt.Errorf("%s%w", heading, err)
	case len(result.Host.Survivors) > 0:
		return errors.New(heading + headless.DescribeStop(*result.Host))
	}
	fmt.Fprintln(a.stderr, heading+headless.DescribeStop(*result.Host))
	return nil
}

// stopAll stops the sessions at the same time, so that one that hangs holds up no other.
func (a *app) stopAll(ctx context.Context, c *agentproto.Client) error {
	sessions, err := client.Sessions(ctx, c, agentproto.ListOptions{All: true, Stoppable: true}, math.MaxInt)
	if err != nil {
		return err
	}
	if len(sessions) == 0 {
		fmt.Fprintln(a.stderr, "Nothing is running.")
	}
	failures := make([]error, len(sessions))
	var stopping sync.WaitGroup
	for i, entry := range sessions {
		stopping.Go(func() { failures[i] = a.stop(ctx, c, entry.SessionID, shortID(entry.SessionID)+": ") })
	}
	stopping.Wait()
	return errors.Join(failures...)
}
