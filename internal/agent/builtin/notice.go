package builtin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"magi/agentproto"
	"magi/internal/agent"
)

// warnOnce gives a warning that the session has not had yet. An empty file
// remembers it, because the agent is started anew after every pause.
func warnOnce(opts agent.Options, text string) {
	marker, err := os.OpenFile(filepath.Join(opts.Dir, "warned-"+digest(text)), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return
	}
	if err == nil {
		_ = marker.Close()
	}
	opts.Emit(agentproto.Notice{Warning: true, Text: text})
}
