package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/proc"
)

const (
	// foregroundLimit is when a command becomes a task, so that a server started
	// in the foreground by mistake does not hold the turn for ever.
	foregroundLimit = 10 * time.Minute
	// outputInterval batches live output, which caps what a flood costs the host.
	outputInterval = 50 * time.Millisecond
	// drainGrace is how long after a command's exit its output is awaited, when
	// a process that it left behind keeps the pipe open.
	drainGrace = 250 * time.Millisecond
)

// unattended keeps programs from waiting for a person who is not there.
var unattended = []string{"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}

var shellSpec = chat.ToolSpec{
	Name: "shell",
	Description: "Run a shell command in the working folder, with no terminal and no input, and get its output and exit status. " +
		"Each call has a new shell. Long output loses its middle.",
	Parameters: json.RawMessage(`{"type":"object","required":["command"],"properties":{
		"command":{"type":"string"},
		"description":{"type":"string","description":"What it is for, in a few words, for the person who may be asked to approve it."},
		"background":{"type":"boolean","description":"Return at once, for a server or a long job. You are told when it ends, so do not poll. Use this instead of & or nohup."}}}`),
}

type shellArgs struct {
	Command     string `json:"command"`
	Description string `json:"description"`
	Background  bool   `json:"background"`
}

func (l *loop) shell(ctx context.Context, card *agentproto.Tool, args shellArgs) (string, error) {
	if strings.TrimSpace(args.Command) == "" {
		return "", errors.New("command is missing")
	}
	card.Subject = args.Command
	l.emit(*card)
	if err := l.check(ctx, card, agentproto.Approval{Kind: agentproto.AskCommand, Description: args.Description}); err != nil {
		return "", err
	}
	j, err := l.startJob(args.Command)
	if err != nil {
		return "", err
	}
	if args.Background {
		return l.background(card, j), nil
	}
	end := j.follow(ctx, time.After(foregroundLimit), func(text string) {
		l.emit(agentproto.ToolOutput{ToolID: card.ToolID, Text: text})
	})
	if end.state == agentproto.WorkRunning {
		return fmt.Sprintf("%s\nIt has not ended after %v. %s", j.output.clipped(), foregroundLimit, l.background(card, j)), nil
	}
	card.State, card.ExitCode = end.state, end.exitCode
	return strings.TrimLeft(strings.TrimRight(j.output.clipped(), "\n")+"\n["+end.words+"]", "\n"), nil
}

// job is a running shell command.
type job struct {
	process *proc.Process
	output  *output
	drained chan struct{} // closed at the end of its output
}

// ending is how a job ended.
type ending struct {
	state    agentproto.WorkState
	exitCode *int
	words    string
}

func (l *loop) startJob(command string) (*job, error) {
	process, err := l.opts.Group.Start(proc.Command{
		// Not $SHELL: models write bash, and so does the read-only check.
		Path: cmp.Or(agent.Spec{Command: "bash", Env: l.spec.Env}.Program(), "/bin/sh"),
		Args: []string{"-c", "--", command},
		Env:  l.commandEnv(), Dir: l.opts.Cwd, MergeStderr: true,
	})
	if err != nil {
		return nil, err
	}
	j := &job{process: process, output: newOutput(), drained: make(chan struct{})}
	// Reading goes on after the command ends, or what it left running would die of SIGPIPE.
	l.running.Go(func() {
		defer close(j.drained)
		defer process.Stdout.Close()
		defer context.AfterFunc(l.ctx, func() {
			process.Kill()
			_ = process.Stdout.Close() // a spared daemon may hold the other end
		})()
		_, _ = io.Copy(j.output, process.Stdout)
	})
	return j, nil
}

// commandEnv leaves out every provider's key: what a command prints goes to the model and into the log.
func (l *loop) commandEnv() []string {
	return slices.DeleteFunc(slices.Concat(l.spec.Env, unattended), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == l.spec.APIKeyEnv || slices.Contains(l.spec.KeyVariables, name)
	})
}

// follow passes the job's output to live until it ends. It kills the job if ctx
// ends first, and leaves it running if giveUp fires first.
func (j *job) follow(ctx context.Context, giveUp <-chan time.Time, live func(text string)) ending {
	flush := func() {
		if text := j.output.fresh(); text != "" {
			live(text)
		}
	}
	defer flush()
	changed := j.output.changed
	var rested <-chan time.Time
	for {
		select {
		case <-changed:
			flush()
			changed, rested = nil, time.After(outputInterval)
		case <-rested:
			changed, rested = j.output.changed, nil
		case <-giveUp:
			return ending{state: agentproto.WorkRunning}
		case <-ctx.Done():
			return j.kill()
		case <-j.process.Done():
			if ctx.Err() != nil {
				return j.kill()
			}
			j.drain()
			return endingOf(j.process.Exit())
		}
	}
}

func (j *job) kill() ending {
	end := ending{state: agentproto.WorkStopped, words: "stopped by the person"}
	if survivors := j.process.Kill(); len(survivors) > 0 {
		end.words += fmt.Sprintf(", but %v would not die", survivors)
	}
	j.drain()
	return end
}

func (j *job) drain() {
	select {
	case <-j.drained:
	case <-time.After(drainGrace):
	}
}

func endingOf(exit proc.Exit) ending {
	end := ending{state: agentproto.WorkFailed, words: exit.String()}
	if exit.Signal == 0 {
		end.exitCode = &exit.Code
	}
	if exit.Success() {
		end.state = agentproto.WorkCompleted
	}
	return end
}
