package link

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"magi/agentproto"
	"magi/internal/config"
)

// shortestID is what lists show of an id. Less could also be the name of a worktree.
const shortestID = 8

// Stop stops a session that has a host, without the database, which may be
// locked or damaged. The id may be shortened. It reports whether a host answered.
func Stop(ctx context.Context, home config.Home, p agentproto.RunParams) (result agentproto.TurnCancelResult, answered bool, err error) {
	id := findSessionDir(home, p.SessionID)
	if id == "" {
		return result, false, nil
	}
	conn, err := Dial(ctx, socketPath(home, id))
	if err != nil {
		return result, false, err
	}
	wake(home, id)
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	client, err := agentproto.Connect(connecting, conn)
	if err != nil && connecting.Err() != nil {
		return result, true, hostHangs(id, err)
	}
	if err != nil {
		return result, false, err
	}
	defer client.Close()
	result, err = agentproto.TurnCancel.Call(ctx, client, p)
	return result, !errors.Is(err, agentproto.ErrDisconnected), err
}

// wake lets a host go on that somebody has suspended. To any other it means nothing.
func wake(home config.Home, id string) {
	text, _ := os.ReadFile(lockPath(home, id)) // an older magi leaves it empty
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && pid > 1 {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
}

// findSessionDir returns the one id that begins with prefix, among the sessions
// that ever had a host; "" if there is none, or more.
func findSessionDir(home config.Home, prefix string) (id string) {
	switch {
	case uuid.Validate(prefix) == nil:
		return prefix
	case len(prefix) < shortestID:
		return ""
	}
	dirs, _ := os.ReadDir(home.SessionDir("")) // the database will say what is wrong
	for _, dir := range dirs {
		if strings.HasPrefix(dir.Name(), prefix) {
			if id != "" {
				return ""
			}
			id = dir.Name()
		}
	}
	return id
}
