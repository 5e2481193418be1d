package checkpoint

import (
	"cmp"
	"os"
	"slices"
	"time"

	"magi/agentproto"
	"magi/internal/realpath"
	"magi/internal/workspace"
)

// crashGrace is how long a tool call that a crash cut short is taken to have gone on.
const crashGrace = 500 * time.Millisecond

// work is what a run's tool calls say of the files.
type work struct {
	// edited has the ids of the edit tools' calls that changed each file, by its real path.
	edited map[string][]string
	// commands is set if something ran that may have changed any file.
	commands bool
	// spans are the times during which those ran.
	spans []span
	// until is when the last command or edit ended.
	until time.Time
}

type span struct{ from, to time.Time }

func (s span) overlaps(other span) bool { return !s.from.After(other.to) && !other.from.After(s.to) }

func workOf(tools []agentproto.Tool, cwd string) work {
	w := work{edited: map[string][]string{}}
	for _, tool := range tools {
		if tool.ByPerson || tool.State == agentproto.WorkDeclined {
			continue
		}
		end := tool.EndedAt
		if tool.State == agentproto.WorkInterrupted || end.IsZero() { // the next host gave it that end
			end = tool.StartedAt.Add(crashGrace)
		}
		switch tool.Kind {
		case agentproto.ToolCommand, agentproto.ToolOther:
			ran := span{tool.StartedAt, end}
			if tool.State == agentproto.WorkBackground {
				ran.to = time.Now()
			}
			w.commands, w.spans = true, append(w.spans, ran)
		case agentproto.ToolEdit:
			w.addEdit(tool, cwd)
		default:
			continue
		}
		if end.After(w.until) {
			w.until = end
		}
	}
	return w
}

func (w *work) addEdit(tool agentproto.Tool, cwd string) {
	// An edit mostly fails because somebody else has just changed the file.
	if tool.State == agentproto.WorkFailed {
		return
	}
	add := func(path string) {
		file := locate(cwd, path)
		w.edited[file] = slices.Compact(append(w.edited[file], tool.ToolID))
	}
	for _, change := range tool.Changes {
		add(change.Path)
	}
	if len(tool.Changes) > 0 {
		return
	}
	if info, err := os.Stat(realpath.Absolute(cwd, tool.Subject)); err == nil && !info.IsDir() {
		add(tool.Subject)
	} else if tool.State == agentproto.WorkCompleted { // it does not say what it changed
		w.commands = true
	}
}

// locate returns the real path of a file that a tool names.
func locate(cwd, path string) string {
	path = realpath.Absolute(cwd, realpath.ExpandHome(path, os.Getenv("HOME")))
	return cmp.Or(realpath.Of(path), path)
}

// pathFrom returns an absolute path as a [snapshot.Change] has it.
func pathFrom(root, path string) string {
	if below, ok := workspace.Below(root, path); ok {
		return below
	}
	return path
}
