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

// folder returns the folder that the agents work in, or says how to follow one that is gone.
func (h *host) folder() (os.FileInfo, error) {
	folder, err := os.Stat(h.origin.Cwd)
	switch {
	case err == nil:
		return folder, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the session's folder cannot be used: %w", err)
	}
	if word, err := syntax.Quote(h.origin.Folder, syntax.LangBash); err == nil && h.origin.Worktree == "" {
		return nil, fmt.Errorf("the session's folder %s is gone; if it was moved, run `magi move %s` in its new place", h.origin.Cwd, word)
	}
	return nil, fmt.Errorf("the session's folder %s is gone", h.origin.Cwd)
}

// checkFolder fails if the folder that an agent started in no longer has the
// session's path. Its commands would run in one place, and its edits go to another.
func (h *host) checkFolder(w *worker) error {
	folder, err := h.folder()
	if err == nil && !os.SameFile(folder, w.folder) {
		return fmt.Errorf("%s is no longer the folder that the agent started in; the next prompt works in the new one, "+
			"unless you run `magi move` where the old one went", h.origin.Cwd)
	}
	return err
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
		return h.log.err
	})
}
