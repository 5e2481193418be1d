package claude

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
)

// searchInterval is how often an output file is looked for. A monitor has none until it prints.
const searchInterval = 500 * time.Millisecond

// follow passes on a command's output, which the CLI writes to a file and does
// not stream. It names the file only of a command started in the background;
// with no path, the file is searched for.
func (t *translator) follow(task *task, path string) {
	if task.unfollow != nil || task.Kind != agentproto.TaskShell {
		return
	}
	pass := func(text string) { t.emit(agentproto.ToolOutput{ToolID: task.ToolID, Text: text}) }
	if task.background {
		pass = func(text string) { t.emit(agent.TaskOutput{TaskID: task.TaskID, Text: text}) }
	}
	name := filepath.Join(t.memory.Session, "tasks", task.TaskID+".output")
	task.unfollow = agent.Go(func(ctx context.Context) {
		if path == "" {
			path = awaitOutputFile(ctx, t.spec, name)
		}
		agent.FollowFile(ctx, path, pass)
	})
}

// awaitOutputFile returns "" if the file is still missing when ctx has ended.
func awaitOutputFile(ctx context.Context, spec agent.Spec, name string) string {
	for last := false; ; {
		for _, temp := range []string{spec.Getenv("CLAUDE_CODE_TMPDIR"), spec.Getenv("TMPDIR"), "/tmp"} {
			found, _ := filepath.Glob(filepath.Join(temp, "claude-"+strconv.Itoa(os.Getuid()), "*", name))
			if temp != "" && len(found) > 0 {
				return found[0]
			}
		}
		if last {
			return ""
		}
		select {
		case <-ctx.Done():
			last = true
		case <-time.After(searchInterval):
		}
	}
}

// stopFollowing returns when the last of the output has been emitted.
func (task *task) stopFollowing() {
	if task.unfollow != nil {
		task.unfollow()
		task.unfollow = nil
	}
}

func (t *translator) stopFollowing() {
	for _, task := range t.tasks {
		task.stopFollowing()
	}
}
