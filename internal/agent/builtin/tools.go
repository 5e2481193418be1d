package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"magi/agentproto"
	"magi/internal/agent"
	"magi/internal/agent/builtin/chat"
	"magi/internal/clip"
	"magi/internal/permission"
)

const (
	// maxResultBytes is the most that one call adds to the context: some 8,000 tokens.
	maxResultBytes = 32 << 10
	// noteBytes is room for what a tool says beside its output.
	noteBytes = 1 << 10
)

var errDeclined = errors.New("this was declined, and did not happen")

type tool struct {
	chat.ToolSpec
	kind agentproto.ToolKind
	// run returns what the model is told. It fills in the card and emits it once
	// it knows the subject; the caller emits it again in its final state.
	run func(ctx context.Context, card *agentproto.Tool, arguments []byte) (string, error)
}

func (l *loop) toolbox() []tool {
	tools := []tool{
		{shellSpec, agentproto.ToolCommand, typed(l.shell)},
		{readSpec, agentproto.ToolRead, typed(l.read)},
		{writeSpec, agentproto.ToolEdit, typed(l.write)},
		{editSpec, agentproto.ToolEdit, typed(l.edit)},
	}
	for _, native := range l.opts.Tools.Native {
		tools = append(tools, l.hostTool(native))
	}
	return tools
}

func typed[Args any](run func(context.Context, *agentproto.Tool, Args) (string, error)) func(context.Context, *agentproto.Tool, []byte) (string, error) {
	return func(ctx context.Context, card *agentproto.Tool, arguments []byte) (string, error) {
		var args Args
		if err := json.Unmarshal(arguments, &args); err != nil {
			return "", fmt.Errorf("the arguments are not what the tool takes: %w", err)
		}
		return run(ctx, card, args)
	}
}

func (l *loop) hostTool(native agent.Tool) tool {
	return tool{
		ToolSpec: chat.ToolSpec{Name: native.Name, Description: native.Description, Parameters: native.Schema},
		kind:     agentproto.ToolOther,
		run: typed(func(ctx context.Context, card *agentproto.Tool, arguments json.RawMessage) (string, error) {
			card.Subject = agent.OwnSubject(native.Name, arguments)
			l.emit(*card)
			result, err := native.Call(ctx, arguments)
			card.Output = clip.Middle(result, maxResultBytes)
			return card.Output, err
		}),
	}
}

// runTool runs a call and returns its result. A tool's error is the model's to deal with.
func (l *loop) runTool(ctx context.Context, call chat.Call) string {
	name := call.Name
	card := agentproto.Tool{ToolID: l.newID("tool"), Kind: agentproto.ToolOther, Name: name, Subject: name, State: agentproto.WorkRunning}
	result, err := "", fmt.Errorf("there is no tool named %q", name)
	if i := slices.IndexFunc(l.tools, func(t tool) bool { return t.Name == name }); i >= 0 {
		card.Kind = l.tools[i].kind
		result, err = l.tools[i].run(ctx, &card, []byte(call.Arguments))
	}
	switch {
	case errors.Is(err, errDeclined):
		card.State, result = agentproto.WorkDeclined, "Error: "+err.Error()
	case err != nil && ctx.Err() != nil:
		card.State, result = agentproto.WorkStopped, "The person interrupted this call."
	case err != nil:
		card.State, card.Output, result = agentproto.WorkFailed, err.Error(), "Error: "+err.Error()
	case card.State == agentproto.WorkRunning:
		card.State = agentproto.WorkCompleted
	}
	l.emit(card)
	return clip.Middle(result, l.resultBytes+noteBytes)
}

// check puts a card's call to the host's gate, and returns nil if it may go ahead.
func (l *loop) check(ctx context.Context, card *agentproto.Tool, call agentproto.Approval) error {
	id := l.newID("approval")
	answers, forget := l.inbox.expect(id)
	defer forget()
	call.ApprovalID, call.ToolID, call.Subject, call.Changes = id, card.ToolID, card.Subject, card.Changes
	l.emit(agent.Check{Call: call, Guard: permission.NoGuard})
	select {
	case answer := <-answers:
		switch {
		case answer.Decision == agentproto.Allow:
			return ctx.Err()
		case answer.Reason != "":
			return fmt.Errorf("%w. The reason: %s", errDeclined, answer.Reason)
		default:
			return errDeclined
		}
	case <-ctx.Done():
		l.emit(agentproto.ApprovalResolved{ApprovalID: id, Answer: agentproto.Answer{Decision: agentproto.Withdrawn}})
		return ctx.Err()
	}
}

// checkRead is check for reading the file that a card names.
func (l *loop) checkRead(ctx context.Context, card *agentproto.Tool) error {
	return l.check(ctx, card, agentproto.Approval{Kind: agentproto.AskRead, Paths: []string{card.Subject}})
}
