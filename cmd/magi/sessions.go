package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"magi/agentproto"
	"magi/internal/export"
)

func (a *app) removeCommand() *cobra.Command {
	var force bool
	cmd := a.hostClient(&cobra.Command{
		Use:   "rm ID...",
		Short: "Stop and delete sessions",
		Long:  "Stop and delete sessions, with their checkpoints and worktrees. The agents keep their own histories.",
		Args:  someSessions,
	}, func(ctx context.Context, c *agentproto.Client, ids []string) (failed error) {
		for _, id := range ids {
			_, err := agentproto.SessionDelete.Call(ctx, c, agentproto.DeleteParams{SessionID: id, Force: force})
			if agentproto.CodeOf(err) == agentproto.CodeUncommittedWork {
				if a.confirm(err.Error() + ". Delete it all the same?") {
					_, err = agentproto.SessionDelete.Call(ctx, c, agentproto.DeleteParams{SessionID: id, Force: true})
				} else {
					err = fmt.Errorf("%w; --force deletes it all the same", err)
				}
			}
			failed = errors.Join(failed, err)
		}
		return failed
	})
	cmd.Flags().BoolVarP(&force, "force", "f", false, "also delete a worktree that has work which is nowhere else")
	return cmd
}

// confirm asks a question at the terminal. Without one, the answer is no.
func (a *app) confirm(question string) bool {
	if !isTerminal(a.stdin) {
		return false
	}
	fmt.Fprint(a.stderr, line(question), " [y/N] ")
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func (a *app) exportCommand() *cobra.Command {
	var asJSON bool
	cmd := a.sessionCommand(&cobra.Command{
		Use: "export [ID]", Short: "Print a conversation as Markdown or JSON",
	}, func(ctx context.Context, c *agentproto.Client, id string) error {
		conversation, err := export.Read(ctx, c, id)
		if err != nil {
			return err
		}
		if asJSON {
			return conversation.WriteJSON(a.stdout)
		}
		return conversation.WriteMarkdown(a.stdout)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every event of the transcript")
	return cmd
}
