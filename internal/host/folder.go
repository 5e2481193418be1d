package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"mvdan.cc/sh/v3/syntax"

	"magi/agentproto"
)

// checkFolder fails if the session's folder is gone. An agent that is already
// running would not notice, and its next write would make the folder again.
func (h *host) checkFolder() error {
	_, err := os.Stat(h.origin.Cwd)
	if err == nil {
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the session's folder cannot be used: %w", err)
	}
	if word, err := syntax.Quote(h.origin.Folder, syntax.LangBash); err == nil && h.origin.Worktree == "" {
		return fmt.Errorf("the session's folder %s is gone; if it was moved, run `magi move %s` in its new place", h.origin.Cwd, word)
	}
	return fmt.Errorf("the session's folder %s is gone", h.origin.Cwd)
}

// move gives the session another folder. Much of a host is built on the old
// one, so it then exits, and its clients start the next.
func (h *host) move(ctx context.Context, to agentproto.SessionMoved) (agentproto.Empty, error) {
	return agentproto.Empty{}, h.tell(func() error {
		if err := h.machine.Move(to); err != nil {
			return err
		}
		h.commit(ctx)
		h.moved = true
		return h.storeErr
	})
}
